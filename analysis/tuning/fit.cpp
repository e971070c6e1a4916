// Levenberg and Marquardt's method, on the logarithms of times and of constants. An *unknown* scales one
// constant, in one skeleton or in all. Each is pulled gently towards 1, so a skeleton whose sweeps say little
// of a constant takes it from the others.
#include "analysis/tuning/fit.h"

#include "analysis/launch/planner.h"
#include "analysis/launch/speed_model.h"
#include "support/error.h"
#include "support/parallel.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gridfold {
namespace analysis {
namespace {

using Vector = std::vector<double>;

struct Unknown {
  /// Empty for all.
  std::string skeleton;
  const NamedConstant *constant;
  double pull;
};

/// What was measured of one kernel at one size: the launches that the policy would weigh, and the registers.
struct Contest {
  struct Entry {
    std::size_t layout;
    SpeedModel::Point point;
    /// Its logarithm.
    double measured;
    /// Otherwise it is of a time.
    bool is_of_registers = false;
    double weight = 0;
  };

  std::vector<SpeedModel> models;
  std::vector<Entry> entries;
  double best;

  double modelled(const Entry &entry, const SpeedConstants &constants) const {
    const SpeedModel &model = models[entry.layout];
    return std::log(entry.is_of_registers ? model.registers(entry.point.items, constants)
                                          : model.estimate(entry.point, constants).microseconds);
  }
};

Contest contest_of(const KernelSweep &measured, const KernelModel &whole, const DeviceProfile &device) {
  constexpr double hopeless = 4;
  Contest contest{{}, {}, std::log(measured.best()->microseconds)};
  for (int layout = 0; layout < whole.layouts(); ++layout) {
    const KernelModel &kernel = whole.layout(layout);
    const KernelTraits &traits = layout == 0 ? measured.traits : measured.other_layouts[layout - 1].traits;
    const SpeedModel &model = contest.models.emplace_back(Workload{traits, device, measured.elements});
    const std::size_t index = contest.models.size() - 1;
    for (int items = 1; items <= most_weighed_items(traits); items *= 2) {
      contest.entries.push_back(
          {index, {{}, 0, items, 0}, std::log(std::max(kernel.resources(items).registers, 1)), true});
      const auto resident = [&](int block) { return resident_blocks(kernel, device, {}, block, items); };
      for (Launch launch : model.candidates(items, kernel.best_block(items).block, resident)) {
        launch.layout = layout;
        if (const auto *timing = measured.find(launch);
            timing && timing->correct && timing->microseconds < hopeless * measured.best()->microseconds)
          contest.entries.push_back(
              {index, model.point(launch, resident(launch.block), kernel.resources(items).local_bytes),
               std::log(timing->microseconds)});
      }
    }
  }
  return contest;
}

/// They refer to the sweeps.
std::vector<Contest> contests_of(std::span<const Sweep> sweeps) {
  std::vector<Contest> contests;
  for (const Sweep &sweep : sweeps)
    for (const KernelSweep &measured : sweep.kernels)
      score({sweep.device, {measured}}, [&](const KernelModel &kernel, const auto &...) {
        const Description &skeleton = SpeedModel({kernel.traits(), sweep.device, 0}).skeleton;
        if (measured.complete && measured.best() && skeleton.fitted_as() == skeleton.name())
          contests.push_back(contest_of(measured, kernel, sweep.device));
        return Launch();
      });
  if (contests.empty())
    fail(ErrorKind::InvalidArgument, "calibrate: there is no complete sweep of a program's kernel");
  return contests;
}

/// Of a system that is symmetric and positive definite, by Cholesky's method.
Vector solve(std::vector<Vector> a, Vector x) {
  const std::size_t size = x.size();
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      for (std::size_t k = 0; k < j; ++k)
        a[i][j] -= a[i][k] * a[j][k];
      a[i][j] = i == j ? std::sqrt(a[i][i]) : a[i][j] / a[j][j];
      x[i] = i == j ? x[i] / a[i][i] : x[i] - (a[i][j] * x[j]);
    }
  }
  for (std::size_t i = size; i-- > 0;) {
    for (std::size_t j = i + 1; j < size; ++j)
      x[i] -= a[j][i] * x[j];
    x[i] /= a[i][i];
  }
  return x;
}

class Fitter {
public:
  Fitter(std::vector<Contest> contests, ConstantTable start, std::vector<Unknown> unknowns)
      : contests_(std::move(contests)), start_(std::move(start)), unknowns_(std::move(unknowns)) {}

