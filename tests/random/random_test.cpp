// GRIDFOLD_RANDOM_PROGRAMS sets how many programs run, `--rng-seed` or GRIDFOLD_RANDOM_FIRST which, and
// GRIDFOLD_RANDOM_ELEMENTS how large their inputs can be.
#include "ir/op_table.h"
#include "ir/operations/named_operations.h"
#include "support/log.h"
#include "support/parallel.h"
#include "tests/emulator/emulator.h"
#include "tests/files/files.h"
#include "tests/random/trial.h"
#include "tests/support/arrays.h"
#include "tests/support/targets.h"

#include <gridfold/ir/parse.h>

#include <fmt/core.h>

#include <iostream>

namespace gridfold::test {
namespace {

constexpr std::int64_t emulated_elements = 3'000;
constexpr std::int64_t cpu_elements = 20'000;
constexpr std::int64_t gpu_elements = 200'000;

std::int64_t setting_or(const char *name, std::int64_t usual) {
  const std::string setting = environment(name);
  if (setting.empty())
    return usual;
  const std::int64_t value = std::stoll(setting);
  CAPTURE(name);
  REQUIRE(value > 0);
  return value;
}

RandomCase case_of(Choices choices, std::int64_t most = emulated_elements) {
  return generate_case(choices, most);
}

/// Shrinks a failing case, and returns the file that holds the result.
std::string save_shrunk(std::uint64_t seed, std::int64_t most, const std::optional<Device> &device,
                        int attempts) {
  Choices choices = random_choices(seed);
  generate_case(choices, most);
  std::string failure = "only before it was shrunk";
  const auto fails = [&](const RandomCase &random) {
    const std::string seen = run_trial(random, device);
    failure = seen.empty() ? failure : seen;
    return !seen.empty();
  };
  const RandomCase least = case_of(Choices(shrink(choices.decisions(), most, attempts, fails)), most);
  const auto folder = std::filesystem::path(GRIDFOLD_BINARY_DIR) / "random-failures";
  std::filesystem::create_directories(folder);
  const std::string path = folder / fmt::format("{}.gf", seed);
  write_file(path, as_test_program(least, failure));
  return path;
}

void check_programs(const std::optional<Device> &device, std::int64_t programs, std::int64_t elements) {
  const std::int64_t most = setting_or("GRIDFOLD_RANDOM_ELEMENTS", elements);
  const std::uint64_t first = setting_or("GRIDFOLD_RANDOM_FIRST", std::int64_t{test_seed()} * 1'000'000);
  std::vector<std::string> failures(setting_or("GRIDFOLD_RANDOM_PROGRAMS", programs));
  parallel_for(failures.size(), [&](std::size_t i) {
    // These tell which program hung or crashed.
    std::cout << fmt::format("program {} starts\n", first + i) << std::flush;
    const RandomCase random = case_of(random_choices(first + i), most);
    failures[i] = run_trial(random, device);
    const char *success = std::ranges::max(random.ulps) == 0 ? "has the same bits" : "agrees within its ulps";
    std::cout << fmt::format("program {} {}\n", first + i, failures[i].empty() ? success : failures[i])
              << std::flush;
  });
  bool has_shrunk = false;
  for (std::size_t i = 0; i < failures.size(); ++i) {
    const std::string &failure = failures[i];
    const std::string shrunk =
        failure.empty() || std::exchange(has_shrunk, true) ? "" : save_shrunk(first + i, most, device, 60);
    CAPTURE(first + i, failure, shrunk);
    CHECK(failure.empty());
  }
}

} // namespace

TARGET_TEST("random programs agree with the interpreter") {
  check_programs(target.device, target.is_emulator ? 24 : 100,
                 target.is_emulator ? emulated_elements : gpu_elements);
}

TEST_CASE("random programs agree with the interpreter (cpu)", "[cpu]") {
  check_programs(std::nullopt, 150, cpu_elements);
}

TEST_CASE("random programs are well typed, and reach every operation and type") {
  std::string all;
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    const RandomCase random = case_of(random_choices(seed), 40);
    std::vector<Array> inputs;
    inputs.reserve(random.inputs.size());
    for (const RandomInput &input : random.inputs)
      inputs.push_back(random_array(input.type, input.shape));
    CAPTURE(seed, random.text);
    REQUIRE_NOTHROW(interpreted(parse(random.text), inputs));
    all += random.text;
  }
  std::vector<std::string> wanted{"loop",     "while", "cond",        "commutative",
                                  "generate", "map",   "bitcast_f16", "foreign"};
  for (const std::string_view segmented : {"", "_seg"})
    for (const std::string_view name : {"fold", "fold1", "scanl", "scanr", "scanl1", "scanr1", "prescanl",
                                        "prescanr", "postscanl", "postscanr", "scanl_total", "scanr_total"})
      wanted.push_back(fmt::format("{}{}", name, segmented));
  for (const ir::OpInfo &op : ir::all_ops())
    wanted.emplace_back(op.name);
  for (const auto operations : {ir::core_operations(), ir::indexing_operations(), ir::derived_operations(),
                                ir::order_operations(), ir::random_operations()})
    for (const ir::NamedOperation &operation : operations)
      wanted.emplace_back(operation.name);
  for (const Primitive type : all_primitives)
    wanted.emplace_back(ir::name_of(type));
  for (const std::string &name : wanted) {
    CAPTURE(name);
    CHECK(
        (all.find(" " + name + "(") != std::string::npos || all.find("(" + name + "(") != std::string::npos));
  }
}

TEST_CASE("shrinking keeps only what a failure needs") {
  const auto fails = [](const RandomCase &random) {
    return random.text.find("= filter(") != std::string::npos;
  };
  for (std::uint64_t seed = 4;; seed += 5) {
    Choices choices = random_choices(seed);
    if (!fails(generate_case(choices, emulated_elements)))
      continue;
    const RandomCase least = case_of(Choices(shrink(choices.decisions(), emulated_elements, 1000, fails)));
    CHECK(least.text == "input v1: i32[n1]\nv2 = filter(v1, x => (x > i32(0)))\noutput v2\n");
    CHECK(least.inputs[0].shape == Shape{1});
    return;
  }
}

TEST_CASE("random programs catch a lost barrier, swapped operands and a short layout") {
  const auto first_failure = [](const emulator::Mutation &mutation, std::string_view operation) {
    const Device device = emulator::open(mutation);
    emulator::seed_schedules(1);
    for (std::uint64_t seed = 0; seed < 10'000; seed += 5) {
      // Programs of one step and one output keep this quick.
      const RandomCase random = case_of(random_choices(seed));
      if (random.text.find(operation) == std::string::npos || random.ulps.size() > 1)
        continue;
      if (const std::string failure = run_trial(random, device); !failure.empty()) {
        CHECK(run_trial(random, emulator_target().device).empty());
        return std::tuple(seed, device, failure);
      }
    }
    throw std::runtime_error("nothing noticed the damage to " + mutation.header);
  };
  first_failure({"scan.cuh", "  sync_block();", ""}, "= scan");
  first_failure({"layout.h", "carries = ticket_bytes +", "carries = 64 + ticket_bytes +"}, "= scan");
  const auto [seed, device, failure] =
      first_failure({"accumulator.cuh", "op.combine(value, next)", "op.combine(next, value)"}, "b.0 > a.0");
  CHECK(failure.starts_with("output"));
  const std::string saved = read_file(save_shrunk(seed, emulated_elements, device, 4));
  CHECK(parse(saved).outputs().size() == 1);
  CHECK(saved.find("\n# expect ") != std::string::npos);
}

} // namespace gridfold::test
