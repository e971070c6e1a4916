// Measured launches, and how a policy fares against them. Nothing here needs a GPU. docs/sweeps.md is the
// guide.
#pragma once

#include <gridfold/analysis/policy.h>
#include <gridfold/support/export.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gridfold {

struct Timing {
  int block = 0;
  int items_per_thread = 0;
  std::int64_t grid = 0;
  double microseconds = 0;
  /// Whether it was timed again, in turns with the other finalists.
  bool finalist = false;
  /// Whether its result matched. One that did not is never the best, and has no regret.
  bool correct = true;
  int layout = 0;

  Launch launch() const { return {block, grid, items_per_thread, "", layout}; }

  bool operator==(const Timing &) const = default;
};

/// One kernel at one size.
struct GRIDFOLD_API KernelSweep {
  struct Layout {
    KernelTraits traits;
    /// For each number of items per thread.
    std::map<int, Resources> resources;

    bool operator==(const Layout &) const = default;
  };

  /// The caller's name for the program.
  std::string program;
  std::vector<std::int64_t> sizes;
  KernelTraits traits;
  std::int64_t elements = 0;
  /// A digest of the kernel's source, its compiler and any given inputs, so that unlike timings are never
  /// mixed.
  std::string code;
  /// For each number of items per thread.
  std::map<int, Resources> resources;
  std::vector<Timing> timings;
  /// What each policy chose when the sweep was made, without its reason.
  std::map<std::string, Launch> picks;
  /// False until every variant and then the finalists have been timed.
  bool complete = false;
  /// For a variant of a user's own kernel: its macros, which also end its name.
  std::map<std::string, std::string> parameters = {};
  /// From layout 1 on. `traits` and `resources` are those of layout 0.
  std::vector<Layout> other_layouts = {};

  /// From layout 0 on.
  std::vector<Layout> layouts() const;
  /// The fastest finalist, or before the final the fastest so far. Null if there is none.
  const Timing *best() const;
  /// Null if that launch was not measured.
  const Timing *find(const Launch &launch) const;

  bool operator==(const KernelSweep &) const = default;
};

struct GRIDFOLD_API Sweep {
  /// Reads a file that holds what `to_json` writes.
  static Sweep load(const std::string &path);

  DeviceProfile device;
  std::vector<KernelSweep> kernels;

  /// For each of a user's own kernels that has parameters, at each of its sizes: the complete variant with
  /// the best time.
  std::vector<const KernelSweep *> fastest_variants() const;

  bool operator==(const Sweep &) const = default;
};

GRIDFOLD_API std::string to_json(const Sweep &sweep);
/// Its timings alone: as a table, and in the T4 results format of autotuners such as Kernel Tuner.
GRIDFOLD_API std::string to_csv(const Sweep &sweep);
GRIDFOLD_API std::string to_t4(const Sweep &sweep);

struct GRIDFOLD_API Score {
  struct Case {
    std::string program;
    std::string kernel;
    std::int64_t elements = 0;
    /// Empty if the policy gave no valid launch.
    std::optional<Launch> launch;
    /// The launch's time over the best time, and 1 if they differ by less than 0.5 µs. If it is empty, `note`
    /// says why.
    std::optional<double> regret;
    std::string note;
    double microseconds = 0;
    double best_microseconds = 0;
    /// Whether `microseconds`, and so the regret, is an estimate.
    bool is_estimate = false;
  };

  /// One for each of the sweep's kernels, in order.
  std::vector<Case> cases;

  // Over the cases that have a regret, and empty if none has.
  std::optional<double> geometric_mean() const;
  std::optional<double> worst() const;
  /// The cases that have none.
  std::size_t unmeasured() const;
  /// The cases whose regret is an estimate, and those whose regret is not.
  std::size_t estimated() const;
  std::size_t measured() const { return cases.size() - unmeasured() - estimated(); }
};

/// A policy's entry in what `gridfold score --json` prints, without its name.
GRIDFOLD_API std::string to_json(const Score &score);

/// What a score does with a valid launch that the sweep did not time.
enum class Unmeasured {
  LeaveOut,
  /// From the times of the launches most like it, if any is near.
  Estimate,
};

/// Replays a policy on each of a sweep's kernels in turn. It compiles nothing.
GRIDFOLD_API Score score(const Sweep &sweep, const Policy &policy, const LaunchConstraints &constraints = {},
                         Unmeasured unmeasured = Unmeasured::LeaveOut);

/// The sweep's device, with the `calibration` under which the default policy's model best fits the sweep.
GRIDFOLD_API DeviceProfile calibrated(const Sweep &sweep);

} // namespace gridfold
