// Permutes that add floats. tests/ir/interpreter/permuted_sums_test.cpp has the edge cases of the arithmetic.
#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <gridfold/ir/parse.h>

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <random>

namespace gridfold::test {
namespace {

Program binned(const Type &type, std::string_view update, std::string_view options = "",
               std::string_view bins = "bins") {
  return parse(fmt::format(R"({2}
    input defaults: {0}[{3}]
    input at: i64[n]
    input values: {0}[n]
    updated = permute(defaults, at, values, {1})
    output updated)",
                           type.str(), update, options, bins));
}

/// The terms of the first bin are subnormal, and those of the second are any bits at all. The others' span
/// 40 binades. The last bin gets none.
std::vector<Array> binned_inputs(const Type &type, i64 bins, i64 n) {
  std::mt19937_64 random(n);
  std::vector<i64> at(n);
  for (i64 &index : at)
    index = static_cast<i64>(random() % bins) - 1;
  const auto term_for = [&](Primitive leaf, i64 bin) {
    if (!ir::is_float(leaf) || bin == 1)
      return random() >> (64 - ir::bit_width(leaf));
    const double spread =
        std::ldexp(std::uniform_real_distribution(-1.0, 1.0)(random), -static_cast<int>(random() % 40));
    return bin == 0 ? random() % 4 : ir::convert(Primitive::F64, leaf, std::bit_cast<ir::Bits>(spread));
  };
  return {make_array(type, {bins}, term_for), Buffer<i64>(at, {std::ssize(at)}).array(),
          make_array(type, {n}, [&](Primitive leaf, i64 i) { return term_for(leaf, at[i]); })};
}

/// Adds n terms, given as a function of `i`, into one element that starts as `initial`.
double sum_into_one(const Target &target, std::string_view initial, std::string_view term, i64 n) {
  const Program program = parse(fmt::format(R"(
    input n: i64
    total = f64(permute(fill([1], {}), fill([n], 0), generate([n], i => {}), add)[0])
    output total)",
                                            initial, term));
  Execution execution =
      Executable(program, target.options()).run({Buffer<i64, 0>(std::array{n}, {}).array()});
  return Buffer<double, 0>(execution.outputs()[0]).to_vector()[0];
}

} // namespace

BACKEND_TEST("a permute's float sums have the interpreter's bits, with a table or none, at any launch") {
  const Program program = binned(Primitive::F32, "add");
  for (const Policy &policy : {Policy(throughput_policy), force({96, 4, 2})})
    for (const auto &[bins, n] : {std::pair<i64, i64>{7, 3001}, {1500, 2049}, {3, 0}})
      check_against_interpreter(Executable(program, target.options(policy)),
                                binned_inputs(Primitive::F32, bins, n));
}

BACKEND_TEST("a permute sums floats of each width beside other leaves") {
  const Type type =
      Type::tuple({Primitive::F64, Primitive::F16, Primitive::BF16, Primitive::I32, Primitive::F32});
  const Program program =
      binned(type, "(a, b) => (b.0 - a.0, a.1 + b.1, b.2 + a.2 * 3, a.3 + b.3, min(a.4, b.4))");
  check_against_interpreter(Executable(program, target.options()), binned_inputs(type, 9, 1000));
}

BACKEND_TEST("few sums have the interpreter's bits, whether one pass does or not") {
  const Type type = Type::tuple({Primitive::F32, Primitive::F64, Primitive::BF16});
  const Executable executable(binned(type, "add", "", "6"), target.options());
  std::vector<Array> inputs = binned_inputs(type, 6, 3001);
  check_against_interpreter(executable, inputs);
  const auto plain = [](Primitive leaf, i64 i) {
    return ir::convert(Primitive::F64, leaf, std::bit_cast<ir::Bits>(static_cast<double>((i % 23) - 11) / 7));
  };
  inputs[0] = make_array(type, {6}, plain);
  inputs[2] = make_array(type, {3001}, plain);
  check_against_interpreter(executable, inputs);
}

TEST_CASE("a group-by stores neither its groups nor its terms, and may skip its two exact passes") {
  const Program program = parse(R"(
    input flag: u8[n]
    input status: u8[n]
    input day: i32[n]
    input price: f32[n]
    input discount: f32[n]
    input tax: f32[n]
    groups = map(flag, status, day, (f, s, d) => d < 9 ? i64(2 * f + s) : -1)
    terms = map(price, discount, tax, (p, d, t) => (p, p * d, p * d * t))
    totals = permute(fill([6], (f32(0), f32(0), f32(0))), groups, terms, add)
    output totals)");
  constexpr i64 n = 1 << 26;
  const Plan plan = Executable(program, {.backend = Backend::Interpreter}).plan(h100, {n});
  CHECK(plan.temporary_bytes < 1 << 20);
  CHECK(std::ranges::count_if(plan.kernels, [&](const KernelPlan &kernel) {
          return kernel.elements == n && kernel.elements_accuracy == Accuracy::Exact;
        }) == 1);
}

TEST_CASE("a permute that adds floats reports an index out of range as its own") {
  std::vector<Array> inputs = binned_inputs(Primitive::F32, 7, 3001);
  inputs[0] = random_array(Primitive::F32, {5});
  for (const char *bins : {"bins", "5"})
    CHECK_ERROR(
        Executable(binned(Primitive::F32, "add", "", bins), emulator_target().options()).run(inputs).wait(),
        Fault, "permute: index", "out of range");
}

GPU_TEST("a permute's float sums have the interpreter's bits in every layout, and under fast math") {
  for (const Primitive type : {Primitive::F16, Primitive::BF16, Primitive::F32, Primitive::F64}) {
    const Executable executable(binned(type, "add", type == Primitive::F32 ? "option fast_math" : ""),
                                gpu_target().options());
    for (const i64 bins : {16, 50'000}) {
      CAPTURE(ir::name_of(type), bins);
      check_against_interpreter(executable, binned_inputs(type, bins, 100'003));
    }
  }
  // This table is more than a block gets without opting in.
  check_against_interpreter(Executable(binned(Primitive::F32, "add"), gpu_target().options()),
                            binned_inputs(Primitive::F32, 3100, 1'700'001));
}

GPU_TEST("a permute's sum neither stalls nor overflows, however many its terms") {
  const Target target = gpu_target();
  CHECK(sum_into_one(target, "f32(0)", "f32(1)", 1 << 25) == 33'554'432);
  CHECK(sum_into_one(target, "bf16(0)", "bf16(1)", 1024) == 1024);
  // Each term is 1.5 times 2 to the power of -45, or of -74.
  CHECK(sum_into_one(target, "f32(1)", "f32(1.5) / f32(1 << 45)", 1 << 26) == 1 + 0x1.8p-19);
  CHECK(sum_into_one(target, "1.0", "1.5 / f64(1 << 37) / f64(1 << 37)", 1 << 26) == 1 + 0x1.8p-48);
  // One set of words could not hold these.
  CHECK(sum_into_one(target, "f32(0)", "f32(-16777215)", i64{1} << 33) == -16'777'215 * 0x1p33);
}

} // namespace gridfold::test
