#include "ir/operations/axes.h"

#include "ir/operations/lent_name.h"
#include "support/error.h"

#include <numeric>

namespace gridfold::ir {
namespace {

Ref with_axis_moved(Module &module, std::string_view operation, Ref array, std::int64_t from,
                    std::int64_t to) {
  // A scalar has no last axis, which the operation itself says best.
  if (from == -1 && to == -1)
    return array;
  const int rank = static_cast<int>(array->rank());
  const std::size_t source = checked_axis(operation, from, rank);
  const std::size_t place = checked_axis(operation, to, rank);
  if (source == place)
    return array;
  llvm::SmallVector<std::size_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + source);
  order.insert(order.begin() + place, source);
  const LentName lent(module, operation);
  return transposed(module, array, order);
}

} // namespace

std::size_t checked_axis(std::string_view operation, std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank)
    fail(ErrorKind::InvalidProgram, "{}: an array of rank {} has no axis {}", operation, rank, axis);
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

Ref transposed(Module &module, Ref array, llvm::ArrayRef<std::size_t> order) {
  Refs shape;
  Refs indices(order.size());
  for (unsigned axis = 0; axis < order.size(); ++axis) {
    shape.push_back(array->shape[order[axis]]);
    indices[order[axis]] = module.make(Parameter{Primitive::I64, axis});
  }
  return module.make(Generate{shape, module.make(Index{array, indices})});
}

Ref with_axis_last(Module &module, std::string_view operation, Ref array, std::int64_t axis) {
  return with_axis_moved(module, operation, array, axis, -1);
}

Ref with_last_axis_at(Module &module, std::string_view operation, Ref array, std::int64_t axis) {
  return with_axis_moved(module, operation, array, -1, axis);
}

} // namespace gridfold::ir
