#include "codegen/cpu/scalar_ops.h"

#include "codegen/cpu/frame.h"
#include "ir/op_table.h"
#include "support/error.h"

#include <cmath>

namespace gridfold::codegen::cpu {
namespace {

constexpr ir::Bits all_ones = ~ir::Bits{0};

Register write_comparison(Assembly &code, Op op, Primitive type, const Register &a, const Register &b) {
  const std::string_view name = ir::info(op).name;
  if (ir::is_float(type))
    return code.compare(fmt::format("{}{}", op == Op::Ne ? 'u' : 'o', name), a, b);
  if (op == Op::Eq || op == Op::Ne)
    return code.compare(name, a, b);
  return code.compare(fmt::format("{}{}", ir::is_signed(type) ? 's' : 'u', name), a, b);
}

/// A zero divisor has its fault already. That and MIN / -1 would trap, so both divide by 1.
Register write_division(Assembly &code, Op op, bool is_signed, const Register &a, const Register &b) {
  const bool wants_quotient = op == Op::Quot || op == Op::FloorDiv;
  const Register nonzero = code.select(code.compare("eq", b, 0), code.like(b, 1), b);
  if (!is_signed)
    return code.binary(wants_quotient ? "udiv" : "urem", a, nonzero);
  const Register negates = code.compare("eq", b, all_ones);
  const Register divisor = code.select(negates, code.like(b, 1), nonzero);
  const Register dividend = code.select(negates, code.binary("sub", code.like(a, 0), a), a);
  const Register quotient = code.binary("sdiv", dividend, divisor);
  const Register remainder = code.binary("sub", dividend, code.binary("mul", quotient, divisor));
  if (op == Op::Quot || op == Op::Rem)
    return wants_quotient ? quotient : remainder;
  const Register rounded_up = code.binary("and", code.compare("ne", remainder, 0),
                                          code.compare("slt", code.binary("xor", remainder, divisor), 0));
  return wants_quotient ? code.select(rounded_up, code.binary("sub", quotient, 1), quotient)
                        : code.select(rounded_up, code.binary("add", remainder, divisor), remainder);
}

Register write_high_product(Assembly &code, bool is_signed, const Register &a, const Register &b) {
  const unsigned width = a.scalar.bits;
  const auto high_half = [&](const Register &x, const Register &y) {
    const Register wide_x = code.convert(is_signed ? "sext" : "zext", x, integer(2 * width));
    const Register wide_y = code.convert(is_signed ? "sext" : "zext", y, integer(2 * width));
    return code.convert("trunc", code.binary("lshr", code.binary("mul", wide_x, wide_y), width), a.scalar);
  };
  if (width < 64)
    return high_half(a, b);
  return code.from_lanes(a.lanes, [&](int i) { return high_half(code.lane(a, i), code.lane(b, i)); });
}

Register write_shift(Assembly &code, Op op, bool is_signed, const Register &a, const Register &b) {
  const unsigned width = a.scalar.bits;
  const Register fits = code.compare("ult", b, width);
  const Register amount = code.select(fits, b, code.like(b, width - 1));
  if (op == Op::Shr && is_signed)
    return code.binary("ashr", a, amount);
  return code.select(fits, code.binary(op == Op::Shl ? "shl" : "lshr", a, amount), code.like(a, 0));
}

Register write_integer_op(Assembly &code, Op op, Primitive type, const Register &a, const Register &b) {
  const bool is_signed = ir::is_signed(type);
  switch (op) {
  case Op::Add:
  case Op::Sub:
  case Op::Mul: return code.binary(ir::info(op).name, a, b);
  case Op::MulHi: return write_high_product(code, is_signed, a, b);
  case Op::Quot:
  case Op::Rem:
  case Op::FloorDiv:
  case Op::Mod: return write_division(code, op, is_signed, a, b);
  case Op::Neg: return code.binary("sub", code.like(a, 0), a);
  case Op::Abs: return is_signed ? code.intrinsic("abs", {a, code.constant(integer(1), 0)}) : a;
  case Op::Min: return code.select(write_comparison(code, Op::Lt, type, a, b), a, b);
  case Op::Max: return code.select(write_comparison(code, Op::Lt, type, a, b), b, a);
  case Op::And:
  case Op::BitAnd: return code.binary("and", a, b);
  case Op::Or:
  case Op::BitOr: return code.binary("or", a, b);
  case Op::BitXor: return code.binary("xor", a, b);
  case Op::Not:
  case Op::BitNot: return code.binary("xor", a, all_ones);
  case Op::Shl:
  case Op::Shr: return write_shift(code, op, is_signed, a, b);
  case Op::Popcount: return code.intrinsic("ctpop", a);
  case Op::Clz: return code.intrinsic("ctlz", {a, code.constant(integer(1), 0)});
  case Op::Ctz: return code.intrinsic("cttz", {a, code.constant(integer(1), 0)});
  default: return write_comparison(code, op, type, a, b);
  }
}

Register negated(Assembly &code, const Register &value) {
  return code.make(value.scalar, value.lanes, "fneg " + value.typed());
}

/// The two choices differ only for zeros and NaNs, and their bits together then make the -0 or a NaN.
Register write_minimum(Assembly &code, const Register &a, const Register &b) {
  const Scalar raw = integer(a.scalar.bits);
  const Register one = code.convert("bitcast", code.select(code.compare("olt", a, b), a, b), raw);
  const Register other = code.convert("bitcast", code.select(code.compare("olt", b, a), b, a), raw);
  return code.convert("bitcast", code.binary("or", one, other), a.scalar);
}

/// Even a lone element takes the vector function, so that its value does not depend on where it lies.
Register write_maths(Assembly &code, const Processor &processor, Op op, llvm::ArrayRef<Register> operands) {
  const Register &model = operands.front();
  std::string name = fmt::format("{}{}", ir::info(op).libm, model.scalar.bits == 32 ? "f" : "");
  int width = 1;
  if (processor.maths_variant != 0) {
    width = 8 * processor.vector_bytes / static_cast<int>(model.scalar.bits);
    name = fmt::format("_ZGV{}N{}{}_{}", processor.maths_variant, width, std::string(operands.size(), 'v'),
                       name);
  }
  std::vector<Register> pieces;
  for (int first = 0; first < model.lanes; first += width) {
    std::vector<Register> parts;
    for (const Register &operand : operands)
      parts.push_back(
          code.shuffle(operand, operand, width, [&](int i) { return (first + i) % model.lanes; }));
    pieces.push_back(code.call(name, parts));
  }
  if (pieces.size() > 2)
    return code.from_lanes(model.lanes, [&](int i) { return code.lane(pieces[i / width], i % width); });
  return code.shuffle(pieces.front(), pieces.back(), model.lanes, [](int i) { return i; });
}

Register write_on_host(Assembly &code, Op op, Primitive type, const Register &value) {
  const Register function = code.member(offsetof(Frame, compute), pointer);
  const Scalar raw = integer(value.scalar.bits);
  return code.from_lanes(value.lanes, [&](int i) {
    const Register bits =
        code.convert("zext", code.convert("bitcast", code.lane(value, i), raw), integer(64));
    const Register answer =
        code.make(integer(64), 1,
                  fmt::format("call i64 {}(i32 {}, i32 {}, {})", function.name, static_cast<int>(op),
                              static_cast<int>(type), bits.typed()));
    return code.convert("bitcast", code.convert("trunc", answer, raw), value.scalar);
  });
}

Register write_float_op(Assembly &code, const Processor &processor, Op op, Primitive type,
                        llvm::ArrayRef<Register> operands) {
  const Register &a = operands.front();
  const Register &b = operands.back();
  switch (op) {
  case Op::Add: return code.binary("fadd", a, b);
  case Op::Sub: return code.binary("fsub", a, b);
  case Op::Mul: return code.binary("fmul", a, b);
  case Op::Quot: return code.binary("fdiv", a, b);
  case Op::Rem: return code.binary("frem", a, b);
  case Op::Neg: return negated(code, a);
  case Op::Abs: return code.intrinsic("fabs", a);
  case Op::Min: return write_minimum(code, a, b);
  case Op::Max: {
    const Register minus_a = negated(code, a);
    return negated(code, write_minimum(code, minus_a, negated(code, b)));
  }
  case Op::IsNan: return code.compare("uno", a, a);
  case Op::IsInf:
  case Op::IsFinite: {
    const Register magnitude = code.intrinsic("fabs", a);
    return code.compare(op == Op::IsInf ? "oeq" : "olt", magnitude, code.real_like(a, HUGE_VAL));
  }
  case Op::Rsqrt: {
    const Register root = code.intrinsic("sqrt", a);
    return code.binary("fdiv", code.real_like(a, 1), root);
  }
  case Op::Lgamma:
  case Op::Erfinv: return write_on_host(code, op, type, a);
  default: break;
  }
  const ir::OpInfo &row = ir::info(op);
  if (row.has(ir::OpInfo::Approximate))
    return write_maths(code, processor, op, operands);
  return row.libm.empty() ? write_comparison(code, op, type, a, b) : code.intrinsic(row.libm, operands);
}

} // namespace

Register write_op(Assembly &code, const Processor &processor, Op op, Primitive type,
                  llvm::ArrayRef<Register> operands) {
  if (op == Op::Select)
    return code.select(operands[0], operands[1], operands[2]);
  if (ir::is_half(type))
    internal_error("kernel code does arithmetic on a 16-bit float");
  return ir::is_float(type) ? write_float_op(code, processor, op, type, operands)
                            : write_integer_op(code, op, type, operands.front(), operands.back());
}

} // namespace gridfold::codegen::cpu
