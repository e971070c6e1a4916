#include "ir/module.h"

#include "ir/typing.h"
#include "support/overloaded.h"

#include <llvm/ADT/StringRef.h>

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
    node.held_in_loops |= operand->is_array ? 0 : operand->held_in_loops;
  }
  // What a loop starts from was made outside it, so clearing its own bit loses nothing.
  if (const auto *carried = node.as<Carried>())
    node.in_loops |= 1U << carried->depth;
  if (const auto *loop = node.as<Loop>()) {
    node.in_loops &= ~(1U << loop->depth);
    node.held_in_loops = (1U << loop->depth) - 1;
  }
  if (const auto *state = node.as<State>())
    node.in_whiles |= 1U << state->depth;
  if (const auto *loop = node.as<While>())
    node.in_whiles &= ~(1U << loop->depth);
}

} // namespace

Ref Module::make(Kind kind) {
  const llvm::FoldingSetNodeID key = key_of(kind);
  void *position = nullptr;
  if (Ref known = unique_.FindNodeOrInsertPos(key, position))
    return known;

  Typing typing = infer(*this, kind);
  Node &node = nodes_.emplace_back(std::move(kind), std::move(typing.type));
  node.shape = std::move(typing.shape);
  node.id = static_cast<unsigned>(nodes_.size());
  node.key = key.Intern(keys_);
  node.is_array = std::visit([]<class T>(const T &) { return ArrayKind<T>; }, node.kind);
  for_each_operand(node.kind, [&](Ref &operand) { node.operands.push_back(operand); });
  node.is_open =
      node.as<Parameter>() || node.as<Variable>() ||
      (!node.is_array && llvm::any_of(node.operands, [](Ref operand) { return operand->is_open; }));
  note_enclosing_loops(node);
  node.origin = origin;
  // Inference may have made nodes, which leaves `position` stale.
  return unique_.GetOrInsertNode(&node);
}

Kind replace_operands(Kind kind, llvm::function_ref<Ref(Ref)> replace) {
  for_each_operand(kind, [&](Ref &operand) { operand = replace(operand); });
  return kind;
}

} // namespace gridfold::ir
