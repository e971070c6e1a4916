#include "tests/support/arrays.h"
#include "tests/support/layouts.h"
#include "tests/support/programs.h"

#include <gridfold/ir/parse.h>

#include <fmt/core.h>

namespace gridfold::test {
namespace {

/// Updates `bins` defaults with many values each, and with few.
Plan check_updates(const Target &target, const Type &type, std::string_view update, std::string_view layout) {
  CAPTURE(type.str(), update);
  const Program program = parse(fmt::format(R"(
    input defaults: {0}[bins]
    input keys: u32[n]
    input values: {0}[n]
    updated = permute(defaults, map(keys, k => i64(k) % bins), values, {1})
    output updated)",
                                            type.str(), update));
  const Executable executable(program, target.cpu ? target.options(throughput_policy) : target.options());
  const Executable first(program, target.options(force({64, 2, 3})));
  Plan plan = first.plan({7, 3001});
  if (!target.cpu)
    CHECK(std::ranges::count(plan.kernels, layout, &KernelPlan::layout) == 1);
  for (const auto &[bins, n] : {std::pair<i64, i64>{1, 700}, {7, 3001}, {300, 2001}, {5000, 2049}, {3, 0}})
    for (const Executable *each : {&executable, &first})
      check_against_interpreter(*each, {random_array(type, {bins}, 2), random_array(Primitive::U32, {n}, 3),
                                        random_array(type, {n}, 4)});
  return plan;
}

constexpr std::string_view with_table =
    "atomic updates, to a table in each block's shared memory, with a copy for each lane";
constexpr std::string_view by_sort = "on the chip if a row fits a tile, or else a pass for each digit";

} // namespace

BACKEND_TEST("permute uses the hardware's atomics where there are any") {
  check_updates(target, Primitive::I32, "min", with_table);
  check_updates(target,
                Type::tuple({Primitive::U64, Primitive::I64, Primitive::U32, Primitive::I64, Primitive::F16}),
                "(a, b) => (a.0 & b.0, max(a.1, b.1), a.2 ^ b.2, b.3 + a.3, b.4)", with_table);
}

BACKEND_TEST("values that depend on their indices still take atomics") {
  check_layout_cases(target, R"(
    input a: i32[r, c]
    sums = permute(fill([3, c], i32(0)), generate([r, c], (i, j) => (i % 3, j)),
                   generate([r, c], (i, j) => a[i, j] + i32(i * j)), add)
    output sums)",
                     2, {{{200, 5}, std::string(with_table)}});
}

BACKEND_TEST("narrow integers, extremes of floats and guarded updates are widened for atomics") {
  using enum Primitive;
  check_updates(target, Type::tuple({U8, I16, Bool, I32}),
                "(a, b) => (b.0 + a.0 + 1, min(a.1, b.1), b.2 || a.2, a.3 > 0 ? b.3 - a.3 : b.3)",
                with_table);
  check_updates(target, Type::tuple({F32, F64, F16, BF16}),
                "(a, b) => (min(a.0, b.0), max(a.1, b.1), max(a.2, b.2), min(a.3, b.3))", with_table);

  const Executable extremes(parse(R"(
    input a: f32[n]
    pairs = generate([n, n], (i, j) => (a[i], a[i]))
    both = permute(transpose(pairs), generate([n, n], (i, j) => (i, j)), pairs, (x, y) => (min(x.0, y.0), max(x.1, y.1)))
    output both)"),
                            target.options());
  constexpr std::array<ir::Bits, 9> specials{0,          0x80000000, 1,          0x80000001, 0x7f800000,
                                             0xff800000, 0x7f800001, 0xff800001, 0xffffffff};
  check_against_interpreter(extremes,
                            {make_array(F32, {9}, [&](Primitive, i64 i) { return specials.at(i); })});
}

BACKEND_TEST("any other update goes through a sort, and takes its values in order") {
  check_updates(target, Primitive::F32, "(a, b) => b * 0.75 - a / 7", by_sort);
  check_updates(target, Primitive::U8, "(a, b) => loop(b, x => x > (a | 1), x => x / 2) + 9", by_sort);
}

BACKEND_TEST("an update that is known to be associative is a scan after the sort") {
  using enum Primitive;
  for (const char *update : {"(a, b) => a.0 >= b.0 ? a : b", "(a, b) => (b.0 * (a.0 | 1), a.1 + b.1)"}) {
    const Plan plan = check_updates(target, Type::tuple({I8, U32}), update, by_sort);
    if (!target.cpu)
      CHECK(std::ranges::any_of(plan.kernels, [](const KernelPlan &kernel) {
        return kernel.scratch_bytes > 0 && kernel.layout.empty();
      }));
  }
}

