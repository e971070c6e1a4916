#include "ir/operations/builder_state.h"

#include "ir/evaluator.h"
#include "ir/loop_shapes.h"
#include "ir/op_table.h"
#include "ir/operations/array_literals.h"
#include "ir/operations/indices.h"
#include "ir/shapes.h"
#include "ir/tuples.h"
#include "ir/verifier.h"
#include "support/access.h"

namespace gridfold {

using ir::Direction;
using ir::Ref;
using ir::ScanForm;

namespace {

/// Tuples add, subtract and multiply as vectors do. The core sees only their leaves, so a float among them
/// still counts as a sum.
bool is_leafwise(Op op, const ir::Refs &operands) {
  return (op == Op::Add || op == Op::Sub || op == Op::Mul) && operands.size() == 2 &&
         operands[0]->type.is_tuple() && operands[0]->type == operands[1]->type;
}

Ref apply_to_leaves(ir::Module &module, Op op, Ref a, Ref b) {
  ir::Refs leaves = ir::split_into_leaves(module, a);
  const ir::Refs others = ir::split_into_leaves(module, b);
  for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf)
    leaves[leaf] = module.apply(op, {leaves[leaf], others[leaf]});
  return ir::join_leaves(module, a->type, leaves);
}

} // namespace

const Type &Value::type() const { return node_->type; }
int Value::rank() const { return static_cast<int>(node_->rank()); }

std::optional<std::int64_t> Value::constant() const {
  // A loop is left for the run, since it might never end.
  const auto is_arithmetic = [](Ref node) {
    return node->as<ir::Constant>() || node->as<ir::Apply>() || node->as<ir::Cast>() ||
           node->as<ir::Tuple>() || node->as<ir::Field>();
  };
  if (node_->is_array || node_->type != Primitive::I64 ||
      !llvm::all_of(ir::scalar_nodes(node_), is_arithmetic))
    return std::nullopt;
  const ir::Environment nothing;
  ir::Bits bits = 0;
  if (ir::Evaluator(node_, {}, nothing)({}, bits) != ir::Fault::None)
    return std::nullopt;
  return static_cast<std::int64_t>(bits);
}

bool Value::depends_on_data() const { return node_->is_array || !ir::is_fixed(node_); }

Builder::Builder() : state_(std::make_unique<detail::BuilderState>()) {}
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
  for (Ref source : ir::indexed_arrays(input.node_->shape))
    if (!ir::is_integer_input(source))
      fail(ErrorKind::InvalidProgram,
           "input {}: an extent reads the data of {}; an input's may use only constants, sizes and integer "
           "scalar inputs",
           name, ir::operation_name(source));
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

void Builder::set_line(int line) { state_->module().line = {static_cast<unsigned>(std::max(line, 0))}; }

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
  const ir::Refs scalars = state_->scalars(ir::info(op).name, operands);
  if (is_leafwise(op, scalars)) {
    state_->check_size();
    return state_->wrap(apply_to_leaves(state_->module(), op, scalars[0], scalars[1]));
  }
  Value result = state_->make(ir::Apply{op, scalars});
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
  ir::Index read{state_->array("index", array), {}};
  for (Ref position : state_->scalars("index", indices))
    read.indices.push_back(state_->scalar("index", ir::as_index(*this, "index", state_->wrap(position))));
  const Value element = state_->make(read);
  Ref known = ir::literal_element(*state_, read);
  return known ? state_->wrap(known) : element;
}

