// What a permute that adds floats gives: on the interpreter, and as the integer permutes that kernels run.
#include "ir/passes/lower_permutes.h"
#include "ir/passes/passes.h"
#include "ir/printer.h"
#include "ir/updates.h"
#include "support/access.h"
#include "tests/support/arrays.h"
#include "tests/support/catch.h"
#include "tests/support/programs.h"

#include <gridfold/ir/parse.h>

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <limits>
#include <random>

namespace gridfold::test {
namespace {

constexpr std::array summed_types{Primitive::F16, Primitive::BF16, Primitive::F32, Primitive::F64};

Program permute_of(const Type &type, std::string_view update, std::string_view bins = "bins") {
  return parse(fmt::format(R"(
    input defaults: {0}[{2}]
    input at: i64[n]
    input values: {0}[n]
    updated = permute(defaults, at, values, {1})
    output updated)",
                           type.str(), update, bins));
}

/// Interprets a program, and checks that its lowered form agrees. That has up to 8 pieces.
std::vector<Array> both_ways(const Program &program, const std::vector<Array> &inputs) {
  const i64 most = std::ranges::max(inputs, {}, &Array::size).size();
  const auto piece_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(most / 8)));
  const ir::Program lowered = ir::optimize(ir::lower_permutes(*detail::Access::impl(program), piece_bits));
  const std::vector<Array> expected = interpreted(program, inputs);
  check_same(interpreted(parse(ir::print(lowered)), inputs), expected);
  return expected;
}

Array floats_of(Primitive type, const std::vector<double> &values) {
  return make_array(type, {std::ssize(values)}, [&](Primitive, i64 i) {
    return ir::convert(Primitive::F64, type, std::bit_cast<ir::Bits>(values[i]));
  });
}

Array indices_below(i64 bins, i64 n) {
  std::mt19937 random(7);
  return make_array(Primitive::I64, {n}, [&](Primitive, i64) { return (random() % (bins + 1)) - 1; });
}

struct ExpectedSum {
  /// The first is the default.
  std::vector<double> terms;
  double sum;
};

void check_sums(Primitive type, const std::vector<ExpectedSum> &bins) {
  CAPTURE(ir::name_of(type));
  std::vector<double> defaults;
  std::vector<double> values;
  std::vector<double> sums;
  std::vector<i64> at;
  for (const auto &[terms, sum] : bins) {
    values.insert(values.end(), terms.begin() + 1, terms.end());
    at.resize(values.size(), std::ssize(sums));
    defaults.push_back(terms[0]);
    sums.push_back(sum);
    // Alone, it is a result of few elements, which tries one pass first.
    const std::vector<double> added(terms.begin() + 1, terms.end());
    check_same(both_ways(permute_of(type, "add", "1"),
                         {floats_of(type, {terms[0]}),
                          make_array(Primitive::I64, {std::ssize(added)}, [](Primitive, i64) { return 0; }),
                          floats_of(type, added)}),
               {floats_of(type, {sum})});
  }
  check_same(both_ways(permute_of(type, "add"),
                       {floats_of(type, defaults), Buffer<i64>(at, {std::ssize(at)}).array(),
                        floats_of(type, values)}),
             {floats_of(type, sums)});
}

/// A letter for each leaf: s for a sum, o for an overwrite, and g for any other.
std::string forms_of(const Type &type, std::string_view update) {
  const Program program = permute_of(type, update);
  std::string forms;
  for (const ir::LeafUpdate &leaf :
       ir::updates_of(*detail::Access::impl(program)->outputs[0].array->as<ir::Permute>()))
    forms += "sog"[static_cast<int>(leaf.form)];
  return forms;
}

} // namespace

