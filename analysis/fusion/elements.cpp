#include "analysis/fusion/elements.h"

#include "analysis/fusion/inlining.h"
#include "analysis/fusion/transposes.h"
#include "ir/walk.h"
#include "support/text.h"

namespace gridfold::analysis {

Elements::Elements(Schedule &schedule, const Grouping &grouping, unsigned group)
    : grouping_(grouping), group_(group),
      flattener_(schedule, grouping.equal_extents,
                 [this](Ref array, const Position &position) { return evaluate(array, position)[array]; }) {}

bool Elements::computes(Ref array) const {
  const auto place = grouping_.places.find(array);
  return place == grouping_.places.end() ? !array->as<ir::Input>() : place->second.group == group_;
}

Refs Elements::prerequisites(Ref array) const {
  if (!computes(array) || !is_elementwise(array))
    return {};
  if (const auto place = grouping_.places.find(array);
      place != grouping_.places.end() && place->second.timing == Timing::Scattered)
    return {as_transposition(array)->source};
  const ir::Operation operation = ir::operation_of(array);
  Refs arrays = operation.arrays;
  for (Ref indexed : ir::indexed_arrays(operation.body))
    if (indexed->rank() == 0 && computes(indexed))
      arrays.push_back(indexed);
  return arrays;
}

Elements::Values Elements::evaluate(llvm::ArrayRef<Ref> arrays, const Position &position, Running running) {
  Values values;
  for (Ref array : ir::postorder(arrays, [&](Ref node) { return prerequisites(node); })) {
    if (!computes(array)) {
      values[array] = flattener_.load(array, position);
      continue;
    }
    Terms value;
    if (const auto *generate = array->as<ir::Generate>()) {
      value = flattener_.call(array, generate->body, flattener_.indices_at(array, position));
    } else if (const auto *map = array->as<ir::Map>()) {
      llvm::SmallVector<Terms> arguments;
      for (Ref operand : map->arrays)
        arguments.push_back(values[operand]);
      value = flattener_.call(array, map->body, arguments);
    } else if (const auto *reshape = array->as<ir::Reshape>()) {
      value = values[reshape->array];
    } else {
      value = running(array);
    }
    if (array->rank() == 0 && grouping_.places.count(array) != 0)
      flattener_.provide(array, value);
    values[array] = std::move(value);
    computed_.insert(array);
  }
  return values;
}

void Elements::finish(Kernel &kernel) {
  kernel.computed.assign(computed_.begin(), computed_.end());
  name_after_computed(kernel);
  flattener_.describe_indexing(kernel);
  kernel.arguments = arguments_of(kernel);
}

/// Names come from the operations alone, so nothing that a user wrote can become code.
void name_after_computed(Kernel &kernel) {
  constexpr std::size_t max_names = 6;
  llvm::sort(kernel.computed, [](Ref a, Ref b) { return a->id < b->id; });
  kernel.computed.erase(std::unique(kernel.computed.begin(), kernel.computed.end()), kernel.computed.end());
  std::vector<std::string> names;
  for (Ref array : kernel.computed)
    if (std::string name = ir::operation_name(array); names.empty() || names.back() != name)
      names.push_back(std::move(name));
  if (names.size() > max_names) {
    const auto combining = llvm::find_if_not(kernel.computed, is_elementwise);
    names = {names.front(), "etc",
             combining == kernel.computed.end() ? names.back() : ir::operation_name(*combining)};
  }
  kernel.operations = join(names);
  kernel.name = "gridfold_" + join(names, std::identity(), "_");
}

void WritesBuilder::add(const Leaf &leaf, Term value, Term offset, Term condition) {
  const auto place = [&](const Term &term) -> std::optional<std::size_t> {
    if (!term.value)
      return std::nullopt;
    terms_.push_back(term);
    return terms_.size() - 1;
  };
  terms_.push_back(value);
  // Braces evaluate left to right.
  targets_.push_back({leaf, terms_.size() - 1, place(offset), place(condition)});
}

Writes WritesBuilder::finish(Flattener &flattener, llvm::ArrayRef<Term> extra) {
  terms_.append(extra.begin(), extra.end());
  return {std::move(targets_), flattener.code(terms_)};
}

} // namespace gridfold::analysis
