#include "tests/support/arrays.h"
#include "tests/support/layouts.h"
#include "tests/support/programs.h"

#include <fmt/core.h>

#include <numeric>
#include <random>

namespace gridfold::test {
namespace {

/// Any bits at all, so floats have NaNs of both signs. One in four is a zero of either sign, and keys repeat.
Array wild_keys(const Type &type, const Shape &shape) {
  std::mt19937_64 random(1);
  return make_array(type, shape, [&](Primitive leaf, i64) {
    const ir::Bits bits = random();
    const ir::Bits zero = (bits >> 2 & 1) << (ir::bit_width(leaf) - 1);
    return leaf == Primitive::Bool ? bits & 1
                                   : (bits % 4 == 0 ? zero : random() >> (64 - ir::bit_width(leaf)));
  });
}

Array offsets_of(const std::vector<i64> &lengths) {
  std::vector<i64> offsets{0};
  std::partial_sum(lengths.begin(), lengths.end(), std::back_inserter(offsets));
  return make_array(Primitive::I64, {std::ssize(offsets)}, [&](Primitive, i64 i) { return offsets[i]; });
}

Array count_input(i64 value) {
  return make_array(Primitive::I64, {}, [&](Primitive, i64) { return value; });
}

} // namespace

BACKEND_TEST("a sort is stable at every edge of a tile, and again with the same scratch") {
  const auto run = compile([](Vector<u32> keys) { return sort_by(keys, iota(keys.size())); },
                           target.options(force({96, 4, 3})));
  std::mt19937 random;
  for (const i64 n : {0, 1, 2, 33, 383, 384, 385, 768, 2000})
    // These make 0 to 4 digits vary, so that the passes end on either side.
    for (const u32 mask : {0U, 0x300U, 0xff0001U, 0x81008001U, ~0U}) {
      std::vector<u32> keys(n);
      std::ranges::generate(keys, [&] { return (static_cast<u32>(random()) & mask) | 0x10; });
      std::vector<i64> order(n);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::sort(order, {}, [&](i64 i) { return std::pair(keys[i], i); });
      std::vector<u32> sorted = keys;
      std::ranges::sort(sorted);
      CAPTURE(n, mask);
      CHECK(run(keys).get() == std::tuple(sorted, order));
    }
}

BACKEND_TEST("keys of every type sort as on the interpreter") {
  using enum Primitive;
  for (const Type &type :
       {Type(F32), Type::tuple({Bool, I8, F16}), Type::tuple({BF16, F64, U16}), Type::tuple({I16, I64})}) {
    CAPTURE(type.str());
    const Executable executable(
        parse(fmt::format("input a: {}[n]\nb = sort(a)\nc = argsort(a)\noutput b, c", type.str())),
        target.options(force({64, 4})));
    for (const i64 n : {200, 700})
      check_against_interpreter(executable, {wild_keys(type, {n})});
  }
}

BACKEND_TEST("a sort takes in its maps, and lays rows out by their length") {
  const std::string text = R"(
    input a: f32[r, c]
    keys, places = sort_by(map(a, x => i16(x * 300)), generate([r, c], (i, j) => (j, a[i, j] + f32(i))))
    output keys, places)";
  check_layout_cases(target, text, 1,
                     {{{70, 1}, "a lane"},
                      {{50, 7}, "a lane"},
                      {{9, 32}, "a lane"},
                      {{0, 5}, "a lane"},
                      {{5, 0}, "a lane"},
                      {{3, 1000}, "on the chip"},
                      {{2, 17000}, "a pass for each digit"}});
}

BACKEND_TEST("a long vector sorts under the default launch, and in one block") {
  const Program program = parse("input a: i32[n]\nb = sort(a)\noutput b");
  const std::vector inputs{wild_keys(Primitive::I32, {target.is_emulator ? 17001 : 3000001})};
  const std::vector<Array> expected = interpreted(program, inputs);
  for (const Policy &policy : {Policy(throughput_policy), force({288, 32, 1})})
    check_same(Executable(program, target.options(policy)).run(inputs).outputs(), expected);
}

BACKEND_TEST("segments sort on the chip, or through memory if one is long") {
  const Program program = parse(R"(
    input a: i16[r, n]
    input at: i64[m]
    keys, places = sort_by_seg(a, generate([r, n], (i, j) => j), at)
    output keys, places)");
  CHECK(parse(program.str()).str() == program.str());
  const Executable executable(program, target.options(force({64, 4, 3})));
  for (const std::vector<i64> &lengths :
       std::vector<std::vector<i64>>{{0},
                                     {0, 5, 0, 0, 1},
                                     std::vector<i64>(300, 3),
                                     {128, 1, 127, 128, 0, 128, 60, 90, 128},
                                     {4, 129, 0, 300, 7}}) {
    CAPTURE(lengths);
    const i64 n = std::reduce(lengths.begin(), lengths.end());
    check_against_interpreter(executable, {wild_keys(Primitive::I16, {2, n}), offsets_of(lengths)});
  }
  CHECK_ERROR(
      executable.run({wild_keys(Primitive::I16, {2, 600}), offsets_of({90, -80, 100, 100, 1, 100})}).wait(),
      Fault, "sort_by_seg: the offsets");
}

BACKEND_TEST("a key too wide for one kernel sorts part by part") {
  const Executable executable(parse(R"(
    input a: u8[n]
    order = argsort(map(a, x => (i64(x & 1), f64(x & 2), -i64(x & 4), u64(x & 8), x >> 5)))
    output order)"),
                              target.options());
  CHECK(executable.plan({300}).kernels.size() >= 2);
  check_against_interpreter(executable, {wild_keys(Primitive::U8, {300})});
}

