#include "runtime/queue.h"

#include "support/error.h"

namespace gridfold::runtime {

Queue::Queue(std::shared_ptr<const Context> context, Kind kind, CUstream borrowed)
    : context_(std::move(context)), kind_(kind), handle_(borrowed) {
  const Current current(*context_);
  if (kind == Kind::Borrowed) {
    CUcontext owner = nullptr;
    driver().check(driver().cuStreamGetCtx(handle_, &owner), "borrow a stream");
    if (owner != context_->handle())
      fail(ErrorKind::InvalidArgument, "borrow a stream: it belongs to another device or context");
  }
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

void Queue::check_thread() const {
  if (handle_ == CU_STREAM_PER_THREAD && thread_ != std::this_thread::get_id())
    fail(ErrorKind::InvalidArgument,
         "stream: it is another thread's per-thread stream; borrow this thread's own");
}

void Queue::note_work() const {
  if (is_borrowed())
    driver().check(driver().cuEventRecord(progress_, handle_), "order work on a stream");
}

void Queue::wait_for(const Queue &other) const {
  if (&other == this)
    return;
  check_thread();
  if (!other.is_borrowed()) {
    // Waiting for an event of a capture would pull this stream into the graph.
    if (other.is_capturing())
      fail(ErrorKind::Unsupported,
           "stream: an array is in use on another stream, which is being captured in a graph; "
           "use the array after the capture");
    driver().check(driver().cuEventRecord(other.progress_, other.handle_), "order two streams");
  }
  driver().check(driver().cuStreamWaitEvent(handle_, other.progress_, 0), "order two streams");
}

void Queue::check_can_wait() const {
  check_thread();
  // Asking the driver would spoil the caller's capture.
  if (is_capturing())
    fail(ErrorKind::Unsupported,
         "wait: the stream is being captured in a graph, so the host cannot wait for it or copy through it");
}

void Queue::synchronize() const {
  check_can_wait();
  driver().check(driver().cuStreamSynchronize(handle_), "wait for the stream");
}

bool Queue::is_capturing() const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (kind_ != Kind::Default)
    driver().check(driver().cuStreamIsCapturing(handle_, &status), "ask about graph capture");
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void Queue::attach_to_graph(void *object, CUhostFn release) const {
  CUstreamCaptureStatus status{};
  CUgraph graph = nullptr;
#if CUDA_VERSION >= 13000
  CUresult result =
      driver().cuStreamGetCaptureInfo(handle_, &status, nullptr, &graph, nullptr, nullptr, nullptr);
#else
  CUresult result = driver().cuStreamGetCaptureInfo(handle_, &status, nullptr, &graph, nullptr, nullptr);
#endif
  CUuserObject reference = nullptr;
  if (result == CUDA_SUCCESS)
    result = driver().cuUserObjectCreate(&reference, object, release, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  if (result != CUDA_SUCCESS) {
    release(object);
    driver().raise(result, "capture");
  }
  result = driver().cuGraphRetainUserObject(graph, reference, 1, 0);
  driver().cuUserObjectRelease(reference, 1);
  driver().check(result, "capture");
}

} // namespace gridfold::runtime
