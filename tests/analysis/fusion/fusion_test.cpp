#include "analysis/fusion/fusion.h"
#include "analysis/skeletons/catalogue.h"
#include "support/access.h"
#include "tests/files/files.h"
#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <gridfold/ir/parse.h>

#include <fmt/core.h>

namespace gridfold::test {
namespace {

using Names = std::vector<std::string>;
using Floats = Vector<float>;

analysis::Schedule fused(const Program &program) {
  analysis::KernelNames names;
  return analysis::fuse(*detail::Access::impl(program), names);
}

template <class F> Names kernels_of(const F &f) {
  Names names;
  for (const analysis::Kernel &kernel : fused(program_of(f)).kernels)
    names.push_back(kernel.operations);
  return names;
}

template <class F> KernelTraits traits_of(const F &f) {
  const analysis::Schedule schedule = fused(program_of(f));
  return analysis::layouts_of(schedule.kernels.at(0), analysis::uniform_shapes(1, schedule.kernels), h100)
      .front()
      .traits;
}

constexpr auto square = [](auto x) { return x * x; };
constexpr auto costly = [](auto x) { return exp(sin(x)); };

} // namespace

TEST_CASE("maps fuse into each other and into both sides of folds and scans") {
  CHECK(kernels_of([](Floats x) { return map(map(x, square), map(x, costly), plus); }) == Names{"map"});
  CHECK(kernels_of([](Floats x, Floats y) { return fold(map(x, y, times), 0, plus); }) == Names{"map, fold"});
  CHECK(kernels_of([](Floats x) { return sqrt(fold(map(x, square), 0, plus)); }) ==
        Names{"map, fold, scalar"});
  CHECK(kernels_of([](Floats x) { return map(scanl(map(x, costly), 0, plus), costly); }) ==
        Names{"map, scanl, map"});
  CHECK(kernels_of([](Floats x) { return scanr_total(map(x, costly), 0, plus); }) ==
        Names{"map, prescanr, scanr_total"});
  CHECK(kernels_of([](Scalar<i64> n) { return fold1(generate(n, square), max); }) ==
        Names{"generate, fold1"});
}

TEST_CASE("a fused kernel moves only the bytes that it must") {
  const KernelTraits between = traits_of(
      [](Floats x) { return map(scanl1(map(x, square), plus), x, [](auto s, auto v) { return s > v; }); });
  CHECK(between.read_bytes == 4);
  CHECK(between.written_bytes == 1);
  using Pair = std::tuple<double, u8>;
  CHECK(traits_of([](Vector<Pair> x) { return map(x, [](auto p) { return get<1>(p) + 1; }); }).read_bytes ==
        1);
  CHECK(traits_of([](Vector<u32> x) {
          return scanr1(map(scanl1(map(x, to_affine), compose), [](auto f) { return get<1>(f); }), max);
        }).written_bytes == 4);
}

TEST_CASE("shared work is repeated only when it is cheap") {
  const auto twice = [](const Floats &y) { return std::tuple(scanr1(y, max), scanl1(y, plus)); };
  CHECK(kernels_of([&](Floats x) { return twice(map(x, square)); }) == Names{"map, scanr1", "map, scanl1"});
  CHECK(kernels_of([&](Floats x) { return twice(map(x, costly)); }) == Names{"map, scanr1", "scanl1"});
}

TEST_CASE("a map joins a scan only if nothing that it needs waits for that scan") {
  const auto scaled = [](const Floats &y, const Expr<float> &k) {
    return map(y, [&](auto v) { return v / k; });
  };
  CHECK(kernels_of([&](Floats x) { return scaled(scanl1(x, plus), fold1(x, max)); }) ==
        Names{"fold1", "scanl1, map"});
  CHECK(kernels_of([&](Floats x) { return scaled(scanl1(x, plus), fold1(scanl1(x, plus), max)); }) ==
        Names{"scanl1, fold1", "map"});
  CHECK(kernels_of([&](Floats x) {
          const auto [sums, total] = scanl_total(x, 0, plus);
          return scaled(sums, total);
        }) == Names{"prescanl, scanl_total", "map"});
}

TEST_CASE("a kernel whose result is never read is dropped") {
  CHECK(kernels_of([](Floats x) { return map(scanl1(x, plus), x, [](auto, auto v) { return v + 1; }); }) ==
        Names{"map"});
  CHECK(kernels_of([](Floats x) { return x; }).empty());
}

TEST_CASE("an operator is known to commute when both orders are the same code") {
  const auto commutes = [](const auto &f) {
    return traits_of([&](Vector<i32> x) { return fold1(x, f); }).commutes;
  };
  CHECK(commutes(plus));
  CHECK(commutes([](auto a, auto b) { return a + b + a * b; }));
  CHECK(!commutes([](auto a, auto b) { return select(b != 0, b, a); }));
  CHECK(commutes(commutative([](auto a, auto b) { return select(a < b, b, a); })));
  CHECK(traits_of([](Vector<bool> x) { return fold1(x, [](auto a, auto b) { return a && b; }); }).commutes);
}

TEST_CASE("siblings over one input share a pass, and a scan takes in the fold after it") {
  CHECK(kernels_of([](Floats x) {
          return std::tuple(sum(x), sum(map(x, square)), minimum(x), maximum(x));
        }).size() == 1);
  CHECK(kernels_of([](Floats x) { return std::tuple(map(x, square), map(x, costly)); }).size() == 1);
  CHECK(kernels_of([](Floats x) {
          return std::tuple(scanl1(x, plus), scanl1(x, max), sum(x), map(x, costly));
        }).size() == 1);
  CHECK(kernels_of([](Matrix<float> m) { return std::tuple(sum(m), maximum(m)); }).size() == 1);
  CHECK(kernels_of([](Floats x) { return fold(map(scanl1(x, max), x, times), 0, max); }) ==
        Names{"scanl1, map, fold"});
}

TEST_CASE("a plan shows the bytes moved and the memory taken") {
  constexpr std::size_t n = 1 << 24;
  const auto plan_of = [](const std::string &text, const std::vector<i64> &sizes) {
    return Executable(parse(text), on_interpreter).plan(DeviceProfile::named("h100"), sizes);
  };
  const Plan drawdown = plan_of(read_file(GRIDFOLD_SOURCE_DIR "/examples/drawdown.gf"), {n});
  CHECK(drawdown.kernels.size() == 1);
  CHECK(drawdown.bytes_moved == (4 * n) + 4);
  CHECK(drawdown.peak_bytes < n / 25);

  const Plan spmv = plan_of(R"(
    input offsets: i64[m]
    input columns: i64[n]
    input values: f32[n]
    input x: f32[k]
    y = fold_seg(map(values, gather(x, columns), mul), offsets, 0, add)
    output y)",
                            {1001, n, 1000});
  CHECK(spmv.kernels.size() == 1);
  CHECK(spmv.temporary_bytes == 0);
  CHECK(spmv.peak_bytes < n / 25);

