// Spellings that are short for others. Each must give the very same program, so that it gets the same
// kernels.
#include "ir/program.h"
#include "support/access.h"
#include "tests/support/arrays.h"
#include "tests/support/catch.h"

#include <gridfold/ir/builder.h>
#include <gridfold/ir/parse.h>

namespace gridfold::test {
namespace {

using Spellings = std::initializer_list<std::pair<std::string, std::string>>;

Program with_output(const std::string &expression) {
  return parse("input v: f32[p]\ninput m: f32[p, q]\ninput c: f16[p, q, r]\ninput at: i32[k]\n"
               "input ts: (f32, i32)[p]\ny = " +
               expression + "\noutput y");
}

void check_same_programs(const Spellings &pairs) {
  for (const auto &[brief, spelled_out] : pairs) {
    CAPTURE(brief);
    CHECK(with_output(brief).str() == with_output(spelled_out).str());
  }
}

void check_refusals(const Spellings &pairs) {
  for (const std::pair<std::string, std::string> &pair : pairs) {
    const std::string message = message_of([&] { with_output(pair.first); });
    CAPTURE(pair.first, message);
    CHECK(message.find(pair.second) != std::string::npos);
  }
}

std::string list_of(int count, const std::string &item) {
  std::string text = "[";
  for (int i = 0; i < count; ++i)
    text += item + ", ";
  return text + "]";
}

} // namespace

TEST_CASE("an axis is a transpose there, and for a scan one back") {
  check_same_programs({
      {"sum(m, 0)", "sum(transpose(m))"},
      {"sum(m, 1)", "sum(m)"},
      {"argmin(c, -3)", "argmin(transpose(c, [1, 2, 0]))"},
      {"fold1(c, commutative(max), 1)", "fold1(transpose(c), commutative(max))"},
      {"scanl1(c, add, 0)", "transpose(scanl1(transpose(c, [1, 2, 0]), add), [2, 0, 1])"},
      {"scanr_total(m, 0, add, 0).0", "transpose(scanr_total(transpose(m), 0, add).0)"},
      {"scanr_total(m, 0, add, 0).1", "scanr_total(transpose(m), 0, add).1"},
      {"fold_seg(m, at, 0, add, 0)", "transpose(fold_seg(transpose(m), at, 0, add))"},
      {"scanl1_seg(m, at, add, 0)", "transpose(scanl1_seg(transpose(m), at, add))"},
      {"scanl_total_seg(m, at, 0, add, 0).1", "transpose(scanl_total_seg(transpose(m), at, 0, add).1)"},
      {"count(map(m, isnan), 0)", "sum(map(transpose(map(m, isnan)), x => i64(x)))"},
  });
  check_refusals({
      {"sum(m, 2)", "sum: an array of rank 2 has no axis 2"},
      {"scanl1(v, add, -2)", "scanl1: an array of rank 1 has no axis -2"},
      {"count(map(v, isnan), 1)", "count: an array of rank 1 has no axis 1"},
      {"fold(m, 0, add, p)", "fold: the axis must be a whole number"},
      {"fold(m, 0, add, 4294967296)", "fold: no array has an axis 4294967296"},
      {"sum(m, 0, 1)", "sum: takes 1 or 2 arguments, but got 3"},
  });
}

TEST_CASE("what moves an axis or widens an index goes by the operation's name") {
  for (const auto &[expression, name] : Spellings{
           {"scanl1(m, add, 0)", "scanl1"}, {"sum(m, 0)", "sum"}, {"fold_seg(v, at, 0, add)", "fold_seg"}}) {
    const Program program = with_output(expression);
    for (ir::Ref array : ir::arrays_of(*detail::Access::impl(program)))
      CHECK((array->as<ir::Input>() || ir::operation_name(array) == name));
  }
}

TEST_CASE("a broadcast whose axes the program shows is a replicate") {
  check_same_programs({
      {"broadcast(v, [q, p])", "replicate(v, q)"},
      {"broadcast(reshape(sum(m), [p, 1]), [p, q])", "replicate(sum(m), q, 1)"},
      {"broadcast(reshape(m, [p, 1, q]), [p, r, q])", "replicate(m, r, 1)"},
      {"broadcast(slice(m, 0, 1), [p, q])", "let s = slice(m, 0, 1) in generate([p, q], (i, j) => s[i, 0])"},
      {"broadcast(v[0], [p, q])", "fill([p, q], v[0])"},
      {"broadcast(m, [p, q])", "m"},
  });
  check_refusals({
      {"broadcast(m, [q])", "broadcast: an array of rank 2 needs at least 2 extents, but got 1"},
      {"broadcast(v, [v[0]])", "broadcast: an extent must be i64"},
  });
}

TEST_CASE("indices of any integer type name elements, or whole rows") {
  check_same_programs({
      {"v[at[0]]", "v[i64(at[0])]"},
      {"pick(m, at[0])", "pick(m, i64(at[0]))"},
      {"gather(v, at)", "map(at, i => v[i64(i)])"},
      {"backpermute(m, [k], i => (at[i], i))", "generate([k], i => let t = (at[i], i) in m[i64(t.0), t.1])"},
      {"gather(c, at)", "generate([k, q, r], (i, j, l) => c[i64(at[i]), j, l])"},
      {"gather(m, 2)", "pick(m, 2, 0)"},
      {"scatter_unique(m, at, m)", "scatter_unique(m, generate([k, q], (i, j) => (i64(at[i]), j)), m)"},
      {"scanl1_seg(v, at, add)", "scanl1_seg(v, map(at, i => i64(i)), add)"},
  });
  check_refusals({
      {"v[v[0]]", "index: an index must be an integer, but is f32"},
      {"gather(v, v)", "gather: an index into an array of rank 1 is an integer, but got f32"},
      {"gather(m, zip(at, at, at))", "is an integer, or a tuple of at most 2, but got (i32, i32, i32)"},
      {"backpermute(m, [k], i => i)", "backpermute: an index into an array of rank 2 is a tuple of 2"},
      {"scatter(m, at, v)", "take values of rank 2, but got rank 1"},
      {"fold1_seg(v, v, add)", "fold1_seg: the offsets must be a vector of integers"},
  });
  // Only a signed -1 drops its value.
  for (const std::string type : {"u32", "u64"})
    CHECK_ERROR(interpreted(parse("y = scatter([0], " + type + "([-1]), [5])\noutput y"), {}), Fault,
                "scatter: index out of range");
}

TEST_CASE("tuples add, subtract and multiply leaf by leaf") {
  check_same_programs({
      {"sum(ts)", "fold(ts, (0, 0), (a, b) => (a.0 + b.0, a.1 + b.1))"},
      {"product(ts)", "fold(ts, (1, 1), (a, b) => (a.0 * b.0, a.1 * b.1))"},
      {"map(ts, t => (1, 2) - t)", "map(ts, t => (1 - t.0, 2 - t.1))"},
  });
  check_refusals({
      {"sum(zip(v, map(v, isnan)))", "sum: works on numbers, not on (f32, bool)"},
      {"ts[0] + 1", "the operands have different types"},
      {"maximum(ts)", "maximum: works on"},
  });
}

TEST_CASE("an array literal is a generate, whose elements are typed as scalars are") {
  check_same_programs({
      {"[1, 2, 3]", "generate([3], i => i < 1 ? 1 : i < 2 ? 2 : 3)"},
      {"[[1, 2], [3, 4.5]]", "generate([2, 2], (i, j) => i < 1 ? (j < 1 ? 1.0 : 2.0) : (j < 1 ? 3.0 : 4.5))"},
      {"let row = [1, 2] in [row, [3, 4]]", "literal([[1, 2], [3, 4]])"},
      {"f32([0.1, p])", "[f32(0.1), f32(p)]"},
      {"[0.1, v[0]]", "[f32(0.1), v[0]]"},
      {"concatenate(v, [1])", "concatenate(v, f32([1]))"},
      {"cond(p > 0, [1, 2], v)", "cond(p > 0, f32([1, 2]), v)"},
      {"scatter([0, 0], at, v)", "scatter(f32([0, 0]), at, v)"},
      {"fold([1, 2], v[0], add)", "fold(f32([1, 2]), v[0], add)"},
      {"map(v, x => [[1, 2], [3, 4]][1, 1 - 1] * x)", "map(v, x => 3 * x)"},
      {"while([[1, 2]], s => s[0] < 9, s => [map(s, s, add)])",
       "while(literal([1, 2]), s => s[0] < 9, s => map(s, s, add))"},
      {list_of(32, list_of(32, "7")), "fill([32, 32], 7)"},
  });
  check_refusals({
      {"[]", "literal: needs an element"},
      {"[[1, 2], [3]]", "the items must be alike, but one is i64[2] and another i64[1]"},
      {"[1, [2]]", "one is i64 and another i64[1]"},
      {"[p, v[0]]", "one is i64 and another f32"},
      {"[v, v]", "an item must be a scalar or another literal"},
      {"map(v, x => [x, 1][0])", "an element depends on a function's parameter"},
      {"[[[[[[[[[1]]]]]]]]]", "the rank is 9"},
      {list_of(1025, "7"), "at most 1024 elements"},
      {"let row = " + list_of(600, "7") + " in [row, row]", "at most 1024 elements"},
  });
  CHECK_ERROR(interpreted(parse("y = [1, 2][2]\noutput y"), {}), Fault, "the index is 2 and the extent is 2");
}

TEST_CASE("the builder takes an axis") {
  Builder b;
  const Value m = b.input("m", Primitive::I64, {b.size("p"), b.size("q")});
  const Function add = [&](std::span<const Value> x) { return b.apply(Op::Add, {x[0], x[1]}); };
  b.output("y", b.fold(b.scanl1(m, add, 0), b.integer(Primitive::I64, 0), add, 0));
  b.output("z", b.fold1(m, add, 0));
  CHECK(b.finish().str() ==
        parse("input m: i64[p, q]\ny = sum(scanl1(m, add, 0), 0)\nz = fold1(m, add, 0)\noutput y, z").str());
}

} // namespace gridfold::test
