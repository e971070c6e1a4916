#include "runtime/compilation.h"

#include "analysis/fusion/fusion.h"
#include "ir/passes/passes.h"
#include "runtime/cuda_run.h"
#include "runtime/interpreter_run.h"
#include "runtime/planning.h"
#include "runtime/staged_run.h"
#include "support/access.h"
#include "support/error.h"

namespace gridfold::runtime {

using detail::Access;

namespace {

std::shared_ptr<Gpu> choose_gpu(const Options &options) {
  if (options.backend == Backend::Interpreter)
    return nullptr;
  if (options.device)
    return Access::impl(*options.device);
  if (options.backend == Backend::Auto && Device::count() == 0)
    return nullptr;
  return Access::impl(Device::open());
}

} // namespace

Compilation::Compilation(Program program, Options options, std::shared_ptr<const analysis::Schedule> schedule)
    : program_(std::move(program)), options_(std::move(options)),
      source_(schedule ? Access::impl(program_)
                       : std::make_shared<const ir::Program>(ir::shorten_chains(*Access::impl(program_)))),
      read_sizes_(*source_), gpu_(choose_gpu(options_)),
      is_staged_(!schedule && analysis::needs_stages(*source_)), schedule_(std::move(schedule)) {
  if (!options_.policy)
    fail(ErrorKind::InvalidArgument, "compile: the policy is empty");
  for (const auto &[kernel, policy] : options_.kernel_policies)
    if (!policy)
      fail(ErrorKind::InvalidArgument, "compile: the policy for kernel {} is empty", kernel);
}

std::shared_ptr<const analysis::Schedule> Compilation::schedule() {
  const std::scoped_lock lock(mutex_);
  if (analysis::KernelNames names; !schedule_)
    schedule_ = std::make_shared<const analysis::Schedule>(analysis::fuse(*source_, names));
  return schedule_;
}

std::shared_ptr<const Staged> Compilation::staged() {
  const std::scoped_lock lock(mutex_);
  if (staged_ || !is_staged_)
    return staged_;
  Staged made{analysis::split_into_stages(*source_), {}};
  analysis::KernelNames uses;
  std::vector<std::shared_ptr<const analysis::Schedule>> schedules;
  std::vector<std::string> names;
  for (const analysis::ProgramStage &stage : made.staging.stages) {
    schedules.push_back(std::make_shared<const analysis::Schedule>(analysis::fuse(stage.program, uses)));
    llvm::append_range(names, kernel_names(*schedules.back()));
  }
  const std::vector<const Policy *> policies = policies_of(names, options_);
  auto policy = policies.begin();
  for (const auto &[stage, schedule] : llvm::zip(made.staging.stages, schedules)) {
    Options options = options_;
    options.kernel_policies.clear();
    for (const std::string &name : kernel_names(*schedule))
      options.kernel_policies[name] = **policy++;
    made.stages.push_back(std::make_shared<Compilation>(
        Access::wrap<Program>(std::make_shared<const ir::Program>(stage.program)), std::move(options),
        schedule));
  }
  return staged_ = std::make_shared<const Staged>(std::move(made));
}

std::shared_ptr<const Signature> Compilation::signature(const ir::Sizes &sizes) {
  return signatures_.get(sizes, [&] { return std::make_shared<const Signature>(*source_, sizes); });
}

std::shared_ptr<Prepared> Compilation::prepared(const ir::Sizes &sizes) {
  return prepared_.get(sizes, [&] {
    signature(sizes); // Checks the program as written.
    return std::make_shared<Prepared>(schedule(), sizes, *gpu_, options_);
  });
}

std::shared_ptr<Run> Compilation::bind(std::vector<Array> inputs, const std::vector<Array> &outputs,
                                       const std::optional<Stream> &stream) {
  std::shared_ptr<const Signature> shapes = signature(read_sizes_(inputs, stream));
  check_arrays(*source_, *shapes, inputs, outputs);
  if (!gpu_)
    return bind_interpreter(source_, std::move(shapes), inputs, outputs, stream);
  if (stream && !Access::impl(*stream)->gpu->shares_context(*gpu_))
    fail(ErrorKind::InvalidArgument,
         "run: the stream belongs to another device or context than the program was compiled for");
  check_places(*source_, *gpu_, inputs, outputs);
  GpuStream target{gpu_, stream ? Access::impl(*stream)->queue : gpu_->default_queue};
  if (is_staged_)
    return bind_staged(staged(), *shapes, inputs, outputs,
                       Access::wrap<Stream>(std::make_shared<const GpuStream>(target)));
  return bind_cuda(prepared(shapes->sizes), *shapes, std::move(inputs), outputs, std::move(target));
}

} // namespace gridfold::runtime
