#pragma once

#include "tools/common.h"

#include <optional>
#include <string>
#include <vector>

namespace gridfold::tool {

/// A file's own text, for a message: short, in quotes, and with escapes for what a terminal should not get.
inline std::string quote(std::string_view text) {
  constexpr std::size_t longest = 60;
  return fmt::format("{:?}{}", text.substr(0, longest), text.size() > longest ? "..." : "");
}

/// Which part of a file is an input's array: a member of an archive, a key of an object, or columns of a
/// table.
struct Selection {
  /// What follows the colon in FILE:PART.
  std::optional<std::string> part = std::nullopt;
  /// The input's name, which stands in for a part where one is needed.
  std::string input = {};

  const std::string &name() const { return part ? *part : input; }

  /// For a name that is none of the file's. `kind` is "member", "key" or "column".
  [[noreturn]] void refuse_among(std::string_view kind, const std::vector<std::string> &names) const {
    constexpr std::size_t most_listed = 20;
    std::string listed = names.empty() ? "none" : "";
    for (std::size_t i = 0; i < names.size() && i <= most_listed; ++i)
      listed += fmt::format("{}{}", i == 0 ? "" : ", ", i < most_listed ? quote(names[i]) : "...");
    refuse("it has no {} named {}; it has {}{}", kind, quote(name()), listed,
           part ? "" : "; choose with FILE:NAME");
  }
};

} // namespace gridfold::tool
