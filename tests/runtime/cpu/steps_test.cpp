// The CPU's quick steps each serve only some lengths, alignments and programs. These cases lie on both sides
// of those limits, and compare bits with the interpreter's.
#include "ir/arithmetic.h"
#include "ir/host_array.h"
#include "ir/updates.h"
#include "runtime/cpu/threads.h"
#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <gridfold/ir/parse.h>

#include <fmt/core.h>

namespace gridfold::test {
namespace {

/// One program under several options, on which each way through its kernels is taken.
class Trials {
public:
  /// Its code for large inputs must have a step with that in its name.
  explicit Trials(const std::string &text, std::string_view part = "") : program_(parse(text)) {
    for (const CpuOptions &cpu : {CpuOptions{.threads = 1}, CpuOptions{.threads = 7, .chunk = 64},
                                  CpuOptions{.threads = 3, .chunk = 512, .is_native = false}})
      executables.emplace_back(program_, Options{.backend = Backend::Cpu, .cpu = cpu});
    CAPTURE(text, part);
    CHECK(executables[0].emit(Stage::Llvm, h100).find(part) != std::string::npos);
  }

  void check(const std::vector<Array> &inputs) const {
    const std::vector<Array> expected = interpreted(program_, inputs);
    for (const Executable &executable : executables) {
      CAPTURE(program_, inputs[0].shape(), &executable - executables.data());
      check_same(executable.run(inputs).outputs(), expected);
    }
  }

  /// With the one output in the memory of the one input.
  void check_in_place(const std::function<Array()> &input) const {
    const std::vector<Array> expected = interpreted(program_, {input()});
    for (const Executable &executable : executables) {
      const Array both = input();
      check_same(executable.run({both}, {both}).outputs(), expected);
    }
  }

