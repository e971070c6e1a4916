#include "analysis/launch/stand_in.h"

#include "analysis/fusion/lifetimes.h"
#include "analysis/launch/planner.h"
#include "analysis/launch/throughput_policy.h"
#include "analysis/skeletons/catalogue.h"
#include "analysis/skeletons/parts.h"
#include "analysis/skeletons/plain_layout.h"

namespace gridfold::analysis {
namespace {

std::optional<Instance> plain_instance(const Kernel &kernel, const ShapeOf &shape_of,
                                       const DeviceProfile &device) {
  const Streams streams = streams_of(kernel);
  const Problem problem{kernel, streams, shape_of, device};
  const std::string_view tree = runs_of<Segments>(kernel) ? "plain_segments" : "plain_tree";
  const Description &skeleton = *skeleton_named(kernel.as<MapBody>() ? "plain_map" : tree);
  Layouts layouts =
      skeleton.lay_out(problem, {basic_traits(kernel, streams), ir::element_count(problem.shape())});
  if (layouts.empty())
    return std::nullopt;
  Instance &instance = layouts.front();
  instance.traits.algorithm = skeleton.name();
  instance.traits.skeleton = skeleton.family();
  instance.traits.layout = "plain";
  instance.traits.max_items = instance.traits.vector_width = 1;
  return std::move(instance);
}

/// It counts each access as if it met no other, and a scan's operator once for each height of the tree.
double guess_microseconds(const Kernel &kernel, const Instance &instance, const DeviceProfile &device) {
  constexpr double launch = 10;
  constexpr double own_work = 200;
  constexpr double byte_work = 64;
  constexpr double slack = 4;
  // Instructions in a microsecond.
  constexpr double sm_rate = 100'000;
  constexpr double thread_rate = 1'000;
  const KernelTraits &traits = instance.traits;
  const double combinations = kernel.as<ScanBody>() ? layout::plain_row_height : 1;
  const double work =
      own_work + (slack * (traits.element_cost + traits.output_cost + (combinations * traits.combine_cost))) +
      (byte_work * static_cast<double>(traits.read_bytes + traits.written_bytes + traits.accumulator_bytes));
  const auto n = static_cast<double>(instance.n);
  const double in_turn = combining_of(kernel) ? std::min<double>(n, layout::piece_size) : 1;
  return launch + (work * ((n / (sm_rate * device.sm_count)) + (in_turn / thread_rate)));
}

/// Smaller tiles are more, and each may have a part of the scratch.
bool has_little_scratch(const Instance &instance, int items) {
  constexpr std::size_t most_bytes = 128 << 20;
  constexpr int block = 256;
  const Description &skeleton = skeleton_of(instance.traits);
  const Launch launch{block, skeleton.tiles(instance.traits, instance.n, block, items), items, ""};
  return skeleton.scratch_bytes(instance.traits, instance.n, launch) <= most_bytes;
}

Policy with_items(int items) {
  return [items](const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                 const LaunchConstraints &constraints) {
    std::optional<Launch> launch = default_launch_with({0, items}, 0, kernel, device, n, constraints);
    if (!launch)
      refuse_kernel(kernel, device, constraints);
    return std::move(*launch);
  };
}

std::optional<StandIn> with_fewest_items(const Kernel &kernel, const Instance &instance, int most_items,
                                         const DeviceProfile &device) {
  const double microseconds = guess_microseconds(kernel, instance, device);
  for (int items = 1; items <= most_items && microseconds <= stand_in_allowance_microseconds; items *= 2)
    if (has_little_scratch(instance, items))
      return StandIn{instance, with_items(items), microseconds};
  return std::nullopt;
}

/// Apart, the passes hand on through memory what the chain keeps on the chip.
std::vector<StandIn> for_passes(const ChainBody &chain, const ShapeOf &shape_of,
                                const DeviceProfile &device) {
  constexpr std::size_t most_bytes = 512 << 20;
  std::size_t bytes = 0;
  for (const Leaf &leaf : llvm::concat<const Leaf>(chain.kept, chain.row_values))
    bytes += bytes_of(leaf, shape_of);
  std::vector<StandIn> passes;
  double microseconds = 0;
  for (const Kernel &pass : chain.passes) {
    const std::optional<Instance> plain = plain_instance(pass, shape_of, device);
    std::optional<StandIn> found = plain ? with_fewest_items(pass, *plain, 1, device) : std::nullopt;
    if (!found)
      return {};
    microseconds += passes.emplace_back(std::move(*found)).microseconds;
  }
  return bytes <= most_bytes && microseconds <= stand_in_allowance_microseconds ? passes
                                                                                : std::vector<StandIn>();
}

} // namespace

std::vector<StandIn> stand_ins_for(const Kernel &kernel, const Instance &usual, int usual_items,
                                   const ShapeOf &shape_of, const DeviceProfile &device) {
  if (const auto *chain = kernel.as<ChainBody>())
    if (std::vector<StandIn> passes = for_passes(*chain, shape_of, device); !passes.empty())
      return passes;
  const std::optional<Instance> plain = plain_instance(kernel, shape_of, device);
  // Half the items would save too little of the compiler's time.
  const std::optional<StandIn> found = plain ? with_fewest_items(kernel, *plain, 1, device)
                                             : with_fewest_items(kernel, usual, usual_items / 4, device);
  return found ? std::vector{*found} : std::vector<StandIn>();
}

} // namespace gridfold::analysis
