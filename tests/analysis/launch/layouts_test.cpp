// The choice among a kernel's layouts, and what the default policy's model sees.
#include "analysis/skeletons/irregular.h"
#include "tests/files/files.h"
#include "tests/support/arrays.h"
#include "tests/support/laboratory.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <gridfold/analysis/tuning.h>
#include <gridfold/runtime/measure.h>

namespace gridfold::test {
namespace {

const char *const row_sums = "input a: f32[rows, cols]\ns = sum(a)\noutput s";

KernelPlan last_kernel(const std::string &text, const std::vector<i64> &sizes,
                       const Policy &policy = throughput_policy, const DeviceProfile &device = h100) {
  return Executable(parse(text), {.backend = Backend::Interpreter, .policy = policy})
      .plan(device, sizes)
      .kernels.back();
}

bool mentions(const std::string &text, std::string_view part) { return text.find(part) != std::string::npos; }

} // namespace

TEST_CASE("a policy may take any layout, and otherwise gets the first") {
  std::vector<std::string> seen;
  const KernelPlan last =
      last_kernel(row_sums, {1000, 32}, [&](const KernelModel &kernel, const auto &...rest) {
        for (int index = 0; index < kernel.layouts(); ++index) {
          CHECK(kernel.layout(index).layouts() == 1);
          seen.push_back(kernel.layout(index).traits().layout);
        }
        CHECK(kernel.traits() == kernel.layout(0).traits());
        Launch launch = max_occupancy_policy(kernel.layout(2), rest...);
        launch.layout = 2;
        return launch;
      });
  CHECK(seen == std::vector<std::string>{"4 threads for each row", "8 threads for each row",
                                         "2 threads for each row"});
  CHECK(std::tuple(last.layout_index, last.layout, last.grid) == std::tuple(2, seen[2], 2));
  CHECK(last_kernel(row_sums, {1000, 32}, max_occupancy_policy).layout == seen[0]);
  CHECK(last_kernel(row_sums, {1000, 32}, parse_policy("fixed:block=64,layout=1")).grid == 125);
  for (const char *policy : {"fixed:block=64,layout=3", "fixed:block=64,grid=1,layout=-1"})
    CHECK_ERROR(last_kernel(row_sums, {1000, 32}, parse_policy(policy)), InvalidLaunch,
                "layout must be from 0 to 2");
}

TEST_CASE("the default policy sees loops, scattered access and contention") {
  const auto looping = [](const std::string &condition) {
    return last_kernel("input xs: f32[n]\nys = map(xs, x => loop((x, 0), ((z, k)) => " + condition +
                           ", ((z, k)) => (z * z + x, k + 1)).0)\noutput ys",
                       {20'000'000});
  };
  const KernelPlan uneven = looping("z < 2 && k < 64");
  CHECK(uneven.items_per_thread == 1);
  CHECK(mentions(uneven.reason, "most of it loops"));
  CHECK(looping("k < 512").modelled_microseconds > 2 * looping("k < 8").modelled_microseconds.value());

  const char *const gather = "input at: i32[n]\ninput table: f32[m]\nys = gather(table, at)\noutput ys";
  CHECK(last_kernel(gather, {10'000'000, 100'000'000}).modelled_microseconds >
        2 * last_kernel(gather, {10'000'000, 1000}).modelled_microseconds.value());

  const char *const counts = "input xs: i32[n]\ncounts = histogram(xs, 128)\noutput counts";
  CHECK(mentions(last_kernel(counts, {200'000}).layout, "table"));
  const KernelPlan contended =
      last_kernel(counts, {200'000}, [](const KernelModel &kernel, const auto &...rest) {
        Launch launch = throughput_policy(kernel.layout(kernel.layouts() - 1), rest...);
        launch.layout = kernel.layouts() - 1;
        return launch;
      });
  CHECK(contended.layout == "atomic updates");
  CHECK(contended.modelled_microseconds > last_kernel(counts, {200'000}).modelled_microseconds);
}

TEST_CASE("a load beside its neighbour's is not scattered, however its index is spelled") {
  const auto scattered = [](const std::string &index) {
    std::int64_t found = 0;
    last_kernel("input xs: i32[n]\ninput k: i64\nys = compact(xs, generate([n], i => xs[i] != xs[" + index +
                    "]))\noutput ys",
                {1 << 26}, [&](const KernelModel &kernel, const auto &...) {
                  found = analysis::irregular::strides.of(kernel.traits()) +
                          analysis::irregular::gathers.of(kernel.traits());
                  return fixed_policy(64)(kernel, h100, 1 << 26, {});
                });
    return found;
  };
  for (const char *index :
       {"max(i - 1, 0)", "(i + k) % n", "i / 4", "n - 1 - i", "i < k ? i : i - k", "i ^ 1", "k"})
    CHECK(scattered(index) == 0);
  for (const char *index : {"i * 1031 % n", "i * k % n", "i64(xs[i])"})
    CHECK(scattered(index) == 1);
}

TEST_CASE("a fold with a broadcast operand does not spill") {
  const KernelPlan plan = last_kernel(
      "input a: f32[rows, cols]\ninput x: f32[cols]\ny = sum(map(a, replicate(x, rows), mul))\noutput y",
      {8, 1 << 22}, fixed_policy(128, 32));
  CHECK(plan.layout == "blocks for each row");
  CHECK(plan.resources.local_bytes == 0);
}

TEST_CASE("calibration finds what is slower on another GPU") {
  Sweep sweep = Sweep::load(GRIDFOLD_SOURCE_DIR "/sweeps/h200-fit.json");
  std::erase_if(sweep.kernels,
                [](const KernelSweep &kernel) { return !kernel.program.ends_with("_sum_f32"); });
  const DeviceProfile same = calibrated(sweep);
  // The same times, from memory that is said to be twice as fast.
  sweep.device.bandwidth *= 2;
  const DeviceProfile slower = calibrated(sweep);
  CHECK(std::abs(same.calibration.at("efficiency") - 1) < 0.1);
  CHECK(slower.calibration.at("efficiency") < 0.75);
  const auto modelled = [](const DeviceProfile &device) {
    return last_kernel(row_sums, {1 << 20, 256}, throughput_policy, device).modelled_microseconds.value();
  };
  CHECK(modelled(slower) > 1.1 * modelled(sweep.device));
  CHECK_ERROR(calibrated({h100, {}}), InvalidArgument, "no complete sweep");
}

TARGET_TEST("a sweep tries every layout, and a tuning keeps the winner's") {
  const Device device = device_to_sweep(target);
  const Executable executable(parse(row_sums), {.device = device});
  Sweep sweep;
  measure(sweep, executable, {50, 32}, {.blocks = {64}, .items = {4}, .grids = {0}, .repeats = 1});
  KernelSweep &kernel = sweep.kernels.at(0);
  REQUIRE(kernel.other_layouts.size() == 2);
  for (const int layout : {0, 1, 2})
    CHECK(std::ranges::any_of(kernel.timings, [&](const Timing &timing) {
      return timing.layout == layout && timing.block == 64 && timing.correct;
    }));
  Timing &winner = *std::ranges::find(kernel.timings, 2, &Timing::layout);
  winner.microseconds = 0.001;
  winner.finalist = true;

  const TemporaryFolder folder;
  write_file(folder / "sweep.json", to_json(sweep));
  CHECK(Sweep::load(folder / "sweep.json") == sweep);
  Tuning tuning;
  tuning.add(sweep);
  write_file(folder / "tuning.json", to_json(tuning));
  const Executable tuned(parse(row_sums),
                         {.device = device, .policy = tuned_policy(Tuning::load(folder / "tuning.json"))});
  CHECK(tuned.plan({55, 32}).kernels.at(0).layout == "2 threads for each row");
  check_against_interpreter(tuned, {random_array(Primitive::F32, {55, 32})});
}

} // namespace gridfold::test
