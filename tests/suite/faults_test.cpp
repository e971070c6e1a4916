#include "analysis/fusion/fingerprint.h"
#include "analysis/fusion/fusion.h"
#include "support/access.h"
#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <gridfold/ir/parse.h>

namespace gridfold::test {
namespace {

/// Faults mean the same on the interpreter as on the target.
void on_both(const Target &target, void (*check)(const Options &)) {
  check(on_interpreter);
  check(target.options());
}

} // namespace

BACKEND_TEST("a fault names its operation, and the next run works") {
  on_both(target, [](const Options &options) {
    const auto run = compile(
        [](Vector<i32> xs, Vector<i64> indices) {
          const auto picked = map(indices, [&](auto i) { return xs[i]; });
          return fold(scanl1(picked, plus), 0,
                      [](auto a, auto b) { return select(b == 13, a % (b - b), a + b); });
        },
        options);
    const std::vector xs{1, 2, 13};
    CHECK(message_of([&] { run(xs, std::vector<i64>{0, 3}).get(); }) ==
          "map: index out of range: the index is 3 and the extent is 3");
    CHECK_ERROR(run(xs, std::vector<i64>{-1}).get(), Fault, "map: index out of range");
    CHECK_ERROR(run(std::vector<i32>{}, std::vector<i64>{0}).get(), Fault, "map: index out of range");
    CHECK_ERROR(run(xs, std::vector<i64>{2}).get(), Fault, "fold: integer division by zero");
    CHECK(run(xs, std::vector<i64>{1}).get() == 2);
  });
}

BACKEND_TEST("a fault in one tile hangs no other, and its cause is reported before its effects") {
  on_both(target, [](const Options &options) {
    const auto run = compile(
        [](Vector<i32> divisors, Vector<i64> indices) {
          return scanl1(map(indices, [&](auto i) { return 6 / divisors[i]; }), plus);
        },
        options);
    std::vector<i64> indices(20000);
    indices[777] = 5;
    auto result = run(std::vector{2}, indices);
    CHECK_ERROR(result.buffer(), Fault, "index out of range");
    CHECK_ERROR(result.get(), Fault, "index out of range");
    indices[777] = 0;
    CHECK(run(std::vector{2}, indices).get().back() == 60000);
  });
}

BACKEND_TEST("the untaken side of a conditional raises nothing") {
  on_both(target, [](const Options &options) {
    const auto run = compile(
        [](Vector<i32> xs) {
          return generate(xs.size(), [&](auto i) {
            const auto ratio = 12 / xs[i];
            return tuple(select(xs[i] != 0, ratio, -1), i > 0 && xs[i - 1] > 0, xs[i] == 0 || ratio > 3);
          });
        },
        options);
    const auto guarded = compile(
        [](Scalar<i32> k) { return select(k != 0, map(k, [](auto v) { return 10 / v; }), -1); }, options);
    CHECK(guarded(0).get() == -1);
    using Row = std::tuple<i32, bool, bool>;
    CHECK(run(std::vector{4, 0, 2}).get() ==
          std::vector<Row>{{3, false, false}, {-1, true, true}, {6, false, true}});
  });
}

BACKEND_TEST("each index is checked against its own axis") {
  on_both(target, [](const Options &options) {
    const auto at = compile([](Matrix<i32> m, Scalar<i64> i, Scalar<i64> j) { return m(i, j); }, options);
    const Buffer<i32, 2> m(std::vector{1, 2, 3, 4, 5, 6}, {2, 3});
    CHECK(at(m, 1, 2).get() == 6);
    CHECK_ERROR(at(m, 0, 3).get(), Fault, "on axis 1, the index is 3 and the extent is 3");
    CHECK_ERROR(at(m, -1, 1).get(), Fault, "on axis 0, the index is -1 and the extent is 2");
  });
}

BACKEND_TEST("when many elements fault, the index and the extent are of one of them") {
  const Program program =
      parse("input a: i32[l]\ninput b: i32[m]\ninput n: i64\n"
            "y = generate([n], i => i < 0 ? a[i - 9] : i % 2 == 1 ? b[i + 1000] : a[i])\noutput y");
  const i64 n = target.is_emulator ? 3000 : 1 << 24;
  const Array length = make_array(Primitive::I64, {}, [&](Primitive, i64) { return n; });
  for (const Options &options : {on_interpreter, target.options()}) {
    const Executable executable(program, options);
    const auto message = [&](i64 l, i64 m) {
      return message_of([&] {
        executable.run({Array::zeros(Primitive::I32, {l}), Array::zeros(Primitive::I32, {m}), length}).wait();
      });
    };
    CHECK(message(1, 5) == "line 4: generate: index out of range: the index is 1001 and the extent is 5");
    CHECK(message(7, n + 1000) == "line 4: generate: index out of range: the index is 8 and the extent is 7");
  }
}

TEST_CASE("the lines of a program change none of its kernels") {
  const auto kernels = [](const std::string &gap) {
    const Executable executable(parse(gap + "input xs: i64[n]\ny = map(xs, x => xs[x] / x +" + gap +
                                      "xs[x] / x +" + gap + "xs[x + 1])\noutput y"),
                                on_interpreter);
    analysis::KernelNames names;
    return executable.emit(Stage::Cuda, h100) +
           analysis::fingerprint_of(
               analysis::fuse(*detail::Access::impl(executable.program()), names).kernels[0]);
  };
  CHECK(kernels(" ") == kernels("\n\n"));
}

TEST_CASE("only an index that can be out of range has a fault") {
  const auto can_fault = [](const std::string &value) {
    const Program program = parse("input xs: i64[n]\ninput ys: i64[m]\ny = " + value + "\noutput y");
    analysis::KernelNames names;
    return !analysis::fuse(*detail::Access::impl(program), names).faults.empty();
  };
  CHECK(!can_fault("reverse(xs)"));
  CHECK(!can_fault("stencil_clamp(xs, [1], (a, b, c) => a + b + c)"));
  for (const char *read :
       {"xs[max(i + 1, 0)]", "xs[max(i + -1, -1)]", "xs[min(i + -1, n - 1)]", "xs[min(i + 1, n)]",
        "xs[n - i]", "ys[m - 1 - i]", "ys[max(i + -1, 0)]", "xs[min(i + 0x7fffffffffffffff, n - 1)]"}) {
    CAPTURE(read);
    CHECK(can_fault(std::string("generate([n], i => ") + read + ")"));
  }
}

BACKEND_TEST("shapes are checked even where fusion drops an operand") {
  on_both(target, [](const Options &options) {
    const auto first = compile(
        [](Vector<i32> xs, Vector<i32> ys) { return map(xs, ys, [](auto x, auto) { return x; }); }, options);
    CHECK_ERROR(first(std::vector{1, 2}, std::vector{1, 2, 3}), InvalidShape, "map", "[2] and [3]");
    const auto iota = compile([](Scalar<i64> n) { return generate(n, [](auto i) { return i; }); }, options);
    CHECK(iota(3).get() == std::vector<i64>{0, 1, 2});
    CHECK_ERROR(iota(-1), InvalidShape, "generate", "negative");
    CHECK_ERROR(iota(INT64_MAX), InvalidShape, "generate", "limit");
  });
}

} // namespace gridfold::test
