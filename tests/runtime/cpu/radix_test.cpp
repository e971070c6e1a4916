// The CPU's sort, on keys that its passes part unevenly.
#include "tests/support/arrays.h"
#include "tests/support/catch.h"

#include <gridfold/ir/parse.h>

#include <fmt/core.h>

#include <random>

namespace gridfold::test {
namespace {

/// It checks the order of equals too. With the least chunks, 1,024 elements are sorted in the cache.
void check_cpu_sort(const Array &keys, std::initializer_list<CpuOptions> launches) {
  const Program program =
      parse(fmt::format("input x: {}[n]\ny = sort(x)\nz = argsort(x)\noutput y, z", keys.type().str()));
  const std::vector<Array> expected = interpreted(program, {keys});
  for (const CpuOptions &cpu : launches)
    check_same(Executable(program, {.backend = Backend::Cpu, .cpu = cpu}).run({keys}).outputs(), expected);
}

} // namespace

TEST_CASE("the cpu sorts keys that are spread, skewed, clustered or few", "[cpu]") {
  using Draw = ir::Bits (*)(ir::Bits);
  const std::array<Draw, 5> draws{
      [](ir::Bits bits) { return bits; }, [](ir::Bits bits) { return bits >> (bits % 64); },
      [](ir::Bits bits) { return bits & 0xc000'0300'8000'0007; }, [](ir::Bits bits) { return ~(bits % 300); },
      [](ir::Bits bits) { return bits % 1000 == 0 ? bits : 7; }};
  std::mt19937_64 random(1);
  for (const Type &type : {Type(Primitive::I64), Type(Primitive::F32),
                           Type::tuple({Primitive::Bool, Primitive::F64, Primitive::I8})})
    for (const Draw draw : draws)
      check_cpu_sort(make_array(type, {9001},
                                [&](Primitive leaf, i64) {
                                  return draw(random()) & (leaf == Primitive::Bool
                                                               ? 1
                                                               : ~ir::Bits{0} >> (64 - ir::bit_width(leaf)));
                                }),
                     {{.threads = 1}, {.threads = 1, .chunk = 64}, {.threads = 7, .chunk = 64}});
}

TEST_CASE("the cpu sorts the most that it takes in the cache, and one more", "[cpu]") {
  for (const i64 n : {65'536, 65'537})
    check_cpu_sort(random_array(Primitive::U32, {n}), {{.threads = 1, .chunk = 4096}});
}

TEST_CASE("the cpu merges long runs of floats that start with zeros and end with NaNs", "[cpu]") {
  std::mt19937_64 random(1);
  for (const i64 middle : {700, 6000})
    check_cpu_sort(make_array(Primitive::F32, {12'000},
                              [&](Primitive, i64 i) -> ir::Bits {
                                const auto [place, length] = i < middle
                                                                 ? std::pair(i, middle)
                                                                 : std::pair(i - middle, 12'000 - middle);
                                const ir::Bits sign = random() % 2 << 31;
                                if (place >= length - 50)
                                  return sign | 0x7fc0'0000;
                                return place < 50 ? sign : static_cast<ir::Bits>(place * 3000 / length);
                              }),
                   {{.threads = 1}, {.threads = 3, .chunk = 64}});
}

} // namespace gridfold::test
