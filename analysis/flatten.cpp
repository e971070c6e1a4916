#include "analysis/flatten.h"

#include "ir/op_table.h"
#include "ir/passes/passes.h"
#include "ir/walk.h"
#include "support/error.h"
#include "support/overloaded.h"

#include <limits>

namespace gridfold::analysis {

Ref Flattener::make(ir::Kind kind) {
  return ir::simplified(*schedule_.program.module, ir::canonical(std::move(kind)));
}

Ref Flattener::position() { return make(ir::Parameter{Primitive::I64, position_parameter}); }

Terms Flattener::accumulator(Side side, const Type &type) {
  Terms terms;
  for (const Primitive leaf : type.leaves())
    terms.push_back(
        {make(ir::Parameter{leaf, accumulator_parameter(side, static_cast<unsigned>(terms.size()))})});
  return terms;
}

Terms Flattener::load(Ref array, Ref offset, bool guarded) {
  Terms terms;
  for (unsigned leaf = 0; leaf < array->type.leaves().size(); ++leaf)
    terms.push_back({make(ir::Load{array, leaf, array->rank() == 0 ? nullptr : offset, guarded})});
  return terms;
}

Ref Flattener::extent(Ref array, std::size_t axis) {
  // Extents index only rank-0 inputs, so this goes one level deep.
  return call(nullptr, array->shape[axis], {})[0].value;
}

llvm::SmallVector<Terms> Flattener::indices_at(Ref array, Ref offset) {
  llvm::SmallVector<Terms> indices(array->rank());
  for (std::size_t axis = array->rank(); axis-- > 1;) {
    Ref length = extent(array, axis);
    Ref outer = apply(Op::Div, {offset, length});
    indices[axis] = {Term{apply(Op::Sub, {offset, apply(Op::Mul, {outer, length})})}};
    offset = outer;
  }
  if (!indices.empty())
    indices[0] = {Term{offset}};
  return indices;
}

Code Flattener::code(llvm::ArrayRef<Term> results) {
  Code code;
  for (const Term &term : results) {
    code.results.push_back(term.value);
    code.fault = first_fault(code.fault, term.fault);
  }
  return code;
}

Ref Flattener::no_fault() { return make(ir::Constant{Primitive::U32, 0}); }

Ref Flattener::first_fault(Ref earlier, Ref later) {
  if (!earlier || !later || earlier == later)
    return earlier ? earlier : later;
  return apply(Op::Select, {apply(Op::Ne, {earlier, no_fault()}), earlier, later});
}

Ref Flattener::choose_fault(Ref condition, Ref taken, Ref otherwise) {
  if (taken == otherwise)
    return taken;
  Ref fault = apply(Op::Select, {condition, taken ? taken : no_fault(), otherwise ? otherwise : no_fault()});
  return fault == no_fault() ? nullptr : fault;
}

Ref Flattener::fault_unless(Ref is_fine, Ref owner, ir::Fault fault) {
  if (!owner)
    return nullptr;
  const std::uint32_t code =
      std::numeric_limits<std::uint32_t>::max() - (4 * owner->id) - static_cast<std::uint32_t>(fault);
  Ref raised = choose_fault(is_fine, nullptr, make(ir::Constant{Primitive::U32, code}));
  if (raised)
    schedule_.faults.try_emplace(code, ir::fault_message(ir::operation_name(owner->kind), fault));
  return raised;
}

Term Flattener::select(Term condition, Term taken, Term otherwise) {
  return {taken.value == otherwise.value ? taken.value
                                         : apply(Op::Select, {condition.value, taken.value, otherwise.value}),
          first_fault(condition.fault, choose_fault(condition.value, taken.fault, otherwise.fault))};
}

Term Flattener::compute(Ref owner, Op op, llvm::ArrayRef<Term> operands) {
  // With its faults spelled out, a short-circuit operator is a plain one, and commutes.
  if (op == Op::And || op == Op::Or) {
    const Term &left = operands[0];
    const Term &right = operands[1];
    Ref reached = op == Op::And ? choose_fault(left.value, right.fault, nullptr)
                                : choose_fault(left.value, nullptr, right.fault);
    return {apply(op == Op::And ? Op::BitAnd : Op::BitOr, {left.value, right.value}),
            first_fault(left.fault, reached)};
  }
  const Primitive type = operands[0].value->type.primitive();
  Refs values;
  Ref fault = nullptr;
  for (const Term &operand : operands) {
    values.push_back(ir::is_half(type) ? make(ir::Cast{Primitive::F32, operand.value}) : operand.value);
    fault = first_fault(fault, operand.fault);
  }
  if (ir::is_integer(type) && ir::info(op).has(ir::OpInfo::Divides))
    fault = first_fault(fault, fault_unless(apply(Op::Ne, {values[1], make(ir::Constant{type, 0})}), owner,
                                            ir::Fault::DivisionByZero));
  Ref value = apply(op, values);
  return {ir::is_half(type) && value->type == Primitive::F32 ? make(ir::Cast{type, value}) : value, fault};
}

Terms Flattener::index(Ref owner, Ref array, llvm::ArrayRef<Term> indices) {
  if (const auto provided = provided_.find(array); provided != provided_.end())
    return provided->second;
  if (indices.empty())
    return load(array, nullptr);
  if (indices.size() == 1 && indices[0].value == position() && !indices[0].fault &&
      array->shape == domain_->shape)
    return load(array, position());

  const auto as_unsigned = [&](Ref value) { return make(ir::Cast{Primitive::U64, value}); };
  Ref fault = nullptr;
  Ref in_range = nullptr;
  Ref offset = nullptr;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    Ref length = extent(array, axis);
    Ref at = indices[axis].value;
    Ref fits = apply(Op::Lt, {as_unsigned(at), as_unsigned(length)});
    in_range = axis == 0 ? fits : apply(Op::BitAnd, {in_range, fits});
    offset = axis == 0 ? at : apply(Op::Add, {apply(Op::Mul, {offset, length}), at});
    fault = first_fault(fault, indices[axis].fault);
  }
  fault = first_fault(fault, fault_unless(in_range, owner, ir::Fault::IndexOutOfRange));
  Terms terms = load(array, apply(Op::Select, {in_range, offset, schedule_.program.module->int64(-1)}), true);
  for (Term &term : terms)
    term.fault = fault;
  return terms;
}