  std::vector<Executable> executables;

private:
  Program program_;
};

Array fractions_in(Primitive type, const Shape &shape) {
  const Array all = random_fractions(type, shape[0] * shape[1]);
  return make_array(type, shape, [&](Primitive, i64 i) {
    return ir::read_bits(type, static_cast<const char *>(all.data()) + (i * size_of(type)));
  });
}

Array integers_from(Primitive type, i64 count, const std::function<i64(i64)> &value) {
  return make_array(type, {count}, [&](Primitive, i64 i) { return ir::wrap(type, value(i)); });
}

} // namespace

TEST_CASE("the cpu folds in sheaves, with the tree's bits", "[cpu]") {
  for (const char *outputs : {"y = sum(x)\noutput y", "z = map(x, v => v * v)\ny = sum(z)\noutput y, z",
                              "y = argmin(x)\nz = sum(map(x, v => f64(v)))\noutput y, z"}) {
    const Trials trials(fmt::format("input x: f32[n]\n{}", outputs), ".sheaf");
    for (const i64 n : {63, 64, 65, 127, 520, 4096, 4419, 6500, 32'768 + 64, 32'768 + 7, 70'001})
      trials.check({random_fractions(Primitive::F32, n)});
  }
  const Trials rows(
      "input a: f32[r, c]\ny = fold(generate([r, c], (i, j) => a[i, j] * f32(j + i)), 0.5, add)\n"
      "output y",
      ".sheaf");
  for (const Shape &shape : {Shape{70, 64}, {33, 192}, {9, 200}, {5, 4096}, {3, 4160}})
    rows.check({fractions_in(Primitive::F32, shape)});
}

TEST_CASE("the cpu folds long rows in bands, with the tree's bits", "[cpu]") {
  for (const char *value :
       {"sum(map(a, replicate(x, r), mul))",
        "fold(generate([r, c], (i, j) => f64(a[i, j] - x[j] * f32(i))), 0.5, add)",
        "fold(map(a, replicate(x, r), (v, w) => (v * w, v)), (0, 1), (p, q) => (p.0 + q.0, p.1 + q.1))",
        "sum(generate([3, r, c], (k, i, j) => a[i, j] * f32(k)))"}) {
    const Trials trials(fmt::format("input a: f32[r, c]\ninput x: f32[c]\ny = {}\noutput y", value));
    CAPTURE(value);
    CHECK(trials.executables[0].emit(Stage::Llvm, h100, {9, 4096}).find(".band") != std::string::npos);
    for (const Shape &shape :
         {Shape{63, 64}, {61, 128}, {50, 320}, {3, 2048}, {10, 2112}, {9, 4096}, {5, 8192}})
      trials.check({fractions_in(Primitive::F32, shape), random_fractions(Primitive::F32, shape[1])});
  }
}

TEST_CASE("the cpu's running sums accrue, with the tree's bits", "[cpu]") {
  for (const Primitive type : {Primitive::F32, Primitive::F64})
    for (const char *value : {"scanl1(x, add)", "scanl(x, 0.3, add)", "prescanr(x, 0.3, add)",
                              "scanl1(map(x, v => v * v), add)"}) {
      const Trials trials(fmt::format("input x: {}[n]\ny = {}\noutput y", ir::name_of(type), value),
                          ".accrue");
      for (const i64 n : {511, 512, 513, 1000, 4096, 4096 + 577, 5 * 4096, 24'001})
        trials.check({random_fractions(type, n)});
      trials.check({make_array(type, {1024}, [&](Primitive, i64) { return ir::negative_zero(type); })});
    }
  const Trials rows("input a: f32[r, c]\ny = scanl1(a, add)\noutput y", ".accrue");
  for (const Shape &shape : {Shape{5, 640}, {3, 4700}})
    rows.check_in_place([&] { return fractions_in(Primitive::F32, shape); });
}

TEST_CASE("the cpu's running sums go down columns several rows at a time", "[cpu]") {
  for (const Primitive type : {Primitive::F32, Primitive::F64})
    for (const char *value : {"scanl1(a, add, 0)", "prescanr(a, 0.3, add, 0)"}) {
      const Trials trials(fmt::format("input a: {}[r, c]\ny = {}\noutput y", ir::name_of(type), value),
                          ".rake");
      for (const Shape &shape : {Shape{8, 16}, {77, 15}, {77, 41}, {131, 64}, {24, 300}}) {
        trials.check({fractions_in(type, shape)});
        trials.check_in_place([&] { return fractions_in(type, shape); });
      }
    }
}

TEST_CASE("the cpu folds all pairs with a row in each lane", "[cpu]") {
  const Trials trials("input x: f32[n]\ninput w: f32[m]\n"
                      "y = sum(generate([n, m], (i, j) => w[j] / (2 + x[i] * w[j])))\noutput y",
                      ".bundle");
  CHECK(trials.executables[0].plan({64, 500}).kernels.at(0).layout == "a row in each lane");
  CHECK(trials.executables[0].plan({63, 500}).kernels.at(0).layout == "trees of chunks");
  for (const i64 n : {63, 64, 301})
    trials.check({random_fractions(Primitive::F32, n), random_fractions(Primitive::F32, 333)});
}

TEST_CASE("the cpu transposes words in registers", "[cpu]") {
  const Trials plain("input a: (f32, u8)[r, c]\ny = transpose(a)\noutput y", ".box");
  const Trials mixed("input a: i32[r, c]\ninput b: i32[c, r]\n"
                     "y = generate([c, r], (i, j) => a[j, i] * b[i, j] + i32(i - 2 * j))\noutput y",
                     ".box");
  Trials("input a: f32[p, r, c]\ny = generate([c, r, p], (i, j, k) => a[k, j, i])\noutput y")
      .check({random_array(Primitive::F32, {32, 9, 19})});
  for (const auto &[rows, cols] : {std::pair<i64, i64>{16, 8}, {48, 21}, {71, 1035}}) {
    plain.check({random_array(Type::tuple({Primitive::F32, Primitive::U8}), {rows, cols})});
    mixed.check({random_array(Primitive::I32, {rows, cols}), random_array(Primitive::I32, {cols, rows}, 2)});
  }
}

TEST_CASE("the cpu packs what a filter keeps, of any width and density", "[cpu]") {
  const Trials trials("input keys: u32[n]\ninput x: (u8, f16, f32, i64, bool)[n]\ninput least: u32\n"
                      "y = compact(x, map(keys, k => k >= least))\n"
                      "low, high = partition(keys, k => k < least)\noutput y, low, high");
  CHECK(trials.executables[0].plan({1000}).kernels.at(0).layout == "packed chunks");
  const Type type =
      Type::tuple({Primitive::U8, Primitive::F16, Primitive::F32, Primitive::I64, Primitive::Bool});
  for (const i64 n : {0, 7, 8, 100, 4096, 12'345})
    for (const ir::Bits least : {0U, 1U << 26, 1U << 31, 0xFF00'0000, 0xFFFF'FFFF})
      trials.check({random_array(Primitive::U32, {n}), random_array(type, {n}),
                    make_array(Primitive::U32, {}, [&](Primitive, i64) { return least; })});
}

TEST_CASE("the cpu reads the right elements where an index is clamped, wrapped or checked", "[cpu]") {
  const Trials shifted(
      "input x: f32[n]\ninput k: i64\n"
      "y = generate([n], i => (x[min(max(i - k, 0), n - 1)], x[i + k < n ? i + k : i + k - n],\n"
      "  x[i < k ? 0 : i - k], i == k, k - 3 != n - i))\noutput y");
  for (const i64 k : {0, 1, 7, 8, 13, 99})
    shifted.check({random_fractions(Primitive::F32, 100),
                   make_array(Primitive::I64, {}, [&](Primitive, i64) { return k; })});

  const Trials lazy("input x: f32[n]\ninput at: i32[m]\n"
                    "y = map(at, i => i >= 0 && i64(i) < n ? x[i] : 9)\noutput y");
  const Trials strict("input x: f32[n]\ninput at: i32[m]\ny = gather(x, at)\noutput y");
  const Array x = random_fractions(Primitive::F32, 50);
  strict.check({x, integers_from(Primitive::I32, 99, [](i64 i) { return i * 7 % 50; })});
  for (const i64 bad : {i64{-1}, i64{50}, i64{INT32_MIN}, i64{INT32_MAX}}) {
    const Array at = integers_from(Primitive::I32, 99, [&](i64 i) { return i == 21 ? bad : i * 7 % 50; });
    lazy.check({x, at});
    for (const Executable &executable : strict.executables)
      CHECK_ERROR(executable.run({x, at}).wait(), Fault, fmt::format("the index is {}", bad));
  }

  const Trials bounded("input at: i32[m]\ninput bound: u64\ny = map(at, i => u64(i64(i)) < bound)\noutput y");
  for (const i64 bound :
       {i64{0}, i64{5}, i64{1} << 31, i64{1} << 32, -(i64{1} << 31) - 1, -(i64{1} << 31), i64{-3}})
    bounded.check({integers_from(Primitive::I32, 32, [](i64 i) { return (i / 16 << 31) + (i % 16) - 8; }),
                   make_array(Primitive::U64, {}, [&](Primitive, i64) { return bound; })});
}

TEST_CASE("the cpu's stencil of bytes overlaps its vectors, unless it writes in place", "[cpu]") {
  const Trials trials("input a: u8[r, c]\ninput b: u8[r, c]\n"
                      "y = map(stencil_wrap(a, [0, 1], (w, _, e) => w - e), b, add)\noutput y",
                      ".interior");
  for (const i64 cols : {33, 65, 66, 67, 129, 203}) {
    const Array a = random_array(Primitive::U8, {5, cols});
    trials.check({a, random_array(Primitive::U8, {5, cols}, 2)});
    const Array b = random_array(Primitive::U8, {5, cols}, 2);
    const std::vector<Array> expected = interpreted(trials.executables[0].program(), {a, b});
    check_same(trials.executables[0].run({a, b}, {b}).outputs(), expected);
  }
}

TEST_CASE("the cpu finds a bad offset anywhere among many segments", "[cpu]") {
  constexpr i64 segments = 200;
  const Trials trials("input x: f32[n]\ninput offsets: i64[m]\ny = fold_seg(x, offsets, 0.5, add)\noutput y",
                      ".between");
  for (const i64 length : {1, 2, 5, 8, 37})
    trials.check({random_fractions(Primitive::F32, (segments * length) + 100),
                  integers_from(Primitive::I64, segments + 1,
                                [&](i64 i) { return (i * length) + (i > 63 ? 100 : 0); })});
  const Array x = random_fractions(Primitive::F32, 3 * segments);
  for (const i64 place : {i64{0}, i64{1}, i64{63}, i64{64}, i64{65}, segments - 1, segments})
    for (const i64 error : {i64{-4}, i64{4}, INT64_MAX / 2, INT64_MIN}) {
      const Array offsets = integers_from(Primitive::I64, segments + 1,
                                          [&](i64 i) { return (3 * i) + (i == place ? error : 0); });
      for (const Executable &executable : trials.executables)
        CHECK_ERROR(executable.run({x, offsets}).wait(), Fault, "offsets");
    }
}

TEST_CASE("the cpu's threads take each ticket once, wherever they start", "[cpu]") {
  for (const int count : {0, 1, 6, 7, 1000}) {
    std::vector<std::atomic<int>> taken(count);
    runtime::cpu::Team(7).spread(5, count, [&](runtime::cpu::Tickets &tickets) {
      for (i64 ticket = 0; tickets.take(ticket);)
        ++taken.at(ticket);
    });
    CHECK(std::ranges::all_of(taken, [](int times) { return times == 1; }));
  }
}

} // namespace gridfold::test
