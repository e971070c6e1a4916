#include "ir/array_forms.h"

#include "ir/arithmetic.h"
#include "ir/shapes.h"
#include "ir/tuples.h"

namespace gridfold::ir {

std::size_t few_elements(Ref array, std::size_t most) {
  std::size_t count = 1;
  for (Ref extent : array->shape) {
    const auto *constant = extent->as<Constant>();
    count *= constant && constant->bits <= most ? constant->bits : 0;
  }
  return count <= most ? count : 0;
}

Refs ArrayForms::leaves_of(Ref value) const { return split_into_leaves(module, value); }

Ref ArrayForms::packed(const Refs &leaves) const {
  return leaves.size() == 1 ? leaves[0] : module.make(Tuple{leaves});
}

Ref ArrayForms::scalar(Kind kind) const {
  Ref node = module.make(std::move(kind));
  const auto *operand = node->operands.size() == 1 ? node->operands[0]->as<Constant>() : nullptr;
  if (const auto *cast = node->as<Cast>(); operand && cast && !cast->bitwise)
    return module.constant(cast->to, convert(operand->type, cast->to, operand->bits));
  if (const auto *apply = node->as<Apply>(); operand && apply && apply->op == Op::Neg)
    return module.constant(operand->type, compute(Op::Neg, operand->type, operand->bits));
  return node;
}

Ref ArrayForms::zero_of(const Type &type) const {
  Refs leaves;
  for (const Primitive leaf : type.leaves())
    leaves.push_back(module.constant(leaf, 0));
  return join_leaves(module, type, leaves);
}

Ref ArrayForms::select(Ref condition, Ref taken, Ref otherwise) const {
  return module.apply(Op::Select, {condition, taken, otherwise});
}

Ref ArrayForms::is_below(Ref index, Ref extent) const {
  return module.apply(Op::Lt,
                      {module.make(Cast{Primitive::U64, index}), scalar(Cast{Primitive::U64, extent})});
}

Ref ArrayForms::product(llvm::ArrayRef<Ref> extents) const {
  Ref count = module.int64(1);
  for (Ref extent : extents)
    count = module.apply(Op::Mul, {count, extent});
  return count;
}

Ref ArrayForms::unless_dropped(Ref index, Ref value, Ref otherwise) const {
  for (Ref part : leaves_of(index))
    value = select(module.apply(Op::Eq, {part, module.int64(-1)}), otherwise, value);
  return value;
}

Ref ArrayForms::leafwise(Op op, Ref left, Ref right) const {
  Refs leaves = leaves_of(left);
  for (const auto &[leaf, other] : llvm::zip(leaves, leaves_of(right)))
    leaf = module.apply(op, {leaf, other});
  return packed(leaves);
}

Ref ArrayForms::function_for(Op op, const Type &type) const {
  Ref second = module.make(Parameter{type, 1});
  return leafwise(op, second, module.make(Parameter{type, 0}));
}

Ref ArrayForms::permute_with(Op op, Ref defaults, Ref indices, Ref values) const {
  return module.make(Permute{defaults, indices, values, function_for(op, defaults->type)});
}

Ref ArrayForms::map(const Refs &arrays, llvm::function_ref<Ref(const Refs &)> function) const {
  Refs parameters;
  for (Ref array : arrays)
    parameters.push_back(module.make(Parameter{array->type, static_cast<unsigned>(parameters.size())}));
  return module.make(Map{arrays, function(parameters)});
}

Ref ArrayForms::positions_in(Ref array) const {
  if (array->rank() <= 1)
    return module.make(Generate{
        array->shape, array->rank() == 0 ? module.int64(0) : module.make(Parameter{Primitive::I64, 0})});
  return module.make(Reshape{positions_in(as_vector(array)), array->shape});
}

Ref ArrayForms::as_vector(Ref array) const {
  return array->rank() == 1 ? array : module.make(Reshape{array, {product(array->shape)}});
}

Ref ArrayForms::gathered(Ref array, Ref positions) const {
  return map({positions}, [&](const Refs &x) { return module.make(Index{as_vector(array), {x[0]}}); });
}

Ref ArrayForms::capacity_of(Ref array) const {
  std::int64_t extra = 0;
  while (array->rank() == 1 && as_counted(array->shape[0])) {
    const CountedExtent counted = *as_counted(array->shape[0]);
    extra += counted.extra;
    array = counted.count->as<Count>()->flags;
  }
  return module.apply(Op::Add, {product(array->shape), module.int64(extra)});
}

} // namespace gridfold::ir
