#include "runtime/measure/program_sweep.h"

#include "runtime/cache/disk_cache.h"
#include "runtime/cuda/cuda_run.h"
#include "runtime/cuda/planning.h"
#include "runtime/measure/method.h"
#include "runtime/measure/stage_samples.h"
#include "support/digest.h"

namespace gridfold::runtime {
namespace {

/// One kernel of a sample. Each trial runs them all, the others with their usual launches.
class GeneratedKernel final : public Subject {
public:
  GeneratedKernel(Workbench &bench, const Sample &sample, std::shared_ptr<const analysis::Schedule> schedule,
                  std::size_t index)
      : bench_(bench), sample_(sample), schedule_(std::move(schedule)), index_(index),
        shapes_(schedule_->program, sample.signature->sizes),
        layouts_(analysis::layouts_of(kernel(), analysis::shapes_from(shapes_), bench.profile())) {}

  KernelSweep blank_record() const override {
    KernelSweep record;
    record.sizes = bench_.signature().sizes;
    record.traits = layouts_.front().traits;
    record.elements = layouts_.front().n;
    std::string data = bench_.digest_of_given_inputs();
    for (int layout = 1; layout < std::ssize(layouts_); ++layout) {
      record.other_layouts.push_back({layouts_[layout].traits, {}});
      data += DiskCache::key_of(request(layout, 1));
    }
    // Other stages make a stage's inputs, and decide its sizes.
    if (sample_.inputs)
      data += bench_.compilation().lowering().program().str();
    record.code = digest({DiskCache::key_of(request(0, 1)), data}).substr(0, 16);
    return record;
  }

  std::shared_ptr<const analysis::OccupancySource> variant(int layout, int items) const override {
    return bench_.gpu().load(request(layout, items));
  }

  TimedRun trial_of(const Launch &launch) override {
    Options options = sample_.lowering->options();
    if (!reference_)
      make_reference(options);
    options.kernel_policies.erase(kernel().name);
    options.kernel_policies[std::to_string(index_)] =
        fixed_policy(launch.block, launch.items_per_thread, launch.grid, launch.layout);
    return [this, prepared = prepare(options)] { return time(prepared); };
  }

  void scramble() override {
    for (const Array &output : outputs_)
      bench_.fill(output, Workbench::nonsense);
  }

  bool is_right() override {
    return std::ranges::equal(results_, *reference_, [&](const Array &result, const Array &wanted) {
      return result.shape() == wanted.shape() && bench_.starts_with(result, wanted);
    });
  }

private:
  const analysis::Kernel &kernel() const { return schedule_->kernels[index_]; }

  codegen::CompileRequest request(int layout, int items) const {
    return request_for(*schedule_, kernel(), layouts_[layout].traits, items, bench_.profile());
  }

  std::shared_ptr<CudaPrepared> prepare(const Options &options) const {
    return std::make_shared<CudaPrepared>(schedule_, sample_.signature->sizes, bench_.gpu(), options);
  }

  /// It allocates the outputs if there are none yet.
  std::shared_ptr<Run> bind(std::shared_ptr<CudaPrepared> prepared, Milestone milestone) const {
    return bind_cuda(std::move(prepared), *sample_.signature,
                     sample_.inputs ? *sample_.inputs : bench_.inputs(), outputs_,
                     *detail::Access::impl(bench_.stream()), std::move(milestone));
  }

  void make_reference(const Options &options) {
    reference_ = Workbench::outputs_of(*bind(prepare(options), nullptr));
    for (const auto &[array, shape] : llvm::zip(*reference_, sample_.signature->outputs))
      outputs_.push_back(Array::allocate(array.type(), shape, bench_.stream()));
  }

  double time(const std::shared_ptr<CudaPrepared> &prepared) {
    bool has_started = false;
    bool has_stopped = false;
    // A kernel that has nothing to do passes no milestone of its own.
    const std::shared_ptr<Run> run = bind(prepared, [&](std::size_t next) {
      if (next >= index_ && !std::exchange(has_started, true))
        bench_.start_timer();
      if (next > index_ && !std::exchange(has_stopped, true))
        bench_.stop_timer();
    });
    bench_.displace_cache();
    run->launch();
    run->wait();
    results_ = run->outputs();
    return bench_.microseconds();
  }

  Workbench &bench_;
  const Sample &sample_;
  std::shared_ptr<const analysis::Schedule> schedule_;
  std::size_t index_;
  ir::Shapes shapes_;
  analysis::Layouts layouts_;
  /// What the usual launches give, which all others must match.
  std::optional<std::vector<Array>> reference_;
  std::vector<Array> outputs_;
  /// The last run's outputs, at their counted lengths.
  std::vector<Array> results_;
};

} // namespace

bool sweep_program(Sweep &sweep, Workbench &bench) {
  for (const Sample &sample : samples_of(bench)) {
    const std::shared_ptr<const analysis::Schedule> schedule =
        schedule_for(*sample.lowering, sample.signature->sizes, bench.profile());
    for (std::size_t i = 0; i < schedule->kernels.size(); ++i)
      if (GeneratedKernel kernel(bench, sample, schedule, i); !sweep_subject(
              sweep, kernel, bench.profile(), sample.lowering->options().constraints, bench.options()))
        return false;
  }
  return true;
}

} // namespace gridfold::runtime
