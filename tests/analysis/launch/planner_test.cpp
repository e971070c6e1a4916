#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <sstream>

namespace gridfold::test {
namespace {

Program sum() {
  return program_of([](Vector<float> xs) { return fold(xs, 0, plus); });
}
Program running_sum() {
  return program_of([](Vector<float> xs) { return scanl1(xs, plus); });
}
Program doubled() {
  return program_of([](Vector<float> xs) { return map(xs, [](auto x) { return x * 2; }); });
}

KernelPlan plan_of(const Program &program, i64 n, Policy policy = throughput_policy,
                   LaunchConstraints constraints = {}, const DeviceProfile &device = h100) {
  return Executable(
             program,
             {.backend = Backend::Interpreter, .policy = std::move(policy), .constraints = constraints})
      .plan(device, {n})
      .kernels.at(0);
}

Policy always(int block, i64 grid, int items) {
  return [=](auto &&...) { return Launch{block, grid, items, "mine"}; };
}

} // namespace

TEST_CASE("shared memory follows the block size") {
  CHECK(plan_of(doubled(), 1000, force({256, 4})).dynamic_smem == 0);
  CHECK(plan_of(sum(), 1000, force({96, 4})).dynamic_smem == 8 + (3 * 4));
  CHECK(plan_of(sum(), 1000, force({352, 4})).dynamic_smem == 8 + (11 * 4));
  CHECK(plan_of(running_sum(), 1000, force({352, 4})).dynamic_smem == 8 + 4 + (2 * 10 * 4) + ((32 + 10) * 4));
}

TEST_CASE("the default grid covers the input, counted in 64 bits") {
  for (const i64 n : {i64{0}, i64{1}, i64{4097}, i64{1} << 20, (i64{1} << 32) + 5}) {
    CAPTURE(n);
    const KernelPlan mapped = plan_of(doubled(), n);
    const i64 tile = i64{mapped.block} * mapped.items_per_thread;
    CHECK(mapped.grid == std::max<i64>(1, (n + tile - 1) / tile));
    const KernelPlan scanned = plan_of(running_sum(), n);
    CHECK(scanned.grid * (scanned.block - 32) * scanned.items_per_thread >= n);
    CHECK((n < 1 << 20 || scanned.items_per_thread > 1));
    CHECK(scanned.scratch_bytes <= 1024 + (static_cast<std::size_t>(n) * 4 / 100));
  }
  CHECK(plan_of(doubled(), i64{1} << 46).grid == h100.max_grid);
  CHECK_ERROR(plan_of(running_sum(), i64{1} << 46), InvalidLaunch, "scanl1", "the device allows 2147483647");
}

TEST_CASE("the default policy keeps to the constraints") {
  CHECK(plan_of(sum(), 1 << 28, throughput_policy, {.min_block = 65, .max_block = 100}).block == 96);
  CHECK(plan_of(sum(), 10, throughput_policy, {.min_block = 1000}).block == 1024);
  const Program peaks = program_of([](Vector<double> xs) { return scanl1(xs, max); });
  CHECK(plan_of(peaks, 1 << 28, throughput_policy, {.min_block = 1024}).block == 1024);
  CHECK(plan_of(running_sum(), 1 << 28, throughput_policy, {.max_dynamic_smem = 180}).dynamic_smem <= 180);
}

TEST_CASE("a kernel that fits no block size says why") {
  CHECK_ERROR(plan_of(running_sum(), 100, throughput_policy, {.max_block = 32}), InvalidLaunch, "scanl1",
              "fits no block size", "from 64");
  CHECK_ERROR(plan_of(sum(), 100, throughput_policy, {.max_dynamic_smem = 8}), InvalidLaunch, "fold",
              "fits no block size", "12 bytes of shared memory");
  DeviceProfile tiny = h100;
  tiny.registers_per_block = 256;
  CHECK_ERROR(plan_of(doubled(), 100, throughput_policy, {}, tiny), InvalidLaunch, "map",
              "fits no block size", "device's registers");
}

TEST_CASE("a policy's answer is validated") {
  CHECK(plan_of(sum(), 10000, always(96, 2, 4)).reason == "mine");
  CHECK_ERROR(plan_of(sum(), 10000, always(100, 1, 4)), InvalidLaunch, "fold", "multiple of 32", "chose 100");
  CHECK_ERROR(plan_of(sum(), 10000, always(2048, 1, 4)), InvalidLaunch, "to 1024");
  CHECK_ERROR(plan_of(sum(), 10000, always(96, 1, 3)), InvalidLaunch, "power of two");
  CHECK_ERROR(plan_of(sum(), 10000, always(96, 0, 4)), InvalidLaunch, "grid", "chose 0");
  CHECK_ERROR(plan_of(sum(), 10000, always(96, 28, 4)), InvalidLaunch, "from 1 to 27");
  CHECK_ERROR(plan_of(sum(), 10000, always(96, 1, 4), {.max_block = 64}), InvalidLaunch, "constraints");
  CHECK_ERROR(plan_of(running_sum(), 10000, always(96, 39, 4)), InvalidLaunch, "scanl1", "from 40");
  CHECK_ERROR(plan_of(running_sum(), 10000, always(1024, 1, 64)), InvalidLaunch, "does not fit", "registers");
}

TEST_CASE("bad profiles and sizes are refused") {
  CHECK_ERROR(DeviceProfile::named("h1000"), InvalidArgument, "'h1000'", "h100");
  CHECK_ERROR(plan_of(sum(), 1, throughput_policy, {}, DeviceProfile{}), InvalidArgument,
              "architecture must be from 1");
  CHECK_ERROR(plan_of(sum(), -1), InvalidShape, "input arg0", "negative");
  CHECK_ERROR(Executable(sum(), on_interpreter).plan(h100, {1, 2}), InvalidArgument, "1 size (n0)", "got 2");
  CHECK_ERROR(Executable(sum(), on_interpreter).plan({1}), InvalidArgument, "interpreter");
}

TEST_CASE("a printed plan explains itself") {
  std::ostringstream text;
  text
      << Executable(sum(), {.backend = Backend::Interpreter, .policy = always(32, 7, 4)}).plan(h100, {10000});
  for (const char *part : {"plan for h100", "NVRTC", "-arch=sm_90", "block 32, grid 7, 4 items per thread",
                           "12 B dynamic", "registers", "50%", "limited by blocks", "mine"}) {
    CAPTURE(text.str(), part);
    CHECK(text.str().find(part) != std::string::npos);
  }
}

TARGET_TEST("a live device and its profile give the same plans") {
  DeviceProfile profile = target.device.profile();
  if (profile.name == "NVIDIA H100 80GB HBM3" || target.is_emulator) {
    profile.name = "h100";
    CHECK(profile == h100);
  }
  const Program pipeline = program_of([](Vector<u32> xs) {
    const auto fs = scanr(map(xs, to_affine), Affine{1, 0}, compose);
    return fold1(map(fs, [](auto f) { return sin(cast<double>(get<1>(f))); }), max);
  });
  for (const Program &program : {sum(), running_sum(), doubled(), pipeline}) {
    const Executable executable(program, target.options());
    for (const i64 n : {i64{1}, i64{1} << 12, i64{1} << 20, i64{1} << 28})
      CHECK(executable.plan({n}).kernels == executable.plan(profile, {n}).kernels);
    for (int block = 64; block <= 1024; block += 32) {
      CAPTURE(block);
      const Executable forced(program, target.options(force({block, 4})));
      CHECK(forced.plan({100'000}).kernels == forced.plan(profile, {100'000}).kernels);
    }
  }
}

} // namespace gridfold::test
