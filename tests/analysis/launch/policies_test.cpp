#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <mutex>
#include <set>

namespace gridfold::test {
namespace {

const char *const sum_text = "input xs: f32[n]\ns = fold(xs, 0, add)\noutput s";
const char *const scan_text = "input xs: f32[n]\ns = scanl1(xs, add)\noutput s";
const char *const doubled_text = "input xs: f32[n]\nys = map(xs, x => x * 2)\noutput ys";
const char *const centred_text =
    "input xs: i32[n]\ns = fold(xs, 0, add)\nys = map(xs, x => x * i32(n) - s)\noutput ys";

std::vector<KernelPlan> plans_of(const char *text, i64 n, Options options, const char *device = "h100") {
  options.backend = Backend::Interpreter;
  return Executable(parse(text), options).plan(DeviceProfile::named(device), {n}).kernels;
}

/// Block, items and grid.
using Shape3 = std::tuple<int, int, i64>;

Shape3 shape_of(const KernelPlan &plan) { return {plan.block, plan.items_per_thread, plan.grid}; }

Shape3 pick(const char *text, i64 n, const char *policy, LaunchConstraints constraints = {},
            const char *device = "h100") {
  return shape_of(
      plans_of(text, n, {.policy = parse_policy(policy), .constraints = constraints}, device).at(0));
}

} // namespace

TEST_CASE("accelerate takes the smallest block of highest occupancy, and a resident grid") {
  CHECK(pick(doubled_text, 1 << 28, "accelerate") == Shape3{64, 1, 32 * 132});
  CHECK(pick(doubled_text, 1000, "accelerate") == Shape3{64, 1, 16});
  CHECK(pick(sum_text, 1 << 28, "accelerate", {.min_block = 65}) == Shape3{128, 1, 16 * 132});
  CHECK(pick(doubled_text, 1 << 28, "accelerate", {}, "a10") == Shape3{96, 1, 16 * 72});
  const KernelPlan scanned = plans_of(scan_text, 1 << 20, {.policy = accelerate_policy}).at(0);
  const int threads = scanned.block * scanned.occupancy.active_blocks;
  for (int block = 64; block <= 1024; block += 32) {
    const KernelPlan other = plans_of(scan_text, 1 << 20, {.policy = fixed_policy(block)}).at(0);
    CHECK(block * other.occupancy.active_blocks < threads + (block < scanned.block ? 0 : 1));
  }
  CHECK(scanned.grid * (scanned.block - 32) >= 1 << 20);
  CHECK(scanned.reason.ends_with("not capped"));
}

TEST_CASE("max-occupancy takes the query's block") {
  CHECK(pick(doubled_text, 1 << 28, "max-occupancy") == Shape3{1024, 4, 1 << 16});
  CHECK(pick(doubled_text, 3072, "max-occupancy", {}, "l4") == Shape3{768, 4, 1});
  CHECK(pick(sum_text, 512, "max-occupancy", {.max_dynamic_smem = 8 + (5 * 4)}) == Shape3{128, 4, 1});
}

TEST_CASE("preferred picks by the ratio, or else takes the largest block") {
  CHECK(pick(doubled_text, 4096, "preferred") == Shape3{256, 4, 4});
  CHECK(pick(doubled_text, 4096, "preferred:ratio=1") == Shape3{1024, 4, 1});
  CHECK(std::get<0>(pick(scan_text, 4096, "preferred:ratio=0")) == 64);
  CHECK(std::get<0>(pick(doubled_text, 4096, "preferred:ratio=1", {}, "a10")) == 768);
  CHECK(std::get<0>(pick(doubled_text, 4096, "preferred", {.min_block = 130, .max_block = 250})) == 224);
}

TEST_CASE("fixed is taken as it is, or refused") {
  CHECK(pick(sum_text, 10000, "fixed:block=96,items=8,grid=3") == Shape3{96, 8, 3});
  CHECK(pick(sum_text, 10000, "fixed:block=96") == Shape3{96, 1, 105});
  CHECK_ERROR(pick(sum_text, 10000, "fixed:block=100"), InvalidLaunch, "multiple of 32");
  CHECK_ERROR(pick(sum_text, 10000, "fixed:block=96,grid=-1"), InvalidLaunch, "grid");
}

TEST_CASE("every policy says why nothing fits") {
  for (const std::string &name : policy_names()) {
    CAPTURE(name);
    CHECK_ERROR(pick(scan_text, 100, name.c_str(), {.max_block = 63}), InvalidLaunch, "fits no block size",
                "from 64");
    CHECK_ERROR(pick(sum_text, 100, name.c_str(), {.max_dynamic_smem = 8}), InvalidLaunch,
                "max_dynamic_smem is 8");
  }
}

TEST_CASE("a misspelled policy is refused") {
  CHECK_ERROR(parse_policy("fastest"), InvalidArgument, "'fastest'", "max-occupancy");
  CHECK_ERROR(parse_policy("accelerate:block=1"), InvalidArgument, "no settings");
  CHECK_ERROR(parse_policy("fixed"), InvalidArgument, "needs a block");
  CHECK_ERROR(parse_policy("fixed:block=64,size=2"), InvalidArgument, "items=", "'size=2'");
  CHECK_ERROR(parse_policy("fixed:block=64,block=32"), InvalidArgument, "twice");
  CHECK_ERROR(parse_policy("fixed:block=6x"), InvalidArgument, "whole number");
  CHECK_ERROR(parse_policy("preferred:ratio=2"), InvalidArgument, "policy preferred", "from 0 to 1");
  CHECK_ERROR(parse_policy("tuned:/no/such.json"), InvalidArgument, "/no/such.json");
}

TEST_CASE("a kernel can have a policy of its own") {
  for (const char *key : {"1", "gridfold_map"}) {
    const auto plans = plans_of(
        centred_text, 640, {.policy = fixed_policy(32), .kernel_policies = {{key, fixed_policy(64, 2)}}});
    CHECK(shape_of(plans.at(0)) == Shape3{32, 1, 20});
    CHECK(shape_of(plans.at(1)) == Shape3{64, 2, 5});
  }
  CHECK_ERROR(plans_of(centred_text, 1, {.kernel_policies = {{"2", accelerate_policy}}}), InvalidArgument,
              "'2'", "gridfold_fold, gridfold_map");
  CHECK_ERROR(plans_of(centred_text, 1,
                       {.kernel_policies = {{"1", accelerate_policy}, {"gridfold_map", accelerate_policy}}}),
              InvalidArgument, "two policies");
  CHECK_ERROR(plans_of(centred_text, 1, {.kernel_policies = {{"1", nullptr}}}), InvalidArgument, "empty");
}

TEST_CASE("a fingerprint follows what a kernel computes, and not its names") {
  const auto fingerprint = [](const char *text) {
    std::string found;
    plans_of(text, 1, {.policy = [&](const KernelModel &kernel, auto &&...) {
               found = kernel.traits().fingerprint;
               return Launch{64, 1, 1, ""};
             }});
    return found;
  };
  // Stored tuning files hold these.
  CHECK(fingerprint(sum_text) == "d5bee02a034e0373");
  CHECK(fingerprint(scan_text) == "e48b5095fc1acaea");
  CHECK(fingerprint("input v: f32[m]\nw = map(v, e => 2 * e)\noutput w") == fingerprint(doubled_text));
  CHECK(fingerprint("input v: f32[m]\nw = map(v, e => 3 * e)\noutput w") != fingerprint(doubled_text));
  CHECK(fingerprint("input v: f64[m]\nw = map(v, e => 2 * e)\noutput w") != fingerprint(doubled_text));
  CHECK(fingerprint("input v: f32[m]\nw = fold1(v, (a, b) => a < b ? b : a)\noutput w") !=
        fingerprint("input v: f32[m]\nw = fold1(v, commutative((a, b) => a < b ? b : a))\noutput w"));
  CHECK(fingerprint("input v: f32[m]\nw = scanr1(v, add)\noutput w") != fingerprint(scan_text));
  CHECK(fingerprint("input v: f32[m]\nw = map(v, e => e * e)\noutput w") !=
        fingerprint("input u: f32[m]\ninput v: f32[m]\nw = map(u, v, mul)\noutput w"));
}

TEST_CASE("the rest of a program does not change a kernel's fingerprint") {
  const auto fingerprints = [](const std::string &outputs) {
    const std::string text = "input a: f32\ninput xs: f32[n]\ninput ys: f32[n]\ninput us: f32[n]\n"
                             "zs = map(xs, ys, (x, y) => a * x + y)\nqs = map(us, u => a * u)\noutput " +
                             outputs;
    std::mutex mutex;
    std::set<std::string> found;
    const Policy note = [&](const KernelModel &kernel, auto &&...) {
      const std::scoped_lock lock(mutex);
      found.insert(kernel.traits().fingerprint);
      return Launch{64, 1, 1, ""};
    };
    plans_of(text.c_str(), 1, {.policy = note});
    return found;
  };
  std::set<std::string> apart = fingerprints("zs");
  apart.merge(fingerprints("qs"));
  CHECK(apart.size() == 2);
  CHECK(fingerprints("zs, qs") == apart);
  CHECK(fingerprints("qs, zs") == apart);
}

TARGET_TEST("every policy's launch gives the right result, and the same plan live as offline") {
  const Program program = program_of([](Vector<u32> xs) {
    const auto fs = scanl1(map(xs, to_affine), compose);
    const auto whole = fold1(fs, compose);
    return map(xs, [&](auto x) { return x + get<1>(whole); });
  });
  for (const std::string &name : policy_names()) {
    CAPTURE(name);
    const Executable executable(program, target.options(parse_policy(name)));
    check_against_interpreter(executable,
                              {random_array(Primitive::U32, {target.is_emulator ? 3001 : 1'000'003})});
    for (const i64 n : {1, 1 << 16, 1 << 28})
      CHECK(executable.plan({n}).kernels == executable.plan(target.device.profile(), {n}).kernels);
  }
}

} // namespace gridfold::test
