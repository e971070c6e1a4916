#include "support/digest.h"
#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <fmt/core.h>

#include <cmath>
#include <numbers>

namespace gridfold::test {
namespace {

template <class T>
std::vector<T> drawn(std::string_view expression, const Options &options = on_interpreter) {
  const Program program = parse(fmt::format("y = ({})\noutput y", expression));
  const Array result = Executable(program, options).run({}).outputs()[0].to_host();
  REQUIRE(result.type() == type_of<T>());
  const auto *first = static_cast<const T *>(result.data());
  return {first, first + result.size()};
}

/// The vectors of Random123's `kat_vectors`, and the value that C++26 requires of `std::philox4x32`.
void check_known_answers(const Options &options) {
  const std::vector<u32> words = drawn<u32>(R"(
    let cases = compute(u64([[0, 0, 0], [-1, -1, -1],
                             [0x85a308d3243f6a88, 0x299f31d0a4093822, 0x0370734413198a2e]])) in
    generate([3, 4], (i, j) => let (a, b, c, d) = philox(cases[i, 0], (cases[i, 1], cases[i, 2])) in
                               j == 0 ? a : j == 1 ? b : j == 2 ? c : d))",
                                            options);
  CHECK(words == std::vector<u32>{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8, 0x408f276d, 0x41c83b0e,
                                  0xa20bc7c6, 0x6d5451fd, 0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
  CHECK(drawn<u32>("random_bits([10000], 20111115)", options).back() == 1955073260);
}

/// The greatest gap between a sample's distribution and `cdf`, times the root of its size.
template <class T, class Cdf> double kolmogorov_statistic(std::vector<T> sample, const Cdf &cdf) {
  std::ranges::sort(sample);
  const auto n = static_cast<double>(sample.size());
  double gap = 0;
  double below = 0;
  for (const T x : sample) {
    gap = std::max({gap, cdf(x) - (below / n), ((below + 1) / n) - cdf(x)});
    ++below;
  }
  return gap * std::sqrt(n);
}

/// Against the transform in `long double`, from the same rounded uniform number.
template <class T, class Word> void check_box_muller(std::string_view normal, std::string_view bits) {
  const std::vector<T> values = drawn<T>(fmt::format("{}([20000], 5)", normal));
  const std::vector<Word> words = drawn<Word>(fmt::format("{}([20000], 5)", bits));
  const T step = std::ldexp(T{1}, -std::numeric_limits<Word>::digits);
  long double worst = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const long double u = std::fma(static_cast<T>(words[i & ~std::size_t{1}]), step, step / 2);
    const long double angle = 2 * std::numbers::pi_v<long double> * words[i | 1] * step;
    const long double radius = std::sqrt(-2 * std::log(u));
    const long double exact = radius * (i % 2 == 0 ? std::cos(angle) : std::sin(angle));
    worst = std::max(worst, std::abs(values[i] - exact) / radius);
  }
  CHECK(worst < 3 * std::numeric_limits<T>::epsilon());
}

constexpr std::string_view every_distribution = R"(
  input seed: i64
  input n: i64
  all = zip(random_bits([n], seed), random_bits_u64([n], seed), uniform([n], seed), uniform_f64([n], seed),
            normal([n], (seed, 3)), normal_f64([n], (seed, 3)))
  output all)";

Array int64_scalar(i64 value) {
  return make_array(Primitive::I64, {}, [=](Primitive, i64) { return static_cast<ir::Bits>(value); });
}

} // namespace

TEST_CASE("Philox gives its published answers (interpreter)") { check_known_answers(on_interpreter); }

BACKEND_TEST("Philox gives its published answers") { check_known_answers(target.options()); }

