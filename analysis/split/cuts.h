// Which arrays are split, and how each operation reads its operands. An array is split on the first axis
// whose extent is the size, give or take a constant, or the length of a filter of such an array. So its shape
// alone decides, and all other arrays are whole everywhere.
#pragma once

#include "analysis/split/reach.h"

#include <llvm/ADT/DenseMap.h>

namespace gridfold::analysis::split {

/// How an array is split.
struct Cut {
  Axis axis;
  /// Which of its axes that is.
  unsigned position;

  bool operator==(const Cut &) const = default;
};

struct Read {
  enum class Extent : std::uint8_t {
    Whole,  ///< Every piece may read any of it.
    Own,    ///< Each reads its own positions.
    Window, ///< Each reads those and a halo.
  };
  Ref array;
  Extent extent = Extent::Whole;
  Reach reach = {};
};

class Cuts {
public:
  explicit Cuts(std::string size) : size_(std::move(size)) {}

  const std::string &size() const { return size_; }
  bool is_size(Ref scalar) const;
  std::optional<Axis> axis_of(Ref extent) const;
  /// Empty for a whole array.
  std::optional<Cut> of(Ref array) const;

  /// The split array over whose pieces an operation is computed: itself, or an operand. Null if there is
  /// none.
  Ref lead_of(Ref array) const;
  /// Whether it is a whole array to which every piece contributes: a fold, a count or a permute's table.
  bool is_total(Ref array) const { return !of(array) && lead_of(array); }
  /// Whether it is a fold or a scan along the split axis.
  bool runs_across(Ref array) const;

  /// Of any array but a While or a Cond.
  std::vector<Read> reads_of(Ref array) const;
  /// How one of its array operands is read.
  Read read_of(Ref array, Ref operand) const;
  /// The same for a place in its function.
  Read read_at(Ref array, const ir::Index &site) const;

  /// Throws unless the operation can be computed in pieces, or needs none.
  void check(Ref array) const;
  [[noreturn]] void refuse(Ref array, std::string_view why) const;

private:
  void check_whole(Ref array) const;
  void check_reshape(Ref array) const;

  std::string size_;
  /// Whether each Count is of split flags.
  mutable llvm::DenseMap<Ref, bool> counts_;
};

} // namespace gridfold::analysis::split
