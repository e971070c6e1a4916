#pragma once

#include "ir/operations/named_operations.h"
#include "ir/text/syntax.h"

#include <gridfold/ir/builder.h>

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringMap.h>

namespace gridfold::ir {

/// Turns syntax into calls on a builder: it resolves names, and gives each literal a type.
class Elaborator {
public:
  Elaborator(const Source &source, const SyntaxTree &tree);

  gridfold::Program run();

private:
  /// The type that the surroundings expect. Only literals heed it.
  using Hint = std::optional<Type>;

  /// What a name can stand for: one value, or the several of an operation such as `partition`.
  using Values = llvm::SmallVector<Value, 1>;

  /// `values` or `state_values`.
  using Reader = Values (Elaborator::*)(const Syntax &, const Hint &);

  /// How far an expression's type is up to its surroundings.
  enum class Freedom : std::uint8_t { None, AnyFloat, AnyNumber };

  /// Runs `action`, and gives this place to its errors and to the nodes that it makes.
  template <class Action> auto at(std::string_view place, const Action &action);

  // Statements, names and scalar expressions, in elaborator.cpp.
  void statement(const Statement &statement);
  void declare_input(const Statement &statement);
  const Values *find(std::string_view name) const;
  void bind(const Syntax &pattern, const Values &values, bool is_global);
  /// No name may appear twice among the patterns.
  void bind_locals(llvm::ArrayRef<const Syntax *> patterns, llvm::ArrayRef<Values> values);
  void unbind(std::size_t count);
  void measure_freedom();
  Freedom freedom(const Syntax &node) const;
  Hint operand_hint(const Syntax &node, const Hint &hint) const;

  Value value(const Syntax &node, const Hint &hint = std::nullopt);
  std::vector<Value> each_value(llvm::ArrayRef<const Syntax *> nodes, const Hint &hint);
  Value only_value(const Syntax &node, const Values &all) const;
  Values values(const Syntax &node, const Hint &hint);
  Values values_unlocated(const Syntax &node, const Hint &hint);
  Values name(const Syntax &node, const Hint &hint);
  Value special_float(std::string_view name, const Hint &hint);
  std::vector<Value> alike_values(llvm::ArrayRef<const Syntax *> nodes, const Hint &hint);
  Value apply(const Syntax &node, const Hint &hint);
  Value apply_chain(const Syntax &node, Hint hint);
  Value tuple(const Syntax &node, const Hint &hint);
  Value field(const Syntax &node);
  /// The scalars of nested lists, in order.
  static std::vector<const Syntax *> elements_of(const Syntax &list);
  Value array_literal(const Syntax &list, const Hint &hint);
  /// Makes the literal from the values of `elements_of`, which it takes from the front.
  Value assemble_literal(const Syntax &list, std::span<const Value> &elements);
  /// An array, and if there is one, a value of its element type.
  std::vector<Value> array_and_element(const Syntax &array, const Syntax *element);
  Values let(const Syntax &node, const Hint &hint, Reader read_body);

  // Built-in functions and array operations, in calls.cpp.
  Values call(const Syntax &node, const Hint &hint);
  Value cast(const Syntax &node, Primitive to, bool bitwise);
  Value cast_scalar(const Syntax &operand, Primitive to, bool bitwise);
  int written_axis(const Syntax &node, std::size_t position);
  Value extent(const Syntax &node);
  Value generate(const Syntax &node);
  Value map(const Syntax &node);
  Value fold(const Syntax &node, bool seeded);
  template <class Method> Values scan(const Syntax &node, Method method);
  Values named_operation(const Syntax &node, const NamedOperation &operation);
  Value loop(const Syntax &node, const Hint &hint);
  /// What a `while` starts from or steps to, which alone may be a list.
  Values state_values(const Syntax &node, const Hint &hint);
  Values while_loop(const Syntax &node);
  Value cond(const Syntax &node, const Hint &hint);
  Values apply_lambda(const Syntax &node, std::span<const Value> arguments, const Hint &result,
                      Reader read_body);
  /// `result` is the type that the function should return.
  Function function(const Syntax &node, const Hint &result);

  const Source &source_;
  const SyntaxTree &tree_;
  Builder builder_;
  /// Each name's meanings, innermost last.
  llvm::StringMap<std::vector<Values>> scope_;
  std::vector<std::string_view> locals_;
  /// By `Syntax::index`.
  std::vector<Freedom> freedom_;
  /// Inside an input's extents, a new name is a size.
  bool in_extents_ = false;
  /// Where each size first appears, until an input has it as a whole extent.
  std::vector<std::string_view> unbound_sizes_;
};

} // namespace gridfold::ir
