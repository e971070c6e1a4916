#include "analysis/split/normal_form.h"

#include "analysis/split/cuts.h"
#include "ir/array_forms.h"
#include "ir/formula.h"
#include "ir/operators.h"
#include "ir/passes/lower_permutes.h"

#include <llvm/Support/SaveAndRestore.h>

namespace gridfold::analysis::split {
namespace {

class NormalForms : ir::ArrayForms {
public:
  NormalForms(ir::Module &owner, const Cuts &cuts) : ArrayForms(owner), cuts_(cuts) {}

  Ref of(Ref node) const {
    if (const auto *site = node->as<ir::Index>(); site && is_one_element(node, *site))
      return one_element(*site);
    if (const auto *reshape = node->as<ir::Reshape>();
        reshape && cuts_.of(node) && !cuts_.of(reshape->array) && reshape->array->rank() == 1)
      return from_vector(node, reshape->array);
    if (!node->is_array || !cuts_.runs_across(node))
      return node;
    const llvm::SaveAndRestore<std::string_view> origin(module.origin, name_of(node));
    if (const auto *fold = node->as<ir::Fold>())
      return fold->offsets ? segmented(node, *fold) : node;
    const ir::Scan &scan = *node->as<ir::Scan>();
    if (scan.offsets)
      return segmented(node, scan);
    if (scan.form == ir::ScanForm::Total)
      return last_of(inclusive(scan), scan);
    return scan.form == ir::ScanForm::Full ? with_seed(node, scan) : node;
  }

private:
  /// A node's origin must outlive its module.
  static std::string_view name_of(Ref array) {
    static constexpr std::array<std::string_view, 12> names{
        "scanl",      "scanr",      "scanl_total",  "scanr_total",  "fold_seg",      "fold1_seg",
        "scanl1_seg", "scanr1_seg", "prescanl_seg", "prescanr_seg", "postscanl_seg", "postscanr_seg"};
    const auto *found = llvm::find(names, ir::operation_name(array));
    return found == names.end() ? array->origin : *found;
  }

  ir::Formula formula(Ref node) const { return {&module, node}; }
  ir::Formula coordinate(std::size_t axis) const {
    return formula(module.make(ir::Parameter{Primitive::I64, static_cast<unsigned>(axis)}));
  }
  Ref at(Ref vector, const ir::Formula &index) const { return module.make(ir::Index{vector, {index.node}}); }
  Ref field(Ref tuple, unsigned index) const { return module.make(ir::Field{tuple, index}); }
  Ref flag(bool value) const { return module.constant(Primitive::Bool, value ? 1 : 0); }
  Ref pair(Ref first, Ref second) const { return module.make(ir::Tuple{{first, second}}); }
  Ref operand(const Type &type, unsigned index) const { return module.make(ir::Parameter{type, index}); }
  /// Fast math must not see a product in it.
  Ref opaque(Ref value) const { return field(pair(value, flag(true)), 0); }
  Ref seconds_of(Ref pairs) const {
    return map({pairs}, [&](const Refs &x) { return field(x[0], 1); });
  }

  /// Folds flagged values to the first or the last whose flag is true.
  Ref flagged_one(Ref pairs, Ref otherwise, bool is_last) const {
    Ref kept = operand(pairs->type, is_last ? 1 : 0);
    Ref other = operand(pairs->type, is_last ? 0 : 1);
    return module.make(ir::Fold{pairs, pair(flag(false), otherwise), select(field(kept, 0), kept, other)});
  }

  /// As `xs[0]` or `xs[n - 1]`, for which nobody need gather the rest.
  bool is_one_element(Ref node, const ir::Index &site) const {
    return site.indices.size() == 1 && cuts_.of(site.array) && !node->is_open &&
           (site.indices[0]->as<ir::Constant>() || cuts_.axis_of(site.indices[0]));
  }

  Ref one_element(const ir::Index &site) const {
    Ref extent = site.array->shape[0];
    Ref pairs = module.make(ir::Generate{
        {extent}, pair(coordinate(0).is(formula(site.indices[0])).node, at(site.array, coordinate(0)))});
    Ref value = field(module.make(ir::Index{flagged_one(pairs, zero_of(site.array->type), true), {}}), 1);
    // This is never stored, and raises the same fault. Its extent is spelled so that it is not split.
    return module.make(
        ir::Index{module.make(ir::Generate{{(formula(extent) * 1).node}, value}), site.indices});
  }

