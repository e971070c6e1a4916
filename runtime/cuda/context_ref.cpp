#include "runtime/cuda/context_ref.h"

namespace gridfold::runtime {

void ContextRef::clean_up(const std::function<void(const Driver &)> &action) const noexcept {
  for (int attempt = 0; attempt < 2; ++attempt) {
    try {
      const Current current(*this);
      action(driver_);
      return;
    } catch (const std::exception &) { // NOLINT(bugprone-empty-catch): see the declaration.
    }
  }
}

Current::Current(const ContextRef &context) : driver_(context.driver()) {
  CUcontext current = nullptr;
  driver_.check(driver_.cuCtxGetCurrent(&current), "enter the context");
  pushed_ = current != context.handle();
  if (pushed_)
    driver_.check(driver_.cuCtxPushCurrent(context.handle()), "enter the context");
  driver_.cuThreadExchangeStreamCaptureMode(&capture_mode_);
}

Current::~Current() {
  driver_.cuThreadExchangeStreamCaptureMode(&capture_mode_);
  CUcontext popped = nullptr;
  if (pushed_)
    driver_.cuCtxPopCurrent(&popped);
}

} // namespace gridfold::runtime
