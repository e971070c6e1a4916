// Maps that transpose, slice, broadcast or read their neighbours.
#include "tests/support/arrays.h"
#include "tests/support/layouts.h"

#include <gridfold/ir/parse.h>

#include <fmt/core.h>

namespace gridfold::test {

BACKEND_TEST("transposes go through shared memory at any extents") {
  const std::vector<LayoutCase> cases{{{64, 128}, "to transpose"},
                                      {{131, 70}, "to transpose"},
                                      {{20, 300}, "to transpose"},
                                      {{700, 3}, "to transpose"}};
  for (const char *type : {"f32", "u8"})
    check_layout_cases(target, fmt::format("input a: {}[r, c]\nt = transpose(a)\noutput t", type), 1, cases);
}

BACKEND_TEST("a permutation of axes takes in the maps on both sides") {
  check_layout_cases(target, R"(
    input a: (f16, f64)[n, c, h, w]
    input b: f32[n, h, w, c]
    input bias: f32[c]
    t = transpose(reverse(map(a, (p) => f32(p.0) + f32(p.1))), [0, 2, 3, 1])
    y = map(t, b, broadcast(bias, [n, h, w, c]), (x, u, v) => x * u + v)
    output y)",
                     1, {{{2, 40, 3, 33}, "to transpose"}});
}

BACKEND_TEST("stencils mend their border under each boundary") {
  const std::string weighted =
      "(a, b, c, d, e, f, g, h, i) => a + 2 * b + 3 * c + 5 * d + 7 * e + 11 * f + 13 * g + 17 * h + 19 * i";
  const std::vector<LayoutCase> cases{{{70, 544}, "halo"}, {{37, 301}, "halo"}};
  for (const char *call : {"stencil_wrap(x, [1, 1], ", "stencil_constant(x, [1, 1], 9, "})
    check_layout_cases(target, fmt::format("input x: u8[r, c]\ny = {}{})\noutput y", call, weighted), 1,
                       cases);
  check_layout_cases(target,
                     fmt::format("input x: f32[r, c]\ny = stencil_mirror(x, [1, 1], {})\noutput y", weighted),
                     1, {{{70, 260}, "halo"}, {{8, 301}, "halo"}, {{2, 1}, ""}});
  check_layout_cases(target,
                     fmt::format("input x: f16[n]\ny = stencil_clamp(x, [4], {})\noutput y", weighted), 1,
                     {{{20}, "halo"}, {{20001}, "halo"}});
}

BACKEND_TEST("stencils that are written out, of rank 3, or over a reshape are tiled too") {
  check_layout_cases(target, R"(
    input u: f32[p, q, r]
    y = generate([p, q, r], (i, j, k) => i == 0 || j == 0 || k == 0 || i == p - 1 || j == q - 1 || k == r - 1 ? u[i, j, k]
      : u[i - 1, j, k] + u[i + 1, j, k] * 2 + u[i, j - 1, k] * 3 + u[i, j + 1, k] * 4 + u[i, j, k - 1] * 5 + u[i, j, k + 1] * 6)
    output y)",
                     1, {{{11, 35, 72}, "halo"}, {{6, 9, 19}, "halo"}});
  check_layout_cases(target, R"(
    input x: i32[n]
    m = reshape(x, [n / 50, 50])
    y = map(slice(m, 0, 47), slice(m, 3, 47), sub)
    output y)",
                     1, {{{2000}, "halo"}});
}

BACKEND_TEST("a tile's nonsense raises no fault, and its real faults are found") {
  const Executable executable(parse(R"(
    input x: i32[r, c]
    y = stencil_clamp(x, [1, 0], (a, b, c) => 1000 / (a | b | c))
    output y)"),
                              target.options());
  const auto with_zeros_from = [](std::int64_t first) {
    return make_array(Primitive::I32, {9, 50},
                      [=](Primitive, std::int64_t i) { return i < first ? i + 1 : 0; });
  };
  check_against_interpreter(executable, {with_zeros_from(400)});
  for (const std::int64_t first : {399, 200})
    CHECK_ERROR(executable.run({with_zeros_from(first)}).wait(), Fault, "division by zero");
}

BACKEND_TEST("slices, broadcasts and gathered rows are right in whole packs and across rows") {
  check_layout_cases(target, R"(
    input a: f32[r, c]
    input at: u8[k]
    input v: f16[m]
    rows = gather(a, map(at, i => min(i64(i), r - 1)))
    y = map(reverse(rows), replicate(slice(v, 4, c), k), replicate(at, c, 1), (x, u, i) => x * f32(u) + f32(i))
    output y)",
                     1, {{{9, 64, 33, 70}, ""}, {{9, 13, 133, 17}, ""}, {{4, 1, 300, 5}, ""}});
}

TEST_CASE("a slice or a broadcast needs no check, no division of its own and no narrow load") {
  const std::string source = Executable(parse(R"(
    input a: f32[r, c]
    input v: f32[d]
    y = map(slice(a, 4, c - 4), replicate(v, r), mul)
    output y)"),
                                        {.backend = Backend::Interpreter})
                                 .emit(Stage::Cuda, h100, {1000, 1004, 1000});
  CAPTURE(source);
  CHECK(source.find("op_quot") == std::string::npos);
  CHECK(source.find("read(") == std::string::npos);
  CHECK(source.find("read_guarded") == std::string::npos);
  CHECK(source.find("in.o1.get(slot)") != std::string::npos);
}

} // namespace gridfold::test
