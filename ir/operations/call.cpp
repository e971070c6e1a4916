#include "ir/operations/call.h"

#include "ir/operations/builder_state.h"

namespace gridfold::ir {

Values Call::shape_of(const Value &array) const {
  Values shape;
  shape.reserve(array.rank());
  for (int axis = 0; axis < array.rank(); ++axis)
    shape.push_back(builder.extent(array, axis));
  return shape;
}

const Value &Call::array(std::size_t position, int least, int most) const {
  const Value &operand = operands[position];
  if (operand.rank() < least || operand.rank() > most)
    refuse(fmt::format("needs an array of rank {}{}, but got rank {}", least, least == most ? "" : " or more",
                       operand.rank()));
  return operand;
}

std::int64_t Call::constant(const Value &value, std::string_view role) const {
  const auto *number = state.scalar(name, value)->as<Constant>();
  if (!number || !is_integer(number->type))
    refuse(fmt::format("{} must be a whole number, written out", role));
  return as_int64(number->type, number->bits);
}

std::int64_t Call::axis(std::size_t position, std::int64_t otherwise) const {
  return position < operands.size() ? constant(operands[position], "the axis") : otherwise;
}

Value Call::with_axis_last(const Value &array, std::size_t position) const {
  return state.wrap(ir::with_axis_last(state.module(), name, state.array(name, array), axis(position)));
}

void Call::refuse(std::string_view complaint) const {
  fail(ErrorKind::InvalidProgram, "{}: {}", name, complaint);
}

} // namespace gridfold::ir
