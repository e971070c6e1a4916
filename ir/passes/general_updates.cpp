#include "ir/passes/general_updates.h"

#include "ir/accumulations.h"
#include "ir/array_forms.h"
#include "ir/sorted_updates.h"
#include "ir/tuples.h"
#include "ir/updates.h"

#include <llvm/ADT/APFloat.h>

namespace gridfold::ir {
namespace {

bool is_exact(const LeafAccumulation &leaf) {
  return !leaf.op || !is_float(leaf.term->type.primitive()) || leaf.op == Op::Min || leaf.op == Op::Max;
}

/// Between a leaf and an integer of 32 or 64 bits on which its operation does the same.
class WideLeaf {
public:
  WideLeaf(Module &module, Op op, Primitive type) : module_(module), op_(op), type_(type) {}

  Ref widened(Ref leaf) const {
    if (!is_float(type_))
      return module_.make(Cast{size_of(type_) >= 4 ? type_ : Primitive::I32, leaf});
    Ref bits = module_.make(Cast{bits_type(), leaf, true});
    Ref rising =
        module_.apply(Op::Select, {has_sign(bits), module_.apply(Op::BitNot, {bits}), flipped(bits)});
    Ref turned = module_.apply(op_ == Op::Min ? Op::Add : Op::Sub, {rising, nans()});
    return module_.make(Cast{type_ == Primitive::F64 ? Primitive::U64 : Primitive::U32, turned});
  }

  Ref narrowed(Ref wide) const {
    if (!is_float(type_))
      return module_.make(Cast{type_, wide});
    Ref rising =
        module_.apply(op_ == Op::Min ? Op::Sub : Op::Add, {module_.make(Cast{bits_type(), wide}), nans()});
    return module_.make(Cast{
        type_,
        module_.apply(Op::Select, {has_sign(rising), flipped(rising), module_.apply(Op::BitNot, {rising})}),
        true});
  }

private:
  Primitive bits_type() const {
    if (is_half(type_))
      return Primitive::U16;
    return type_ == Primitive::F32 ? Primitive::U32 : Primitive::U64;
  }
  Ref sign() const { return module_.constant(bits_type(), Bits{1} << (bit_width(type_) - 1)); }
  Ref has_sign(Ref bits) const { return module_.apply(Op::Ge, {bits, sign()}); }
  Ref flipped(Ref bits) const { return module_.apply(Op::BitXor, {bits, sign()}); }

  /// In rising order, so many NaNs lie at each end. Those at the losing end wrap round to the other.
  Ref nans() const {
    return module_.constant(bits_type(),
                            (Bits{1} << (llvm::APFloat::semanticsPrecision(semantics_of(type_)) - 1)) - 1);
  }

  Module &module_;
  Op op_;
  Primitive type_;
};

/// A permute of the terms, in which each leaf has just its operation.
class TermUpdates : ArrayForms {
public:
  TermUpdates(Module &owner, const Permute &permute, llvm::ArrayRef<LeafAccumulation> leaves)
      : ArrayForms(owner), permute_(permute), leaves_(leaves) {}

  Ref by_totals() const { return update_by_totals(module, over(permute_.defaults, terms())); }

  Ref by_atomics() const {
    const auto converted = [&](Ref array, Ref (WideLeaf::*convert)(Ref) const) {
      return map({array}, [&](const Refs &x) {
        Refs all = leaves_of(x[0]);
        for (const auto &[value, leaf] : llvm::zip(all, leaves_))
          if (leaf.op && is_exact(leaf))
            value = (WideLeaf(module, *leaf.op, leaf.term->type.primitive()).*convert)(value);
        return join_leaves(module, array->type, all);
      });
    };
    Ref wide = module.make(
        over(converted(permute_.defaults, &WideLeaf::widened), converted(terms(), &WideLeaf::widened)));
    return converted(wide, &WideLeaf::narrowed);
  }

private:
  Ref terms() const {
    // The terms read parameter 0.
    return map({permute_.values, permute_.indices}, [&](const Refs &x) {
      Refs all = leaves_of(x[0]);
      for (const auto &[value, leaf] : llvm::zip(all, leaves_))
        value = leaf.op ? leaf.term : value;
      return unless_dropped(x[1], join_leaves(module, x[0]->type, all), x[0]);
    });
  }

  Permute over(Ref defaults, Ref values) const {
    Refs updated = leaves_of(module.make(Parameter{defaults->type, 1}));
    const Refs fresh = leaves_of(module.make(Parameter{defaults->type, 0}));
    for (const auto &[old, term, leaf] : llvm::zip(updated, fresh, leaves_))
      old = leaf.op ? module.apply(*leaf.op, {old, term}) : old;
    return {defaults, permute_.indices, values, join_leaves(module, defaults->type, updated)};
  }

  const Permute &permute_;
  llvm::ArrayRef<LeafAccumulation> leaves_;
};

} // namespace

Ref make_general_permute(Module &module, const Permute &permute) {
  // If the indices do repeat, a tuple may be torn, and a loop that starts from that might never end.
  if (permute.is_unique)
    return loops_on_old_value(permute) ? update_in_turn(module, permute) : module.make(permute);
  const std::vector<LeafAccumulation> leaves = accumulations_of(module, permute);
  if (leaves.empty() || !llvm::all_of(leaves, is_exact))
    return keeps_extreme(module, permute) ? update_by_totals(module, permute)
                                          : update_in_turn(module, permute);
  if (llvm::all_of(leaves, [](const LeafAccumulation &leaf) {
        return leaf.is_plain && (!leaf.op || has_atomic(*leaf.op, leaf.term->type.primitive()));
      }))
    return module.make(permute);
  const TermUpdates updates(module, permute, leaves);
  return llvm::any_of(leaves, [](const LeafAccumulation &leaf) { return leaf.op == Op::Mul; })
             ? updates.by_totals()
             : updates.by_atomics();
}

Ref make_permute_with_sums(Module &module, const Permute &permute) {
  const std::vector<LeafAccumulation> leaves = accumulations_of(module, permute);
  if (leaves.empty())
    return nullptr;
  const std::vector<LeafUpdate> updates = updates_of(permute);
  bool is_ready = true;
  for (const auto &[leaf, update] : llvm::zip(leaves, updates)) {
    const bool is_sum = update.form == LeafUpdate::Form::Sum;
    if (leaf.op == Op::Mul || is_exact(leaf) == is_sum)
      return nullptr;
    is_ready &= leaf.is_plain && (is_sum || !leaf.op || has_atomic(*leaf.op, leaf.term->type.primitive()));
  }
  return is_ready ? module.make(permute) : TermUpdates(module, permute, leaves).by_atomics();
}

} // namespace gridfold::ir
