#include "tests/files/files.h"
#include "tests/support/arrays.h"
#include "tests/support/laboratory.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

namespace gridfold::test {
namespace {

const char *const two_kernels =
    "input xs: (f32, u8)[n]\ninput k: f32\ns = fold(map(xs, x => x.0 * k), 0, add)\n"
    "ys = map(xs, x => (x.0 / s, x.1))\noutput ys";
const char *const sum = "input xs: i64[n]\ns = fold(xs, 0, add)\noutput s";

Executable executable_of(const char *text, const Device &device) {
  return Executable(parse(text), {.device = device});
}

SweepOptions few() {
  return {.program = "mine", .blocks = {32, 64}, .items = {1, 2}, .grids = {0, 1}, .repeats = 1};
}

} // namespace

TARGET_TEST("a sweep times and checks each kernel, and has every policy's pick in its final") {
  const Executable executable = executable_of(two_kernels, device_to_sweep(target));
  SweepOptions options = target.is_emulator ? few() : SweepOptions();
  options.policies["own"] = fixed_policy(96, 1, 2);
  Sweep sweep;
  REQUIRE(measure(sweep, executable, {target.is_emulator ? 200 : 100'000}, options));
  REQUIRE(sweep.kernels.size() == 2);
  for (const KernelSweep &kernel : sweep.kernels) {
    CHECK(kernel.complete);
    CHECK(kernel.timings.size() >= 9);
    CHECK(std::ranges::all_of(kernel.timings, &Timing::correct));
    CHECK(kernel.picks.size() == policy_names().size() + 1);
    for (const auto &[name, pick] : kernel.picks)
      CHECK(kernel.find(pick)->finalist);
    // Only the one kernel lies between the events.
    for (const Timing &timing : kernel.timings)
      CHECK((target.is_emulator
                 ? timing.microseconds == emulator::launch_microseconds(timing.block, timing.grid)
                 : timing.microseconds > 0));
  }
  for (const std::string &name : policy_names())
    CHECK(score(sweep, parse_policy(name)).unmeasured() == 0);

  const TemporaryFolder folder;
  write_file(folder / "sweep.json", to_json(sweep));
  CHECK(Sweep::load(folder / "sweep.json") == sweep);

  Tuning tuning;
  CHECK(tuning.add(sweep) == 2);
  const Executable tuned(executable.program(), {.device = target.device, .policy = tuned_policy(tuning)});
  const KernelPlan first = tuned.plan(sweep.device, {sweep.kernels[0].elements}).kernels[0];
  CHECK(sweep.kernels[0].find({first.block, first.grid, first.items_per_thread, ""}) ==
        sweep.kernels[0].best());
}

TARGET_TEST("a staged program's kernels are swept on what its stages were given") {
  const auto sweep_of = [&](const char *text, const SweepOptions &options) {
    const Executable executable = executable_of(text, device_to_sweep(target));
    Sweep sweep;
    REQUIRE(measure(sweep, executable, {100}, options));
    for (const KernelSweep &kernel : sweep.kernels)
      CHECK((kernel.complete && std::ranges::all_of(kernel.timings, &Timing::correct)));
    const Sweep first = sweep;
    CHECK((measure(sweep, executable, {100}, options) && sweep == first));
    return sweep;
  };
  const auto elements_of = [](const Sweep &sweep, std::string_view operation) {
    std::vector<i64> elements;
    for (const KernelSweep &kernel : sweep.kernels)
      if (kernel.traits.operations.find(operation) != std::string::npos)
        elements.push_back(kernel.elements);
    return elements;
  };
  SweepOptions options{.blocks = {64}, .items = {1}, .grids = {0}, .repeats = 1};
  options.inputs.emplace("xs", make_array(Primitive::I32, {100}, [](Primitive, i64 i) { return i; }));

  const char *const read_back = "input xs: i32[n]\nc = extent(filter(xs, x => x < 7), 0)\n"
                                "ys = generate([c * c], i => i)\noutput ys";
  CHECK(elements_of(sweep_of(read_back, options), "generate") == std::vector<i64>{49});

  // Its rounds give 200, 400 and 800 elements.
  const char *const growing = "input xs: i32[n]\nys, k = while([xs, 0], (a, t) => t < 3,\n"
                              "  (a, t) => [scanl1(expand(a, x => 2, (x, i) => x), max), t + 1])\noutput ys";
  CHECK(std::ranges::max(elements_of(sweep_of(growing, options), "scanl1")) == 800);

  const char *const branching =
      "input xs: i32[n]\nys = cond(xs[1] > 0, scanr1(xs, max), scanl1(xs, add))\noutput ys";
  const Sweep branched = sweep_of(branching, options);
  CHECK(elements_of(branched, "scanr1") == std::vector<i64>{100});
  CHECK(elements_of(branched, "scanl1").empty());
  Tuning tuning;
  tuning.add(branched);
  const Plan plan = Executable(parse(branching), {.device = target.device, .policy = tuned_policy(tuning)})
                        .plan(branched.device, {100});
  CHECK(std::ranges::any_of(plan.kernels, [](const KernelPlan &kernel) {
    return kernel.conditional && kernel.reason.starts_with("the fastest in a sweep");
  }));
}

TEST_CASE("a sweep gives up on a loop that does not end") {
  const char *const endless = "input k: i32\nys = while([k], a => a > 0, a => [max(a - 1, 1)])\noutput ys";
  const Executable executable(parse(endless), {.device = small_emulator(), .policy = fixed_policy(32)});
  Sweep sweep;
  CHECK_ERROR(measure(sweep, executable, {}), InvalidArgument, "10000 rounds");
}

TEST_CASE("a sweep that was stopped resumes, and measures nothing twice") {
  const Executable executable = executable_of(sum, small_emulator());
  Sweep whole;
  measure(whole, executable, {200}, few());

  const TemporaryFolder folder;
  SweepOptions options = few();
  options.progress = [](const KernelSweep &, std::size_t done, std::size_t total) { return done == total; };
  Sweep parts;
  std::size_t stops = 0;
  for (; !measure(parts, executable, {200}, options); ++stops) {
    CHECK(Tuning().add(parts) == 0);
    write_file(folder / "sweep.json", to_json(parts));
    parts = Sweep::load(folder / "sweep.json");
  }
  CHECK(stops == whole.kernels.at(0).timings.size());
  CHECK(parts == whole);

  // A wider sweep adds to it.
  options = few();
  options.blocks = {160};
  measure(parts, executable, {200}, options);
  CHECK(parts.kernels.at(0).timings.size() == stops + 3);
  CHECK(parts.kernels.at(0).complete);
}

TEST_CASE("a launch with a wrong result is marked, and never wins") {
  const auto wrong_grids = [](const char *text, const emulator::Mutation &mutation) {
    Sweep sweep;
    measure(sweep, executable_of(text, small_emulator(mutation)), {200},
            {.blocks = {32}, .items = {1}, .grids = {2, 3}, .repeats = 1});
    CHECK(sweep.kernels.at(0).best()->correct);
    CHECK(score(sweep, fixed_policy(32, 1, 3)).cases.at(0).note == "this launch gave a wrong result");
    std::vector<i64> grids;
    for (const Timing &timing : sweep.kernels.at(0).timings)
      if (!timing.correct)
        grids.push_back(timing.grid);
    return grids;
  };
  // With three blocks, one writes nothing and the other leaves a block out.
  CHECK(wrong_grids("input xs: u8[n]\nys = map(xs, x => x + 1)\noutput ys",
                    {"map.cuh", "  const int warps", "  if (grid_size() == 3) return;\n  const int warps"}) ==
        std::vector<i64>{3});
  CHECK(wrong_grids("input xs: f64[n]\ns = fold(xs, 0, add)\noutput s",
                    {"fold.cuh", "warp_fold(op_, posted, count)",
                     "warp_fold(op_, posted, grid_size() == 3 ? 1 : count)"}) == std::vector<i64>{3});
}

TEST_CASE("a sweep takes the caller's inputs and scalar sizes") {
  const Executable executable =
      executable_of("input m: i32\ninput k: i64\nys = generate([i64(m)], i => i / (k - k % 1000))\noutput ys",
                    small_emulator());
  SweepOptions options{.blocks = {32}, .items = {1}, .grids = {0}, .repeats = 1};
  Sweep sweep;
  CHECK_ERROR(measure(sweep, executable, {50}, options), Fault, "division by zero", "give inputs");
  i64 k = 1000;
  options.inputs.emplace("k", Array::borrow_host(Primitive::I64, {}, {&k}));
  CHECK(measure(sweep, executable, {50}, options));
  CHECK(sweep.kernels.size() == 1);
  CHECK(sweep.kernels.at(0).elements == 50);
  CHECK(score(sweep, throughput_policy).cases.at(0).regret.has_value());
}

TEST_CASE("a sweep refuses what it cannot add to, and bad options") {
  const Device device = small_emulator();
  const Executable executable = executable_of(sum, device);
  Sweep sweep;
  measure(sweep, executable, {10}, few());
  const Sweep before = sweep;
  CHECK_ERROR(
      measure(sweep, executable_of("input xs: i64[n]\ns = fold(xs, 1, add)\noutput s", device), {10}, few()),
      InvalidArgument, "'mine'", "start a new sweep");
  CHECK_ERROR(measure(sweep, executable_of(sum, emulator_target().device), {10}), InvalidArgument,
              "this GPU is");
  CHECK_ERROR(measure(sweep, Executable(parse(sum), on_interpreter), {10}), InvalidArgument, "needs a GPU");
  CHECK_ERROR(measure(sweep, executable, {10}, {.blocks = {100}}), InvalidArgument, "multiple of 32");
  CHECK_ERROR(measure(sweep, executable, {10}, {.items = {3}}), InvalidArgument, "power of two");
  CHECK_ERROR(measure(sweep, executable, {10}, {.grids = {-1}}), InvalidArgument, "grid");
  CHECK_ERROR(measure(sweep, executable, {10}, {.repeats = 0}), InvalidArgument, "repeats");
  CHECK_ERROR(measure(sweep, executable, {10}, {.inputs = {{"ys", Array::zeros(Primitive::I64, {10})}}}),
              InvalidArgument, "no input ys");
  CHECK(sweep == before);
  CHECK_ERROR(measure(sweep, executable, {20}, {.inputs = {{"xs", Array::zeros(Primitive::I64, {10})}}}),
              InvalidArgument, "sizes");
}

} // namespace gridfold::test
