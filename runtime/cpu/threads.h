// The threads of the CPU back end, which are oneTBB's. All callers who ask for as many share them.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <atomic>
#include <cstdint>

namespace gridfold::runtime::cpu {

/// As many as the process's affinity and its quota of processor time allow.
int usual_threads();

/// Hands out the numbers below a count, in order.
class Tickets {
public:
  explicit Tickets(std::int64_t count) : count_(count) {}

  bool take(std::int64_t &ticket) {
    ticket = next_.fetch_add(1, std::memory_order_relaxed);
    return ticket < count_;
  }

private:
  std::int64_t count_;
  std::atomic<std::int64_t> next_ = 0;
};

class Team {
public:
  /// Of at most so many threads, the caller's among them. None starts until it is needed.
  explicit Team(int size) : size_(size) {}

  int size() const { return size_; }

  /// Calls `work` on up to `threads` threads, which share out so many tickets. The calls need not overlap, so
  /// one may wait only for a ticket that has been taken. In the child of a `fork`, the caller does all the
  /// work.
  void share(int threads, std::int64_t tickets, llvm::function_ref<void(Tickets &)> work) const;
  /// The same, with a call for each ticket.
  void for_each(int threads, std::int64_t tickets, llvm::function_ref<void(std::int64_t)> work) const;

private:
  int size_;
};

} // namespace gridfold::runtime::cpu