Terms Flattener::flatten(Ref owner, Ref node, const llvm::DenseMap<Ref, Terms> &done,
                         llvm::ArrayRef<Terms> arguments) {
  const auto terms_of = [&](Ref operand) -> const Terms & { return done.find(operand)->second; };
  const auto concatenated = [&](llvm::ArrayRef<Ref> operands) {
    Terms all;
    for (Ref operand : operands)
      all.append(terms_of(operand));
    return all;
  };
  return std::visit(
      Overloaded{
          [&](const ir::Constant &) { return Terms{Term{node}}; },
          [&](const ir::Size &) { return Terms{Term{node}}; },
          [&](const ir::Parameter &parameter) { return arguments[parameter.index]; },
          [&](const ir::Apply &applied) {
            const Refs &operands = applied.operands;
            if (applied.op != Op::Select)
              return Terms{compute(owner, applied.op, concatenated(operands))};
            Terms terms;
            for (const auto &[taken, otherwise] : llvm::zip(terms_of(operands[1]), terms_of(operands[2])))
              terms.push_back(select(terms_of(operands[0])[0], taken, otherwise));
            return terms;
          },
          [&](const ir::Cast &cast) {
            const Term operand = terms_of(cast.operand)[0];
            return Terms{Term{make(ir::Cast{cast.to, operand.value, cast.bitwise}), operand.fault}};
          },
          [&](const ir::Tuple &tuple) { return concatenated(tuple.fields); },
          [&](const ir::Field &field) {
            const auto *first =
                terms_of(field.tuple).begin() + ir::first_leaf(field.tuple->type, field.index);
            return Terms(first, first + node->type.leaves().size());
          },
          [&](const ir::Index &indexed) {
            return index(owner, indexed.array, concatenated(indexed.indices));
          },
          [](const ir::Variable &) -> Terms { internal_error("a variable reached a kernel"); },
          [](const ir::Load &) -> Terms { internal_error("kernel code was flattened twice"); },
          [](const ir::ArrayKind auto &) -> Terms { internal_error("an array was taken for a scalar"); },
      },
      node->kind);
}

Terms Flattener::call(Ref owner, Ref body, llvm::ArrayRef<Terms> arguments) {
  llvm::DenseMap<Ref, Terms> done;
  for (Ref node : ir::scalar_nodes(body)) {
    Terms terms = flatten(owner, node, done, arguments);
    done[node] = std::move(terms);
  }
  return done[body];
}

} // namespace gridfold::analysis
