#include "codegen/cpu/lane_writer.h"

#include "codegen/cpu/casts.h"
#include "codegen/cpu/frame.h"
#include "codegen/cpu/scalar_ops.h"
#include "ir/arithmetic.h"
#include "ir/op_table.h"
#include "support/error.h"
#include "support/overloaded.h"

namespace gridfold::codegen::cpu {
namespace {

using Form = Lanes::Form;

bool is_uniform(const Lanes &lanes) { return lanes.form == Form::Uniform; }

std::optional<std::int64_t> step_of(const Lanes &lanes) { return is_uniform(lanes) ? 0 : lanes.known_step; }

std::optional<ir::Bits> constant_bits(ir::Ref node) {
  const auto *constant = node->as<ir::Constant>();
  return constant ? std::optional(constant->bits) : std::nullopt;
}

/// An `i32` is below this, without sign, just if it is below `bound` once it is widened.
Register narrow_bound(Assembly &code, const Register &bound) {
  constexpr ir::Bits half = ir::Bits{1} << 31;
  return code.hoisted([&] {
    const Register fits = code.compare("ult", code.binary("add", bound, half), 2 * half);
    return code.convert("trunc", code.select(fits, bound, code.like(bound, half)), integer(32));
  });
}

/// Compares lanes that rise or fall by 1 with 0, with no need of 64 bits for each.
Register meets_zero(Assembly &code, const Lanes &gap, int lanes, Op test) {
  const Register which = code.binary("mul", gap.value, -*gap.known_step);
  const Register bounded = code.select(code.compare("ult", which, lanes), which, code.like(which, lanes));
  return code.compare(ir::info(test).name, code.splat(code.convert("trunc", bounded, integer(32)), lanes),
                      code.from_lanes(lanes, [&](int i) { return code.constant(integer(32), i); }));
}

} // namespace

LaneWriter::LaneWriter(Assembly &code, const analysis::Kernel &kernel, const Processor &processor,
                       const Travel &travel, int lanes, Register element)
    : code_(code), processor_(processor), travel_(travel), lanes_(lanes), element_(std::move(element)) {
  // The Value of a scalar follows its pointer, which on the host is never null.
  for (std::size_t i = 0; i < kernel.arguments.size(); ++i)
    arguments_.try_emplace({kernel.arguments[i].leaf.array, kernel.arguments[i].leaf.index}, i);
}

std::size_t LaneWriter::number_of(const analysis::Leaf &leaf) const {
  const auto found = arguments_.find({leaf.array, leaf.index});
  if (found == arguments_.end())
    internal_error("kernel code uses what is not among its arguments");
  return found->second;
}

Register LaneWriter::argument(const analysis::Leaf &leaf, Scalar scalar) {
  const Register number = code_.number(static_cast<std::int64_t>(number_of(leaf)));
  return code_.hoisted([&] {
    const Register words = code_.member(offsetof(Frame, arguments), pointer);
    return code_.load(scalar, 1, code_.address(words, integer(64), number));
  });
}

Register LaneWriter::slot_address(std::size_t column, Primitive type, const Register &slot, int spacing) {
  const Register start = code_.hoisted([&] {
    const Register columns = code_.member(offsetof(Frame, columns), pointer);
    const Register base = code_.load(
        pointer, 1, code_.address(columns, pointer, code_.number(static_cast<std::int64_t>(column))));
    return code_.address(base, in_memory(type), slot);
  });
  return code_.address(start, in_memory(type), code_.binary("mul", element_, spacing));
}

Register LaneWriter::from_memory(const Register &stored, Primitive type) {
  return type == Primitive::Bool ? code_.compare("ne", stored, 0) : stored;
}

Register LaneWriter::reversed(const Register &vector) {
  return code_.shuffle(vector, vector, lanes_, [&](int i) { return lanes_ - 1 - i; });
}

Register LaneWriter::spread(const Lanes &lanes) {
  if (lanes.form == Form::Varying || lanes_ == 1)
    return lanes.value;
  if (is_uniform(lanes))
    return code_.hoisted([&] { return code_.splat(lanes.value, lanes_); });
  const Register distances = code_.hoisted(
      [&] { return code_.from_lanes(lanes_, [&](int i) { return code_.binary("mul", lanes.step, i); }); });
  return code_.binary("add", code_.splat(lanes.value, lanes_), distances);
}

Register LaneWriter::lane_of(const Lanes &lanes, int which) {
  if (lanes.form == Form::Affine)
    return code_.binary("add", lanes.value,
                        code_.hoisted([&] { return code_.binary("mul", lanes.step, which); }));
  return code_.lane(lanes.value, which);
}

Register LaneWriter::step_in(const Stride &stride) {
  return stride.member ? code_.member(*stride.member, integer(64)) : code_.number(stride.known);
}

Register LaneWriter::start_of(std::size_t member, const Stride &row) {
  return code_.hoisted([&] {
    const Register start = code_.member(member, integer(64));
    return travel_.shift == 0 ? start
                              : code_.binary("add", start, code_.binary("mul", step_in(row), travel_.shift));
  });
}

Lanes LaneWriter::counter(std::size_t member, const Stride &stride, const Stride &row) {
  const Register start = start_of(member, row);
  if (!stride.member && stride.known == 0)
    return {Form::Uniform, start};
  const Register step = step_in(stride);
  return {Form::Affine, code_.binary("add", start, code_.binary("mul", element_, step)), step,
          stride.member ? std::nullopt : std::optional(stride.known)};
}

Register LaneWriter::accumulator(const ir::Formal &formal) {
  using enum Travel::Slots;
  const bool is_first = formal.role == ir::Formal::Role::First;
  if (travel_.slots == Flags)
    return running_count(formal.which, !is_first);
  const Register &slot = is_first || travel_.slots == Climb ? code_.first : code_.second;
  const Scalar stored = in_memory(formal.type);
  if (travel_.slots == Combine || (travel_.slots == Descend && is_first))
    return code_.load(stored, lanes_, slot_address(formal.which, formal.type, slot));
  const int parity = travel_.slots == Climb && !is_first ? 1 : 0;
  const Register address = slot_address(formal.which, formal.type, slot, 2);
  const Register low = code_.load(stored, lanes_, address);
  const Register high = code_.load(stored, lanes_, code_.address(address, stored, code_.number(lanes_)));
  return code_.shuffle(low, high, lanes_, [&](int i) { return (2 * i) + parity; });
}

Lanes LaneWriter::formal(const ir::Formal &formal) {
  using enum ir::Formal::Role;
  switch (formal.role) {
  case Position: return counter(offsetof(Frame, position), travel_.position, travel_.row);
  case Coordinate:
    return counter(offsetof(Frame, coordinates) + (formal.which * sizeof(std::int64_t)),
                   {formal.which == travel_.axis ? travel_.direction : 0},
                   {formal.which == travel_.row_axis ? 1 : 0});
  case Segment: return counter(offsetof(Frame, segment), travel_.segment);
  case End: return counter(offsetof(Frame, end), travel_.end);
  case Any:
    return {Form::Uniform, code_.hoisted([&] {
              return code_.compare("ne", code_.member(offsetof(Frame, any), integer(64)), 0);
            })};
  case First:
  case Second: return {Form::Varying, from_memory(accumulator(formal), formal.type)};
  }
  internal_error("unknown formal parameter");
}

std::optional<Lanes> LaneWriter::affine(const ir::Apply &apply, llvm::ArrayRef<Lanes> operands) {
  const auto uniforms = llvm::count_if(operands, is_uniform);
  const bool is_linear = apply.op == Op::Add || apply.op == Op::Sub || (apply.op == Op::Mul && uniforms == 1);
  if (!is_linear || uniforms == 2 ||
      llvm::any_of(operands, [](const Lanes &each) { return each.form == Form::Varying; }))
    return std::nullopt;
  // A product scales the step, and a sum adds two.
  std::array<Register, 2> steps;
  std::array<std::optional<ir::Bits>, 2> known;
  for (std::size_t i = 0; i < 2; ++i) {
    const Lanes &operand = operands[i];
    const bool scales = is_uniform(operand) && apply.op == Op::Mul;
    const Register &fixed = scales ? operand.value : code_.number(0);
    steps[i] = is_uniform(operand) ? fixed : operand.step;
    known[i] = scales ? constant_bits(apply.operands[i]) : std::optional<ir::Bits>(step_of(operand));
  }
  const std::string_view name = ir::info(apply.op).name;
  Lanes made{Form::Affine, code_.binary(name, operands[0].value, operands[1].value),
             code_.hoisted([&] { return code_.binary(name, steps[0], steps[1]); })};
  if (known[0] && known[1])
    made.known_step =
        static_cast<std::int64_t>(ir::compute(apply.op, Primitive::I64, *known[0], *known[1], 0));
  return made;
}

Lanes LaneWriter::in_each_lane(llvm::ArrayRef<Lanes> operands,
                               llvm::function_ref<Register(llvm::ArrayRef<Register>)> compute) {
  const bool is_once = llvm::all_of(operands, is_uniform);
  llvm::SmallVector<Register, 3> registers;
  for (const Lanes &operand : operands)
    registers.push_back(is_once ? operand.value : spread(operand));
  if (is_once)
    return {Form::Uniform, code_.hoisted([&] { return compute(registers); })};
  return {Form::Varying, compute(registers)};
}

Lanes LaneWriter::apply(const ir::Apply &applied, llvm::ArrayRef<Lanes> operands) {
  if (std::optional<Lanes> linear = affine(applied, operands))
    return *linear;
  const Primitive type = applied.operands[0]->type.primitive();
  if (applied.op == Op::Lt && type == Primitive::U64 && operands[0].narrow && is_uniform(operands[1]))
    return {Form::Varying, code_.compare("ult", *operands[0].narrow,
                                         spread({Form::Uniform, narrow_bound(code_, operands[1].value)}))};
  if (lanes_ > 1 && (applied.op == Op::Eq || applied.op == Op::Ne))
    if (const std::optional<Lanes> gap = affine({Op::Sub, applied.operands}, operands);
        gap && gap->known_step && (*gap->known_step == 1 || *gap->known_step == -1))
      return {Form::Varying, meets_zero(code_, *gap, lanes_, applied.op)};
  Lanes made = in_each_lane(operands, [&](llvm::ArrayRef<Register> registers) {
    return write_op(code_, processor_, applied.op, type, registers);
  });
  if (lanes_ == 1 || is_uniform(made) || made.value.scalar != integer(64))
    return made;
  if (applied.op == Op::Select && operands[1].known_step == 1 &&
      constant_bits(applied.operands[2]) == ~ir::Bits{0})
    made.window = {operands[1].value, spread(operands[0])};
  find_usual(made, applied, operands);
  return made;
}

Lanes LaneWriter::cast(const ir::Cast &cast, const Lanes &operand) {
  const Primitive from = cast.operand->type.primitive();
  const auto convert = [&code = code_, cast, from](const Register &value) {
    return cast.bitwise ? code.convert("bitcast", value, in_register(cast.to))
                        : write_cast(code, value, from, cast.to);
  };
  Lanes made = in_each_lane(operand, [&](llvm::ArrayRef<Register> value) { return convert(value[0]); });
  if (lanes_ == 1 || operand.form != Form::Varying || !ir::is_integer(from) || !ir::is_integer(cast.to))
    return made;
  if (operand.reread)
    made.reread = [convert, reread = operand.reread](int lane) { return convert(reread(lane)); };
  if (size_of(cast.to) == sizeof(std::int64_t))
    made.narrow = from == Primitive::I32 ? operand.value : operand.narrow;
  return made;
}

Lanes LaneWriter::evaluate(ir::Ref node, llvm::function_ref<Lanes(ir::Ref)> of) {
  const auto uniform = [](Register value) { return Lanes{Form::Uniform, std::move(value)}; };
  return std::visit(
      Overloaded{
          [&](const ir::Constant &constant) {
            return uniform(code_.constant(in_register(constant.type), constant.bits));
          },
          [&](const ir::Size &) { return uniform(argument({node, 0}, integer(64))); },
          [&](const ir::OutOfRange &fault) { return uniform(code_.constant(integer(32), fault.code)); },
          [&](const ir::Formal &given) { return formal(given); },
          [&](const ir::Load &read) {
            return load(read, read.offset ? of(read.offset) : uniform(code_.number(0)));
          },
          [&](const ir::Apply &applied) {
            llvm::SmallVector<Lanes, 3> operands;
            for (ir::Ref operand : applied.operands)
              operands.push_back(of(operand));
            return apply(applied, operands);
          },
          [&](const ir::Cast &converted) { return cast(converted, of(converted.operand)); },
          []<class T>(const T &) -> Lanes {
            static_assert(ir::ArrayKind<T> ||
                          llvm::is_one_of<T, ir::Parameter, ir::Variable, ir::Tuple, ir::Field, ir::Index,
                                          ir::Carried, ir::Loop, ir::ForeignScalar>::value);
            internal_error("a node has no value in a lane");
          },
      },
      node->kind);
}

} // namespace gridfold::codegen::cpu
