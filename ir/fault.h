#pragma once

#include <cstdint>
#include <string>

namespace gridfold::ir {

/// What can go wrong on a device. A fault travels with the value that it spoils, and is an error
/// only if that value becomes a function's result. So the untaken side of a conditional raises nothing.
enum class Fault : std::uint8_t { None, DivisionByZero, IndexOutOfRange, BadOffsets, NothingToFold };

inline std::string fault_message(const std::string &operation, Fault fault) {
  switch (fault) {
  case Fault::None: break;
  case Fault::DivisionByZero: return operation + ": integer division by zero";
  case Fault::IndexOutOfRange: return operation + ": index out of range";
  case Fault::BadOffsets:
    return operation + ": the offsets must start at 0, never decrease, and end at the row's length";
  case Fault::NothingToFold: return operation + ": there is nothing to fold, and no seed";
  }
  return operation;
}

} // namespace gridfold::ir