TEST_CASE("a permute's sum treats zeros, subnormals, infinities and NaN as + does, and rounds once") {
  constexpr double inf = std::numeric_limits<double>::infinity();
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  for (const auto &[type, precision, greatest_exponent] : {std::tuple{Primitive::F16, 11, 15},
                                                           {Primitive::BF16, 8, 127},
                                                           {Primitive::F32, 24, 127},
                                                           {Primitive::F64, 53, 1023}}) {
    const double half_ulp = std::ldexp(1, -precision);
    const double normal = std::ldexp(1, 1 - greatest_exponent);
    const double tiny = 2 * half_ulp * normal;
    const double huge = std::ldexp(2 - (2 * half_ulp), greatest_exponent);
    const double sticky = type == Primitive::F16 ? tiny : 0x1p-62;
    check_sums(type, {{{-0.0}, -0.0},
                      {{0.0}, 0.0},
                      {{-tiny}, -tiny},
                      {{-0.0, -0.0, -0.0}, -0.0},
                      {{-0.0, 0.0, -0.0}, 0.0},
                      {{-0.0, -3, 3}, 0.0},
                      {{tiny, tiny, tiny}, 3 * tiny},
                      {{normal, -tiny}, normal - tiny},
                      {{normal - tiny, tiny}, normal},
                      {{1, half_ulp}, 1},
                      {{1, half_ulp, half_ulp}, 1 + (2 * half_ulp)},
                      {{1, half_ulp, half_ulp, half_ulp}, 1 + (4 * half_ulp)},
                      {{-1, -half_ulp, -sticky}, -1 - (2 * half_ulp)},
                      {{1, sticky, -1}, sticky},
                      {{huge, huge, -huge}, huge},
                      {{-huge, -huge}, -inf},
                      {{huge, std::ldexp(half_ulp, greatest_exponent)}, inf},
                      {{1, inf, -huge, inf}, inf},
                      {{-inf, huge, huge}, -inf},
                      {{inf, 1, -inf}, nan},
                      {{1, nan, -nan}, nan},
                      {{inf, -nan}, nan},
                      {{nan, 1}, nan}});
  }
}

TEST_CASE("a permute's sum does not stall") {
  check_sums(Primitive::BF16, {{std::vector(1024, 1.0), 1024}});
  check_sums(Primitive::F16, {{std::vector(10000, 1.0), 10000}});
  // One large term, and many that each lie far below its last bit.
  for (const auto &[type, tiny] : {std::pair{Primitive::F32, 0x1.8p-35}, {Primitive::F64, 0x1.8p-64}}) {
    std::vector terms(1 << 13, tiny);
    terms.push_back(1);
    check_sums(type, {{terms, 1 + (tiny * (1 << 13))}});
  }
}

TEST_CASE("an element with one update gets what + gives, and one with none keeps its bits") {
  constexpr i64 n = 1000;
  std::mt19937_64 random(1);
  for (const Primitive type : summed_types) {
    CAPTURE(ir::name_of(type));
    const Program program = parse(fmt::format(R"(
      input a: {0}[n]
      input b: {0}[n]
      summed = permute(a, iota(n), b, add)
      added = map(a, b, add)
      kept = permute(a, fill([n], -1), b, add)
      changed = count(map(a, kept, (x, y) => bitcast_u{1}(x) != bitcast_u{1}(y)))
      output summed, added, changed)",
                                              ir::name_of(type), ir::bit_width(type)));
    const auto any_bits = [&](Primitive, i64) { return random() >> (64 - ir::bit_width(type)); };
    const std::vector<Array> outputs =
        both_ways(program, {make_array(type, {n}, any_bits), make_array(type, {n}, any_bits)});
    check_same({outputs[0]}, {outputs[1]});
    CHECK(Buffer<i64, 0>(outputs[2]).to_vector()[0] == 0);
  }
}

TEST_CASE("the integer permutes give the interpreter's sums, however far apart the terms are") {
  std::mt19937_64 random(2);
  for (const Primitive type : summed_types) {
    const Program program = permute_of(type, "add");
    for (const int spread : {1, 12, 70, 150}) {
      CAPTURE(ir::name_of(type), spread);
      const auto scattered = [&](i64 n) {
        std::vector<double> values(n);
        for (double &value : values)
          value = std::ldexp(std::uniform_real_distribution(-1.0, 1.0)(random),
                             8 - static_cast<int>(random() % spread));
        return floats_of(type, values);
      };
      both_ways(program, {scattered(60), indices_below(60, 400), scattered(400)});
      both_ways(permute_of(type, "add", "5"), {scattered(5), indices_below(5, 400), scattered(400)});
    }
  }
}