  /// Random numbers and positions are made as vectors, and then given their shape.
  Ref from_vector(Ref reshaped, Ref vector) const {
    const auto *generate = vector->as<ir::Generate>();
    if (!generate || factors_of(vector->shape) != factors_of(reshaped->shape))
      return reshaped;
    ir::Formula position = coordinate(0);
    for (std::size_t axis = 1; axis < reshaped->rank(); ++axis)
      position = (position * formula(reshaped->shape[axis])) + coordinate(axis);
    return module.make(ir::Generate{reshaped->shape, ir::call(module, generate->body, position.node)});
  }

  static Refs factors_of(const Refs &extents) {
    Refs factors;
    for (Ref extent : extents) {
      const std::size_t first = factors.size();
      for (const auto *product = extent->as<ir::Apply>(); product && product->op == Op::Mul;
           product = extent->as<ir::Apply>()) {
        factors.insert(factors.begin() + first, product->operands[1]);
        extent = product->operands[0];
      }
      factors.insert(factors.begin() + first, extent);
    }
    llvm::erase_if(factors, [](Ref factor) { return as_axis(factor) == Axis{nullptr, 1}; });
    return factors;
  }

  Ref inclusive(ir::Scan scan) const {
    scan.form = ir::ScanForm::Inclusive;
    return module.make(scan);
  }

  Ref last_of(Ref running, const ir::Scan &scan) const {
    Ref pairs = map({running}, [&](const Refs &x) { return pair(flag(true), x[0]); });
    return seconds_of(flagged_one(pairs, scan.seed, scan.direction == ir::Direction::Left));
  }

  /// The inclusive scan, with the seed at one end.
  Ref with_seed(Ref full, const ir::Scan &scan) const {
    Refs indices;
    for (std::size_t axis = 0; axis < full->rank(); ++axis)
      indices.push_back(coordinate(axis).node);
    const ir::Formula own = formula(indices.back());
    const bool is_left = scan.direction == ir::Direction::Left;
    if (is_left)
      indices.back() = (own - 1).node;
    const ir::Formula is_seed = is_left ? own.is(0) : own.is(formula(scan.array->shape.back()));
    return module.make(ir::Generate{
        full->shape, select(is_seed.node, scan.seed, module.make(ir::Index{inclusive(scan), indices}))});
  }

  /// `value`, once the offsets are known to be right, and if `needs_elements` to leave no segment empty. A
  /// tiny fold with such offsets raises the fault.
  Ref if_offsets_hold(Ref offsets, Ref length, bool needs_elements, Ref value) const {
    const ir::Formula i = coordinate(0);
    const ir::Formula last = formula(offsets->shape[0]) - 1;
    const ir::Formula own = formula(at(offsets, i));
    const ir::Formula before = formula(at(offsets, (i - 1).apply(Op::Max, 0)));
    const ir::Formula is_bad =
        (i.is(0) & own.is_not(0)) | (own < before) | (i.is(last) & own.is_not(formula(length)));
    const ir::Formula is_empty = (i > 0) & own.is(before) & formula(flag(needs_elements));
    Ref flags = module.make(ir::Generate{offsets->shape, pair(is_bad.node, is_empty.node)});
    Ref found = module.make(ir::Index{
        module.make(ir::Fold{flags, zero_of(flags->type), function_for(Op::BitOr, flags->type)}), {}});
    const ir::Formula flaw = formula(select(i.is(2).node, field(found, 0), field(found, 1)));
    Ref tiny_offsets =
        module.make(ir::Generate{{module.int64(3)}, (i + ((i > 0) & flaw).as(Primitive::I64)).node});
    Ref tiny = module.make(ir::Fold{module.make(ir::Generate{{module.int64(2)}, flag(true)}), nullptr,
                                    function_for(Op::BitAnd, Primitive::Bool), false, tiny_offsets});
    return select((formula(at(tiny, i.like(0))) & formula(at(tiny, i.like(1)))).node, value,
                  zero_of(value->type));
  }