BACKEND_TEST("random numbers have the interpreter's bits under every launch") {
  for (const Forced launch : {Forced{96, 1}, Forced{128, 4}}) {
    const Executable executable(parse(every_distribution), target.options(force(launch)));
    for (const i64 n : {0, 1, 3, target.is_emulator ? 1027 : 300'007})
      check_against_interpreter(executable, {int64_scalar(-n), int64_scalar(n)});
  }
}

TEST_CASE("random numbers keep their bits from release to release") {
  const Array all = interpreted(parse(every_distribution), {int64_scalar(42), int64_scalar(1000)})[0];
  std::vector<std::string_view> leaves;
  for (const Primitive type : all.type().leaves())
    leaves.emplace_back(static_cast<const char *>(all.data(leaves.size())), all.size() * size_of(type));
  CHECK(digest(leaves).substr(0, 16) == "6415350587d2a734");
}

TEST_CASE("a random element depends only on the seed and its offset") {
  const std::vector<float> flat = drawn<float>("normal([30], 7)");
  CHECK(drawn<float>("normal([2, 3, 5], 7)") == flat);
  CHECK(drawn<float>("slice(normal([1000], u8(7)), 0, 30)") == flat);
  CHECK(drawn<float>("normal([30], (7, 0))") == flat);
  CHECK(drawn<float>("normal([], 7)")[0] == flat[0]);
  CHECK(drawn<float>("generate([8], k => normal([], k))")[7] == flat[0]);
  CHECK(drawn<u32>("random_bits([9], i8(-1))") == drawn<u32>("random_bits([9], u64(0xffffffffffffffff))"));
  for (const char *other : {"8", "(7, 1)", "7 + (1 << 32)", "(7, 1 << 32)"})
    CHECK(drawn<float>(fmt::format("normal([30], {})", other))[0] != flat[0]);
}

TEST_CASE("wide words and uniform numbers are made of the sequence's words") {
  const std::vector<u32> words = drawn<u32>("random_bits([200], (1, 2))");
  const std::vector<std::uint64_t> wide = drawn<std::uint64_t>("random_bits_u64([100], (1, 2))");
  const std::vector<float> singles = drawn<float>("uniform([100], (1, 2))");
  const std::vector<double> doubles = drawn<double>("uniform_f64([100], (1, 2))");
  for (std::size_t i = 0; i < wide.size(); ++i) {
    CHECK(wide[i] == (words[2 * i] | (std::uint64_t{words[(2 * i) + 1]} << 32)));
    CHECK(singles[i] == static_cast<float>(words[i] >> 8) * 0x1p-24F);
    CHECK(doubles[i] == static_cast<double>(wide[i] >> 11) * 0x1p-53);
  }
  CHECK(drawn<u32>("philox(5, (1, 2)).2")[0] == words[22]);
}

TEST_CASE("normal numbers are Box and Muller's, to rounding") {
  check_box_muller<float, u32>("normal", "random_bits");
  check_box_muller<double, std::uint64_t>("normal_f64", "random_bits_u64");
}

TEST_CASE("random numbers follow their distributions") {
  // A true sample exceeds this once in a thousand times.
  constexpr double critical = 1.95;
  const auto flat = [](double x) { return x; };
  const auto bell = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  CHECK(kolmogorov_statistic(drawn<float>("uniform([20000], 1)"), flat) < critical);
  CHECK(kolmogorov_statistic(drawn<double>("uniform_f64([20000], 2)"), flat) < critical);
  CHECK(kolmogorov_statistic(drawn<float>("normal([20000], 3)"), bell) < critical);
  CHECK(kolmogorov_statistic(drawn<double>("normal_f64([20000], 4)"), bell) < critical);
}

TEST_CASE("random numbers fuse into what reads them") {
  const Program program = parse(R"(
    input xs: f32[rows, cols]
    totals = sum(map(xs, uniform([rows, cols], (1, 0)), normal([rows, cols], (1, 1)), fma))
    output totals)");
  CHECK(Executable(program, emulator_target().options()).plan({50, 300}).kernels.size() == 1);
}

TEST_CASE("random numbers have the same spelling in every front end") {
  const auto typed = compile(
      [](Scalar<i32> seed) {
        return std::tuple(uniform(2, 3, seed), normal<double>(5, tuple(seed, 1)),
                          random_bits<std::uint64_t>(3, 9), get<1>(philox(2, seed)), normal(seed));
      },
      on_interpreter);
  const auto [matrix, bell, bits, word, one] = typed(4).get();
  CHECK(matrix == drawn<float>("uniform([2, 3], 4)"));
  CHECK(bell == drawn<double>("normal_f64([5], (4, 1))"));
  CHECK(bits == drawn<std::uint64_t>("random_bits_u64([3], 9)"));
  CHECK(word == drawn<u32>("random_bits([10], 4)")[9]);
  CHECK(one == drawn<float>("normal([1], 4)")[0]);
  CHECK(parse(typed.program().str()).str() == typed.program().str());
}

TEST_CASE("a bad seed, counter or extent is refused") {
  CHECK_ERROR(drawn<float>("uniform([3], 0.5)"), InvalidProgram, "uniform: a seed is an integer");
  CHECK_ERROR(drawn<float>("normal([3], (1, 2, 3))"), InvalidProgram, "but this is (i64, i64, i64)");
  CHECK_ERROR(drawn<float>("uniform([3], iota(3))"), InvalidProgram, "uniform: needs an array of rank 0");
  CHECK_ERROR(drawn<float>("philox(1.0, 2)"), InvalidProgram, "philox: a counter is an integer");
  CHECK_ERROR(drawn<float>("uniform([2, i32(3)], 1)"), InvalidProgram, "uniform: an extent must be i64");
  CHECK_ERROR(drawn<float>("uniform([-2, -3], 1)"), InvalidShape, "uniform", "negative");
  CHECK_ERROR(drawn<float>("uniform([1 << 32, 1 << 32], 1)"), InvalidShape, "uniform", "elements");
}

} // namespace gridfold::test
