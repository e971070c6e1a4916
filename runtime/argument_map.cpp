#include "runtime/argument_map.h"

#include "analysis/fusion/flatten.h"
#include "support/error.h"

#include <llvm/ADT/StringMap.h>

namespace gridfold::runtime {
namespace {

using analysis::Argument;
using analysis::Leaf;
using From = Word::From;

/// Where each leaf lives: in an input, in the first output that it is part of, or among the temporaries.
class Homes {
public:
  Homes(const ir::Program &program, const ir::Shapes &shapes, const analysis::Temporaries &temporaries)
      : shapes_(shapes), temporaries_(temporaries) {
    for (std::size_t i = 0; i < program.inputs.size(); ++i)
      arrays_.try_emplace(program.inputs[i], Word{From::Input, i});
    for (std::size_t i = 0; i < program.outputs.size(); ++i)
      arrays_.try_emplace(program.outputs[i].array, Word{From::Output, i});
    for (ir::Ref array : ir::arrays_of(program))
      for (ir::Ref extent : array->shape)
        if (extent->has_loop)
          stand_ins_[analysis::stand_in_name(extent)] = static_cast<std::uint64_t>(shapes.of_extent(extent));
  }

  std::size_t bytes(const Leaf &leaf) const {
    return analysis::bytes_of(leaf, analysis::shapes_from(shapes_));
  }

  Word of(const Leaf &leaf) const {
    if (const auto found = arrays_.find(leaf.array); found != arrays_.end())
      return {found->second.from, found->second.value, leaf.index};
    return {From::Temporaries, temporaries_.offsets.lookup({leaf.array, leaf.index})};
  }

  Word of(const Argument &argument) const {
    switch (argument.role) {
    case Argument::Role::Size:
      if (const auto found = stand_ins_.find(ir::size_name(argument.leaf.array)); found != stand_ins_.end())
        return {From::Constant, found->second};
      return {From::Constant, shapes_.environment().sizes.lookup(argument.leaf.array)};
    case Argument::Role::Value: return {From::HostScalar, of(argument.leaf).value, argument.leaf.index};
    case Argument::Role::Read:
    case Argument::Role::Write: return of(argument.leaf);
    }
    internal_error("unknown argument role");
  }

private:
  const ir::Shapes &shapes_;
  const analysis::Temporaries &temporaries_;
  llvm::DenseMap<ir::Ref, Word> arrays_;
  llvm::StringMap<std::uint64_t> stand_ins_;
};

std::vector<OutputCopy> output_copies(const ir::Program &program, const Homes &homes) {
  std::vector<OutputCopy> copies;
  for (std::size_t i = 0; i < program.outputs.size(); ++i) {
    ir::Ref array = program.outputs[i].array;
    for (unsigned leaf = 0; leaf < array->type.leaves().size(); ++leaf) {
      const Word home = homes.of(Leaf{array, leaf});
      const std::size_t bytes = homes.bytes({array, leaf});
      if ((home.from != From::Output || home.value != i) && bytes > 0)
        copies.push_back({home, {From::Output, i, leaf}, bytes});
    }
  }
  return copies;
}

} // namespace

std::uint64_t Word::value_in(const RunMemory &memory) const {
  switch (from) {
  case From::Constant: return value;
  case From::Workspace: return memory.workspace + value;
  case From::Temporaries: return memory.temporaries + value;
  case From::Output: return reinterpret_cast<std::uintptr_t>(storage_of(memory.outputs[value]).leaves[leaf]);
  case From::Input: {
    const Storage &input = storage_of(memory.inputs[value]);
    return input.is_on(memory.place) ? reinterpret_cast<std::uintptr_t>(input.leaves[leaf]) : 0;
  }
  case From::HostScalar: {
    const Storage &input = storage_of(memory.inputs[value]);
    return input.is_on(memory.place) ? 0 : ir::read_bits(input.type.leaves()[leaf], input.leaves[leaf]);
  }
  }
  internal_error("unknown kind of argument");
}

bool ArgumentMap::copies_input(std::size_t input) const {
  return llvm::any_of(copies, [&](const OutputCopy &copy) {
    return copy.source.from == From::Input && copy.source.value == input;
  });
}

ArgumentMap map_arguments(const analysis::Schedule &schedule, const ir::Shapes &shapes,
                          const analysis::Temporaries &temporaries) {
  const ir::Program &program = schedule.program;
  const Homes homes(program, shapes, temporaries);
  ArgumentMap map{{}, output_copies(program, homes), {}};
  for (const analysis::Kernel &kernel : schedule.kernels) {
    std::vector<Word> &words = map.kernels.emplace_back();
    for (const Argument &argument : kernel.arguments)
      words.push_back(homes.of(argument));
  }
  for (std::size_t i = 0; i < program.outputs.size(); ++i)
    if (const std::optional<ir::CountedExtent> length = analysis::counted_length(program.outputs[i].array))
      map.counted_outputs.push_back({i, homes.of(Leaf{length->count, 0}), length->extra});
  return map;
}

} // namespace gridfold::runtime
