#pragma once

#include "runtime/backend.h"
#include "runtime/staged_run.h"
#include "runtime/strided_inputs.h"

namespace gridfold::runtime {

namespace split {
struct CompiledSplit;
}

/// What an Executable is: a program on a back end, and all that has been prepared for it so far.
class Compilation : public std::enable_shared_from_this<Compilation> {
public:
  Compilation(const BackendEntry &backend, std::shared_ptr<const Executor> executor,
              std::shared_ptr<Lowering> lowering);

  const BackendEntry &backend() const { return backend_; }
  Place &place() const { return executor_->place(); }
  Lowering &lowering() const { return *lowering_; }
  /// Whether the host must take every run through its stages.
  bool needs_host() const;

  /// The program in pieces, by the size that it is split along.
  Memo<std::string, const split::CompiledSplit> &splits() { return splits_; }

  Plan plan(const ir::Sizes &sizes);
  void prepare(const ir::Sizes &sizes);
  /// How long the caller leaves its host inputs as they are.
  enum class Loan : std::uint8_t { None, OneLaunch, WholeRun };
  std::shared_ptr<Run> bind(std::vector<Array> inputs, const std::vector<Array> &outputs,
                            const std::optional<Stream> &stream, Loan loan = Loan::None);

private:
  struct Whole {
    /// Null if the host must take the stages.
    std::shared_ptr<Prepared> prepared;
  };

  bool runs_in_stages() const { return backend_.runs_kernels && lowering_->is_staged(); }
  std::shared_ptr<Prepared> prepared_stages(const ir::Sizes &sizes);
  /// The same program, for inputs with such strides.
  std::shared_ptr<Compilation> viewing(const StrideForms &forms);
  /// On arrays that have been checked, and whose strides nothing needs.
  std::shared_ptr<Run> start(const std::shared_ptr<const Signature> &signature, std::vector<Array> inputs,
                             const std::vector<Array> &outputs, const std::optional<Stream> &stream,
                             Loan loan);
  bool is_hurried(const std::optional<Stream> &stream) const;
  /// Prepares quickly the stages that the device is to take, and tells whether any awaits the compiler.
  bool has_stand_ins(const ir::Sizes &sizes, const std::optional<Stream> &stream);
  std::shared_ptr<Run> start_on_host(const std::shared_ptr<const Signature> &signature,
                                     std::vector<Array> inputs, const std::vector<Array> &outputs,
                                     const std::optional<Stream> &stream, Loan loan);
  std::shared_ptr<Run> bind_stage(std::vector<Array> inputs, llvm::ArrayRef<SpareArray> spares,
                                  const std::optional<Stream> &stream);
  std::shared_ptr<Prepared> prepared(const ir::Sizes &sizes, llvm::function_ref<bool()> hurries);
  /// With nothing put off.
  std::shared_ptr<const Plan> finished(const ir::Sizes &sizes);
  std::shared_ptr<const CompiledStages> stages();

  const BackendEntry &backend_;
  std::shared_ptr<const Executor> executor_;
  std::shared_ptr<Lowering> lowering_;
  SizeReader read_sizes_;
  /// Set once a staged program has been planned or prepared, and shared with its stages. Their sizes may come
  /// only with a run, which then puts nothing off.
  std::shared_ptr<std::atomic<bool>> is_patient_ = std::make_shared<std::atomic<bool>>(false);
  std::mutex mutex_;
  std::shared_ptr<const CompiledStages> stages_;
  std::vector<std::shared_ptr<Compilation>> each_stage_;
  Memo<ir::Sizes, Prepared> prepared_{remembered_sizes};
  Memo<ir::Sizes, Whole> wholes_{remembered_sizes};
  Memo<StrideForms, Compilation> viewings_{remembered_sizes};
  Memo<std::string, const split::CompiledSplit> splits_{remembered_sizes};
};

} // namespace gridfold::runtime
