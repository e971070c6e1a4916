#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <gridfold/ir/parse.h>

#include <fmt/core.h>

namespace gridfold::test {
namespace {

/// Updates `bins` defaults with many values each, and with few.
void check_updates(const Target &target, const Type &type, std::string_view update, std::string_view layout) {
  CAPTURE(type.str(), update);
  const Program program = parse(fmt::format(R"(
    input defaults: {0}[bins]
    input keys: u32[n]
    input values: {0}[n]
    updated = permute(defaults, map(keys, k => i64(k) % bins), values, {1})
    output updated)",
                                            type.str(), update));
  const Executable executable(program, target.options());
  CHECK(executable.plan({7, 3001}).kernels.back().layout == layout);
  for (const auto &[bins, n] : {std::pair<i64, i64>{1, 700}, {7, 3001}, {5000, 2049}, {3, 0}})
    check_against_interpreter(executable, {random_array(type, {bins}, 2),
                                           random_array(Primitive::U32, {n}, 3), random_array(type, {n}, 4)});
}

constexpr std::string_view with_table = "atomic updates, to a table in each block's shared memory";
constexpr std::string_view with_locks = "updates under locks";

} // namespace

TARGET_TEST("permute uses the hardware's atomics where there are any") {
  check_updates(target, Primitive::F32, "add", with_table);
  check_updates(target, Primitive::I32, "min", with_table);
  check_updates(target, Type::tuple({Primitive::U64, Primitive::I64, Primitive::U32, Primitive::F64}),
                "(a, b) => (a.0 & b.0, max(a.1, b.1), a.2 ^ b.2, b.3 + a.3)", with_table);
}

TARGET_TEST("any other update takes locks, and loses nothing") {
  check_updates(target, Primitive::U8, "add", with_locks);
  check_updates(target, Type::tuple({Primitive::I32, Primitive::U16}),
                "(a, b) => a.0 > b.0 || (a.0 == b.0 && a.1 > b.1) ? a : b", with_locks);
}

TARGET_TEST("a scatter of tuples never mixes two of them") {
  const auto run = compile(
      [](Scalar<i64> n) {
        return scatter(fill(3, tuple(Expr<i64>(0), Expr<i64>(0))), map(iota(n), [](auto i) { return i % 3; }),
                       generate(n, [](auto i) { return tuple(i, -i); }));
      },
      target.options());
  i64 place = 0;
  for (const auto &[first, second] : run(20000).get()) {
    CHECK(first % 3 == place++);
    CHECK(second == -first);
  }
}

TARGET_TEST("a histogram counts every byte, at any launch") {
  const Program program = parse("input bytes: u8[n]\ncounts = histogram(bytes, 256)\noutput counts");
  for (const Policy &policy : {Policy(throughput_policy), force({96, 16, 2})})
    for (const i64 n : {0, 100, 20001})
      check_against_interpreter(Executable(program, target.options(policy)),
                                {random_array(Primitive::U8, {n})});
}

} // namespace gridfold::test
