#include "analysis/tuning/tournament.h"
#include "support/log.h"
#include "tests/files/files.h"
#include "tests/runtime/cuda/watched_driver.h"
#include "tests/support/cold_device.h"
#include "tests/support/programs.h"

#include <gridfold/runtime/cache.h>

#include <set>

namespace gridfold::test {
namespace {

/// Two kernels under `autotune`, with a disk cache that knows no winners.
class Autotuned {
public:
  static constexpr i64 n = 20'000;
  static constexpr int enough_calls = 30;

  explicit Autotuned(const Target &target) : cold(target.device, WatchedDriver::table(target)) {
    setenv("GRIDFOLD_CACHE_DIR", folder_.path().c_str(), 1);
    inputs.push_back(random_array(Primitive::I32, {n}).to_device(cold.device().default_stream()));
    expected = interpreted(scaled_sums(), inputs);
  }
  Autotuned(const Autotuned &) = delete;
  Autotuned &operator=(const Autotuned &) = delete;
  ~Autotuned() { setenv("GRIDFOLD_CACHE_DIR", usual_folder_.c_str(), 1); }

  Executable another() const { return Executable(scaled_sums(), cold.options(parse_policy("autotune"))); }

  /// One call, which must launch each kernel once, not wait, and be right.
  std::vector<WatchedDriver::Shape> call() const {
    std::optional<Execution> execution;
    const WatchedDriver::Seen seen = WatchedDriver::during([&] { execution = executable.run(inputs); });
    CHECK(seen.launches.size() == 2);
    CHECK(seen.waits == 0);
    execution->wait();
    check_same(execution->outputs(), expected);
    return seen.launches;
  }

  static bool is_settled(const Plan &plan) {
    return std::ranges::all_of(
        plan.kernels, [](const KernelPlan &kernel) { return kernel.reason.starts_with("autotuned"); });
  }

