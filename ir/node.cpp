#include "ir/node.h"

#include "support/error.h"
#include "support/overloaded.h"

namespace gridfold::ir {
namespace {

std::string scan_name(const Scan &scan) {
  std::string stem = scan.direction == Direction::Left ? "scanl" : "scanr";
  switch (scan.form) {
  case ScanForm::Inclusive: return scan.seed ? "post" + stem : stem + "1";
  case ScanForm::Exclusive: return "pre" + stem;
  case ScanForm::Full: return stem;
  case ScanForm::Total: return stem + "_total";
  }
  internal_error("unknown scan form");
}

} // namespace

Operation operation_of(Ref array) {
  const auto combining = [&](const auto &op) {
    return Operation{{op.array}, {array->type, array->type}, op.body, op.seed};
  };
  return std::visit(
      Overloaded{
          [](const Input &) { return Operation{}; },
          [](const Generate &generate) {
            Operation operation{{}, {}, generate.body};
            operation.parameters.assign(generate.extents.size(), Primitive::I64);
            return operation;
          },
          [](const Map &map) {
            Operation operation{map.arrays, {}, map.body};
            for (Ref operand : map.arrays)
              operation.parameters.push_back(operand->type);
            return operation;
          },
          [&](const Fold &fold) { return combining(fold); },
          [&](const Scan &scan) { return combining(scan); },
          [](const ScalarKind auto &) -> Operation { internal_error("a scalar was taken for an array"); },
      },
      array->kind);
}

std::string operation_name(const Kind &kind) {
  return std::visit(
      Overloaded{
          [](const Input &input) { return "input " + input.name; },
          [](const Generate &generate) -> std::string {
            return generate.extents.empty() ? "scalar" : "generate";
          },
          [](const Map &) -> std::string { return "map"; },
          [](const Fold &fold) -> std::string { return fold.seed ? "fold" : "fold1"; },
          [](const Scan &scan) { return scan_name(scan); },
          [](const ScalarKind auto &) -> std::string { internal_error("a scalar was taken for an array"); },
      },
      kind);
}

std::size_t first_leaf(const Type &tuple, unsigned field) {
  std::size_t first = 0;
  for (const Type &earlier : tuple.fields().first(field))
    first += earlier.leaves().size();
  return first;
}

} // namespace gridfold::ir
