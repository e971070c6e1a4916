#pragma once

#include "runtime/driver.h"

#include <gridfold/analysis/device_profile.h>

#include <functional>
#include <memory>

namespace gridfold::runtime {

/// A CUDA context, and what is known of its device. All that lives in it holds a reference to it.
class Context {
public:
  /// Retains the device's primary context. The driver must outlive this.
  Context(const Driver &driver, int ordinal);
  Context(const Context &) = delete;
  Context &operator=(const Context &) = delete;
  ~Context();

  const Driver &driver() const { return driver_; }
  int ordinal() const { return ordinal_; }
  CUcontext handle() const { return handle_; }
  const DeviceProfile &profile() const { return profile_; }

  /// Runs clean-up code in this context. Failures are dropped: at exit the driver may have gone already, and
  /// it has then released everything itself.
  void clean_up(const std::function<void(const Driver &)> &action) const noexcept;

private:
  const Driver &driver_;
  int ordinal_;
  CUdevice device_ = 0;
  CUcontext handle_ = nullptr;
  DeviceProfile profile_;
};

/// Makes a context current for a scope, and leaves the thread as it was.
class Current {
public:
  explicit Current(const Context &context);
  Current(const Current &) = delete;
  Current &operator=(const Current &) = delete;
  ~Current();

private:
  const Driver &driver_;
  bool pushed_ = false;
};

} // namespace gridfold::runtime
