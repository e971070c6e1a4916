#pragma once

#include "runtime/backend.h"
#include "runtime/staged_run.h"

namespace gridfold::runtime {

/// What an Executable is: a program on a back end, and all that has been prepared for it so far.
class Compilation {
public:
  Compilation(const BackendEntry &backend, std::shared_ptr<const Executor> executor,
              std::shared_ptr<Lowering> lowering);

  const BackendEntry &backend() const { return backend_; }
  Place &place() const { return executor_->place(); }
  Lowering &lowering() const { return *lowering_; }
  /// Whether the host takes a run through its stages.
  bool runs_in_stages() const { return backend_.runs_kernels && lowering_->is_staged(); }

  Plan plan(const ir::Sizes &sizes);
  void prepare(const ir::Sizes &sizes);
  std::shared_ptr<Run> bind(std::vector<Array> inputs, const std::vector<Array> &outputs,
                            const std::optional<Stream> &stream);

private:
  std::shared_ptr<Prepared> prepared(const ir::Sizes &sizes);
  std::shared_ptr<const CompiledStages> stages();

  const BackendEntry &backend_;
  std::shared_ptr<const Executor> executor_;
  std::shared_ptr<Lowering> lowering_;
  SizeReader read_sizes_;
  std::mutex mutex_;
  std::shared_ptr<const CompiledStages> stages_;
  Memo<ir::Sizes, Prepared> prepared_{remembered_sizes};
};

} // namespace gridfold::runtime
