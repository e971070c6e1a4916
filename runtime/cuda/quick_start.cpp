#include "runtime/cuda/quick_start.h"

#include "analysis/fusion/chains.h"
#include "analysis/launch/contenders.h"
#include "analysis/launch/stand_in.h"
#include "analysis/launch/throughput_policy.h"
#include "runtime/cuda/autotuner.h"
#include "support/error.h"
#include "support/log.h"
#include "support/parallel.h"

#include <set>

namespace gridfold::runtime {
namespace {

/// Ends a built-in policy at its first question about a variant that is in no cache.
struct Lacking : std::exception {
  explicit Lacking(codegen::CompileRequest wanted) : request(std::move(wanted)) {}
  codegen::CompileRequest request;
};

/// One of the tuned schedule's kernels, on its way to a plan.
struct TunedKernel {
  std::optional<PlannedKernel> planned;
  /// Otherwise, the variant that was found lacking, if any.
  std::optional<codegen::CompileRequest> awaited;
};

TunedKernel plan_from_caches(const Preparation &work, std::size_t kernel) {
  try {
    return {work.planner.plan(kernel, work.planner.layouts(kernel),
                              [&](const codegen::CompileRequest &request) {
                                if (work.gpu->lacks(request))
                                  throw Lacking(request);
                                return work.load(request);
                              }),
            std::nullopt};
  } catch (Lacking &lacking) {
    return {std::nullopt, std::move(lacking.request)};
  }
}

void plan_now(const Preparation &work, std::size_t index, TunedKernel &kernel) {
  if (!kernel.planned)
    kernel = {work.planner.plan(index, work.planner.layouts(index), work.load), std::nullopt};
}

/// Waits for the compiler, if any kernel has no plan yet.
std::shared_ptr<CudaPrepared> prepare_tuned(const std::shared_ptr<const Preparation> &work,
                                            std::vector<TunedKernel> &kernels) {
  if (llvm::any_of(kernels, [](const TunedKernel &kernel) { return !kernel.planned; }))
    parallel_for(kernels.size(), [&](std::size_t i) { plan_now(*work, i, kernels[i]); });
  std::vector<PlannedKernel> plans;
  plans.reserve(kernels.size());
  for (const TunedKernel &kernel : kernels)
    plans.push_back(*kernel.planned);
  return with_autotuner(work, std::move(plans));
}

class QuickStart final : public Succession {
public:
  /// `microseconds` is a guess at the time of a launch.
  QuickStart(std::shared_ptr<const Preparation> work, std::vector<TunedKernel> kernels, double microseconds)
      : work_(std::move(work)), microseconds_(microseconds), kernels_(std::move(kernels)) {
    for (const TunedKernel &kernel : kernels_) {
      if (kernel.planned)
        continue;
      log_line(Topic::Compile, [&] {
        return fmt::format("{}: a stand-in runs until it has been compiled", kernel.awaited->name);
      });
      orders_.push_back(work_->gpu->order(*kernel.awaited));
    }
    outstanding_ = orders_;
  }

  std::shared_ptr<CudaPrepared> poll(const Queue &queue) override {
    if (is_over_)
      return tuned_;
    if (const std::unique_lock lock(mutex_, std::try_to_lock);
        lock && !is_over_ && can_load(outstanding_, queue))
      take_from_caches();
    return is_over_ ? tuned_ : nullptr;
  }

  std::shared_ptr<CudaPrepared> insist() override {
    const std::scoped_lock lock(mutex_);
    if (!is_over_)
      hand_over();
    return tuned_;
  }

  bool is_overdrawn() const override {
    return !is_over_ && llvm::any_of(orders_, [](const std::shared_ptr<Backorder> &order) {
      return order->microseconds_spent >= analysis::stand_in_allowance_microseconds;
    });
  }

  std::unique_ptr<Trial> begin_launch(const Queue &queue) override {
    // Only launches that pile up can still be running long after the compiler is done.
    if (!queue.is_idle())
      for (const std::shared_ptr<Backorder> &order : orders_)
        order->microseconds_spent += microseconds_;
    return nullptr;
  }

private:
  /// A policy may find that a variant spills, and ask for another.
  void take_from_caches() {
    outstanding_.clear();
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
      if (!kernels_[i].planned)
        kernels_[i] = plan_from_caches(*work_, i);
      if (!kernels_[i].planned)
        outstanding_.push_back(work_->gpu->order(*kernels_[i].awaited));
    }
    if (outstanding_.empty())
      hand_over();
  }

