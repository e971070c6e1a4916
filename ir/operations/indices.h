// The core takes only `i64` indices with a component for each axis. These make them from other integers, and
// from indices that stand for whole rows.
#pragma once

#include "ir/operations/call.h"

namespace gridfold::ir {

/// An integer of any type as an `i64`. The largest `u64`s stay out of range, and do not pass for -1.
Value as_index(Builder &builder, std::string_view operation, const Value &integer);

/// How many of the leading axes of `array` an index of this type names. Refuses one that is no index.
int components_of(const Call &call, const Type &index, const Value &array);

/// Each component of an index, as an `i64`.
Values split_index(const Call &call, const Value &index);

/// The shape of the parts of `array` that `indices` name, side by side.
Values shape_of_parts(const Call &call, const Value &array, const Value &indices);

/// The index in the array of the element that lies at `position` in that shape.
Values index_of_part(const Call &call, const Value &indices, std::span<const Value> position);

/// A permute's indices as the core takes them: one for each of its values.
Value indices_for_update(const Call &call, const Value &defaults, const Value &indices, const Value &values);

Value as_offsets(const Call &call, const Value &offsets);

} // namespace gridfold::ir
