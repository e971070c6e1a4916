// The method of a sweep, which docs/sweeps.md gives in words. It is the same for every kernel.
#pragma once

#include "analysis/device/occupancy.h"

#include <gridfold/runtime/measure.h>

namespace gridfold::runtime {

/// One kernel at one size, with its data.
class Subject {
public:
  /// Runs one launch from a cold L2 cache, and gives its microseconds.
  using TimedRun = std::function<double()>;

  virtual ~Subject() = default;

  /// Its sizes, elements, code and parameters, and the traits of its layouts.
  virtual KernelSweep blank_record() const = 0;
  /// Several threads call this at once.
  virtual std::shared_ptr<const analysis::OccupancySource> variant(int layout, int items) const = 0;
  /// Whether a policy's valid pick is safe to run.
  virtual bool may_run(const Launch &) const { return true; }

  virtual TimedRun trial_of(const Launch &launch) = 0;
  /// Fills the outputs with nonsense, so that a launch that writes nothing is caught.
  virtual void scramble() {}
  /// Whether the last trial gave the right results.
  virtual bool is_right() = 0;
};

/// Adds what `sweep` lacks of the subject. Returns false if it was stopped.
bool sweep_subject(Sweep &sweep, Subject &subject, const DeviceProfile &device,
                   const LaunchConstraints &constraints, const SweepOptions &options);

} // namespace gridfold::runtime
