// Loops and conditionals on the device, and the host's way through them where the driver has no such nodes.
#include "runtime/lowering.h"
#include "tests/runtime/cuda/counted_driver.h"
#include "tests/support/programs.h"

namespace gridfold::test {
namespace {

Array number(i64 value) { return Buffer<i64, 0>(std::array{value}, {}).array(); }

Program over_rounds(const std::string &text) { return parse("input xs: u32[n]\ninput rounds: i64\n" + text); }

const std::string smoothing = R"(
  ys, _ = while([xs, 0], (_, t) => t < rounds, (u, t) =>
    [stencil_clamp(u, [1], (a, b, c) => a + 3 * b + c + u32(t)), t + 1])
  output ys)";

/// Which of the first loop's arrays are updated in place.
std::vector<std::size_t> updated_in_place(const std::string &step) {
  runtime::Lowering lowering(
      over_rounds("a, b, _ = while([xs, xs, 0], (_, _, t) => t < rounds, (u, v, t) => [" + step +
                  ", t + 1])\noutput a, b"),
      on_interpreter);
  const std::shared_ptr<const runtime::Staged> staged = lowering.staged();
  const auto is_start = [](const analysis::HostStep &each) {
    return each.kind == analysis::HostStep::Kind::Start;
  };
  const analysis::Slot first = llvm::find_if(staged->staging.steps, is_start)->to[0];
  std::vector<std::size_t> arrays;
  for (const analysis::CarriedUpdate &update : staged->updates)
    arrays.push_back(update.state - first);
  std::ranges::sort(arrays);
  return arrays;
}

} // namespace

TEST_CASE("a round of one map is one kernel, with its counter and its condition") {
  const Plan plan = Executable(over_rounds(smoothing), on_interpreter).plan(h100, {1000});
  CHECK(std::ranges::count(plan.kernels, true, &KernelPlan::per_round) == 1);
}

TEST_CASE("a carried array is updated in place only if nothing needs its old elements") {
  using Arrays = std::vector<std::size_t>;
  CHECK(updated_in_place("map(u, v, add), map(u, v, bit_xor)") == Arrays{0, 1});
  CHECK(updated_in_place("scatter_unique(u, [3, 1], [v[0], v[1]]), v") == Arrays{0});
  CHECK(updated_in_place("scatter_unique(u, [3, 1], [u[1], u[3]]), v").empty());
  CHECK(updated_in_place("reverse(u), scanl1(v, add)").empty());
  CHECK(updated_in_place("map(u, x => x + u[0]), v").empty());
  CHECK(updated_in_place("map(u, x => x + 1), u").empty());
}

TEST_CASE("the host's loop updates an array in place from its second round on") {
  const Target target = CountedDriver::target(false);
  const Executable executable(over_rounds(R"(
    ys, _ = while([xs, 0], (_, t) => t < rounds, (u, t) => [scatter_unique(u, [t], [u32(t)]), t + 1])
    output ys, xs)"),
                              target.options());
  CHECK(!executable.can_capture());
  const auto launches = [&](i64 rounds) {
    return CountedDriver::calls_of([&] {
      check_against_interpreter(executable, {random_array(Primitive::U32, {300}), number(rounds)});
    })["cuLaunchKernel"];
  };
  // Only the first round copies the array before it updates it.
  const int first_round = launches(1) - launches(0);
  CHECK(launches(5) - launches(1) == 4 * (first_round - 1));
}

#if GRIDFOLD_HAS_CONDITIONAL_NODES

TEST_CASE("a warm graph asks for no version, and one fence serves it and the memory that it borrows") {
  const Target target = CountedDriver::target();
  const Executable executable(over_rounds(smoothing), target.options());
  const Array own = random_array(Primitive::U32, {300}).to_device(target.device.default_stream());
  const Array lent =
      Array::borrow_device(Primitive::U32, {300}, {own.data()}, target.device, std::make_shared<int>());
  for (const Array &xs : {own, lent}) {
    Execution execution = executable.run({xs, number(2)});
    CHECK(CountedDriver::calls_of([&] { execution.launch(); })["cuEventRecord"] == 1);
    CHECK(CountedDriver::calls_of([&] { executable.bind({xs, number(2)}); })["cuDriverGetVersion"] == 0);
  }
}

TARGET_TEST(
    "loops and conditionals of fixed shapes give the interpreter's results after any count of rounds") {
  const Program program = over_rounds(R"(
    a, b, c, same, k = while([xs, reverse(xs), xs, xs, 0], (_, _, _, _, t) => t < rounds, (a, b, c, same, t) =>
      let inner = while([c, 0], (_, u) => u < t % 3, (v, u) => [map(v, a, add), u + 1]).0 in
      [b, cond(t % 2 == 0, scanl1(a, add), a), inner, same, t + 1])
    shared, _ = while([b, 0], (v, t) => sum(v) != 0 && t < rounds, (v, t) => [map(v, x => x + sum(v) + maximum(xs)), t + 1])
    odd = filter(shared, x => x % 2 == 1)
    output a, b, c, same, k, odd, xs, rounds)");
  const Array xs = random_array(Primitive::U32, {333});
  const Executable executable(program, target.options());
  CHECK(executable.can_capture());
  for (const i64 rounds : {0, 1, 2, 3, 6}) {
    CAPTURE(rounds);
    check_against_interpreter(executable, {xs, number(rounds)});
  }
  check_against_interpreter(executable, {random_array(Primitive::U32, {0}), number(3)});
  if (target.is_emulator)
    check_against_interpreter(Executable(program, CountedDriver::target(false).options()), {xs, number(5)});
}

