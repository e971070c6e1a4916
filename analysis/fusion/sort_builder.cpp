#include "analysis/fusion/kernel_builder.h"

#include "analysis/fusion/elements.h"

namespace gridfold::analysis {
namespace {

/// An array that is no part of the program, with the shape of `like`. A `number` tells it from others.
Ref spare_array(ir::Module &module, Ref like, Primitive type, std::size_t number) {
  Ref tagged =
      module.make(ir::Tuple{{module.constant(type, 0), module.int64(static_cast<std::int64_t>(number))}});
  return module.make(ir::Map{{like}, tagged, true});
}

bool is_place(const Term &term) {
  const auto *formal = term.value->as<Formal>();
  return formal && formal->is_place();
}

} // namespace

Kernel build_sort(Schedule &schedule, const Grouping &grouping, unsigned group, llvm::ArrayRef<Leaf> stored) {
  Elements elements(schedule, grouping, group);
  Flattener &code = elements.flattener();
  Ref leader = stored.front().array;
  const ir::Sort &sort = *leader->as<ir::Sort>();
  const llvm::ArrayRef<Ref> shape = sort.keys->shape;
  Kernel kernel;
  kernel.space.domain = sort.keys;
  if (!llvm::all_of(shape, ir::is_fixed))
    kernel.space.size = {{code.product(shape)}};
  SortBody &body = kernel.body.emplace<SortBody>();
  if (sort.has_starts)
    body.longest = code.code(elements.evaluate(sort.keys, {code.int64(0)})[sort.keys][1]);
  else if (shape.size() > 1)
    body.rows = Rows{{{code.product(shape.drop_back())}}, {{code.extent(shape.back())}}};

  Refs operands{sort.keys};
  for (const Leaf &leaf : stored)
    operands.push_back(leaf.array->as<ir::Sort>()->values);
  Elements::Values values = elements.evaluate(operands, {code.make(Formal{Formal::Role::Position})});

  std::size_t spares = 0;
  const auto spare = [&](const Term &term) {
    return Leaf{spare_array(*schedule.program.module, leader, term.value->type.primitive(), spares++), 0};
  };
  Terms carried = values[sort.keys];
  if (sort.has_starts)
    carried.erase(carried.begin() + 1);
  for (const Term &term : carried)
    body.cargo.push_back({spare(term), spare(term), true, false, is_place(term)});
  const std::size_t own_keys = sort.has_starts ? 1 : 0;
  body.cargo[0].is_place |= sort.has_starts;
  for (const Leaf &leaf : stored) {
    elements.note_computed(leaf.array);
    const Term term = values[leaf.array->as<ir::Sort>()->values][leaf.index];
    // A value that is a leaf of the key travels once.
    std::size_t same = own_keys;
    while (same < carried.size() && (carried[same].value != term.value || body.cargo[same].is_wanted))
      ++same;
    if (same == carried.size()) {
      carried.push_back(term);
      body.cargo.push_back({leaf, spare(term), false, true, is_place(term)});
    }
    carried[same].fault = code.first_fault(carried[same].fault, term.fault);
    body.cargo[same].home = leaf;
    body.cargo[same].is_wanted = true;
  }
  body.element = code.code(carried);
  elements.finish(kernel);
  return kernel;
}

} // namespace gridfold::analysis
