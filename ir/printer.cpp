#include "ir/printer.h"

#include "ir/loop_shapes.h"
#include "ir/op_table.h"
#include "ir/scope.h"
#include "ir/walk.h"
#include "support/error.h"
#include "support/float_modes.h"
#include "support/overloaded.h"
#include "support/text.h"

#include <gridfold/ir/program.h>

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringSet.h>

#include <array>
#include <cmath>

namespace gridfold::ir {
namespace {

constexpr int atom_precedence = prefix_precedence + 1;
/// A deeper expression is cut with `let`, which keeps lines legible and printing linear.
constexpr int max_inline_depth = 12;

/// What the program's arrays are called, and a supply of names that clash with none of the user's.
class Names {
public:
  explicit Names(const Program &program) {
    for (Ref size : program.sizes)
      taken_.insert(size_name(size));
    for (const DerivedSize &derived : program.derived_sizes)
      taken_.insert(size_name(derived.size));
    for (Ref input : program.inputs)
      give(input, input->as<Input>()->name);
    for (const Output &output : program.outputs)
      give(output.array, output.name);
  }

  std::string unused(std::string name) const {
    while (taken_.contains(name))
      name += '_';
    return name;
  }

  std::string of(Ref array) {
    const auto [entry, added] = arrays_.try_emplace(array);
    if (added)
      entry->second = unused(fmt::format("t{}", temporaries_++));
    return entry->second;
  }

  bool is_taken(llvm::StringRef name) const { return taken_.contains(name); }

private:
  void give(Ref array, const std::string &name) {
    taken_.insert(name);
    arrays_.try_emplace(array, name);
  }

  llvm::StringSet<> taken_;
  llvm::DenseMap<Ref, std::string> arrays_;
  unsigned temporaries_ = 0;
};

std::string parameter_name(const Names &names, unsigned index) {
  return names.unused(fmt::format("x{}", index));
}

/// A call that has been linked has no fallback, and shows a wildcard.
std::string spell_foreign(std::string_view name, std::string_view operands, std::string_view fallback) {
  return fmt::format("foreign({}, [{}], {})", name, operands, fallback.empty() ? "_" : fallback);
}

/// Prints one expression, binding each shared part with `let`.
class ExpressionPrinter {
public:
  explicit ExpressionPrinter(Names &names) : names_(names) {}

  std::string print(Ref root, const Loop *scope = nullptr) {
    const std::vector<Ref> order = scalar_scope(root, scope);
    llvm::DenseMap<Ref, int> uses;
    for (Ref node : order)
      for (Ref need : scalar_needs(node))
        // What a loop reads from outside may be read many times in it.
        uses[need] += node->as<Loop>() && need != node->as<Loop>()->initial ? 2 : 1;
    std::string lets;
    for (Ref node : order) {
      Phrase phrase = spell(node);
      for (Ref need : scalar_needs(node))
        phrase.depth = std::max(phrase.depth, phrases_[need].depth + 1);
      if (node != root && phrase.depth > 0 &&
          (uses[node] > 1 || node->as<Loop>() || phrase.depth >= max_inline_depth)) {
        const std::string name = names_.unused(fmt::format("v{}", bound_++));
        lets += fmt::format("let {} = {} in ", name, phrase.text);
        phrase = {name};
      }
      phrases_[node] = std::move(phrase);
    }
    return lets + phrases_[root].text;
  }

private:
  struct Phrase {
    std::string text;
    int precedence = atom_precedence;
    int depth = 0;
  };

  static std::string within(const Phrase &phrase, int precedence) {
    return phrase.precedence >= precedence ? phrase.text : fmt::format("({})", phrase.text);
  }

  Phrase literal(const Constant &constant) const {
    std::string text = spell_literal(constant.type, constant.bits);
    // A user's name hides `inf` or `nan`; the call is always the constant.
    if (names_.is_taken(llvm::StringRef(text).ltrim('-')))
      text += "()";
    return {text, text[0] == '-' ? prefix_precedence : atom_precedence};
  }

  /// A constant where nothing else gives its type.
  Phrase typed_literal(const Constant &constant) const {
    if (constant.type == Primitive::Bool || constant.type == Primitive::I64 ||
        constant.type == Primitive::F64)
      return literal(constant);
    return {fmt::format("{}({})", name_of(constant.type), literal(constant).text)};
  }

  std::string list(llvm::ArrayRef<Ref> nodes) {
    return join(nodes, [&](Ref node) { return phrases_[node].text; });
  }

  Phrase spell_apply(const Apply &apply) {
    const OpInfo &op = info(apply.op);
    const auto values = llvm::ArrayRef<Ref>(apply.operands).drop_front(apply.op == Op::Select ? 1 : 0);
    const bool has_context = llvm::any_of(values, [](Ref value) { return !value->as<Constant>(); });
    llvm::SmallVector<Phrase, 3> parts;
    for (Ref operand : apply.operands) {
      const auto *constant = operand->as<Constant>();
      parts.push_back(constant && has_context ? literal(*constant) : phrases_[operand]);
    }
    const int level = op.precedence;
    if (op.symbol.empty())
      return {fmt::format("{}({})", op.name, join(parts, [](const Phrase &part) { return part.text; }))};
    if (op.arity == 1)
      return {fmt::format("{}{}", op.symbol, within(parts[0], atom_precedence)), level};
    if (op.arity == 2)
      return {fmt::format("{} {} {}", within(parts[0], level), op.symbol, within(parts[1], level + 1)),
              level};
    return {fmt::format("{} ? {} : {}", within(parts[0], level + 1), within(parts[1], level + 1),
                        within(parts[2], level)),
            level};
  }

