#include "analysis/fusion/flatten.h"

#include "analysis/fusion/fault_codes.h"
#include "ir/op_table.h"
#include "ir/passes/passes.h"
#include "ir/walk.h"
#include "support/error.h"
#include "support/overloaded.h"

namespace gridfold::analysis {

Ref Flattener::make(ir::Kind kind) {
  Ref node =
      ir::simplified(*schedule_.program.module, ir::canonical(std::move(kind)), schedule_.program.fast_math);
  ranges_.learn(node);
  Ref decided = ranges_.decide(node, [this](ir::Kind simpler) { return make(std::move(simpler)); });
  return decided ? decided : node;
}

Terms Flattener::accumulator(Formal::Role side, const Type &type, std::size_t first) {
  Terms terms;
  for (const Primitive leaf : type.leaves())
    terms.push_back({make(Formal{side, static_cast<unsigned>(first + terms.size()), leaf})});
  return terms;
}

Terms Flattener::load(Ref array, const Position &position) {
  const bool is_scalar = array->rank() == 0;
  Terms terms;
  for (unsigned leaf = 0; leaf < array->type.leaves().size(); ++leaf)
    terms.push_back(
        {make(ir::Load{array, leaf, is_scalar ? nullptr : position.offset, !is_scalar && position.guarded})});
  return terms;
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

std::uint32_t Flattener::code_of(Ref owner, Ref site, ir::Fault fault, std::size_t axis) {
  std::uint32_t &code = codes_[{owner, site, fault, axis}];
  if (code == 0)
    code = add_fault(schedule_, owner, site, fault);
  return code;
}

Ref Flattener::fault_unless(Ref is_fine, Ref owner, ir::Fault fault, Ref site) {
  if (!owner || is_true(is_fine))
    return nullptr;
  return choose_fault(is_fine, nullptr, make(ir::Constant{Primitive::U32, code_of(owner, site, fault)}));
}

Ref Flattener::out_of_range(Ref owner, Ref site, Ref array, std::size_t axis, Ref index) {
  Ref length = array->shape[axis];
  // What the host knows need not take a thread's registers.
  return make(ir::OutOfRange{code_of(owner, site, ir::Fault::IndexOutOfRange, axis), array, axis, index,
                             ir::is_fixed(length) ? nullptr : extent(length)});
}

// With its faults spelled out it is a plain operator, which commutes, unless it must keep a loop from
// running.
Ref Flattener::short_circuit(Op op, Ref left, Ref right) {
  if (!right->has_loop)
    return apply(op == Op::And ? Op::BitAnd : Op::BitOr, {left, right});
  return apply(Op::Select, op == Op::And ? Refs{left, right, left} : Refs{left, left, right});
}

Terms Flattener::select(Term condition, const Terms &taken, const Terms &otherwise) {
  Terms terms;
  for (const auto &[a, b] : llvm::zip(taken, otherwise))
    terms.push_back({a.value == b.value ? a.value : apply(Op::Select, {condition.value, a.value, b.value}),
                     first_fault(condition.fault, choose_fault(condition.value, a.fault, b.fault))});
  return terms;
}

Term Flattener::compute(Ref owner, Ref site, llvm::ArrayRef<Term> operands) {
  const Op op = site->as<ir::Apply>()->op;
  if (op == Op::And || op == Op::Or) {
    const Term &left = operands[0];
    const Term &right = operands[1];
    Ref reached = op == Op::And ? choose_fault(left.value, right.fault, nullptr)
                                : choose_fault(left.value, nullptr, right.fault);
    return {short_circuit(op, left.value, right.value), first_fault(left.fault, reached)};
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
                                            ir::Fault::DivisionByZero, site));
  Ref value = apply(op, values);
  return {ir::is_half(type) && value->type == Primitive::F32 ? make(ir::Cast{type, value}) : value, fault};
}

Terms Flattener::index(Ref owner, Ref array, llvm::ArrayRef<Term> indices, Ref site) {
  if (const auto provided = provided_.find(array); provided != provided_.end())
    return provided->second;
  if (indices.empty())
    return load(array, {nullptr});
  const auto [position, fault] = locate(owner, array, indices, site);
  Terms terms = read_(array, position);
  for (Term &term : terms)
    term.fault = first_fault(fault, term.fault);
  return terms;
}

/// The loop's state gets one more leaf, for a fault. That ends the loop, and spoils all of its result.
Terms Flattener::flatten_loop(Frame &frame, const ir::Loop &loop) {
  const auto packed = [&](const Terms &terms, Ref earlier) {
    Code values = code(terms);
    Ref fault = first_fault(earlier, values.fault);
    values.results.push_back(fault ? fault : no_fault());
    // Simplified, the leaves of another loop's result would turn back into that loop.
    return schedule_.program.module->make(ir::Tuple{values.results});
  };
  const auto unpacked = [&](Ref state) {
    Terms terms;
    for (unsigned i = 0; i < state->type.fields().size(); ++i)
      terms.push_back({make(ir::Field{state, i})});
    return terms;
  };
  const auto is_clear = [&](Ref fault) { return apply(Op::Eq, {fault ? fault : no_fault(), no_fault()}); };

  Ref initial = packed(frame.done[loop.initial], nullptr);
  Terms carried = unpacked(make(ir::Carried{initial->type, loop.depth}));
  Ref stopped = carried.pop_back_val().value;
  frame.carried.resize(ir::max_loop_depth);
  frame.carried[loop.depth] = carried;

  flatten_scope(frame, {loop.condition, loop.step}, &loop);
  // A condition that faults goes on to the step, which only records that.
  const Term test = frame.done[loop.condition][0];
  Ref goes_on = short_circuit(Op::And, is_clear(stopped),
                              short_circuit(Op::Or, apply(Op::Not, {is_clear(test.fault)}), test.value));
  Ref step = packed(frame.done[loop.step], test.fault);
  Terms result = unpacked(make(ir::Loop{initial, goes_on, step, loop.depth}));
  Ref fault = result.pop_back_val().value;
  const bool can_fault = initial->operands.back() != no_fault() || step->operands.back() != no_fault();
  for (Term &term : result)
    term.fault = can_fault ? fault : nullptr;
  return result;
}

/// A fault in any operand spoils all of the result.
Terms Flattener::call_foreign(ir::ForeignScalar foreign, llvm::ArrayRef<Term> operands) {
  if (foreign.fallback)
    internal_error("a foreign call reached a kernel before it was linked");
  const Code given = code(operands);
  foreign.operands = given.results;
  Ref result = make(std::move(foreign));
  if (!result->type.is_tuple())
    return {{result, given.fault}};
  Terms terms;
  for (unsigned i = 0; i < result->type.fields().size(); ++i)
    terms.push_back({make(ir::Field{result, i}), given.fault});
  return terms;
}

Terms Flattener::flatten(Frame &frame, Ref node) {
  const auto terms_of = [&](Ref operand) -> const Terms & { return frame.done.find(operand)->second; };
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
          [&](const ir::Parameter &given) { return frame.arguments[given.index]; },
          [&](const ir::Carried &carried) { return frame.carried[carried.depth]; },
          [&](const ir::Loop &loop) { return flatten_loop(frame, loop); },
          [&](const ir::Apply &applied) {
            const Refs &operands = applied.operands;
            if (applied.op != Op::Select)
              return Terms{compute(frame.owner, node, concatenated(operands))};
            return select(terms_of(operands[0])[0], terms_of(operands[1]), terms_of(operands[2]));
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
            return index(frame.owner, indexed.array, concatenated(indexed.indices), node);
          },
          [&](const ir::ForeignScalar &foreign) {
            return call_foreign(foreign, concatenated(foreign.operands));
          },
          [](const ir::Variable &) -> Terms { internal_error("a variable reached a kernel"); },
          [](const ir::KernelKind auto &) -> Terms { internal_error("kernel code was flattened twice"); },
          [](const ir::ArrayKind auto &) -> Terms { internal_error("an array was taken for a scalar"); },
      },
      node->kind);
}

