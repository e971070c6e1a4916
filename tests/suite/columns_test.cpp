// Folds and scans along another axis than the last.
#include "tests/support/layouts.h"

#include <gridfold/ir/parse.h>

namespace gridfold::test {
namespace {

/// Square, tall and wide; in whole packs and not; within a step, a tile, and many.
const std::vector<LayoutCase> column_shapes{{{1, 8}, "columns"},       {{37, 136}, "columns"},
                                            {{2100, 8}, "columns"},    {{3, 1040}, "columns"},
                                            {{130, 35}, "columns, 1"}, {{3001, 3}, "columns, 1"}};

} // namespace

BACKEND_TEST("folds down columns keep the tree's bits") {
  check_layout_cases(target, "input a: f32[r, c]\ns = sum(a, 0)\noutput s", 1, column_shapes, {96, 4, 40});
  check_layout_cases(target, R"(
    input a: f32[r, c]
    s = fold(map(a, x => (1 + x / 64, x)), (2, 3), ((p, q), (u, v)) => (p * u, q * u + v), 0)
    output s)",
                     1, column_shapes, {32, 8, 0});
}

BACKEND_TEST("scans down columns keep the tree's bits, and write where they read") {
  check_layout_cases(target, "input a: f32[r, c]\ns = map(scanl1(a, add, 0), a, sub)\noutput s", 1,
                     column_shapes);
  check_layout_cases(target, R"(
    input a: (f32, f32)[r, c]
    s = scanr(a, (2, 3), ((p, q), (u, v)) => (p + u, q * 0.5 + v), 0)
    output s)",
                     1, column_shapes, {32, 2, 0});
}

BACKEND_TEST("columns that fill a device, and a few strips of them, keep the same bits") {
  check_layout_cases(target, "input a: f32[r, c]\ns = sum(scanl1(a, add, 0), 0)\noutput s", 2,
                     {{{5, 68'001}, "columns, 1"}, {{300, 67}, "columns, 1"}});
}

BACKEND_TEST("an operator down columns sees only adjacent, real operands") {
  check_layout_cases(target, R"(
    input a: u8[r, c]
    units = generate([r, c], (i, j) => (i32(i) + i32(a[i, j] > 255), i32(i) + 1))
    before, all = scanl_total(units, (0, 0), ((p, q), (u, v)) => (p, v / i32(q == u)), 0)
    whole = fold1(units, ((p, q), (u, v)) => (p, v / i32(q == u)), 0)
    output before, all, whole)",
                     2, {{{37, 136}, "columns"}, {{2100, 8}, "columns"}});
}

BACKEND_TEST("a middle axis, and a leading one of three, go by columns") {
  check_layout_cases(target, R"(
    input t: f16[b, r, c]
    first = argmax(t, 1)
    sums = scanl1(t, add, 0)
    turned = maximum(transpose(t, [2, 1, 0]))
    output first, sums, turned)",
                     3, {{{5, 70, 24}, "columns"}, {{19, 4, 7}, "columns"}});
}

TEST_CASE("an axis and its transposes are one kernel") {
  const auto source = [](const std::string &line) {
    std::string text =
        Executable(parse("input a: f32[r, c]\ny = " + line + "\noutput y"), {.backend = Backend::Interpreter})
            .emit(Stage::Cuda, h100, {8192, 8192});
    text.erase(text.find("GF_KERNEL"));
    return text.substr(text.find("struct Args"));
  };
  CHECK(source("sum(a, 0)") == source("sum(transpose(a))"));
  CHECK(source("scanl1(a, max, 0)") == source("transpose(scanl1(transpose(a), max))"));
}

} // namespace gridfold::test
