// Split runs have the bits of single ones, for each thing that can cross a cut.
#include "runtime/split/slabs.h"
#include "support/file.h"
#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"
#include "tests/support/thread_ranks.h"

#include <fmt/ranges.h>

#include <bit>
#include <random>

namespace gridfold::test {
namespace {

/// Floats whose sums depend on their order, and small integers.
std::vector<Array> awkward_inputs(const Program &program, const std::vector<Shape> &shapes) {
  std::mt19937_64 random(shapes.size());
  std::vector<Array> inputs;
  for (const Port &port : program.inputs())
    inputs.push_back(make_array(port.type, shapes[inputs.size()], [&](Primitive leaf, i64) {
      const double fraction = std::uniform_real_distribution(-1.0, 1.0)(random);
      return ir::is_float(leaf) ? ir::convert(Primitive::F64, leaf, std::bit_cast<ir::Bits>(fraction))
                                : (port.rank == 0 ? 3 : random() % 2);
    }));
  return inputs;
}

const std::vector<Sharing> all_sharings{
    {{1}, 1}, {{1}, 8}, {{1}, 0}, {{3, 4}, 16}, {{1, 0, 6}, 4}, {{0, 11, 2, 7, 0}, 0}, {{1, 1, 1, 1}, 2}};

void check_split(const Options &options, const std::string &text, const std::string &size,
                 const std::vector<std::vector<Shape>> &cases,
                 const std::vector<Sharing> &sharings = all_sharings) {
  const Executable executable(parse(text), options);
  for (const std::vector<Shape> &shapes : cases) {
    const std::vector<Array> inputs = awkward_inputs(executable.program(), shapes);
    const std::vector<Array> expected = executable.run(inputs).outputs();
    for (const Sharing &sharing : sharings) {
      INFO(fmt::format("{}\nshapes {}, weights {}, pieces of {}", text, shapes, sharing.weights,
                       sharing.piece));
      check_same(run_shared(executable, size, inputs, sharing), expected);
    }
  }
}

void check_vectors(const Options &options, const std::string &body, const std::vector<i64> &lengths) {
  std::vector<std::vector<Shape>> cases;
  cases.reserve(lengths.size());
  for (const i64 n : lengths)
    cases.push_back({{n}});
  check_split(options, "input xs: f32[n]\n" + body + "\noutput ys", "n", cases);
}

/// A sum, an exact operator, one that rounds, and their mixtures. Each has its elements and a seed.
const std::vector<std::array<std::string, 3>> scan_operators{
    {"x", "0.3", "add"},
    {"x", "-0.5", "max"},
    {"(x, x * 3)", "(0.7, 0.1)", "((a, b), (c, d)) => (a * c, c * b + d)"},
    {"(x, x)", "(0.3, 0)", "((a, b), (c, d)) => (a + c, max(b, d))"},
    {"(x, 1 + x / 8)", "(0.3, 1.1)", "((a, b), (c, d)) => (a + c, b * d)"}};

std::string all_scans(const std::array<std::string, 3> &op, std::string_view axis) {
  std::string text = fmt::format("es = map(xs, x => {})\nf = {}\n", op[0],
                                 op[2].size() == 3 ? "(a, b) => " + op[2] + "(a, b)" : op[2]);
  for (const char side : {'l', 'r'})
    text += fmt::format(
        "{0}1 = scan{0}1(es, f{2})\n{0}2 = prescan{0}(es, {1}, f{2})\n{0}3 = scan{0}(es, {1}, f{2})\n"
        "_, {0}4 = scan{0}_total(es, {1}, f{2})\n",
        side, op[1], axis);
  return text + fmt::format("t = fold(es, {}, f{})\noutput l1, l2, l3, l4, r1, r2, r3, r4, t", op[1], axis);
}

std::string workload(const std::string &name) {
  return read_whole_file(GRIDFOLD_SOURCE_DIR "/bench/workloads/programs/" + name + ".gf");
}

const std::string some_offsets = "offsets = generate([8], i => i == 7 ? n : n * (i / 2 * 2) * i / 43)\n";

} // namespace

TEST_CASE("every fold and scan keeps its bits across cuts") {
  for (const auto &op : scan_operators) {
    check_split(on_interpreter, "input xs: f32[n]\n" + all_scans(op, ""), "n",
                {{{0}}, {{1}}, {{2}}, {{64}}, {{77}}, {{96}}});
    check_split(on_interpreter, "input xs: f32[n, m]\n" + all_scans(op, ", 0"), "n", {{{37, 3}}, {{5, 0}}});
    check_split(on_interpreter, "input xs: f32[m, n]\n" + all_scans(op, ""), "n", {{{2, 43}}});
  }
}

TEST_CASE("scans keep their bits across cuts (cpu)", "[cpu]") {
  for (const auto &op : {scan_operators[0], scan_operators[4]})
    check_split({.backend = Backend::Cpu}, "input xs: f32[n]\n" + all_scans(op, ""), "n", {{{100'003}}},
                {{{1}, 4096}, {{5, 0, 8}, 1 << 15}});
}

TEST_CASE("a running sum takes more totals than most pieces have") {
  check_split(on_interpreter, "input xs: f32[n]\nys = scanl1(xs, add)\noutput ys", "n", {{{2047}}},
              {{{1}, 1}, {{1023, 1024}, 0}});
}

TEST_CASE("halos, single elements and gathered operands cross cuts") {
  for (const std::string edge : {"clamp(xs, [2]", "mirror(xs, [2]", "wrap(xs, [2]", "constant(xs, [2], 7"}) {
    const std::string body =
        "ys = stencil_" + edge + ", (a, b, c, d, e) => a + 2 * b + 3 * c + 4 * d + 5 * e)";
    check_vectors(on_interpreter, body, {0, 1, 2, 3, 41});
    const SplitPlan plan = plan_split(
        Executable(parse("input xs: f32[n]\n" + body + "\noutput ys"), on_interpreter), "n", {1000}, 4);
    REQUIRE(plan.passes.size() == 1);
    REQUIRE(plan.passes[0].crossings.size() == 1);
    CHECK(plan.passes[0].crossings[0].bytes == 16);
  }
  for (const char *body :
       {"ys = map(slice(xs, 1, n - 1), slice(xs, 0, n - 1), sub)",
        "ys = scanl1(concatenate([f32(1), 2], concatenate(xs, [f32(3)])), add)",
        "ys = map(xs, x => x / xs[0] + scanl1(xs, add)[n - 1])", "ys = map(xs, reverse(xs), add)",
        "ys = sum(generate([n, 3], (i, k) => xs[min(i + k, n - 1)]))",
        "ys = generate([n], i => xs[mod(i - 50, n)])",
        "ys = sum(map(uniform([n, 3], 5), replicate(xs, 3, 1), mul), 0)"})
    check_vectors(on_interpreter, body, {1, 2, 41});
}

TEST_CASE("filters, tables and segments cross cuts") {
  for (const std::string &body : std::vector<std::string>{
           "ys = filter(xs, x => x > 0)",
           "ys = scanl(filter(filter(scanl1(xs, add), x => x > 0), x => x < 1), 0, add)",
           "ys = histogram(map(xs, x => i64(abs(x) * 5)), 5)",
           "ys = permute(fill([5], f32(0.1)), map(xs, x => i64(x * 2 + 1)), xs, add)",
           "ys = permute(fill([5], f32(0.1)), map(xs, x => i64(x * 2 + 1)), xs, max)",
           "ys = scatter(fill([5], f32(0)), map(xs, x => i64(x * 2 + 1)), xs)",
           "_, ys = reduce_by_key(map(xs, x => x > 0), xs, add)",
           some_offsets + "ys = fold_seg(xs, offsets, 0.3, add)",
           some_offsets + "ys = postscanl_seg(map(xs, x => 1 + x / 8), offsets, 1.1, mul)",
           some_offsets + "ys = prescanr_seg(map(xs, x => 1 + x / 8), offsets, 1.1, mul)",
           some_offsets + "ys = scanl1_seg(xs, offsets, add)",
           some_offsets + "ys = prescanr_seg(xs, offsets, 0.3, add)"})
    check_vectors(on_interpreter, body, {0, 1, 150});
}

TEST_CASE("loops and conditionals go around split arrays") {
  for (const char *body :
       {"ys, _ = while([xs, 0], (v, t) => sum(map(v, abs)) > 1 && t < 9, (v, t) => [map(scanl1(v, add), x => "
        "x / 9), t + 1])",
        "ys = cond(sum(xs) > 0, scanl1(xs, add), map(xs, x => x * maximum(xs)))",
        "ys, _ = while([xs, 0], (_, t) => t < 2, (v, t) => let (w, _) = while([v, 0], (_, s) => s <= t, "
        "(u, s) => [map(u, x => x + sum(xs)), s + 1]) in [w, t + 1])",
        "ys, _ = while([iota(3), 1], (_, t) => t < 4, (v, t) => [generate([t], i => i + count(map(xs, x => x "
        "> 0))), t + 1])"})
    check_vectors(on_interpreter, body, {1, 50});
}

TEST_CASE("the workloads split (cpu)", "[cpu]") {
  const auto check = [](const std::string &name, const std::string &size, const std::vector<Shape> &shapes) {
    check_split({.backend = Backend::Cpu}, workload(name), size, {shapes}, {{{1}, 64}, {{2, 0, 5}, 128}});
  };
  check("softmax", "rows", {{301, 70}});
  check("softmax", "cols", {{7, 500}});
  check("colsum", "rows", {{301, 70}});
  check("jacobi100", "rows", {{301, 70}, {}});
  check("nbody", "n", std::vector<Shape>(4, {301}));
  check("kmeans", "n", {{301, 4}, {5, 4}});
  check("linrec", "n", {{1001}, {1001}});
  check("life", "rows", {{301, 70}});
  check("q1", "n", std::vector<Shape>(7, {1001}));
}

TARGET_TEST("pieces go through a device") {
  const std::vector<Sharing> sharings{{{1}, 256}, {{1, 0, 1}, 512}};
  check_split(target.options(), workload("linrec"), "n", {{{1024}, {1024}}}, sharings);
  check_split(target.options(), workload("jacobi100"), "rows", {{{40, 9}, {}}}, sharings);
  check_split(target.options(), "input xs: f32[n]\nys = filter(scanl1(xs, add), x => x > 0)\noutput ys", "n",
              {{{1000}}}, sharings);
}

TARGET_TEST("pieces round a sum of products as the single run does under fast math") {
  const auto fast = [](const std::string &body) {
    return "option fast_math\ninput a: f32[r, k]\ninput b: f32[k, c]\n"
           "products = generate([r, c, k], (i, j, z) => a[i, z] * b[z, j])\n" +
           body + "\noutput y";
  };
  const std::string product = fast("y = sum(products)");
  // The first has too few rows in a piece for the layout of pairs, and the second too few results in all.
  check_split(target.options(), product, "r", {{{19, 300}, {300, 9}}}, {{{1}, 16}, {{1, 18}, 0}});
  check_split(target.options(), product, "k", {{{9, 1100}, {1100, 9}}}, {{{1, 2}, 0}});
  check_split(target.options(), product, "k", {{{9, 258}, {258, 9}}}, {{{1}, 128}});
  check_split(target.options(), fast("y = scanl1(products, add)"), "k", {{{8, 256}, {256, 8}}}, {{{1}, 128}});
  // Neither the parts nor the pieces that these ask for start at multiples of 128.
  const auto check = [&](const std::string &body) {
    check_split(target.options(), fast(body), "k", {{{9, 600}, {600, 9}}},
                {{{1}, 8}, {{1, 1}, 0}, {{5, 0, 1, 9}, 16}});
  };
  for (const char *body : {
           "y = sum(products)",
           "y = sum(products)\noutput products",
           "t = sum(sum(a))\ny = sum(map(products, p => p * t))\noutput products",
           "y = zip(sum(products), maximum(products))",
           "y = zip(sum(products), sum(map(products, p => p * p)))",
           "s = sum(products)\ny = generate([r, c, k], (i, j, z) => products[i, j, z] / s[i, j])",
           "s = sum(products)\ny = scanl1(generate([k], z => a[0, z] * s[1, 2]), add)\noutput s",
           "t = scanl1(a, add)\ny = sum(generate([r, c, k], (i, j, z) => t[i, z] * b[z, j]))",
       })
    check(body);
  check("t = filter(generate([k], z => a[0, z]), v => v > -0.5)\n"
        "y = sum(generate([r, c, extent(t, 0)], (i, j, z) => t[z] * b[0, j]))\noutput t");
  // The single run stores `e`, and so rounds it. Pieces compute it twice.
  check("e = map(products, p => (erf(p) + log1p(p) + atan(p) + sinh(p)) * p)\n"
        "t = sum(sum(sum(e)))\ny = map(e, v => v / t)");
  const Executable shifted(parse(fast("s = sum(products)\noutput s\n"
                                      "y = generate([r, c, k], (i, j, z) => products[i, j, max(z - 1, 0)])")),
                           target.options());
  CHECK_ERROR(split_axes(shifted, "k"), Unsupported, "line 5: sum: cannot be split along k under fast math");
}

TARGET_TEST("parts that fast math rounds come back as they were given") {
  const Executable executable(parse("option fast_math\ninput a: f32[n]\n"
                                    "s = sum(generate([8, n], (i, z) => f32(i) * a[z]))\n"
                                    "y = map(a, v => v + 1)\noutput s\noutput y"),
                              target.options());
  const std::vector<Array> inputs = awkward_inputs(executable.program(), {{300}});
  const Array expected = executable.run(inputs).outputs()[1].to_host();
  const SplitAxes axes = split_axes(executable, "n");
  std::array<Array, 3> written{Array::zeros(Primitive::F32, {100}), Array::zeros(Primitive::F32, {100}),
                               Array::zeros(Primitive::F32, {100})};
  std::array<std::optional<Array>, 3> gathered;
  const RanksOutcome outcome = on_ranks(3, [&](const Ranks &ranks) {
    const auto run_into = [&](const Sink &sink) {
      return run_split(executable, "n", parts_of(axes, inputs, {{1, 1, 1}}, ranks.rank),
                       {.ranks = ranks, .sinks = {{}, sink}})[1];
    };
    run_into({.array = written.at(ranks.rank)});
    gathered.at(ranks.rank) = run_into({.gathers = true}).array;
  });
  REQUIRE(outcome.errors == std::vector<std::string>(3));
  for (i64 rank = 0; rank < 3; ++rank)
    check_same({written.at(rank), gathered.at(rank).value()},
               {runtime::split::slab_of(expected, 0, {rank * 100, (rank + 1) * 100}), expected});
  const SplitPlan::Pass pass = plan_split(executable, "n", {300}, 3).passes[0];
  CHECK(pass.piece == 128);
  CHECK(pass.crossings[0].what.ends_with("to a multiple of 128"));
}

TEST_CASE("what cannot split is refused by name") {
  const auto refusal = [](const std::string &body) {
    return message_of([&] {
      split_axes(Executable(parse("input xs: f32[n]\n" + body + "\noutput ys"), on_interpreter), "n");
    });
  };
  CHECK(refusal("ys = sort(xs)").starts_with("line 2: sort: cannot be split along n"));
  CHECK(refusal("ys = concatenate(xs, xs)").starts_with("line 2: concatenate: cannot be split along n"));
  CHECK(refusal("ys = reshape(replicate(xs, 2), [2 * n])").starts_with("line 2: reshape: cannot be split"));
  CHECK(refusal("ys = scatter(xs, iota(n), xs)").starts_with("line 2: scatter: cannot be split"));
  CHECK(refusal("ys = permute(fill([2], f32(1)), fill([n], 0), xs, (a, b) => a - b)")
            .starts_with("line 2: permute: cannot"));
  CHECK(refusal("ys = while([xs], v => extent(v, 0) > 1, v => [filter(v, x => x > v[0])])")
            .starts_with("line 2: while: cannot"));
  CHECK_ERROR(split_axes(Executable(parse("input xs: f32[n]\noutput xs"), on_interpreter), "m"),
              InvalidArgument, "no size named 'm'; it has n");
}

TEST_CASE("a split run faults as a single one does") {
  for (const std::string &body : std::vector<std::string>{
           "ys = slice(xs, 1, n)", "ys = map(xs, x => x + xs[n])", "ys = generate([n], i => 5 / (i - 33))",
           "ys = histogram(generate([n], i => i == 20 ? 7 : 0), 5)",
           "ys = fold_seg(xs, [0, 30, 20, 40], 0, add)", "ys = fold1_seg(xs, [0, 0, 40], add)",
           "ys = scanl1_seg(xs, [0, 39], max)", "ys = minimum(slice(xs, 0, n - 40))"}) {
    const Executable executable(parse("input xs: f32[n]\n" + body + "\noutput ys"), on_interpreter);
    const std::vector<Array> inputs{random_fractions(Primitive::F32, 40)};
    const std::string expected = message_of([&] { executable.run(inputs).wait(); });
    REQUIRE(!expected.empty());
    for (const Sharing &sharing : all_sharings) {
      const std::string message = message_of([&] { run_shared(executable, "n", inputs, sharing); });
      CAPTURE(message, expected);
      CHECK(message.starts_with(expected));
    }
  }
}

} // namespace gridfold::test
