// A permute's leaves go up to three ways, and a map joins them again.
//
//   overwrites   A `max` permute finds the position of each element's last value, and a map fetches it.
//   sums         go in fixed point, as float_sums.h has them, or stay floats in a permute that only adds.
//   the rest     stay in a permute of their own, which general_updates.h makes.
#include "ir/passes/lower_permutes.h"

#include "ir/array_forms.h"
#include "ir/passes/float_sums.h"
#include "ir/passes/general_updates.h"
#include "ir/tuples.h"
#include "ir/updates.h"
#include "ir/walk.h"

namespace gridfold::ir {
namespace {

bool needs_lowering(const Permute &permute) {
  return llvm::any_of(updates_of(permute),
                      [](const LeafUpdate &update) { return update.form != LeafUpdate::Form::General; });
}

class PermuteLowering : ArrayForms {
public:
  PermuteLowering(Module &owner, const Permute &permute, int piece_bits, bool may_sample, SumForm form)
      : ArrayForms(owner), permute_(permute), type_(permute.defaults->type), updates_(updates_of(permute)),
        piece_bits_(piece_bits), may_sample_(may_sample), form_(form) {}

  Ref run() {
    const LeafNumbers summed = leaves_with(LeafUpdate::Form::Sum);
    if (Ref whole = stay_floats(summed) ? make_permute_with_sums(module, permute_) : nullptr)
      return whole;
    struct Part {
      Ref array;
      LeafNumbers leaves;
    };
    std::vector<Part> parts;
    // It may carry leaves along that a later part gives.
    if (const LeafNumbers rest = leaves_where(&LeafUpdate::serves_general); !rest.empty())
      parts.push_back({general(rest), rest});
    if (const LeafNumbers overwritten = leaves_with(LeafUpdate::Form::Overwrite); !overwritten.empty())
      parts.push_back({last_values(overwritten), overwritten});
    const std::size_t together = sums_per_pass(permute_.defaults);
    for (std::size_t first = 0; first < summed.size(); first += together) {
      const LeafNumbers some = llvm::ArrayRef<unsigned>(summed).drop_front(first).take_front(together).vec();
      parts.push_back({sums(some), some});
    }
    Refs arrays;
    for (const Part &part : parts)
      arrays.push_back(part.array);
    return map(arrays, [&](const Refs &elements) {
      Refs leaves(updates_.size());
      for (const auto &[part, element] : llvm::zip(parts, elements))
        place(leaves, part.leaves, element);
      return element_of(leaves);
    });
  }

private:
  using LeafNumbers = std::vector<unsigned>;

  LeafNumbers leaves_where(const std::function<bool(const LeafUpdate &)> &is_wanted) const {
    LeafNumbers numbers;
    for (unsigned leaf = 0; leaf < updates_.size(); ++leaf)
      if (is_wanted(updates_[leaf]))
        numbers.push_back(leaf);
    return numbers;
  }

  LeafNumbers leaves_with(LeafUpdate::Form form) const {
    return leaves_where([&](const LeafUpdate &update) { return update.form == form; });
  }

  bool stay_floats(const LeafNumbers &sums) const {
    return form_ == SumForm::Floats && !sums.empty() &&
           llvm::none_of(sums, [&](unsigned leaf) { return is_half(type_.leaves()[leaf]); });
  }

  Ref element_of(llvm::ArrayRef<Ref> leaves) const { return join_leaves(module, type_, leaves); }

  Ref picked(Ref element, const LeafNumbers &numbers) const {
    const Refs all = leaves_of(element);
    Refs some;
    for (const unsigned leaf : numbers)
      some.push_back(all[leaf]);
    return packed(some);
  }

  void place(Refs &leaves, const LeafNumbers &numbers, Ref some) const {
    for (const auto &[leaf, value] : llvm::zip(numbers, leaves_of(some)))
      leaves[leaf] = value;
  }

  /// The leaves of a value that are all zeros, and -0 for floats.
  Refs blank(const Type &type) const {
    Refs leaves;
    for (const Primitive leaf : type.leaves())
      leaves.push_back(module.constant(leaf, is_float(leaf) ? negative_zero(leaf) : 0));
    return leaves;
  }

  Ref general(const LeafNumbers &numbers) const {
    const auto pick = [&](const Refs &x) { return picked(x[0], numbers); };
    Ref defaults = map({permute_.defaults}, pick);
    Refs fresh = blank(type_);
    Refs old = fresh;
    place(fresh, numbers, module.make(Parameter{defaults->type, 0}));
    place(old, numbers, module.make(Parameter{defaults->type, 1}));
    Refs updated = leaves_of(call(module, permute_.body, {element_of(fresh), element_of(old)}));
    for (std::size_t leaf = 0; leaf < updated.size(); ++leaf)
      if (updates_[leaf].form != LeafUpdate::Form::General)
        updated[leaf] = old[leaf];
    return make_general_permute(module, Permute{defaults, permute_.indices, map({permute_.values}, pick),
                                                picked(element_of(updated), numbers)});
  }

  /// What the function gives in those leaves, which do not care for the old value or only add to it.
  Ref contribution(Ref value, const LeafNumbers &numbers) const {
    return picked(call(module, permute_.body, {value, element_of(blank(type_))}), numbers);
  }

  Ref last_values(const LeafNumbers &numbers) const {
    Ref none = module.int64(-1);
    Ref last = permute_with(Op::Max, module.make(Generate{permute_.defaults->shape, none}), permute_.indices,
                            positions_in(permute_.indices));
    return map({permute_.defaults, last}, [&](const Refs &x) {
      Ref value = module.make(Index{as_vector(permute_.values), {x[1]}});
      return module.apply(Op::Select, {module.apply(Op::Eq, {x[1], none}), picked(x[0], numbers),
                                       contribution(value, numbers)});
    });
  }

  Ref sums(const LeafNumbers &numbers) const {
    Ref defaults = map({permute_.defaults}, [&](const Refs &x) { return picked(x[0], numbers); });
    const auto terms_of = [&](Ref value) { return contribution(value, numbers); };
    if (stay_floats(numbers))
      return permute_with(Op::Add, defaults, permute_.indices,
                          map({permute_.indices, permute_.values}, [&](const Refs &x) {
                            return unless_dropped(x[0], terms_of(x[1]), zero_of(defaults->type));
                          }));
    return add_in_fixed_point(module, {defaults, permute_.indices, permute_.values, terms_of, may_sample_},
                              piece_bits_);
  }

  const Permute &permute_;
  const Type &type_;
  std::vector<LeafUpdate> updates_;
  int piece_bits_;
  bool may_sample_;
  SumForm form_;
};

} // namespace

Ref lower_permute(Module &module, const Permute &permute, bool may_sample, int piece_bits, SumForm form) {
  if (module.origin.empty())
    module.origin = permute.is_unique ? "permute_unique" : "permute";
  return needs_lowering(permute) ? PermuteLowering(module, permute, piece_bits, may_sample, form).run()
                                 : make_general_permute(module, permute);
}

Program lower_permutes(const Program &program, int piece_bits, SumForm form) {
  if (llvm::none_of(arrays_of(program), [](Ref array) { return array->as<Permute>() != nullptr; }))
    return program;
  return rewrite(program, [&](Module &module, Kind kind) {
    const auto *permute = std::get_if<Permute>(&kind);
    return permute ? lower_permute(module, *permute, true, piece_bits, form) : module.make(std::move(kind));
  });
}

} // namespace gridfold::ir
