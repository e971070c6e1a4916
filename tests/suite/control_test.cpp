#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <gridfold/ir/parse.h>

#include <fmt/core.h>
#include <llvm/ADT/StringRef.h>

namespace gridfold::test {

BACKEND_TEST("a scalar loop runs in a map, in an operator and in a predicate") {
  const auto gcd = [](Expr<u32> a, Expr<u32> b) {
    return loop(
               tuple(a, b), [](auto s) { return get<1>(s) != 0; },
               [](auto s) { return tuple(get<1>(s), get<0>(s) % get<1>(s)); })
        .get<0>();
  };
  const Program program = program_of([&](Vector<u32> xs) {
    const auto multiples = map(xs, [](auto x) { return (x >> 8) * 12; });
    return std::tuple(map(xs, multiples, gcd), scanl1(multiples, gcd),
                      filter(xs, [&](auto x) { return gcd(x, 30) == 1; }));
  });
  check_against_interpreter(Executable(program, target.options()), {random_array(Primitive::U32, {2001})});
}

BACKEND_TEST("the side of a cond that is not taken does not run") {
  for (const Options &options : {on_interpreter, target.options()}) {
    const auto run = compile(
        [](Vector<i32> xs) {
          const auto least = minimum(xs);
          return cond(least != 0, map(xs, [](auto x) { return 12 / x; }), scanl(xs, 0, plus));
        },
        options);
    CHECK(run(std::vector{3, 4}).get() == std::vector{4, 3});
    CHECK(run(std::vector{3, 0}).get() == std::vector{0, 3, 3});
    CHECK_ERROR(run(std::vector{-1, 0}).get(), Fault, "map: integer division by zero");
    CHECK(run(std::vector{6}).get() == std::vector{2});
    CHECK(!run.can_capture()); // The sides differ in length.
  }
}

BACKEND_TEST("whiles nest, carry several arrays, and may run no round") {
  const Executable executable(parse(R"(
    input xs: u32[n]
    a, b, rounds = while([xs, reverse(xs), 0], (a, b, t) => t < n % 5, (a, b, t) =>
      [b, while([a, 0], (c, u) => u < t, (c, u) => [map(scanl1(c, add), b, bit_xor), u + 1]).0, t + 1])
    total = sum(filter(a, x => x % 2 == 0))
    output a, b, rounds, total)"),
                              target.options());
  for (const i64 n : {0, 1, 1000, 1004})
    check_against_interpreter(executable, {random_array(Primitive::U32, {n})});
}

BACKEND_TEST("a while refuses a step that changes a shape") {
  for (const Options &options : {on_interpreter, target.options()})
    CHECK_ERROR(Executable(parse(R"(
                  input xs: i32[n]
                  ys = while([xs], v => sum(v) < 100, v => [scanl(v, 1, add)])
                  output ys)"),
                           options)
                    .run({detail::copy_to_array(std::array{1, 2}, {2})})
                    .wait(),
                InvalidShape, "while: an array must keep its shape");
}

TEST_CASE("a cond gives an array and its length in one branch") {
  std::string text = "input xs: i64[n]\nc0 = xs\n";
  for (int i = 1; i <= 8; ++i)
    text += fmt::format("c{0} = cond(n > {0}, filter(c{1}, x => x > {0}), xs)\n", i, i - 1);
  const Executable executable(parse(text + "total = sum(c8)\noutput total"), on_interpreter);
  CHECK(llvm::StringRef(executable.emit(Stage::Fused, {})).count("= compact(") ==
        16); // As written, and staged.
}

TEST_CASE("stand-in sizes stay within a device's limits") {
  const auto on_host = [](const std::string &text) { return Executable(parse(text), on_interpreter); };
  CHECK(on_host("input a: i64[n]\nk = maximum(a)\nh = fill([k, k], 0)\noutput h")
            .plan(h100, {1 << 25})
            .kernels.size() == 2);
  CHECK(!on_host("input a: i64[n]\nr = cond(n < 9, fill([n, n], 0), fill([1, 1], 0))\noutput r")
             .plan(h100, {1 << 25})
             .kernels.empty());
  CHECK(on_host("input a: i32[r, c]\ninput o: i64[m]\ns = scanl1_seg(a, o, add)\noutput s")
            .emit(Stage::Cuda, h100)
            .find("segmented_scan") != std::string::npos);
}

TEST_CASE("a plan says which kernels run only sometimes") {
  const Plan plan =
      Executable(
          parse("input xs: i32[n]\nys = while([xs], v => sum(v) < 9, v => [scanl1(v, add)])\noutput ys"),
          on_interpreter)
          .plan(DeviceProfile::named("h100"), {1000});
  REQUIRE(plan.kernels.size() == 2);
  CHECK(plan.kernels[1].when == "in each round of a while");
}

} // namespace gridfold::test
