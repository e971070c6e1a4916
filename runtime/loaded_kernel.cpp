#include "runtime/loaded_kernel.h"

#include <llvm/Support/SaveAndRestore.h>

namespace gridfold::runtime {
namespace {

/// The driver's callback has no user pointer, so the function in use travels beside it.
const analysis::SmemFunction *&active_smem_function() {
  static thread_local const analysis::SmemFunction *function = nullptr;
  return function;
}

std::size_t smem_trampoline(int block) noexcept { return (*active_smem_function())(block); }

} // namespace

void LoadedKernel::Unload::operator()(CUmodule module) const {
  context->clean_up([module](const Driver &driver) {
    // A dropped run may still be executing it.
    driver.cuCtxSynchronize();
    driver.cuModuleUnload(module);
  });
}

LoadedKernel::LoadedKernel(std::shared_ptr<const Context> context, const codegen::Binary &binary,
                           const std::string &name)
    : context_(std::move(context)), module_(nullptr, Unload{context_}) {
  const Current current(*context_);
  const Driver &driver = context_->driver();
  const std::string doing = "load " + name;
  CUmodule module = nullptr;
  driver.check(driver.cuModuleLoadData(&module, binary.image.data()), doing);
  module_.reset(module);
  driver.check(driver.cuModuleGetFunction(&function_, module, name.c_str()), doing);

  const auto attribute = [&](CUfunction_attribute which) {
    int value = 0;
    driver.check(driver.cuFuncGetAttribute(&value, which, function_), doing);
    return value;
  };
  resources_ = {.registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS),
                .static_smem = static_cast<std::size_t>(attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)),
                .local_bytes = static_cast<std::size_t>(attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)),
                .barriers = binary.resources.barriers};
  // Opt in to all there is, once and before any query. Threads share the function, so this is never lowered.
  const auto most = static_cast<int>(analysis::optin_dynamic_smem(context_->profile(), resources_));
  driver.check(driver.cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most),
               doing);
}

Occupancy LoadedKernel::occupancy(int block, std::size_t dynamic_smem) const {
  const Current current(*context_);
  const Driver &driver = context_->driver();
  Occupancy occupancy;
  driver.check(driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(&occupancy.active_blocks, function_, block,
                                                                  dynamic_smem),
               "query occupancy");
  occupancy.fraction = analysis::occupancy_fraction(context_->profile(), block, occupancy.active_blocks);
  // The driver does not say what binds.
  if (const analysis::OccupancyCalculator calculator(context_->profile(), resources_);
      calculator.knows_device())
    occupancy.limiters = calculator.occupancy(block, dynamic_smem).limiters;
  return occupancy;
}

BestBlock LoadedKernel::best_block(analysis::SmemFunction smem, int block_limit) const {
  const Current current(*context_);
  const Driver &driver = context_->driver();
  const llvm::SaveAndRestore<const analysis::SmemFunction *> active(active_smem_function(), &smem);
  BestBlock best;
  driver.check(driver.cuOccupancyMaxPotentialBlockSize(&best.min_grid, &best.block, function_,
                                                       smem_trampoline, 0, block_limit),
               "query the best block size");
  return best;
}

} // namespace gridfold::runtime
