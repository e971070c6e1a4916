#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <cmath>

namespace gridfold::test {
namespace {

constexpr std::array fold_launches{Forced{32, 1}, Forced{96, 4, 3}, Forced{352, 16}, Forced{1024, 4, 2},
                                   Forced{64, 16, 1}};

void check_fold_edges(const Target &target, const Program &program) {
  for (const Forced launch : fold_launches) {
    const Executable executable(program, target.options(force(launch)));
    for (const i64 n : sizes_around_edges(i64{launch.block} * launch.items, launch.items)) {
      CAPTURE(launch.block, launch.items, launch.blocks, n);
      check_against_interpreter(executable, {random_array(Primitive::U32, {n})});
    }
  }
}

} // namespace

BACKEND_TEST("a commutative fold uses its seed once, at every edge") {
  check_fold_edges(target, program_of([](Vector<u32> xs) { return fold(xs, 1000, plus); }));
}

BACKEND_TEST("an ordered fold keeps its order, at every edge") {
  check_fold_edges(
      target, program_of([](Vector<u32> xs) { return fold(map(xs, to_affine), Affine{3, 5}, compose); }));
}

BACKEND_TEST("a fold's operator sees only adjacent, real operands") {
  check_fold_edges(target, program_of([](Vector<u32> xs) {
                     return fold(unit_intervals(xs.size()), Interval{-5, 0}, join_adjacent);
                   }));
}

BACKEND_TEST("a commutative fold's operator sees no padding") {
  // Each operand is positive, so a zero can only be padding.
  check_fold_edges(target, program_of([](Vector<u32> xs) {
                     const auto positive_sum = [](auto a, auto b) {
                       return (a + b) / cast<u32>(a > 0 && b > 0);
                     };
                     return fold(map(xs, [](auto x) { return x % 5 + 1; }), 1, commutative(positive_sum));
                   }));
}

BACKEND_TEST("a fold is right at every block size") {
  const Program program = program_of([](Vector<u32> xs) { return fold1(map(xs, to_affine), compose); });
  for (int block = 32; block <= 1024; block += 32) {
    CAPTURE(block);
    check_against_interpreter(Executable(program, target.options(force({block, 4}))),
                              {random_array(Primitive::U32, {(block * 9) + 5})});
  }
}

BACKEND_TEST("the last block folds more totals than it has threads") {
  const Executable executable(program_of([](Vector<u32> xs) { return fold1(map(xs, to_affine), compose); }),
                              target.options(force({64, 1})));
  for (const i64 blocks : {33, 64, 65, 129, 200})
    check_against_interpreter(executable, {random_array(Primitive::U32, {64 * blocks})});
}

BACKEND_TEST("a fold of nothing writes its seed into the caller's output") {
  const Executable executable(program_of([](Vector<i32> xs) { return fold(xs, 42, plus); }),
                              target.options());
  const Array host = random_array(Primitive::I32, {});
  const Array total = target.cpu ? host : host.to_device(target.device.default_stream());
  executable.run({Array::zeros(Primitive::I32, {0})}, {total}).wait();
  CHECK(Buffer<i32, 0>(total).to_vector()[0] == 42);
}

BACKEND_TEST("max finds a NaN wherever it is") {
  const auto largest = compile([](Vector<float> xs) { return fold1(xs, max); }, target.options());
  CHECK(largest(std::vector<float>{3, 1, 7}).get() == 7);
  CHECK(std::isnan(largest(std::vector<float>{3, 1, 7, NAN}).get()));
  CHECK(std::isnan(largest(std::vector<float>{NAN, 3, 1, 7}).get()));
  CHECK(std::signbit(largest(std::vector<float>{-0.0F, -0.0F}).get()));
  CHECK(!std::signbit(largest(std::vector<float>{-0.0F, 0.0F, -0.0F}).get()));
  CHECK_ERROR(largest(std::vector<float>{}), InvalidShape, "fold1", "nothing to fold");
}

BACKEND_TEST("folds feed later kernels without leaving the device") {
  const Program program = program_of([](Vector<double> xs) {
    const auto mean = fold(xs, 0, plus) / cast<double>(xs.size());
    const auto centred = map(xs, [&](auto x) { return x - mean; });
    const auto top = fold(centred, mean, max);
    return std::tuple(centred, top - fold1(xs, min), map(top, mean, times));
  });
  check_against_interpreter(Executable(program, target.options()), {random_array(Primitive::F64, {5003})});
}

} // namespace gridfold::test
