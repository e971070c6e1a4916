// The threads of the CPU back end, which are oneTBB's. All callers who ask for as many share them.
#pragma once

#include "runtime/host_memory.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>

#include <atomic>
#include <cstdint>

namespace gridfold::runtime::cpu {

/// As many as the process's affinity and its quota of processor time allow.
int usual_threads();

/// What was asked for, or the usual for 0, but no more than take a quarter of any `ulimit` on memory. oneTBB
/// ends the process if a thread cannot start.
int team_size(int asked);

/// Some numbers that are handed out in order.
struct alignas(cache_line) Roll {
  std::atomic<std::int64_t> next = 0;
  std::int64_t end = 0;
};

/// One thread's way to some rolls. It goes round them, from its own.
class Tickets {
public:
  Tickets(llvm::MutableArrayRef<Roll> rolls, std::size_t own) : rolls_(rolls), own_(own) {}

  bool take(std::int64_t &ticket) {
    for (; spent_ < rolls_.size(); ++spent_) {
      Roll &roll = rolls_[(own_ + spent_) % rolls_.size()];
      // Only a change takes a line from other cores.
      if (spent_ > 0 && roll.next.load(std::memory_order_relaxed) >= roll.end)
        continue;
      if (ticket = roll.next.fetch_add(1, std::memory_order_relaxed); ticket < roll.end)
        return true;
    }
    return false;
  }

private:
  llvm::MutableArrayRef<Roll> rolls_;
  std::size_t own_;
  std::size_t spent_ = 0;
};

class Team {
public:
  /// Of at most so many threads, the caller's among them. None starts until it is needed.
  explicit Team(int size) : size_(size) {}

  int size() const { return size_; }

  /// Calls `work` on up to `threads` threads, which share out so many tickets in order. The calls need not
  /// overlap, so one may wait only for a ticket that has been taken. In the child of a `fork`, the caller
  /// does all the work.
  void share(int threads, std::int64_t tickets, llvm::function_ref<void(Tickets &)> work) const;
  /// The same, with a call for each ticket.
  void for_each(int threads, std::int64_t tickets, llvm::function_ref<void(std::int64_t)> work) const;
  /// The same as `share`, but in no order. Each thread has a stretch of the tickets before it helps the
  /// others, so it finds in its cache what it worked on in the last kernel.
  void spread(int threads, std::int64_t tickets, llvm::function_ref<void(Tickets &)> work) const;

private:
  void run(int members, llvm::MutableArrayRef<Roll> rolls, llvm::function_ref<void(Tickets &)> work) const;

  int size_;
};

} // namespace gridfold::runtime::cpu
