#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <gridfold/ir/parse.h>

namespace gridfold::test {
namespace {

/// Keeps nothing, little, half and everything.
void check_shares(const Executable &executable, const std::vector<i64> &sizes) {
  for (const i64 n : sizes)
    for (const u32 limit : {0U, 1U << 25, 1U << 31, ~0U}) {
      CAPTURE(n, limit);
      check_against_interpreter(
          executable, {random_array(Primitive::U32, {n}), detail::copy_to_array(std::array{limit}, {})});
    }
}

Program with_kept(const std::string &rest) {
  return parse("input xs: u32[n]\ninput limit: u32\nkept = filter(xs, x => x < limit)\n" + rest);
}

} // namespace

BACKEND_TEST("a filter is stable and takes one kernel, at every edge") {
  const Program program = with_kept("output kept");
  for (const Forced launch : {Forced{64, 1}, Forced{96, 8, 2}}) {
    const Executable executable(program, target.options(force(launch)));
    CHECK(executable.plan({1000}).kernels.size() == 1);
    check_shares(executable, sizes_around_edges(i64{launch.block - 32} * launch.items, launch.items));
  }
}

BACKEND_TEST("later kernels read a filter's length on the device") {
  const Executable executable(with_kept(R"(
    total = sum(kept)
    running = scanr1(kept, add)
    odd = filter(map(kept, x => x >> 3), x => x % 2 == 1)
    backwards = reverse(kept)
    counts = histogram(map(kept, x => x % 5), 5)
    length = extent(odd, 0)
    output total, running, odd, backwards, counts, length)"),
                              target.options());
  CHECK(executable.can_capture() == !target.cpu);
  check_shares(executable, {0, 1, 33, 9001});
}

BACKEND_TEST("operations whose lengths depend on the data agree with the interpreter") {
  check_shares(Executable(parse(R"(
    input xs: u32[n]
    input limit: u32
    below, above = partition(xs, x => x < limit)
    keys, sums = reduce_by_key(map(xs, x => x < limit), xs, add)
    copies = expand(below, x => i64(x % 4), (x, i) => (x, i))
    output below, above, keys, sums, copies)"),
                          target.options()),
               {0, 1, 5003});
}

BACKEND_TEST("a fold of what a scan emits keeps its order across groups of tiles") {
  const Program program = program_of([](Vector<u32> xs) {
    const auto sums = scanl1(xs, plus);
    return std::tuple(fold(map(sums, to_affine), Affine{3, 5}, compose), fold(sums, 0, max));
  });
  for (const Forced launch : {Forced{64, 1}, Forced{96, 8, 2}}) {
    const Executable executable(program, target.options(force(launch)));
    CHECK(executable.plan({1000}).kernels.size() == 1);
    std::vector<i64> sizes = sizes_around_edges(i64{launch.block - 32} * launch.items, launch.items);
    sizes.insert(sizes.end(), {1024, 1025, 32768, 33000});
    for (const i64 n : sizes) {
      CAPTURE(launch.block, n);
      check_against_interpreter(executable, {random_array(Primitive::U32, {n})});
    }
  }
}

} // namespace gridfold::test
