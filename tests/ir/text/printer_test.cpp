#include "tests/support/catch.h"
#include "tests/support/programs.h"

#include <cmath>

namespace gridfold::test {

TEST_CASE("a program prints as text") {
  const Program program = program_of([](Matrix<float> m, Vector<std::tuple<i32, bool>> ps, Scalar<u8> k) {
    allow_fast_math();
    const auto column = generate(
        m.extent(0), [&](auto i) { return select(i < 3 && ps[i].template get<1>(), m(i, 0), -INFINITY); });
    const auto bytes = map(column, [&](auto x) { return (cast<u8>(x) + k) * (k - (k - 1)); });
    return std::tuple(fold(column, 0.1F, commutative(max)), scanr_total(bytes, 0, plus),
                      bitcast<u32>(m(0, 0)));
  });
  CHECK(program.str() == R"(version 1
option fast_math
input arg0: f32[n0_0, n0_1]
input arg1: (i32, bool)[n1]
input arg2: u8
t0 = generate([n0_0], (x0) => x0 < 3 && arg1[x0].1 ? arg0[x0, 0] : -inf)
out0 = fold(t0, f32(0.1), commutative((x0, x1) => max(x0, x1)))
t1 = map(t0, (x0) => (u8(x0) + arg2) * (arg2 - (arg2 - 1)))
out1 = prescanr(t1, u8(0), (x0, x1) => x0 + x1)
out2 = scanr_total(t1, u8(0), (x0, x1) => x0 + x1).1
out3 = generate([], () => bitcast_u32(arg0[0, 0]))
output out0, out1, out2, out3
)");
}

TEST_CASE("the printer's own names avoid the user's") {
  Builder b;
  const Value xs = b.input("t0", Primitive::I64, {b.size("x0")});
  const Function shift = [&](std::span<const Value> x) { return b.apply(Op::Add, {x[0], b.size("x0")}); };
  b.output("y", b.map({b.map({xs}, shift)}, shift));
  CHECK(b.finish().str() == "version 1\ninput t0: i64[x0]\nt0_ = map(t0, (x0_) => x0_ + x0)\ny = map(t0_, "
                            "(x0_) => x0_ + x0)\noutput y\n");
}

} // namespace gridfold::test
