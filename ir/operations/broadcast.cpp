#include "ir/operations/broadcast.h"

#include "ir/operations/builder_state.h"

#include <fmt/core.h>

namespace gridfold::ir {
namespace {

bool is_unit_extent(Ref extent) {
  const auto *constant = extent->as<Constant>();
  return constant && constant->bits == 1;
}

/// The array behind any reshapes that only add or drop axes of one element. It has the same other axes.
Ref before_unit_axes(Ref array) {
  const auto other_extents = [](Ref each) {
    Refs extents = each->shape;
    llvm::erase_if(extents, is_unit_extent);
    return extents;
  };
  while (array->as<Reshape>() && other_extents(array) == other_extents(array->as<Reshape>()->array))
    array = array->as<Reshape>()->array;
  return array;
}

/// For each axis of `source`, the axis of the result that it lies along; none if it has one element.
std::vector<std::optional<std::size_t>> broadcast_axes(Ref array, Ref source, std::size_t rank) {
  std::vector<std::optional<std::size_t>> axes;
  const std::size_t added = rank - array->rank();
  std::size_t axis = 0;
  for (Ref extent : source->shape) {
    if (is_unit_extent(extent)) {
      axes.emplace_back();
      continue;
    }
    while (is_unit_extent(array->shape[axis]))
      ++axis;
    axes.emplace_back(added + axis++);
  }
  return axes;
}

} // namespace

Values broadcast(const Call &call) {
  Builder &builder = call.builder;
  detail::BuilderState &state = call.state;
  Ref array = state.array(call.name, call.operands[0]);
  const Refs shape = state.scalars(call.name, call.list);
  if (shape.size() < array->rank())
    call.refuse(fmt::format("an array of rank {0} needs at least {0} extents, but got {1}", array->rank(),
                            shape.size()));
  for (Ref extent : shape)
    if (extent->type != Primitive::I64)
      call.refuse(fmt::format("an extent must be i64, but is {}", extent->type.str()));
  if (shape == array->shape)
    return {call.operands[0]};

  Ref source = before_unit_axes(array);
  const std::vector<std::optional<std::size_t>> axes = broadcast_axes(array, source, shape.size());
  const Value one = call.int64(1);
  Values needed = call.shape_of(state.wrap(source));
  // Only an axis that may or may not repeat has one.
  std::vector<std::optional<Value>> strides(axes.size());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (!axes[axis] || source->shape[axis] == shape[*axes[axis]])
      continue;
    const Value repeats = call.apply(Op::Eq, needed[axis], one);
    needed[axis] = call.select(repeats, one, call.list[*axes[axis]]);
    strides[axis] = call.select(repeats, call.int64(0), one);
  }

  Value checked = state.wrap(source);
  // A map checks that its arrays have one shape, so a longer axis is not cut short. Passes remove it.
  if (llvm::any_of(strides, [](const std::optional<Value> &stride) { return stride.has_value(); }))
    checked = builder.map(
        {checked, builder.generate(needed, [&](std::span<const Value>) { return builder.boolean(true); })},
        [](std::span<const Value> x) { return x[0]; });
  return {builder.generate(call.list, [&](std::span<const Value> own) {
    Values indices;
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      const Value index = axes[axis] ? own[*axes[axis]] : call.int64(0);
      indices.push_back(strides[axis] ? call.apply(Op::Mul, index, *strides[axis]) : index);
    }
    return builder.index(checked, indices);
  })};
}

} // namespace gridfold::ir