BACKEND_TEST("a counted vector sorts with no wait on the host") {
  const Executable executable(
      parse("input a: i32[n]\nb = unique(filter(map(a, x => x >> 22), x => x > 0))\noutput b"),
      target.options(force({64, 4, 2})));
  for (const KernelPlan &kernel : executable.plan({2000}).kernels)
    CHECK(kernel.elements_accuracy != Accuracy::Guess);
  for (const i64 n : {0, 400, 2000})
    check_against_interpreter(executable, {wild_keys(Primitive::I32, {n})});
}

TEST_CASE("top_k, searchsorted and merge agree with a sort") {
  // Each second output is the same thing, worked out the plain way.
  for (const char *type : {"f32", "(bool, i8)", "u8"}) {
    const Program program = parse(fmt::format(R"(
      input a: {0}[n]
      input b: {0}[m]
      input k: i64
      top, top_at = top_k(a, k)
      backwards = map(slice(reverse(argsort(reverse(a))), 0, k), i => n - 1 - i)
      plain_top = gather(a, backwards)
      merged = merge(sort(a), sort(b))
      plain_merged = sort(concatenate(a, b))
      places = searchsorted(sort(a), sort(b))
      from_b = filter(zip(argsort(concatenate(b, a)), iota(m + n)), p => p.0 < m)
      plain_places = map(from_b, iota(m), (p, j) => p.1 - j)
      output top, plain_top, top_at, backwards, merged, plain_merged, places, plain_places)",
                                              type));
    const Type element = program.inputs()[0].type;
    for (const auto &[n, m, k] : {std::array<i64, 3>{0, 0, 0},
                                  {0, 40, 0},
                                  {1, 0, 1},
                                  {31, 33, 31},
                                  {1000, 3, 1},
                                  {2049, 700, 17},
                                  {4096, 64, 0},
                                  {3001, 3001, 150}}) {
      CAPTURE(type, n, m, k);
      const std::vector<Array> results =
          interpreted(program, {wild_keys(element, {n}), wild_keys(element, {m}), count_input(k)});
      for (std::size_t i = 0; i < results.size(); i += 2)
        CHECK(first_difference(results[i], results[i + 1]).empty());
    }
  }
}

BACKEND_TEST("selection, searching and merging run as on the interpreter, even on unsorted vectors") {
  const Executable executable(parse(R"(
    input a: f32[n]
    input b: f32[m]
    top, at = top_k(a, 5)
    places = searchsorted(a, b)
    merged = merge(a, b)
    output top, at, places, merged)"),
                              target.options());
  check_against_interpreter(executable,
                            {wild_keys(Primitive::F32, {2500}), random_array(Primitive::F32, {301})});
}

TEST_CASE("typed C++ spells each of them as text does") {
  const Program typed = program_of([](Matrix<float> m, Vector<i32> at) {
    const auto row = pick(m, 0, 0);
    return std::tuple(sort(m, 0), argsort(m), sort_seg(m, at), argsort_seg(m, at, 0),
                      sort_by_seg(m, argsort(m), at).second, top_k(m, 2, 0).second, searchsorted(row, m),
                      searchsorted(row, 0.5F), unique(merge(row, row)),
                      permute_associative(row, slice(at, 0, 2), gather(row, slice(at, 0, 2)), plus));
  });
  const Program text = parse(R"(
    input m: f32[r, c]
    input at: i32[k]
    row = pick(m, 0, 0)
    a = sort(m, 0)
    b = argsort(m)
    s = sort_seg(m, at)
    d = argsort_seg(m, at, 0)
    _, e = sort_by_seg(m, b, at)
    _, f = top_k(m, 2, 0)
    g = searchsorted(row, m)
    h = searchsorted(row, 0.5)
    i = unique(merge(row, row))
    j = permute_associative(row, slice(at, 0, 2), gather(row, slice(at, 0, 2)), add)
    output a, b, s, d, e, f, g, h, i, j)");
  const std::vector inputs{random_array(Primitive::F32, {9, 9}),
                           Buffer<i32>(std::vector{0, 4, 9}, {3}).array()};
  check_same(interpreted(typed, inputs), interpreted(text, inputs));
}

TEST_CASE("sorts refuse what they cannot take") {
  const auto refuses = [](const std::string &statement, const std::string &message) {
    CHECK_ERROR(parse("input a: f32[n]\ninput m: i32[n, n]\nb = " + statement + "\noutput b"), InvalidProgram,
                message);
  };
  refuses("sort(n)", "sort: needs an array of rank 1 or more");
  refuses("argsort(a, 1)", "argsort: an array of rank 1 has no axis 1");
  refuses("sort_by(a, m).1", "sort_by: needs an array of rank 1, but got rank 2");
  refuses("sort_seg(a, a)", "sort_seg: the offsets must be a vector of integers");
  refuses("top_k(a, f32(2)).0", "top_k: k must be an integer");
  refuses("searchsorted(a, m)", "searchsorted: the arrays have different types, f32 and i32");
  refuses("merge(m, m)", "merge: needs an array of rank 1");
  refuses("unique(m)", "unique: needs an array of rank 1");
  CHECK_ERROR(interpreted(parse("b = sort_by(iota(3), iota(4)).1\noutput b"), {}), InvalidShape,
              "sort_by: the arrays have different shapes");
}

} // namespace gridfold::test
