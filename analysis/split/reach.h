// How far from its own position a `generate` indexes another array.
#pragma once

#include "ir/node.h"

#include <optional>

namespace gridfold::analysis::split {

using ir::Ref;
using ir::Refs;

/// An extent, as a scalar plus a constant. The root of a constant is null.
struct Axis {
  Ref root;
  std::int64_t offset = 0;

  bool operator==(const Axis &) const = default;
};

Axis as_axis(Ref extent);

/// An index lies from `low` to `high` beyond the position of the element that reads it.
struct Reach {
  std::int64_t low = 0;
  std::int64_t high = 0;
  /// Whether that is modulo the extent.
  bool wraps = false;

  Reach including(const Reach &other) const {
    return {std::min(low, other.low), std::max(high, other.high), wraps || other.wraps};
  }
  bool operator==(const Reach &) const = default;
};

/// Of an index on the axis `source`, from the coordinate at `position` of a Generate. Empty if it could be
/// anywhere. One that wraps is exact.
std::optional<Reach> reach_of(Ref index, Ref generate, unsigned position, const Axis &source);

} // namespace gridfold::analysis::split