void Flattener::flatten_scope(Frame &frame, llvm::ArrayRef<Ref> roots, const ir::Loop *scope) {
  for (Ref node : ir::scalar_scope(roots, scope)) {
    Terms terms = flatten(frame, node);
    frame.done[node] = std::move(terms);
  }
}

Terms Flattener::call(Ref owner, Ref body, llvm::ArrayRef<Terms> arguments) {
  Frame frame{owner, arguments, llvm::DenseMap<Ref, Terms>(), {}};
  flatten_scope(frame, body, nullptr);
  const bool is_seed = owner && body->has_loop && body == ir::operation_of(owner).seed && arguments.empty();
  return is_seed ? where_seed_is_needed(owner, frame.done[body]) : frame.done[body];
}

/// A skeleton asks for the seed even if no result has an element. The forms of a scan share one.
Terms Flattener::where_seed_is_needed(Ref owner, const Terms &seed) {
  const ir::Operation own = ir::operation_of(owner);
  Ref is_needed = make(ir::Constant{Primitive::Bool, 0});
  for (Ref array : ir::arrays_of(schedule_.program))
    if (const ir::Operation other = ir::operation_of(array);
        other.seed == own.seed && other.arrays == own.arrays && other.offsets == own.offsets)
      is_needed = apply(Op::BitOr, {is_needed, apply(Op::Ne, {product(array->shape), int64(0)})});
  Terms zeros;
  for (const Term &term : seed)
    zeros.push_back({make(ir::Constant{term.value->type.primitive(), 0})});
  return select({is_needed}, seed, zeros);
}

} // namespace gridfold::analysis
