#include "runtime/measure/method.h"

#include "analysis/launch/planner.h"
#include "analysis/tuning/sweep_space.h"
#include "support/error.h"
#include "support/parallel.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>

namespace gridfold::runtime {
namespace {

constexpr std::size_t fastest_finalists = 6;
constexpr std::size_t final_factor = 3;

/// Timers resolve about 0.03 µs.
double median_of(std::vector<double> times) {
  llvm::sort(times);
  return std::max(std::round(times[(times.size() - 1) / 2] * 100), 1.0) / 100;
}

/// Noise is a fraction of a microsecond, so long runs need few repeats, and those far behind the best fewer.
bool has_enough(const std::vector<double> &times, int repeats, const Timing *best) {
  constexpr double long_run = 100;
  constexpr double far_behind = 1.3;
  constexpr double noise = 1;
  const double least = std::ranges::min(times);
  const bool is_behind = best && least > (far_behind * best->microseconds) + noise;
  const int wanted = least > long_run ? (is_behind ? 1 : 3) : (is_behind ? 2 : repeats);
  return std::ssize(times) >= std::min(wanted, repeats);
}

KernelSweep &record_for(Sweep &sweep, const Subject &subject, const std::string &program) {
  KernelSweep record = subject.blank_record();
  record.program = program;
  const auto is_same = [&](const KernelSweep &other) {
    return other.program == record.program && other.traits.name == record.traits.name &&
           other.sizes == record.sizes;
  };
  // One that failed before any timing starts again.
  std::erase_if(sweep.kernels,
                [&](const KernelSweep &other) { return is_same(other) && other.timings.empty(); });
  if (const auto found = llvm::find_if(sweep.kernels, is_same); found != sweep.kernels.end()) {
    KernelSweep &earlier = *found;
    if (earlier.code != record.code)
      fail(ErrorKind::InvalidArgument,
           "sweep: it holds timings of {} in '{}' from other inputs or another program, gridfold or NVRTC; "
           "start a new sweep",
           record.traits.name, record.program);
    // A launch that was wrong is tried again.
    earlier.complete &=
        std::erase_if(earlier.timings, [](const Timing &timing) { return !timing.correct; }) == 0;
    return earlier;
  }
  // Every variant's resources are kept, so that any policy can be replayed.
  struct Variant {
    int layout;
    int items;
    Resources *resources;
  };
  std::vector<Variant> variants;
  const auto add = [&](int layout, const KernelTraits &traits, std::map<int, Resources> &resources) {
    for (int items = traits.max_items; items > 0; items /= 2)
      variants.push_back({layout, items, &resources[items]});
  };
  add(0, record.traits, record.resources);
  for (int layout = 0; auto &[traits, resources] : record.other_layouts)
    add(++layout, traits, resources);
  parallel_for(variants.size(), [&](std::size_t i) {
    *variants[i].resources = subject.variant(variants[i].layout, variants[i].items)->attributes().resources;
  });
  return sweep.kernels.emplace_back(std::move(record));
}

class Sweeper {
public:
  Sweeper(KernelSweep &record, Subject &subject, const SweepOptions &options)
      : record_(record), subject_(subject), options_(options) {}

  /// The picks come first, so that even a sweep that is stopped has them.
  std::vector<Launch> launches(const DeviceProfile &device, const LaunchConstraints &given) {
    const LaunchConstraints constraints = analysis::narrowed(given, record_.traits);
    const std::vector<KernelSweep::Layout> layouts = record_.layouts();
    const analysis::KernelPlanner planner(
        layouts, [&](int layout, int items) { return subject_.variant(layout, items); }, device, constraints);
    std::map<std::string, Policy> policies = options_.policies;
    for (const std::string &name : policy_names())
      policies.emplace(name, parse_policy(name));
    std::vector<Launch> all;
    for (const auto &[name, policy] : policies) {
      Launch &pick = record_.picks[name] = analysis::launch_of(planner.plan(record_.elements, policy));
      pick.reason.clear();
      if (!subject_.may_run(pick))
        continue;
      const Timing *timing = record_.find(pick);
      record_.complete &= timing && (timing->finalist || !timing->correct);
      all.push_back(pick);
    }
    llvm::append_range(all, analysis::sweep_space(planner, device, record_.elements, constraints,
                                                  {options_.blocks, options_.items, options_.grids}));
    if (all.empty())
      fail(ErrorKind::InvalidLaunch, "{}: none of the blocks to try fits", record_.traits.operations);
    return all;
  }

