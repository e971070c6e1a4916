#pragma once

#include "runtime/cuda/context_ref.h"

#include <gridfold/analysis/device_profile.h>

#include <memory>

namespace gridfold::runtime {

class Backlog;

/// A CUDA context, and what is known of its device. All that lives in it holds a reference to it.
class Context : public ContextRef {
public:
  /// Retains the device's primary context. The driver must outlive this.
  Context(const Driver &driver, int ordinal);
  /// Borrows the caller's context, or if that is null the current one.
  Context(const Driver &driver, CUcontext borrowed);
  Context(const Context &) = delete;
  Context &operator=(const Context &) = delete;
  ~Context();

  int ordinal() const { return device_; }
  const DeviceProfile &profile() const { return profile_; }
  Backlog &backlog() const { return *backlog_; }

private:
  bool is_retained_ = false;
  /// A device's handle is its ordinal.
  CUdevice device_ = 0;
  DeviceProfile profile_;
  std::shared_ptr<Backlog> backlog_;
};

} // namespace gridfold::runtime