  Phrase spell(Ref node) {
    return std::visit(
        Overloaded{
            [&](const Constant &constant) { return typed_literal(constant); },
            [&](const Size &size) { return Phrase{size.name}; },
            [&](const Parameter &parameter) { return Phrase{parameter_name(names_, parameter.index)}; },
            [&](const Apply &apply) { return spell_apply(apply); },
            [&](const Cast &cast) {
              return Phrase{fmt::format("{}{}({})", cast.bitwise ? "bitcast_" : "", name_of(cast.to),
                                        list(cast.operand))};
            },
            [&](const Tuple &tuple) { return Phrase{fmt::format("({})", list(tuple.fields))}; },
            [&](const Field &field) {
              return Phrase{
                  fmt::format("{}.{}", within(phrases_[field.tuple], atom_precedence), field.index)};
            },
            [&](const Index &index) {
              const std::string array = names_.of(index.array);
              return Phrase{index.indices.empty() ? array
                                                  : fmt::format("{}[{}]", array, list(index.indices))};
            },
            [&](const Carried &carried) { return Phrase{carried_[carried.depth]}; },
            [&](const Loop &loop) {
              carried_[loop.depth] = names_.unused(fmt::format("s{}", loops_++));
              const std::string condition = print(loop.condition, &loop);
              const std::string step = print(loop.step, &loop);
              return Phrase{fmt::format("loop({0}, ({1}) => {2}, ({1}) => {3})", list(loop.initial),
                                        carried_[loop.depth], condition, step)};
            },
            [&](const ForeignScalar &call) {
              const std::string fallback = call.fallback ? list(call.fallback) : "";
              return Phrase{spell_foreign(call.name, list(call.operands), fallback)};
            },
            [](const Variable &) -> Phrase { internal_error("a variable has no spelling"); },
            [](const KernelKind auto &) -> Phrase { internal_error("kernel code has no spelling"); },
            [](const ArrayKind auto &) -> Phrase { internal_error("an array was taken for a scalar"); },
        },
        node->kind);
  }

  Names &names_;
  llvm::DenseMap<Ref, Phrase> phrases_;
  std::array<std::string, max_loop_depth> carried_;
  unsigned bound_ = 0;
  unsigned loops_ = 0;
};

class ProgramPrinter {
public:
  explicit ProgramPrinter(const Program &program) : program_(program), names_(program) {}

  /// What `print` has called each array.
  Names &names() { return names_; }

  std::string print() {
    std::string text = program_.fast_math ? "version 1\noption fast_math\n" : "version 1\n";
    std::vector<std::string> lines = statements(roots_of(program_), nullptr);
    std::vector<std::string> sizes;
    sizes.reserve(program_.derived_sizes.size());
    for (const auto &[size, value] : program_.derived_sizes)
      sizes.push_back(fmt::format("{} = {}", size_name(size), expression(value)));
    lines.insert(lines.begin() + std::ssize(program_.inputs), sizes.begin(), sizes.end());
    for (const std::string &each : lines)
      text += each + "\n";
    for (const Output &output : program_.outputs)
      if (const std::string first = names_.of(output.array); first != output.name && !is_size(output))
        text += fmt::format("{} = {}\n", output.name, first);
    return text + fmt::format("output {}\n",
                              join(program_.outputs, [](const Output &output) { return output.name; }));
  }

private:
  /// Whether an output is a size under its own name, which needs no statement.
  static bool is_size(const Output &output) {
    const auto *generate = output.array->as<Generate>();
    const auto *size = generate && generate->extents.empty() ? generate->body->as<Size>() : nullptr;
    return size && size->name == output.name;
  }

  std::string expression(Ref scalar) { return ExpressionPrinter(names_).print(scalar); }

  std::string extents(Ref array) {
    return fmt::format("[{}]", join(array->shape, [&](Ref extent) { return expression(extent); }));
  }

  std::string function(const Operation &operation) {
    std::vector<std::string> parameters;
    parameters.reserve(operation.parameters.size());
    for (unsigned i = 0; i < operation.parameters.size(); ++i)
      parameters.push_back(parameter_name(names_, i));
    return fmt::format("({}) => {}", join(parameters), expression(operation.body));
  }

  std::string list(llvm::ArrayRef<Ref> arrays) {
    return join(arrays, [&](Ref array) { return names_.of(array); });
  }

