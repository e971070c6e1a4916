#include "analysis/fusion/shape_of.h"

namespace gridfold::analysis {

ShapeOf shapes_from(const ir::Shapes &shapes) {
  return [&shapes](Ref array) {
    Shape shape = shapes.of(array);
    for (std::int64_t &extent : shape)
      extent = std::max<std::int64_t>(extent, 0);
    return shape;
  };
}

double span_of(const Shape &shape) {
  double count = 1;
  for (const std::int64_t extent : shape)
    count *= static_cast<double>(std::max<std::int64_t>(extent, 1));
  return count;
}

ShapeOf uniform_shapes(std::int64_t n, llvm::ArrayRef<Kernel> kernels) {
  return [n, kernels](Ref array) {
    const bool spans_vector =
        array->rank() == 1 && llvm::none_of(kernels, [&](const Kernel &kernel) {
          return runs_of<Segments>(kernel) && second_domain(kernel) == array && kernel.space.rank() > 1;
        });
    Shape shape(array->rank(), 1);
    if (!shape.empty())
      shape.back() = spans_vector ? n : std::min<std::int64_t>(n, 1024);
    if (shape.size() > 1)
      shape.front() = n / shape.back();
    return shape;
  };
}

} // namespace gridfold::analysis
