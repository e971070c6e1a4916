#pragma once

#include <string>
#include <string_view>

namespace gridfold {

/// The spellings of a range's items, with a separator between them.
template <class Range, class Spell>
std::string join(const Range &range, const Spell &spell, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto &item : range) {
    text += before;
    text += spell(item);
    before = separator;
  }
  return text;
}

template <class Range> std::string join(const Range &range) {
  return join(range, [](std::string_view item) { return item; });
}

/// As in "1 input" and "2 inputs".
template <class Integer> std::string count_of(Integer count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

} // namespace gridfold