  /// Each piece folds its part of every segment, with a flag for whether it has any.
  Ref segmented(Ref node, const ir::Fold &fold) const {
    if (cuts_.of(node) || (fold.array->rank() > 1 && !ir::nesting_of(node).is_exact()))
      return node;
    Ref pairs = map({fold.array}, [&](const Refs &x) { return pair(flag(true), x[0]); });
    Ref a = operand(pairs->type, 0);
    Ref b = operand(pairs->type, 1);
    Ref both = pair(flag(true), ir::call(module, fold.body, {field(a, 1), field(b, 1)}));
    Ref totals =
        module.make(ir::Fold{pairs, zero_of(pairs->type),
                             select(field(a, 0), select(field(b, 0), both, a), b), false, fold.offsets});
    return map({totals}, [&](const Refs &x) {
      Ref total = field(x[0], 1);
      if (fold.seed)
        total = select(field(x[0], 0), ir::call(module, fold.body, {opaque(fold.seed), total}), fold.seed);
      return if_offsets_hold(fold.offsets, fold.array->shape.back(), !fold.seed, total);
    });
  }

  /// A scan that starts again at each segment's head takes the same blocks in the same order. Float sums
  /// nest the other way, so theirs keeps its offsets, for `continue_scan`.
  Ref segmented(Ref node, const ir::Scan &scan) const {
    const ir::Nesting nesting = ir::nesting_of(node);
    if (nesting.has_sums() && !nesting.has_only_sums())
      cuts_.refuse(node, "an open segment cannot carry float sums together with other leaves over a cut");
    Ref offsets = nesting.has_sums() ? scan.offsets : nullptr;
    if (scan.array->rank() > 1 ||
        (scan.form != ir::ScanForm::Inclusive && scan.form != ir::ScanForm::Exclusive))
      cuts_.refuse(node,
                   "only an inclusive or exclusive scan of a vector carries an open segment over a cut");
    const bool is_left = scan.direction == ir::Direction::Left;
    Ref length = scan.array->shape[0];
    Ref heads =
        module.make(ir::Generate{{length},
                                 if_offsets_hold(scan.offsets, length, false,
                                                 is_among(scan.offsets, coordinate(0) + (is_left ? 0 : 1)))});
    const auto travel = [&](Ref first, Ref second) {
      return ir::call(module, scan.body, is_left ? Refs{first, second} : Refs{second, first});
    };
    Ref pairs = map({heads, scan.array}, [&](const Refs &x) {
      return pair(x[0], scan.seed ? select(x[0], travel(opaque(scan.seed), x[1]), x[1]) : x[1]);
    });
    Ref first = operand(pairs->type, is_left ? 0 : 1);
    Ref second = operand(pairs->type, is_left ? 1 : 0);
    Ref body =
        select(field(second, 0), second, pair(field(first, 0), travel(field(first, 1), field(second, 1))));
    if (scan.form == ir::ScanForm::Inclusive)
      return seconds_of(module.make(ir::Scan{pairs, nullptr, body, scan.direction, scan.form, offsets}));
    Ref running =
        module.make(ir::Scan{pairs, pair(flag(true), scan.seed), body, scan.direction, scan.form, offsets});
    return map({heads, running}, [&](const Refs &x) { return select(x[0], scan.seed, field(x[1], 1)); });
  }

  /// By bisection of a sorted vector that is not empty.
  Ref is_among(Ref sorted, const ir::Formula &value) const {
    Ref whole = pair(module.int64(0), sorted->shape[0]);
    Ref range = module.make(ir::Carried{whole->type, 0});
    const ir::Formula low = formula(field(range, 0));
    const ir::Formula high = formula(field(range, 1));
    const ir::Formula middle = (low + high) >> 1;
    Ref step = select((formula(at(sorted, middle)) > value).node, pair(low.node, middle.node),
                      pair(middle.node, high.node));
    Ref found = module.make(ir::Loop{whole, (high - low > 1).node, step, 0});
    return formula(at(sorted, formula(field(found, 0)))).is(value).node;
  }

  const Cuts &cuts_;
};

} // namespace

ir::Program to_normal_form(const ir::Program &program, const std::string &size) {
  const Cuts first_cuts(size);
  const ir::Program lowered = ir::rewrite(program, [&](ir::Module &module, ir::Kind kind) {
    Ref node = module.make(std::move(kind));
    const auto *permute = node->as<ir::Permute>();
    return permute && first_cuts.is_total(node) ? ir::lower_permute(module, *permute, false) : node;
  });
  const Cuts cuts(size);
  return ir::rewrite(lowered, [&](ir::Module &module, ir::Kind kind) {
    return NormalForms(module, cuts).of(module.make(std::move(kind)));
  });
}

} // namespace gridfold::analysis::split
