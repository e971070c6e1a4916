#include <gridfold/analysis/sweep.h>

#include "analysis/device/device_profile.h"
#include "analysis/launch/planner.h"
#include "support/error.h"

#include <algorithm>
#include <cmath>

namespace gridfold {
namespace {

/// Event times wander by about this much, whatever the kernel.
constexpr double noise_microseconds = 0.5;

Score::Case replay(const KernelSweep &kernel, const DeviceProfile &device, const Policy &policy,
                   const LaunchConstraints &constraints) {
  Score::Case result;
  result.program = kernel.program;
  result.kernel = kernel.traits.name;
  result.elements = kernel.elements;
  const auto recorded = [&](int items) {
    const auto found = kernel.resources.find(items);
    if (found == kernel.resources.end())
      fail(ErrorKind::InvalidLaunch, "the sweep has no resources for {} items per thread", items);
    return std::make_shared<const analysis::OccupancyCalculator>(device, found->second);
  };
  try {
    result.launch = analysis::launch_of(
        analysis::KernelPlanner(kernel.traits, recorded, device, constraints).plan(kernel.elements, policy));
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::InvalidLaunch)
      throw;
    result.note = error.what();
    return result;
  }

  const Timing *best = kernel.best();
  const Timing *timing = kernel.find(*result.launch);
  result.best_microseconds = best ? best->microseconds : 0;
  result.microseconds = timing ? timing->microseconds : 0;
  if (!timing)
    result.note = "this launch was never measured";
  else if (!timing->correct)
    result.note = "this launch gave a wrong result";
  else if (!kernel.complete)
    result.note = "the sweep is not complete";
  else if (result.microseconds - result.best_microseconds < noise_microseconds)
    result.regret = 1;
  else
    result.regret = result.microseconds / result.best_microseconds;
  return result;
}

} // namespace

const Timing *KernelSweep::best() const {
  // The least of hundreds of noisy times flatters its launch, so a finalist's second time outranks any first.
  const auto rank = [](const Timing &timing) {
    return std::tuple(!timing.correct, !timing.finalist, timing.microseconds);
  };
  const auto found = std::ranges::min_element(timings, {}, rank);
  return found != timings.end() && found->correct ? &*found : nullptr;
}

const Timing *KernelSweep::find(const Launch &launch) const {
  const auto found = std::ranges::find_if(timings, [&](const Timing &timing) {
    return timing.block == launch.block && timing.items_per_thread == launch.items_per_thread &&
           timing.grid == launch.grid;
  });
  return found == timings.end() ? nullptr : &*found;
}

std::optional<double> Score::geometric_mean() const {
  if (unmeasured() == cases.size())
    return std::nullopt;
  double sum = 0;
  for (const Case &each : cases)
    sum += std::log(each.regret.value_or(1));
  return std::exp(sum / static_cast<double>(cases.size() - unmeasured()));
}

std::optional<double> Score::worst() const {
  return cases.empty() ? std::nullopt : std::ranges::max_element(cases, {}, &Case::regret)->regret;
}

std::size_t Score::unmeasured() const {
  return std::ranges::count_if(cases, [](const Case &each) { return !each.regret; });
}

Score score(const Sweep &sweep, const Policy &policy, const LaunchConstraints &constraints) {
  if (!policy)
    fail(ErrorKind::InvalidArgument, "score: the policy is empty");
  Score result;
  for (const KernelSweep &kernel : sweep.kernels) {
    analysis::check_profile(sweep.device);
    result.cases.push_back(replay(kernel, sweep.device, policy, constraints));
  }
  return result;
}

} // namespace gridfold
