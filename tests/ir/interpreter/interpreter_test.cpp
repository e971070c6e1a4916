#include "analysis/fusion/fusion.h"
#include "support/access.h"
#include "tests/support/catch.h"
#include "tests/support/programs.h"

#include <llvm/Support/thread.h>

#include <future>

namespace gridfold::test {
namespace {

using Ints = std::vector<i32>;

/// Writes one number of up to four digits after another, which shows each operand's place in the result.
constexpr auto digits = [](auto a, auto b) {
  return select(b < 10, a * 10, select(b < 100, a * 100, select(b < 1000, a * 1000, a * 10000))) + b;
};
constexpr auto digits_from_right = [](auto a, auto b) { return digits(b, a); };

template <class F> auto on(const Ints &xs, const F &f) {
  return compile([&](Vector<i32> input) { return f(input); }, on_interpreter)(xs).get();
}

} // namespace

TEST_CASE("left folds and scans") {
  const Ints xs{1, 2, 3};
  CHECK(on(xs, [](auto a) { return fold(a, 9, digits); }) == 9123);
  CHECK(on(xs, [](auto a) { return fold1(a, digits); }) == 123);
  CHECK(on(xs, [](auto a) { return scanl(a, 9, digits); }) == Ints{9, 91, 912, 9123});
  CHECK(on(xs, [](auto a) { return prescanl(a, 9, digits); }) == Ints{9, 91, 912});
  CHECK(on(xs, [](auto a) { return postscanl(a, 9, digits); }) == Ints{91, 912, 9123});
  CHECK(on(xs, [](auto a) { return scanl1(a, digits); }) == Ints{1, 12, 123});
  CHECK(on(xs, [](auto a) { return scanl_total(a, 9, digits); }) == std::tuple(Ints{9, 91, 912}, 9123));
}

TEST_CASE("right scans take the element on the left") {
  const Ints xs{1, 2, 3};
  CHECK(on(xs, [](auto a) { return scanr(a, 9, digits_from_right); }) == Ints{9321, 932, 93, 9});
  CHECK(on(xs, [](auto a) { return prescanr(a, 9, digits_from_right); }) == Ints{932, 93, 9});
  CHECK(on(xs, [](auto a) { return postscanr(a, 9, digits_from_right); }) == Ints{9321, 932, 93});
  CHECK(on(xs, [](auto a) { return scanr1(a, digits_from_right); }) == Ints{321, 32, 3});
  CHECK(on(xs, [](auto a) { return scanr_total(a, 9, digits_from_right); }) ==
        std::tuple(Ints{932, 93, 9}, 9321));
}

TEST_CASE("empty input gives the seed, or nothing") {
  CHECK(on({}, [](auto a) { return fold(a, 9, plus); }) == 9);
  CHECK(on({}, [](auto a) { return scanl(a, 9, plus); }) == Ints{9});
  CHECK(on({}, [](auto a) { return scanr(a, 9, plus); }) == Ints{9});
  CHECK(on({}, [](auto a) { return scanl1(a, plus); }).empty());
  CHECK(on({}, [](auto a) { return scanr_total(a, 9, plus); }) == std::tuple(Ints{}, 9));
  CHECK_ERROR(on({}, [](auto a) { return fold1(a, plus); }), InvalidShape, "fold1");
}

TEST_CASE("folds and scans work on the last axis") {
  const auto rows = compile(
      [](Matrix<i32> m) {
        return std::tuple(fold(m, 9, digits), scanl(m, 9, digits), scanr1(m, digits_from_right));
      },
      on_interpreter);
  CHECK(rows(Buffer<i32, 2>(Ints{1, 2, 3, 4}, {2, 2})).get() ==
        std::tuple(Ints{912, 934}, Ints{9, 91, 912, 9, 93, 934}, Ints{21, 2, 43, 4}));
  CHECK(rows(Buffer<i32, 2>(Ints{}, {2, 0})).get() == std::tuple(Ints{9, 9}, Ints{9, 9}, Ints{}));
  CHECK(rows.output_shapes({5, 7}) == std::vector<Shape>{{5}, {5, 8}, {5, 7}});
}

TEST_CASE("nothing recurses on a program's depth") {
  // The smallest frame takes 16 bytes, so any recursion would overflow this stack.
  constexpr int depth = 20'000;
  constexpr unsigned stack_bytes = 256 << 10;
  std::packaged_task<void()> work([&] {
    const auto chain = compile(
        [](Vector<i32> xs, Scalar<i32> k) {
          for (int i = 0; i < depth; ++i) {
            xs = map(xs, [](auto x) { return x + 1; });
            k = k + 1;
          }
          return std::tuple(xs, k);
        },
        on_interpreter);
    CHECK(chain(Ints{5}, 6).get() == std::tuple(Ints{depth + 5}, depth + 6));
    CHECK(chain.program().str().size() > depth);
    analysis::KernelNames names;
    CHECK(analysis::fuse(*detail::Access::impl(chain.program()), names).kernels.size() < depth / 100);
  });
  llvm::thread({stack_bytes}, [&] { work(); }).join();
  work.get_future().get();
}

TEST_CASE("a chain of 300,000 maps is built and dropped") {
  Builder builder;
  Value xs = builder.input("xs", Primitive::I32, {builder.size("n")});
  for (int i = 0; i < 300'000; ++i)
    xs = builder.map({xs}, [&](std::span<const Value> x) { return builder.apply(Op::Neg, {x[0]}); });
  builder.output("ys", xs);
  CHECK(builder.finish().outputs().at(0).rank == 1);
}

} // namespace gridfold::test
