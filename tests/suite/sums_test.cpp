// What the semantics promise of float sums, and of the maths that differs between back ends.
#include "ir/op_table.h"
#include "support/text.h"
#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <gridfold/ir/parse.h>

#include <fmt/core.h>

#include <cmath>

namespace gridfold::test {

BACKEND_TEST(
    "a running sum of non-negative terms never falls, keeps its value at a zero, and errs by log n") {
  const Program program = parse(R"(
    input x: f32[n]
    weights = map(x, v => max(v, 0))
    whole = scanl1(weights, add)
    parts = scanl1_seg(weights, generate([3], i => i == 0 ? 0 : i == 1 ? 1 : n), add)
    output whole, parts)");
  const i64 n = target.is_emulator ? 30'007 : 300'007;
  const Array input = random_fractions(Primitive::F32, n);
  const std::vector<float> xs = floats_of(input);
  const std::vector<Array> outputs = Executable(program, target.options()).run({input}).outputs();
  for (const int first : {0, 1}) {
    const std::vector<float> sums = floats_of(outputs[first]);
    double exact = std::max(xs[first], 0.0F);
    i64 flaws = 0;
    for (i64 i = first + 1; i < n; ++i) {
      exact += std::max(xs[i], 0.0F);
      const bool moves_rightly = xs[i] > 0 ? sums[i] >= sums[i - 1] : sums[i] == sums[i - 1];
      flaws +=
          moves_rightly && std::abs(sums[i] - exact) <= std::ceil(std::log2(n)) * 0x1p-24 * exact ? 0 : 1;
    }
    CHECK(flaws == 0);
  }
}

GPU_TEST("the sum of 2^25 ones does not stall") {
  const Program program = parse("ones = fill([1 << 25], f32(1))\ns = sum(ones)\n"
                                "last = scanl1(ones, add)[(1 << 25) - 1]\noutput s, last");
  const std::vector<Array> outputs = Executable(program, gpu_target().options()).run({}).outputs();
  for (const Array &output : outputs)
    CHECK(floats_of(output) == std::vector{33'554'432.0F});
}

BACKEND_TEST("under fast math, a product that two kernels compute has one value") {
  const Program program = parse(R"(
    option fast_math
    input m: f32[r, c]
    scaled = map(m, v => v * 7.7e10)
    top = maximum(scaled)
    powers = generate([r, c], (i, j) => exp(m[i, j] * 7.7e10 - top[i]))
    totals = sum(powers)
    output totals)");
  const Array rows = make_array(Primitive::F32, {40, 100}, [](Primitive, i64 i) {
    return std::bit_cast<u32>(std::sin(static_cast<float>(i)));
  });
  CHECK(floats_of(Executable(program, target.options()).run({rows}).outputs()[0]) == std::vector(40, 1.0F));
}

GPU_TEST("approximate maths gives the same bits under every launch, whatever the compiler knows") {
  // With several items for each thread, the compiler knows i % 4. It knows the constants always.
  std::vector<std::string> calls{"x / y", "sqrt(x)"};
  for (const ir::OpInfo &op : ir::all_ops())
    if (op.has(ir::OpInfo::Approximate))
      calls.push_back(fmt::format("{}({})", op.name, op.arity == 1 ? "x" : "x, y"));
  for (const char *option : {"", "option fast_math"}) {
    const Program program = parse(fmt::format(R"({0}
      xs = generate([4096], i => f32(i & 3) * 0.171 + 0.3)
      ys = generate([4096], i => f32(i & 1) * 1.7 + 1.3)
      known = map(xs, ys, (x, y) => ({1}))
      unknown = map(compute(xs), compute(ys), (x, y) => ({1}))
      constant = fill([1], let (x, y) = (f32(0.3), f32(1.3)) in ({1}))
      first = slice(unknown, 0, 1)
      output known, unknown, constant, first)",
                                              option, join(calls)));
    std::vector<Array> earlier;
    for (const Forced launch : {Forced{96, 1}, Forced{128, 4}}) {
      CAPTURE(option, launch.items);
      const std::vector<Array> outputs =
          Executable(program, gpu_target().options(force(launch))).run({}).outputs();
      check_same({outputs[0], outputs[2]}, {outputs[1], outputs[3]});
      if (!earlier.empty())
        check_same(outputs, earlier);
      earlier = outputs;
    }
  }
}

} // namespace gridfold::test
