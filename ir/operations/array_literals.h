// An array literal is a `generate` that finds its element by bisection. The builder remembers the elements,
// so that a constant index reads one with no array between.
#pragma once

#include "ir/operations/named_operations.h"

namespace gridfold::ir {

/// Throws if a literal may not have that many elements.
void check_literal_size(std::size_t elements);

/// Its items are scalars, or literals of one shape.
Values array_literal(const Call &call);

/// What `index` reads, if that is a literal's element at constant indices; or null.
Ref literal_element(const detail::BuilderState &state, const Index &index);

} // namespace gridfold::ir
