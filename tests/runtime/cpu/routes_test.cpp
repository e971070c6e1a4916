// Each route of the CPU's updates, and each pass of its sums.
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

struct RouteCase {
  std::string_view name;
  int threads;
  i64 bins;
  i64 n;
};

/// With the least chunks.
constexpr std::array route_cases{RouteCase{"one table", 1, 300, 2001},
                                 RouteCase{"tiny tables with copies", 3, 6, 5003},
                                 RouteCase{"a table for each thread", 3, 300, 5003},
                                 RouteCase{"ranges, in two rounds", 7, 2600, 15'001},
                                 RouteCase{"one table beyond the cache", 1, 33'000, 1500},
                                 RouteCase{"ranges, with few values", 7, 33'000, 1500}};

Executable with_threads(const Program &program, int threads, bool is_native = true) {
  return Executable(
      program, {.backend = Backend::Cpu, .cpu = {.threads = threads, .chunk = 64, .is_native = is_native}});
}

Program updates_by(const Type &type, std::string_view update) {
  return parse(fmt::format("input defaults: {0}[bins]\ninput at: i64[n]\ninput values: {0}[n]\n"
                           "y = permute(defaults, at, values, {1})\noutput y",
                           type.str(), update));
}

/// Three in a row go to one element. The first strips lose none, the next a few, and the last most.
Array destinations_of(const RouteCase &route) {
  std::mt19937_64 random(route.bins);
  ir::Bits place = 0;
  return make_array(Primitive::I64, {route.n}, [&](Primitive, i64 i) {
    const std::uint64_t lost = i < route.n / 3 ? 0 : i < route.n * 4 / 5 ? 1 : 15;
    if (i % 3 == 0)
      place = random() % 16 < lost ? ~ir::Bits{0} : random() % route.bins;
    return place;
  });
}

void check_route(const Program &program, const RouteCase &route, const std::vector<Array> &inputs) {
  CAPTURE(route.name);
  const std::vector<Array> expected = interpreted(program, inputs);
  for (const bool is_native : {true, false})
    check_same(with_threads(program, route.threads, is_native).run(inputs).outputs(), expected);
}

/// What a float's term depends on.
struct TermDraw {
  i64 i;
  /// From 1 to 2 in size.
  double fraction;
  std::uint64_t bits;
  /// How many binades a window has to spare, and the greatest exponent.
  int spare;
  int greatest;
};

struct TermKind {
  std::string_view name;
  double (*term)(const TermDraw &);
  double initial = 0;
};

/// Terms of 1 and -1 cancel, and leave one whose last bit is so far from the end of their window.
template <int Beyond> double at_window_end(const TermDraw &draw) {
  return draw.i % 3 == 2 ? std::ldexp(draw.fraction, -draw.spare - Beyond) : draw.i % 3 == 0 ? 1.0 : -1.0;
}

constexpr double unbounded = std::numeric_limits<double>::infinity();

constexpr std::array term_kinds{
    TermKind{"one plane", [](const TermDraw &draw) { return static_cast<double>(draw.bits % 1000) - 500; }},
    TermKind{"a few small",
             [](const TermDraw &draw) { return std::ldexp(draw.fraction, draw.bits % 50 == 0 ? -38 : 0); },
             0.3},
    TermKind{"growing past the grid",
             [](const TermDraw &draw) {
               return std::ldexp(draw.fraction, static_cast<int>(std::min<i64>(draw.i / 600 * 19, 38)));
             }},
    TermKind{"just within a window", at_window_end<0>},
    TermKind{"just cut", at_window_end<1>},
    TermKind{"cut by their defaults", [](const TermDraw &draw) { return draw.fraction; }, 0x1p100},
    TermKind{"of any size",
             [](const TermDraw &draw) {
               return std::ldexp(draw.fraction,
                                 static_cast<int>(draw.bits % (2 * draw.greatest)) - draw.greatest);
             }},
    TermKind{"subnormal",
             [](const TermDraw &draw) {
               return std::ldexp(draw.fraction, -draw.greatest - static_cast<int>(draw.bits % 20));
             }},
    TermKind{"overflowing",
             [](const TermDraw &draw) { return std::ldexp(draw.fraction * 0.99, draw.greatest); }},
    TermKind{"late and not finite",
             [](const TermDraw &draw) {
               return draw.i < 900 || draw.i % 211 > 1
                          ? draw.fraction
                          : draw.fraction * unbounded * static_cast<double>(draw.bits % 5);
             }},
    TermKind{"zeros", [](const TermDraw &draw) { return draw.bits % 64 == 0 ? 0.0 : -0.0; }, -0.0}};

ir::Bits leaf_near(Primitive leaf, double value) {
  return ir::convert(Primitive::F64, leaf, std::bit_cast<ir::Bits>(value));
}

} // namespace

TEST_CASE("the cpu's sums keep the rule on every route, in one pass or in three", "[cpu]") {
  const Type type =
      Type::tuple({Primitive::F32, Primitive::F32, Primitive::F32, Primitive::F64, Primitive::I32});
  const Program program =
      updates_by(type, "(a, b) => (a.0 + b.0, b.1 + (a.1 > 0 ? 3 : 1), b.2 - a.2, a.3 + b.3, a.4 + b.4)");
  std::mt19937_64 random(1);
  for (const TermKind &kind : term_kinds) {
    CAPTURE(kind.name);
    const auto term = [&](Primitive leaf, i64 i) {
      const double fraction = std::uniform_real_distribution(1.0, 2.0)(random) * (random() % 2 == 0 ? 1 : -1);
      const bool is_wide = leaf == Primitive::F64;
      return ir::is_float(leaf)
                 ? leaf_near(leaf, kind.term({i, fraction, random(), is_wide ? 128 - 53 : 64 - 24,
                                              is_wide ? 1023 : 127}))
                 : random() >> 32;
    };
    for (const RouteCase &route : route_cases)
      check_route(
          program, route,
          {make_array(type, {route.bins}, [&](Primitive leaf, i64) { return leaf_near(leaf, kind.initial); }),
           destinations_of(route), make_array(type, {route.n}, term)});
  }
}

TEST_CASE("the cpu updates integers on every route, alone and beside sums", "[cpu]") {
  const Type type = Type::tuple({Primitive::I32, Primitive::U32, Primitive::I64, Primitive::U64,
                                 Primitive::I64, Primitive::F32, Primitive::F32});
  for (const char *floats : {"b.5, min(a.6, b.6)", "a.5 + b.5, max(a.6, b.6)", "a.5, fma(a.5, a.6, b.6)"}) {
    const Program program = updates_by(
        type,
        fmt::format("(a, b) => (min(a.0, b.0), max(a.1, b.1), a.2 & b.2, a.3 ^ b.3, a.4 | b.4, {})", floats));
    for (const RouteCase &route : route_cases)
      check_route(
          program, route,
          {random_array(type, {route.bins}, 1), destinations_of(route), random_array(type, {route.n}, 2)});
  }
}

TEST_CASE("a sum on the cpu reports a late index out of range, even after its first pass gives up", "[cpu]") {
  const Program program = updates_by(Primitive::F32, "add");
  for (const RouteCase &route : {route_cases[2], route_cases[3], RouteCase{"no element", 3, 0, 5003}})
    for (const double term : {1.0, unbounded})
      CHECK_ERROR(with_threads(program, route.threads)
                      .run({random_array(Primitive::F32, {route.bins}),
                            make_array(Primitive::I64, {route.n},
                                       [&](Primitive, i64 i) {
                                         return static_cast<ir::Bits>(i + 1 == route.n ? 77'777
                                                                                       : route.bins - 1);
                                       }),
                            make_array(Primitive::F32, {route.n},
                                       [&](Primitive leaf, i64) { return leaf_near(leaf, term); })})
                      .wait(),
                  Fault, "permute: index out of range", "77777");
}

TEST_CASE("the cpu's sums and counts share a kernel, and its executable still shows a GPU's", "[cpu]") {
  const Program program = updates_by(Type::tuple({Primitive::F32, Primitive::F64, Primitive::I64}), "add");
  const Executable executable = with_threads(program, 1);
  const Plan plan = executable.plan({1000, 5000});
  REQUIRE(plan.kernels.size() == 2);
  CHECK(plan.kernels[1].layout == "updates");
  CHECK(executable.emit(Stage::Cuda, h100) ==
        Executable(program, {.backend = Backend::Interpreter}).emit(Stage::Cuda, h100));
}

} // namespace gridfold::test
