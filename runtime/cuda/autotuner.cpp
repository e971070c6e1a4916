#include "runtime/cuda/autotuner.h"

#include "analysis/launch/contenders.h"
#include "analysis/tuning/tournament.h"
#include "runtime/cache/winner_cache.h"
#include "runtime/cuda/timer.h"
#include "support/error.h"
#include "support/log.h"
#include "support/parallel.h"

#include <list>

namespace gridfold::runtime {
namespace {

/// The events of one launch. Each kernel's time ends at the next of them.
struct TimedLaunch {
  /// In its round.
  std::size_t turn;
  struct Mark {
    Mark(std::size_t before, const Context &context) : kernel(before), timer(context) {}
    std::size_t kernel;
    Timer timer;
  };
  std::list<Mark> marks = {};
  /// Whether all of it was enqueued.
  bool is_whole = false;
};

class Autotuner final : public Succession {
public:
  Autotuner(std::shared_ptr<const Preparation> work, std::vector<PlannedKernel> kernels)
      : work_(std::move(work)), usual_(std::move(kernels)) {}

  std::shared_ptr<CudaPrepared> poll(const Queue &queue) override {
    if (is_settled_)
      return winners_;
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock && !is_settled_) {
      if (!fields_.empty()) {
        read_timers();
      } else if (has_run_again_) {
        if (!orders_)
          orders_ = order_variants();
        if (can_load(*orders_, queue))
          plan_contenders();
      }
    }
    return insist();
  }

  std::shared_ptr<CudaPrepared> insist() override { return is_settled_ ? winners_ : nullptr; }

  std::shared_ptr<CudaPrepared> finish() override {
    const std::scoped_lock lock(mutex_);
    if (fields_.empty()) {
      const std::vector<codegen::CompileRequest> wanted = variants();
      parallel_for(wanted.size(), [&](std::size_t i) { try_load(wanted[i]); });
      plan_contenders();
    } else if (!is_settled_) {
      const Current current(*work_->gpu->context);
      read_timers();
    }
    return insist();
  }

  std::unique_ptr<Trial> begin_launch(const Queue &queue) override {
    // The first finds the caches and the clocks cold.
    if (!has_run_.exchange(true))
      return nullptr;
    has_run_again_ = true;
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || is_settled_ || fields_.empty() || begun_ == turns())
      return nullptr;
    std::vector<PlannedKernel> kernels;
    kernels.reserve(fields_.size());
    for (const Field &field : fields_)
      kernels.push_back(field.contenders[field.tournament.entrant(begun_)]);
    auto trial = std::make_unique<OwnTrial>(*this, work_->assemble(std::move(kernels)), queue, begun_);
    ++begun_;
    return trial;
  }

private:
  /// One kernel's contenders, of which the first is the default.
  struct Field {
    std::vector<PlannedKernel> contenders;
    analysis::Tournament tournament{contenders.size()};
  };

  class OwnTrial final : public Trial {
  public:
    OwnTrial(Autotuner &tuner, std::shared_ptr<CudaPrepared> prepared, const Queue &queue, std::size_t turn)
        : tuner_(tuner), prepared_(std::move(prepared)), queue_(queue) {
      timed_.push_back({turn});
    }
    OwnTrial(const OwnTrial &) = delete;
    OwnTrial &operator=(const OwnTrial &) = delete;
    ~OwnTrial() override {
      const std::scoped_lock lock(tuner_.mutex_);
      tuner_.in_flight_.splice(tuner_.in_flight_.end(), timed_);
    }

    const std::shared_ptr<CudaPrepared> &prepared() const override { return prepared_; }

    void mark(std::size_t kernel) override {
      TimedLaunch &timed = timed_.front();
      timed.marks.emplace_back(kernel, queue_.context()).timer.record(queue_.handle());
      timed.is_whole = kernel == prepared_->launches.size();
    }

  private:
    Autotuner &tuner_;
    std::shared_ptr<CudaPrepared> prepared_;
    const Queue &queue_;
    /// Just one, in a node that moves with no allocation.
    std::list<TimedLaunch> timed_;
  };

  std::vector<analysis::Variant> other_variants(std::size_t kernel, const analysis::Layouts &layouts) const {
    return analysis::contending_variants(analysis::launch_of(usual_[kernel].plan),
                                         work_->planner.model(kernel, layouts, work_->load), work_->profile(),
                                         layouts.front().n, work_->options.constraints);
  }

  std::vector<codegen::CompileRequest> variants() const {
    std::vector<codegen::CompileRequest> requests;
    for (std::size_t i = 0; i < usual_.size(); ++i) {
      if (usual_[i].winner_key.empty())
        continue;
      const analysis::Layouts layouts = work_->planner.layouts(i);
      for (const auto [layout, items] : other_variants(i, layouts))
        requests.push_back(work_->planner.request(i, layouts[layout], items));
    }
    return requests;
  }

  Backorders order_variants() const {
    Backorders orders;
    for (const codegen::CompileRequest &request : variants())
      if (work_->gpu->lacks(request))
        orders.push_back(work_->gpu->order(request));
    return orders;
  }

  /// A machine with no NVRTC tries the variants that its cache has.
  bool try_load(const codegen::CompileRequest &request) const {
    try {
      work_->load(request);
      return true;
    } catch (const Error &error) {
      if (error.kind() != ErrorKind::Compile)
        throw;
      return false;
    }
  }

