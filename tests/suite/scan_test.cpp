#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

namespace gridfold::test {
namespace {

constexpr std::array scan_launches{Forced{64, 1}, Forced{96, 8, 2}, Forced{352, 8}, Forced{1024, 1, 1}};

void check_scan_edges(const Target &target, const Program &program) {
  for (const Forced launch : scan_launches) {
    const Executable executable(program, target.options(force(launch)));
    for (const i64 n : sizes_around_edges(i64{launch.block - 32} * launch.items, launch.items)) {
      CAPTURE(launch.block, launch.items, launch.blocks, n);
      check_against_interpreter(executable, {random_array(Primitive::U32, {n})});
    }
  }
}

} // namespace

BACKEND_TEST("every seeded left scan keeps its order, at every edge") {
  check_scan_edges(target, program_of([](Vector<u32> xs) {
                     const auto fs = map(xs, to_affine);
                     return std::tuple(scanl(fs, affine_seed, compose), postscanl(fs, affine_seed, compose),
                                       scanl_total(fs, affine_seed, compose));
                   }));
}

BACKEND_TEST("every seeded right scan keeps its order, at every edge") {
  check_scan_edges(target, program_of([](Vector<u32> xs) {
                     const auto fs = map(xs, to_affine);
                     return std::tuple(scanr(fs, affine_seed, compose), postscanr(fs, affine_seed, compose),
                                       scanr_total(fs, affine_seed, compose));
                   }));
}

BACKEND_TEST("a scan's operator sees only adjacent, real operands") {
  check_scan_edges(target, program_of([](Vector<u32> xs) {
                     const auto units = unit_intervals(xs.size());
                     // Narrow results give wide packs, whose partial forms are the hard case.
                     const auto length = [](Expr<Interval> range) {
                       return cast<i32>(range.get<1>() - range.get<0>());
                     };
                     return std::tuple(map(scanl1(units, join_adjacent), length),
                                       map(scanr1(units, join_adjacent), length));
                   }));
}

BACKEND_TEST("commutative scans are right at every edge") {
  check_scan_edges(target, program_of([](Vector<u32> xs) {
                     return std::tuple(prescanl(xs, 7, plus), prescanr(xs, 9, plus));
                   }));
}

BACKEND_TEST("a scan is right at every block size") {
  const Program program = program_of([](Vector<u32> xs) { return scanl1(map(xs, to_affine), compose); });
  for (int block = 64; block <= 1024; block += 32) {
    CAPTURE(block);
    check_against_interpreter(Executable(program, target.options(force({block, 4, block / 32 % 3}))),
                              {random_array(Primitive::U32, {(block * 9) + 5})});
  }
}

BACKEND_TEST("look-back crosses groups, and windows of groups") {
  const Program program =
      program_of([](Vector<u32> xs) { return scanl(map(xs, to_affine), affine_seed, compose); });
  for (const int lag : {0, 5, 70})
    for (const i64 tiles : {32, 33, 64, 65, 97, 1025, 1100}) {
      CAPTURE(lag, tiles);
      check_against_interpreter(Executable(program, target.options(force({64, 1, lag}))),
                                {random_array(Primitive::U32, {32 * tiles})});
    }
}

BACKEND_TEST("a scan of one element never calls its operator") {
  const auto run =
      compile([](Vector<i32> xs) { return scanl1(xs, [](auto a, auto b) { return a / (b - b); }); },
              target.options());
  CHECK(run(std::vector{42}).get() == std::vector{42});
  CHECK_ERROR(run(std::vector{42, 1}).get(), Fault, "scanl1: integer division by zero");
}

BACKEND_TEST("maps fuse onto both ends of a scan, its last value included") {
  const Program program = program_of([](Vector<i32> xs, Vector<i64> weights) {
    const auto squares = map(xs, xs, times);
    const auto positions = generate(weights.size(), [](auto i) { return i; });
    const auto weigh = [](auto sum, auto weight, auto i) { return cast<i64>(sum) * weight + i; };
    const auto [sums, total] = scanl_total(xs, 1, plus);
    return std::tuple(map(scanl(squares, 2, plus), weights, positions, weigh),
                      map(scanr(squares, 3, plus), weights, positions, weigh), map(sums, xs, max), total * 2);
  });
  const Executable executable(program, target.options(force({96, 4, 1})));
  CHECK(executable.plan({9, 10}).kernels.size() == 2);
  for (const i64 n : {0, 1, 255, 256, 1000})
    check_against_interpreter(executable,
                              {random_array(Primitive::I32, {n}), random_array(Primitive::I64, {n + 1})});
}

} // namespace gridfold::test
