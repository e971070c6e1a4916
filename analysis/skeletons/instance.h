// A kernel at given sizes. The planner lays the work out by its shape before any policy is asked.
#pragma once

#include "analysis/fusion/kernel.h"

#include <functional>

namespace gridfold::analysis {

/// No extent is negative.
using ShapeOf = std::function<Shape(Ref array)>;

/// An extent that is negative or unknown counts as 0. `shapes` must outlive the result.
ShapeOf shapes_from(const ir::Shapes &shapes);

/// As if every array but a scalar had about `n` elements, in rows of up to 1,024.
ShapeOf uniform_shapes(std::int64_t n, llvm::ArrayRef<Kernel> kernels);

struct Instance {
  KernelTraits traits;
  /// What the launch is planned for: the elements, or the segments if those are more.
  std::int64_t n;
};

Instance instantiate(const Kernel &kernel, const ShapeOf &shape_of, const DeviceProfile &device);

/// The registers that a light kernel of float sums is held to. Left alone, the assembler takes a few more and
/// loses a resident block, or delays a load to save a few. Any other kernel's need is too hard to tell.
std::optional<int> register_budget(const Kernel &kernel, const KernelTraits &traits, int items);

} // namespace gridfold::analysis
