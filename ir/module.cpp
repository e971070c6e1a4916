#include "ir/module.h"

#include "ir/typing.h"
#include "ir/walk.h"
#include "support/overloaded.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/SaveAndRestore.h>

#include <bit>

namespace gridfold::ir {
namespace {

template <class Visitor> void for_each_member(Kind &kind, const Visitor &visitor) {
  std::visit(
      [&](auto &node) { std::apply([&](auto &...member) { (visitor(member), ...); }, node.members()); },
      kind);
}

void for_each_operand(Kind &kind, llvm::function_ref<void(Ref &)> visit) {
  for_each_member(kind, Overloaded{
                            [&](Ref &operand) {
                              if (operand)
                                visit(operand);
                            },
                            [&](Refs &operands) { llvm::for_each(operands, visit); },
                            [](auto &) {},
                        });
}

llvm::FoldingSetNodeID key_of(Kind &kind) {
  llvm::FoldingSetNodeID key;
  key.AddInteger(kind.index());
  for_each_member(kind, Overloaded{
                            [&](Ref &operand) { key.AddPointer(operand); },
                            [&](Refs &operands) {
                              key.AddInteger(operands.size());
                              for (Ref operand : operands)
                                key.AddPointer(operand);
                            },
                            [&](Type &type) { key.AddString(type.str()); },
                            [&](std::string &text) { key.AddString(text); },
                            [&](auto &number) { key.AddInteger(static_cast<std::uint64_t>(number)); },
                        });
  return key;
}

void note_enclosing_loops(Node &node) {
  for (Ref operand : node.operands) {
    node.in_loops |= operand->in_loops;
    node.in_whiles |= operand->in_whiles;
    node.has_loop |= operand->has_loop && !node.is_array;
  }
  // What a loop starts from was made outside it, so clearing its own bit loses nothing.
  if (const auto *carried = node.as<Carried>())
    node.in_loops |= 1U << carried->depth;
  if (const auto *loop = node.as<Loop>()) {
    node.in_loops &= ~(1U << loop->depth);
    node.has_loop = true;
  }
  if (const auto *state = node.as<State>())
    node.in_whiles |= 1U << state->depth;
  if (const auto *loop = node.as<While>())
    node.in_whiles &= ~(1U << loop->depth);
}

/// Takes a loop out of the enclosing ones whose values it does not read, along with the loops inside it.
void lift(Module &module, Loop &loop) {
  const unsigned written_at = loop.depth;
  const unsigned enclosing = (loop.condition->in_loops | loop.step->in_loops) & ((1U << written_at) - 1);
  const auto least = static_cast<unsigned>(std::bit_width(loop.initial->in_loops | enclosing));
  if (least >= written_at)
    return;
  const auto is_moved = [&](Ref node) { return (node->in_loops >> written_at) != 0; };
  llvm::DenseMap<Ref, Ref> moved;
  const auto image = [&](Ref node) { return is_moved(node) ? moved.lookup(node) : node; };
  for (Ref node : postorder({loop.condition, loop.step},
                            [&](Ref each) { return is_moved(each) ? each->operands : Refs(); })) {
    if (!is_moved(node))
      continue;
    Kind kind = replace_operands(node->kind, image);
    if (auto *carried = std::get_if<Carried>(&kind))
      carried->depth -= written_at - least;
    if (auto *inner = std::get_if<Loop>(&kind))
      inner->depth -= written_at - least;
    const llvm::SaveAndRestore<Line> line(module.line, node->line);
    moved[node] = module.make(std::move(kind));
  }
  loop = {loop.initial, image(loop.condition), image(loop.step), least};
}

} // namespace

Ref Module::make(Kind kind) {
  ++requests_;
  if (auto *loop = std::get_if<Loop>(&kind))
    lift(*this, *loop);
  const llvm::FoldingSetNodeID key = key_of(kind);
  void *position = nullptr;
  if (Node *known = unique_.FindNodeOrInsertPos(key, position)) {
    if (line.number != 0 && (line.is_repeated || line.number != known->line.number))
      known->line.is_repeated = true;
    return known;
  }

  Typing typing = infer(kind, origin, [this](Kind extent) { return make(std::move(extent)); });
  Node &node = nodes_.emplace_back(std::move(kind), std::move(typing.type));
  node.shape = std::move(typing.shape);
  node.id = static_cast<unsigned>(nodes_.size());
  node.key = key.Intern(keys_);
  node.is_array = std::visit([]<class T>(const T &) { return ArrayKind<T>; }, node.kind);
  for_each_operand(node.kind, [&](Ref &operand) { node.operands.push_back(operand); });
  node.is_open =
      node.as<Parameter>() || node.as<Variable>() || node.as<Formal>() ||
      (!node.is_array && llvm::any_of(node.operands, [](Ref operand) { return operand->is_open; }));
  note_enclosing_loops(node);
  node.origin = origin;
  node.line = line;
  // Inference may have made nodes, which leaves `position` stale.
  return unique_.GetOrInsertNode(&node);
}

Kind replace_operands(Kind kind, llvm::function_ref<Ref(Ref)> replace) {
  for_each_operand(kind, [&](Ref &operand) { operand = replace(operand); });
  return kind;
}

Ref substitute(Module &module, Ref scalar, llvm::function_ref<Ref(Ref)> replace) {
  if (!scalar->is_open)
    return scalar;
  llvm::SmallDenseMap<Ref, Ref> replaced;
  const auto open_operands = [](Ref node) {
    Refs open;
    llvm::copy_if(node->operands, std::back_inserter(open), [](Ref operand) { return operand->is_open; });
    return open;
  };
  const auto image = [&](Ref operand) { return operand->is_open ? replaced.lookup(operand) : operand; };
  for (Ref node : postorder(scalar, open_operands)) {
    const llvm::SaveAndRestore<Line> line(module.line, node->line);
    Ref result = node->operands.empty() ? replace(node) : module.make(replace_operands(node->kind, image));
    replaced[node] = result;
  }
  return replaced.lookup(scalar);
}

Ref call(Module &module, Ref body, llvm::ArrayRef<Ref> arguments) {
  return substitute(module, body,
                    [&](Ref parameter) { return arguments[parameter->as<Parameter>()->index]; });
}

} // namespace gridfold::ir
