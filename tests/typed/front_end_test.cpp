#include "tests/support/catch.h"
#include "tests/support/programs.h"

#include <list>

namespace gridfold::test {

TEST_CASE("a literal takes the type of its neighbour") {
  const auto run = compile(
      [](Scalar<u8> byte, Scalar<float> x) {
        auto sum = byte;
        sum += 200;
        return std::tuple(sum, 1 / x, select(x > 1, 0.1, x), select(x > 1, 1, 2.5));
      },
      on_interpreter);
  CHECK(run(100, 4).get() == std::tuple(u8{44}, 0.25F, 0.1F, 1.0));
  CHECK_ERROR(run(256, 4), InvalidArgument, "256 does not fit u8");
  CHECK_ERROR(run(-1, 4), InvalidArgument, "-1 does not fit u8");
  const auto floats =
      compile([](Scalar<float> a, Scalar<f16> b) { return a + cast<float>(b); }, on_interpreter);
  CHECK(floats(HUGE_VAL, 65504).get() == HUGE_VALF);
  CHECK_ERROR(floats(1e39, 1), InvalidArgument, "does not fit f32");
  CHECK_ERROR(floats(1, 65520), InvalidArgument, "does not fit f16");
  CHECK_ERROR(program_of([](Scalar<u8> byte) { return byte + 300; }), InvalidProgram, "300 does not fit u8");
}

TEST_CASE("tuples, bools and halves go in and come out as C++ values") {
  using Row = std::tuple<bool, std::tuple<i64, float>>;
  const auto run = compile(
      [](Vector<Row> rows, Vector<bool> flags, Scalar<f16> scale) {
        return map(rows, flags, [&](auto row, auto flag) {
          auto [keep, inner] = row;
          auto [count, x] = inner;
          return std::tuple(keep != flag, std::tuple(count + 1, x * cast<float>(scale)));
        });
      },
      on_interpreter);
  CHECK(run(std::list<Row>{{true, {1, 2.0F}}, {false, {3, 4.0F}}}, std::vector{true, true}, f16(0.5)).get() ==
        std::vector<Row>{{false, {2, 1.0F}}, {true, {4, 2.0F}}});
}

namespace {
Expr<float> add(Expr<float> a, Expr<float> b) { return a + b; }
} // namespace

TEST_CASE("seeds, conditionals and arguments adapt field by field") {
  const auto run = compile(
      [](Vector<float> xs, Vector<i64> keys, Scalar<std::tuple<u8, double>> extra) {
        const auto larger = [](auto a, auto b) { return select(get<0>(b) > get<0>(a), b, a); };
        const auto best = fold(map(xs, keys, tuple), tuple(0, -1), larger);
        const auto total = fold(xs, 0, commutative(add));
        return std::tuple(best, select(total > 0, std::tuple(+total, 0), std::tuple(0, get<1>(extra))));
      },
      on_interpreter);
  const std::vector<float> xs{1, 5, 2};
  const std::vector<long long> keys{7, 8, 9};
  CHECK(run(xs, keys, std::tuple(1, f16(2))).get() ==
        std::tuple(std::tuple(5.0F, i64{8}), std::tuple(8.0F, 0.0)));
  CHECK_ERROR(run(xs, keys, std::tuple(300, 1)), InvalidArgument, "300 does not fit u8");
}

TEST_CASE("buffers check their type and shape") {
  CHECK_ERROR(Buffer<float>(Array::zeros(Primitive::I32, {2})), InvalidArgument, "f32", "i32[2]");
  CHECK_ERROR((Buffer<i32, 2>(std::vector{1, 2, 3}, {2, 2})), InvalidShape, "4 elements", "got 3");
}

TEST_CASE("traced values stay inside their trace") {
  std::optional<Expr<i32>> escaped;
  program_of([&](Scalar<i32> k) { return escaped.emplace(k); });
  CHECK_ERROR(*escaped + 1, InvalidProgram, "gf::compile");
  CHECK_ERROR(program_of([&](Scalar<i32> k) { return k + *escaped; }), InvalidProgram, "another program");
}

} // namespace gridfold::test
