#pragma once

#include "runtime/cuda/context.h"
#include "runtime/cuda/fence.h"

#include <atomic>
#include <memory>
#include <thread>
#include <vector>

namespace gridfold::runtime {

/// A CUDA stream. Its context must be current for every call but the constructors and the destructor.
///
/// The caller may destroy a borrowed stream whenever it is not running something on it. So nothing here
/// touches one later on: others wait for the event that `note_work` left, and memory is released on a stream
/// of our own.
///
/// While any blocking stream is being captured, a use of the legacy stream fails that capture. So the default
/// queue has a follower: a blocking stream of our own, which CUDA orders behind the legacy stream's earlier
/// work and ahead of its later work, and which stays usable.
class Queue {
public:
  enum class Kind : std::uint8_t { Default, Follower, Own, Borrowed };

  /// `borrowed` is for that kind alone.
  Queue(std::shared_ptr<const Context> context, Kind kind, CUstream borrowed = nullptr);
  Queue(const Queue &) = delete;
  Queue &operator=(const Queue &) = delete;
  ~Queue();

  const Context &context() const { return *context_; }
  const Driver &driver() const { return context_->driver(); }
  CUstream handle() const { return handle_; }
  bool is_borrowed() const { return kind_ == Kind::Borrowed; }

  /// Throws if this stands for another thread's per-thread stream.
  void check_thread() const;
  /// This queue, or its follower while a capture bars the legacy stream.
  const Queue &stand_in() const;

  /// Call this after enqueuing work outside a capture.
  void note_work() const;
  Turn take_turn() const { return {id_, ++turns_}; }
  /// False while a stream of our own is being captured, since its fence would then be part of the graph.
  bool can_mark() const { return kind_ != Kind::Own || !is_capturing(); }
  /// A fence behind the work here. Throws unless `can_mark`.
  const FenceRef &mark() const;
  /// Makes later work here wait for the work on `other`. The host does not wait. This must not be in capture.
  void wait_for(const Queue &other) const;
  /// Throws as `synchronize` would. Call this before a copy to the host, whose address a capture would
  /// record.
  void check_can_wait() const;
  void synchronize() const;
  /// Whether all its work has finished. It must not be in capture.
  bool is_idle() const;

  /// Ask this before enqueuing work. It throws if a capture bars this stream. CUDA has no way to ask and
  /// enqueue at once, so a capture that another thread begins in between is the caller's to prevent.
  bool is_capturing() const;
  /// The graph that this is being captured in, and the nodes that its next work would wait for.
  struct Capture {
    CUgraph graph;
    std::vector<CUgraphNode> nodes = {};
  };
  Capture capture() const;
  /// While this is being captured: has `release(object)` called, on a driver thread, when the graph and all
  /// its copies and launches are gone. That happens even if this throws.
  void attach_to_graph(void *object, CUhostFn release) const;

private:
  std::shared_ptr<const Context> context_;
  Kind kind_;
  CUstream handle_;
  std::thread::id thread_ = std::this_thread::get_id();
  /// No other queue ever has it.
  std::uint64_t id_;
  mutable std::atomic<std::uint64_t> turns_ = 0;
  /// Threads may share it: recording it again only moves it later.
  FenceRef progress_;
  std::unique_ptr<const Queue> follower_;
};

using QueueRef = std::shared_ptr<const Queue>;

} // namespace gridfold::runtime
