#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <cmath>

namespace gridfold::test {
namespace {

Score estimated_score(const Sweep &sweep, const Policy &policy) {
  return score(sweep, policy, {}, Unmeasured::Estimate);
}

} // namespace

TEST_CASE("an estimate lies between its neighbours, is marked, and is made only near a measured launch") {
  Sweep sweep = Sweep::load(GRIDFOLD_SOURCE_DIR "/tests/compatibility/sweep-1.json");
  std::erase_if(sweep.kernels,
                [](const KernelSweep &each) { return each.traits.skeleton != Skeleton::Fold; });
  sweep.kernels.resize(1);
  KernelSweep &kernel = sweep.kernels[0];
  kernel.elements = 1 << 20;
  kernel.timings = {{64, 1, 100, 10, true}, {256, 1, 100, 40}, {160, 1, 100, 1, false, false}};

  CHECK(score(sweep, fixed_policy(128, 1, 100)).unmeasured() == 1);
  const Score between = estimated_score(sweep, fixed_policy(128, 1, 100));
  CHECK(std::tuple(between.measured(), between.estimated(), between.unmeasured()) == std::tuple(0U, 1U, 0U));
  CHECK(std::abs(between.worst().value_or(0) - 2) < 1e-9);
  CHECK(to_json(between).find(R"("estimated":true)") != std::string::npos);

  CHECK(estimated_score(sweep, fixed_policy(256, 1, 100)).measured() == 1);
  for (const Policy &policy : {fixed_policy(128, 1, 1), fixed_policy(160, 1, 100), fixed_policy(100)})
    CHECK(estimated_score(sweep, policy).unmeasured() == 1);
  kernel.complete = false;
  CHECK(estimated_score(sweep, fixed_policy(128, 1, 100)).unmeasured() == 1);
}

TEST_CASE("estimates are near the shipped times of a block that is taken out") {
  const Sweep shipped = Sweep::load(GRIDFOLD_SOURCE_DIR "/sweeps/h100-held-out.json");
  std::vector<double> errors;
  for (const KernelSweep &kernel : shipped.kernels) {
    const Timing hidden = kernel.timings.at(kernel.timings.size() / 2);
    Sweep rest{shipped.device, {kernel}};
    std::erase_if(rest.kernels[0].timings, [&](const Timing &each) { return each.block == hidden.block; });
    const Score::Case guess =
        estimated_score(rest, fixed_policy(hidden.block, hidden.items_per_thread, hidden.grid)).cases.at(0);
    errors.push_back(guess.is_estimate ? std::abs(std::log(guess.microseconds / hidden.microseconds)) : 1);
  }
  std::ranges::sort(errors);
  CHECK(errors.at(errors.size() / 2) < 0.1);
}

} // namespace gridfold::test