  // Five temporaries, of which two live at a time.
  const Plan chain = plan_of(R"(
    input x: f32[n]
    y = scanr1(scanl1(scanr1(scanl1(scanr1(scanl1(x, add), add), add), add), add), add)
    output y)",
                             {n});
  CHECK(chain.kernels.size() == 6);
  CHECK(chain.temporary_bytes == 8 * n);
  CHECK(chain.bytes_moved == 48 * n);
}

TARGET_TEST("a kernel that would read too many arrays is split") {
  constexpr int count = 600;
  std::string inputs;
  std::string sums = "s0 = x0\n";
  std::vector<Array> arrays;
  for (int i = 0; i < count; ++i) {
    inputs += fmt::format("input x{}: i32[n]\n", i);
    if (i > 0)
      sums += fmt::format("s{0} = map(s{1}, x{0}, sub)\n", i, i - 1);
    arrays.push_back(random_array(Primitive::I32, {100}, i));
  }
  const Executable executable(
      parse(fmt::format("{}{}total = sum(s{})\noutput total", inputs, sums, count - 1)), target.options());
  const Plan plan = executable.plan({100});
  CHECK(plan.kernels.size() > 1);
  CHECK(plan.kernels.size() < count / 10);
  for (const KernelPlan &kernel : plan.kernels)
    CHECK(kernel.resources.local_bytes == 0);
  check_against_interpreter(executable, arrays);
}

TARGET_TEST("kernels run in an order that respects every dependency") {
  const Program program = program_of([](Vector<i32> x) {
    const auto left = scanl1(x, plus);
    const auto right = scanr1(x, max);
    const auto total = fold(right, 0, plus);
    const auto mixed = map(left, right, [&](auto a, auto b) { return a / (b | 1) + total; });
    const auto reversed = generate(x.size(), [&](auto i) { return mixed[x.size() - 1 - i] + left[i]; });
    return std::tuple(postscanl(reversed, total, plus), mixed, total + fold1(mixed, min),
                      map(mixed, left, times));
  });
  check_against_interpreter(Executable(program, target.options()), {random_array(Primitive::I32, {3001})});
}

} // namespace gridfold::test
