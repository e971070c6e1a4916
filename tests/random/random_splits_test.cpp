// Random programs, along each size that they split on. GRIDFOLD_RANDOM_PROGRAMS and GRIDFOLD_RANDOM_FIRST say
// how many and which.
#include "support/log.h"
#include "tests/random/trial.h"
#include "tests/support/arrays.h"
#include "tests/support/targets.h"
#include "tests/support/thread_ranks.h"

#include <gridfold/ir/parse.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

namespace gridfold::test {
namespace {

/// On 1, 2, 3 and 5 ranks, whose parts may be empty, each at one of three sizes of piece. One rank has all
/// three.
std::vector<Sharing> random_sharings(std::uint64_t seed, std::int64_t most) {
  std::mt19937_64 random(seed);
  const std::array<std::int64_t, 3> pieces{std::max<std::int64_t>(most / 200, 1), most / 16, most};
  std::vector<Sharing> sharings{{{1}, pieces[0]}, {{1}, pieces[1]}, {{1}, pieces[2]}};
  for (const int ranks : {2, 3, 5}) {
    Sharing &sharing =
        sharings.emplace_back(Sharing{std::vector<int>(ranks), pieces[(seed + sharings.size()) % 3]});
    std::ranges::generate(sharing.weights,
                          [&] { return random() % 4 == 0 ? 0 : static_cast<int>(random() % 97); });
    ++sharing.weights[random() % ranks];
  }
  return sharings;
}

/// False if it does not split along that size.
bool check_random_split(const Executable &executable, const std::string &size,
                        const std::vector<Array> &inputs, const std::vector<Sharing> &sharings) {
  try {
    split_axes(executable, size);
  } catch (const Error &error) {
    CAPTURE(error.what());
    CHECK(error.kind() == ErrorKind::Unsupported);
    return false;
  }
  const std::vector<Array> expected = executable.run(inputs).outputs();
  for (const Sharing &sharing : sharings) {
    INFO(fmt::format("along {}, weights {}, pieces of {}", size, sharing.weights, sharing.piece));
    std::vector<Array> outputs;
    CHECK_NOTHROW(outputs = run_shared(executable, size, inputs, sharing));
    if (outputs.empty())
      break;
    check_same(outputs, expected);
  }
  return true;
}

void check_random_splits(const Options &options, std::int64_t programs, std::int64_t most) {
  const auto setting = [](const char *name, std::int64_t usual) {
    return environment(name).empty() ? usual : std::stoll(environment(name));
  };
  programs = setting("GRIDFOLD_RANDOM_PROGRAMS", programs);
  const std::uint64_t first = setting("GRIDFOLD_RANDOM_FIRST", std::int64_t{test_seed()} * 1'000'000);
  std::uint64_t seed = first;
  for (std::int64_t done = 0; done < programs; ++seed) {
    // If most are refused, something is wrong.
    REQUIRE(seed - first < static_cast<std::uint64_t>(3 * programs) + 10);
    Choices choices = random_choices(seed);
    const RandomCase random = generate_case(choices, most);
    CAPTURE(seed, random.text);
    const Executable executable(parse(random.text), options);
    bool has_split = false;
    for (const std::string &size : executable.program().sizes())
      has_split |= check_random_split(executable, size, inputs_of(random), random_sharings(seed, most));
    done += has_split ? 1 : 0;
  }
  std::cout << fmt::format("{} of {} programs split\n", programs, seed - first);
}

} // namespace

TEST_CASE("random programs keep their bits when they are split (interpreter)") {
  check_random_splits({.backend = Backend::Interpreter}, 150, 400);
}

TEST_CASE("random programs keep their bits when they are split (cpu)", "[cpu]") {
  check_random_splits({.backend = Backend::Cpu}, 20, 3'000);
}

GPU_TEST("random programs keep their bits when they are split") {
  check_random_splits(gpu_target().options(), 6, 20'000);
}

} // namespace gridfold::test
