// Random types, scalar expressions and operators, in the text format. None can fault, and every back end must
// give each the same bits.
#pragma once

#include "tests/random/choices.h"

#include <gridfold/ir/type.h>

#include <string>

namespace gridfold::test {

struct Term {
  std::string text;
  Type type;
};
using Scope = std::vector<Term>;

Primitive random_primitive(Choices &choices);
Type random_type(Choices &choices);

std::string random_literal(Choices &choices, const Type &type);
std::string random_expression(Choices &choices, const Type &type, const Scope &scope, int depth);

/// An expression that most likely reads every term.
std::string random_mixture(Choices &choices, const Type &type, const Scope &terms);

/// A function of two values that is exactly associative.
std::string random_operator(Choices &choices, const Type &type, bool must_commute);

/// A permute's function whose result no timing can change: each leaf is a sum, an overwrite or exact.
std::string random_update(Choices &choices, const Type &type);

} // namespace gridfold::test
