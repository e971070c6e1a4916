#pragma once

#include "runtime/cuda/context.h"

namespace gridfold::runtime {

/// A CUDA event that notes the time. The context must be current for every call but the constructor and the
/// destructor.
class Timer {
public:
  explicit Timer(const ContextRef &context) : context_(context) {
    const Current current(context_);
    driver().check(driver().cuEventCreate(&event_, CU_EVENT_DEFAULT), "create a timer");
  }
  Timer(const Timer &) = delete;
  Timer &operator=(const Timer &) = delete;
  ~Timer() {
    context_.clean_up([this](const Driver &driver) { driver.cuEventDestroy(event_); });
  }

  void record(CUstream stream) const {
    driver().check(driver().cuEventRecord(event_, stream), "note a time");
  }

  /// False too if the driver cannot tell.
  bool has_passed() const { return driver().cuEventQuery(event_) == CUDA_SUCCESS; }

  /// Waits for this one, unless it has passed.
  double microseconds_since(const Timer &earlier) const {
    float milliseconds = 0;
    if (!has_passed())
      driver().check(driver().cuEventSynchronize(event_), "wait for a timer");
    driver().check(driver().cuEventElapsedTime(&milliseconds, earlier.event_, event_), "read a timer");
    return 1000.0 * milliseconds;
  }

private:
  const Driver &driver() const { return context_.driver(); }

  ContextRef context_;
  CUevent event_ = nullptr;
};

} // namespace gridfold::runtime
