#include "ir/text/printer.h"

#include "ir/op_table.h"
#include "ir/walk.h"
#include "support/error.h"
#include "support/overloaded.h"
#include "support/text.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringSet.h>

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

/// Prints one expression, binding each shared part with `let`.
class ExpressionPrinter {
public:
  explicit ExpressionPrinter(Names &names) : names_(names) {}

  std::string print(Ref root) {
    const std::vector<Ref> order = scalar_nodes(root);
    llvm::DenseMap<Ref, int> uses;
    for (Ref node : order)
      for (Ref operand : node->operands)
        ++uses[operand];
    std::string lets;
    unsigned bound = 0;
    for (Ref node : order) {
      Phrase phrase = spell(node);
      for (Ref operand : node->operands)
        if (!operand->is_array)
          phrase.depth = std::max(phrase.depth, phrases_[operand].depth + 1);
      if (node != root && phrase.depth > 0 && (uses[node] > 1 || phrase.depth >= max_inline_depth)) {
        const std::string name = names_.unused(fmt::format("v{}", bound++));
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
            [](const Variable &) -> Phrase { internal_error("a variable has no spelling"); },
            [](const Load &) -> Phrase { internal_error("a load has no spelling"); },
            [](const ArrayKind auto &) -> Phrase { internal_error("an array was taken for a scalar"); },
        },
        node->kind);
  }

  Names &names_;
  llvm::DenseMap<Ref, Phrase> phrases_;
};

class ProgramPrinter {
public:
  explicit ProgramPrinter(const Program &program) : program_(program), names_(program) {}

  std::string print() {
    std::string text = program_.fast_math ? "version 1\noption fast_math\n" : "version 1\n";
    for (Ref array : arrays_of(program_))
      text += statement(array);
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

  std::string statement(Ref array) {
    const std::string name = names_.of(array);
    if (array->as<Input>())
      return fmt::format("input {}: {}{}\n", name, array->type.str(),
                         array->rank() > 0 ? extents(array) : "");
    if (is_size({name, array}))
      return "";
    const Operation operation = operation_of(array);
    if (array->as<Generate>())
      return fmt::format("{} = generate({}, {})\n", name, extents(array), function(operation));

    std::vector<std::string> arguments;
    for (Ref operand : operation.arrays)
      arguments.push_back(names_.of(operand));
    if (operation.seed)
      arguments.push_back(expression(operation.seed));
    const auto *fold = array->as<Fold>();
    arguments.push_back(fold && fold->commutes ? fmt::format("commutative({})", function(operation))
                                               : function(operation));
    const auto *scan = array->as<Scan>();
    return fmt::format("{} = {}({}){}\n", name, operation_name(array->kind), join(arguments),
                       scan && scan->form == ScanForm::Total ? ".1" : "");
  }

  const Program &program_;
  Names names_;
};

} // namespace

std::string spell_literal(Primitive type, Bits bits) {
  if (type == Primitive::Bool)
    return bits != 0 ? "true" : "false";
  if (is_integer(type))
    return is_signed(type) ? std::to_string(as_int64(type, bits)) : std::to_string(bits);
  const double value = as_double(type, bits);
  if (std::isnan(value))
    return "nan";
  std::string text =
      type == Primitive::F64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
  if (text.find_first_of(".ei") == std::string::npos)
    text += ".0";
  return text;
}

llvm::DenseMap<Ref, std::string> array_names(const Program &program) {
  Names names(program);
  llvm::DenseMap<Ref, std::string> all;
  for (Ref array : arrays_of(program))
    all[array] = names.of(array);
  return all;
}

std::string print(const Program &program) { return ProgramPrinter(program).print(); }

} // namespace gridfold::ir