BACKEND_TEST("a declared associative update gives what taking turns would") {
  constexpr std::string_view text = R"(
    input keys: u32[n]
    input values: (u32, u32)[n]
    at = map(keys, k => (i64(k % 3) - 1, i64(k / 3 % 2)))
    start = generate([2, 2], (i, j) => (u32(2 * i + 1), u32(j)))
    odd = map(values, v => (v.0 | 1, v.1))
    composed = {0}(start, at, odd, (g, f) => (g.0 * f.0, g.0 * f.1 + g.1))
    few = {0}(start, at, odd, (a, b) => (a.0 * b.0, max(a.1, b.1)))
    output composed, few)";
  const Executable executable(parse(fmt::format(text, "permute_associative")), target.options());
  const std::string plain = fmt::format(text, "permute");
  for (const i64 n : {0, 1, 3001}) {
    const std::vector inputs{random_array(Primitive::U32, {n}, 1),
                             random_array(executable.program().inputs()[1].type, {n}, 2)};
    check_same(executable.run(inputs).outputs(), interpreted(parse(plain), inputs));
  }
}

BACKEND_TEST("a few groups' sums stay in registers, and read their columns once") {
  check_layout_cases(target, R"(
    input flag: u8[n]
    input price: f32[n]
    input tax: f32[n]
    terms = map(price, tax, flag, (p, t, f) => (p, p * (1 + t), f32(f), 1))
    totals = permute_associative(fill([5], (f32(0), f32(0), f32(0), 0)), map(flag, f => i64(f % 6) - 1), terms, add)
    output totals)",
                     2, {{{0}, ""}, {{5003}, ""}});
}

BACKEND_TEST("in a scatter the last value wins, as a whole tuple and with no sort") {
  constexpr i64 n = 20000;
  const auto run = compile(
      [](Scalar<i64> bins) {
        return scatter(fill(bins + 1, tuple(Expr<i64>(-7), Expr<u8>(7))),
                       generate(i64{n}, [&](auto i) { return i % bins; }),
                       generate(i64{n}, [](auto i) { return tuple(i, cast<u8>(i)); }));
      },
      target.options());
  for (const i64 bins : {3, 7000}) {
    std::vector<std::tuple<i64, u8>> expected(bins + 1, {-7, 7});
    for (i64 i = 0; i < n; ++i)
      expected[i % bins] = {i, static_cast<u8>(i)};
    CHECK(run(bins).get() == expected);
    const Plan plan = Executable(run.program(), target.options()).plan({bins});
    for (const KernelPlan &kernel : plan.kernels)
      CHECK(kernel.layout != by_sort);
  }
}

BACKEND_TEST("with unique indices any update takes one pass") {
  const Program program = parse(R"(
    input old: (f32, u8)[n]
    input fresh: (f32, u8)[n]
    input stride: i64
    at = generate([n], i => i == 5 ? -1 : i * stride % n)
    moved = scatter_unique(old, at, fresh)
    mixed = permute_unique(old, at, fresh, (a, b) => (a.0 + b.0, a.1 * b.1 + u8(b.0 > 0)))
    output moved, mixed)");
  CHECK(parse(program.str()).str() == program.str());
  const Executable executable(program, target.options());
  const Plan plan = executable.plan({1009});
  // One kernel makes the indices, and each permute writes its defaults first.
  CHECK(plan.kernels.size() == 5);
  CHECK(std::ranges::count(plan.kernels, target.cpu ? "updates" : "plain stores", &KernelPlan::layout) == 2);
  const auto inputs = [&](i64 stride) {
    const Type type = program.inputs()[0].type;
    return std::vector{random_array(type, {1009}, 1), random_array(type, {1009}, 2),
                       Buffer<i64, 0>(std::array{stride}, {}).array()};
  };
  check_against_interpreter(executable, inputs(17));

  // With a stride of 0 the declaration is false, and all values go to the first element.
  CHECK_ERROR(interpreted(program, inputs(0)), Fault,
              "_unique: the indices must not repeat, but value 1 goes");
  using Pairs = Buffer<std::tuple<float, u8>>;
  const auto before = Pairs(inputs(0)[0]).to_vector();
  Execution execution = executable.run(inputs(0));
  for (const Array &output : execution.outputs())
    CHECK(std::equal(before.begin() + 1, before.end(), Pairs(output).to_vector().begin() + 1));
}

BACKEND_TEST("a histogram counts every byte, at any launch") {
  const Program program = parse("input bytes: u8[n]\ncounts = histogram(bytes, 256)\noutput counts");
  for (const Policy &policy : {Policy(throughput_policy), force({96, 16, 2})})
    for (const i64 n : {0, 100, 20001})
      check_against_interpreter(Executable(program, target.options(policy)),
                                {random_array(Primitive::U8, {n})});
}

} // namespace gridfold::test
