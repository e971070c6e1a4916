#include "ir/program.h"

#include "ir/walk.h"

#include <gridfold/ir/program.h>

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>

namespace gridfold {
namespace ir {

std::vector<Ref> roots_of(const Program &program) {
  std::vector<Ref> roots = program.inputs;
  for (const Output &output : program.outputs)
    roots.push_back(output.array);
  return roots;
}

std::vector<Ref> nodes_of(const Program &program) {
  std::vector<Ref> roots = roots_of(program);
  std::vector<Ref> sizes = program.sizes;
  for (const DerivedSize &derived : program.derived_sizes)
    sizes.insert(sizes.end(), {derived.value, derived.size});
  roots.insert(roots.begin() + std::ssize(program.inputs), sizes.begin(), sizes.end());
  return all_nodes(roots);
}

std::vector<Ref> arrays_of(const Program &program) {
  std::vector<Ref> arrays = nodes_of(program);
  std::erase_if(arrays, [](Ref node) { return !node->is_array; });
  return arrays;
}

bool is_integer_input(Ref array) {
  return array->as<Input>() && array->rank() == 0 && !array->type.is_tuple() &&
         is_integer(array->type.primitive());
}

std::vector<Ref> find_sizes(const Program &program) {
  llvm::SetVector<Ref> sizes;
  for (Ref input : program.inputs)
    for (Ref extent : input->shape)
      if (extent->as<Size>())
        sizes.insert(extent);

  // Extents share their parts, so all are walked at once.
  Refs extents;
  for (Ref array : arrays_of(program))
    extents.append(array->shape);
  if (const std::optional<Program::Piece> &piece = program.piece)
    extents.append({piece->length, piece->whole_length});
  llvm::DenseSet<Ref> read_by_extents;
  for (Ref source : indexed_arrays(extents))
    if (is_integer_input(source))
      read_by_extents.insert(source);
  for (Ref input : program.inputs)
    if (read_by_extents.contains(input))
      sizes.insert(program.module->make(Index{input, {}}));
  return {sizes.begin(), sizes.end()};
}

bool has_scalar_sizes(const Program &program) {
  return !program.sizes.empty() && !program.sizes.back()->as<Size>();
}

const std::string &size_name(Ref size) {
  if (const auto *named = size->as<Size>())
    return named->name;
  return size->as<Index>()->array->as<Input>()->name;
}

Program rewrite(const Program &program, Rule rule) {
  Program result = program;
  result.module = std::make_shared<Module>();
  llvm::DenseMap<Ref, Ref> images;
  const auto image = [&](Ref node) { return images.lookup(node); };
  for (Ref node : nodes_of(program)) {
    result.module->origin = node->origin;
    result.module->line = node->line;
    Ref rewritten = rule(*result.module, replace_operands(node->kind, image));
    images[node] = rewritten;
  }
  result.module->origin = {};
  result.module->line = {};
  for (Ref &input : result.inputs)
    input = image(input);
  for (Ref &size : result.sizes)
    size = image(size);
  for (DerivedSize &derived : result.derived_sizes)
    derived = {image(derived.size), image(derived.value)};
  if (std::optional<Program::Piece> &piece = result.piece)
    piece = {image(piece->length), image(piece->whole_length)};
  for (Output &output : result.outputs)
    output.array = image(output.array);
  return result;
}

Program copy(const Program &program) {
  return rewrite(program, [](Module &module, Kind kind) { return module.make(std::move(kind)); });
}

} // namespace ir

std::vector<Port> Program::inputs() const {
  std::vector<Port> ports;
  ports.reserve(impl_->inputs.size());
  for (ir::Ref input : impl_->inputs)
    ports.push_back({input->as<ir::Input>()->name, input->type, static_cast<int>(input->rank())});
  return ports;
}

std::vector<Port> Program::outputs() const {
  std::vector<Port> ports;
  ports.reserve(impl_->outputs.size());
  for (const ir::Output &output : impl_->outputs)
    ports.push_back({output.name, output.array->type, static_cast<int>(output.array->rank())});
  return ports;
}

std::vector<std::string> Program::sizes() const {
  std::vector<std::string> names;
  llvm::transform(impl_->sizes, std::back_inserter(names), ir::size_name);
  return names;
}

} // namespace gridfold
