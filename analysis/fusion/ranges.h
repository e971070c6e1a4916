// Index arithmetic over a kernel's coordinates: what is linear in them, and what their ranges decide.
#pragma once

#include "analysis/fusion/code.h"

#include <llvm/ADT/DenseMap.h>

namespace gridfold::analysis {

/// A constant, plus multiples of `i64` nodes that are not sums themselves.
struct Linear {
  /// By age, and with no multiple of 0.
  llvm::SmallVector<std::pair<Ref, std::int64_t>, 2> terms = {};
  std::int64_t constant = 0;

  /// This, plus `factor` times another. It wraps as `i64` does.
  Linear plus(const Linear &other, std::int64_t factor = 1) const;
  std::int64_t factor_of(Ref node) const;
  bool operator==(const Linear &) const = default;
};

/// The elements at the two ends of an axis that lie outside a kernel's interior.
struct Margin {
  std::int64_t low = 0;
  std::int64_t high = 0;

  bool operator==(const Margin &) const = default;
};

/// Each coordinate lies from 0 up to its extent. That proves most indices to be in range: `i + 1 < n`, where
/// i runs up to n - 2.
class Ranges {
public:
  using Make = llvm::function_ref<Ref(ir::Kind)>;

  /// It must see each node after its operands.
  void learn(Ref node);
  Linear linear(Ref node) const;
  /// A bit for each axis whose coordinate a node depends on. The position depends on all.
  unsigned axes_of(Ref node) const { return axes_by_node_.lookup(node); }

  void add_axis(Ref coordinate, Ref extent);

  /// From now on, it also decides a test that only fails near the ends of an axis, as a stencil's do, by
  /// widening that axis's margin.
  void assume_interior() { is_interior_ = true; }
  std::vector<Margin> margins() const;

  /// A simpler node of the same value, or null.
  Ref decide(Ref node, Make make);

private:
  struct Axis {
    Ref coordinate;
    Linear extent;
    Margin margin = {};
  };

  /// index × i + extent × n + constant, with figures too small to wrap around.
  struct Form {
    std::int64_t index;
    std::int64_t extent;
    std::int64_t constant;
  };

  static std::optional<Form> form_of(const Linear &value, const Axis &axis);
  bool is_never_negative(Form form, Axis &axis) const;
  /// Whether a >= b + gap.
  bool exceeds(const Linear &a, const Linear &b, std::int64_t gap);
  /// The same, through `min` and `max`.
  bool exceeds(Ref a, Ref b, std::int64_t gap, int depth = 2);
  /// It keeps no wider margin if the proof fails.
  bool prove(llvm::function_ref<bool()> proof);
  std::optional<bool> compare(Op op, Ref a, Ref b);
  std::optional<bool> is_unsigned_below(Ref a, Ref b);
  Ref without_remainder(const ir::Apply &apply, Make make);

  llvm::DenseMap<Ref, Linear> sums_;
  llvm::DenseMap<Ref, unsigned> axes_by_node_;
  std::vector<Axis> axes_;
  bool is_interior_ = false;
};

} // namespace gridfold::analysis