  ColdDevice cold;
  Executable executable = another();
  std::vector<Array> inputs;
  std::vector<Array> expected;

private:
  std::string usual_folder_ = environment("GRIDFOLD_CACHE_DIR");
  TemporaryFolder folder_;
};

} // namespace

TEST_CASE("a tournament is not won by one lucky time, or by a margin within the noise") {
  const auto winner = [](const std::vector<double> &first, const std::vector<double> &later) {
    analysis::Tournament tournament(first.size());
    for (std::size_t turn = 0; turn < tournament.turns(); ++turn)
      tournament.record(turn, first[tournament.entrant(turn)]);
    tournament.begin_final();
    for (std::size_t turn = 0; turn < tournament.turns(); ++turn)
      tournament.record(turn, later[tournament.entrant(turn)]);
    return tournament.winner()->contender;
  };
  CHECK(winner({100, 120, 10, 130, 90, 140}, {100, 120, 110, 130, 90, 140}) == 4);
  CHECK(winner({900, 120, 110, 130, 140}, {100, 120, 110, 130, 140}) == 0);
  CHECK(winner({4, 3.7}, {4, 3.7}) == 0);
  CHECK(winner({7}, {7}) == 0);
  CHECK(!analysis::Tournament(3).winner());
}

TARGET_TEST("autotune settles within 30 calls, and a later executable starts with its winners") {
  const Autotuned tuned(target);
  const Plan usual = tuned.executable.plan({Autotuned::n});
  CHECK(usual.kernels[0].reason.starts_with("not autotuned yet"));
  std::array<std::set<WatchedDriver::Shape>, 2> tried;
  for (int i = 0; i < Autotuned::enough_calls; ++i) {
    const std::vector<WatchedDriver::Shape> shapes = tuned.call();
    for (std::size_t kernel = 0; kernel < tried.size(); ++kernel)
      tried.at(kernel).insert(shapes.at(kernel));
  }
  const Plan settled = tuned.executable.plan({Autotuned::n});
  CAPTURE(usual, settled);
  REQUIRE(Autotuned::is_settled(settled));
  CHECK(tuned.call() == WatchedDriver::shapes_of(settled));
  const auto time_of = [](const WatchedDriver::Shape &shape) {
    return emulator::launch_microseconds(shape.first, shape.second);
  };
  for (std::size_t kernel = 0; kernel < tried.size(); ++kernel) {
    CHECK(tried.at(kernel).size() > 3);
    if (target.is_emulator)
      CHECK(time_of(WatchedDriver::shapes_of(settled)[kernel]) ==
            time_of(std::ranges::min(tried.at(kernel), {}, time_of)));
  }

  // They share nothing but the disk cache.
  CHECK(tuned.another().plan({Autotuned::n}).kernels == settled.kernels);
  CHECK(Autotuned::is_settled(tuned.another().plan({Autotuned::n - 999})));
  CHECK(!Autotuned::is_settled(tuned.another().plan({8 * Autotuned::n})));
  clear_cache();
  CHECK(!Autotuned::is_settled(tuned.another().plan({Autotuned::n})));
}

TARGET_TEST("autotune follows a quick start, and leaves its compiles to the background") {
  Autotuned tuned(target);
  tuned.call();
  CHECK(tuned.cold.compiled() == tuned.cold.compiled_plain());
  tuned.cold.let_compile();
  const std::size_t with_defaults = tuned.cold.compiled();
  for (int i = 0; i < 3; ++i)
    tuned.call();
  tuned.cold.let_compile();
  CHECK(tuned.cold.compiled() > with_defaults);
  tuned.cold.set_broken(true);
  for (int i = 0; i <= Autotuned::enough_calls; ++i)
    tuned.call();
  CHECK(Autotuned::is_settled(tuned.executable.plan({Autotuned::n})));
}

TARGET_TEST("autotune reads no time until the device has got there, and tunes a run that is bound once") {
  const Autotuned tuned(target);
  const Plan usual = tuned.executable.plan({Autotuned::n});
  const CallersStream stream({tuned.cold.device(), target.is_emulator}, CU_STREAM_NON_BLOCKING);
  Execution execution = tuned.executable.bind(tuned.inputs, {}, *stream);
  const auto launch_many = [&] {
    for (int i = 0; i < Autotuned::enough_calls; ++i)
      execution.launch();
  };
  {
    const Gate gate(target, stream.handle());
    const WatchedDriver::Seen seen = WatchedDriver::during(launch_many);
    CHECK(seen.waits + seen.loads == 0);
    CHECK(seen.launches.size() == 2 * Autotuned::enough_calls);
    CHECK(seen.launches.back() == WatchedDriver::shapes_of(usual).back());
    CHECK(tuned.executable.plan({Autotuned::n}).kernels == usual.kernels);
  }
  execution.wait();
  launch_many();
  execution.wait();
  const Plan settled = tuned.executable.plan({Autotuned::n});
  CHECK(Autotuned::is_settled(settled));
  CHECK(WatchedDriver::during([&] { execution.launch(); }).launches == WatchedDriver::shapes_of(settled));
  check_same(execution.outputs(), tuned.expected);
}

TARGET_TEST("autotune stays still during a capture, and a graph keeps its kernels once it has settled") {
  const Autotuned tuned(target);
  const Plan usual = tuned.executable.plan({Autotuned::n});
  for (int i = 0; i < 3; ++i)
    tuned.call();
  const CallersStream stream({tuned.cold.device(), target.is_emulator}, CU_STREAM_NON_BLOCKING);
  Execution execution = tuned.executable.bind(tuned.inputs, {}, *stream);
  std::function<void()> replay;
  CHECK(WatchedDriver::during([&] { replay = stream.capture([&] { execution.launch(); }); }).launches ==
        WatchedDriver::shapes_of(usual));
  for (int i = 0; i < Autotuned::enough_calls; ++i)
    tuned.call();
  CHECK(Autotuned::is_settled(tuned.executable.plan({Autotuned::n})));
  replay();
  execution.wait();
  check_same(execution.outputs(), tuned.expected);
  CHECK(WatchedDriver::during([&] { execution.launch(); }).launches == WatchedDriver::shapes_of(usual));
}

TEST_CASE(
    "autotune leaves alone a kernel with another policy, keeps to the constraints, and misses no fault") {
  const Autotuned tuned(emulator_target());
  Options options = tuned.cold.options(autotune_policy());
  options.kernel_policies["0"] = fixed_policy(96, 2, 3);
  options.constraints.max_block = 256;
  const Executable executable(
      parse("input xs: i32[n]\nt = sum(xs)\nys = map(xs, x => t / (x - x))\noutput ys"), options);
  executable.prepare({Autotuned::n});
  for (int i = 0; i < Autotuned::enough_calls; ++i) {
    const WatchedDriver::Seen seen = WatchedDriver::during(
        [&] { check_error([&] { executable.run(tuned.inputs).wait(); }, ErrorKind::Fault, {"zero"}); });
    CHECK(seen.launches.at(0) == WatchedDriver::Shape{96, 3});
    CHECK(seen.launches.at(1).first <= 256);
  }
  CHECK(executable.plan({Autotuned::n}).kernels[1].reason.starts_with("autotuned"));
}

TEST_CASE("autotune takes no settings") {
  check_error([] { parse_policy("autotune:calls=3"); }, ErrorKind::InvalidArgument, {"takes no settings"});
}

} // namespace gridfold::test