  void hand_over() {
    tuned_ = prepare_tuned(work_, kernels_);
    is_over_ = true;
  }

  std::shared_ptr<const Preparation> work_;
  double microseconds_;
  /// Those that the launches are charged to.
  Backorders orders_;
  std::mutex mutex_;
  std::vector<TunedKernel> kernels_;
  Backorders outstanding_;
  /// Then `tuned_` never changes again.
  std::atomic<bool> is_over_ = false;
  std::shared_ptr<CudaPrepared> tuned_;
};

std::vector<analysis::StandIn> stand_ins_for(const Preparation &work, std::size_t kernel,
                                             const codegen::CompileRequest &awaited) {
  for (const analysis::Instance &instance : work.planner.layouts(kernel))
    for (int items = 1; items <= instance.traits.max_items; items *= 2)
      if (work.planner.request(kernel, instance, items) == awaited)
        return analysis::stand_ins_for(work.schedule->kernels[kernel], instance, items, work.shape_of,
                                       work.profile());
  internal_error("a policy asked for a variant that its kernel does not have");
}

/// Null if no kernel that is awaited has a stand-in.
std::shared_ptr<CudaPrepared> prepare_stand_ins(const std::shared_ptr<const Preparation> &work,
                                                std::vector<TunedKernel> &kernels) {
  struct Seat {
    /// Which of the tuned schedule's kernels it is, or stands in for.
    std::size_t kernel;
    std::optional<analysis::StandIn> stand_in;
  };
  std::vector<Seat> seats;
  std::set<const analysis::Kernel *> parted;
  double microseconds = 0;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    std::vector<analysis::StandIn> found;
    if (kernels[i].awaited)
      found = stand_ins_for(*work, i, *kernels[i].awaited);
    if (found.empty())
      seats.push_back({i, std::nullopt});
    if (found.size() > 1)
      parted.insert(&work->schedule->kernels[i]);
    for (analysis::StandIn &each : found) {
      microseconds += each.microseconds;
      seats.push_back({i, std::move(each)});
    }
  }
  if (llvm::none_of(seats, [](const Seat &seat) { return seat.stand_in.has_value(); }))
    return nullptr;

  const std::shared_ptr<const analysis::Schedule> schedule = analysis::part_chains(
      work->schedule, [&](const analysis::Kernel &chain) { return parted.contains(&chain); });
  const Options options{.constraints = work->options.constraints};
  const SchedulePlanner planner(*schedule, work->shape_of, work->profile(), options);
  std::vector<PlannedKernel> plans(seats.size());
  parallel_for(seats.size(), [&](std::size_t i) {
    const auto &[kernel, stand_in] = seats[i];
    if (!stand_in)
      plan_now(*work, kernel, kernels[kernel]);
    plans[i] = stand_in ? planner.plan(i, {stand_in->instance}, work->load, stand_in->policy)
                        : *kernels[kernel].planned;
  });
  auto first = std::make_shared<CudaPrepared>(schedule, work->sizes, planner.join(std::move(plans)));
  first->later_schedule = work->schedule;
  // The background starts only now, so that it takes no core from the stand-ins' compiler.
  first->succession = std::make_unique<QuickStart>(work, kernels, microseconds);
  return first;
}

} // namespace

std::shared_ptr<CudaPrepared> prepare_kernels(const std::shared_ptr<const Preparation> &work,
                                              bool may_stand_in) {
  std::vector<TunedKernel> kernels(work->schedule->kernels.size());
  if (!may_stand_in)
    return prepare_tuned(work, kernels);
  parallel_for(kernels.size(), [&](std::size_t i) {
    if (const Policy &policy = work->planner.policy(i);
        analysis::is_default_policy(policy) || analysis::is_autotune_policy(policy))
      kernels[i] = plan_from_caches(*work, i);
  });
  try {
    if (std::shared_ptr<CudaPrepared> first = prepare_stand_ins(work, kernels))
      return first;
  } catch (const Error &error) {
    // The constraints may leave a stand-in no launch.
    if (error.kind() != ErrorKind::InvalidLaunch)
      throw;
  }
  return prepare_tuned(work, kernels);
}

} // namespace gridfold::runtime
