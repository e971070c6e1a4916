// The shapes at which a schedule is to run.
#pragma once

#include "analysis/fusion/kernel.h"

#include <functional>

namespace gridfold::analysis {

/// No extent is negative.
using ShapeOf = std::function<Shape(Ref array)>;

/// An extent that is negative or unknown counts as 0. `shapes` must outlive the result.
ShapeOf shapes_from(const ir::Shapes &shapes);

/// The product of the extents that are not 0, which is what `ir::max_elements` limits. It cannot overflow.
double span_of(const Shape &shape);

/// As if every array but a scalar had about `n` elements, in rows of up to 1,024.
ShapeOf uniform_shapes(std::int64_t n, llvm::ArrayRef<Kernel> kernels);

} // namespace gridfold::analysis
