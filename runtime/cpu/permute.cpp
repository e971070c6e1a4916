// A thread computes a chunk of values and their destinations, and then updates each leaf. Every update
// commutes, or has its element to itself. Threads keep tables of their own where the result is small, and
// merge those at the end. Otherwise they take atomics, if there are enough threads to pay for them.
#include "runtime/cpu/skeletons.h"

#include "support/error.h"

#include <cstring>

namespace gridfold::runtime::cpu {
namespace {

using analysis::Atomic;

/// A caller's array need not be aligned on the host.
template <class T> T read_at(const T *address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

/// Calls `visit` with what an update does, and with the value for which it does nothing.
template <class T, class Visit> void with_update(Atomic atomic, const Visit &visit) {
  using Limits = std::numeric_limits<T>;
  switch (atomic) {
  case Atomic::Add:
    visit([](T a, T b) { return static_cast<T>(std::make_unsigned_t<T>(a) + b); }, T{0});
    break;
  case Atomic::Min: visit([](T a, T b) { return std::min(a, b); }, Limits::max()); break;
  case Atomic::Max: visit([](T a, T b) { return std::max(a, b); }, Limits::min()); break;
  case Atomic::And: visit(std::bit_and<T>(), static_cast<T>(-1)); break;
  case Atomic::Or: visit(std::bit_or<T>(), T{0}); break;
  case Atomic::Xor: visit(std::bit_xor<T>(), T{0}); break;
  case Atomic::Store:
  case Atomic::Keep: break;
  }
}

class Updater {
public:
  explicit Updater(const Job &job)
      : job_(job), body_(*job.kernel.as<analysis::PermuteBody>()), leaves_(accumulator_of(job.kernel)),
        capacity_(job.runs), threads_(job.threads) {
    constexpr int least_threads_for_atomics = 4;
    bool is_aligned = true;
    for (unsigned leaf = 0; leaf < leaves_.size(); ++leaf) {
      result_.add(job.memory_of({body_.updated, leaf}), size_of(leaves_[leaf]));
      is_aligned &= reinterpret_cast<std::uintptr_t>(result_.at(leaf)) % result_.bytes_of(leaf) == 0;
    }
    // A store means unique indices.
    if (threads_ == 1 || llvm::is_contained(body_.atomics, Atomic::Store))
      return;
    has_tables_ = 2 * capacity_ * threads_ <= job.size;
    is_atomic_ = !has_tables_ && is_aligned && threads_ >= least_threads_for_atomics;
    threads_ = has_tables_ || is_atomic_ ? threads_ : 1;
  }

  void run() {
    job_.team.share(threads_, divide_up(job_.size, job_.layout.chunk),
                    [&](Tickets &tickets) { work(tickets); });
  }

private:
  /// For each leaf that is updated by arithmetic: `visit` gets its number, its operation and its identity.
  template <class Visit> void for_arithmetic(const Visit &visit) const {
    for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
      const auto with_leaf = [&](auto update, auto identity) { visit(leaf, update, identity); };
      const Atomic atomic = body_.atomics[leaf];
      switch (leaves_[leaf]) {
      case Primitive::I32: with_update<std::int32_t>(atomic, with_leaf); break;
      case Primitive::U32: with_update<std::uint32_t>(atomic, with_leaf); break;
      case Primitive::I64: with_update<std::int64_t>(atomic, with_leaf); break;
      case Primitive::U64: with_update<std::uint64_t>(atomic, with_leaf); break;
      default:
        if (atomic != Atomic::Store && atomic != Atomic::Keep)
          internal_error("an update has no atomic of its type");
      }
    }
  }

  void work(Tickets &tickets) {
    const std::int64_t chunk = std::min(job_.layout.chunk, job_.size);
    std::vector<Primitive> types = leaves_;
    types.push_back(Primitive::I64);
    const Columns values(types, 2 * chunk);
    const Columns table = has_tables_ ? Columns(leaves_, capacity_) : result_;
    if (has_tables_)
      for_arithmetic([&]<class T>(std::size_t leaf, auto, T identity) {
        std::fill_n(table.at<T>(leaf), capacity_, identity);
      });

    Worker worker(job_);
    for (std::int64_t which = 0; tickets.take(which);) {
      const std::int64_t count = std::min(chunk, job_.size - (which * chunk));
      worker.walk(Entry::Element, values, which * chunk, count, 0, 0);
      const std::span places(values.at<std::uint64_t>(leaves_.size()), drop_the_lost(values, count));
      if (job_.has(Entry::Combine) && !places.empty()) {
        move_leaves(places, [&](std::size_t leaf, std::int64_t i, std::int64_t place) {
          return std::pair(values.at(leaf, chunk + i), result_.at(leaf, place));
        });
        worker.call(Entry::Combine, values, std::ssize(places), 0, chunk, 0);
      }
      move_leaves(places, [&](std::size_t leaf, std::int64_t i, std::int64_t place) {
        return std::pair(result_.at(leaf, place), values.at(leaf, i));
      });
      update(table, values, places);
    }
    if (has_tables_)
      merge(table);
  }

  /// Moves the values that have a destination to the front, and returns their count.
  std::size_t drop_the_lost(const Columns &values, std::int64_t count) const {
    const auto *places = values.at<std::uint64_t>(leaves_.size());
    const auto is_kept = [capacity = static_cast<std::uint64_t>(capacity_)](std::uint64_t place) {
      return place < capacity;
    };
    const std::int64_t first = std::find_if_not(places, places + count, is_kept) - places;
    std::int64_t kept = first;
    // The destinations are the last column, so they move last.
    for (std::size_t leaf = 0; first < count && leaf < values.size(); ++leaf)
      with_word(values.bytes_of(leaf), [&]<class Word>(Word) {
        auto *column = values.at<Word>(leaf);
        std::int64_t next = first;
        for (std::int64_t i = first; i < count; ++i) {
          const bool stays = is_kept(places[i]);
          column[next] = column[i];
          next += stays ? 1 : 0;
        }
        kept = next;
      });
    return kept;
  }

  /// For each leaf that is stored: `ends` gives where a value goes, and where it comes from.
  template <class Ends> void move_leaves(std::span<const std::uint64_t> places, const Ends &ends) const {
    for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf)
      if (body_.atomics[leaf] == Atomic::Store)
        with_word(result_.bytes_of(leaf), [&](auto word) {
          for (std::int64_t i = 0; i < std::ssize(places); ++i) {
            const auto [to, from] = ends(leaf, i, places[i]);
            std::memcpy(to, from, sizeof word);
          }
        });
  }