TEST_CASE("a warm run of a loop is one launch, which neither waits nor allocates") {
  const Target target = CountedDriver::target();
  const Executable executable(over_rounds(smoothing), target.options());
  const Array xs = random_array(Primitive::U32, {300}).to_device(target.device.default_stream());
  executable.run({xs, number(1)}).wait();
  std::optional<Execution> execution;
  CountedDriver::Calls calls = CountedDriver::calls_of([&] { execution = executable.bind({xs, number(7)}); });
  CHECK(calls["cuGraphCreate"] + calls["cuStreamSynchronize"] == 0);
  calls = CountedDriver::calls_of([&] { execution->launch(); });
  CHECK(calls["cuGraphLaunch"] == 1);
  CHECK(calls["cuLaunchKernel"] + calls["cuStreamSynchronize"] + calls["cuMemAllocFromPoolAsync"] == 0);
  check_same(execution->outputs(), interpreted(executable.program(), {xs, number(7)}));
}

TARGET_TEST("runs in flight keep their own arguments, and their program may be dropped") {
  const CallersStream caller(target, CU_STREAM_NON_BLOCKING);
  const Array xs = random_array(Primitive::U32, {300}).to_device(*caller);
  std::optional<Executable> executable(std::in_place, over_rounds(smoothing), target.options());
  executable->run({xs, number(1)}, {}, *caller).wait();
  std::vector<Array> results;
  const runtime::Fence fence(*gpu_of(target.device).context);
  {
    const Gate gate(target, caller.handle());
    for (i64 rounds = 0; rounds < 5; ++rounds)
      results.push_back(executable->run({xs, number(rounds)}, {}, *caller).outputs()[0]);
    executable.reset();
    fence.record(caller.handle());
    CHECK(!fence.has_passed());
  }
  for (i64 rounds = 0; rounds < 5; ++rounds)
    check_same({results[rounds]}, interpreted(over_rounds(smoothing), {xs, number(rounds)}));
}

TARGET_TEST("a captured loop takes as many rounds as each replay's data asks for") {
  const CallersStream caller(target, CU_STREAM_NON_BLOCKING);
  const Executable loop(over_rounds(smoothing), target.options());
  const Executable count(parse("input k: i64\nnext = k + 1\noutput next"), target.options());
  const Array xs = random_array(Primitive::U32, {300}).to_device(*caller);
  const Array rounds = number(0).to_device(*caller);
  std::optional<Array> ys;
  const auto replay = caller.capture([&] {
    count.run({rounds}, {rounds}, *caller);
    ys = loop.run({xs, rounds}, {}, *caller).outputs()[0];
    count.run({rounds}, {rounds}, *caller);
    count.run({rounds}, {rounds}, *caller);
  });
  for (const i64 taken : {1, 4, 7}) {
    replay();
    check_same({ys->to_host(*caller)}, interpreted(loop.program(), {xs, number(taken)}));
  }
}

TARGET_TEST("a fault ends a loop on the device, and the first one is reported") {
  // After its fault each round would give another, and so would what follows. None would end by itself.
  const Executable executable(over_rounds(R"(
    ys, k = while([xs, 0], (_, t) => t != 9 || rounds >= 0, (u, t) =>
      let next = map(u, x => t > rounds && rounds >= 0 ? u[n + t] : x) in
      [map(next, x => x / u32(t != rounds)), t + 1])
    zs = cond(k > 0, map(ys, y => loop(k, i => i != 9, i => i) + i64(xs[k * n - 9 * n])), iota(n))
    ws = map(zs, z => loop(z, i => k != 9, i => i))
    output ws)"),
                              target.options());
  const Array xs = random_array(Primitive::U32, {100});
  for (const i64 rounds : {0, 3, 4}) {
    Execution execution = executable.run({xs, number(rounds)});
    execution.launch();
    CHECK_ERROR(execution.wait(), Fault, "line 6", "division by zero");
    check_against_interpreter(executable, {xs, number(-1)});
  }
}

TARGET_TEST("a side of a cond that cannot run at these sizes is no error until it is reached") {
  const CallersStream caller(target, CU_STREAM_NON_BLOCKING);
  const Array none = random_array(Primitive::U32, {0}).to_device(*caller);
  const Executable by_size(over_rounds("most = cond(n > 0, fold1(xs, max), u32(7))\noutput most"),
                           target.options());
  std::optional<Array> most;
  const auto replay =
      caller.capture([&] { most = by_size.run({none, number(0)}, {}, *caller).outputs()[0]; });
  replay();
  CHECK(Buffer<u32, 0>(most->to_host(*caller)).to_vector() == std::vector<u32>{7});

  const Executable by_data(over_rounds("most = cond(rounds > 0, fold1(xs, max), u32(7))\noutput most"),
                           target.options());
  check_against_interpreter(by_data, {none, number(0)});
  CHECK_ERROR(by_data.run({none, number(1)}), InvalidShape, "nothing to fold");
  caller.capture(
      [&] { CHECK_ERROR(by_data.run({none, number(0)}, {}, *caller), Unsupported, "these sizes"); });
}

TEST_CASE("a side of a cond that is too large for the device takes no memory until it is reached") {
  const Executable executable(over_rounds("k = cond(rounds > 0, compute(iota(n << 32))[1], 7)\noutput k"),
                              emulator_target().options());
  check_against_interpreter(executable, {random_array(Primitive::U32, {1}), number(0)});
}

#endif

} // namespace gridfold::test
