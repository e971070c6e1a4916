#include "ir/updates.h"

#include "ir/walk.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallBitVector.h>

#include <optional>

namespace gridfold::ir {
namespace {

/// How one leaf of an expression depends on the function's parameters.
struct Dependence {
  llvm::SmallBitVector on_new;
  llvm::SmallBitVector on_old;
  /// The leaf of the old value, if it is that float plus things that are free of the old value.
  std::optional<unsigned> adds_to = std::nullopt;
  /// Whether an operation has had a part in it. If not, it is a value that was only passed on.
  bool is_computed = false;

  void include(const Dependence &other) {
    on_new |= other.on_new;
    on_old |= other.on_old;
    is_computed |= other.is_computed;
  }
};
using Dependences = std::vector<Dependence>;

class DependenceTracer {
public:
  explicit DependenceTracer(const Type &type) : leaves_(type.leaves().begin(), type.leaves().end()) {}

  Dependences trace(Ref body) {
    for (Ref node : scalar_nodes(body)) {
      Dependences found = derive(node);
      known_[node] = std::move(found);
    }
    return of(body);
  }

private:
  const Dependences &of(Ref node) const { return known_.find(node)->second; }

  Dependence independent() const {
    const llvm::SmallBitVector none(static_cast<unsigned>(leaves_.size()));
    return {none, none};
  }

  Dependences derive(Ref node) const {
    const std::size_t count = node->type.leaves().size();
    if (const auto *parameter = node->as<Parameter>())
      return of_parameter(parameter->index == 1);
    if (const auto *field = node->as<Field>()) {
      const auto part = llvm::ArrayRef<Dependence>(of(field->tuple));
      return part.slice(first_leaf(field->tuple->type, field->index), count).vec();
    }
    if (const auto *apply = node->as<Apply>(); apply && apply->op == Op::Select)
      return of_select(apply->operands);
    Dependences parts;
    for (Ref operand : node->operands)
      if (!operand->is_array)
        llvm::append_range(parts, of(operand));
    if (node->as<Tuple>())
      return parts;
    Dependence whole = independent();
    for (const Dependence &part : parts)
      whole.include(part);
    whole.is_computed = true;
    whole.adds_to = added_to(node, parts);
    Dependences each(count, whole);
    return each;
  }

  Dependences of_parameter(bool is_old) const {
    Dependences each(leaves_.size(), independent());
    for (unsigned leaf = 0; leaf < each.size(); ++leaf) {
      (is_old ? each[leaf].on_old : each[leaf].on_new).set(leaf);
      if (is_old && is_float(leaves_[leaf]))
        each[leaf].adds_to = leaf;
    }
    return each;
  }

  Dependences of_select(const Refs &operands) const {
    if (const auto *constant = operands[0]->as<Constant>())
      return of(operands[constant->bits != 0 ? 1 : 2]);
    const Dependence &condition = of(operands[0])[0];
    Dependences each = of(operands[1]);
    for (const auto &[own, otherwise] : llvm::zip(each, of(operands[2]))) {
      if (condition.on_old.any() || own.adds_to != otherwise.adds_to)
        own.adds_to.reset();
      own.include(otherwise);
      own.include(condition);
    }
    return each;
  }

  std::optional<unsigned> added_to(Ref node, const Dependences &operands) const {
    if (llvm::count_if(operands, [](const Dependence &operand) { return operand.on_old.any(); }) != 1)
      return std::nullopt;
    if (const auto *cast = node->as<Cast>()) {
      // A sum may pass through a wider float, which loses nothing of the old value.
      const std::optional<unsigned> leaf = operands[0].adds_to;
      const bool keeps_it = leaf && !cast->bitwise && is_float(cast->to) &&
                            (cast->to == leaves_[*leaf] || size_of(cast->to) > size_of(leaves_[*leaf]));
      return keeps_it ? leaf : std::nullopt;
    }
    const auto *apply = node->as<Apply>();
    if (!apply)
      return std::nullopt;
    switch (apply->op) {
    case Op::Add: return operands[0].adds_to ? operands[0].adds_to : operands[1].adds_to;
    case Op::Sub: return operands[0].adds_to;
    case Op::Fma: return operands[2].adds_to;
    default: return std::nullopt;
    }
  }

  std::vector<Primitive> leaves_;
  llvm::DenseMap<Ref, Dependences> known_;
};

} // namespace

std::vector<LeafUpdate> updates_of(const Permute &permute) {
  const Type &type = permute.defaults->type;
  const auto count = static_cast<unsigned>(type.leaves().size());
  std::vector<LeafUpdate> updates(count, {LeafUpdate::Form::General, permute.is_unique});
  if (permute.is_unique)
    return updates;

  const Dependences results = DependenceTracer(type).trace(permute.body);
  llvm::SmallBitVector is_shared(count);
  for (unsigned leaf = 0; leaf < count; ++leaf)
    is_shared |= llvm::SmallBitVector(results[leaf].on_old).reset(leaf);
  llvm::SmallBitVector serves_general(count);
  for (unsigned leaf = 0; leaf < count; ++leaf) {
    if (!is_shared[leaf] && results[leaf].on_old.none())
      updates[leaf].form = LeafUpdate::Form::Overwrite;
    else if (!is_shared[leaf] && results[leaf].adds_to == leaf && results[leaf].is_computed)
      updates[leaf].form = LeafUpdate::Form::Sum;
    else
      serves_general.set(leaf) |= results[leaf].on_new;
  }
  for (const unsigned leaf : serves_general.set_bits())
    updates[leaf].serves_general = true;
  return updates;
}

} // namespace gridfold::ir
