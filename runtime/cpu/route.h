// How a permute's updates reach memory that one thread has to itself, so that none needs an atomic.
#pragma once

#include "runtime/cpu/worker.h"

#include <span>

namespace gridfold::runtime::cpu {

/// So many updates stay in a first-level cache, with all that is worked out from them.
constexpr std::int64_t most_updates = 512;
/// How far a loop may look past the last of them.
constexpr std::int64_t update_slack = 64;
/// Neighbouring updates of a tiny table take turns between copies of it, or each would wait for the last.
constexpr int table_copies = 4;

/// A strip of updates to one table, which no other thread touches meanwhile.
struct Updates {
  int table;
  /// From the table's start. Those in the slack may be anything.
  const std::uint64_t *offsets;
  /// Whoever takes them may overwrite them, and their slack.
  const Columns &values;
  std::int64_t count;
  /// What the next strip will read. A loop that leaves memory idle fetches some, and drops that here.
  mutable llvm::ArrayRef<std::span<const char>> ahead = {};
};

/// The types of a permute's columns: its values, and then where they go.
inline std::vector<Primitive> followed_by(std::vector<Primitive> leaves, Primitive last) {
  leaves.push_back(last);
  return leaves;
}

/// Of at most `most_updates` values, whose last column is their destinations: fills the slots of those that
/// have none from the end, and returns how many are left. The destinations need their slack.
std::int64_t drop_the_lost(const Job &job, const Columns &values, std::int64_t count);

/// Either each thread has a table of the whole result, or the result is cut into ranges and each is a table.
class Route {
public:
  /// An element takes so many bytes in a table. If `has_sums`, each takes work even with no update.
  Route(const Job &job, std::size_t element_bytes, bool has_sums);

  int tables() const { return tables_; }
  /// Tables lie end to end, and each has so many entries.
  std::int64_t table_length() const { return table_length_; }
  std::int64_t first_element_of(int table) const { return has_ranges_ ? table * table_length_ : 0; }
  /// How far apart a table's copies lie, or 0 if it is the only one.
  std::int64_t copy_spacing() const { return copies_ > 1 ? capacity_ : 0; }
  /// Whether entries are likely to lie beyond a core's own caches.
  bool is_far() const { return is_far_; }
  /// Whether entry i of them all is element i, so that the result itself can serve.
  bool is_direct() const { return has_ranges_ || tables_ * copies_ == 1; }

  /// Computes all values, and gives those with a destination to `take`, until that returns false.
  void send_values(llvm::function_ref<bool(const Updates &)> take) const;
  /// Gives `take` one leaf of each element of the result, as an update of itself.
  void send_defaults(const Columns &result, std::size_t leaf,
                     llvm::function_ref<void(const Updates &)> take) const;

  /// Shares out all elements of the result, in runs of at most `most_updates` that cross no range.
  void for_elements(llvm::function_ref<void(std::int64_t first, std::int64_t count)> work) const;
  /// Calls `visit` with each table that holds an element, and each entry of them all that stands for it.
  void for_entries(std::int64_t element, llvm::function_ref<void(int, std::int64_t)> visit) const;

private:
  void send_to_own_tables(llvm::function_ref<bool(const Updates &)> take) const;
  void send_to_ranges(llvm::function_ref<bool(const Updates &)> take) const;
  void share_elements(int threads, llvm::function_ref<void(int, std::int64_t, std::int64_t)> work) const;

  const Job &job_;
  std::vector<Primitive> leaves_;
  std::int64_t capacity_;
  int threads_;
  int tables_ = 1;
  std::int64_t table_length_;
  bool has_ranges_ = false;
  bool is_far_ = false;
  int copies_ = 1;
};

} // namespace gridfold::runtime::cpu
