#include "analysis/fusion/kernel_builder.h"

#include "analysis/fusion/elements.h"
#include "ir/accumulations.h"
#include "ir/walk.h"
#include "support/error.h"

namespace gridfold::analysis {
namespace {

std::optional<Atomic> atomic_for(Op op, Primitive type, bool is_unique) {
  // Only `SumForm::Floats` leaves such a sum.
  if (op == Op::Add && ir::is_float(type) && !is_unique)
    return Atomic::Add;
  if (!ir::has_atomic(op, type))
    return std::nullopt;
  switch (op) {
  case Op::Add: return Atomic::Add;
  case Op::Min: return Atomic::Min;
  case Op::Max: return Atomic::Max;
  case Op::BitAnd: return Atomic::And;
  case Op::BitOr: return Atomic::Or;
  case Op::BitXor: return Atomic::Xor;
  default: return std::nullopt;
  }
}

/// Finds whether each leaf of an update is `old`, or `old op x` with x free of the old value, or with unique
/// indices just x. Leaves that are updated apart end up as if they were updated together.
bool find_atomics(Flattener &code, PermuteBody &body, bool is_unique, const Terms &old, Terms &updated) {
  const auto is_free = [&](Ref scalar) {
    return llvm::none_of(ir::scalar_nodes(scalar), [](Ref node) {
      const auto *formal = node->as<Formal>();
      return formal && !formal->is_place();
    });
  };
  std::vector<Atomic> atomics;
  for (std::size_t leaf = 0; leaf < old.size(); ++leaf) {
    Term &term = updated[leaf];
    const auto *apply = term.value->as<ir::Apply>();
    std::optional<Atomic> atomic = is_unique ? std::optional(Atomic::Store) : std::nullopt;
    if (term.value == old[leaf].value) {
      atomic = Atomic::Keep;
      term.value = code.make(ir::Constant{term.value->type.primitive(), 0});
    } else if (apply && apply->operands.size() == 2 && llvm::is_contained(apply->operands, old[leaf].value)) {
      atomic = atomic_for(apply->op, term.value->type.primitive(), is_unique);
      term.value = apply->operands[apply->operands[0] == old[leaf].value ? 1 : 0];
    }
    if (!atomic || !is_free(term.value) || !is_free(term.fault))
      return false;
    atomics.push_back(*atomic);
  }
  body.atomics = std::move(atomics);
  return true;
}

Kernel start_kernel(Flattener &code, Ref domain) {
  Kernel kernel;
  kernel.space.domain = domain;
  if (!llvm::all_of(domain->shape, ir::is_fixed))
    kernel.space.size = {{code.product(domain->shape)}};
  return kernel;
}

Kernel write_defaults(Elements &elements, Ref array) {
  Flattener &code = elements.flattener();
  Ref defaults = array->as<ir::Permute>()->defaults;
  Kernel kernel = start_kernel(code, defaults);
  const Terms value = elements.evaluate(defaults, {code.make(Formal{Formal::Role::Position})})[defaults];
  WritesBuilder writes;
  for (unsigned leaf = 0; leaf < value.size(); ++leaf)
    writes.add({array, leaf}, value[leaf]);
  kernel.body = MapBody{writes.finish(code)};
  elements.note_computed(array);
  elements.finish(kernel);
  kernel.name += "_defaults";
  kernel.operations += " (defaults)";
  return kernel;
}

/// The scalar that must hold for an index to be other than -1, or null if there is none.
Ref gate_of(const Term &index) {
  const auto *choice = index.value->as<ir::Apply>();
  if (!choice || choice->op != Op::Select)
    return nullptr;
  const auto *gate = choice->operands[0]->as<ir::Load>();
  const auto *otherwise = choice->operands[2]->as<ir::Constant>();
  return gate && !gate->offset && otherwise && otherwise->bits == ~ir::Bits{0} ? choice->operands[0]
                                                                               : nullptr;
}

Kernel update(Elements &elements, Ref array) {
  Flattener &code = elements.flattener();
  const ir::Permute &permute = *array->as<ir::Permute>();
  Kernel kernel = start_kernel(code, permute.values);
  PermuteBody &body = kernel.body.emplace<PermuteBody>();
  body.updated = array;
  body.updated_count = {{code.product(array->shape)}};
  Elements::Values values =
      elements.evaluate({permute.indices, permute.values}, {code.make(Formal{Formal::Role::Position})});

  const Terms &index = values[permute.indices];
  // A kernel that would drop every value need not read any.
  Ref gate = gate_of(index[0]);
  body.is_gated = gate && llvm::all_of(index, [&](const Term &part) { return gate_of(part) == gate; });
  if (body.is_gated)
    kernel.space.size = {
        {code.apply(Op::Select, {gate, code.product(permute.values->shape), code.int64(0)})}};
  Term is_dropped{code.make(ir::Constant{Primitive::Bool, 0})};
  for (const Term &part : index)
    is_dropped = {code.apply(Op::BitOr, {is_dropped.value, code.apply(Op::Eq, {part.value, code.int64(-1)})}),
                  code.first_fault(is_dropped.fault, part.fault)};
  const auto [position, fault] = code.locate(array, array, index);
  body.destination = code.code(code.select(is_dropped, {{code.int64(-1)}}, {{position.offset, fault}}));

  const Terms old = code.accumulator(Formal::Role::Second, array->type);
  if (Terms updated = code.call(array, permute.body, {values[permute.values], old});
      find_atomics(code, body, permute.is_unique, old, updated)) {
    body.element = code.code(updated);
  } else {
    body.element = code.code(values[permute.values]);
    body.combine =
        code.code(code.call(array, permute.body, {code.accumulator(Formal::Role::First, array->type), old}));
    if (!permute.is_unique)
      internal_error("a permute with no atomic form has not been lowered");
    body.atomics.assign(old.size(), Atomic::Store);
  }
  elements.note_computed(array);
  elements.finish(kernel);
  return kernel;
}

} // namespace

std::array<Kernel, 2> build_permute(Schedule &schedule, const Grouping &grouping, unsigned group) {
  Elements first(schedule, grouping, group);
  Elements second(schedule, grouping, group);
  Ref array = grouping.groups[group].front();
  return {write_defaults(first, array), update(second, array)};
}

} // namespace gridfold::analysis
