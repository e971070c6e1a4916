// Folds whose operands each ignore an axis.
#include "tests/support/layouts.h"

namespace gridfold::test {

TARGET_TEST("a product keeps the tree's bits at any extents") {
  check_layout_cases(
      target, R"(
    input a: f32[m, k]
    input b: f32[k, n]
    c = sum(generate([m, n, k], (i, j, l) => a[i, l] * b[l, j]))
    output c)",
      1, {{{40, 160, 68}, "all pairs"}, {{19, 83, 71}, "all pairs"}, {{70, 3, 9}, "all pairs"}}, {96, 8, 2});
}

TARGET_TEST("batches of pairs take any types, and any operator") {
  check_layout_cases(target, R"(
    input a: u8[b, m, k]
    input p: (i16, f64)[n, k]
    input w: u32[k]
    c = fold(generate([b, m, n, k], (h, i, j, l) => (u32(a[h, i, l]) * w[l] | 1, u32(p[j, k - 1 - l].0) + u32(j))),
             (3, 5), ((s, t), (u, v)) => (s * u, t * u + v))
    output c)",
                     1, {{{2, 21, 45, 20}, "all pairs"}});
}

TARGET_TEST("warps share the folded axis of a vector of results") {
  check_layout_cases(target, R"(
    input x: f32[n]
    input mass: f32[n]
    pulls = sum(generate([n, n], (i, j) => let d = x[j] - x[i] in (d * mass[j], d * d)))
    output pulls)",
                     1, {{{33}, "warps share"}, {{528}, "warps share"}, {{601}, "warps share"}});
}

TARGET_TEST("the code of pairs sees only adjacent, real operands") {
  check_layout_cases(target, R"(
    input a: u8[m, k]
    input b: u8[n, k]
    units = generate([m, n, k], (i, j, l) => (i32(l) + i32(a[i, l] > 255), i32(l) + 1 / i32(b[j, l] <= 255 && i < m && j < n)))
    whole = fold1(units, ((p, q), (u, v)) => (p, v / i32(q == u)))
    output whole)",
                     1, {{{11, 50, 19}, "all pairs"}});
}

} // namespace gridfold::test
