#pragma once

#include "ir/node.h"
#include "ir/operations/axes.h"

#include <gridfold/ir/builder.h>

namespace gridfold::ir {

using Values = std::vector<Value>;

/// One use of an operation, whose arguments have been counted.
struct Call {
  Builder &builder;
  detail::BuilderState &state;
  std::string_view name;
  /// Those that are not in a list.
  Values operands;
  Values list;
  std::span<const Function> functions;

  Value int64(std::int64_t value) const { return builder.integer(Primitive::I64, value); }
  Value apply(Op op, const Value &a, const Value &b) const { return builder.apply(op, {a, b}); }
  Value select(const Value &c, const Value &a, const Value &b) const {
    return builder.apply(Op::Select, {c, a, b});
  }
  Values shape_of(const Value &array) const;
  /// An operand that must have a rank from `least` to `most`.
  const Value &array(std::size_t position, int least = 1, int most = max_rank) const;
  /// A whole number that must be written out.
  std::int64_t constant(const Value &value, std::string_view role) const;
  /// The optional axis at `position`, as it was written.
  std::int64_t axis(std::size_t position, std::int64_t otherwise = -1) const;
  /// `array`, with that axis moved to the end.
  Value with_axis_last(const Value &array, std::size_t position) const;
  [[noreturn]] void refuse(std::string_view complaint) const;
};

} // namespace gridfold::ir
