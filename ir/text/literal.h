#pragma once

#include "ir/text/syntax.h"

#include <gridfold/ir/builder.h>

namespace gridfold::ir {

/// A number as a constant of `type`, rounded once and whatever the locale. Throws if it does not fit.
Value read_literal(Builder &builder, const Syntax &number, Primitive type);

/// A number that is the operand of a cast: rounded straight to a float type, and otherwise converted as any
/// value is.
Value cast_literal(Builder &builder, const Syntax &number, Primitive to);

/// A number that is the operand of a bitcast takes the width of the target.
Value bitcast_literal(Builder &builder, const Syntax &number, Primitive to);

inline bool is_special_float(std::string_view name) { return name == "inf" || name == "nan"; }

} // namespace gridfold::ir
