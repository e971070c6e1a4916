#include "ir/operations/indices.h"

#include "ir/op_table.h"
#include "ir/operations/builder_state.h"
#include "ir/operations/lent_name.h"
#include "ir/typing.h"

#include <fmt/core.h>

#include <limits>

namespace gridfold::ir {
namespace {

Value joined_index(Builder &builder, const Values &components) {
  return components.size() == 1 ? components[0] : builder.tuple(components);
}

} // namespace

Value as_index(Builder &builder, std::string_view operation, const Value &integer) {
  const Type &type = integer.type();
  if (!accepts(Domain::Integer, type))
    fail(ErrorKind::InvalidProgram, "{}: an index must be an integer, but is {}", operation, type.str());
  if (type == Primitive::I64)
    return integer;
  if (type != Primitive::U64)
    return builder.cast(Primitive::I64, integer);
  const Value largest = builder.integer(Primitive::U64, std::numeric_limits<std::int64_t>::max());
  return builder.cast(Primitive::I64, builder.apply(Op::Min, {integer, largest}));
}

int components_of(const Call &call, const Type &index, const Value &array) {
  const std::span<const Type> components = index.is_tuple() ? index.fields() : std::span(&index, 1);
  if (std::ssize(components) > array.rank() ||
      !llvm::all_of(components, [](const Type &type) { return accepts(Domain::Integer, type); }))
    call.refuse(fmt::format("an index into an array of rank {} is an integer{}, but got {}", array.rank(),
                            array.rank() > 1 ? fmt::format(", or a tuple of at most {}", array.rank()) : "",
                            index.str()));
  return static_cast<int>(components.size());
}

Values split_index(const Call &call, const Value &index) {
  if (!index.type().is_tuple())
    return {as_index(call.builder, call.name, index)};
  Values components;
  components.reserve(index.type().fields().size());
  for (int field = 0; field < std::ssize(index.type().fields()); ++field)
    components.push_back(as_index(call.builder, call.name, call.builder.field(index, field)));
  return components;
}

Values shape_of_parts(const Call &call, const Value &array, const Value &indices) {
  Values shape = call.shape_of(indices);
  for (int axis = components_of(call, indices.type(), array); axis < array.rank(); ++axis)
    shape.push_back(call.builder.extent(array, axis));
  return shape;
}

Values index_of_part(const Call &call, const Value &indices, std::span<const Value> position) {
  const auto within_part = position.begin() + indices.rank();
  Values index = split_index(call, call.builder.index(indices, {position.begin(), within_part}));
  index.insert(index.end(), within_part, position.end());
  return index;
}

Value indices_for_update(const Call &call, const Value &defaults, const Value &indices, const Value &values) {
  if (defaults.rank() == 0 || indices.type() == index_type(defaults.rank()))
    return indices;
  Builder &builder = call.builder;
  const LentName lent(call.state.module(), call.name);
  const int part = defaults.rank() - components_of(call, indices.type(), defaults);
  if (part == 0)
    return builder.map(
        {indices}, [&](std::span<const Value> x) { return joined_index(builder, split_index(call, x[0])); });
  if (values.rank() != indices.rank() + part)
    call.refuse(
        fmt::format("an index of {} names a part of rank {} of the defaults, so indices of rank {} take "
                    "values of rank {}, but got rank {}",
                    indices.type().str(), part, indices.rank(), indices.rank() + part, values.rank()));
  // The core checks that the values have this shape too.
  return builder.generate(shape_of_parts(call, defaults, indices), [&](std::span<const Value> position) {
    return joined_index(builder, index_of_part(call, indices, position));
  });
}

Value as_offsets(const Call &call, const Value &offsets) {
  if (!accepts(Domain::Integer, offsets.type()) || offsets.rank() != 1)
    call.refuse(fmt::format("the offsets must be a vector of integers, but got {} of rank {}",
                            offsets.type().str(), offsets.rank()));
  if (offsets.type() == Primitive::I64)
    return offsets;
  const LentName lent(call.state.module(), call.name);
  return call.builder.map({offsets},
                          [&](std::span<const Value> x) { return as_index(call.builder, call.name, x[0]); });
}

} // namespace gridfold::ir
