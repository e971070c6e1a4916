#include "runtime/cuda/queue.h"

#include "runtime/cuda/backlog.h"
#include "support/error.h"

#include <tuple>

namespace gridfold::runtime {
namespace {

std::uint64_t new_queue_id() {
  static std::atomic<std::uint64_t> count = 0;
  return ++count;
}

} // namespace

Queue::Queue(std::shared_ptr<const Context> context, Kind kind, CUstream borrowed)
    : context_(std::move(context)), kind_(kind), handle_(borrowed), id_(new_queue_id()) {
  const Current current(*context_);
  if (kind == Kind::Borrowed) {
    CUcontext owner = nullptr;
    driver().check(driver().cuStreamGetCtx(handle_, &owner), "borrow a stream");
    if (owner != context_->handle())
      fail(ErrorKind::InvalidArgument, "borrow a stream: it belongs to another device or context");
  }
  if (kind == Kind::Default) {
    follower_ = std::make_unique<Queue>(context_, Kind::Follower);
    return;
  }
  progress_ = std::make_shared<Fence>(*context_);
  if (kind != Kind::Borrowed)
    driver().check(
        driver().cuStreamCreate(&handle_, kind == Kind::Own ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT),
        "create a stream");
  context_->backlog().add(this, [this] { return can_mark() ? mark() : nullptr; });
}

Queue::~Queue() {
  if (follower_)
    return;
  Backlog &backlog = context_->backlog();
  context_->clean_up([&](const Driver &) { backlog.hold(mark(), {new_queue_id(), 0}, nullptr); });
  backlog.remove(this);
  if (!is_borrowed())
    context_->clean_up([this](const Driver &driver) { driver.cuStreamDestroy(handle_); });
}

void Queue::check_thread() const {
  if (handle_ == CU_STREAM_PER_THREAD && thread_ != std::this_thread::get_id())
    fail(ErrorKind::InvalidArgument,
         "stream: it is another thread's per-thread stream; borrow this thread's own");
}

const Queue &Queue::stand_in() const {
  if (!follower_)
    return *this;
  // Asking leaves the capture sound.
  CUstreamCaptureStatus status{};
  const CUresult result = driver().cuStreamIsCapturing(handle_, &status);
  if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
    return *follower_;
  driver().check(result, "ask about graph capture");
  return *this;
}

void Queue::note_work() const {
  if (is_borrowed())
    progress_->record(handle_);
}

const FenceRef &Queue::mark() const {
  if (follower_)
    return follower_->mark();
  if (!can_mark())
    fail(ErrorKind::Unsupported,
         "stream: an array is in use on another stream, which is being captured in a graph; "
         "use the array after the capture");
  if (!is_borrowed())
    progress_->record(handle_);
  return progress_;
}

void Queue::wait_for(const Queue &other) const {
  if (&other == this)
    return;
  check_thread();
  other.mark()->hold_back(stand_in().handle_);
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

bool Queue::is_idle() const {
  const CUresult result = driver().cuStreamQuery(handle_);
  if (result != CUDA_ERROR_NOT_READY)
    driver().check(result, "ask about a stream");
  return result == CUDA_SUCCESS;
}

bool Queue::is_capturing() const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (&stand_in() != this)
    fail(ErrorKind::Unsupported, "stream: the default stream cannot be used while a blocking stream is being "
                                 "captured in a graph; name another stream");
  if (!follower_)
    driver().check(driver().cuStreamIsCapturing(handle_, &status), "ask about graph capture");
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

Queue::Capture Queue::capture() const {
  CUstreamCaptureStatus status{};
  CUgraph graph = nullptr;
  const CUgraphNode *last = nullptr;
  std::size_t count = 0;
#if CUDA_VERSION >= 13000
  // An edge that lets a node start early becomes a plain one.
  const CUgraphEdgeData *edges = nullptr;
  driver().check(driver().cuStreamGetCaptureInfo(handle_, &status, nullptr, &graph, &last, &edges, &count),
                 "capture");
#else
  driver().check(driver().cuStreamGetCaptureInfo(handle_, &status, nullptr, &graph, &last, &count),
                 "capture");
#endif
  return {graph, {last, last + count}};
}

void Queue::attach_to_graph(void *object, CUhostFn release) const {
  std::unique_ptr<void, CUhostFn> owned(object, release);
  CUgraph graph = capture().graph;
  CUuserObject reference = nullptr;
  driver().check(
      driver().cuUserObjectCreate(&reference, object, release, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
      "capture");
  std::ignore = owned.release();
  const CUresult result = driver().cuGraphRetainUserObject(graph, reference, 1, 0);
  driver().cuUserObjectRelease(reference, 1);
  driver().check(result, "capture");
}

} // namespace gridfold::runtime