TEST_CASE("few sums are right whatever lies among the values that their sample skips") {
  constexpr i64 n = 1 << 17;
  const Program program = permute_of(Primitive::F32, "add", "2");
  const Array at = make_array(Primitive::I64, {n}, [](Primitive, i64 i) { return i % 2; });
  // The ones cancel, so the odd term is the sum unless it is cut. They set the guess at 2^8.
  for (const auto &[odd, sum] : {std::pair{0x1.fffffep7, 0x1.fffffep7},
                                 {0x1.000002p8, 0x1.000002p8},
                                 {-0x1.000002p-32, -0x1.000002p-32},
                                 {0x1.000002p-33, 0x1.000002p-33},
                                 {0x1.000002p-41, 0x1p-41}}) {
    std::vector<double> values(n);
    for (i64 i = 0; i < n; ++i)
      values[i] = (i & 2) == 0 ? 1 : -1;
    values[100] = odd;
    values[102] = 0;
    check_same(both_ways(program, {floats_of(Primitive::F32, {0, 0}), at, floats_of(Primitive::F32, values)}),
               {floats_of(Primitive::F32, {sum, 0})});
  }
}

TEST_CASE("a permute's sums and overwrites are recognised however they are spelled") {
  for (const char *sum :
       {"add", "(a, b) => b + a", "(a, b) => b - a", "(a, b) => b + sin(a) * 2", "(a, b) => b + a + 1",
        "(a, b) => fma(a, a, b)", "(a, b) => a > 0 ? b + a : b", "(a, b) => f32(f64(b) + f64(a))"})
    CHECK(forms_of(Primitive::F32, sum) == "s");
  for (const char *other :
       {"mul", "max", "(a, b) => a - b", "(a, b) => b + b", "(a, b) => b + a * b",
        "(a, b) => b < 9 ? b + a : b", "(a, b) => a > 0 ? b + a : a", "(a, b) => f32(f16(b) + f16(a))"})
    CHECK(forms_of(Primitive::F32, other) == "g");
  CHECK(forms_of(Primitive::I32, "add") == "g");
  const Type triple = Type::tuple({Primitive::F32, Primitive::F32, Primitive::I32});
  CHECK(forms_of(triple, "(a, b) => (a.0 + b.0, a.0 * a.1, a.2 + b.2)") == "sog");
  CHECK(forms_of(triple, "(a, b) => (a.0 + b.0, max(b.0, b.1), a.2)") == "ggo");
  CHECK(forms_of(triple, "(a, b) => (a.0 + b.1, a.1 + b.0, b.2)") == "ggg");
  CHECK(forms_of(triple, "(a, b) => (b.0, b.1 + 1, b.2)") == "gsg");
}

TEST_CASE("the leaves of a tuple may be summed, overwritten and updated exactly side by side") {
  const Type wide =
      Type::tuple({Primitive::F32, Type::tuple({Primitive::F64, Primitive::F16, Primitive::I32}),
                   Primitive::F32, Primitive::BF16, Primitive::F32, Primitive::U8, Primitive::F32});
  both_ways(permute_of(wide, "(a, b) => (a.0 + b.0, (b.1.0 - a.1.0 / 3, b.1.1 + a.1.1, b.1.2 + i32(a.0)), "
                             "max(a.2, b.2), a.3 + b.3, b.4 + a.4 * 0.1, a.5, b.6)"),
            {random_array(wide, {9}, 1), indices_below(9, 100), random_array(wide, {100}, 2)});
}

TEST_CASE("sums and scatters take any rank and counted lengths, and skip the function for dropped values") {
  const Program program = parse(R"(
    input m: f32[r, c]
    input x: f32
    at = generate([r, c], (i, j) => (j % 4 - 1, (i + j) % 3))
    grid = fill([3, 3], f32(0.5))
    summed = permute(grid, at, m, add)
    placed = scatter(grid, at, m)
    one_summed = permute(grid, (1, 2), x, add)
    one_placed = scatter(grid, (1, 2), x)
    kept = scanl(filter(reshape(m, [r * c]), v => v > -3), 0, max)
    places = map(kept, v => i64(v) % 2)
    kept_summed = permute(fill([2], x), places, kept, add)
    kept_placed = scatter(fill([2], x), places, kept)
    guarded = permute(grid, map(m, v => (v == 0 ? -1 : 0, 0)), m, (a, b) => b + f32(100 / i32(a)))
    output summed, placed, one_summed, one_placed, kept_summed, kept_placed, guarded)");
  for (const Shape &shape : {Shape{7, 11}, Shape{0, 4}})
    both_ways(program, {random_array(Primitive::F32, shape), random_array(Primitive::F32, {})});
}

} // namespace gridfold::test
