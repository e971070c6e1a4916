#include "ir/shapes.h"

#include "support/error.h"
#include "support/text.h"

namespace gridfold::ir {

Shapes::Shapes(const Program &program, const Sizes &sizes) {
  if (sizes.size() != program.sizes.size())
    fail(ErrorKind::InvalidArgument, "sizes: the program has {} ({}), but got {}",
         count_of(program.sizes.size(), "size"), join(program.sizes, size_name), sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Primitive type = program.sizes[i]->type.primitive();
    const Bits bits = wrap(type, static_cast<Bits>(sizes[i]));
    if (as_int64(type, bits) != sizes[i])
      fail(ErrorKind::InvalidArgument, "sizes: {} is {}, which cannot hold {}", size_name(program.sizes[i]),
           name_of(type), sizes[i]);
    environment_.sizes[program.sizes[i]] = bits;
  }
  for (Ref array : arrays_of(program)) {
    evaluate_extents(array);
    check(array);
  }
}

Shape Shapes::of(Ref array) const {
  Shape shape;
  for (Ref extent : array->shape)
    shape.push_back(extents_.lookup(extent));
  return shape;
}

void Shapes::evaluate_extents(Ref array) {
  for (Ref extent : array->shape) {
    if (extents_.count(extent) != 0)
      continue;
    Bits bits = 0;
    if (const Fault fault = Evaluator(extent, {}, environment_)({}, bits); fault != Fault::None)
      fail(ErrorKind::Fault, "{} in an extent", fault_message(operation_name(array->kind), fault));
    extents_[extent] = static_cast<std::int64_t>(bits);
  }
}

void Shapes::check(Ref array) const {
  const Shape shape = of(array);
  element_count(shape, operation_name(array->kind));
  if (const auto *map = array->as<Map>())
    for (Ref operand : map->arrays)
      if (of(operand) != shape)
        fail(ErrorKind::InvalidShape, "map: the arrays have different shapes, {} and {}", spell_shape(shape),
             spell_shape(of(operand)));
  if (const auto *fold = array->as<Fold>();
      fold && !fold->seed && of(fold->array).back() == 0 && count(array) > 0)
    fail(ErrorKind::InvalidShape, "fold1: there is nothing to fold in shape {}; use fold, which has a seed",
         spell_shape(of(fold->array)));
}

} // namespace gridfold::ir
