#pragma once

#include "runtime/context.h"

#include <memory>
#include <thread>

namespace gridfold::runtime {

/// A CUDA stream. Its context must be current for every call but the constructors and the destructor.
///
/// The caller may destroy a borrowed stream whenever it is not running something on it. So nothing here
/// touches one later on: others wait for the event that `note_work` left, and memory is released on a stream
/// of our own.
class Queue {
public:
  enum class Kind : std::uint8_t { Default, Own, Borrowed };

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
  /// Call this after enqueuing work on memory that gridfold owns.
  void note_work() const;
  /// Makes later work here wait for the work on `other`. The host does not wait.
  void wait_for(const Queue &other) const;
  /// Throws as `synchronize` would. Call this before a copy to the host, whose address a capture would
  /// record.
  void check_can_wait() const;
  void synchronize() const;

  bool is_capturing() const;
  /// While this is being captured: has `release(object)` called, on a driver thread, when the graph and all
  /// its copies and launches are gone. That happens even if this throws.
  void attach_to_graph(void *object, CUhostFn release) const;

private:
  std::shared_ptr<const Context> context_;
  Kind kind_;
  CUstream handle_;
  std::thread::id thread_ = std::this_thread::get_id();
  /// Threads may share it: recording it again only moves it later.
  CUevent progress_ = nullptr;
};

} // namespace gridfold::runtime
