// Folds whose operands each ignore an axis.
#include "tests/support/arrays.h"
#include "tests/support/layouts.h"

#include <gridfold/ir/parse.h>

#include <bit>
#include <cmath>

namespace gridfold::test {

BACKEND_TEST("a product keeps the tree's bits at any extents") {
  check_layout_cases(
      target, R"(
    input a: f32[m, k]
    input b: f32[k, n]
    c = sum(generate([m, n, k], (i, j, l) => a[i, l] * b[l, j]))
    output c)",
      1, {{{40, 160, 68}, "all pairs"}, {{19, 83, 71}, "all pairs"}, {{70, 3, 9}, "all pairs"}}, {96, 8, 2});
}

TARGET_TEST("under fast math, a sum of pairs fuses its products alike under every launch") {
  const Program program = parse(R"(
    option fast_math
    input a: f32[m, k]
    input b: f32[k, n]
    c, d = unzip(sum(generate([m, n, k], (i, j, l) => (a[i, l] * b[l, j], b[l, j]))))
    output c, d)");
  const auto waves = [](const Shape &shape) {
    return make_array(Primitive::F32, shape, [](Primitive, std::int64_t i) {
      return std::bit_cast<std::uint32_t>(1.5F + std::sin(static_cast<float>(i)));
    });
  };
  const std::vector inputs{waves({19, 415}), waves({415, 71})};
  const std::vector<Array> fused = Executable(program, target.options(force({64, 16}))).run(inputs).outputs();
  check_same(Executable(program, target.options(force({96, 2}))).run(inputs).outputs(), fused);
  const std::vector<Array> plain = interpreted(program, inputs);
  for (std::size_t output = 0; output < plain.size(); ++output)
    CHECK(std::ranges::equal(floats_of(fused[output]), floats_of(plain[output]),
                             [](float got, float near) { return std::abs(got - near) < 1e-5F * near; }));
  CHECK(floats_of(fused[0]) != floats_of(plain[0]));
}

BACKEND_TEST("batches of pairs take any types, and any operator") {
  check_layout_cases(target, R"(
    input a: u8[b, m, k]
    input p: (i16, f64)[n, k]
    input w: u32[k]
    c = fold(generate([b, m, n, k], (h, i, j, l) => (u32(a[h, i, l]) * w[l] | 1, u32(p[j, k - 1 - l].0) + u32(j))),
             (3, 5), ((s, t), (u, v)) => (s * u, t * u + v))
    output c)",
                     1, {{{2, 21, 45, 20}, "all pairs"}});
}

BACKEND_TEST("warps share the folded axis of a vector of results") {
  check_layout_cases(target, R"(
    input x: f32[n]
    input mass: f32[n]
    pulls = sum(generate([n, n], (i, j) => let d = x[j] - x[i] in (d * mass[j], d * d)))
    output pulls)",
                     1, {{{33}, "warps share"}, {{528}, "warps share"}, {{601}, "warps share"}});
}

BACKEND_TEST("the code of pairs sees only adjacent, real operands") {
  check_layout_cases(target, R"(
    input a: u8[m, k]
    input b: u8[n, k]
    units = generate([m, n, k], (i, j, l) => (i32(l) + i32(a[i, l] > 255), i32(l) + 1 / i32(b[j, l] <= 255 && i < m && j < n)))
    whole = fold1(units, ((p, q), (u, v)) => (p, v / i32(q == u)))
    output whole)",
                     1, {{{11, 50, 19}, "all pairs"}});
}

} // namespace gridfold::test