  /// What defines the arrays of one scope. `state` has the names of its loop's arrays.
  std::vector<std::string> statements(llvm::ArrayRef<Ref> roots, const While *scope,
                                      llvm::ArrayRef<std::string> state = {}) {
    std::vector<std::string> all;
    std::vector<std::pair<const While *, std::string>> loops;
    for (Ref array : array_scope(roots, scope)) {
      const std::string name = names_.of(array);
      if (array->as<Input>()) {
        all.push_back(
            fmt::format("input {}: {}{}", name, array->type.str(), array->rank() > 0 ? extents(array) : ""));
      } else if (const auto *loop = array->as<While>();
                 loop && (loop->initial.size() > 1 || varying_axes(*loop, 0) != 0)) {
        auto found = llvm::find_if(loops, [&](const auto &each) { return each.first->is_same_loop(*loop); });
        if (found == loops.end()) {
          found = loops.insert(found, {loop, names_.unused(fmt::format("w{}", loops_++))});
          all.push_back(fmt::format("{} = {}", found->second, definition(array)));
        }
        const std::string result =
            loop->initial.size() > 1 ? fmt::format("{}.{}", found->second, loop->index) : found->second;
        all.push_back(loop->axis == whole_array
                          ? fmt::format("{} = {}", name, result)
                          : fmt::format("{} = extent({}, {})", name, result, loop->axis));
      } else if (const auto *part = array->as<State>(); part && part->axis != whole_array) {
        all.push_back(fmt::format("{} = extent({}, {})", name, state[part->index], part->axis));
      } else if (!array->as<State>() && !is_size({name, array})) {
        all.push_back(fmt::format("{} = {}", name, definition(array)));
      }
    }
    return all;
  }

  /// One of a loop's two functions, which computes `roots` and then gives what `result` spells.
  template <class Result>
  std::string round(const While &loop, llvm::ArrayRef<Ref> roots, const Result &result) {
    std::vector<std::string> parameters(loop.initial.size(), "_");
    for (Ref array : array_scope(roots, &loop))
      if (const auto *state = array->as<State>())
        parameters[state->index] =
            state->axis == whole_array ? names_.of(array) : names_.unused(names_.of(array) + "_array");
    const std::string lets = join(
        statements(roots, &loop, parameters),
        [](const std::string &each) { return fmt::format("\n  let {} in", each); }, "");
    return fmt::format("({}) =>{} {}", join(parameters), lets, result());
  }

  std::string definition(Ref array) {
    if (const auto *call = array->as<ForeignArray>())
      return spell_foreign(call->name, list(call->operands), call->fallback ? list(call->fallback) : "");
    const Operation operation = operation_of(array);
    std::vector<std::string> arguments{list(operation.arrays)};
    if (array->as<Generate>())
      arguments = {extents(array)};
    if (array->as<Reshape>())
      arguments.push_back(extents(array));
    if (const auto *cond = array->as<Cond>())
      arguments.insert(arguments.begin(), expression(cond->condition));
    if (const auto *loop = array->as<While>())
      arguments = {fmt::format("[{}]", list(loop->initial)),
                   round(*loop, indexed_arrays(loop->condition), [&] { return expression(loop->condition); }),
                   round(*loop, loop->step, [&] { return fmt::format("[{}]", list(loop->step)); })};
    const auto *sort = array->as<Sort>();
    if (sort && sort->keys == sort->values)
      arguments = {names_.of(sort->keys)};
    if (operation.offsets)
      arguments.push_back(names_.of(operation.offsets));
    if (operation.seed)
      arguments.push_back(expression(operation.seed));
    const auto *fold = array->as<Fold>();
    if (const auto *map = array->as<Map>(); operation.body && !(map && map->is_barrier))
      arguments.push_back(fold && fold->commutes ? fmt::format("commutative({})", function(operation))
                                                 : function(operation));
    const auto *scan = array->as<Scan>();
    return fmt::format("{}({}){}", operation_name(array->kind), join(arguments),
                       (scan && scan->form == ScanForm::Total) || (sort && sort->keys != sort->values) ? ".1"
                                                                                                       : "");
  }

  const Program &program_;
  Names names_;
  unsigned loops_ = 0;
};

} // namespace

std::string spell_literal(Primitive type, Bits bits) {
  if (type == Primitive::Bool)
    return bits != 0 ? "true" : "false";
  if (is_integer(type))
    return is_signed(type) ? std::to_string(as_int64(type, bits)) : std::to_string(bits);
  if (std::isnan(as_double(type, bits)))
    return "nan";
  std::string text = in_default_float_modes([&] {
    const double value = as_double(type, bits);
    return type == Primitive::F64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
  });
  if (text.find_first_of(".ei") == std::string::npos)
    text += ".0";
  return text;
}

llvm::DenseMap<Ref, std::string> array_names(const Program &program) {
  ProgramPrinter printer(program);
  printer.print();
  llvm::DenseMap<Ref, std::string> all;
  for (Ref array : arrays_of(program))
    all[array] = printer.names().of(array);
  return all;
}

std::string print(const Program &program) { return ProgramPrinter(program).print(); }

} // namespace gridfold::ir

std::string gridfold::Program::str() const { return ir::print(*impl_); }
