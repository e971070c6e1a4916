#pragma once

#include <llvm/ADT/StringExtras.h>

#include <string_view>

namespace gridfold::ir {

inline bool is_word_character(char c) { return llvm::isAlnum(c) || c == '_'; }

/// A pattern that names nothing.
constexpr std::string_view wildcard = "_";

/// The other words that cannot be names. There can never be more, since a stored program may use any other.
constexpr bool is_reserved(std::string_view word) {
  return word == "input" || word == "output" || word == "let" || word == "in" || word == "true" ||
         word == "false";
}

} // namespace gridfold::ir
