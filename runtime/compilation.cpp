#include "runtime/compilation.h"

namespace gridfold::runtime {

Compilation::Compilation(const BackendEntry &backend, std::shared_ptr<const Executor> executor,
                         std::shared_ptr<Lowering> lowering)
    : backend_(backend), executor_(std::move(executor)), lowering_(std::move(lowering)),
      read_sizes_(lowering_->source()) {}

std::shared_ptr<Prepared> Compilation::prepared(const ir::Sizes &sizes) {
  return prepared_.get(sizes, [&] {
    lowering_->signature(sizes); // Checks the program as written.
    return executor_->prepare(*lowering_, sizes);
  });
}

std::shared_ptr<const CompiledStages> Compilation::stages() {
  const std::scoped_lock lock(mutex_);
  if (stages_)
    return stages_;
  CompiledStages made{backend_.id, executor_, lowering_->staged(), {}};
  for (const std::shared_ptr<Lowering> &lowering : made.staged->stages)
    made.binders.emplace_back([stage = std::make_shared<Compilation>(backend_, executor_, lowering)](
                                  std::vector<Array> inputs, const std::optional<Stream> &stream) {
      return stage->bind(std::move(inputs), {}, stream);
    });
  return stages_ = std::make_shared<const CompiledStages>(std::move(made));
}

Plan Compilation::plan(const ir::Sizes &sizes) {
  if (backend_.runs_kernels && !lowering_->is_staged())
    return prepared(sizes)->plan;
  return executor_->plan(*lowering_, sizes);
}

void Compilation::prepare(const ir::Sizes &sizes) {
  // Only a run can tell a stage's sizes, but planning compiles the kernels that it will most likely want.
  if (runs_in_stages())
    plan(sizes);
  else
    prepared(sizes);
}

std::shared_ptr<Run> Compilation::bind(std::vector<Array> inputs, const std::vector<Array> &outputs,
                                       const std::optional<Stream> &stream) {
  const ir::Program &program = lowering_->source();
  const std::shared_ptr<const Signature> signature = lowering_->signature(read_sizes_(inputs, stream));
  check_arrays(program, *signature, inputs, outputs);
  check_places(program, place(), backend_.name, inputs, outputs, stream);
  if (runs_in_stages())
    return bind_staged(stages(), *signature, inputs, outputs, stream);
  return executor_->bind(prepared(signature->sizes), signature, std::move(inputs), outputs, stream);
}

} // namespace gridfold::runtime
