#include "analysis/fusion/kernel.h"

#include "ir/walk.h"
#include "support/error.h"
#include "support/overloaded.h"

#include <llvm/ADT/DenseSet.h>

#include <array>

namespace gridfold::analysis {
namespace {

using LeafSet = llvm::DenseSet<std::pair<Ref, unsigned>>;
using CodeList = std::vector<const Code *>;

CodeList code_of_runs(const Combining &body) {
  return std::visit(Overloaded{[](const WholeVector &) { return CodeList(); },
                               [](const Rows &rows) { return CodeList{&rows.count, &rows.length}; },
                               [](const Segments &all) {
                                 return CodeList{&all.count, &all.row_length, &all.boundary, &all.audit};
                               }},
                    body.runs);
}

CodeList code_of_combining(const Space &space, const Combining &body, const std::optional<SideFolds> &side) {
  CodeList all{&body.element, &body.op.combine, &body.seed, &body.each.code, &body.once.code};
  if (side)
    all.insert(all.end(), {&side->op.combine, &side->once.code});
  all.push_back(&space.size);
  llvm::append_range(all, code_of_runs(body));
  return all;
}

std::vector<Leaf> written_by(const Kernel &kernel) {
  std::vector<Leaf> leaves;
  const auto add = [&](const Writes &writes) {
    for (const Target &target : writes.targets)
      leaves.push_back(target.leaf);
  };
  std::visit(Overloaded{[&](const MapBody &map) { add(map.each); },
                        [&](const FoldBody &fold) {
                          add(fold.each);
                          add(fold.once);
                        },
                        [&](const ScanBody &scan) {
                          add(scan.each);
                          add(scan.once);
                          if (scan.side)
                            add(scan.side->once);
                        },
                        [&](const PermuteBody &permute) {
                          for (unsigned leaf = 0; leaf < permute.updated->type.leaves().size(); ++leaf)
                            leaves.push_back({permute.updated, leaf});
                        },
                        [&](const SortBody &sort) {
                          for (const SortBody::Cargo &each : sort.cargo)
                            leaves.insert(leaves.end(), {each.home, each.spare});
                        },
                        [](const ChainBody &) { internal_error("a chain has its passes' arguments"); }},
             kernel.body);
  return leaves;
}

std::vector<Leaf> new_streams(const Code &code, LeafSet &seen) {
  std::vector<Leaf> streams;
  for (const ir::Load *load : loads_of(&code))
    if (is_stream(*load) && seen.insert({load->array, load->leaf}).second)
      streams.push_back({load->array, load->leaf});
  return streams;
}

} // namespace

std::string_view name_of(Atomic atomic) {
  return std::array{"Add", "Min", "Max", "And", "Or", "Xor", "Store", "Keep"}.at(
      static_cast<std::size_t>(atomic));
}

const Access *Kernel::access_at(Ref offset) const {
  const auto found = accesses.find(offset);
  return found == accesses.end() ? nullptr : &found->second;
}

const Combining *combining_of(const Kernel &kernel) {
  if (const auto *fold = kernel.as<FoldBody>())
    return fold;
  return kernel.as<ScanBody>();
}

bool may_contract(const Kernel &kernel) {
  const auto *body = kernel.as<FoldBody>();
  return body && body->op.may_contract && runs_of<Rows>(kernel) &&
         llvm::any_of(body->element.results, ir::is_product);
}

const Writes *each_of(const Kernel &kernel) {
  if (const auto *map = kernel.as<MapBody>())
    return &map->each;
  const Combining *body = combining_of(kernel);
  return body ? &body->each : nullptr;
}

std::vector<Primitive> accumulator_of(const Kernel &kernel) {
  if (const auto *permute = kernel.as<PermuteBody>())
    return {permute->updated->type.leaves().begin(), permute->updated->type.leaves().end()};
  if (const auto *sort = kernel.as<SortBody>()) {
    std::vector<Primitive> leaves;
    llvm::transform(sort->cargo, std::back_inserter(leaves),
                    [](const SortBody::Cargo &each) { return each.home.type(); });
    return leaves;
  }
  const Combining *body = combining_of(kernel);
  return body ? body->op.accumulator : std::vector<Primitive>();
}

Ref second_domain(const Kernel &kernel) {
  if (const auto *permute = kernel.as<PermuteBody>())
    return permute->updated;
  const auto *segments = runs_of<Segments>(kernel);
  return segments ? segments->offsets : nullptr;
}

std::vector<const Code *> all_code(const Kernel &kernel) {
  const Space &space = kernel.space;
  return std::visit(
      Overloaded{[&](const MapBody &map) { return CodeList{&map.each.code, &space.size}; },
                 [&](const FoldBody &fold) { return code_of_combining(space, fold, {}); },
                 [&](const ScanBody &scan) { return code_of_combining(space, scan, scan.side); },
                 [&](const PermuteBody &permute) {
                   return CodeList{&permute.element, &permute.combine, &space.size, &permute.destination,
                                   &permute.updated_count};
                 },
                 [&](const SortBody &sort) {
                   CodeList all{&sort.element, &space.size, &sort.longest};
                   if (sort.rows)
                     all.insert(all.end(), {&sort.rows->count, &sort.rows->length});
                   return all;
                 },
                 [](const ChainBody &chain) {
                   CodeList all;
                   for (const Kernel &pass : chain.passes)
                     llvm::append_range(all, all_code(pass));
                   return all;
                 }},
      kernel.body);
}

std::vector<const Code *> element_code(const Kernel &kernel) {
  if (const auto *permute = kernel.as<PermuteBody>())
    return {&permute->element, &permute->destination};
  if (const auto *sort = kernel.as<SortBody>())
    return {&sort->element};
  if (const Combining *body = combining_of(kernel))
    return {&body->element, &body->each.code};
  return each_of(kernel) ? CodeList{&each_of(kernel)->code} : CodeList();
}

std::vector<Leaf> inputs_of(const ChainBody &chain) {
  std::vector<Leaf> inputs;
  for (const Kernel &pass : chain.passes) {
    const Streams streams = streams_of(pass);
    for (const Leaf &leaf : llvm::concat<const Leaf>(streams.early, streams.late))
      if (!llvm::is_contained(chain.kept, leaf) && !llvm::is_contained(inputs, leaf))
        inputs.push_back(leaf);
  }
  return inputs;
}

Streams streams_of(const Kernel &kernel) {
  LeafSet seen;
  if (const auto *chain = kernel.as<ChainBody>())
    return {inputs_of(*chain), {}};
  if (const auto *sort = kernel.as<SortBody>())
    return {new_streams(sort->element, seen), {}};
  // Braces evaluate left to right.
  if (const auto *permute = kernel.as<PermuteBody>())
    return {new_streams(permute->element, seen), new_streams(permute->destination, seen)};
  const Combining *body = combining_of(kernel);
  return {new_streams(body ? body->element : Code(), seen), new_streams(each_of(kernel)->code, seen)};
}

std::vector<Argument> arguments_of(const Kernel &kernel) {
  using Role = Argument::Role;
  Refs roots;
  for (const Code *code : all_code(kernel))
    roots.append(code->roots());
  roots.append(kernel.space.extents.results);
  if (const auto *map = kernel.as<MapBody>(); map && map->interior)
    roots.append(map->interior->each.code.roots());
  for (Ref node : ir::scalar_nodes(roots))
    if (const Access *access = kernel.access_at(node))
      roots.push_back(access->count);
  std::vector<Argument> arguments;
  LeafSet seen;
  for (Ref node : ir::scalar_nodes(roots)) {
    if (node->as<ir::Size>())
      arguments.push_back({Role::Size, {node, 0}});
    const auto *load = node->as<ir::Load>();
    if (!load || !seen.insert({load->array, load->leaf}).second)
      continue;
    arguments.push_back({Role::Read, {load->array, load->leaf}});
    if (load->array->rank() == 0 && load->array->as<ir::Input>())
      arguments.push_back({Role::Value, {load->array, load->leaf}});
  }
  for (const Leaf &leaf : written_by(kernel))
    if (seen.insert({leaf.array, leaf.index}).second)
      arguments.push_back({Role::Write, leaf});
  return arguments;
}

} // namespace gridfold::analysis
