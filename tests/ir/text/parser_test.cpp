#include "ir/op_table.h"
#include "ir/program.h"
#include "support/access.h"
#include "tests/support/arrays.h"
#include "tests/support/catch.h"

#include <gridfold/ir/builder.h>
#include <gridfold/ir/parse.h>

#include <cmath>
#include <random>

namespace gridfold::test {
namespace {

std::string error_in(const std::string &statements) {
  return message_of([&] { parse("input xs: f32[n]\n" + statements, "p.gf"); });
}

/// Whether two programs are the same graph. Their text would not show what the printer had lost.
bool same_graph(const Program &a, const Program &b) {
  ir::Module shared;
  const auto outputs_in_shared = [&](const Program &program) {
    std::vector<ir::Ref> outputs;
    for (const ir::Output &output :
         ir::rewrite(*detail::Access::impl(program), [&](ir::Module &, ir::Kind kind) {
           return shared.make(std::move(kind));
         }).outputs)
      outputs.push_back(output.array);
    return outputs;
  };
  return outputs_in_shared(a) == outputs_in_shared(b);
}

void check_round_trip(const Builder &builder) {
  const Program program = builder.finish();
  CAPTURE(program.str());
  CHECK(same_graph(parse(program.str()), program));
}

Value constant(Builder &builder, Primitive type, ir::Bits bits) {
  if (ir::is_float(type))
    return builder.real(type, ir::as_double(type, ir::wrap(type, bits)));
  return builder.cast(type, builder.unsigned_integer(Primitive::U64, bits));
}

} // namespace

TEST_CASE("an error shows the file, line, column and a caret") {
  CHECK(error_in("y = map(xs, (x) => x + n)") ==
        "p.gf:2:22: error: operator +: the operands have different types, f32 and i64; cast one of them\n"
        "y = map(xs, (x) => x + n)\n                     ^");
  CHECK(error_in("\r\n\ty =\tzs # größer\r\n") ==
        "p.gf:3:6: error: zs is not defined\n\ty =\tzs # größer\n\t   \t^");
  CHECK(error_in("y = " + std::string(5000, ' ') + "$").size() < 400);
}

TEST_CASE("each kind of mistake is explained where it is") {
  const std::pair<const char *, const char *> cases[] = {
      {"y = map(xs, (x) => x", "2:8: error: this '(' is never closed"},
      {"y = 1 +", "2:8: error: expected an expression"},
      {"y = 1 2", "2:7: error: expected the end of the line"},
      {"y = 1.5f", "2:5: error: '1.5f' is not a number"},
      {"y = 1 − 2", "2:7: error: unexpected byte 0xe2"},
      {"y = xs[0.5]", "2:8: error: 0.5 is a float, but i64 is needed"},
      {"y = u8(1) + 256", "2:13: error: constant: 256 does not fit u8"},
      {"y = xs[0] * 1e39", "2:13: error: 1e39 does not fit f32"},
      {"y = 99999999999999999999", "2:5: error: 99999999999999999999 does not fit i64"},
      {"y = frob(xs)", "2:5: error: there is no function named frob"},
      {"y = xs(0)", "write xs[i]"},
      {"y = fold(xs, (a, b) => a)", "2:5: error: fold: takes 3 or 4 arguments"},
      {"y = fold(xs, n, add)", "2:5: error: fold: the seed is i64"},
      {"y = fold1(xs, (a) => a)", "2:15: error: this function has 1 parameter, but is given 2"},
      {"y = fold1(xs, (a, a) => a)", "2:19: error: two values here are named a"},
      {"y = let (a, a) = (1, 2) in a", "2:13: error: two values here are named a"},
      {"y = fold1(xs, (_, _) => _)", "2:25: error: _ drops a value"},
      {"input ys: f32[_]", "2:15: error: _ drops a value"},
      {"input _: f32", "2:7: error: input '_': that is a reserved word"},
      {"y = gather(xs, [[0], []])", "2:22: error: literal: needs an element"},
      {"a, b = cond(true, [1, 2], [3, 4])", "2:1: error: this pattern has 2 parts"},
      {"y = while([], s => true, s => [s])", "2:5: error: while: needs at least one value"},
      {"y = map(xs, commutative(x => x))", "2:13: error: commutative: only an operator of two"},
      {"y = extent(xs, -2)", "2:5: error: extent: an array of rank 1 has no axis -2"},
      {"input ys: f32[i64(sum(xs))]\noutput ys", "2:7: error: input ys: an extent reads the data of sum"},
      {"y = map(xs, xs)", "2:13: error: expected a function"},
      {"y = fold(xs, 0, plus)", "2:17: error: there is no scalar operation named plus"},
      {"output sum(xs)", "2:11: error: expected only names after output"},
      {"y = map(xs, (x) => fold(xs, x, add))", "do not nest"},
      {"y = scanl_total(xs, 0, add)\noutput y", "3:8: error: this is 2 values"},
      {"a, b, c = (1, 2)", "has 3 parts, but the value is (i64, i64)"},
      {"xs = 1", "2:1: error: xs is already defined"},
      {"input ys: float[n]", "2:11: error: expected a type"},
      {"input ys: f32[m + 1]\noutput ys", "2:15: error: nothing gives m a value"},
      {"output xs, xs", "2:12: error: output xs: that name is taken"},
      {"version 1", "2:1: error: the version must come before"},
      {"y = xs\n\n", "2:7: error: program: has no output"},
  };
  for (const auto &[statements, expected] : cases) {
    CAPTURE(statements, error_in(statements));
    CHECK(error_in(statements).find(expected) != std::string::npos);
  }
  CHECK_ERROR(parse("version 2\noutput x"), Unsupported, "1:9", "not version 2");
  CHECK_ERROR(parse(""), InvalidProgram, "1:1", "no output");
  CHECK_ERROR(parse(std::string("\xff\xfei\0", 4)), InvalidProgram, "UTF-16");
  CHECK_ERROR(parse_file("/nonexistent.gf"), InvalidArgument, "/nonexistent.gf", "No such file");
}

TEST_CASE("long programs parse, and deep ones are refused") {
  std::string sum = "y = 1";
  std::string lets = "y = let v = n in ";
  for (int i = 0; i < 50'000; ++i) {
    sum += " + 1";
    lets += "let v = v * v in ";
  }
  CHECK(error_in(sum + " + xs[0]\noutput y").empty());
  CHECK(error_in(lets + "v\noutput y").empty());
  CHECK(error_in("y = " + std::string(450, '(') + "1" + std::string(450, ')') + "\noutput y").empty());
  for (const char *opening : {"-", "(", "1 ? 1 : ", "x => ", "abs("}) {
    std::string deep = "y = ";
    for (int i = 0; i < 20'000; ++i)
      deep += opening;
    CHECK(error_in(deep + "1" + std::string(std::string_view(opening).ends_with('(') ? 20'000 : 0, ')'))
              .find("nests more than 500") != std::string::npos);
  }
}

TEST_CASE("every float survives printing, subnormals too") {
  std::mt19937_64 random(1);
  for (const Primitive type : {Primitive::F16, Primitive::BF16, Primitive::F32, Primitive::F64}) {
    Builder builder;
    const ir::Bits sign = ir::Bits{1} << (ir::bit_width(type) - 1);
    for (ir::Bits i = 0; i < (ir::is_half(type) ? 0x10000 : 5000); i += 2) {
      const ir::Bits bits = ir::is_half(type) || i < 100 ? i + (i / 2 % 2) : random() >> (i % 20);
      builder.output("c" + std::to_string(i),
                     builder.tuple({constant(builder, type, bits), constant(builder, type, bits ^ sign)}));
    }
    const Program program = builder.finish();
    CHECK(same_graph(parse(program.str()), program));
  }
}

TEST_CASE("random expressions over every operation survive printing") {
  std::mt19937_64 random(2);
  const std::span<const ir::OpInfo> ops = ir::all_ops();
  for (int round = 0; round < 300; ++round) {
    Builder builder;
    const Primitive type = all_primitives[round % all_primitives.size()];
    const Value xs = builder.input("inf", type, {builder.size("nan")});
    builder.output("y", builder.map({xs}, [&](std::span<const Value> x) {
      std::vector<Value> pool{x[0], constant(builder, type, random()), constant(builder, type, 1),
                              builder.cast(type, builder.real(Primitive::F64, -HUGE_VAL))};
      const auto pick = [&] { return pool[random() % pool.size()]; };
      while (pool.size() < 30) {
        const ir::OpInfo &op = ops[random() % (random() % 2 == 0 ? 30 : ops.size())];
        std::vector<Value> operands{op.op == Op::Select ? builder.cast(Primitive::Bool, pick()) : pick(),
                                    pick(), pick()};
        operands.resize(op.arity, x[0]);
        if (!ir::accepts(op.domain, type))
          continue;
        const Value result = builder.apply(op.op, operands);
        pool.push_back(result.type() == type
                           ? result
                           : builder.cast(type, builder.field(builder.tuple({result, pick()}), 0)));
      }
      return builder.tuple({pool.rbegin(), pool.rbegin() + 5});
    }));
    check_round_trip(builder);
  }
}

TEST_CASE("declared commutativity and fast math have a spelling") {
  const std::string text = "version 1\noption fast_math\ninput xs: f32[n]\ny = fold1(xs, commutative((x0, "
                           "x1) => x0 < x1 ? x1 : x0))\noutput y\n";
  CHECK(parse(text).str() == text);
  CHECK(parse_type(" (i32,(bf16, bool))").str() == "(i32, (bf16, bool))");
  CHECK_ERROR(parse_type("i32[3]"), InvalidProgram, "the end of the type");
}

} // namespace gridfold::test
