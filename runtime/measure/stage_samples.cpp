#include "runtime/measure/stage_samples.h"

#include "support/error.h"

namespace gridfold::runtime {
namespace {

/// A loop may never end on random inputs.
constexpr int most_stage_runs = 10'000;

double elements_in(const Signature &signature) {
  double count = 0;
  for (const Shape &shape : llvm::concat<const Shape>(signature.inputs, signature.outputs))
    count += static_cast<double>(ir::element_count(shape));
  return count;
}

/// Runs a stage, and keeps its largest inputs. It updates nothing in place, so they stay as they are.
class StageWatcher {
public:
  StageWatcher(const BackendEntry &backend, std::shared_ptr<const Executor> executor,
               std::shared_ptr<Lowering> stage)
      : compilation_(backend, std::move(executor), std::move(stage)),
        read_sizes_(compilation_.lowering().source()) {}

  std::shared_ptr<Run> bind(std::vector<Array> inputs, const std::optional<Stream> &stream) {
    if (++runs_ > most_stage_runs)
      fail(ErrorKind::InvalidArgument,
           "sweep: a loop has not ended after {} rounds; give inputs on which it ends sooner",
           most_stage_runs);
    Lowering &stage = compilation_.lowering();
    const std::shared_ptr<const Signature> signature = stage.signature(read_sizes_(inputs, stream));
    if (!stage.callback() && (!sample_ || elements_in(*signature) > elements_in(*sample_->signature)))
      sample_ = {&stage, signature, inputs};
    return compilation_.bind(std::move(inputs), {}, stream);
  }

  const std::optional<Sample> &sample() const { return sample_; }

private:
  Compilation compilation_;
  SizeReader read_sizes_;
  int runs_ = 0;
  std::optional<Sample> sample_;
};

} // namespace

std::vector<Sample> samples_of(Workbench &bench) {
  Lowering &whole = bench.compilation().lowering();
  if (!whole.is_staged())
    return {{&whole, whole.signature(bench.signature().sizes)}};
  const BackendEntry &backend = bench.compilation().backend();
  Options options = whole.options();
  options.device = bench.stream().device();
  CompiledStages stages{backend.id, backend.open(options), whole.staged(), {}};
  std::vector<std::unique_ptr<StageWatcher>> watchers;
  for (const std::shared_ptr<Lowering> &stage : stages.staged->stages) {
    watchers.push_back(std::make_unique<StageWatcher>(backend, stages.executor, stage));
    stages.binders.emplace_back([watcher = watchers.back().get()](std::vector<Array> inputs,
                                                                  llvm::ArrayRef<SpareArray>,
                                                                  const std::optional<Stream> &stream) {
      return watcher->bind(std::move(inputs), stream);
    });
  }
  Workbench::outputs_of(*bind_staged(std::make_shared<const CompiledStages>(std::move(stages)),
                                     bench.signature(), bench.inputs(), {}, bench.stream()));
  std::vector<Sample> samples;
  for (const std::unique_ptr<StageWatcher> &watcher : watchers)
    if (watcher->sample())
      samples.push_back(*watcher->sample());
  return samples;
}

} // namespace gridfold::runtime
