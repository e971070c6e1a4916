// What a Builder is, and how its values become nodes.
#pragma once

#include <gridfold/ir/builder.h>

#include "ir/arithmetic.h"
#include "ir/operations/axes.h"
#include "ir/operations/widening.h"
#include "ir/program.h"
#include "ir/reserved.h"
#include "ir/walk.h"
#include "support/error.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Support/SaveAndRestore.h>

#include <bit>
#include <cmath>
#include <limits>

namespace gridfold {

struct detail::BuilderState {
  using Ref = ir::Ref;
  using Direction = ir::Direction;
  using ScanForm = ir::ScanForm;

  ir::Program program{std::make_shared<ir::Module>(), {}, {}, {}};
  /// Inputs, sizes and outputs share one set of names, as they do in text.
  llvm::StringMap<Ref> names;
  /// The elements of each array literal, in row-major order.
  llvm::DenseMap<Ref, ir::Refs> literals;
  unsigned variables = 0;
  /// The loops of each kind that are being built.
  unsigned loops = 0;
  unsigned whiles = 0;

  ir::Module &module() const { return *program.module; }
  Value wrap(Ref node) const { return {program.module, node}; }

  void check_size() const {
    if (module().size() >= ir::max_nodes)
      fail(ErrorKind::InvalidProgram, "program: it may have at most {} nodes", ir::max_nodes);
  }

  Value make(ir::Kind kind) const {
    check_size();
    return wrap(module().make(std::move(kind)));
  }

  /// All NaN constants are one NaN, which is the one that text can spell.
  Value constant(Primitive type, ir::Bits bits) const {
    if (ir::is_float(type) && std::isnan(ir::as_double(type, bits)))
      bits = ir::convert(Primitive::F64, type,
                         std::bit_cast<ir::Bits>(std::numeric_limits<double>::quiet_NaN()));
    return wrap(module().constant(type, bits));
  }

  template <class Integer> Value integer(Primitive type, Primitive from, Integer value) const {
    const auto bits = static_cast<ir::Bits>(value);
    const ir::Bits converted = ir::convert(from, type, bits);
    const bool keeps_sign =
        ir::is_signed(type) == ir::is_signed(from) || static_cast<std::int64_t>(bits) >= 0;
    if (type == Primitive::Bool ||
        (ir::is_integer(type) ? !keeps_sign || ir::convert(type, from, converted) != bits
                              : std::isinf(ir::as_double(type, converted))))
      fail(ErrorKind::InvalidProgram, "constant: {} does not fit {}", value, ir::name_of(type));
    return constant(type, converted);
  }

  Ref node(std::string_view operation, const Value &value) const {
    if (value.module_ != program.module)
      fail(ErrorKind::InvalidProgram, "{}: got a value that belongs to another program", operation);
    return value.node_;
  }

  Ref scalar(std::string_view operation, const Value &value) const {
    Ref ref = node(operation, value);
    if (ref->rank() != 0)
      fail(ErrorKind::InvalidProgram,
           "{}: needs a scalar, but got an array of rank {}; index it, or map over it", operation,
           ref->rank());
    // A computed scalar stays an expression, so that a conditional guards it like any other.
    if (const auto *generate = ref->as<ir::Generate>())
      return generate->body;
    return ref->is_array ? module().make(ir::Index{ref, {}}) : ref;
  }

  ir::Refs scalars(std::string_view operation, const std::vector<Value> &values) const {
    ir::Refs refs;
    for (const Value &value : values)
      refs.push_back(scalar(operation, value));
    return refs;
  }

  Ref array(std::string_view operation, const Value &value) const {
    Ref ref = node(operation, value);
    if (ref->is_open)
      fail(ErrorKind::InvalidProgram,
           "{}: needs an array, but got a value that depends on a function's parameter", operation);
    if (const auto *index = ref->as<ir::Index>(); index && index->indices.empty())
      return index->array;
    return ref->is_array ? ref : module().make(ir::Generate{{}, ref});
  }

