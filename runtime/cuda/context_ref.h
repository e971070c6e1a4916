#pragma once

#include "runtime/cuda/driver.h"

#include <functional>

namespace gridfold::runtime {

/// Names a CUDA context, and does not keep it alive.
class ContextRef {
public:
  ContextRef(const Driver &driver, CUcontext handle) : driver_(driver), handle_(handle) {}

  const Driver &driver() const { return driver_; }
  CUcontext handle() const { return handle_; }

  /// Runs clean-up code in this context, and once more if it throws, so it must not throw once it has
  /// released anything. A second failure is dropped: at exit the driver may have gone already, and it has
  /// then released everything itself.
  void clean_up(const std::function<void(const Driver &)> &action) const noexcept;

protected:
  const Driver &driver_;
  CUcontext handle_;
};

/// Makes a context current for a scope, and leaves the thread as it was. Within the scope, calls on other
/// streams do not disturb a graph capture that is under way, on this thread or on another.
class Current {
public:
  explicit Current(const ContextRef &context);
  Current(const Current &) = delete;
  Current &operator=(const Current &) = delete;
  ~Current();

private:
  const Driver &driver_;
  bool pushed_ = false;
  CUstreamCaptureMode capture_mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

} // namespace gridfold::runtime
