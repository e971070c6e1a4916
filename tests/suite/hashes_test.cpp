// One table of results for every back end and every GPU. A change to it changes users' bits, and belongs in
// the changelog.
#include "support/digest.h"
#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <gridfold/ir/parse.h>

#include <fmt/core.h>

namespace gridfold::test {
namespace {

/// The inputs come from integer arithmetic, so they are the same on every machine too.
constexpr std::string_view prelude = R"(
  noise = generate([50021], i => let a = u64(i + 1) * 0x9e3779b97f4a7c15 in (a ^ (a >> 29)) * 0xbf58476d1ce4e5b9)
  x = compute(map(noise, h => f32(i32(h >> 32)) * 0x1p-31))
  keys = map(noise, h => i64(h >> 20 & 0xffff))
  at = generate([201], i => i * i * 50021 / 40000)
  short = reshape(slice(x, 0, 49000), [1000, 49])
  long = reshape(slice(x, 0, 50001), [3, 16667])
)";

struct Row {
  std::string_view expression;
  std::string_view hash;
};

constexpr std::array table{
    Row{"sum(x)", "d85703e4ebd5a25f"},
    Row{"sum(map(x, v => f64(v) / 3))", "7c731f9bc152df54"},
    Row{"scanl(x, 0.3, add)", "d9e11350cd350164"},
    Row{"scanr1(map(x, v => f16(v)), add)", "a996a47d39788980"},
    Row{"scanl1(map(x, v => (1 - v * v / 64, v)), ((a, b), (c, d)) => (a * c, b * c + d))",
        "eabc87ec68f0358e"},
    Row{"sum(map(scanl1(x, add), v => v * v))", "704f87d663d9d011"},
    Row{"sum(map(short, v => bf16(v)))", "be83cd09af56a264"},
    Row{"scanl1(short, add)", "2afbe4d79acfd75d"},
    Row{"product(map(long, v => 1 + v / 64))", "7e57358032db62a3"},
    Row{"scanr1(long, add)", "55e7ef57969cfc40"},
    Row{"fold_seg(x, at, 0, add)", "2449d2eaee9f2434"},
    Row{"scanl1_seg(x, at, add)", "245faeece81c02cd"},
    Row{"permute(fill([100], f32(0)), map(keys, k => k % 100), x, add)", "2dcf38c9a56373f6"},
    Row{"scatter(fill([5000], f32(0)), map(keys, k => k % 5000), x)", "095c8939455a8410"},
};

void check_table(const Options &options) {
  for (const auto &[expression, expected] : table) {
    const Program program = parse(fmt::format("{}y = {}\noutput y", prelude, expression));
    const Array result = Executable(program, options).run({}).outputs()[0].to_host();
    std::vector<std::string_view> leaves;
    for (const Primitive type : result.type().leaves())
      leaves.emplace_back(static_cast<const char *>(result.data(leaves.size())),
                          result.size() * size_of(type));
    CAPTURE(expression);
    CHECK(digest(leaves).substr(0, 16) == expected);
  }
}

} // namespace

TEST_CASE("results have the table's hashes (interpreter)") { check_table(on_interpreter); }

BACKEND_TEST("results have the table's hashes") { check_table(target.options()); }

} // namespace gridfold::test
