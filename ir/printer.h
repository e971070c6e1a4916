#pragma once

#include "ir/program.h"

#include <llvm/ADT/DenseMap.h>

#include <string>

namespace gridfold::ir {

/// The program in the text format. Equal programs print alike, however they were built.
std::string print(const Program &program);

/// What `print` calls each array.
llvm::DenseMap<Ref, std::string> array_names(const Program &program);

/// A short literal that gives `bits` when it is read as `type`.
std::string spell_literal(Primitive type, Bits bits);

} // namespace gridfold::ir
