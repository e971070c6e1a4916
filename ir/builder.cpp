#include <gridfold/ir/builder.h>

#include "ir/arithmetic.h"
#include "ir/op_table.h"
#include "ir/program.h"
#include "ir/text/reserved.h"
#include "ir/verifier.h"
#include "ir/walk.h"
#include "support/access.h"
#include "support/error.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>

#include <bit>
#include <cmath>
#include <limits>

namespace gridfold {

using ir::Direction;
using ir::Ref;
using ir::ScanForm;

const Type &Value::type() const { return node_->type; }
int Value::rank() const { return static_cast<int>(node_->rank()); }

struct Builder::State {
  ir::Program program{std::make_shared<ir::Module>(), {}, {}, {}};
  /// Inputs, sizes and outputs share one set of names, as they do in text.
  llvm::StringMap<Ref> names;
  unsigned variables = 0;

  ir::Module &module() const { return *program.module; }
  Value wrap(Ref node) const { return {program.module, node}; }
  Value make(ir::Kind kind) const { return wrap(module().make(std::move(kind))); }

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
    return ir::substitute(module(), scalar(operation, f(arguments)), [&](Ref variable) {
      const unsigned index = variable->as<ir::Variable>()->serial - first;
      if (index >= parameters.size())
        fail(ErrorKind::InvalidProgram,
             "{}: the function uses a parameter of another function; array operations do not nest",
             operation);
      return module().make(ir::Parameter{variable->type, index});
    });
  }

  /// Fills in the operands of a fold or a scan.
  template <class Combining>
  Combining combining(std::string_view name, Combining op, const Value &elements, const Value *seed,
                      const Function &f) {
    op.array = array(name, elements);
    op.seed = seed ? scalar(name, *seed) : nullptr;
    op.body = trace(name, {op.array->type, op.array->type}, f);
    return op;
  }

  Value fold(std::string_view name, const Value &elements, const Value *seed, const Function &f,
             Commutes commutes) {
    return make(
        combining(name, ir::Fold{nullptr, nullptr, nullptr, commutes == Commutes::Yes}, elements, seed, f));
  }

  Value scan(std::string_view name, Direction direction, ScanForm form, const Value &elements,
             const Value *seed, const Function &f) {
    return make(combining(name, ir::Scan{nullptr, nullptr, nullptr, direction, form}, elements, seed, f));
  }

  std::pair<Value, Value> with_prefixes(const Value &total) const {
    ir::Scan prefixes = *total.node_->as<ir::Scan>();
    prefixes.form = ScanForm::Exclusive;
    return {make(prefixes), total};
  }

  /// Gives `name` to `ref`. Returns false if it had that name already.
  bool claim(std::string_view role, const std::string &name, Ref ref) {
    const bool is_word = llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; });
    if (name.empty() || llvm::isDigit(name[0]) || !is_word)
      fail(ErrorKind::InvalidProgram,
           "{} '{}': a name is ASCII letters, digits and underscores, and starts with no digit", role, name);
    if (ir::is_reserved(name))
      fail(ErrorKind::InvalidProgram, "{} '{}': that is a reserved word", role, name);
    const auto [entry, added] = names.try_emplace(name, ref);
    if (entry->second != ref)
      fail(ErrorKind::InvalidProgram, "{} {}: that name is taken", role, name);
    return added;
  }
};

Builder::Builder() : state_(std::make_unique<State>()) {}
Builder::Builder(Builder &&) noexcept = default;
Builder &Builder::operator=(Builder &&) noexcept = default;
Builder::~Builder() = default;

Value Builder::size(const std::string &name) {
  Value size = state_->make(ir::Size{name});
  state_->claim("size", name, size.node_);
  return size;
}

Value Builder::input(const std::string &name, const Type &type, const std::vector<Value> &extents) {
  Value input = state_->make(ir::Input{name, type, state_->scalars("input", extents)});
  if (!state_->claim("input", name, input.node_))
    fail(ErrorKind::InvalidProgram, "input {}: that name is taken", name);
  state_->program.inputs.push_back(input.node_);
  return input;
}

void Builder::output(const std::string &name, const Value &value) {
  Ref array = state_->array("output", value);
  std::vector<ir::Output> &outputs = state_->program.outputs;
  // An input or a size may go out under its own name, once.
  Ref named = value.node_->as<ir::Size>() && state_->names.lookup(name) == value.node_ ? value.node_ : array;
  if (!state_->claim("output", name, named) &&
      llvm::any_of(outputs, [&](const ir::Output &other) { return other.name == name; }))
    fail(ErrorKind::InvalidProgram, "output {}: that name is taken", name);
  outputs.push_back({name, array});
}

void Builder::allow_fast_math() { state_->program.fast_math = true; }

Program Builder::finish() const {
  ir::Program program = ir::copy(state_->program);
  program.sizes = ir::find_sizes(program);
  ir::verify(program);
  return detail::Access::wrap<Program>(std::make_shared<const ir::Program>(std::move(program)));
}

Value Builder::boolean(bool value) { return state_->constant(Primitive::Bool, value ? 1 : 0); }

Value Builder::integer(Primitive type, std::int64_t value) {
  return state_->integer(type, Primitive::I64, value);
}

Value Builder::unsigned_integer(Primitive type, std::uint64_t value) {
  return state_->integer(type, Primitive::U64, value);
}

