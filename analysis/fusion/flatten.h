#pragma once

#include "analysis/fusion/equal_extents.h"
#include "analysis/fusion/kernel.h"
#include "ir/fault.h"
#include "ir/scope.h"

#include <llvm/ADT/DenseSet.h>

#include <functional>

namespace gridfold::analysis {

/// One primitive of a value, and the `u32` that says whether a fault spoiled it. A null fault never does.
struct Term {
  Ref value;
  Ref fault = nullptr;
};

/// A value, leaf by leaf.
using Terms = llvm::SmallVector<Term, 2>;

/// A place in an array.
struct Position {
  /// Row-major.
  Ref offset;
  /// If they are known, the indices for arrays of these extents. That saves dividing the offset.
  Refs extents = {};
  Refs indices = {};
  /// Whether it may be out of range. The offset is then -1.
  bool guarded = false;
};

/// The name of the Size that kernels take for an extent with a loop, which no user's size can have. A
/// kernel's loop may be cut short by a fault, and its accesses are only as safe as their extents.
inline std::string stand_in_name(Ref extent) { return std::to_string(extent->id); }

inline bool is_true(Ref condition) {
  const auto *constant = condition->as<ir::Constant>();
  return constant && constant->bits != 0;
}

/// Turns the program's scalar functions into kernel code, simplifying as it goes.
class Flattener {
public:
  /// Gives an array's element, by loading it or by computing it.
  using Read = std::function<Terms(Ref array, const Position &position)>;

  Flattener(Schedule &schedule, const EqualExtents &equal_extents, Read read)
      : schedule_(schedule), equal_extents_(equal_extents), read_(std::move(read)) {}

  /// Makes the indices of an array the kernel's coordinates. Otherwise they are those of the first array that
  /// needs its indices at the kernel's own position.
  void adopt_coordinates(Ref array);
  Ranges &ranges() { return ranges_; }
  /// Fills in a kernel's coordinates and accesses, once it has its body.
  void describe_indexing(Kernel &kernel);

  /// Evaluates a function or a seed of the array operation `owner`, which its faults will name.
  Terms call(Ref owner, Ref body, llvm::ArrayRef<Terms> arguments);
  /// An array's element at indices that are checked. With no owner, a failure is no fault.
  /// `site` is the scalar that indexes, unless the operation itself does.
  Terms index(Ref owner, Ref array, llvm::ArrayRef<Term> indices, Ref site = nullptr);
  /// The same place, and its fault.
  std::pair<Position, Ref> locate(Ref owner, Ref array, llvm::ArrayRef<Term> indices, Ref site = nullptr);

  /// Says that the kernel holds the value of a rank-0 array, so that indexing it needs no load.
  void provide(Ref array, Terms value) { provided_[array] = std::move(value); }

  /// The leaves of an accumulator from `first` on.
  Terms accumulator(Formal::Role side, const Type &type, std::size_t first = 0);
  Terms load(Ref array, const Position &position);
  /// The indices along some extents at a row-major offset.
  Refs split(llvm::ArrayRef<Ref> shape, Ref offset);
  /// The indices of `array` at a position.
  llvm::SmallVector<Terms> indices_at(Ref array, const Position &position);
  /// The value of an extent, which has been checked.
  Ref extent(Ref scalar);
  Ref product(llvm::ArrayRef<Ref> extents);
  Code code(llvm::ArrayRef<Term> results);

  Ref make(ir::Kind kind);
  Ref apply(Op op, Refs operands) { return make(ir::Apply{op, std::move(operands)}); }
  Ref int64(std::int64_t value) { return schedule_.program.module->int64(value); }
  Terms select(Term condition, const Terms &taken, const Terms &otherwise);
  Ref first_fault(Ref earlier, Ref later);
  Ref choose_fault(Ref condition, Ref taken, Ref otherwise);
  Ref fault_unless(Ref is_fine, Ref owner, ir::Fault fault, Ref site = nullptr);

private:
  /// One call under way.
  struct Frame {
    Ref owner;
    llvm::ArrayRef<Terms> arguments;
    llvm::DenseMap<Ref, Terms> done;
    /// The value of each enclosing loop, by depth.
    llvm::SmallVector<Terms, 0> carried;
  };

  Ref no_fault();
  std::uint32_t code_of(Ref owner, Ref site, ir::Fault fault, std::size_t axis = 0);
  Terms where_seed_is_needed(Ref owner, const Terms &seed);
  Refs extents_of(llvm::ArrayRef<Ref> shape);
  Ref offset_of(llvm::ArrayRef<Ref> extents, llvm::ArrayRef<Ref> indices);
  std::optional<Access> access_at(const Position &position, Ref unguarded);
  /// The fault of an index that is out of range on one axis of an array.
  Ref out_of_range(Ref owner, Ref site, Ref array, std::size_t axis, Ref index);
  /// `left && right` or `left || right`.
  Ref short_circuit(Op op, Ref left, Ref right);
  void flatten_scope(Frame &frame, llvm::ArrayRef<Ref> roots, const ir::Loop *scope);
  Terms flatten(Frame &frame, Ref node);
  Terms flatten_loop(Frame &frame, const ir::Loop &loop);
  Terms call_foreign(ir::ForeignScalar foreign, llvm::ArrayRef<Term> operands);
  Term compute(Ref owner, Ref site, llvm::ArrayRef<Term> operands);

  Schedule &schedule_;
  const EqualExtents &equal_extents_;
  Read read_;
  Ranges ranges_;
  /// Null until there are coordinates.
  Ref indexed_ = nullptr;
  Position own_{nullptr};
  llvm::DenseMap<Ref, Ref> extents_;
  /// By its offset: each place that has been located, and its offset if it is in range.
  llvm::DenseMap<Ref, std::pair<Position, Ref>> located_;
  llvm::DenseMap<Ref, Terms> provided_;
  /// Each index that is known to be within an extent.
  llvm::DenseSet<std::pair<Ref, Ref>> within_;
  /// The offset that some indices were made from, by the extents and then the indices.
  std::map<Refs, Ref> offsets_;
  std::map<std::tuple<Ref, Ref, ir::Fault, std::size_t>, std::uint32_t> codes_;
};

} // namespace gridfold::analysis
