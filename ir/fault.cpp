#include "ir/fault.h"

#include "support/error.h"

namespace gridfold::ir {
namespace {

std::string_view what_failed(Fault fault) {
  switch (fault) {
  case Fault::None: break;
  case Fault::DivisionByZero: return "integer division by zero";
  case Fault::IndexOutOfRange: return "index out of range";
  case Fault::BadOffsets: return "the offsets must start at 0, never decrease, and end at the row's length";
  case Fault::NothingToFold: return "there is nothing to fold, and no seed";
  }
  internal_error("a message was wanted for no fault");
}

} // namespace

std::string fault_place(Ref operation, Ref site) {
  // Equal expressions are one node, whose line may then be that of another operation's function.
  Ref written = site && !site->line.is_repeated ? site : operation;
  // A scalar becomes an array where one is first needed, such as at `output`.
  if (const auto *scalar = written->as<Generate>(); scalar && written->rank() == 0 && written->origin.empty())
    written = scalar->body;
  const std::string name = operation_name(operation);
  return written->line.number == 0 ? name : fmt::format("line {}: {}", written->line.number, name);
}

std::string fault_heading(Ref operation, Ref site, Fault fault) {
  return fmt::format("{}: {}", fault_place(operation, site), what_failed(fault));
}

std::string spell_bad_index(const BadIndex &bad) {
  return fmt::format(": {}the index is {} and the extent is {}",
                     bad.rank > 1 ? fmt::format("on axis {}, ", bad.axis) : "", bad.index, bad.extent);
}

std::string fault_message(Ref operation, const Failure &failure) {
  return fault_heading(operation, failure.site, failure.fault) +
         (failure.index ? spell_bad_index(*failure.index) : "");
}

} // namespace gridfold::ir
