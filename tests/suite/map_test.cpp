#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

namespace gridfold::test {

BACKEND_TEST("a map is right at every edge of every launch shape") {
  const Program program = program_of([](Scalar<float> a, Vector<float> x, Vector<float> y) {
    return map(x, y, [&](auto u, auto v) { return a * u + v; });
  });
  for (const Forced launch : {Forced{32, 1}, Forced{96, 4, 2}, Forced{352, 8}, Forced{1024, 4, 1}}) {
    const Executable executable(program, target.options(force(launch)));
    for (const i64 n : sizes_around_edges(i64{launch.block} * launch.items, launch.items)) {
      CAPTURE(launch.block, launch.items, n);
      check_against_interpreter(executable,
                                {random_array(Primitive::F32, {}, 3), random_fractions(Primitive::F32, n),
                                 random_array(Primitive::F32, {n})});
    }
  }
}

BACKEND_TEST("a map mixes widths and nested tuples") {
  using Nested = std::tuple<u8, std::tuple<double, bool>, std::int16_t>;
  const Program program = program_of([](Vector<Nested> xs, Vector<f16> halves) {
    return map(xs, halves, [](auto x, auto half) {
      const auto [byte, inner, word] = x;
      return tuple(tuple(half + 1, !get<1>(inner)), select(byte > 100, inner, std::tuple(0.5, true)),
                   word - cast<std::int16_t>(byte));
    });
  });
  const Executable executable(program, target.options(force({64, 4})));
  for (const i64 n : {0, 1, 255, 256, 1001})
    check_against_interpreter(executable,
                              {random_array(type_of<Nested>(), {n}), random_array(Primitive::F16, {n})});
}

BACKEND_TEST("bytes move sixteen at a time") {
  const Executable executable(
      program_of([](Vector<u8> xs) { return map(xs, [](auto x) { return x * 3 + 1; }); }),
      target.options(force({64, 32})));
  for (const i64 n : {15, 16, 17, 1023, 1024, 5000})
    check_against_interpreter(executable, {random_array(Primitive::U8, {n})});
}

BACKEND_TEST("generate, map and indexing work at higher ranks") {
  const Program program = program_of([](Matrix<i32> m, Scalar<i32> depth) {
    const auto cube = generate(cast<i64>(depth), m.extent(1), m.extent(0),
                               [&](auto k, auto i, auto j) { return m(j, i) + cast<i32>(k); });
    return std::tuple(cube, map(m, m, times));
  });
  const Executable executable(program, target.options(force({96, 4})));
  for (const Shape &shape : {Shape{0, 3}, Shape{1, 1}, Shape{7, 45}})
    for (const ir::Bits depth : {0, 3})
      check_against_interpreter(executable, {random_array(Primitive::I32, shape),
                                             make_array(Primitive::I32, {}, [&](auto...) { return depth; })});
}

BACKEND_TEST("an output may be an input, a repeat, a size or a constant") {
  const Program program = program_of([](Vector<i32> xs, Scalar<double> k) {
    const auto doubled = map(xs, [](auto x) { return x * 2; });
    return std::tuple(xs, doubled, doubled, k, k + 1, xs.size(), 7, map(xs, [](auto x) { return x; }));
  });
  for (const i64 n : {0, 100})
    check_against_interpreter(Executable(program, target.options()),
                              {random_array(Primitive::I32, {n}), random_array(Primitive::F64, {})});
}

BACKEND_TEST("any non-zero byte is true") {
  std::vector<u8> bytes{0, 1, 2, 255};
  const auto count =
      compile([](Vector<bool> xs) { return fold(map(xs, cast<i32>), 0, plus); }, target.options());
  CHECK(count(Buffer<bool>(Array::borrow_host(Primitive::Bool, {4}, {bytes.data()}))).get() == 3);
}

} // namespace gridfold::test