  /// Calls `f` on fresh variables, and turns them into numbered parameters.
  Ref trace(std::string_view operation, const std::vector<Type> &parameters, const Function &f) {
    if (!f)
      fail(ErrorKind::InvalidProgram, "{}: the function is empty", operation);
    const unsigned first = variables;
    std::vector<Value> arguments;
    arguments.reserve(parameters.size());
    for (const Type &type : parameters)
      arguments.push_back(make(ir::Variable{type, variables++}));
    // Any arrays that a user's function makes are no part of a derived operation.
    const llvm::SaveAndRestore<std::string_view> origin(module().origin, {});
    return ir::substitute(module(), scalar(operation, f(arguments)), [&](Ref variable) {
      const unsigned index = variable->as<ir::Variable>()->serial - first;
      if (index >= parameters.size())
        fail(ErrorKind::InvalidProgram,
             "{}: the function uses a parameter of another function; array operations do not nest",
             operation);
      return module().make(ir::Parameter{variable->type, index});
    });
  }

  /// What a fold or a scan runs over.
  struct Rows {
    const Value &elements;
    std::int64_t axis = -1;
    const Value *offsets = nullptr;
  };

  /// Fills in the operands of a fold or a scan.
  template <class Combining>
  Combining combining(std::string_view name, Combining op, const Rows &rows, const Value *seed,
                      const Function &f) {
    op.array = ir::with_axis_last(module(), name, array(name, rows.elements), rows.axis);
    op.offsets = rows.offsets ? array(name, *rows.offsets) : nullptr;
    op.seed = seed ? scalar(name, *seed) : nullptr;
    op.body = trace(name, {op.array->type, op.array->type}, f);
    return op;
  }

  /// A result that still has the axis gets it back in its place.
  template <class Combining>
  Value accumulate(std::string_view name, const Combining &op, std::int64_t axis) const {
    check_size();
    Ref result = ir::make_accumulating(module(), op);
    const bool keeps_axis = result->rank() == op.array->rank();
    return wrap(keeps_axis ? ir::with_last_axis_at(module(), name, result, axis) : result);
  }

  Value fold(std::string_view name, const Rows &rows, const Value *seed, const Function &f,
             Commutes commutes) {
    const ir::Fold op{nullptr, nullptr, nullptr, commutes == Commutes::Yes};
    return accumulate(name, combining(name, op, rows, seed, f), rows.axis);
  }

  Value scan(std::string_view name, Direction direction, ScanForm form, const Rows &rows, const Value *seed,
             const Function &f) {
    const ir::Scan op{nullptr, nullptr, nullptr, direction, form};
    return accumulate(name, combining(name, op, rows, seed, f), rows.axis);
  }

  /// The exclusive scan, and the total.
  std::pair<Value, Value> scan_with_total(std::string_view name, Direction direction, const Rows &rows,
                                          const Value &seed, const Function &f) {
    ir::Scan op =
        combining(name, ir::Scan{nullptr, nullptr, nullptr, direction, ScanForm::Total}, rows, &seed, f);
    const Value total = accumulate(name, op, rows.axis);
    op.form = ScanForm::Exclusive;
    return {accumulate(name, op, rows.axis), total};
  }

  static void check_name(std::string_view role, const std::string &name) {
    const bool is_word = llvm::all_of(name, ir::is_word_character);
    if (name.empty() || llvm::isDigit(name[0]) || !is_word)
      fail(ErrorKind::InvalidProgram,
           "{} '{}': a name is ASCII letters, digits and underscores, and starts with no digit", role, name);
    if (ir::is_reserved(name) || name == ir::wildcard)
      fail(ErrorKind::InvalidProgram, "{} '{}': that is a reserved word", role, name);
  }

  /// Gives `name` to `ref`. Returns false if it had that name already.
  bool claim(std::string_view role, const std::string &name, Ref ref) {
    check_name(role, name);
    const auto [entry, added] = names.try_emplace(name, ref);
    if (entry->second != ref)
      fail(ErrorKind::InvalidProgram, "{} {}: that name is taken", role, name);
    return added;
  }
};

} // namespace gridfold
