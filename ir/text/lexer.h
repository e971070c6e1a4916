#pragma once

#include "ir/text/source.h"

#include <cstdint>
#include <vector>

namespace gridfold::ir {

struct Token {
  enum class Kind : std::uint8_t { Name, Integer, Float, Symbol, Newline, End };
  Kind kind;
  std::string_view text;
};

/// The last token is End. Inside brackets and on a blank line, a line break is only space.
std::vector<Token> tokenize(const Source &source);

} // namespace gridfold::ir
