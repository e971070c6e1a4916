// The array operations that `Builder::call` knows. Each is one row, which every front end reaches by its
// name.
#pragma once

#include "ir/node.h"
#include "ir/operations/axes.h"

#include <gridfold/ir/builder.h>

#include <llvm/ADT/ArrayRef.h>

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

struct NamedOperation {
  std::string_view name;
  /// A letter for each argument in the text format.
  ///   a  any value                  e  a value of the first one's element type     i  an `i64`
  ///   l  a list of `i64`            L  the same, and optional                      x  an optional axis
  ///   f  a function                 c  one that gives that element type            n  one that gives `i64`
  ///   v  a list of values that are alike
  /// "*" is two or more values.
  std::string_view roles;
  std::string_view usage;
  Values (*build)(const Call &call);

  static bool is_function(char role) { return role == 'f' || role == 'c' || role == 'n'; }
  bool last_is_optional() const { return roles.back() == 'x' || roles.back() == 'L'; }
};

/// Null if there is none.
const NamedOperation *find_operation(std::string_view name);

// The rows, by the file that builds them. A derived operation lends its name to the nodes that it makes.
llvm::ArrayRef<NamedOperation> core_operations();
llvm::ArrayRef<NamedOperation> indexing_operations();
llvm::ArrayRef<NamedOperation> derived_operations();

/// A scalar operation as a function.
Function function_of(Builder &builder, Op op);

} // namespace gridfold::ir
