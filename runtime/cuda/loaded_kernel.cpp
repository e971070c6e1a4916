#include "runtime/cuda/loaded_kernel.h"

#include "analysis/skeletons/layout.h"
#include "runtime/cuda/backlog.h"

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
  const auto unload = [home = ContextRef(*context)](CUmodule idle) {
    home.clean_up([idle](const Driver &driver) { driver.cuModuleUnload(idle); });
  };
  // A dropped run may still be executing it.
  context->backlog().hold_until_idle(std::shared_ptr<CUmod_st>(module, unload));
}

LoadedKernel::LoadedKernel(std::shared_ptr<const Context> context, const codegen::Binary &binary,
                           const std::string &name, int required_threads)
    : context_(std::move(context)), module_(nullptr, Unload{context_}), barriers_(binary.resources.barriers),
      required_threads_(required_threads) {
  const Current current(*context_);
  const Driver &driver = context_->driver();
  const std::string doing = "load " + name;
  CUmodule module = nullptr;
  driver.check(driver.cuModuleLoadData(&module, binary.image.data()), doing);
  module_.reset(module);
  driver.check(driver.cuModuleGetFunction(&function_, module, name.c_str()), doing);
  // Once, and before any query. Threads share a generated kernel, so this is never lowered for one.
  set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
      static_cast<int>(analysis::optin_dynamic_smem(context_->profile(), attributes().resources)));
}

LoadedKernel::LoadedKernel(std::shared_ptr<const Context> context, CUfunction function)
    : context_(std::move(context)), module_(nullptr, Unload{context_}), function_(function) {
  // Barriers bind first at the smallest block, so the count to assume is the least that explains the driver's
  // answer there.
  const Current current(*context_);
  KernelAttributes assumed = attributes();
  const int active = active_blocks(1, 0);
  for (int &barriers = assumed.resources.barriers; barriers <= analysis::max_block_barriers; ++barriers) {
    const analysis::OccupancyCalculator calculator(context_->profile(), assumed);
    if (calculator.knows_device() && calculator.occupancy(1, 0).active_blocks == active) {
      barriers_ = barriers;
      break;
    }
  }
}

int LoadedKernel::attribute(CUfunction_attribute which) const {
  const Driver &driver = context_->driver();
  int value = 0;
  driver.check(driver.cuFuncGetAttribute(&value, which, function_), "read a kernel's attributes");
  return value;
}

KernelAttributes LoadedKernel::attributes() const {
  const Current current(*context_);
  const auto bytes = [&](CUfunction_attribute which) { return static_cast<std::size_t>(attribute(which)); };
  return {.resources = {.registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS),
                        .static_smem = bytes(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
                        .local_bytes = bytes(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
                        .barriers = barriers_},
          .constant_bytes = bytes(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES),
          .max_threads = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
          .required_threads = required_threads_,
          .ptx_version = attribute(CU_FUNC_ATTRIBUTE_PTX_VERSION),
          .binary_version = attribute(CU_FUNC_ATTRIBUTE_BINARY_VERSION),
          // Driver 580 says false even under -dlcm=ca.
          .cache_mode_ca = attribute(CU_FUNC_ATTRIBUTE_CACHE_MODE_CA) != 0,
          .max_dynamic_smem = bytes(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
          .carve_out = attribute(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT),
          .cache_preference = cache_preference_};
}

void LoadedKernel::set(CUfunction_attribute which, int value) {
  const Current current(*context_);
  const Driver &driver = context_->driver();
  driver.check(driver.cuFuncSetAttribute(function_, which, value), "set a kernel's attribute");
}

void LoadedKernel::set(CachePreference preference) {
  static_assert(static_cast<int>(CachePreference::Shared) == CU_FUNC_CACHE_PREFER_SHARED &&
                static_cast<int>(CachePreference::L1) == CU_FUNC_CACHE_PREFER_L1 &&
                static_cast<int>(CachePreference::Equal) == CU_FUNC_CACHE_PREFER_EQUAL);
  const Current current(*context_);
  const Driver &driver = context_->driver();
  driver.check(driver.cuFuncSetCacheConfig(function_, static_cast<CUfunc_cache>(preference)),
               "set a kernel's cache preference");
  cache_preference_ = preference;
}

int LoadedKernel::active_blocks(int block, std::size_t dynamic_smem) const {
  const Driver &driver = context_->driver();
  int active = 0;
  driver.check(driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(
                   &active, function_, block, analysis::clamp_smem(context_->profile(), dynamic_smem)),
               "query occupancy");
  return active;
}

Occupancy LoadedKernel::occupancy(int block, std::size_t dynamic_smem) const {
  const Current current(*context_);
  const KernelAttributes known = attributes();
  Occupancy occupancy;
  // The query overlooks a maximum that was set below 48 KiB, though a launch does not.
  if (analysis::allows_block(known, block) && dynamic_smem <= known.max_dynamic_smem)
    occupancy.active_blocks = active_blocks(block, dynamic_smem);
  occupancy.fraction = analysis::occupancy_fraction(context_->profile(), block, occupancy.active_blocks);
  // The driver does not say what binds.
  if (const analysis::OccupancyCalculator calculator(context_->profile(), known); calculator.knows_device())
    occupancy.limiters = calculator.occupancy(block, dynamic_smem).limiters;
  return occupancy;
}

BestBlock LoadedKernel::best_block(analysis::SmemFunction smem, int block_limit) const {
  const Current current(*context_);
  const Driver &driver = context_->driver();
  const KernelAttributes known = attributes();
  const DeviceProfile &device = context_->profile();
  const auto allowed = [&](int block) {
    const std::size_t bytes = smem(block);
    return bytes > known.max_dynamic_smem ? device.smem_per_sm + 1 : bytes;
  };
  BestBlock best;
  // The driver's search ignores most carve-outs, though its counts of active blocks follow them.
  if (known.carve_out >= 0) {
    constexpr int step = layout::warp_size;
    for (int block = block_limit > 0 ? std::min(block_limit, known.max_threads) : known.max_threads;
         block > 0; block = (block - 1) / step * step)
      if (const int grid = active_blocks(block, allowed(block)) * device.sm_count;
          std::int64_t{grid} * block > std::int64_t{best.min_grid} * best.block)
        best = {block, grid};
    return best;
  }
  const analysis::SmemFunction function = allowed;
  const llvm::SaveAndRestore<const analysis::SmemFunction *> active(active_smem_function(), &function);
  driver.check(driver.cuOccupancyMaxPotentialBlockSize(&best.min_grid, &best.block, function_,
                                                       smem_trampoline, 0, block_limit),
               "query the best block size");
  return best;
}

} // namespace gridfold::runtime
