#include "ir/passes/passes.h"

#include "ir/arithmetic.h"
#include "ir/op_table.h"
#include "ir/walk.h"
#include "support/overloaded.h"

#include <llvm/ADT/DenseMap.h>

#include <array>
#include <bit>
#include <cmath>

// Each rule returns null where it does not apply. None drops an operand that could fault and is needed, which
// is why `x * 0` stays.

namespace gridfold::ir {
namespace {

/// Whether `node` is the constant `value`, bit for bit: 0.0 is not -0.0.
bool is_constant(Ref node, double value) {
  const auto *constant = node->as<Constant>();
  return constant && constant->bits == convert(Primitive::F64, constant->type, std::bit_cast<Bits>(value));
}

Ref fold_constants(Module &module, const Apply &apply) {
  const OpInfo &op = info(apply.op);
  // The device rounds approximate functions its own way, and a result must not depend on what was folded.
  if (op.has(OpInfo::Approximate))
    return nullptr;
  std::array<Bits, 3> values{};
  for (std::size_t i = 0; i < apply.operands.size(); ++i) {
    const auto *constant = apply.operands[i]->as<Constant>();
    if (!constant)
      return nullptr;
    values[i] = constant->bits;
  }
  const Primitive type = apply.operands.back()->type.primitive();
  if (op.has(OpInfo::Divides) && is_integer(type) && values[1] == 0)
    return nullptr;
  return module.constant(op.has(OpInfo::Predicate) ? Primitive::Bool : type,
                         compute(apply.op, type, values[0], values[1], values[2]));
}

Ref simplify_select(Ref condition, Ref taken, Ref otherwise) {
  if (const auto *constant = condition->as<Constant>())
    return constant->bits != 0 ? taken : otherwise;
  if (taken->type == Primitive::Bool && is_constant(taken, 1) && is_constant(otherwise, 0))
    return condition;
  return nullptr;
}

Ref simplify_binary(Op op, Ref a, Ref b) {
  const auto other_than = [&](double neutral) -> Ref {
    if (is_constant(b, neutral))
      return a;
    return is_constant(a, neutral) ? b : nullptr;
  };
  switch (op) {
  case Op::Add: return other_than(-0.0);
  case Op::Mul: return other_than(1);
  case Op::BitXor: return other_than(0);
  case Op::BitOr: return a == b ? a : other_than(0);
  case Op::Sub:
  case Op::Shl:
  case Op::Shr: return is_constant(b, 0) ? a : nullptr;
  case Op::Quot:
  case Op::FloorDiv: return is_constant(b, 1) ? a : nullptr;
  case Op::BitAnd:
  case Op::Min:
  case Op::Max: return a == b ? a : nullptr;
  case Op::And: return is_constant(a, 0) ? a : other_than(1);
  case Op::Or: return is_constant(a, 1) ? a : other_than(0);
  default: return nullptr;
  }
}

Ref simplify_apply(Module &module, const Apply &apply) {
  const Refs &operands = apply.operands;
  if (Ref folded = fold_constants(module, apply))
    return folded;
  if (apply.op == Op::Select)
    return simplify_select(operands[0], operands[1], operands[2]);
  if (apply.op == Op::Mul && is_signed(operands[0]->type.primitive()) && is_constant(operands[1], -1))
    return module.apply(Op::Neg, {operands[0]});
  if (operands.size() == 2)
    return simplify_binary(apply.op, operands[0], operands[1]);
  const auto *inner = operands[0]->as<Apply>();
  const bool is_involution = apply.op == Op::Neg || apply.op == Op::Not || apply.op == Op::BitNot;
  return is_involution && inner && inner->op == apply.op ? inner->operands[0] : nullptr;
}

Ref simplify_cast(Module &module, const Cast &cast) {
  if (cast.operand->type == cast.to)
    return cast.operand;
  const auto *constant = cast.operand->as<Constant>();
  // Text has one NaN, so the bits of any other must stay spelled out.
  if (!constant || (cast.bitwise && is_float(cast.to) && std::isnan(as_double(cast.to, constant->bits))))
    return nullptr;
  return module.constant(cast.to,
                         cast.bitwise ? constant->bits : convert(constant->type, cast.to, constant->bits));
}

/// `(t.0, t.1)` is `t`.
Ref simplify_tuple(const Tuple &tuple) {
  const auto *first = tuple.fields[0]->as<Field>();
  if (!first || first->tuple->type.fields().size() != tuple.fields.size())
    return nullptr;
  for (unsigned i = 0; i < tuple.fields.size(); ++i)
    if (const auto *field = tuple.fields[i]->as<Field>();
        !field || field->tuple != first->tuple || field->index != i)
      return nullptr;
  return first->tuple;
}

} // namespace

Ref simplified(Module &module, Kind kind, bool fast_math) {
  // Fast math approximates these too.
  if (const auto *apply = std::get_if<Apply>(&kind); apply && fast_math &&
                                                     (apply->op == Op::Quot || apply->op == Op::Sqrt) &&
                                                     is_float(apply->operands[0]->type.primitive()))
    return module.make(std::move(kind));
  Ref simpler = std::visit(Overloaded{
                               [&](const Apply &apply) { return simplify_apply(module, apply); },
                               [&](const Cast &cast) { return simplify_cast(module, cast); },
                               [](const Tuple &tuple) { return simplify_tuple(tuple); },
                               [](const Field &field) -> Ref {
                                 const auto *tuple = field.tuple->as<Tuple>();
                                 return tuple ? tuple->fields[field.index] : nullptr;
                               },

                               [](const Generate &generate) -> Ref {
                                 const auto *index = generate.body->as<Index>();
                                 return generate.extents.empty() && index && index->indices.empty()
                                            ? index->array
                                            : nullptr;
                               },
                               [](const Map &map) -> Ref {
                                 const auto *parameter = map.body->as<Parameter>();
                                 return parameter && !map.is_barrier ? map.arrays[parameter->index] : nullptr;
                               },
                               [](const Reshape &reshape) -> Ref {
                                 return reshape.extents == reshape.array->shape ? reshape.array : nullptr;
                               },
                               // Leaving a node as it is cannot be wrong.
                               [](const auto &) -> Ref { return nullptr; },
                           },
                           kind);
  return simpler ? simpler : module.make(std::move(kind));
}

Ref simplified_scalar(Module &module, Ref scalar) {
  llvm::DenseMap<Ref, Ref> images;
  const auto image = [&](Ref node) { return node->is_array ? node : images.lookup(node); };
  for (Ref node : scalar_nodes(scalar))
    images[node] = simplified(module, canonical(replace_operands(node->kind, image)), false);
  return images.lookup(scalar);
}

Program simplify(const Program &program) {
  return rewrite(program, [&](Module &module, Kind kind) {
    return simplified(module, std::move(kind), program.fast_math);
  });
}

} // namespace gridfold::ir
