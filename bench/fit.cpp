// gridfold-fit: finds the speed model's constants from sweeps, and prints analysis/launch/constants.json.
#include "analysis/tuning/fit.h"
#include "analysis/launch/throughput_policy.h"

#include <fmt/format.h>

#include <iostream>

int main(int argc, char **argv) try {
  using namespace gridfold;
  if (argc < 2) {
    std::cerr << "usage: gridfold-fit SWEEP.json...\n";
    return 2;
  }
  std::vector<Sweep> sweeps;
  for (int i = 1; i < argc; ++i)
    sweeps.push_back(Sweep::load(argv[i]));
  const analysis::ConstantTable table = analysis::fit_constants(sweeps);
  std::cout << analysis::to_json(table) << '\n';
  for (const Sweep &sweep : sweeps) {
    const Score result =
        score(sweep, [&](const auto &...question) { return analysis::fastest_launch(table, question...); });
    fmt::print(stderr, "{}: regret {:.3f} in geometric mean and {:.3f} at worst, with {} unmeasured\n",
               sweep.device.name, result.geometric_mean().value_or(0), result.worst().value_or(0),
               result.unmeasured());
  }
} catch (const std::exception &error) {
  std::cerr << "gridfold-fit: " << error.what() << '\n';
  return 1;
}
