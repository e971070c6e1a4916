#pragma once

#include "ir/node.h"

#include <cstdint>
#include <optional>
#include <string>

namespace gridfold::ir {

/// What can go wrong on a device. A fault travels with the value that it spoils, and is an error
/// only if that value becomes a function's result. So the untaken side of a conditional raises nothing.
enum class Fault : std::uint8_t { None, DivisionByZero, IndexOutOfRange, BadOffsets, NothingToFold };

/// An index that is out of range on one axis of an array.
struct BadIndex {
  std::size_t rank = 0;
  std::size_t axis = 0;
  std::int64_t index = 0;
  std::int64_t extent = 0;
};

/// A fault, with all that its message tells.
struct Failure {
  Fault fault = Fault::None;
  /// The scalar that raised it, unless the array operation itself did.
  Ref site = nullptr;
  std::optional<BadIndex> index = std::nullopt;
};

/// As in "line 3: gather". There is no line unless the program's maker gave one.
std::string fault_place(Ref operation, Ref site = nullptr);
/// As in "line 3: gather: index out of range".
std::string fault_heading(Ref operation, Ref site, Fault fault);
/// What follows such a heading.
std::string spell_bad_index(const BadIndex &bad);

std::string fault_message(Ref operation, const Failure &failure);

} // namespace gridfold::ir
