// How threads that share a run tell one another of its chunks. They take the chunks in order, and each posts
// its chunk's total before it reads those that came earlier. So a thread waits only for a chunk that has been
// taken, and nothing passes from thread to thread along a chain.
#pragma once

#include "runtime/cpu/columns.h"
#include "runtime/cpu/threads.h"

#include <chrono>

namespace gridfold::runtime::cpu {

class Ledger {
public:
  Ledger(std::int64_t chunks, std::size_t leaves);

  void post(std::int64_t chunk, const Columns &columns, std::int64_t slot);

  /// One thread's way through the ledger.
  class Reader {
  public:
    Reader(Ledger &ledger, Tickets &tickets);

    /// Returns false if there is no chunk left for this thread.
    bool take(std::int64_t &chunk);
    /// Goes through the totals that others have posted since this thread's last chunk, up to its present one.
    /// It copies each to the slot that `place` gives, and then calls `visit` with its number.
    void catch_up(std::int64_t chunk, const Columns &columns, llvm::function_ref<std::int64_t()> place,
                  llvm::function_ref<void(std::int64_t)> visit);

  private:
    using Clock = std::chrono::steady_clock;

    void await(std::int64_t chunk);

    Ledger &ledger_;
    Tickets &tickets_;
    std::int64_t unread_ = 0;
    /// When it began, and how many long waits it has had since, and for how long in all.
    Clock::time_point start_ = Clock::now();
    std::int64_t waits_ = 0;
    Clock::duration waited_ = {};
    bool is_crowded_ = false;
  };

private:
  /// A word that says whether it has been posted, and one for each leaf, in cache lines of their own.
  std::uint64_t *entry(std::int64_t chunk) const { return words_.at<std::uint64_t>(0, chunk * entry_words_); }

  std::int64_t entry_words_;
  Columns words_;
  std::atomic<int> readers_ = 0;
};

} // namespace gridfold::runtime::cpu
