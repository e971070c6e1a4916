// The typed spellings of the operations that no pipeline example uses. tests/programs/ has their meaning.
#include "tests/support/catch.h"
#include "tests/support/programs.h"

namespace gridfold::test {
namespace {

using Ints = std::vector<i32>;
using Indices = std::vector<i64>;

Buffer<i32, 2> two_by_three() { return {Ints{1, 2, 3, 4, 5, 6}, {2, 3}}; }

} // namespace

TEST_CASE("typed code rearranges") {
  const auto run = compile(
      [](Matrix<i32> m) {
        return std::tuple(transpose(m), transpose(m, 0, 1), reverse(m, 0), slice(m, 1, 2), pick(m, 1),
                          concatenate(m, slice(m, 0, 1)),
                          backpermute(m, 2, [](auto i) { return tuple(i, i); }));
      },
      on_interpreter);
  CHECK(run(two_by_three()).get() == std::tuple(Ints{1, 4, 2, 5, 3, 6}, Ints{1, 2, 3, 4, 5, 6},
                                                Ints{4, 5, 6, 1, 2, 3}, Ints{2, 3, 5, 6}, Ints{2, 5},
                                                Ints{1, 2, 3, 1, 4, 5, 6, 4}, Ints{1, 5}));
}

TEST_CASE("typed code declares that indices are unique") {
  const auto run = compile(
      [](Vector<i32> xs, Vector<i64> at) {
        return std::tuple(scatter_unique(xs, at, xs), permute_unique(xs, at, xs, plus));
      },
      on_interpreter);
  CHECK(run(Ints{1, 2, 4}, Indices{2, -1, 0}).get() == std::tuple(Ints{4, 2, 1}, Ints{5, 2, 5}));
  CHECK_ERROR(run(Ints{1, 2, 4}, Indices{2, -1, 2}).get(), Fault, "must not repeat", "value 2");
}

TEST_CASE("typed code reduces rows") {
  const auto run = compile(
      [](Matrix<i32> m) {
        const auto large = map(m, [](auto x) { return x > 2; });
        return std::tuple(product(m), argmax(m), all(large), any(large));
      },
      on_interpreter);
  CHECK(run(two_by_three()).get() ==
        std::tuple(Ints{6, 120}, Indices{2, 2}, std::vector{false, true}, std::vector{true, true}));
}

TEST_CASE("typed code works along any axis, and broadcasts") {
  const auto run = compile(
      [](Matrix<i32> m, Vector<i32> xs) {
        return std::tuple(sum(m, 0), fold(m, 1, times, 0), fold1(m, max, 0), scanl1(m, plus, 0),
                          scanl_total(m, 0, plus, 0), fold_seg(m, literal(0, 0, 2), 0, plus, 0),
                          count(map(m, [](auto x) { return x > 1; }), 0),
                          broadcast(xs, m.extent(0), m.extent(1)));
      },
      on_interpreter);
  CHECK(run(two_by_three(), Ints{7}).get() == std::tuple(Ints{5, 7, 9}, Ints{4, 10, 18}, Ints{4, 5, 6},
                                                         Ints{1, 2, 3, 5, 7, 9}, Ints{0, 0, 0, 1, 2, 3},
                                                         Ints{5, 7, 9}, Ints{0, 0, 0, 5, 7, 9},
                                                         Indices{1, 2, 2}, Ints(6, 7)));
  CHECK_ERROR(run(two_by_three(), Ints{7, 8, 9, 10}), InvalidShape, "broadcast");
}

TEST_CASE("typed code moves whole rows, adds tuples and has literals") {
  using Pair = std::tuple<i32, float>;
  const auto run = compile(
      [](Matrix<i32> m, Vector<i32> at) {
        const Matrix<i32> rows = literal(literal(at[0], 8, 9), literal(std::array{10, 11, 12}));
        const Vector<Pair> pairs = zip(at, literal<float>(1, 2.5));
        return std::tuple(gather(m, at), scatter(m, at, rows), m(at[0], 2), sum(pairs),
                          pairs[0] + tuple(1, 1), literal(1, 0.5));
      },
      on_interpreter);
  CHECK(run(two_by_three(), Ints{1, 1}).get() == std::tuple(Ints{4, 5, 6, 4, 5, 6}, Ints{1, 2, 3, 10, 11, 12},
                                                            6, Pair{2, 3.5F}, Pair{2, 2.0F},
                                                            std::vector{1.0, 0.5}));
}

TEST_CASE("typed code counts, partitions and names each boundary") {
  const auto run = compile(
      [](Vector<i32> xs) {
        const auto is_odd = [](auto x) { return x % 2 == 1; };
        const auto before = [](auto window) { return window(-1); };
        return std::tuple(histogram(xs, 4), count(map(xs, is_odd)), partition(xs, is_odd),
                          stencil<1>(xs, Boundary::Mirror, before), stencil<1>(xs, Boundary::Wrap, before));
      },
      on_interpreter);
  CHECK(run(Ints{3, 0, 3, 1}).get() ==
        std::tuple(Indices{1, 1, 0, 2}, i64{3}, Ints{3, 3, 1}, Ints{0}, Ints{0, 3, 0, 3}, Ints{1, 3, 0, 3}));
}

TEST_CASE("two literals take their common type, whichever comes first") {
  const auto run = compile(
      [](Scalar<bool> c) {
        return std::tuple(select(c, 0, i64{1} << 40), select(c, 1.0F, 0.1), cond(c, 2.5, 1), cond(c, 1, 2.5));
      },
      on_interpreter);
  const std::tuple<i64, double, double, double> wanted{i64{1} << 40, 0.1, 1, 2.5};
  CHECK(run(false).get() == wanted);
}

TEST_CASE("each typed segmented scan is the one that it names") {
  const auto run = compile(
      [](Vector<i32> xs, Vector<long long> at) {
        return std::tuple(prescanl_seg(xs, at, 10, plus), prescanr_seg(xs, at, 10, plus),
                          postscanl_seg(xs, at, 10, plus), postscanr_seg(xs, at, 10, plus),
                          scanl1_seg(xs, at, plus));
      },
      on_interpreter);
  CHECK(run(Ints{1, 2, 4}, Indices{0, 2, 3}).get() ==
        std::tuple(Ints{10, 11, 10}, Ints{12, 10, 10}, Ints{11, 13, 14}, Ints{13, 12, 14}, Ints{1, 3, 4}));
}

} // namespace gridfold::test