  std::vector<PlannedKernel> contenders_for(std::size_t kernel) const {
    const PlannedKernel &usual = usual_[kernel];
    std::vector<PlannedKernel> planned{usual};
    if (usual.winner_key.empty())
      return planned;
    const SchedulePlanner &planner = work_->planner;
    const analysis::Layouts layouts = planner.layouts(kernel);
    const analysis::KernelPlanner model = planner.model(kernel, layouts, work_->load);
    std::vector<analysis::Variant> others = other_variants(kernel, layouts);
    // A variant with more local memory would have the driver grow that for the whole context.
    std::erase_if(others, [&](analysis::Variant variant) {
      constexpr std::size_t ready_local_bytes = 1024;
      return !try_load(planner.request(kernel, layouts[variant.layout], variant.items)) ||
             model.layout(variant.layout).resources(variant.items).local_bytes >
                 std::max(usual.plan.resources.local_bytes, ready_local_bytes);
    });
    const std::vector<Launch> launches =
        analysis::contenders(analysis::launch_of(usual.plan), others, model, work_->profile(),
                             layouts.front().n, work_->options.constraints);
    for (const Launch &launch : llvm::drop_begin(launches)) {
      try {
        planned.push_back(
            planner.plan(kernel, layouts, work_->load, [&](const auto &...) { return launch; }));
      } catch (const Error &error) {
        if (error.kind() != ErrorKind::InvalidLaunch)
          throw;
      }
    }
    return planned;
  }

  void plan_contenders() {
    std::vector<Field> fields;
    fields.reserve(usual_.size());
    for (std::size_t i = 0; i < usual_.size(); ++i)
      fields.push_back({contenders_for(i)});
    fields_ = std::move(fields);
  }

  /// In this round. A kernel with fewer goes through its own again.
  std::size_t turns() const {
    std::size_t most = 0;
    for (const Field &field : fields_)
      most = std::max(most, field.tournament.turns());
    return most;
  }

  void read_timers() {
    for (auto timed = in_flight_.begin(); timed != in_flight_.end();) {
      if (timed->is_whole && !timed->marks.back().timer.has_passed()) {
        ++timed;
        continue;
      }
      if (timed->is_whole)
        for (auto mark = timed->marks.begin(); std::next(mark) != timed->marks.end(); ++mark)
          fields_[mark->kernel].tournament.record(timed->turn,
                                                  std::next(mark)->timer.microseconds_since(mark->timer));
      timed = in_flight_.erase(timed);
      ++ended_;
    }
    if (ended_ < turns())
      return;
    if (is_final_) {
      settle();
      return;
    }
    for (Field &field : fields_)
      field.tournament.begin_final();
    begun_ = ended_ = 0;
    is_final_ = true;
  }

  void settle() {
    std::vector<PlannedKernel> kernels = usual_;
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      const std::optional<analysis::Tournament::Result> result = fields_[i].tournament.winner();
      if (usual_[i].winner_key.empty() || !result)
        continue;
      kernels[i] = fields_[i].contenders[result->contender];
      KernelPlan &plan = kernels[i].plan;
      const analysis::Layouts layouts = work_->planner.layouts(i);
      const Tuning::Winner winner{work_->profile(),
                                  layouts.front().traits.fingerprint,
                                  "",
                                  plan.name,
                                  plan.elements,
                                  plan.block,
                                  plan.items_per_thread,
                                  plan.grid,
                                  result->microseconds,
                                  plan.layout_index == 0 ? ""
                                                         : layouts[plan.layout_index].traits.fingerprint};
      plan.reason = autotuned_reason(winner);
      keep_winner(usual_[i].winner_key, winner);
      log_line(Topic::Launch, [&] { return fmt::format("{}: {}", plan.name, plan.reason); });
    }
    winners_ = work_->assemble(std::move(kernels));
    is_settled_ = true;
  }

  std::shared_ptr<const Preparation> work_;
  std::vector<PlannedKernel> usual_;
  std::atomic<bool> has_run_ = false;
  /// A program that runs just once has nothing compiled for it, for which its exit would wait.
  std::atomic<bool> has_run_again_ = false;
  std::mutex mutex_;
  std::optional<Backorders> orders_;
  /// One for each kernel, once the contenders are loaded.
  std::vector<Field> fields_;
  std::list<TimedLaunch> in_flight_;
  /// The turns of this round.
  std::size_t begun_ = 0;
  std::size_t ended_ = 0;
  bool is_final_ = false;
  /// Then `winners_` never changes again.
  std::atomic<bool> is_settled_ = false;
  std::shared_ptr<CudaPrepared> winners_;
};

} // namespace

std::shared_ptr<CudaPrepared> with_autotuner(const std::shared_ptr<const Preparation> &work,
                                             std::vector<PlannedKernel> kernels) {
  if (llvm::all_of(kernels, [](const PlannedKernel &kernel) { return kernel.winner_key.empty(); }))
    return work->assemble(std::move(kernels));
  std::shared_ptr<CudaPrepared> usual = work->assemble(kernels);
  usual->succession = std::make_unique<Autotuner>(work, std::move(kernels));
  return usual;
}

} // namespace gridfold::runtime
