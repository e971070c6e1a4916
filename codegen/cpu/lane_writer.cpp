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

Lanes LaneWriter::counter(std::size_t member, const Stride &stride, std::int64_t shift) {
  const Register start =
      code_.hoisted([&] { return code_.binary("add", code_.member(member, integer(64)), shift); });
  if (!stride.member && stride.known == 0)
    return {Form::Uniform, start};
  const Register step =
      stride.member ? code_.member(*stride.member, integer(64)) : code_.number(stride.known);
  return {Form::Affine, code_.binary("add", start, code_.binary("mul", element_, step)), step,
          stride.member ? std::nullopt : std::optional(stride.known)};
}

Register LaneWriter::accumulator(const ir::Formal &formal) {
  using enum Travel::Slots;
  const bool is_first = formal.role == ir::Formal::Role::First;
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
  case Position: return counter(offsetof(Frame, position), travel_.position, travel_.shift);
  case Coordinate:
    return counter(offsetof(Frame, coordinates) + (formal.which * sizeof(std::int64_t)),
                   {formal.which == travel_.axis ? travel_.direction : 0},
                   formal.which == travel_.row_axis ? travel_.shift : 0);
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
  Lanes made = in_each_lane(operands, [&](llvm::ArrayRef<Register> registers) {
    return write_op(code_, processor_, applied.op, applied.operands[0]->type.primitive(), registers);
  });
  if (lanes_ > 1 && applied.op == Op::Select && operands[1].known_step == 1 &&
      constant_bits(applied.operands[2]) == ~ir::Bits{0})
    made.window = {operands[1].value, spread(operands[0])};
  return made;
}

Register LaneWriter::gather(const ir::Load &load, const Register &base, const Register &offsets) {
  const Scalar stored = in_memory(analysis::Leaf{load.array, load.leaf}.type());
  // The addresses are worked out for all lanes at once.
  const auto in_all = [&](const Register &address) {
    return code_.hoisted([&] { return code_.splat(address, offsets.lanes); });
  };
  Register addresses = offsets;
  if (load.guarded)
    addresses = code_.select(code_.compare("slt", offsets, 0), in_all(code_.member(offsetof(Frame, zero))),
                             code_.address(base, stored, offsets));
  return code_.from_lanes(offsets.lanes, [&](int i) {
    const Register own = code_.lane(addresses, i);
    return code_.load(stored, 1, load.guarded ? own : code_.address(base, stored, own));
  });
}

Lanes LaneWriter::load(const ir::Load &load, const Lanes &offset) {
  const analysis::Leaf leaf{load.array, load.leaf};
  const Scalar stored = in_memory(leaf.type());
  const Register base = argument(leaf, pointer);
  const auto at = [&](const Register &index) { return code_.address(base, stored, index); };
  Register value;
  if (load.guarded && offset.window) {
    value = code_.load_where(stored, offset.window->mask, at(offset.window->start));
  } else if (load.guarded || offset.form != Form::Affine) {
    return in_each_lane(offset, [&](llvm::ArrayRef<Register> offsets) {
      return from_memory(gather(load, base, offsets[0]), leaf.type());
    });
  } else if (offset.known_step == 1) {
    value = code_.load(stored, lanes_, at(offset.value));
  } else if (offset.known_step == -1) {
    value = reversed(code_.load(stored, lanes_, at(lane_of(offset, lanes_ - 1))));
  } else {
    value = code_.from_lanes(lanes_, [&](int i) { return code_.load(stored, 1, at(lane_of(offset, i))); });
  }
  return {Form::Varying, from_memory(value, leaf.type())};
}

