#include <gridfold/analysis/sweep.h>

#include "analysis/device/device_profile.h"
#include "analysis/launch/planner.h"
#include "analysis/tuning/sweep_estimate.h"
#include "analysis/tuning/sweep_space.h"
#include "support/error.h"
#include "support/json.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace gridfold {
namespace {

/// Event times wander by about this much, whatever the kernel.
constexpr double noise_microseconds = 0.5;

Score::Case replay(const KernelSweep &kernel, const DeviceProfile &device, const Policy &policy,
                   const LaunchConstraints &given, Unmeasured unmeasured) {
  const LaunchConstraints constraints = analysis::narrowed(given, kernel.traits);
  Score::Case result;
  result.program = kernel.program;
  result.kernel = kernel.traits.name;
  result.elements = kernel.elements;
  const std::vector<KernelSweep::Layout> layouts = kernel.layouts();
  const auto recorded = [&](int layout, int items) {
    const auto found = layouts[layout].resources.find(items);
    if (found == layouts[layout].resources.end())
      fail(ErrorKind::InvalidLaunch, "the sweep has no resources for {} items per thread", items);
    KernelAttributes attributes = analysis::OccupancyCalculator(device, found->second).attributes();
    attributes.max_threads =
        std::min(attributes.max_threads, analysis::narrowed({}, kernel.traits).max_block);
    return std::make_shared<const analysis::OccupancyCalculator>(device, attributes);
  };
  try {
    result.launch = analysis::launch_of(
        analysis::KernelPlanner(layouts, recorded, device, constraints).plan(kernel.elements, policy));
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
  if (!timing && unmeasured == Unmeasured::Estimate && kernel.complete) {
    result.microseconds = analysis::estimate_time(kernel, *result.launch).value_or(0);
    result.is_estimate = result.microseconds > 0;
    result.note = result.is_estimate ? "estimated from the launches near it"
                                     : "this launch was never measured, and nor was any near it";
    if (!result.is_estimate)
      return result;
  }
  if (!timing && !result.is_estimate)
    result.note = "this launch was never measured";
  else if (timing && !timing->correct)
    result.note = "this launch gave a wrong result";
  else if (!kernel.complete)
    result.note = "the sweep is not complete";
  else if (result.microseconds - result.best_microseconds < noise_microseconds)
    result.regret = 1;
  else
    result.regret = result.microseconds / result.best_microseconds;
  return result;
}

Json case_json(const Score::Case &each) {
  const auto time = [](double microseconds) { return microseconds > 0 ? Json(microseconds) : Json(); };
  return {{"program", each.program},
          {"kernel", each.kernel},
          {"elements", each.elements},
          {"block", each.launch ? Json(each.launch->block) : Json()},
          {"items_per_thread", each.launch ? Json(each.launch->items_per_thread) : Json()},
          {"grid", each.launch ? Json(each.launch->grid) : Json()},
          {"layout", each.launch ? Json(each.launch->layout) : Json()},
          {"microseconds", time(each.microseconds)},
          {"best_microseconds", time(each.best_microseconds)},
          {"regret", or_null(each.regret)},
          {"estimated", each.is_estimate},
          {"note", each.note}};
}

} // namespace

std::vector<KernelSweep::Layout> KernelSweep::layouts() const {
  std::vector<Layout> all{{traits, resources}};
  all.insert(all.end(), other_layouts.begin(), other_layouts.end());
  return all;
}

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
           timing.grid == launch.grid && timing.layout == launch.layout;
  });
  return found == timings.end() ? nullptr : &*found;
}

std::vector<const KernelSweep *> Sweep::fastest_variants() const {
  std::vector<const KernelSweep *> fastest;
  for (const KernelSweep &kernel : kernels) {
    if (kernel.parameters.empty() || !kernel.complete || !kernel.best())
      continue;
    const auto rival = std::ranges::find_if(fastest, [&](const KernelSweep *other) {
      return other->program == kernel.program && other->traits.operations == kernel.traits.operations &&
             other->sizes == kernel.sizes;
    });
    if (rival == fastest.end())
      fastest.push_back(&kernel);
    else if (kernel.best()->microseconds < (*rival)->best()->microseconds)
      *rival = &kernel;
  }
  return fastest;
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

std::size_t Score::estimated() const { return std::ranges::count(cases, true, &Case::is_estimate); }

std::string to_json(const Score &score) {
  Json cases = Json::array();
  std::ranges::transform(score.cases, std::back_inserter(cases), case_json);
  const Json json{{"geometric_mean", or_null(score.geometric_mean())},
                  {"worst", or_null(score.worst())},
                  {"measured", score.measured()},
                  {"estimated", score.estimated()},
                  {"unmeasured", score.unmeasured()},
                  {"cases", cases}};
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Score score(const Sweep &sweep, const Policy &policy, const LaunchConstraints &constraints,
            Unmeasured unmeasured) {
  if (!policy)
    fail(ErrorKind::InvalidArgument, "score: the policy is empty");
  Score result;
  for (const KernelSweep &kernel : sweep.kernels) {
    analysis::check_profile(sweep.device);
    result.cases.push_back(replay(kernel, sweep.device, policy, constraints, unmeasured));
  }
  return result;
}

} // namespace gridfold
