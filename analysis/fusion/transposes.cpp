#include "analysis/fusion/transposes.h"

#include "ir/walk.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/Support/SaveAndRestore.h>

namespace gridfold::analysis {
namespace {

using ir::Ref;
using ir::Refs;

/// Follows the grain of memory through a program. It must see each array after its operands.
class Grains {
public:
  void learn(Ref array) {
    if (array->rank() < 2)
      return;
    const auto *scan = array->as<ir::Scan>();
    if (const auto *generate = array->as<ir::Generate>()) {
      learn_generate(array, *generate);
    } else if (const auto *map = array->as<ir::Map>(); map && !map->is_barrier) {
      for (Ref operand : map->arrays) {
        inherit(array, operand);
        if (scanned_.contains(operand) && !is_full_scan(operand))
          scanned_.insert(array);
      }
    } else if (scan && !scan->offsets && scan->form != ir::ScanForm::Total) {
      inherit(array, scan->array);
      scanned_.insert(array);
    }
  }

  bool restores(Ref array) const {
    const std::optional<Transposition> turn = as_transposition(array);
    return turn && scanned_.contains(turn->source) && axes_.count(turn->source) != 0 &&
           turn->order.back() == axes_.lookup(turn->source);
  }

  /// A map of its n + 1 values has a kernel of its own.
  static bool is_full_scan(Ref array) {
    return array->as<ir::Scan>() && array->as<ir::Scan>()->form == ir::ScanForm::Full;
  }

private:
  void inherit(Ref array, Ref operand) {
    if (const auto found = axes_.find(operand); found != axes_.end())
      axes_.try_emplace(array, unsigned{found->second});
  }

  void learn_generate(Ref array, const ir::Generate &generate) {
    for (Ref node : ir::scalar_nodes(generate.body)) {
      const auto *read = node->as<ir::Index>();
      if (!read || read->indices.size() < 2)
        continue;
      const auto found = axes_.find(read->array);
      const auto *own =
          read->indices[found == axes_.end() ? read->indices.size() - 1 : found->second]->as<ir::Parameter>();
      if (own && own->index + 1 != array->rank())
        axes_.try_emplace(array, own->index);
    }
  }

  /// The axis that runs along the memory that an array is made from, if that is not its last.
  llvm::DenseMap<Ref, unsigned> axes_;
  /// Scans of rows, and maps of them.
  llvm::DenseSet<Ref> scanned_;
};

Ref transposed(ir::Module &module, Ref source, llvm::ArrayRef<unsigned> order) {
  Refs extents;
  Refs indices(order.size());
  for (unsigned axis = 0; axis < order.size(); ++axis) {
    extents.push_back(source->shape[order[axis]]);
    indices[order[axis]] = module.make(ir::Parameter{Primitive::I64, axis});
  }
  const llvm::SaveAndRestore<std::string_view> origin(module.origin, "transpose");
  return module.make(ir::Generate{extents, module.make(ir::Index{source, indices})});
}

/// The map before the transposition instead of after it, or null if it could not join the scan's kernel.
Ref sunk(ir::Module &module, ir::Map map, const Transposition &turn, Grains &grains) {
  const auto is_turned = [&](Ref operand) {
    return grains.restores(operand) && as_transposition(operand)->order == turn.order;
  };
  Refs others = ir::indexed_arrays(map.body);
  llvm::copy_if(map.arrays, std::back_inserter(others), std::not_fn(is_turned));
  if (Grains::is_full_scan(turn.source) ||
      llvm::any_of(ir::all_nodes(others), [&](Ref node) { return grains.restores(node); }))
    return nullptr;
  llvm::SmallVector<unsigned> back(turn.order.size());
  for (unsigned axis = 0; axis < back.size(); ++axis)
    back[turn.order[axis]] = axis;
  for (Ref &operand : map.arrays) {
    operand = is_turned(operand) ? as_transposition(operand)->source : transposed(module, operand, back);
    grains.learn(operand);
  }
  Ref inner = module.make(std::move(map));
  grains.learn(inner);
  return transposed(module, inner, turn.order);
}

} // namespace

std::optional<Transposition> as_transposition(Ref array) {
  const auto *generate = array->as<ir::Generate>();
  const auto *read = generate ? generate->body->as<ir::Index>() : nullptr;
  if (!read || array->rank() < 2 || read->indices.size() != array->rank())
    return std::nullopt;
  Transposition turn{read->array, llvm::SmallVector<unsigned>(array->rank())};
  unsigned seen = 0;
  for (unsigned axis = 0; axis < array->rank(); ++axis) {
    const auto *own = read->indices[axis]->as<ir::Parameter>();
    if (!own || array->shape[own->index] != read->array->shape[axis])
      return std::nullopt;
    turn.order[own->index] = axis;
    seen |= 1U << own->index;
  }
  return seen + 1 == 1U << array->rank() ? std::optional(turn) : std::nullopt;
}

llvm::DenseSet<Ref> restoring_transposes(llvm::ArrayRef<Ref> arrays) {
  Grains grains;
  llvm::DenseSet<Ref> found;
  for (Ref array : arrays) {
    grains.learn(array);
    if (grains.restores(array))
      found.insert(array);
  }
  return found;
}

ir::Program sink_transposes(const ir::Program &program) {
  if (restoring_transposes(ir::arrays_of(program)).empty())
    return program;
  Grains grains;
  return ir::rewrite(program, [&](ir::Module &module, ir::Kind kind) {
    Ref made = nullptr;
    if (const auto *map = std::get_if<ir::Map>(&kind); map && !map->is_barrier)
      if (const auto *turned =
              llvm::find_if(map->arrays, [&](Ref operand) { return grains.restores(operand); });
          turned != map->arrays.end())
        made = sunk(module, *map, *as_transposition(*turned), grains);
    made = made ? made : module.make(std::move(kind));
    grains.learn(made);
    return made;
  });
}

} // namespace gridfold::analysis
