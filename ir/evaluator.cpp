#include "ir/evaluator.h"

#include "ir/arithmetic.h"
#include "ir/op_table.h"
#include "ir/walk.h"
#include "support/error.h"
#include "support/overloaded.h"

#include <array>
#include <numeric>

namespace gridfold::ir {

Evaluator::Evaluator(llvm::ArrayRef<Ref> roots, llvm::ArrayRef<Type> parameters,
                     const Environment &environment) {
  for (const Type &parameter : parameters) {
    parameter_starts_.push_back(static_cast<unsigned>(cells_.size()));
    cells_.resize(cells_.size() + parameter.leaves().size());
  }
  llvm::DenseMap<Ref, Slots> slots;
  for (Ref node : scalar_nodes(roots)) {
    const auto size = environment.sizes.find(node);
    Slots leaves =
        size != environment.sizes.end() ? Slots{add_cell(size->second)} : add_steps(node, slots, environment);
    slots[node] = std::move(leaves);
  }
  for (Ref root : roots)
    results_.append(slots[root]);
}

unsigned Evaluator::add_cell(Bits bits) {
  cells_.push_back({bits});
  return static_cast<unsigned>(cells_.size() - 1);
}

Evaluator::Slots Evaluator::add_steps(Ref node, const llvm::DenseMap<Ref, Slots> &slots,
                                      const Environment &environment) {
  const auto leaves = static_cast<unsigned>(node->type.leaves().size());
  const auto slots_of = [&](Ref operand) -> const Slots & { return slots.find(operand)->second; };
  const auto concatenated = [&](llvm::ArrayRef<Ref> operands) {
    Slots all;
    for (Ref operand : operands)
      all.append(slots_of(operand));
    return all;
  };
  Slots result;
  const auto add_step = [&](Step step) {
    step.result = add_cell();
    result.push_back(step.result);
    steps_.push_back(std::move(step));
  };
  std::visit(
      Overloaded{
          [&](const Constant &constant) { result = {add_cell(constant.bits)}; },
          [&](const Parameter &parameter) {
            result.resize(leaves);
            std::iota(result.begin(), result.end(), parameter_starts_[parameter.index]);
          },
          [&](const Apply &apply) {
            const Refs &operands = apply.operands;
            if (apply.op != Op::Select) {
              add_step({node, concatenated(operands), 0, operands[0]->type.primitive()});
              return;
            }
            for (unsigned leaf = 0; leaf < leaves; ++leaf)
              add_step({node,
                        {slots_of(operands[0])[0], slots_of(operands[1])[leaf], slots_of(operands[2])[leaf]},
                        0});
          },
          [&](const Cast &cast) {
            add_step({node, slots_of(cast.operand), 0, cast.operand->type.primitive()});
          },
          [&](const Tuple &tuple) { result = concatenated(tuple.fields); },
          [&](const Field &field) {
            const auto *first = slots_of(field.tuple).begin() + first_leaf(field.tuple->type, field.index);
            result.assign(first, first + leaves);
          },
          [&](const Index &index) {
            const auto array = static_cast<unsigned>(arrays_.size());
            arrays_.push_back(environment.arrays.find(index.array)->second);
            for (unsigned leaf = 0; leaf < leaves; ++leaf)
              add_step({node, concatenated(index.indices), 0, Primitive::I64, array, leaf});
          },
          [](const Size &) { internal_error("a size has no value"); },
          [](const Variable &) { internal_error("a variable has no value"); },
          [](const Load &) { internal_error("a load has no value on the host"); },
          [](const ArrayKind auto &) { internal_error("an array was taken for a scalar"); },
      },
      node->kind);
  return result;
}

Evaluator::Cell Evaluator::apply(Op op, const Step &step) const {
  const Cell first = cells_[step.operands[0]];
  if (first.fault != Fault::None)
    return first;
  if (op == Op::Select)
    return cells_[step.operands[first.bits != 0 ? 1 : 2]];
  if (op == Op::And || op == Op::Or)
    return (first.bits != 0) == (op == Op::And) ? cells_[step.operands[1]] : first;

  std::array<Bits, 3> values{};
  for (std::size_t i = 0; i < step.operands.size(); ++i) {
    const Cell operand = cells_[step.operands[i]];
    if (operand.fault != Fault::None)
      return operand;
    values[i] = operand.bits;
  }
  if (values[1] == 0 && is_integer(step.operand_type) && info(op).has(OpInfo::Divides))
    return {0, Fault::DivisionByZero};
  return {compute(op, step.operand_type, values[0], values[1], values[2])};
}

Evaluator::Cell Evaluator::index(const Step &step) const {
  const HostArray &array = arrays_[step.array];
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < step.operands.size(); ++axis) {
    const Cell position = cells_[step.operands[axis]];
    if (position.fault != Fault::None)
      return position;
    if (position.bits >= static_cast<Bits>(array.shape[axis]))
      return {0, Fault::IndexOutOfRange};
    offset = offset * array.shape[axis] + static_cast<std::int64_t>(position.bits);
  }
  return {array.get(step.leaf, offset)};
}

Fault Evaluator::operator()(llvm::ArrayRef<Bits> arguments, llvm::MutableArrayRef<Bits> results) {
  for (std::size_t i = 0; i < arguments.size(); ++i)
    cells_[i].bits = arguments[i];
  for (const Step &step : steps_) {
    Cell &result = cells_[step.result];
    if (const auto *applied = step.node->as<Apply>()) {
      result = apply(applied->op, step);
    } else if (const auto *cast = step.node->as<Cast>()) {
      result = cells_[step.operands[0]];
      if (!cast->bitwise)
        result.bits = convert(step.operand_type, cast->to, result.bits);
    } else {
      result = index(step);
    }
  }
  for (std::size_t i = 0; i < results_.size(); ++i) {
    const Cell result = cells_[results_[i]];
    if (result.fault != Fault::None)
      return result.fault;
    results[i] = result.bits;
  }
  return Fault::None;
}

} // namespace gridfold::ir
