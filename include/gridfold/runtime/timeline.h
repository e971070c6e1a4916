#pragma once

#include <gridfold/runtime/executable.h>
#include <gridfold/support/export.h>

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

namespace gridfold {

/// One kernel, or one foreign call, in a timed run. Its figures are sums over its launches.
struct TimedKernel {
  /// That of its first launch. A foreign call's has only a name, operations and lines.
  KernelPlan plan;
  std::int64_t launches = 0;
  double microseconds = 0;
  /// Empty if a launch had no model.
  std::optional<double> modelled_microseconds = 0;
  double bytes_moved = 0;
  double instructions = 0;
  /// Its bytes a second, over the device's peak. It is empty if either is unknown.
  std::optional<double> bandwidth_share = std::nullopt;
};

struct TimedLaunch {
  /// Its place in `Timeline::kernels`.
  std::size_t kernel = 0;
  /// From the start of the run's first launch.
  double start_microseconds = 0;
  double microseconds = 0;
};

/// Where a run's time went.
struct Timeline {
  static constexpr std::size_t most_launches = 2000;

  DeviceProfile device;
  /// The most that the device's threads can issue in a second.
  double peak_instructions = 0;
  /// In the order in which they first ran.
  std::vector<TimedKernel> kernels;
  /// The first `most_launches`.
  std::vector<TimedLaunch> launches;
  /// From the start of the first launch to the end of the last, with the waits between them.
  double microseconds = 0;
  std::vector<Array> outputs;
};

/// Runs a program twice on its GPU or on the CPU, and times each kernel of the second run. The host takes the
/// program through its loops and conditionals, so that each round can be timed. This waits, and throws any
/// fault.
GRIDFOLD_API Timeline profile_run(const Executable &executable, const std::vector<Array> &inputs,
                                  const std::optional<Stream> &stream = std::nullopt);

/// A heading, and then the cells of each kernel's row, as `gridfold run --profile` prints them.
GRIDFOLD_API std::vector<std::vector<std::string>> table_of(const Timeline &timeline);
/// As in "3 launches on h100 took 12.0 us, 9.5 us of that in kernels".
GRIDFOLD_API std::string describe_total(const Timeline &timeline);

GRIDFOLD_API std::ostream &operator<<(std::ostream &stream, const Timeline &timeline);

/// docs/profiling.md lists the keys.
GRIDFOLD_API std::string to_json(const Timeline &timeline);

} // namespace gridfold