  bool time_all(const std::vector<Launch> &launches) {
    const std::size_t steps = launches.size() + 1;
    for (std::size_t i = 0; i < launches.size(); ++i) {
      if (record_.find(launches[i]) || is_pruned(launches[i]))
        continue;
      // A file keeps each layout's together.
      const Timing timing = first_timing(launches[i]);
      record_.timings.insert(std::ranges::upper_bound(record_.timings, timing.layout, {}, &Timing::layout),
                             timing);
      record_.complete = false;
      if (!carries_on(i + 1, steps))
        return false;
    }
    if (!record_.complete)
      hold_final();
    record_.complete = true;
    return carries_on(steps, steps);
  }

private:
  bool carries_on(std::size_t done, std::size_t total) const {
    return !options_.progress || options_.progress(record_, done, total);
  }

  bool is_pruned(const Launch &launch) const {
    const Timing *best = record_.best();
    if (options_.prune == 0 || !best ||
        llvm::any_of(record_.picks, [&](const auto &pick) { return pick.second == launch; }))
      return false;
    const auto alike = llvm::make_filter_range(record_.timings, [&](const Timing &timing) {
      return timing.layout == launch.layout && timing.block == launch.block &&
             timing.items_per_thread == launch.items_per_thread;
    });
    return llvm::hasNItemsOrMore(alike, 2) && llvm::all_of(alike, [&](const Timing &timing) {
             return timing.microseconds > options_.prune * best->microseconds;
           });
  }

  Timing first_timing(const Launch &launch) {
    const Subject::TimedRun trial = subject_.trial_of(launch);
    subject_.scramble();
    std::vector<double> times{trial()};
    const bool correct = subject_.is_right();
    while (!has_enough(times, options_.repeats, record_.best()))
      times.push_back(trial());
    return {launch.block, launch.items_per_thread, launch.grid, median_of(times), false, correct,
            launch.layout};
  }

  /// The fastest variants and every pick take turns, so that a drift in clock or heat falls on all alike.
  void hold_final() {
    std::vector<Timing *> ranked;
    for (Timing &timing : record_.timings)
      if (timing.correct)
        ranked.push_back(&timing);
    llvm::sort(ranked, [](const Timing *a, const Timing *b) { return a->microseconds < b->microseconds; });
    std::vector<Timing *> finalists;
    std::vector<Subject::TimedRun> trials;
    for (Timing *timing : ranked)
      if (finalists.size() < fastest_finalists || llvm::any_of(record_.picks, [&](const auto &pick) {
            return record_.find(pick.second) == timing;
          })) {
        finalists.push_back(timing);
        trials.push_back(subject_.trial_of(timing->launch()));
      }
    std::vector<std::vector<double>> times(trials.size());
    for (std::size_t round = 0; round < final_factor * options_.repeats; ++round)
      for (std::size_t i = 0; i < trials.size(); ++i)
        times[i].push_back(trials[i]());
    for (Timing &timing : record_.timings)
      timing.finalist = false;
    for (std::size_t i = 0; i < finalists.size(); ++i) {
      finalists[i]->microseconds = median_of(times[i]);
      finalists[i]->finalist = true;
    }
  }

  KernelSweep &record_;
  Subject &subject_;
  const SweepOptions &options_;
};

} // namespace

bool sweep_subject(Sweep &sweep, Subject &subject, const DeviceProfile &device,
                   const LaunchConstraints &constraints, const SweepOptions &options) {
  Sweeper sweeper(record_for(sweep, subject, options.program), subject, options);
  return sweeper.time_all(sweeper.launches(device, constraints));
}

} // namespace gridfold::runtime
