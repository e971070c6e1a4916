// gridfold-fit: finds the speed model's constants from sweeps, and prints them for each skeleton's
// description.
#include "analysis/launch/planner.h"
#include "analysis/launch/speed_model.h"
#include "analysis/launch/throughput_policy.h"

#include <gridfold/analysis/sweep.h>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <iostream>
#include <random>

namespace gridfold::analysis {
namespace {

using Point = std::array<double, sizeof(SpeedConstants) / sizeof(double)>;

/// What the hardware suggests. The search starts here, and is pulled back gently, so that a constant which
/// the sweeps say little about stays plausible.
constexpr SpeedConstants prior{.launch = 3.5,
                               .latency = 0.6,
                               .serial = 0.002,
                               .issue = 0.00013,
                               .item_work = 2,
                               .row_work = 8,
                               .word_work = 2,
                               .warp_work = 100,
                               .efficiency = 0.92,
                               .sm_bandwidth = 150'000,
                               .dispatch = 0.0005,
                               .dispatch_word = 0.0002,
                               .blend = 2.5,
                               .drain = 0.03,
                               .partial_row = 0.3,
                               .meet = 0.8,
                               .step = 0.4,
                               .step_word = 0.05};

constexpr std::array<std::string_view, Point().size()> constant_names{
    "launch",    "latency",   "serial",      "issue",        "item_work", "row_work",
    "word_work", "warp_work", "efficiency",  "sm_bandwidth", "dispatch",  "dispatch_word",
    "blend",     "drain",     "partial_row", "meet",         "step",      "step_word"};

/// The search works on the logarithm of each constant over its prior.
SpeedConstants constants_at(const Point &point) {
  auto values = std::bit_cast<Point>(prior);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] *= std::exp(point[i]);
  return std::bit_cast<SpeedConstants>(values);
}

/// The measured launches of one kernel and size that the policy would weigh.
struct Contest {
  struct Entry {
    Launch launch;
    int resident;
    double log_time;
    double log_regret;
  };
  SpeedModel model;
  std::vector<Entry> entries;
};

Contest contest_of(const KernelSweep &measured, const KernelModel &kernel, const DeviceProfile &device) {
  constexpr double hopeless = 3;
  // Half of what a score forgives, so that noise at small sizes does not outweigh real losses at large ones.
  constexpr double half_noise = 0.25;
  Contest contest{SpeedModel({measured.traits, device, measured.elements}), {}};
  const double best = measured.best()->microseconds;
  for (const auto &variant : measured.resources) {
    const int items = variant.first;
    const auto resident = [&](int block) { return resident_blocks(kernel, device, {}, block, items); };
    for (const Launch &launch : contest.model.candidates(items, kernel.best_block(items).block, resident))
      if (const Timing *timing = measured.find(launch); timing && timing->microseconds < hopeless * best)
        contest.entries.push_back({launch, resident(launch.block), std::log(timing->microseconds),
                                   std::log(std::max(timing->microseconds - half_noise, best) / best)});
  }
  return contest;
}

/// The regret of the launches that the model ranks at or near the top, and its error on the truly fast ones.
double loss_in(const Contest &contest, const SpeedConstants &constants) {
  constexpr double near_top = 0.006;
  constexpr double truly_fast = 0.2;
  if (contest.entries.empty())
    return 0;
  std::vector<double> modelled;
  modelled.reserve(contest.entries.size());
  for (const Contest::Entry &entry : contest.entries)
    modelled.push_back(
        std::log(contest.model.estimate(constants, entry.launch, entry.resident).microseconds));
  const double least = std::ranges::min(modelled);
  double chances = 0;
  double regret = 0;
  double weights = 0;
  double errors = 0;
  double squares = 0;
  for (std::size_t i = 0; i < modelled.size(); ++i) {
    const Contest::Entry &entry = contest.entries[i];
    const double chance = std::exp((least - modelled[i]) / near_top);
    const double weight = std::exp(-entry.log_regret / truly_fast);
    const double error = modelled[i] - entry.log_time;
    chances += chance;
    regret += chance * entry.log_regret;
    weights += weight;
    errors += weight * error;
    squares += weight * error * error;
  }
  regret /= chances;
  // An error that all launches share changes no choice, so most of it is forgiven.
  const double error = (squares / weights) - (0.9 * std::pow(errors / weights, 2));
  return regret + (10 * regret * regret) + (5 * error);
}

double loss_at(const Point &point, const std::vector<Contest> &contests) {
  constexpr double pull = 3e-4;
  double loss = 0;
  for (const Contest &contest : contests)
    loss += loss_in(contest, constants_at(point)) / static_cast<double>(contests.size());
  for (const double distance : point)
    loss += pull * distance * distance;
  return loss;
}

/// The cross-entropy method: sample round the mean, and move towards the best few.
Point search(const std::vector<Contest> &contests) {
  constexpr int generations = 250;
  constexpr int elite = 12;
  constexpr double rate = 0.25;
  std::mt19937 random(1);
  Point mean{};
  Point spread;
  spread.fill(0.5);
  std::vector<std::pair<double, Point>> samples(4 * elite);
  for (int generation = 0; generation < generations; ++generation) {
    for (auto &[loss, point] : samples) {
      for (std::size_t i = 0; i < point.size(); ++i)
        point[i] = std::normal_distribution(mean[i], spread[i])(random);
      loss = loss_at(point, contests);
    }
    std::ranges::sort(samples);
    for (std::size_t i = 0; i < mean.size(); ++i) {
      double centre = 0;
      double variance = 0;
      for (int rank = 0; rank < elite; ++rank) {
        centre += samples[rank].second[i] / elite;
        variance += std::pow(samples[rank].second[i] - mean[i], 2) / elite;
      }
      mean[i] = centre;
      spread[i] = std::lerp(spread[i], std::sqrt(variance), rate);
    }
  }
  return mean;
}

void fit(Skeleton skeleton, Sweep sweep) {
  std::erase_if(sweep.kernels, [&](const KernelSweep &kernel) {
    return kernel.traits.skeleton != skeleton || !kernel.complete || !kernel.best();
  });
  std::vector<Contest> contests;
  score(sweep, [&](const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                   const LaunchConstraints &none) {
    contests.push_back(contest_of(sweep.kernels.at(contests.size()), kernel, device));
    return accelerate_policy(kernel, device, n, none);
  });
  if (contests.empty())
    return;
  const SpeedConstants found = constants_at(search(contests));
  fmt::print("// {}\n", name_of(skeleton));
  for (const auto &[name, value] : llvm::zip(constant_names, std::bit_cast<Point>(found)))
    fmt::print(".{} = {:.3g},\n", name, value);
  const Score result =
      score(sweep, [&](const auto &...question) { return fastest_launch(found, question...); });
  fmt::print(stderr, "{}: regret {:.3f} in geometric mean and {:.3f} at worst, with {} unmeasured\n",
             name_of(skeleton), result.geometric_mean().value_or(0), result.worst().value_or(0),
             result.unmeasured());
}

} // namespace
} // namespace gridfold::analysis

int main(int argc, char **argv) try {
  using namespace gridfold;
  if (argc < 2) {
    std::cerr << "usage: gridfold-fit SWEEP.json...\n";
    return 2;
  }
  Sweep all = Sweep::load(argv[1]);
  for (int i = 2; i < argc; ++i) {
    Sweep more = Sweep::load(argv[i]);
    if (!is_same_model(more.device, all.device))
      throw std::runtime_error("the sweeps are from different devices");
    std::ranges::move(more.kernels, std::back_inserter(all.kernels));
  }
  for (const Skeleton skeleton : {Skeleton::Map, Skeleton::Fold, Skeleton::Scan})
    analysis::fit(skeleton, all);
} catch (const std::exception &error) {
  std::cerr << "gridfold-fit: " << error.what() << '\n';
  return 1;
}
