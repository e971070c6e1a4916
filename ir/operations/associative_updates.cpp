#include "ir/operations/associative_updates.h"

#include "ir/accumulations.h"
#include "ir/array_forms.h"
#include "ir/sorted_updates.h"
#include "ir/tuples.h"
#include "ir/updates.h"

namespace gridfold::ir {
namespace {

/// A thread has a total for every group in its registers, and makes each update in all of them under a test.
constexpr std::size_t most_groups = 16;
constexpr std::size_t most_group_words = 64;

/// 0 unless the extents are constants, and few enough.
std::size_t few_groups(Ref defaults) {
  std::size_t words = 0;
  for (const Primitive leaf : defaults->type.leaves())
    words += (size_of(leaf) + 3) / 4;
  const std::size_t groups = few_elements(defaults, most_groups);
  return groups * words <= most_group_words ? groups : 0;
}

/// Each of many takers runs through every so-manyth value with a total for each group. A fold joins the
/// takers'.
class GroupTotals : ArrayForms {
public:
  GroupTotals(Module &owner, const Permute &permute, llvm::ArrayRef<LeafAccumulation> leaves,
              std::size_t groups)
      : ArrayForms(owner), permute_(permute), leaves_(leaves), groups_(groups) {
    Refs identities = leaves_of(zero_of(type()));
    for (const auto &[identity, leaf] : llvm::zip(identities, leaves))
      identity = leaf.op ? identity_of(module, *leaf.op, identity->type.primitive()) : identity;
    identity_ = join_leaves(module, type(), identities);
  }

  Ref run() const {
    Ref shares = takers_totals();
    Refs shape = permute_.defaults->shape;
    shape.push_back(shares->shape[0]);
    Ref group = module.int64(0);
    for (unsigned axis = 0; axis + 1 < shape.size(); ++axis)
      group = module.apply(Op::Add, {module.apply(Op::Mul, {group, shape[axis]}), coordinate(axis)});
    Ref all = module.make(Index{shares, {coordinate(shape.size() - 1)}});
    Ref share = total_in(all, 0);
    for (unsigned other = 1; other < groups_; ++other)
      share = select(module.apply(Op::Eq, {group, module.int64(other)}), total_in(all, other), share);
    Ref body = combined(module.make(Parameter{type(), 0}), module.make(Parameter{type(), 1}));
    Ref totals = module.make(Fold{module.make(Generate{shape, share}), nullptr, body});
    return map({permute_.defaults, totals}, [&](const Refs &x) { return combined(x[0], x[1]); });
  }

private:
  /// So many values' loads fly together.
  static constexpr int round_values = 4;
  /// In place of a group.
  static constexpr std::int32_t dropped = -1;
  static constexpr std::int32_t stray = -2;

  const Type &type() const { return permute_.defaults->type; }
  Ref coordinate(std::size_t axis) const {
    return module.make(Parameter{Primitive::I64, static_cast<unsigned>(axis)});
  }
  Ref with(Op op, Ref number, std::int64_t other) const {
    return module.apply(op, {number, module.int64(other)});
  }
  Ref total_in(Ref state, unsigned group) const { return module.make(Field{state, group}); }

  Ref combined(Ref old, Ref terms) const {
    Refs all = leaves_of(old);
    const Refs fresh = leaves_of(terms);
    for (const auto &[value, term, leaf] : llvm::zip(all, fresh, leaves_))
      value = leaf.op ? module.apply(*leaf.op, {value, term}) : value;
    return join_leaves(module, type(), all);
  }

  Ref group_number(std::int32_t number) const {
    return module.constant(Primitive::I32, static_cast<std::uint32_t>(number));
  }