  /// The logarithm of each unknown.
  Vector run(int rounds) {
    constexpr int most_tries = 8;
    Vector at(unknowns_.size());
    double damping = 0.01;
    for (int round = 0; round < rounds; ++round) {
      const ConstantTable table = table_at(at);
      parallel_for(contests_.size(), [&](std::size_t i) { reweigh(contests_[i], table); });
      const double loss = loss_at(at);
      const auto [curvature, slope] = linearise(at, table);
      for (int tries = 0; tries < most_tries; ++tries, damping *= 4) {
        std::vector<Vector> damped = curvature;
        for (std::size_t i = 0; i < at.size(); ++i)
          damped[i][i] += damping;
        Vector next = solve(std::move(damped), slope);
        std::ranges::transform(at, next, next.begin(), std::minus());
        if (loss_at(next) < loss) {
          at = std::move(next);
          damping /= 3;
          break;
        }
      }
    }
    return at;
  }

  ConstantTable table_at(const Vector &at) const {
    ConstantTable table = start_;
    for (auto &[skeleton, constants] : table)
      for (const auto &[unknown, value] : llvm::zip(unknowns_, at))
        if (unknown.skeleton.empty() || unknown.skeleton == skeleton)
          constants.*unknown.constant->member *= std::exp(value);
    return table;
  }

private:
  static const SpeedConstants &constants_of(const Contest &contest, const Contest::Entry &entry,
                                            const ConstantTable &table) {
    return table.find(contest.models[entry.layout].skeleton.name())->second;
  }

  static Vector errors_in(const Contest &contest, const ConstantTable &table) {
    Vector errors;
    errors.reserve(contest.entries.size());
    for (const Contest::Entry &entry : contest.entries)
      errors.push_back(contest.modelled(entry, constants_of(contest, entry, table)) - entry.measured);
    return errors;
  }

  /// An error that all of a kernel's times share changes no choice, so most of it is forgiven.
  static void forgive(const Contest &contest, Vector &errors) {
    constexpr double forgiven = 0.9;
    double sum = 0;
    double weights = std::numeric_limits<double>::min();
    for (const auto &[entry, error] : llvm::zip(contest.entries, errors)) {
      sum += entry.is_of_registers ? 0 : entry.weight * error;
      weights += entry.is_of_registers ? 0 : entry.weight;
    }
    for (const auto &[entry, error] : llvm::zip(contest.entries, errors))
      error -= entry.is_of_registers ? 0 : forgiven * sum / weights;
  }

  /// What counts is the launches that are near the best, and those that the model takes to be.
  static void reweigh(Contest &contest, const ConstantTable &table) {
    constexpr double truly_near = 0.1;
    constexpr double seemingly_near = 0.04;
    constexpr double of_registers = 0.01;
    constexpr double memory = 0.7;
    // A greater error counts by its size, and not by its square.
    constexpr double outlying = 0.3;
    const Vector errors = errors_in(contest, table);
    double least = std::numeric_limits<double>::infinity();
    for (const auto &[entry, error] : llvm::zip(contest.entries, errors))
      least = entry.is_of_registers ? least : std::min(least, entry.measured + error);
    const auto nearness = [&](const Contest::Entry &entry, double error) {
      return std::pair(std::exp((contest.best - entry.measured) / truly_near),
                       std::exp((least - entry.measured - error) / seemingly_near));
    };
    std::pair<double, double> sums;
    for (const auto &[entry, error] : llvm::zip(contest.entries, errors))
      if (const auto [truly, seemingly] = nearness(entry, error); !entry.is_of_registers)
        sums = {sums.first + truly, sums.second + seemingly};
    Vector left = errors;
    forgive(contest, left);
    for (const auto &[entry, error, rest] : llvm::zip(contest.entries, errors, left)) {
      const auto [truly, seemingly] = nearness(entry, error);
      const double weight =
          (entry.is_of_registers ? of_registers : (truly / sums.first) + (seemingly / sums.second)) /
          std::max(std::abs(rest) / outlying, 1.0);
      entry.weight = entry.weight == 0 ? weight : std::lerp(weight, entry.weight, memory);
    }
  }

  double loss_at(const Vector &at) const {
    const ConstantTable table = table_at(at);
    Vector losses(contests_.size());
    parallel_for(contests_.size(), [&](std::size_t i) {
      Vector errors = errors_in(contests_[i], table);
      forgive(contests_[i], errors);
      for (const auto &[entry, error] : llvm::zip(contests_[i].entries, errors))
        losses[i] += entry.weight * error * error;
    });
    double loss = std::reduce(losses.begin(), losses.end());
    for (const auto &[unknown, value] : llvm::zip(unknowns_, at))
      loss += unknown.pull * value * value;
    return loss;
  }

