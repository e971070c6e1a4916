// The tree of totals, from the height of the pieces up. docs/semantics.md has the tree.
#pragma once

#include "ir/node.h"
#include "runtime/split/slabs.h"

#include <functional>
#include <map>

namespace gridfold::runtime::split {

/// A part of an axis as blocks of the tree, of at most `longest` positions, which is a power of two. The one
/// at the end of the axis may be cut short.
std::vector<Range> blocks_of(const Range &part, std::int64_t extent, std::int64_t longest);

/// Each total is a host vector, with an element for each row.
class Totals {
public:
  /// It takes two vectors, the earlier one first.
  using Combine = std::function<Array(const Array &, const Array &)>;

  enum class Use : std::uint8_t {
    Exact, ///< Any ranges that touch may be joined.
    Fold,
    Scan, ///< It keeps every node.
  };

  Totals(Type type, std::int64_t rows, std::int64_t extent, Use use, Combine combine)
      : type_(std::move(type)), rows_(rows), extent_(extent), use_(use), combine_(std::move(combine)) {}

  void add(const Range &piece, const Array &total);
  /// Its greatest nodes, for other ranks.
  void write(std::string &bytes) const;
  /// Takes what a rank has written off the front. Call `join` after the last.
  void read(std::string_view &bytes);
  void join();

  /// Of all that it has, which must be one node or none.
  std::optional<Array> total() const;
  /// The same after a seed.
  Array total_from(const Array &initial) const;

  /// The greatest blocks that a scan has passed when it reaches an edge between positions, nearest first.
  std::vector<Array> blocks_before(std::int64_t edge, ir::Direction direction) const;
  /// Those, nested left. There must be some.
  Array prefix_at(std::int64_t edge, ir::Direction direction);

private:
  void insert(const Range &range, const Array &total);
  bool can_join(const Range &first, const Range &second) const;
  std::optional<Range> block_before(std::int64_t edge, ir::Direction direction) const;

  Type type_;
  std::int64_t rows_;
  std::int64_t extent_;
  Use use_;
  Combine combine_;
  /// The nodes that have no parent yet.
  std::map<Range, Array> tops_;
  std::map<Range, Array> nodes_;
  std::map<std::int64_t, Array> prefixes_;
};

} // namespace gridfold::runtime::split