  /// Each value's group, its terms, and its index with the fault that it may raise. The terms read parameter
  /// 0.
  Ref grouped_terms() const {
    return as_vector(map({permute_.values, permute_.indices}, [&](const Refs &x) {
      Refs terms = leaves_of(identity_);
      const Refs own = leaves_of(x[0]);
      for (const auto &[term, leaf] : llvm::zip(terms, leaves_))
        if (leaf.op)
          term = llvm::is_contained(own, leaf.term) ? leaf.term : unless_dropped(x[1], leaf.term, term);
      Ref place = module.int64(0);
      Ref fits = module.constant(Primitive::Bool, 1);
      const Refs index = leaves_of(x[1]);
      for (const auto &[part, extent] : llvm::zip(index, permute_.defaults->shape)) {
        place = module.apply(Op::Add, {module.apply(Op::Mul, {place, extent}), part});
        fits = module.apply(Op::And, {fits, is_below(part, extent)});
      }
      Ref group = select(fits, module.make(Cast{Primitive::I32, place}),
                         unless_dropped(x[1], group_number(stray), group_number(dropped)));
      return packed(
          {group, join_leaves(module, type(), terms), destination_of(module, permute_.defaults, x[1])});
    }));
  }

  /// Enough to fill a GPU, if each then has 16 values, and so many that none has more than 1,024.
  Ref taker_count() const {
    Ref values = capacity_of(permute_.values);
    Ref count =
        module.apply(Op::Max, {with(Op::Min, with(Op::Shr, values, 4), 1 << 17), with(Op::Shr, values, 10)});
    return with(Op::BitAnd, with(Op::Add, with(Op::Max, count, 1), 31), -32);
  }

  /// A fault in the loop would be tracked through every total. So it only notes where an index strayed, and
  /// that one is looked at again afterwards.
  Ref takers_totals() const {
    Ref terms = grouped_terms();
    Ref takers = taker_count();
    Refs initial(groups_, identity_);
    initial.append({coordinate(0), module.int64(-1)});
    Ref state = module.make(Carried{packed(initial)->type, 0});
    Refs next = fields_of(state);
    Ref &position = next[groups_];
    Ref &strayed = next[groups_ + 1];
    Ref goes_on = is_below(position, terms->shape[0]);
    for (int value = 0; value < round_values; ++value) {
      const Refs own = fields_of(module.make(Index{terms, {position}}));
      Ref is_inside = is_below(position, terms->shape[0]);
      Ref group = select(is_inside, own[0], group_number(dropped));
      Ref added = select(is_inside, own[1], zero_of(type()));
      for (unsigned other = 0; other < groups_; ++other)
        next[other] = select(module.apply(Op::Eq, {group, group_number(static_cast<std::int32_t>(other))}),
                             combined(next[other], added), next[other]);
      strayed = select(module.apply(Op::Eq, {group, group_number(stray)}), position, strayed);
      position = module.apply(Op::Add, {position, takers});
    }
    Ref totals = module.make(Loop{packed(initial), goes_on, packed(next), 0});
    Ref at = fields_of(totals).back();
    Ref checked = fields_of(module.make(Index{terms, {at}})).back();
    Ref is_spoiled = module.apply(Op::And, {with(Op::Ge, at, 0), with(Op::Lt, checked, 0)});
    return module.make(Generate{{takers}, select(is_spoiled, packed(initial), totals), true});
  }

  Refs fields_of(Ref tuple) const {
    Refs fields;
    for (unsigned field = 0; field < tuple->type.fields().size(); ++field)
      fields.push_back(module.make(Field{tuple, field}));
    return fields;
  }

  const Permute &permute_;
  llvm::ArrayRef<LeafAccumulation> leaves_;
  std::size_t groups_;
  Ref identity_;
};

} // namespace

Ref make_associative_permute(Module &module, const Permute &permute) {
  Ref plain = module.make(permute);
  const std::vector<LeafAccumulation> leaves = accumulations_of(module, permute);
  // A sum of 16-bit floats would soon stall in its own type.
  const bool has_halves = llvm::any_of(plain->type.leaves(), is_half);
  if (const std::size_t groups = few_groups(permute.defaults); groups > 0 && !leaves.empty() && !has_halves)
    return GroupTotals(module, permute, leaves, groups).run();
  // Atomics do better than a sort, where they can.
  const std::vector<LeafUpdate> updates = updates_of(permute);
  for (std::size_t leaf = 0; leaf < updates.size(); ++leaf)
    if (updates[leaf].form == LeafUpdate::Form::General && (leaves.empty() || leaves[leaf].op == Op::Mul))
      return update_by_totals(module, permute);
  return plain;
}

} // namespace gridfold::ir
