#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <gridfold/ir/parse.h>

#include <set>

namespace gridfold::test {
namespace {

/// Each layout, with rows that end at, before and beyond the edge of a pack and of a team's step.
const std::vector<Shape> shapes{{0, 5},   {3, 0},   {1, 1},    {70, 3},   {131, 8},   {67, 13},  {33, 32},
                                {35, 33}, {9, 128}, {5, 1023}, {3, 1025}, {2, 32768}, {3, 33001}};

void check_layouts(const Target &target, const Program &program) {
  const Executable planned(program, target.options());
  const Executable forced(program, target.options(force({96, 4, 2})));
  std::set<std::string> layouts;
  for (const Shape &shape : shapes) {
    CAPTURE(shape);
    check_against_interpreter(planned, {random_array(Primitive::U32, shape)});
    check_against_interpreter(forced, {random_array(Primitive::U32, shape)});
    layouts.insert(planned.plan(shape).kernels.at(0).layout);
  }
  if (target.cpu)
    CHECK(layouts == std::set<std::string>{"a row in each lane", "trees of chunks"});
  else
    for (const char *layout : {"1 thread for each row", "4 threads for each row", "32 threads for each row",
                               "blocks for each row"})
      CHECK(layouts.count(layout) == 1);
}

} // namespace

BACKEND_TEST("folds and left scans of rows keep their order in every layout") {
  check_layouts(target, program_of([](Matrix<u32> m) {
                  const auto fs = map(m, to_affine);
                  return std::tuple(scanl_total(fs, affine_seed, compose), fold(fs, affine_seed, compose));
                }));
}

BACKEND_TEST("right scans of rows keep their order in every layout") {
  check_layouts(target,
                program_of([](Matrix<u32> m) { return scanr(map(m, to_affine), affine_seed, compose); }));
}

BACKEND_TEST("commutative folds of rows are right in every layout") {
  check_layouts(target, parse("input m: u32[r, c]\ns = sum(m)\nx = fold(m, 7, bit_xor)\noutput s, x"));
}

BACKEND_TEST("the operator of a row's scan sees only adjacent, real operands") {
  const Executable executable(program_of([](Matrix<u32> m) {
                                const auto units =
                                    map(reshape(iota(m.extent(0) * m.extent(1)), m.extent(0), m.extent(1)),
                                        [](auto i) { return tuple(i, i + 1); });
                                return scanl1(units, join_adjacent);
                              }),
                              target.options());
  for (const Shape &shape : {Shape{67, 13}, Shape{3, 1025}, Shape{2, 33001}})
    check_against_interpreter(executable, {random_array(Primitive::U32, shape)});
}

BACKEND_TEST("an array of rank 8 folds, scans and transposes") {
  const Program program = parse(R"(
    input t: i32[a, b, c, d, e, f, g, h]
    s = sum(sum(transpose(t, [7, 0, 6, 1, 5, 2, 4, 3])))
    u = scanl1(reverse(t, 2), max)
    output s, u)");
  check_against_interpreter(Executable(program, target.options()),
                            {random_array(Primitive::I32, {2, 3, 2, 4, 1, 3, 2, 3})});
}

} // namespace gridfold::test
