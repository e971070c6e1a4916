// Maps, folds and scans over the same rows, in one kernel.
#include "tests/support/arrays.h"
#include "tests/support/layouts.h"

#include <gridfold/ir/parse.h>

namespace gridfold::test {
namespace {

/// A softmax and a layer norm in shape, but with no approximate function.
const std::string two_folds = R"(
  input x: f32[r, c]
  input gain: f32[c]
  top = maximum(x)
  gaps = map(x, replicate(top, c, 1), (v, t) => (v - t) * (v - t))
  total = sum(gaps)
  y = generate([r, c], (i, j) => gaps[i, j] / (total[i] + 1) * gain[j])
  output y, top)";

} // namespace

BACKEND_TEST("a chain holds its rows in registers, a block, a cluster or the cache") {
  check_layout_cases(target, two_folds, 1,
                     {{{70, 3}, "registers"},
                      {{37, 128}, "registers"},
                      {{5, 777}, "registers"},
                      {{3, 2048}, "a block for each row, in shared"},
                      {{3, 4100}, "a block for each row, in shared"},
                      {{3, 20001}, "a cluster of 3 blocks for each row, in shared"}});
  check_layout_cases(target,
                     "input n: u8[r, c]\ng = generate([r, c], (i, j) => f32(i + j) / 7)\n"
                     "y = map(g, replicate(sum(g), c, 1), sub)\noutput y",
                     1, {{{3, 3001}, "read again from L2"}});
}

BACKEND_TEST("a chain keeps its scans for later passes, whichever way they go") {
  check_layout_cases(
      target, R"(
    input x: f16[r, c]
    running = scanl1(map(x, v => f32(v)), add)
    back = postscanr(map(running, replicate(sum(running), c, 1), sub), 1, (p, q) => p + q * 0.5)
    y = map(back, replicate(minimum(back), c, 1), (v, m) => f16(v - m))
    output y)",
      1,
      {{{9, 40}, "registers"}, {{2, 1500}, "a block"}, {{2, 2048}, "a block"}, {{2, 9001}, "a cluster of 5"}},
      {96, 2, 2});
}

BACKEND_TEST("a chain's operators see only adjacent, real operands") {
  check_layout_cases(target, R"(
    input x: u8[r, c]
    units = generate([r, c], (i, j) => (i32(j) + i32(x[i, j] > 255), i32(j) + 1))
    ends = scanr1(units, ((p, q), (u, v)) => (p, v / i32(q == u)))
    whole = fold1(map(ends, (e) => (e.0, e.0 + 1)), ((p, q), (u, v)) => (p, v / i32(q == u)))
    output whole)",
                     1, {{{9, 40}, "registers"}, {{2, 17001}, "a cluster"}});
}

BACKEND_TEST("rows that are empty, or too few and long for the chip, part the chain") {
  check_layout_cases(target, two_folds, 3, {{{0, 5}, ""}, {{1, 600'000}, "blocks for each row"}},
                     {256, 16, 0});
}

TEST_CASE("a chain's policy serves its passes, and a pass may have its own") {
  const auto blocks = [](std::map<std::string, Policy> policies, const Shape &sizes) {
    std::vector<int> found;
    const Options options{.backend = Backend::Interpreter, .kernel_policies = std::move(policies)};
    for (const KernelPlan &kernel : Executable(parse(two_folds), options).plan(h100, sizes).kernels)
      found.push_back(kernel.block);
    return found;
  };
  const Executable usual(parse(two_folds), {.backend = Backend::Interpreter});
  const std::map<std::string, Policy> given{
      {usual.plan(h100, {9, 64}).kernels.at(0).name, fixed_policy(96)},
      {usual.plan(h100, {1, 1 << 24}).kernels.at(1).name, fixed_policy(160)}};
  CHECK(blocks(given, {9, 64}) == std::vector{96});
  CHECK(blocks(given, {1, 1 << 24}) == std::vector{96, 160, 96});
}

} // namespace gridfold::test