Value Builder::extent(const Value &array, int axis) {
  Ref node = state_->node("extent", array);
  return state_->wrap(node->shape[ir::checked_axis("extent", axis, array.rank())]);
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

Value Builder::fold(const Value &array, const Value &seed, const Function &f, Commutes commutes, int axis) {
  return state_->fold("fold", {array, axis}, &seed, f, commutes);
}

Value Builder::fold1(const Value &array, const Function &f, Commutes commutes, int axis) {
  return state_->fold("fold1", {array, axis}, nullptr, f, commutes);
}

Value Builder::scanl(const Value &array, const Value &seed, const Function &f, int axis) {
  return state_->scan("scanl", Direction::Left, ScanForm::Full, {array, axis}, &seed, f);
}

Value Builder::scanr(const Value &array, const Value &seed, const Function &f, int axis) {
  return state_->scan("scanr", Direction::Right, ScanForm::Full, {array, axis}, &seed, f);
}

Value Builder::prescanl(const Value &array, const Value &seed, const Function &f, int axis) {
  return state_->scan("prescanl", Direction::Left, ScanForm::Exclusive, {array, axis}, &seed, f);
}

Value Builder::prescanr(const Value &array, const Value &seed, const Function &f, int axis) {
  return state_->scan("prescanr", Direction::Right, ScanForm::Exclusive, {array, axis}, &seed, f);
}

Value Builder::postscanl(const Value &array, const Value &seed, const Function &f, int axis) {
  return state_->scan("postscanl", Direction::Left, ScanForm::Inclusive, {array, axis}, &seed, f);
}

Value Builder::postscanr(const Value &array, const Value &seed, const Function &f, int axis) {
  return state_->scan("postscanr", Direction::Right, ScanForm::Inclusive, {array, axis}, &seed, f);
}

Value Builder::scanl1(const Value &array, const Function &f, int axis) {
  return state_->scan("scanl1", Direction::Left, ScanForm::Inclusive, {array, axis}, nullptr, f);
}

Value Builder::scanr1(const Value &array, const Function &f, int axis) {
  return state_->scan("scanr1", Direction::Right, ScanForm::Inclusive, {array, axis}, nullptr, f);
}

std::pair<Value, Value> Builder::scanl_total(const Value &array, const Value &seed, const Function &f,
                                             int axis) {
  return state_->scan_with_total("scanl_total", Direction::Left, {array, axis}, seed, f);
}

std::pair<Value, Value> Builder::scanr_total(const Value &array, const Value &seed, const Function &f,
                                             int axis) {
  return state_->scan_with_total("scanr_total", Direction::Right, {array, axis}, seed, f);
}

Value Builder::loop(const Value &initial, const Function &condition, const Function &step) {
  if (!condition || !step)
    fail(ErrorKind::InvalidProgram, "loop: a function is empty");
  Ref first = state_->scalar("loop", initial);
  const unsigned depth = state_->loops;
  const std::array carried{state_->make(ir::Carried{first->type, depth})};
  const llvm::SaveAndRestore<unsigned> inside(state_->loops, depth + 1);
  Ref test = state_->scalar("loop", condition(carried));
  return state_->make(ir::Loop{first, test, state_->scalar("loop", step(carried)), depth});
}

std::vector<Value>
Builder::while_loop(const std::vector<Value> &initial, const Function &condition,
                    const std::function<std::vector<Value>(std::span<const Value>)> &step) {
  if (initial.empty() || !condition || !step)
    fail(ErrorKind::InvalidProgram, "while: needs at least one value, and two functions");
  ir::While loop{{}, nullptr, {}, state_->whiles, 0};
  for (const Value &value : initial)
    loop.initial.push_back(state_->array("while", value));
  const llvm::SaveAndRestore<unsigned> inside(state_->whiles, loop.depth + 1);
  std::vector<unsigned> varying(initial.size());
  // `extent_on` makes the node for an axis that varies.
  const auto extents_of = [&](unsigned index, const auto &extent_on) {
    ir::Refs extents = loop.initial[index]->shape;
    for (unsigned axis = 0; axis < extents.size(); ++axis)
      if (((varying[index] >> axis) & 1) != 0)
        extents[axis] = state_->scalar("while", state_->make(extent_on(axis)));
    return extents;
  };
  // Only a step shows which extents vary, and it must then be traced again with those unknown.
  for (std::vector<unsigned> assumed; assumed != varying;) {
    assumed = varying;
    std::vector<Value> values;
    for (unsigned i = 0; i < initial.size(); ++i) {
      const auto extent_on = [&](unsigned axis) {
        return ir::State{Primitive::I64, {}, loop.depth, i, axis};
      };
      values.push_back(
          state_->make(ir::State{loop.initial[i]->type, extents_of(i, extent_on), loop.depth, i}));
    }
    loop.condition = state_->scalar("while", condition(values));
    loop.step.clear();
    for (const Value &value : step(values))
      loop.step.push_back(state_->array("while", value));
    state_->make(loop); // Checks the step's types and ranks.
    for (unsigned i = 0; i < initial.size(); ++i)
      varying[i] |= ir::varying_axes(loop, i);
  }
  std::vector<Value> results;
  for (; loop.index < initial.size(); ++loop.index) {
    ir::While result = loop;
    if (varying[loop.index] != 0)
      result.extents = extents_of(loop.index, [&](unsigned axis) {
        return ir::While{loop.initial, loop.condition, loop.step, loop.depth, loop.index, axis};
      });
    results.push_back(state_->make(std::move(result)));
  }
  return results;
}

Value Builder::cond(const Value &condition, const Value &taken, const Value &otherwise) {
  ir::Cond cond{
      state_->scalar("cond", condition), state_->array("cond", taken), state_->array("cond", otherwise), {}};
  // Working out a side's extent may need that side's data, so an extent is chosen in the same lazy way.
  for (const auto &[a, b] : llvm::zip(cond.taken->shape, cond.otherwise->shape))
    cond.extents.push_back(
        a == b ? a : state_->scalar("cond", this->cond(condition, state_->wrap(a), state_->wrap(b))));
  return state_->make(std::move(cond));
}

} // namespace gridfold
