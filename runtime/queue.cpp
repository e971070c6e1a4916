#include "runtime/queue.h"

namespace gridfold::runtime {

Queue::Queue(std::shared_ptr<const Context> context, Kind kind) : context_(std::move(context)), kind_(kind) {
  const Current current(*context_);
  driver().check(driver().cuEventCreate(&progress_, CU_EVENT_DISABLE_TIMING), "create a stream");
  const CUresult created =
      kind == Kind::Own ? driver().cuStreamCreate(&handle_, CU_STREAM_NON_BLOCKING) : CUDA_SUCCESS;
  if (created != CUDA_SUCCESS) {
    driver().cuEventDestroy(progress_);
    driver().raise(created, "create a stream");
  }
}

Queue::~Queue() {
  context_->clean_up([this](const Driver &driver) {
    driver.cuEventDestroy(progress_);
    if (kind_ == Kind::Own)
      driver.cuStreamDestroy(handle_);
  });
}

void Queue::wait_for(const Queue &other) const {
  if (&other == this)
    return;
  driver().check(driver().cuEventRecord(other.progress_, other.handle_), "order two streams");
  driver().check(driver().cuStreamWaitEvent(handle_, other.progress_, 0), "order two streams");
}

void Queue::synchronize() const {
  driver().check(driver().cuStreamSynchronize(handle_), "wait for the stream");
}

} // namespace gridfold::runtime
