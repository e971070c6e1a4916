// Every scalar operation and cast, on every type, at the values where implementations differ.
#include "ir/op_table.h"
#include "tests/support/arrays.h"
#include "tests/support/targets.h"

#include <gridfold/ir/builder.h>
#include <gridfold/ir/parse.h>

#include <bit>
#include <cmath>

namespace gridfold::test {
namespace {

std::vector<ir::Bits> edge_values(Primitive type) {
  std::vector<ir::Bits> values;
  if (ir::is_float(type)) {
    for (const double magnitude : {0.0,
                                   0.3,
                                   0.5,
                                   1.0,
                                   1.5,
                                   2.5,
                                   7.0,
                                   127.5,
                                   128.0,
                                   255.9,
                                   65504.0,
                                   65520.0,
                                   0x1p31,
                                   0x1p32,
                                   0x1p63,
                                   0x1p64,
                                   1e300,
                                   0x1.0020000001p0,
                                   0x1.0100000001p0,
                                   0x1p-24,
                                   0x1p-133,
                                   0x1p-1074,
                                   static_cast<double>(INFINITY),
                                   static_cast<double>(NAN)})
      for (const double value : {magnitude, -magnitude})
        values.push_back(ir::convert(Primitive::F64, type, std::bit_cast<ir::Bits>(value)));
    return values;
  }
  const ir::Bits width = ir::bit_width(type);
  const ir::Bits top = ir::Bits{1} << (width - 1);
  // The last is just above a tie of bf16, which rounding twice gets wrong.
  for (const ir::Bits magnitude :
       {ir::Bits{0}, ir::Bits{1}, ir::Bits{2}, ir::Bits{3}, ir::Bits{7}, ir::Bits{100}, width - 1, width,
        width + 1, top - 1, top, (top >> 1) + (top >> 9) + 1})
    values.insert(values.end(), {ir::wrap(type, magnitude), ir::wrap(type, 0 - magnitude)});
  return values;
}

/// Two arrays that hold every pair of edge values between them.
std::vector<Array> all_pairs(Primitive type) {
  const std::vector<ir::Bits> values = edge_values(type);
  const auto count = std::ssize(values);
  return {make_array(type, {count * count}, [&](Primitive, std::int64_t i) { return values[i / count]; }),
          make_array(type, {count * count}, [&](Primitive, std::int64_t i) { return values[i % count]; })};
}

using Results = std::function<std::vector<Value>(Builder &, const Value &, const Value &)>;

void check_on_pairs(const Target &target, Primitive type, int ulps, const Results &results) {
  Builder builder;
  const Value n = builder.size("n");
  builder.output("results", builder.map({builder.input("a", type, {n}), builder.input("b", type, {n})},
                                        [&](std::span<const Value> x) {
                                          return builder.tuple(results(builder, x[0], x[1]));
                                        }));
  const Program program = builder.finish();
  CAPTURE(program.str());
  check_against_interpreter(Executable(program, target.options(force({128, 1}))), all_pairs(type), ulps);
}

Value apply_safely(Builder &builder, const ir::OpInfo &op, const Value &a, const Value &b) {
  const Primitive type = a.type().primitive();
  if (op.op == Op::Select)
    return builder.apply(op.op, {builder.apply(Op::Lt, {a, b}), b, a});
  // Near its negative zeros, only its absolute error is small.
  if (op.op == Op::Lgamma)
    return builder.apply(op.op, {builder.apply(Op::Abs, {a})});
  std::vector<Value> operands{a, b, a};
  operands.resize(op.arity, a);
  Value result = builder.apply(op.op, operands);
  if (op.has(ir::OpInfo::Divides) && ir::is_integer(type))
    return builder.apply(Op::Select, {builder.apply(Op::Eq, {b, builder.integer(type, 0)}), a, result});
  // The sign of a NaN is not defined.
  return op.op == Op::Copysign ? builder.apply(Op::Select, {builder.apply(Op::IsNan, {b}), a, result})
                               : result;
}

Results operations(bool approximate) {
  return [approximate](Builder &builder, const Value &a, const Value &b) {
    std::vector<Value> results;
    for (const ir::OpInfo &op : ir::all_ops())
      if (ir::accepts(op.domain, a.type()) && op.has(ir::OpInfo::Approximate) == approximate)
        results.push_back(apply_safely(builder, op, a, b));
    return results;
  };
}

} // namespace

BACKEND_TEST("exact operations match the interpreter bit for bit") {
  for (const Primitive type : all_primitives)
    check_on_pairs(target, type, 0, operations(false));
}

BACKEND_TEST("a wrapped result stays wrapped when it is widened or compared") {
  for (const Primitive type :
       {Primitive::I8, Primitive::I16, Primitive::I32, Primitive::I64, Primitive::U8, Primitive::U16})
    check_on_pairs(target, type, 0, [type](Builder &builder, const Value &a, const Value &b) {
      std::vector<Value> uses;
      for (const Value &result : operations(false)(builder, a, b))
        if (result.type() == type)
          uses.insert(uses.end(), {builder.cast(Primitive::I64, result), builder.cast(Primitive::F32, result),
                                   builder.apply(Op::Ne, {result, a}),
                                   builder.apply(Op::Lt, {result, builder.integer(type, 0)})});
      // An optimiser finds the same operation in this.
      const Value by_hand = builder.apply(
          Op::Select, {builder.apply(Op::Lt, {b, builder.integer(type, 0)}), builder.apply(Op::Neg, {b}), b});
      uses.insert(uses.end(), {builder.cast(Primitive::I64, by_hand), builder.apply(Op::Ne, {by_hand, b})});
      return uses;
    });
}

BACKEND_TEST("approximate operations stay close to the interpreter") {
  for (const Primitive type : {Primitive::F16, Primitive::BF16, Primitive::F32, Primitive::F64})
    check_on_pairs(target, type, ir::is_half(type) ? 1 : 6, operations(true));
}

BACKEND_TEST("lgamma of negative numbers has a small absolute error") {
  const Program program = parse(R"(
    xs = [-0.5, -2.5, -2.75, -10.25]
    exact = [1.2655121234846454, -0.056243716497674054, 0.004487897535955773, -14.20399790093109]
    is_close = all(map(xs, exact, (x, y) => abs(lgamma(x) - y) < 1e-13 && abs(f64(lgamma(f32(x))) - y) < 1e-4))
    has_poles = all(map(iota(4), i => lgamma(f32(-i)) == inf && lgamma(f64(-i)) == inf))
    output is_close, has_poles)");
  const std::vector<Array> outputs = Executable(program, target.options()).run({}).outputs();
  for (const Array &output : outputs)
    CHECK(*static_cast<const bool *>(output.to_host().data()));
}

// Rounding the f64 root once more cannot go wrong, since it has over twice the digits.
GPU_TEST("the square root of every f32 is correctly rounded") {
  const Program program = parse(R"(
    xs = generate([0x100000000], i => bitcast_f32(u32(i)))
    wrong = count(map(xs, x => let (a, b) = (sqrt(x), f32(sqrt(f64(x)))) in
                               bitcast_u32(a) != bitcast_u32(b) && !(isnan(a) && isnan(b))))
    output wrong)");
  const Array wrong = Executable(program, gpu_target().options()).run({}).outputs()[0];
  CHECK(*static_cast<const std::int64_t *>(wrong.to_host().data()) == 0);
}

BACKEND_TEST("casts match the interpreter bit for bit") {
  for (const Primitive from : all_primitives)
    check_on_pairs(target, from, 0, [from](Builder &builder, const Value &a, const Value &) {
      std::vector<Value> results;
      for (const Primitive to : all_primitives) {
        results.push_back(builder.cast(to, a));
        if (size_of(to) == size_of(from) && to != Primitive::Bool && from != Primitive::Bool)
          results.push_back(builder.bitcast(to, a));
      }
      return results;
    });
}

} // namespace gridfold::test