  template <class T, class Update> static void update_plainly(T *element, T value, Update update) {
    const T updated = update(read_at(element), value);
    std::memcpy(element, &updated, sizeof updated);
  }

  template <class T, class Update> static void update_atomically(T *element, T value, Update update) {
    const std::atomic_ref<T> shared(*element);
    T old = shared.load(std::memory_order_relaxed);
    while (update(old, value) != old &&
           !shared.compare_exchange_weak(old, update(old, value), std::memory_order_relaxed)) {
    }
  }

  void update(const Columns &table, const Columns &values, std::span<const std::uint64_t> places) const {
    for_arithmetic([&]<class T>(std::size_t leaf, auto operation, T) {
      T *elements = table.at<T>(leaf);
      const T *value = values.at<T>(leaf);
      if (is_atomic_)
        for (const std::uint64_t place : places)
          update_atomically(elements + place, *value++, operation);
      else
        for (const std::uint64_t place : places)
          update_plainly(elements + place, *value++, operation);
    });
  }

  void merge(const Columns &table) {
    const std::scoped_lock lock(mutex_);
    for_arithmetic([&]<class T>(std::size_t leaf, auto operation, T) {
      T *elements = result_.at<T>(leaf);
      for (const T value : std::span(table.at<T>(leaf), capacity_))
        update_plainly(elements++, value, operation);
    });
  }

  const Job &job_;
  const analysis::PermuteBody &body_;
  std::vector<Primitive> leaves_;
  std::int64_t capacity_;
  int threads_;
  Columns result_;
  bool has_tables_ = false;
  bool is_atomic_ = false;
  std::mutex mutex_;
};

} // namespace

void run_permute(const Job &job) { Updater(job).run(); }

} // namespace gridfold::runtime::cpu
