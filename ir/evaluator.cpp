#include "ir/evaluator.h"

#include "ir/arithmetic.h"
#include "ir/op_table.h"
#include "ir/walk.h"
#include "support/error.h"
#include "support/overloaded.h"

#include <array>
#include <numeric>
#include <utility>

namespace gridfold::ir {

Evaluator::Evaluator(llvm::ArrayRef<Ref> roots, llvm::ArrayRef<Type> parameters,
                     const Environment &environment) {
  for (const Type &parameter : parameters) {
    parameter_starts_.push_back(static_cast<unsigned>(cells_.size()));
    cells_.resize(cells_.size() + parameter.leaves().size());
  }
  const std::size_t parameter_cells = cells_.size();
  Known slots;
  steps_ = plan_scope(roots, nullptr, slots, environment);
  for (Ref root : roots)
    results_.append(slots[root]);
  run_invariant_steps(parameter_cells);
}

/// What no parameter bears on is worked out once, here. A fault is only data, so that raises none. A loop may
/// not end, so it waits for a call.
void Evaluator::run_invariant_steps(std::size_t parameter_cells) {
  std::vector<bool> varies(cells_.size());
  std::fill_n(varies.begin(), parameter_cells, true);
  for (const LoopSteps &loop : loops_)
    for (const unsigned slot : loop.carried)
      varies[slot] = true;
  std::vector<Step> invariant;
  for (Step &step : std::exchange(steps_, {})) {
    const bool is_loop = step.node->as<Loop>() != nullptr;
    if (!is_loop)
      varies[step.result] = llvm::any_of(step.operands, [&](unsigned slot) -> bool { return varies[slot]; });
    (is_loop || varies[step.result] ? steps_ : invariant).push_back(std::move(step));
  }
  run(invariant);
}

unsigned Evaluator::add_cell(Bits bits) {
  cells_.push_back({bits});
  return static_cast<unsigned>(cells_.size() - 1);
}

std::vector<Evaluator::Step> Evaluator::plan_scope(llvm::ArrayRef<Ref> roots, const Loop *scope, Known &slots,
                                                   const Environment &environment) {
  std::vector<Step> steps;
  const Guards guards = loop_guards(roots, scope);
  for (Ref node : scalar_scope(roots, scope)) {
    Slots leaves;
    if (const auto size = environment.sizes.find(node); size != environment.sizes.end())
      leaves = {add_cell(size->second)};
    else if (node->as<Loop>())
      leaves = add_loop(node, guards.lookup(node), slots, environment, steps);
    else
      leaves = add_steps(node, slots, environment, steps);
    slots[node] = std::move(leaves);
  }
  return steps;
}

Evaluator::Slots Evaluator::add_loop(Ref node, llvm::ArrayRef<Guard> guards, Known &slots,
                                     const Environment &environment, std::vector<Step> &steps) {
  const Loop &loop = *node->as<Loop>();
  LoopSteps planned;
  for (const Guard &guard : guards)
    planned.guards.emplace_back(slots[guard.condition][0], guard.holds);
  while (planned.carried.size() < node->type.leaves().size())
    planned.carried.push_back(add_cell());
  carried_[loop.depth] = planned.carried;
  planned.testing = plan_scope(loop.condition, &loop, slots, environment);
  planned.condition = slots[loop.condition][0];
  planned.stepping = plan_scope(loop.step, &loop, slots, environment);
  planned.next = slots[loop.step];
  steps.push_back({node, slots[loop.initial], 0, Primitive::I64, static_cast<unsigned>(loops_.size())});
  return loops_.emplace_back(std::move(planned)).carried;
}

Evaluator::Slots Evaluator::add_steps(Ref node, const Known &slots, const Environment &environment,
                                      std::vector<Step> &steps) {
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
    steps.push_back(std::move(step));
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
          [&](const Carried &carried) { result = carried_[carried.depth]; },
          [](const Loop &) { internal_error("a loop was taken for a step"); },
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

/// A fault in a loop's value or in its condition ends it, and spoils all of its result.
void Evaluator::run_loop(const Step &step) {
  const LoopSteps &loop = loops_[step.array];
  if (llvm::any_of(loop.guards, [&](const auto &guard) {
        return cells_[guard.first].fault != Fault::None || (cells_[guard.first].bits != 0) != guard.second;
      }))
    return;
  Fault fault = Fault::None;
  llvm::SmallVector<Cell> values;
  const auto carry = [&](const Slots &from) {
    values.clear();
    for (const unsigned slot : from) {
      values.push_back(cells_[slot]);
      fault = fault == Fault::None ? values.back().fault : fault;
    }
    for (std::size_t i = 0; i < from.size(); ++i)
      cells_[loop.carried[i]] = values[i];
  };
  for (carry(step.operands); fault == Fault::None; carry(loop.next)) {
    run(loop.testing);
    fault = cells_[loop.condition].fault;
    if (fault != Fault::None || cells_[loop.condition].bits == 0)
      break;
    run(loop.stepping);
  }
  for (const unsigned slot : loop.carried)
    cells_[slot].fault = fault;
}

void Evaluator::run(const std::vector<Step> &steps) {
  for (const Step &step : steps) {
    Cell &result = cells_[step.result];
    if (const auto *applied = step.node->as<Apply>()) {
      result = apply(applied->op, step);
    } else if (const auto *cast = step.node->as<Cast>()) {
      result = cells_[step.operands[0]];
      if (!cast->bitwise)
        result.bits = convert(step.operand_type, cast->to, result.bits);
    } else if (step.node->as<Loop>()) {
      run_loop(step);
    } else {
      result = index(step);
    }
  }
}

Fault Evaluator::operator()(llvm::ArrayRef<Bits> arguments, llvm::MutableArrayRef<Bits> results) {
  for (std::size_t i = 0; i < arguments.size(); ++i)
    cells_[i].bits = arguments[i];
  run(steps_);
  for (std::size_t i = 0; i < results_.size(); ++i) {
    const Cell result = cells_[results_[i]];
    if (result.fault != Fault::None)
      return result.fault;
    results[i] = result.bits;
  }
  return Fault::None;
}

} // namespace gridfold::ir
