// Floats that round get the interpreter's bits under every launch, layout and alignment.
#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <gridfold/ir/parse.h>

#include <fmt/core.h>

#include <cstring>
#include <random>

namespace gridfold::test {
namespace {

/// Far from associative, so that any other nesting shows; and alone, beside a sum, and reading one.
constexpr std::string_view lopsided = "(a, b) => a * 0.75 - b";
constexpr std::string_view mixed = "((s, a), (t, b)) => (s + t, a * 0.75 - b + s)";
constexpr std::string_view counted = "((s, i), (t, j)) => (s + t, i + j)";

/// Tiles of 1, 2, 7 and 12 chunks: their units are 1, 2, 1 and 4 of them.
constexpr std::array launches{Forced{64, 1, 0}, Forced{96, 8, 3}, Forced{256, 8, 0}, Forced{416, 1, 2}};

Program over(std::string_view inputs, std::string_view statements) {
  return parse(fmt::format("{}\n{}", inputs,
                           fmt::format(fmt::runtime(statements), fmt::arg("lopsided", lopsided),
                                       fmt::arg("mixed", mixed), fmt::arg("counted", counted))));
}

Array fractions(const Shape &shape) {
  Array array = Array::zeros(Primitive::F32, shape);
  if (array.size() > 0)
    std::memcpy(array.data(), random_fractions(Primitive::F32, array.size()).data(),
                array.size() * sizeof(float));
  return array;
}

void check_vectors(const Target &target, std::string_view statements) {
  const Program program = over("input x: f32[n]", statements);
  for (const Forced launch : launches) {
    const Executable executable(program, target.options(force(launch)));
    const i64 chunk = i64{32} * launch.items;
    // The last two have a second group of units, and on a GPU a third level.
    for (const i64 n : {i64{1}, i64{7}, chunk - 1, chunk, (3 * chunk) + 133, 8 * chunk, (37 * chunk) + 5,
                        ((target.is_emulator ? 70 : 5000) * chunk) + 77}) {
      CAPTURE(launch.block, launch.items, n);
      check_against_interpreter(executable, {fractions({n})});
    }
  }
}

void check_rows(const Target &target, std::string_view statements) {
  const Program program = over("input x: f32[r, c]", statements);
  const Executable planned(program, target.options());
  const Executable forced(program, target.options(force({96, 2, 2})));
  std::vector<Shape> shapes{{37, 7}, {35, 29}, {5, 777}, {3, 2501}};
  if (!target.is_emulator)
    shapes.insert(shapes.end(),
                  {{70, 1}, {33, 13}, {9, 64}, {9, 128}, {3000, 1500}, {300, 4096}, {2, 300'007}});
  for (const Shape &shape : shapes) {
    CAPTURE(shape);
    check_against_interpreter(planned, {fractions(shape)});
    check_against_interpreter(forced, {fractions(shape)});
  }
}

void check_segments(const Target &target, std::string_view statements) {
  const Program program = over("input x: f32[n]\ninput at: i64[m]", statements);
  std::mt19937 random(3);
  for (const Forced launch : {Forced{96, 8, 3}, Forced{256, 8, 0}}) {
    const Executable executable(program, target.options(force(launch)));
    for (const unsigned longest_bits : {3, 9, 14}) {
      std::vector<i64> offsets{0};
      while (offsets.back() < (target.is_emulator ? 12'000 : 2'000'000))
        offsets.push_back(offsets.back() + static_cast<i64>(random() % (2U << (random() % longest_bits))));
      CAPTURE(launch.block, longest_bits);
      check_against_interpreter(executable, {fractions({offsets.back()}), detail::view_as_array(offsets)});
    }
  }
}

/// Device memory that starts one element past a 16-byte boundary, with `contents` in it if there are any.
Array misaligned(const Target &target, const Shape &shape, const Array *contents = nullptr) {
  const i64 count = shape.empty() ? 1 : shape[0];
  const Array host = Array::zeros(Primitive::F32, {count + 1});
  if (contents)
    std::memcpy(static_cast<float *>(host.data()) + 1, contents->data(), count * sizeof(float));
  if (target.cpu)
    return Array::borrow_host(Primitive::F32, shape, {static_cast<float *>(host.data()) + 1},
                              std::make_shared<Array>(host));
  const auto whole = std::make_shared<Array>(host.to_device(target.device.default_stream()));
  return Array::borrow_device(Primitive::F32, shape, {static_cast<float *>(whole->data()) + 1}, target.device,
                              whole);
}

Program float_sums() {
  return over("input x: f32[n]",
              "a = fold(x, 0.25, add)\nb = scanl(x, 0.25, add)\nc = scanr1(x, add)\noutput a, b, c");
}

} // namespace

BACKEND_TEST("float folds follow the tree") {
  check_vectors(target, "a = fold(x, 0.3, add)\nb = fold1(x, {lopsided})\noutput a, b");
}

BACKEND_TEST("running sums follow the tree in both directions") {
  check_vectors(target, "a = scanl(x, 0.3, add)\nb, c = scanr_total(x, 0.3, add)\noutput a, b, c");
}

BACKEND_TEST("other float scans follow the tree, beside sums too") {
  check_vectors(target, "a = scanl(zip(x, x), (0.3, 0.1), {mixed})\nb = scanr1(x, {lopsided})\noutput a, b");
}

BACKEND_TEST("a float fold of a scan follows the tree, in one kernel") {
  const std::string_view forward =
      "a = sum(map(scanl1(map(x, v => (v, 1)), {counted}), t => t.0 / f32(t.1)))\noutput a";
  const std::string_view backward = "a = fold1(scanr1(x, add), {lopsided})\noutput a";
  for (const std::string_view statements : {forward, backward}) {
    check_vectors(target, statements);
    CHECK(Executable(over("input x: f32[n]", statements), target.options()).plan({1000}).kernels.size() == 1);
  }
  check_against_interpreter(
      Executable(over("input x: f32[n]", "a = sum(scanl(x, 0.3, add))\noutput a"), target.options()),
      {fractions({1000})});
}

BACKEND_TEST("folds of rows follow the tree in every layout") {
  check_rows(target, "a = sum(x)\nb = fold(x, 0.3, {lopsided})\noutput a, b");
}

BACKEND_TEST("scans of rows follow the tree in every layout") {
  check_rows(target, "a = scanl(x, 0.3, add)\nb = scanr1(zip(x, x), {mixed})\noutput a, b");
}

BACKEND_TEST("a row's result does not depend on the other rows") {
  const Executable executable(over("input x: f32[r, c]", "a = sum(x)\noutput a"), target.options());
  constexpr i64 length = 1501;
  const Array row = fractions({1, length});
  const float alone = Buffer<float>(executable.run({row}).outputs()[0]).to_vector()[0];
  for (const i64 rows : {i64{3}, target.is_emulator ? i64{7} : i64{3000}}) {
    const Array many = fractions({rows, length});
    std::memcpy(static_cast<float *>(many.data()) + ((rows - 2) * length), row.data(),
                length * sizeof(float));
    CHECK(Buffer<float>(executable.run({many}).outputs()[0]).to_vector()[rows - 2] == alone);
  }
}

BACKEND_TEST("segmented float folds follow the tree") {
  check_segments(target, "a = fold_seg(x, at, 0.3, add)\nb = fold_seg(x, at, 0.1, {lopsided})\noutput a, b");
}

BACKEND_TEST("segmented float scans follow the tree") {
  check_segments(target, "a = scanl_seg(x, at, 0.3, add)\nb = scanr1_seg(x, at, add)\noutput a, b");
  check_segments(
      target, "a = scanl1_seg(zip(x, x), at, {mixed})\nb = scanr_seg(x, at, 0.3, {lopsided})\noutput a, b");
}

BACKEND_TEST("float folds and scans give the same bits on every run") {
  const i64 n = target.is_emulator ? 20'011 : 1'000'003;
  const Array host = fractions({n});
  const Array xs = host.to_device(target.device.default_stream());
  const std::vector<Array> expected = interpreted(float_sums(), {host});
  for (const Policy &policy : {force({64, 8}), force({64, 8, 40}), Policy(throughput_policy)}) {
    const Executable executable(float_sums(), target.options(policy));
    for (int run = 0; run < (target.is_emulator ? 6 : 20); ++run)
      check_same(executable.run({xs}).outputs(), expected);
  }
}

BACKEND_TEST("alignment changes no bit") {
  const Executable executable(float_sums(), target.options(force({96, 8, 2})));
  for (const i64 n : {4096, 5003}) {
    const Array xs = fractions({n});
    const std::vector<Array> outputs{misaligned(target, {}), misaligned(target, {n + 1}),
                                     misaligned(target, {n})};
    check_same(executable.run({misaligned(target, {n}, &xs)}, outputs).outputs(),
               executable.run({xs}).outputs());
  }
}

} // namespace gridfold::test
