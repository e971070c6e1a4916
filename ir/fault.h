#pragma once

#include <cstdint>
#include <string>

namespace gridfold::ir {

/// What can go wrong inside a scalar function. A fault travels with the value that it spoils, and is an error
/// only if that value becomes a function's result. So the untaken side of a conditional raises nothing.
enum class Fault : std::uint8_t { None, DivisionByZero, IndexOutOfRange };

inline std::string fault_message(const std::string &operation, Fault fault) {
  return operation + (fault == Fault::DivisionByZero ? ": integer division by zero" : ": index out of range");
}

} // namespace gridfold::ir
