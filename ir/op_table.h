#pragma once

#include <gridfold/ir/op.h>
#include <gridfold/ir/type.h>

#include <span>
#include <string_view>

namespace gridfold::ir {

/// The types that an operation takes. All of its operands have one type, `select`'s condition aside.
enum class Domain : std::uint8_t { Numeric, Integer, Float, Bool, IntegerOrBool, Primitive, Any };

/// One scalar operation, as the verifier, printer, passes and emitter see it.
struct OpInfo {
  enum Trait : std::uint8_t {
    Commutative = 1, ///< Swapping the operands changes neither the value nor the faults.
    Predicate = 2,   ///< The result is a `bool`.
    Divides = 4,     ///< An integer zero on the right is a fault.
    Approximate = 8, ///< The host's and the device's results may differ in their last bits.
  };

  Op op;
  std::string_view name;
  unsigned arity;
  Domain domain;
  unsigned traits = 0;
  /// The operator, for an operation that is not written as a call.
  std::string_view symbol = {};
  /// As in C; a higher one binds tighter.
  int precedence = 0;
  /// The C maths function that computes it. Without one, kernels call `op_<name>` in scalar.cuh.
  std::string_view libm = {};

  bool has(Trait trait) const { return (traits & trait) != 0; }
};

constexpr int select_precedence = 1;
constexpr int prefix_precedence = 12;

std::span<const OpInfo> all_ops();
const OpInfo &info(Op op);

bool accepts(Domain domain, const Type &type);
/// As in "integers".
std::string_view describe(Domain domain);

} // namespace gridfold::ir