  /// How a contest's errors change with each unknown that bears on it.
  std::map<std::size_t, Vector> derivatives(const Contest &contest, const ConstantTable &table,
                                            const Vector &errors) const {
    constexpr double step = 1e-4;
    constexpr double slight = 1e-4;
    std::map<std::size_t, Vector> columns;
    std::map<const NamedConstant *, Vector> by_constant;
    for (std::size_t u = 0; u < unknowns_.size(); ++u) {
      const auto &[skeleton, constant, pull] = unknowns_[u];
      const auto bears_on = [&, &name = skeleton](const SpeedModel &model) {
        return name.empty() || name == model.skeleton.name();
      };
      if (llvm::none_of(contest.models, bears_on))
        continue;
      Vector &all = by_constant[constant];
      for (std::size_t i = all.size(); i < errors.size(); ++i) {
        const Contest::Entry &entry = contest.entries[i];
        SpeedConstants moved = constants_of(contest, entry, table);
        moved.*constant->member *= std::exp(step);
        all.push_back(
            entry.weight < slight ? 0 : (contest.modelled(entry, moved) - entry.measured - errors[i]) / step);
      }
      Vector &column = columns[u] = all;
      for (const auto &[entry, change] : llvm::zip(contest.entries, column))
        change = bears_on(contest.models[entry.layout]) ? change : 0;
      forgive(contest, column);
    }
    return columns;
  }

  /// The normal equations.
  std::pair<std::vector<Vector>, Vector> linearise(const Vector &at, const ConstantTable &table) const {
    std::vector<Vector> curvature(at.size(), Vector(at.size()));
    Vector slope(at.size());
    std::vector<Vector> errors(contests_.size());
    std::vector<std::map<std::size_t, Vector>> columns(contests_.size());
    parallel_for(contests_.size(), [&](std::size_t i) {
      errors[i] = errors_in(contests_[i], table);
      columns[i] = derivatives(contests_[i], table, errors[i]);
      forgive(contests_[i], errors[i]);
    });
    for (std::size_t c = 0; c < contests_.size(); ++c)
      for (const auto &[u, column] : columns[c]) {
        Vector weighted = column;
        for (const auto &[entry, value] : llvm::zip(contests_[c].entries, weighted))
          value *= entry.weight;
        const auto dot = [&](const Vector &other) {
          return std::transform_reduce(weighted.begin(), weighted.end(), other.begin(), 0.0);
        };
        slope[u] += dot(errors[c]);
        for (const auto &[v, other] : columns[c])
          curvature[u][v] += v <= u ? dot(other) : 0;
      }
    for (std::size_t u = 0; u < at.size(); ++u) {
      curvature[u][u] += unknowns_[u].pull;
      slope[u] += unknowns_[u].pull * at[u];
    }
    return {std::move(curvature), std::move(slope)};
  }

  std::vector<Contest> contests_;
  ConstantTable start_;
  std::vector<Unknown> unknowns_;
};

} // namespace

ConstantTable fit_constants(std::span<const Sweep> sweeps) {
  constexpr int rounds = 40;
  constexpr double common_pull = 0.002;
  constexpr double own_pull = 0.001;
  constexpr double hardware_pull = 0.004;
  std::vector<Contest> contests = contests_of(sweeps);
  ConstantTable start;
  for (const Contest &contest : contests)
    for (const SpeedModel &model : contest.models)
      start[std::string(model.skeleton.name())];
  std::vector<Unknown> unknowns;
  for (const NamedConstant &constant : named_constants()) {
    unknowns.push_back({"", &constant, common_pull});
    for (const auto &each : start)
      unknowns.push_back({each.first, &constant, constant.is_calibrated ? hardware_pull : own_pull});
  }
  Fitter fitter(std::move(contests), std::move(start), std::move(unknowns));
  return fitter.table_at(fitter.run(rounds));
}

} // namespace analysis

DeviceProfile calibrated(const Sweep &sweep) {
  using namespace analysis;
  constexpr int rounds = 15;
  constexpr double pull = 0.04;
  std::vector<Unknown> unknowns;
  for (const NamedConstant &constant : named_constants())
    if (constant.is_calibrated)
      unknowns.push_back({"", &constant, pull});
  const Vector found = Fitter(contests_of({&sweep, 1}), shipped_constants(), unknowns).run(rounds);
  DeviceProfile device = sweep.device;
  for (const auto &[unknown, value] : llvm::zip(unknowns, found))
    device.calibration[unknown.constant->name] =
        std::round(1000 * std::clamp(std::exp(value), 0.01, 100.0)) / 1000;
  return device;
}

} // namespace gridfold
