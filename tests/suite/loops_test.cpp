// Scalar loops that end only where they are needed. tests/programs has more of them.
#include "tests/random/scalars.h"
#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <gridfold/ir/parse.h>

#include <fmt/core.h>
#include <llvm/ADT/StringRef.h>

namespace gridfold::test {
namespace {

/// The logarithm of a positive number. For any other it never ends.
std::string halvings(std::string_view of) {
  return fmt::format("loop(({}, 0), s => s.0 != 1, s => (s.0 / 2, s.1 + 1)).1", of);
}

Array numbers(const std::vector<i64> &values, const Shape &shape) {
  return make_array(Primitive::I64, shape,
                    [&](Primitive, i64 i) { return static_cast<ir::Bits>(values[i]); });
}

Array numbers(const std::vector<i64> &values) { return numbers(values, {std::ssize(values)}); }

/// Each link reads the last in two loops, and under a guard.
Program chain_of_loops(int links) {
  std::string text = "input xs: i64[n]\ny = map(xs, x => let l0 = " + halvings("x") + " in ";
  for (int link = 1; link <= links; ++link)
    text += fmt::format(
        "let l{0} = x > 0 ? loop(0, i => i < 1, i => i + l{1}) + loop(0, i => i < 2, i => i + l{1}) "
        "- l{1} : 0 in ",
        link, link - 1);
  return parse(text + fmt::format("l{})\noutput y", links));
}

} // namespace

BACKEND_TEST("a loop that fusion moves under a guard runs only there") {
  const Executable fused(parse("input xs: i64[n]\nsteps = map(xs, x => " + halvings("x") +
                               ")\ny = map(xs, steps, (x, s) => x > 0 ? s : -1)\noutput y"),
                         target.options());
  check_same(fused.run({numbers({8, 0, 3})}).outputs(), {numbers({3, -1, 1})});
}

BACKEND_TEST("no loop runs for a lane or a segment that holds no element") {
  // Euclid's subtractions never end from a 0.
  const Executable divisors(
      parse(fmt::format(
          "input xs: i64[n]\ninput offsets: i64[m]\nys = map(xs, x => 6 * (1 + {1}))\n"
          "a = fold(ys, 36, {0})\nb = scanr1(ys, {0})\nc = fold_seg(ys, offsets, 36, {0})\n"
          "d = scanl1_seg(ys, offsets, {0})\noutput a, b, c, d",
          "(a, b) => loop((a, b), s => s.0 != s.1, s => s.0 > s.1 ? (s.0 - s.1, s.1) : (s.0, s.1 - s.0)).0",
          halvings("x"))),
      target.options(force({64, 2})));
  for (const i64 n : {0, 1, 37, 301}) {
    CAPTURE(n);
    const Array xs = make_array(Primitive::I64, {n}, [](Primitive, i64 i) { return 2 + (i % 9); });
    check_against_interpreter(divisors, {xs, numbers({0, 0, n / 3, n / 3, n})});
  }
}

BACKEND_TEST("a seed's loop does not run for a result with no elements") {
  const Executable seeded(parse(fmt::format("input xs: i64[n]\ninput grid: i64[n, 2]\n"
                                            "a = prescanl(xs, {0}, (a, b) => a + b)\n"
                                            "b = fold(grid, {0}, (a, b) => a + b)\noutput a, b",
                                            halvings("n"))),
                          target.options());
  check_against_interpreter(seeded, {numbers({}), numbers({}, {0, 2})});
  check_against_interpreter(seeded, {numbers({5, 6}), numbers({1, 2, 3, 4}, {2, 2})});
}

BACKEND_TEST("a fault cuts short neither an extent's loop nor the way to its own message") {
  const Executable late(
      parse(
          "input xs: i64[n]\nwidth = loop(9000, w => w > 2, w => w - 1)\n"
          "grid = compute(generate([n, width], (i, j) => 6 / xs[i]))\n"
          "y = generate([n], i => grid[i, 1] + loop(0, a => a != xs[i] - 1, a => a + 1 +\n"
          "  loop(a, b => b != xs[i] - 1, b => b + 1 + loop(b, c => c != xs[i] - 1, c => c + 1) * 0) * 0))\n"
          "output y"),
      target.options());
  CHECK_ERROR(late.run({numbers({3, 0})}).wait(), Fault, "line 3: generate: integer division by zero");
  check_same(late.run({numbers({3, 2})}).outputs(), {numbers({4, 4})});
}

BACKEND_TEST("random loops that end only under their guards agree with the interpreter") {
  const Scope scope{{"x", Primitive::I8}, {"y", Primitive::I32}};
  std::uint64_t seed = std::uint64_t{test_seed()} * 1'000'000;
  for (int program = 0; program < 3; ++program) {
    std::string text = "input xs: i8[n]\ninput ys: i32[n]\n";
    for (int found = 0; found < 4;) {
      Choices choices(seed++, 1);
      const std::string value = random_expression(choices, Primitive::I32, scope, 3);
      if (llvm::StringRef(value).count(".0 != 1") >= 2 && value.size() < 6000)
        text += fmt::format("z{0} = map(xs, ys, (x, y) => {1})\noutput z{0}\n", found++, value);
    }
    CAPTURE(text);
    const Program written = parse(text);
    CHECK(parse(written.str()).str() == written.str());
    const Array xs =
        make_array(Primitive::I8, {99}, [](Primitive, i64 i) { return ir::wrap(Primitive::I8, i - 30); });
    check_against_interpreter(Executable(written, target.options(force({32, 1}))),
                              {xs, random_array(Primitive::I32, {99})});
  }
}

TEST_CASE("planning runs no loop that a run might not reach") {
  for (const std::string &value :
       {"cond(n > 0, iota(" + halvings("n") + "), xs)", "iota(" + halvings("sum(xs) - n") + ")",
        "while([xs], v => n > 0, v => [map(v, x => x + sum(iota(" + halvings("n") + ")))])"}) {
    CAPTURE(value);
    const Executable guarded(parse("input xs: i64[n]\ny = " + value + "\noutput y"),
                             emulator_target().options());
    CHECK(guarded.plan({0}).kernels.size() >= 2);
  }
}

TEST_CASE("each loop is written once and runs once, however it is shared") {
  const auto source = [](const Program &program) {
    return Executable(program, on_interpreter).emit(Stage::Cuda, h100);
  };
  CHECK(llvm::StringRef(source(chain_of_loops(8))).count("for (u32 round") == 17);
  check_same(interpreted(chain_of_loops(1000), {numbers({4, 0})}), {numbers({2, 0})});
}

TEST_CASE("like loops are one, wherever they are written") {
  const std::string printed =
      parse(
          fmt::format("input xs: i64[n]\ny = map(xs, x => {0} + loop(0, i => i < x, i => i + {0}))\noutput y",
                      halvings("x")))
          .str();
  CHECK(llvm::StringRef(printed).count("loop(") == 2);
}

} // namespace gridfold::test
