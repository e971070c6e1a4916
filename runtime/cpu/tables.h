// The tables of a route, for one leaf of integers and one operation that commutes.
#pragma once

#include "runtime/cpu/moves.h"
#include "runtime/cpu/route.h"
#include "runtime/host_memory.h"

namespace gridfold::runtime::cpu {

/// Does the updates of one leaf, in one or more passes over the values.
class LeafUpdater {
public:
  virtual ~LeafUpdater() = default;

  /// Threads call this at once. It returns false if it has no more use for this pass.
  virtual bool take(const Updates &updates) = 0;
  /// Returns true if the result is ready, and false if it wants another pass.
  virtual bool end_pass() = 0;
};

template <class T, class Update>
void update_table(const Route &route, T *table, const Updates &updates, const T *values, Update update) {
  const std::uint64_t *offsets = updates.offsets;
  const std::int64_t count = updates.count;
  const auto update_one = [=](T *copy, std::int64_t i) {
    T *entry = copy + offsets[i];
    write_at(entry, update(read_at(entry), values[i]));
  };
  std::int64_t i = 0;
  if (route.is_far()) {
    for (const std::uint64_t offset : std::span(offsets, std::min(count, update_slack)))
      prefetch_slot(table, offset);
#pragma GCC unroll 4
    for (; i < count; ++i) {
      prefetch_slot(table, offsets[i + update_slack]);
      update_one(table, i);
    }
  }
  constexpr std::int64_t together = 2 * table_copies;
  static_assert(table_copies == 4);
  const std::int64_t spacing = route.copy_spacing();
  const std::array copies{table, table + spacing, table + (2 * spacing), table + (3 * spacing)};
  const auto update_together = [&] {
#pragma GCC unroll 8
    for (std::int64_t turn = 0; turn < together; ++turn)
      update_one(copies[turn % table_copies], i + turn);
  };
  while (!updates.ahead.empty() && i + together <= count) {
    const std::span<const char> next = updates.ahead.front();
    updates.ahead = updates.ahead.drop_front();
    for (std::size_t done = 0; done < next.size() && i + together <= count;
         done += cache_line, i += together) {
      prefetch_slot(next.data(), done);
      update_together();
    }
  }
  for (; i + together <= count; i += together)
    update_together();
  for (; i < count; ++i)
    update_one(table, i);
}

/// They take no memory until the first update, and a table is filled at its own first.
template <class T, class Update> class Tables {
public:
  Tables(const Route &route, T identity) : route_(route), identity_(identity) {}

  bool is_used() const { return memory_ != nullptr; }

  void update(const Updates &updates, const T *values) {
    const int table = updates.table;
    const std::int64_t length = route_.table_length();
    if (!is_allocated_.load(std::memory_order_acquire))
      allocate();
    T *entries = static_cast<T *>(memory_.get()) + (table * length);
    if (is_filled_[table] == 0) {
      std::fill_n(entries, length, identity_);
      is_filled_[table] = 1;
    }
    update_table(route_, entries, updates, values, Update());
  }

  /// Once a pass has ended: updates `totals` by all that a run of `Route::for_elements` has had.
  void join(std::int64_t first, std::int64_t count, T *totals) const {
    if (is_used())
      route_.for_entries(first, [&](int table, std::int64_t entry) {
        const T *entries = static_cast<const T *>(memory_.get()) + entry;
        for (std::int64_t i = 0, end = is_filled_[table] != 0 ? count : 0; i < end; ++i)
          write_at(totals + i, Update()(read_at(totals + i), entries[i]));
      });
  }

private:
  void allocate() {
    const std::scoped_lock lock(mutex_);
    if (is_used())
      return;
    is_filled_.resize(route_.tables());
    memory_ = host_memory(route_.tables() * route_.table_length() * sizeof(T));
    is_allocated_.store(true, std::memory_order_release);
  }

  const Route &route_;
  T identity_;
  std::mutex mutex_;
  std::atomic<bool> is_allocated_ = false;
  std::shared_ptr<void> memory_;
  std::vector<std::uint8_t> is_filled_;
};

struct Greater {
  template <class T> T operator()(T a, T b) const { return std::max(a, b); }
};

struct Lesser {
  template <class T> T operator()(T a, T b) const { return std::min(a, b); }
};

} // namespace gridfold::runtime::cpu
