#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <gridfold/ir/parse.h>

#include <numeric>
#include <random>

namespace gridfold::test {
namespace {

using Lengths = std::vector<i64>;

Lengths skewed(i64 least) {
  std::mt19937 random(5);
  Lengths lengths(700);
  for (i64 &length : lengths)
    length = least + static_cast<i64>(random() % (1U << (random() % 9)));
  return lengths;
}

/// None of them is empty.
std::vector<Lengths> filled_patterns() {
  return {{},       {1}, {9001}, Lengths(3000, 1), Lengths(1000, 4), Lengths(70, 128), {1, 5000, 1, 1, 3000},
          skewed(1)};
}

std::vector<Lengths> all_patterns() {
  Lengths gap(5000, 0);
  gap[7] = gap[4000] = 301;
  std::vector<Lengths> patterns = filled_patterns();
  patterns.insert(patterns.end(), {{0}, Lengths(3000, 0), {0, 0, 3, 0, 2, 0, 0}, gap, skewed(0)});
  return patterns;
}

void check_patterns(const Target &target, const Program &program, const std::vector<Lengths> &patterns,
                    const Shape &leading = {}) {
  for (const Policy &policy : {Policy(throughput_policy), force({96, 4, 3})}) {
    const Executable executable(program, target.options(policy));
    for (const Lengths &lengths : patterns) {
      Lengths offsets{0};
      std::partial_sum(lengths.begin(), lengths.end(), std::back_inserter(offsets));
      CAPTURE(lengths.size(), offsets.back());
      Shape shape = leading;
      shape.push_back(offsets.back());
      check_against_interpreter(executable,
                                {random_array(Primitive::U32, shape), detail::view_as_array(offsets)});
    }
  }
}

using Offsets = Vector<i64>;

} // namespace

BACKEND_TEST("segmented folds keep their order, however long the segments are") {
  check_patterns(target, program_of([](Vector<u32> xs, Offsets at) {
                   return fold_seg(map(xs, to_affine), at, affine_seed, compose);
                 }),
                 all_patterns());
  check_patterns(target, parse("input x: u32[n]\ninput at: i64[m]\ns = fold_seg(x, at, 7, add)\noutput s"),
                 all_patterns());
}

BACKEND_TEST("segmented scans keep their order in both directions") {
  check_patterns(target, program_of([](Vector<u32> xs, Offsets at) {
                   const auto fs = map(xs, to_affine);
                   return std::tuple(scanl_seg(fs, at, affine_seed, compose),
                                     scanr_seg(fs, at, affine_seed, compose),
                                     scanl_total_seg(fs, at, affine_seed, compose),
                                     scanr_total_seg(fs, at, affine_seed, compose));
                 }),
                 all_patterns());
}

BACKEND_TEST("an f32 extremum keeps both operands after an f64 one has branched") {
  const Program program = parse(R"(input xs: (f64, f32, f32)[n]
    at = generate([(n + 31) / 32 + 1], i => min(i * 32, n))
    most = postscanr_seg(xs, at, (0.1, f32(1), f32(-0.0)), (a, b) => (max(a.0, b.0), b.1, max(a.2, b.2)))
    least = postscanr_seg(xs, at, (0.1, f32(1), f32(-0.0)), (a, b) => (min(a.0, b.0), b.1, min(a.2, b.2)))
    output most, least)");
  check_against_interpreter(Executable(program, target.options(force({64, 2}))),
                            {random_array(program.inputs()[0].type, {1000})});
}

BACKEND_TEST("a segmented operator sees only adjacent operands of one segment") {
  check_patterns(target, program_of([](Vector<u32> xs, Offsets at) {
                   const auto units = unit_intervals(xs.size());
                   return std::tuple(fold1_seg(units, at, join_adjacent),
                                     scanr1_seg(units, at, join_adjacent));
                 }),
                 filled_patterns());
}

BACKEND_TEST("the rows of a matrix share one set of offsets") {
  check_patterns(target, program_of([](Matrix<u32> m, Offsets at) {
                   return std::tuple(fold_seg(m, at, 1, plus), scanr_seg(m, at, 2, plus));
                 }),
                 {{}, {0, 0}, {1}, {0, 0, 3, 0, 2, 0, 0}, {1, 900, 0, 7}}, {3});
}

BACKEND_TEST("one bad offset is found wherever it lies, in runs of empty segments too") {
  Lengths offsets{0};
  for (i64 i = 0; i < 3000; ++i)
    offsets.push_back(offsets.back() + (i / 500 % 2 == 0 ? 0 : 1));
  const std::vector<i32> values(offsets.back(), 1);
  const Options options = target.options(force({96, 4, 3}));
  const auto fold = compile([](Vector<i32> xs, Offsets at) { return fold_seg(xs, at, 0, plus); }, options);
  const auto scan = compile([](Vector<i32> xs, Offsets at) { return scanl1_seg(xs, at, plus); }, options);
  for (std::size_t place = 0; place < offsets.size(); place += place % 128 == 0 ? 61 : 67) {
    for (const i64 error : {-700, -3, 3, 700}) {
      // A plateau misleads a search where a spike would be stepped over.
      for (const std::size_t length : {1, 300}) {
        Lengths bad = offsets;
        std::fill(bad.begin() + place, bad.begin() + std::min(place + length, bad.size()),
                  offsets[place] + error);
        if (std::ranges::is_sorted(bad) && bad.front() == 0 && bad.back() == offsets.back())
          continue;
        CAPTURE(place, error, length);
        CHECK_ERROR(fold(values, bad).get(), Fault, "offsets");
        CHECK_ERROR(scan(values, bad).get(), Fault, "offsets");
      }
    }
  }
}

BACKEND_TEST("a loop that bad offsets feed with nonsense gives up") {
  // The operands are all 1, and from the 0 of a missing seed this would never end.
  const Executable run(
      parse("input xs: i64[n]\ninput at: i64[m]\n"
            "left = map(prescanl_seg(xs, at, 1, mul), x => loop(x, s => s != 1, s => s / 2))\n"
            "right = map(prescanr_seg(xs, at, 1, mul), x => loop(x, s => s != 1, s => s / 2))\n"
            "output left\noutput right"),
      target.options(force({96, 4, 3})));
  const Buffer<i64> ones(std::vector<i64>(3000, 1), {3000});
  for (const Lengths &bad : {Lengths{1, 5, 3000}, Lengths{-5, 3000}, Lengths{0, 5, 2999}, Lengths{0, 3005}}) {
    CAPTURE(bad);
    CHECK_ERROR(run.run({ones.array(), Buffer<i64>(bad, {std::ssize(bad)}).array()}).wait(), Fault,
                "offsets");
  }
}

BACKEND_TEST("bad offsets name the operation, and the next run works") {
  const std::vector<i32> values(3000, 1);
  for (const Options &options : {on_interpreter, target.options()}) {
    const auto fold = compile([](Vector<i32> xs, Offsets at) { return fold_seg(xs, at, 0, plus); }, options);
    const auto scan = compile([](Vector<i32> xs, Offsets at) { return scanr_seg(xs, at, 0, plus); }, options);
    for (const Lengths &bad :
         {Lengths{1, 3000}, Lengths{0, 2999}, Lengths{0, 3001}, Lengths{0, 2000, 1000, 3000},
          Lengths{0, -5, 3000}, Lengths{0, i64{1} << 62, 3000}, Lengths{3000, 0},
          Lengths{-(i64{1} << 40), 9, 9, 3000}}) {
      CAPTURE(bad);
      CHECK_ERROR(fold(values, bad).get(), Fault, "fold_seg: the offsets must start at 0");
      CHECK_ERROR(scan(values, bad).get(), Fault, "scanr_seg: the offsets must start at 0");
    }
    CHECK_ERROR(scan(std::vector<i32>(), Lengths{0, 5}).get(), Fault, "scanr_seg: the offsets must");
    CHECK_ERROR(fold(std::vector<i32>(), Lengths{0, 5}).get(), Fault, "fold_seg: the offsets must");
    CHECK_ERROR(fold(values, Lengths{}).get(), InvalidShape, "fold_seg", "m + 1 offsets");
    CHECK(fold(values, Lengths{0, 1000, 3000}).get() == std::vector{1000, 2000});
  }
}

} // namespace gridfold::test
