#include "ir/passes/passes.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include <optional>

namespace gridfold::ir {
namespace {

/// The pieces that one generate joins. It tests each for every element, so more would cost it more than they
/// save in kernels and in copies.
constexpr std::size_t fan_in = 16;

/// What `concatenate` makes: `i < length ? first[i] : second[i - length]` along one axis.
struct Concatenation {
  unsigned axis;
  std::array<const Index *, 2> reads;
};

bool applies(Ref node, Op op, const Refs &operands) {
  const auto *apply = node->as<Apply>();
  return apply && apply->op == op && apply->operands == operands;
}

std::optional<Concatenation> as_concatenation(Ref array) {
  const auto *generate = array->as<Generate>();
  const auto *select = generate ? generate->body->as<Apply>() : nullptr;
  if (!select || select->op != Op::Select)
    return std::nullopt;
  const auto *first = select->operands[1]->as<Index>();
  const auto *second = select->operands[2]->as<Index>();
  if (!first || !second || first->indices.size() != array->rank() || second->indices.size() != array->rank())
    return std::nullopt;
  std::optional<Concatenation> found;
  for (unsigned axis = 0; axis < array->rank(); ++axis) {
    Ref own = first->indices[axis];
    Ref length = first->array->shape[axis];
    Ref rest = second->array->shape[axis];
    if (const auto *parameter = own->as<Parameter>(); !parameter || parameter->index != axis)
      return std::nullopt;
    if (applies(select->operands[0], Op::Lt, {own, length}) &&
        applies(second->indices[axis], Op::Sub, {own, length}) &&
        applies(array->shape[axis], Op::Add, {length, rest}))
      found = {axis, {first, second}};
    else if (second->indices[axis] != own || length != array->shape[axis] || rest != length)
      return std::nullopt;
  }
  return found;
}

/// The arrays that a tree of concatenations joins, in order.
struct Chain {
  unsigned axis;
  Refs pieces;
};

class ChainFinder {
public:
  ChainFinder(const Program &program, llvm::ArrayRef<Ref> nodes) {
    for (Ref node : nodes)
      for (Ref operand : node->operands)
        ++uses_[operand];
    for (const Output &output : program.outputs)
      ++uses_[output.array];
  }

  /// Must be asked of readers first. It is empty for an array that is inside another's chain.
  std::optional<Chain> chain_of(Ref root) {
    const std::optional<Concatenation> top = absorbed_.contains(root) ? std::nullopt : as_concatenation(root);
    if (!top)
      return std::nullopt;
    Chain chain{top->axis, {}};
    std::vector<Side> stack;
    push_sides(root, *top, stack);
    while (!stack.empty()) {
      const Side side = stack.back();
      stack.pop_back();
      Ref inner = side.is_private ? behind_check(side.array) : nullptr;
      const std::optional<Concatenation> joined = inner ? as_concatenation(inner) : std::nullopt;
      // What is joined outside a while stays outside.
      if (joined && joined->axis == chain.axis && inner->in_whiles == root->in_whiles) {
        absorbed_.insert(inner);
        push_sides(inner, *joined, stack);
      } else {
        chain.pieces.push_back(side.array);
      }
    }
    return chain;
  }

private:
  struct Side {
    Ref array;
    /// Whether nothing else reads it.
    bool is_private;
  };

  bool is_used_once(Ref node) const { return uses_.lookup(node) == 1; }

  void push_sides(Ref array, const Concatenation &joined, std::vector<Side> &stack) const {
    Ref select = array->as<Generate>()->body;
    for (const std::size_t side : {1, 0}) {
      Ref read = joined.reads.at(side)->array;
      stack.push_back(
          {read, is_used_once(select) && is_used_once(select->operands[1 + side]) && is_used_once(read)});
    }
  }

  /// Above rank 1, a map checks the second array's other extents. It can go if they are the very same.
  Ref behind_check(Ref array) const {
    const auto *map = array->as<Map>();
    if (!map || map->is_barrier || map->arrays.size() != 2)
      return array;
    const auto *mask = map->arrays[0]->as<Generate>();
    const auto *kept = map->body->as<Parameter>();
    Ref inner = map->arrays[1];
    return mask && mask->body->as<Constant>() && kept && kept->index == 1 && inner->shape == array->shape &&
                   is_used_once(inner)
               ? inner
               : array;
  }

  llvm::DenseMap<Ref, int> uses_;
  llvm::DenseSet<Ref> absorbed_;
};

Generate join_at_once(Module &module, llvm::ArrayRef<Ref> pieces, unsigned axis) {
  Refs own;
  for (unsigned each = 0; each < pieces[0]->rank(); ++each)
    own.push_back(module.make(Parameter{Primitive::I64, each}));
  Generate joined{pieces[0]->shape, module.make(Index{pieces[0], own})};
  for (Ref piece : pieces.drop_front()) {
    Ref &length = joined.extents[axis];
    Refs later = own;
    later[axis] = module.apply(Op::Sub, {own[axis], length});
    joined.body = module.apply(Op::Select, {module.apply(Op::Lt, {own[axis], length}), joined.body,
                                            module.make(Index{piece, later})});
    length = module.apply(Op::Add, {length, piece->shape[axis]});
  }
  return joined;
}

Generate join_in_levels(Module &module, Refs pieces, unsigned axis) {
  while (pieces.size() > fan_in) {
    Refs level;
    for (std::size_t start = 0; start < pieces.size(); start += fan_in) {
      const llvm::ArrayRef<Ref> group = llvm::ArrayRef<Ref>(pieces).drop_front(start).take_front(fan_in);
      level.push_back(group.size() == 1 ? group[0] : module.make(join_at_once(module, group, axis)));
    }
    pieces = std::move(level);
  }
  return join_at_once(module, pieces, axis);
}

} // namespace

Program balance_concatenations(const Program &program) {
  const std::vector<Ref> nodes = nodes_of(program);
  ChainFinder finder(program, nodes);
  llvm::DenseMap<Ref, Chain> chains;
  for (Ref node : llvm::reverse(nodes))
    if (std::optional<Chain> chain = finder.chain_of(node); chain && chain->pieces.size() > fan_in)
      chains.try_emplace(node, std::move(*chain));
  if (chains.empty())
    return program;

  llvm::DenseMap<Ref, Ref> images;
  auto next = nodes.begin();
  return rewrite(program, [&](Module &module, Kind kind) {
    Ref node = *next++;
    if (const auto chain = chains.find(node); chain != chains.end()) {
      Refs pieces;
      for (Ref piece : chain->second.pieces)
        pieces.push_back(images.lookup(piece));
      // The extents stay, since other arrays may have the very same.
      std::get<Generate>(kind).body = join_in_levels(module, std::move(pieces), chain->second.axis).body;
    }
    return images[node] = module.make(std::move(kind));
  });
}

} // namespace gridfold::ir
