// Writes a launch policy, and scores it against saved sweeps with no GPU.
//
//   own_policy sweeps/h100-held-out.json
#include <gridfold/gridfold.h>

#include <algorithm>
#include <iostream>

namespace gf = gridfold;

int main(int argc, char **argv) try {
  if (argc != 2) {
    std::cerr << "usage: own_policy SWEEP.json\n";
    return 2;
  }

  // Blocks of 256, with up to four accesses for each thread once every SM has work.
  const gf::Policy mine = [](const gf::KernelModel &kernel, const gf::DeviceProfile &device, std::int64_t n,
                             const gf::LaunchConstraints &) {
    const gf::KernelTraits &traits = kernel.traits();
    const int block = 256;
    const int most_items = std::min(4 * traits.vector_width, traits.max_items);
    int items = traits.vector_width;
    while (items < most_items && kernel.grid(n, block, 2 * items) >= device.sm_count)
      items *= 2;

    std::int64_t grid = kernel.grid(n, block, items);
    if (traits.skeleton == gf::Skeleton::Fold)
      grid = std::min<std::int64_t>(grid, 4 * kernel.occupancy(block, items).active_blocks * device.sm_count);
    return gf::Launch{.block = block,
                      .grid = grid,
                      .items_per_thread = items,
                      .reason = "256 threads, and as many items as still fill the device"};
  };

  const gf::Sweep sweep = gf::Sweep::load(argv[1]);
  for (const auto &[name, policy] : {std::pair{"mine", mine}, {"default", gf::throughput_policy}}) {
    const gf::Score score = gf::score(sweep, policy, {}, gf::Unmeasured::Estimate);
    std::cout << name << ": regret " << score.geometric_mean().value_or(0) << " in geometric mean and "
              << score.worst().value_or(0) << " at worst, with " << score.unmeasured() << " of "
              << score.cases.size() << " choices unmeasured\n";
  }
  // To run with it: gf::compile(pipeline, {.policy = mine}).
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
