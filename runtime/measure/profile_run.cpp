// Times a run's kernels on a GPU, through an executor that records an event before and after each.
#include "runtime/measure/profile_run.h"

#include "runtime/cuda/callback_run.h"
#include "runtime/cuda/cuda_run.h"
#include "runtime/cuda/planning.h"
#include "runtime/cuda/timer.h"
#include "runtime/measure/tally.h"
#include "support/access.h"
#include "support/error.h"

#include <deque>

namespace gridfold::runtime {
namespace {

class Recorder {
public:
  explicit Recorder(GpuStream stream) : stream_(std::move(stream)) {}

  /// Ends the launch that is open, and starts one of `plan` unless that is null. `array` tells a kernel from
  /// others of its name.
  void mark(const KernelPlan *plan, ir::Ref array = nullptr) {
    const Current current(*stream_.gpu->context);
    if (idle_.empty())
      idle_.push_back(std::make_unique<Timer>(*stream_.gpu->context));
    marks_.push_back({std::move(idle_.back())});
    idle_.pop_back();
    if (plan)
      marks_.back().kernel = tally_.count_launch(*plan, array);
    marks_.back().timer->record(stream_.queue->handle());
    // A long loop would otherwise hold an event for every round.
    constexpr std::size_t most_marks = 1024;
    if (marks_.size() > most_marks)
      read_oldest();
  }

  /// Waits, and starts afresh with the timers that it has.
  Timeline finish() {
    const Current current(*stream_.gpu->context);
    while (marks_.size() > 1)
      read_oldest();
    marks_.clear();
    return tally_.finish();
  }

private:
  struct Mark {
    std::unique_ptr<Timer> timer;
    /// The one that starts here.
    std::optional<std::size_t> kernel = std::nullopt;
  };

  void read_oldest() {
    Mark &oldest = marks_.front();
    tally_.add_time(oldest.kernel, marks_[1].timer->microseconds_since(*oldest.timer));
    idle_.push_back(std::move(oldest.timer));
    marks_.pop_front();
  }

  GpuStream stream_;
  std::deque<Mark> marks_;
  std::vector<std::unique_ptr<Timer>> idle_;
  Tally tally_;
};

/// A foreign call, between two marks.
class TimedCall final : public Run {
public:
  TimedCall(std::shared_ptr<Run> call, const KernelPlan &plan, Recorder &recorder, ir::Ref array)
      : call_(std::move(call)), plan_(plan), recorder_(recorder), array_(array) {}

  Backend backend() const override { return call_->backend(); }
  void wait() override { call_->wait(); }
  const std::vector<Array> &outputs() override { return call_->outputs(); }

  void launch() override {
    recorder_.mark(&plan_, array_);
    call_->launch();
    recorder_.mark(nullptr);
  }

private:
  std::shared_ptr<Run> call_;
  KernelPlan plan_;
  Recorder &recorder_;
  ir::Ref array_;
};

/// CUDA's executor, but for its loops and conditionals on the device, within which no time can be noted.
class TimingExecutor final : public Executor {
public:
  TimingExecutor(const Options &options, GpuStream stream, Recorder &recorder)
      : plain_(cuda_backend.open(options)), stream_(std::move(stream)), recorder_(recorder) {}

  Place &place() const override { return plain_->place(); }
  Plan plan(Lowering &lowering, const ir::Sizes &sizes) const override {
    return plain_->plan(lowering, sizes);
  }

  std::shared_ptr<Prepared> prepare(Lowering &lowering, const ir::Sizes &sizes) const override {
    return plain_->prepare(lowering, sizes);
  }

  std::shared_ptr<Run> bind(std::shared_ptr<Prepared> prepared,
                            const std::shared_ptr<const Signature> &signature, std::vector<Array> inputs,
                            const std::vector<Array> &outputs,
                            const std::optional<Stream> &stream) const override {
    if (const auto *call = dynamic_cast<const PreparedCallback *>(prepared.get())) {
      KernelPlan plan;
      plan.name = "foreign " + call->name;
      plan.operations = "foreign";
      plan.lines = lines_of(call->array);
      return std::make_shared<TimedCall>(
          plain_->bind(prepared, signature, std::move(inputs), outputs, stream), plan, recorder_,
          call->array);
    }
    const auto kernels = std::static_pointer_cast<CudaPrepared>(prepared);
    return bind_cuda(
        kernels, *signature, std::move(inputs), outputs, stream_, [this, kernels](std::size_t i) {
          if (i < kernels->launches.size())
            recorder_.mark(&kernels->plan.kernels[i], kernels->schedule->kernels[i].space.domain);
          else if (i > 0)
            recorder_.mark(nullptr);
        });
  }

private:
  std::shared_ptr<const Executor> plain_;
  GpuStream stream_;
  Recorder &recorder_;
};

/// An SM's four schedulers each issue for a warp in a cycle.
double peak_instructions(const Context &context) {
  constexpr double threads_in_a_cycle = 128;
  const Driver &driver = context.driver();
  int kilohertz = 0;
  driver.check(driver.cuDeviceGetAttribute(&kilohertz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE, context.ordinal()),
               "read the device's clock");
  return threads_in_a_cycle * context.profile().sm_count * 1e3 * kilohertz;
}

} // namespace

Timeline profile_on_gpu(const Compilation &usual, const std::vector<Array> &inputs,
                        const std::optional<Stream> &stream) {
  if (usual.place().is_capturing(stream))
    fail(ErrorKind::Unsupported,
         "profile: the stream is being captured in a graph, so nothing on it can be timed");
  Options options = usual.lowering().options();
  options.device = usual.place().device().value();
  const std::shared_ptr<Gpu> &gpu = detail::Access::impl(*options.device);
  const GpuStream queue{gpu, gpu->queue_of(stream)};

  Recorder recorder(queue);
  Compilation timed(usual.backend(), std::make_shared<TimingExecutor>(options, queue, recorder),
                    std::make_shared<Lowering>(usual.lowering().program(), options));
  Timeline timeline = time_second_run(timed, inputs, stream, [&] { return recorder.finish(); });
  timeline.device = gpu->context->profile();
  timeline.peak_instructions = peak_instructions(*gpu->context);
  const auto bandwidth = static_cast<double>(timeline.device.bandwidth);
  for (TimedKernel &kernel : timeline.kernels)
    if (kernel.bytes_moved > 0 && kernel.microseconds > 0 && bandwidth > 0)
      kernel.bandwidth_share = kernel.bytes_moved * 1e6 / kernel.microseconds / bandwidth;
  return timeline;
}

} // namespace gridfold::runtime
