#include "runtime/compilation.h"

#include "runtime/first_launch.h"
#include "runtime/storage.h"
#include "support/error.h"
#include "support/parallel.h"

namespace gridfold::runtime {
namespace {

/// A run whose inputs are the caller's again after its first launch.
class SingleRun final : public Run {
public:
  explicit SingleRun(std::shared_ptr<Run> run) : run_(std::move(run)) {}

  Backend backend() const override { return run_->backend(); }
  void wait() override { run_->wait(); }
  const std::vector<Array> &outputs() override { return run_->outputs(); }

  void launch() override {
    if (std::exchange(is_spent_, true))
      fail(ErrorKind::InvalidArgument, "launch: this run read its inputs where they were, and kept no copy; "
                                       "use bind to launch more than once");
    run_->launch();
  }

private:
  std::shared_ptr<Run> run_;
  bool is_spent_ = false;
};

} // namespace

Compilation::Compilation(const BackendEntry &backend, std::shared_ptr<const Executor> executor,
                         std::shared_ptr<Lowering> lowering)
    : backend_(backend), executor_(std::move(executor)), lowering_(std::move(lowering)),
      read_sizes_(lowering_->source()) {}

std::shared_ptr<Prepared> Compilation::prepared(const ir::Sizes &sizes, llvm::function_ref<bool()> hurries) {
  return prepared_.get(sizes, [&] {
    lowering_->signature(sizes); // Checks the program as written.
    return hurries && hurries() ? executor_->prepare_quickly(*lowering_, sizes)
                                : executor_->prepare(*lowering_, sizes);
  });
}

std::shared_ptr<const Plan> Compilation::finished(const ir::Sizes &sizes) {
  const std::shared_ptr<Prepared> made = prepared(sizes, nullptr);
  return {made, &made->finish()};
}

bool Compilation::needs_host() const {
  return runs_in_stages() && !(executor_->takes_decisions() && lowering_->staged()->is_fixed);
}

std::shared_ptr<Prepared> Compilation::prepared_stages(const ir::Sizes &sizes) {
  if (needs_host())
    return nullptr;
  const auto prepare = [&] {
    lowering_->signature(sizes); // Checks the program as written.
    return std::make_shared<Whole>(Whole{executor_->prepare_stages(*lowering_->staged(), sizes)});
  };
  return wholes_.get(sizes, prepare)->prepared;
}

std::shared_ptr<const CompiledStages> Compilation::stages() {
  const std::scoped_lock lock(mutex_);
  if (stages_)
    return stages_;
  each_stage_.clear();
  CompiledStages made{backend_.id, executor_, lowering_->staged(), {}};
  for (const std::shared_ptr<Lowering> &lowering : made.staged->stages) {
    const auto stage = std::make_shared<Compilation>(backend_, executor_, lowering);
    stage->is_patient_ = is_patient_;
    each_stage_.push_back(stage);
    made.binders.emplace_back([stage](std::vector<Array> inputs, llvm::ArrayRef<SpareArray> spares,
                                      const std::optional<Stream> &stream) {
      return stage->bind_stage(std::move(inputs), spares, stream);
    });
  }
  return stages_ = std::make_shared<const CompiledStages>(std::move(made));
}

Plan Compilation::plan(const ir::Sizes &sizes) {
  if (backend_.runs_kernels && !lowering_->is_staged())
    return *finished(sizes);
  *is_patient_ = true;
  return executor_->plan(*lowering_, sizes);
}

void Compilation::prepare(const ir::Sizes &sizes) {
  // Where only a run can tell a stage's sizes, planning compiles the kernels that it will most likely want.
  if (!runs_in_stages())
    finished(sizes);
  else if (!prepared_stages(sizes))
    plan(sizes);
}

std::shared_ptr<Run> Compilation::bind_stage(std::vector<Array> inputs, llvm::ArrayRef<SpareArray> spares,
                                             const std::optional<Stream> &stream) {
  std::vector<Array> outputs;
  if (!spares.empty()) {
    const std::shared_ptr<const Signature> signature = lowering_->signature(read_sizes_(inputs, stream));
    for (std::size_t i = 0; i < signature->outputs.size(); ++i) {
      const Shape &shape = signature->outputs[i];
      const auto *spare = llvm::find_if(
          spares, [&](const SpareArray &each) { return each.output == i && each.array.shape() == shape; });
      outputs.push_back(spare != spares.end()
                            ? spare->array
                            : place().allocate(lowering_->source().outputs[i].array->type, shape, stream));
    }
  }
  return bind(std::move(inputs), outputs, stream, Loan::WholeRun);
}

std::shared_ptr<Run> Compilation::bind(std::vector<Array> inputs, const std::vector<Array> &outputs,
                                       const std::optional<Stream> &stream, Loan loan) {
  const ir::Program &program = lowering_->source();
  const std::shared_ptr<const Signature> signature = lowering_->signature(read_sizes_(inputs, stream));
  check_arrays(program, *signature, inputs, outputs);
  check_places(program, place(), backend_.name, inputs, outputs, stream);
  if (backend_.runs_host_code)
    return start_on_host(signature, std::move(inputs), outputs, stream, loan);
  bool has_strides = false;
  for (Array &input : inputs) {
    const Storage &storage = storage_of(input);
    if (!storage.strides.empty() && storage.is_on_host())
      input = input.to_host();
    else
      has_strides |= !storage.strides.empty();
  }
  // A back end on the host brings a device's arrays there, which makes them row-major.
  if (!has_strides || place().is_host())
    return start(signature, std::move(inputs), outputs, stream, loan);
  const std::shared_ptr<Compilation> other = viewing(take_strides(inputs));
  const ir::Sizes sizes = other->read_sizes_(inputs, stream);
  return other->start(other->lowering_->signature(sizes), std::move(inputs), outputs, stream, loan);
}

std::shared_ptr<Run> Compilation::start_on_host(const std::shared_ptr<const Signature> &signature,
                                                std::vector<Array> inputs, const std::vector<Array> &outputs,
                                                const std::optional<Stream> &stream, Loan loan) {
  bool borrows = false;
  for (Array &input : inputs) {
    // One that is an output too is read as each launch finds it.
    const auto is_input = [&](const Array &output) { return is_same_memory(input, output); };
    if (!storage_of(input).is_on_host() || !storage_of(input).strides.empty())
      input = input.to_host(stream);
    else if (llvm::any_of(outputs, is_input))
      continue;
    else if (loan == Loan::None)
      input = copy_on_host(input);
    else
      borrows = true;
  }
  std::shared_ptr<Run> run = start(signature, std::move(inputs), outputs, stream, loan);
  return borrows && loan == Loan::OneLaunch ? std::make_shared<SingleRun>(std::move(run)) : run;
}

std::shared_ptr<Compilation> Compilation::viewing(const StrideForms &forms) {
  return viewings_.get(forms, [&] {
    using detail::Access;
    auto program =
        std::make_shared<const ir::Program>(with_strides(*Access::impl(lowering_->program()), forms));
    // Its kernels are others, with names and places of their own.
    Options options = lowering_->options();
    options.kernel_policies.clear();
    return std::make_shared<Compilation>(
        backend_, executor_,
        std::make_shared<Lowering>(Access::wrap<Program>(std::move(program)), std::move(options)));
  });
}

bool Compilation::is_hurried(const std::optional<Stream> &stream) const {
  return lowering_->options().quick_start && !*is_patient_ && !place().is_capturing(stream);
}

bool Compilation::has_stand_ins(const ir::Sizes &sizes, const std::optional<Stream> &stream) {
  if (wholes_.find(sizes) || needs_host() || !is_hurried(stream))
    return false;
  std::vector<std::shared_ptr<Prepared>> made;
  try {
    const std::vector<SizedStage> reached = executor_->stages_reached(*stages()->staged, sizes);
    made.resize(reached.size());
    parallel_for(reached.size(), [&](std::size_t i) {
      made[i] = each_stage_[reached[i].stage]->prepared(reached[i].sizes, [] { return true; });
    });
  } catch (const Error &error) {
    if (!is_stages_own(error))
      throw;
    return false;
  }
  return llvm::any_of(made, [&](const auto &stage) { return executor_->stands_in(*stage, stream); });
}

std::shared_ptr<Run> Compilation::start(const std::shared_ptr<const Signature> &signature,
                                        std::vector<Array> inputs, const std::vector<Array> &outputs,
                                        const std::optional<Stream> &stream, Loan loan) {
  if (!runs_in_stages()) {
    std::shared_ptr<Prepared> made = prepared(signature->sizes, [&] { return is_hurried(stream); });
    if (*is_patient_)
      made->finish();
    return executor_->bind(std::move(made), signature, std::move(inputs), outputs, stream);
  }
  if (loan == Loan::OneLaunch && has_stand_ins(signature->sizes, stream))
    return bind_first_launch(stages(), *signature, std::move(inputs), outputs, stream,
                             [self = shared_from_this(), signature, stream](const auto &...arrays) {
                               return self->start(signature, arrays..., stream, Loan::None);
                             });
  if (std::shared_ptr<Prepared> whole = prepared_stages(signature->sizes)) {
    try {
      return executor_->bind(std::move(whole), signature, inputs, outputs, stream);
    } catch (const Error &error) {
      // The host allocates only for the stages that a run reaches.
      if (error.kind() != ErrorKind::OutOfMemory || place().is_capturing(stream))
        throw;
    }
  }
  return bind_staged(stages(), *signature, inputs, outputs, stream);
}

} // namespace gridfold::runtime
