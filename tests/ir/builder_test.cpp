#include "ir/verifier.h"
#include "tests/support/catch.h"

#include <gridfold/ir/builder.h>

namespace gridfold::test {
namespace {

using enum Primitive;

struct Fixture {
  Builder b;
  Value n = b.size("n");
  Value xs = b.input("xs", F32, {n});
  Value one = b.integer(F32, 1);
  Function first = [](std::span<const Value> x) { return x[0]; };
};

} // namespace

TEST_CASE_METHOD(Fixture, "an ill-typed operation names itself and the cause") {
  CHECK_ERROR(b.apply(Op::Add, {one, n}), InvalidProgram, "operator +", "f32 and i64");
  CHECK_ERROR(b.apply(Op::Sqrt, {n}), InvalidProgram, "sqrt", "floats", "i64");
  CHECK_ERROR(b.apply(Op::Max, {n}), InvalidProgram, "max", "2 operands");
  CHECK_ERROR(b.apply(Op::Select, {n, one, one}), InvalidProgram, "select", "bool");
  CHECK_ERROR(b.apply(Op::Abs, {xs}), InvalidProgram, "abs", "rank 1");
  CHECK_ERROR(b.bitcast(F32, n), InvalidProgram, "bitcast", "i64 and f32");
  CHECK_ERROR(b.field(b.tuple({n, one}), 2), InvalidProgram, "(i64, f32) has no field 2");
  CHECK_ERROR(b.index(xs, {one}), InvalidProgram, "index", "integer");
  CHECK_ERROR(b.index(xs, {n, n}), InvalidProgram, "index", "rank 1");
  CHECK_ERROR(b.fold(xs, n, first), InvalidProgram, "fold", "the seed is i64", "f32");
  CHECK_ERROR(b.scanr1(xs, [&](auto) { return n; }), InvalidProgram, "scanr1", "returns i64");
  CHECK_ERROR(b.prescanl(one, one, first), InvalidProgram, "prescanl", "rank 1 or more");
  CHECK_ERROR(b.map({xs, one}, first), InvalidProgram, "map", "ranks, 1 and 0");
  CHECK_ERROR(b.generate({one}, first), InvalidProgram, "generate", "extent must be i64");
  CHECK_ERROR(b.generate(std::vector(9, n), first), InvalidProgram, "generate", "limit is 8");

  b.output("ys", b.map({xs}, first));
  CHECK(b.finish().outputs().size() == 1);
}

TEST_CASE_METHOD(Fixture, "constants must fit their type") {
  CHECK(b.integer(I8, -128).type() == I8);
  CHECK(b.unsigned_integer(U64, UINT64_MAX).type() == U64);
  CHECK_ERROR(b.integer(I8, 128), InvalidProgram, "128 does not fit i8");
  CHECK_ERROR(b.integer(U64, -1), InvalidProgram, "-1 does not fit u64");
  CHECK_ERROR(b.unsigned_integer(I32, UINT64_MAX), InvalidProgram, "does not fit i32");
  CHECK_ERROR(b.real(F32, 1e300), InvalidProgram, "does not fit f32");
  CHECK_ERROR(b.integer(F16, 100000), InvalidProgram, "does not fit f16");
  CHECK_ERROR(b.real(I32, 1.5), InvalidProgram, "1.5 is a float");
}

TEST_CASE_METHOD(Fixture, "array operations nest only if they use no outer parameter") {
  const auto inner_sum = [&](const Value &term) {
    return b.fold1(b.map({xs}, [&](auto y) { return b.apply(Op::Add, {y[0], term}); }), first);
  };
  CHECK(b.map({xs}, [&](auto) { return inner_sum(one); }).rank() == 1);
  CHECK_ERROR(b.map({xs}, [&](auto x) { return inner_sum(x[0]); }), InvalidProgram, "map", "do not nest");
  CHECK_ERROR(b.map({xs}, [&](auto x) { return b.fold(xs, x[0], first); }), InvalidProgram, "fold: the seed",
              "do not nest");
  CHECK_ERROR(b.generate({n}, [&](auto i) { return b.fold1(b.generate({i[0]}, first), first); }),
              InvalidProgram, "an extent", "do not nest");
  CHECK_ERROR(Builder().output("xs", xs), InvalidProgram, "another program");
}

TEST_CASE_METHOD(Fixture, "names are identifiers, and unique") {
  for (const char *name : {"", "2x", "a b", "a;b", "\xc3\xa9"})
    CHECK_ERROR(b.input(name, F32), InvalidProgram, "a name is");
  CHECK_ERROR(b.input("let", F32), InvalidProgram, "reserved");
  CHECK_ERROR(b.input("xs", F32, {n}), InvalidProgram, "taken");
  CHECK_ERROR(b.size("xs"), InvalidProgram, "taken");
  CHECK_ERROR(b.output("xs", one), InvalidProgram, "taken");
  b.output("xs", xs);
  CHECK_ERROR(b.output("xs", xs), InvalidProgram, "taken");
}

TEST_CASE_METHOD(Fixture, "a program needs an output, and a source for every extent") {
  CHECK_ERROR(b.finish(), InvalidProgram, "no output");
  b.output("a", b.generate({b.cast(I64, b.input("k", U8))}, first));
  CHECK(b.finish().sizes() == std::vector<std::string>{"n", "k"});
  SECTION("a size that no input binds") {
    b.output("b", b.size("m"));
    CHECK_ERROR(b.finish(), InvalidProgram, "size m", "no input");
  }
  SECTION("an extent from data adds no size") {
    b.output("b", b.generate({b.cast(I64, b.fold1(xs, first))}, first));
    CHECK(b.finish().sizes() == std::vector<std::string>{"n", "k"});
  }
}

TEST_CASE("tuples have stated limits") {
  CHECK_ERROR(Type::tuple({F32}), InvalidProgram, "at least 2");
  CHECK_ERROR(Type::tuple(std::vector<Type>(4097, F32)), InvalidProgram, "4096");
  Type deep = F32;
  for (int depth = 0; depth < 32; ++depth)
    deep = Type::tuple({deep, U8});
  CHECK_ERROR(Type::tuple({deep, U8}), InvalidProgram, "32 deep");
}

TEST_CASE("the verifier catches what a broken pass could make") {
  ir::Program program{std::make_shared<ir::Module>(), {}, {}, {}};
  ir::Module &module = *program.module;
  ir::Ref input = module.make(ir::Input{"x", F32, {module.int64(3)}});
  const auto verify_map = [&](ir::Ref body) {
    program.outputs = {{"y", module.make(ir::Map{{input}, body})}};
    ir::verify(program);
  };
  CHECK_ERROR(verify_map(module.int64(0)), InvalidProgram, "not declared");
  program.inputs = {input};
  CHECK_NOTHROW(verify_map(module.make(ir::Parameter{F32, 0})));
  CHECK_ERROR(verify_map(module.make(ir::Parameter{F32, 1})), InvalidProgram, "no parameter 1");
  CHECK_ERROR(verify_map(module.make(ir::Parameter{F64, 0})), InvalidProgram, "of type f64");
  CHECK_ERROR(verify_map(input), InvalidProgram, "where a scalar belongs");
}

} // namespace gridfold::test
