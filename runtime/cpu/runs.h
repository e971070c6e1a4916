// The rows or the segments of a fold or a scan, or its whole vector, and how threads share them out.
#pragma once

#include "runtime/cpu/spine.h"

namespace gridfold::runtime::cpu {

struct Stretch {
  std::int64_t number;
  /// One past its last element.
  std::int64_t end;
  /// Its positions on the tree, and the element at the first.
  std::int64_t from;
  std::int64_t to;
  std::int64_t head;
  bool is_reversed;

  std::int64_t element_at(std::int64_t position) const {
    return is_reversed ? head - (position - from) : head + (position - from);
  }
  /// How many blocks of that size it touches.
  std::int64_t blocks(std::int64_t size) const {
    return from == to ? 0 : ((to - 1) / size) - (from / size) + 1;
  }
  /// Its positions in one of those.
  std::pair<std::int64_t, std::int64_t> block(std::int64_t size, std::int64_t which) const {
    const std::int64_t start = (from & -size) + (which * size);
    return {std::max(from, start), std::min(to, start + size)};
  }
};

class Runs {
public:
  /// Checks the offsets of segments. If they are bad, the fault is noted and there are no runs.
  explicit Runs(const Job &job);

  /// Each thread makes a `Hand` from the job, and calls it with whole runs, but for those that it will
  /// `batch`. A run that would keep one thread busy long after the rest is left for `together`.
  template <class Hand> void share(llvm::function_ref<void(const Stretch &)> together) const {
    const std::int64_t each = std::max<std::int64_t>(1, count_ / job_.tasks());
    std::mutex mutex;
    std::vector<Stretch> longest;
    job_.team.spread(job_.threads, divide_up(count_, each), [&](Tickets &tickets) {
      Hand hand(job_);
      for (std::int64_t task = 0; tickets.take(task);) {
        const std::int64_t end = job_.first_run + std::min(count_, (task + 1) * each);
        for (std::int64_t number = job_.first_run + (task * each); number < end;) {
          if (const std::int64_t batched = hand.batch(*this, number, end); batched > 0) {
            number += batched;
          } else if (const Stretch run = at(number++); !is_long(run)) {
            hand(run);
          } else {
            const std::scoped_lock lock(mutex);
            longest.push_back(run);
          }
        }
      }
    });
    llvm::for_each(longest, together);
  }

  /// Where each segment starts, and then the size, as often as fills a vector. Null unless there are
  /// segments.
  const std::int64_t *boundaries() const {
    return boundaries_.size() > 0 ? boundaries_.at<std::int64_t>(0) : nullptr;
  }

  /// At least the length of any segment, and less than twice that of the longest.
  std::int64_t widest() const { return widest_; }

  int threads_for(const Stretch &run) const {
    return job_.layout.threads_for(run.to - run.from, job_.threads);
  }

private:
  Stretch at(std::int64_t number) const;
  bool is_long(const Stretch &run) const {
    return (run.to - run.from) * 4 * job_.threads > job_.size && threads_for(run) > 1;
  }

  const Job &job_;
  std::int64_t count_;
  bool is_reversed_ = false;
  Columns boundaries_;
  std::int64_t widest_ = 0;
};

} // namespace gridfold::runtime::cpu
