#pragma once

#include "runtime/cuda/queue.h"

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>

namespace gridfold::runtime {

/// The owners of the borrowed memory that some work on a stream uses. They outlive this object until that
/// work has finished. The context must be current for every call but the constructor and the destructor.
class Loans {
public:
  explicit Loans(QueueRef queue) : queue_(std::move(queue)) {}
  Loans(const Loans &) = delete;
  Loans &operator=(const Loans &) = delete;
  ~Loans();

  /// A null owner costs nothing.
  void add(const std::shared_ptr<void> &owner);

  /// Calls `work`, which enqueues outside a capture, and notes what it enqueued even if it throws. If
  /// the work also uses `others`, which are on the same queue, one fence serves both.
  void enqueue(llvm::function_ref<void()> work, const Loans *others = nullptr) const;
  /// Notes all that is on the stream now, both here and on the queue.
  void note_work(const Loans *others = nullptr) const;

private:
  QueueRef queue_;
  std::shared_ptr<llvm::SmallVector<std::shared_ptr<void>, 4>> owners_;
  /// The queue's own would move on with later work, and on a busy stream never pass.
  FenceRef fence_;
  /// Takes its place if another's was recorded for the latest work.
  mutable FenceRef shared_fence_;
  mutable Turn turn_;
};

} // namespace gridfold::runtime
