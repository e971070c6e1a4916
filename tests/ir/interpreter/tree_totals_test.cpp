// Holds the interpreter to the words of docs/semantics.md, through a second reading of them.
#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <gridfold/ir/parse.h>

#include <fmt/core.h>

#include <bit>

namespace gridfold::test {
namespace {

using Floats = std::vector<float>;
using Operator = float (*)(float, float);

float plain_sum(float a, float b) { return a + b; }
/// Far from associative, so that any other nesting shows.
float lopsided(float a, float b) { return (a * 0.75F) - b; }

/// Of the indices from `first` up to `end`: the greatest power of two at which they part splits them.
float total(const Floats &xs, std::size_t first, std::size_t end, Operator op) {
  if (end - first == 1)
    return xs[first];
  const std::size_t middle = (end - 1) & -std::bit_floor(first ^ (end - 1));
  return op(total(xs, first, middle, op), total(xs, middle, end, op));
}

/// The blocks that the bits of `end` make, as far as they reach back to `first`, combined from the left.
float nested_left(const Floats &xs, std::size_t first, std::size_t end) {
  const std::size_t start = end & (end - 1);
  if (start <= first)
    return total(xs, first, end, lopsided);
  return lopsided(nested_left(xs, first, start), total(xs, start, end, lopsided));
}

Floats run(std::string_view expression, const Floats &xs) {
  const Program program = parse(
      fmt::format("input xs: f32[n]\nat = generate([3], i => i == 0 ? 0 : i == 1 ? 37 : n)\ny = {}\noutput y",
                  expression));
  const Array result = interpreted(program, {detail::view_as_array(xs)})[0];
  const auto *values = static_cast<const float *>(result.data());
  return {values, values + result.size()};
}

Floats fractions(i64 n) { return Buffer<float>(random_fractions(Primitive::F32, n)).to_vector(); }

} // namespace

TEST_CASE("a fold is its seed and then the tree's total, of a row or of a segment") {
  for (const std::size_t n : {38, 64, 100, 1027}) {
    const Floats xs = fractions(static_cast<i64>(n));
    CHECK(run("fold(xs, 0.3, add)", xs) == Floats{0.3F + total(xs, 0, n, plain_sum)});
    CHECK(run("fold(xs, 0.3, (a, b) => a * 0.75 - b)", xs) ==
          Floats{lopsided(0.3F, total(xs, 0, n, lopsided))});
    CHECK(run("fold1_seg(xs, at, (a, b) => a * 0.75 - b)", xs) ==
          Floats{total(xs, 0, 37, lopsided), total(xs, 37, n, lopsided)});
  }
}

TEST_CASE("a running sum is the tree's total of its range, however the sum is spelled") {
  constexpr std::size_t n = 333;
  const Floats xs = fractions(n);
  Floats seeded = xs;
  seeded[0] += 0.3F;
  Floats left;
  Floats right;
  Floats after_seed;
  Floats segments;
  for (std::size_t i = 0; i < n; ++i) {
    left.push_back(total(xs, 0, i + 1, plain_sum));
    right.push_back(total(xs, i, n, plain_sum));
    after_seed.push_back(total(seeded, 0, i + 1, plain_sum));
    segments.push_back(total(xs, i < 37 ? 0 : 37, i + 1, plain_sum));
  }
  CHECK(run("scanl1(xs, add)", xs) == left);
  CHECK(run("scanl1(xs, (a, b) => b + a)", xs) == left);
  CHECK(run("map(scanl1(zip(xs, xs), ((a, p), (b, q)) => (a + b, p * 0.75 - q + a)), t => t.0)", xs) == left);
  for (const char *disguised : {"f32(a) + b * 1", "true ? -(-a) + b / 1 : a", "max(a + b, b + a)"})
    CHECK(run(fmt::format("scanl1(xs, (a, b) => {})", disguised), xs) == left);
  CHECK(run("scanr1(xs, add)", xs) == right);
  CHECK(run("postscanl(xs, 0.3, add)", xs) == after_seed);
  CHECK(run("scanl1_seg(xs, at, add)", xs) == segments);
}

TEST_CASE("any other scan nests the tree's blocks left") {
  constexpr std::size_t n = 333;
  const Floats xs = fractions(n);
  Floats whole;
  Floats segments;
  for (std::size_t i = 0; i < n; ++i) {
    whole.push_back(nested_left(xs, 0, i + 1));
    segments.push_back(nested_left(xs, i < 37 ? 0 : 37, i + 1));
  }
  CHECK(run("scanl1(xs, (a, b) => a * 0.75 - b)", xs) == whole);
  CHECK(run("scanl1_seg(xs, at, (a, b) => a * 0.75 - b)", xs) == segments);
}

TEST_CASE("the interpreter's sum of 2^25 ones does not stall") {
  const Program program = parse("s = sum(fill([1 << 25], f32(1)))\noutput s");
  CHECK(*static_cast<const float *>(interpreted(program, {})[0].data()) == 33'554'432);
}

} // namespace gridfold::test