Value Builder::real(Primitive type, double value) {
  if (!ir::is_float(type))
    fail(ErrorKind::InvalidProgram, "constant: {} is a float, but the type is {}", value, ir::name_of(type));
  const ir::Bits rounded = ir::convert(Primitive::F64, type, std::bit_cast<ir::Bits>(value));
  if (std::isfinite(value) && std::isinf(ir::as_double(type, rounded)))
    fail(ErrorKind::InvalidProgram, "constant: {} does not fit {}", value, ir::name_of(type));
  return state_->constant(type, rounded);
}

// A negated or cast constant becomes a constant, because that is how text spells `-1` and `f32(0.5)`.

Value Builder::apply(Op op, const std::vector<Value> &operands) {
  Value result = state_->make(ir::Apply{op, state_->scalars(ir::info(op).name, operands)});
  if (const auto *constant = result.node_->operands[0]->as<ir::Constant>(); constant && op == Op::Neg)
    return state_->constant(constant->type, ir::compute(op, constant->type, constant->bits));
  return result;
}

Value Builder::cast(Primitive to, const Value &value) {
  Ref operand = state_->scalar("cast", value);
  if (const auto *constant = operand->as<ir::Constant>())
    return state_->constant(to, ir::convert(constant->type, to, constant->bits));
  return state_->make(ir::Cast{to, operand});
}

Value Builder::bitcast(Primitive to, const Value &value) {
  return state_->make(ir::Cast{to, state_->scalar("bitcast", value), true});
}

Value Builder::tuple(const std::vector<Value> &fields) {
  return state_->make(ir::Tuple{state_->scalars("tuple", fields)});
}

Value Builder::field(const Value &tuple, int index) {
  return state_->make(ir::Field{state_->scalar("field", tuple), static_cast<unsigned>(index)});
}

Value Builder::index(const Value &array, const std::vector<Value> &indices) {
  if (array.rank() == 0 && indices.empty())
    return state_->wrap(state_->scalar("index", array));
  return state_->make(ir::Index{state_->array("index", array), state_->scalars("index", indices)});
}

Value Builder::extent(const Value &array, int axis) {
  Ref node = state_->node("extent", array);
  if (axis < 0 || axis >= array.rank())
    fail(ErrorKind::InvalidProgram, "extent: an array of rank {} has no axis {}", array.rank(), axis);
  return state_->wrap(node->shape[static_cast<std::size_t>(axis)]);
}

Value Builder::generate(const std::vector<Value> &extents, const Function &f) {
  ir::Refs shape = state_->scalars("generate", extents);
  Ref body = state_->trace("generate", std::vector<Type>(extents.size(), Primitive::I64), f);
  return state_->make(ir::Generate{std::move(shape), body});
}

Value Builder::map(const std::vector<Value> &arrays, const Function &f) {
  if (arrays.empty())
    fail(ErrorKind::InvalidProgram, "map: needs at least one array");
  if (f && llvm::all_of(arrays, [](const Value &array) { return array.rank() == 0; }))
    return state_->wrap(state_->scalar("map", f(arrays)));
  ir::Map map{{}, nullptr};
  std::vector<Type> parameters;
  for (const Value &array : arrays) {
    map.arrays.push_back(state_->array("map", array));
    parameters.push_back(array.type());
  }
  map.body = state_->trace("map", parameters, f);
  return state_->make(std::move(map));
}

Value Builder::fold(const Value &array, const Value &seed, const Function &f, Commutes commutes) {
  return state_->fold("fold", array, &seed, f, commutes);
}

Value Builder::fold1(const Value &array, const Function &f, Commutes commutes) {
  return state_->fold("fold1", array, nullptr, f, commutes);
}

Value Builder::scanl(const Value &array, const Value &seed, const Function &f) {
  return state_->scan("scanl", Direction::Left, ScanForm::Full, array, &seed, f);
}

Value Builder::scanr(const Value &array, const Value &seed, const Function &f) {
  return state_->scan("scanr", Direction::Right, ScanForm::Full, array, &seed, f);
}

Value Builder::prescanl(const Value &array, const Value &seed, const Function &f) {
  return state_->scan("prescanl", Direction::Left, ScanForm::Exclusive, array, &seed, f);
}

Value Builder::prescanr(const Value &array, const Value &seed, const Function &f) {
  return state_->scan("prescanr", Direction::Right, ScanForm::Exclusive, array, &seed, f);
}

Value Builder::postscanl(const Value &array, const Value &seed, const Function &f) {
  return state_->scan("postscanl", Direction::Left, ScanForm::Inclusive, array, &seed, f);
}

Value Builder::postscanr(const Value &array, const Value &seed, const Function &f) {
  return state_->scan("postscanr", Direction::Right, ScanForm::Inclusive, array, &seed, f);
}

Value Builder::scanl1(const Value &array, const Function &f) {
  return state_->scan("scanl1", Direction::Left, ScanForm::Inclusive, array, nullptr, f);
}

Value Builder::scanr1(const Value &array, const Function &f) {
  return state_->scan("scanr1", Direction::Right, ScanForm::Inclusive, array, nullptr, f);
}

std::pair<Value, Value> Builder::scanl_total(const Value &array, const Value &seed, const Function &f) {
  return state_->with_prefixes(
      state_->scan("scanl_total", Direction::Left, ScanForm::Total, array, &seed, f));
}

std::pair<Value, Value> Builder::scanr_total(const Value &array, const Value &seed, const Function &f) {
  return state_->with_prefixes(
      state_->scan("scanr_total", Direction::Right, ScanForm::Total, array, &seed, f));
}

} // namespace gridfold