// Two lanes share a register, so that each shuffle stays within 16 bytes.
std::vector<Register> LaneWriter::load_square(const ir::Load &load, const Lanes &offset) {
  const analysis::Leaf leaf{load.array, load.leaf};
  const Scalar stored = in_memory(leaf.type());
  const Register base = argument(leaf, pointer);
  // Takes turns between the two, `run` lanes at a time, through the low or the high half of each 16 bytes.
  const auto interleave = [&](const Register &a, const Register &b, int run, int half) {
    return code_.shuffle(a, b, 8, [&](int i) {
      return (i / run % 2 * 8) + (i & 4) + (2 * half) + (run == 1 ? i / 2 % 2 : i % 2);
    });
  };
  std::vector<Register> loaded;
  for (const int first : {0, 4}) {
    const auto four_of = [&](int lane) {
      return code_.load(stored, 4,
                        code_.address(base, stored, code_.binary("add", lane_of(offset, lane), first)));
    };
    std::array<Register, 4> rows;
    for (int lane = 0; lane < 4; ++lane) {
      const Register low = four_of(lane);
      rows[lane] = code_.shuffle(low, four_of(lane + 4), 8, [](int i) { return i; });
    }
    for (const int half : {0, 1}) {
      const Register upper = interleave(rows[0], rows[1], 1, half);
      const Register lower = interleave(rows[2], rows[3], 1, half);
      for (const int quarter : {0, 1})
        loaded.push_back(interleave(upper, lower, 2, quarter));
    }
  }
  return loaded;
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
          [&](const ir::Cast &cast) {
            return in_each_lane(of(cast.operand), [&](llvm::ArrayRef<Register> value) {
              return cast.bitwise ? code_.convert("bitcast", value[0], in_register(cast.to))
                                  : write_cast(code_, value[0], cast.operand->type.primitive(), cast.to);
            });
          },
          []<class T>(const T &) -> Lanes {
            static_assert(ir::ArrayKind<T> ||
                          llvm::is_one_of<T, ir::Parameter, ir::Variable, ir::Tuple, ir::Field, ir::Index,
                                          ir::Carried, ir::Loop, ir::ForeignScalar>::value);
            internal_error("a node has no value in a lane");
          },
      },
      node->kind);
}

void LaneWriter::store_whole(const analysis::Leaf &leaf, const Register &value, const Register &address) {
  constexpr unsigned least_streamed_bytes = 16;
  const unsigned bytes = lanes_ * value.scalar.bits / 8;
  if (bytes < least_streamed_bytes || number_of(leaf) >= 64) {
    code_.store(value, address);
    return;
  }
  // One test asks both whether it is streamed and whether it is aligned.
  const Register is_cached = code_.hoisted([&] {
    const Register bits =
        code_.binary("lshr", code_.member(offsetof(Frame, streamed), integer(64)), number_of(leaf));
    return code_.binary("xor", code_.binary("and", bits, 1), 1);
  });
  const Register marks = code_.binary("or", code_.convert("ptrtoint", address, integer(64)), is_cached);
  const std::string streams = code_.label();
  const std::string after = code_.label();
  code_.jump_if(code_.compare("eq", code_.binary("and", marks, bytes - 1), 0), streams);
  code_.store(value, address);
  code_.jump(after);
  code_.start(streams);
  code_.stream(value, address);
  code_.enter(after);
}

void LaneWriter::write(const analysis::Target &target, llvm::ArrayRef<Lanes> results) {
  const Scalar stored = in_memory(target.leaf.type());
  const Register base = argument(target.leaf, pointer);
  const Register value = code_.convert("zext", spread(results[target.value]), stored);
  const Lanes offset = target.offset ? results[*target.offset] : formal({ir::Formal::Role::Position});
  if (!target.condition && offset.known_step == 1) {
    store_whole(target.leaf, value, code_.address(base, stored, offset.value));
  } else if (!target.condition && offset.known_step == -1) {
    const Register address = code_.address(base, stored, lane_of(offset, lanes_ - 1));
    code_.store(reversed(value), address);
  } else {
    const Register condition = target.condition ? spread(results[*target.condition]) : Register();
    for (int i = 0; i < lanes_; ++i) {
      Register address = code_.address(base, stored, lane_of(offset, i));
      if (target.condition)
        address = code_.select(code_.lane(condition, i), address, code_.member(offsetof(Frame, dump)));
      code_.store(code_.lane(value, i), address);
    }
  }
}

void LaneWriter::keep(std::size_t column, Primitive type, const Lanes &result) {
  const Scalar stored = in_memory(type);
  const Register value = code_.convert("zext", spread(result), stored);
  if (travel_.slots != Travel::Slots::Descend) {
    code_.store(value, slot_address(column, type, code_.result));
    return;
  }
  const Register parents = code_.load(
      stored, lanes_, code_.address(slot_address(column, type, code_.first), stored, code_.number(1)));
  const Register both =
      code_.shuffle(value, parents, 2 * lanes_, [&](int i) { return (i / 2) + (i % 2 * lanes_); });
  code_.store(both, slot_address(column, type, code_.second, 2));
}

} // namespace gridfold::codegen::cpu
