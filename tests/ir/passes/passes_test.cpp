#include "ir/passes/passes.h"
#include "ir/printer.h"
#include "support/access.h"
#include "tests/support/catch.h"
#include "tests/support/programs.h"

#include <gridfold/ir/parse.h>

namespace gridfold::test {
namespace {

/// The statements between the inputs and the outputs.
template <class F> std::string optimized(const F &f) {
  const std::string text = ir::print(ir::optimize(*detail::Access::impl(program_of(f))));
  const std::size_t start = text.find('\n', text.rfind("input ")) + 1;
  return text.substr(start, text.rfind("\noutput ") - start);
}

template <class T, class F> std::string body(const F &f) {
  const std::string text = optimized([&](Vector<T> xs, Vector<T> ys) {
    return map(xs, ys, [&](auto x, auto y) { return tuple(f(x, y), x, y); });
  });
  const std::size_t start = text.find("=> ") + 3;
  return text.substr(start, text.rfind(", x0, x1))") - start);
}

} // namespace

TEST_CASE("constants fold and identities go") {
  CHECK(body<i32>([](auto x, auto) { return (x + 0) * 1 + Expr<i32>(6) * 7; }) == "(x0 + 42");
  CHECK(body<i32>([](auto x, auto y) { return select(Expr<i32>(1) < 2, -(-x), y); }) == "(x0");
  CHECK(body<i32>([](auto x, auto y) { return tuple(x, y).template get<1>(); }) == "(x1");
  CHECK(body<float>([](auto x, auto) { return cast<float>(x * 1 + -0.0); }) == "(x0");
}

TEST_CASE("what would change a bit or hide a fault stays") {
  CHECK(body<float>([](auto x, auto) { return x + 0.0; }) == "(x0 + 0.0");
  CHECK(body<float>([](auto x, auto) { return x - x; }) == "(x0 - x0");
  CHECK(body<double>([](auto, auto) { return exp(Expr<double>(1)); }) == "(exp(1.0)");
  CHECK(body<i32>([](auto x, auto y) { return x / y * 0; }) == "(x0 / x1 * 0");
  CHECK(body<i64>([](auto, auto) { return Expr<i64>(1) / 0; }) == "(1 / 0");
}

TEST_CASE("only fast math fuses, and only a sum of products") {
  const auto fused = [](const std::string &option, const std::string &sum) {
    const Program program =
        parse(option + "\ninput v: f32[n]\nw = map(v, v, reverse(v), (a, b, c) => " + sum + ")\noutput w");
    const std::string text = ir::print(ir::optimize(*detail::Access::impl(program)));
    int count = 0;
    for (std::size_t at = text.find("fma("); at != std::string::npos; at = text.find("fma(", at + 1))
      ++count;
    return count;
  };
  CHECK(fused("option fast_math", "a * a + b * c + c * c") == 2);
  CHECK(fused("option fast_math", "a * b + c") == 0);
  CHECK(fused("", "a * a + b * c + c * c") == 0);
}

TEST_CASE("common subexpressions merge, however they are written") {
  CHECK(body<i32>([](auto x, auto y) { return (x + y) * (y + x); }) == "let v0 = x0 + x1 in (v0 * v0");
  CHECK(body<i32>([](auto x, auto y) { return (x > y) & (y < x); }) == "(x1 < x0");
  CHECK(optimized([](Vector<i32> xs) { return map(scanl1(xs, plus), scanl1(xs, plus), times); }) ==
        "t0 = scanl1(arg0, (x0, x1) => x0 + x1)\nout0 = map(t0, (x0) => x0 * x0)");
}

TEST_CASE("dead code goes") {
  CHECK(optimized([](Vector<i32> xs) {
          fold1(xs, plus);
          return map(scanl1(xs, plus), xs, [](auto, auto x) { return -x; });
        }) == "out0 = map(arg0, (x0) => -x0)");
}

TEST_CASE("rank-0 maps become scalar expressions") {
  CHECK(optimized([](Scalar<i32> k) { return map(map(k, k, times), [](auto x) { return x - 1; }); }) ==
        "out0 = generate([], () => arg0 * arg0 - 1)");
}

} // namespace gridfold::test
