// A chain of maps, folds and scans over the same rows, which stay on the chip. Where it does not apply, the
// passes run as kernels of their own.
#include "analysis/skeletons/chain_layout.h"
#include "analysis/skeletons/entry.h"
#include "analysis/skeletons/operands.h"
#include "analysis/skeletons/parts.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>

namespace gridfold::analysis {

class ChainSkeleton final : public Description {
public:
  std::string_view name() const override { return "chain"; }
  Skeleton family() const override { return Skeleton::Rows; }
  std::vector<Setting> settings() const override {
    return {row_length, ragged, whole_chunks, slots, cluster, kept_bytes};
  }

  Layouts lay_out(const Problem &problem, Instance instance) const override {
    const auto *body = problem.kernel.as<ChainBody>();
    if (!body || instance.n == 0 || llvm::any_of(body->passes, [](const Kernel &pass) {
          return grain_of(pass) + 1 != pass.space.rank();
        }))
      return {};
    const Shape shape = problem.shape();
    const std::int64_t length = shape.back();
    row_length.set(instance.traits, length);
    const std::size_t item_bytes = measure(instance.traits, problem.kernel);
    Layouts layouts;
    const auto offer = [&](const auto &place) {
      Instance own = instance;
      KernelTraits &traits = own.traits;
      if (!place(traits) ||
          llvm::any_of(layouts, [&](const Instance &other) { return other.traits.layout == traits.layout; }))
        return;
      ragged.set(traits, length % traits.vector_width != 0);
      whole_chunks.set(traits, slots.of(traits) == 0 && length % (warp_size * traits.max_items) == 0);
      own.variant = fmt::format("chain {} {}", traits.layout, whole_chunks.of(traits));
      layouts.push_back(std::move(own));
    };
    const auto offer_blocks = [&](std::int64_t part) {
      offer([&](KernelTraits &traits) { return place_in_shared_memory(traits, part, problem.device); });
    };

    offer([&](KernelTraits &traits) { return place_in_registers(traits, item_bytes); });
    if (layouts.empty() || length > least_part / 4)
      offer_blocks(usual_part(instance.traits, problem.device));
    if (layouts.empty() && body->kept.empty())
      offer([&](KernelTraits &traits) { return place_in_cache(traits, row_count(shape), problem.device); });
    else if (!layouts.empty() && has_clusters(problem.device))
      for (std::int64_t part = smallest_part(length); part < 2 * length; part *= 2)
        offer_blocks(part);
    return layouts;
  }

  std::int64_t tile(const KernelTraits &kernel, int block, int items) const override {
    return slots.of(kernel) > 0 ? block / team_of(kernel, items) * row_length.of(kernel) : part_of(kernel);
  }

  std::int64_t tiles(const KernelTraits &kernel, std::int64_t n, int block, int items) const override {
    return slots.of(kernel) > 0 ? Description::tiles(kernel, n, block, items)
                                : std::max<std::int64_t>(n / row_length.of(kernel), 1) * cluster.of(kernel);
  }

  GridRange valid_grids(const KernelTraits &kernel, std::int64_t tiles) const override {
    return {1, tiles, cluster.of(kernel)};
  }

  std::size_t shared_bytes(const KernelTraits &kernel, int, int) const override {
    return slots.of(kernel) > 0 ? 0 : block_bytes(kernel);
  }

  Demand demand(const Workload &work, const Launch &launch) const override {
    const KernelTraits &kernel = work.kernel;
    const int items = launch.items_per_thread;
    const double words = static_cast<double>(kernel.accumulator_bytes) / 4;
    Demand d = streaming_demand(work, launch, tiles(kernel, work.n, launch.block, items));
    Effort &each = d.each_tile;
    if (slots.of(kernel) > 0) {
      const int team = team_of(kernel, items);
      const int own = std::max(slots.of<int>(kernel) / team, 1);
      each = step_effort(kernel, own);
      each.shuffles = words * (packs_in(kernel, own) + (2 * std::log2(team)));
      each.lines = std::max(each.lines, each.accesses * warp_size / team);
      d.held_bytes *= 1.0 * own / items;
      return d;
    }
    const std::int64_t part = part_of(kernel);
    const double chunks = std::ceil(static_cast<double>(part) / (warp_size * items));
    const double turns = std::ceil(chunks / d.warps);
    Effort step = step_effort(kernel, items);
    step.shuffles = words * (packs_in(kernel, items) + warp_steps);
    step.lines *= 1 + words;
    d.warps = chunks / turns;
    each = turns * step;
    each.barriers = 2 * words;
    each.meetings = cluster.of(kernel) > 1 ? words * std::log2(2 * cluster.of<double>(kernel)) / 4 : 0;
    d.partial_rows = whole_chunks.of<bool>(kernel) ? 0 : partial_rows(kernel, row_length.of(kernel), items);
    d.partial_share = 1;
    d.cached_bytes = kept_bytes.of(kernel) == 0 ? words * d.read_bytes : 0;
    return d;
  }

  double held_bytes(const KernelTraits &kernel, int items) const override {
    const int own = slots.of(kernel) > 0 ? slots.of<int>(kernel) / team_of(kernel, items) : items;
    return loaded_bytes(kernel, own, std::max(kept_bytes.of<std::size_t>(kernel), sizeof(float)));
  }

  int useful_items(const KernelTraits &kernel) const override {
    return slots.of(kernel) > 0 ? padded_of(kernel) : kernel.max_items;
  }

  std::set<int> weighed_blocks(const Workload &work, int items) const override {
    if (slots.of(work.kernel) > 0)
      return {64, 128, 256};
    return kept_bytes.of(work.kernel) == 0 ? std::set{256, 512} : Description::weighed_blocks(work, items);
  }

  std::set<std::int64_t> weighed_grids(const Workload &work, int block, int items, int) const override {
    return {tiles(work.kernel, work.n, block, items)};
  }

  std::set<std::int64_t> sweep_grids(const Workload &work, int block, int items,
                                     int resident) const override {
    const std::int64_t step = cluster.of(work.kernel);
    std::set<std::int64_t> found;
    for (const std::int64_t grid : Description::sweep_grids(work, block, items, resident))
      found.insert(std::max(grid / step, std::int64_t{1}) * step);
    return found;
  }

  DeviceCode device_code(const Kernel &kernel, const KernelTraits &traits, int items) const override {
    const bool is_in_registers = slots.of(traits) > 0;
    const int team = is_in_registers ? team_of(traits, items) : warp_size;
    const int own = is_in_registers ? padded_of(traits) / team : items;
    const int width = std::min({items, own, traits.vector_width});
    DeviceCode code{
        .function = is_in_registers ? "chain_in_registers" : "chain_in_blocks",
        .constants = {{"rows", own / width},
                      {"width", width},
                      {"team", team},
                      {"idle_rows",
                       is_in_registers ? (padded_of(traits) - slots.of<int>(traits)) / (team * width) : 0},
                      {"by_row", true},
                      {"reversed", false},
                      {"whole_packs", !ragged.of<bool>(traits)},
                      {"ragged", ragged.of<bool>(traits)},
                      {"whole_chunks", whole_chunks.of<bool>(traits)},
                      {"cluster", cluster.of<int>(traits)},
                      {"holds_rows", kept_bytes.of(traits) > 0},
                      {"all_accumulator_bytes", static_cast<int>(traits.accumulator_bytes)}},
        .cluster = cluster.of<int>(traits)};

    for (const Kernel &pass : kernel.as<ChainBody>()->passes) {
      DeviceCode &inner = code.passes.emplace_back();
      inner.constants = operator_constants(pass);
      inner.constants.push_back({"combines", combining_of(pass) != nullptr});
      inner.operands = run_operands(runs_along(pass, static_cast<unsigned>(pass.space.rank()) - 1));
      inner.constants.push_back(
          harmless_constant(pass, element_code(pass), inner, 1U << (pass.space.rank() - 1)));
    }
    // Left alone, the assembler keeps each pack's addresses and tests from row to row, and halves the
    // occupancy.
    constexpr int own_registers = 40;
    constexpr int light_cost = 64;
    if (is_in_registers && own == most_items && kept_bytes.of(traits) <= 4 &&
        traits.element_cost <= light_cost &&
        llvm::all_of(code.passes, [](const DeviceCode &pass) { return pass.operands.empty(); }) &&
        llvm::none_of(kernel.as<ChainBody>()->passes,
                      [](const Kernel &pass) { return pass.as<ScanBody>(); }) &&
        traits.accumulator_bytes <= 2 * sizeof(float))
      code.registers = own_registers + own;
    return code;
  }

private:
  /// If a row is in registers, the most that its code takes. Otherwise 0.
  static constexpr Setting slots{"row_slots", 0, 1 << 12};
  /// Whether a block's rows need no code for a chunk that is not full, at any launch.
  static constexpr Setting whole_chunks = Setting::flag("whole_chunks");
  static constexpr Setting cluster{"cluster", 1, layout::max_cluster};
  /// For each element in shared memory. It is 0 if each pass reads the row again.
  static constexpr Setting kept_bytes{"held_bytes", 0, 1 << 10};

  static constexpr int most_items = 32;
  /// Of a row, for a block of a cluster.
  static constexpr std::int64_t least_part = 2 * warp_size * most_items;

  /// Returns the most that a thread holds for an item.
  static std::size_t measure(KernelTraits &traits, const Kernel &kernel) {
    const ChainBody &body = *kernel.as<ChainBody>();
    std::size_t held = traits.read_bytes;
    for (const Leaf &leaf : body.kept)
      held += size_of(leaf.type());
    kept_bytes.set(traits, held);
    std::size_t most = std::max<std::size_t>(held, 1);
    traits.vector_width = layout::copy_bytes;
    for (const Kernel &pass : body.passes) {
      KernelTraits own;
      own.read_bytes = held;
      limit_items(own, pass, streams_of(pass), {});
      const std::size_t bytes = accumulator_bytes(accumulator_of(pass));
      traits.vector_width = std::min(traits.vector_width, own.vector_width);
      traits.accumulator_bytes += bytes;
      count_broadcasts(traits, pass);
      traits.element_cost += staged_cost(element_code(pass));
      most = std::max(most, pass.as<ScanBody>() ? bytes : 0);
      for (const Target &target : each_of(pass)->targets)
        if (llvm::any_of(kernel.arguments,
                         [&](const Argument &argument) { return argument.leaf == target.leaf; }))
          traits.written_bytes += size_of(target.leaf.type());
    }
    constexpr std::size_t thread_bytes = 256;
    traits.max_items =
        static_cast<int>(std::clamp<std::size_t>(std::bit_floor(thread_bytes / most), 1, most_items));
    traits.vector_width = std::min(traits.vector_width, traits.max_items);
    return most;
  }

  static bool place_in_registers(KernelTraits &traits, std::size_t item_bytes) {
    constexpr std::size_t thread_bytes = 128;
    const std::uint64_t padded =
        std::bit_ceil(std::max<std::uint64_t>(row_length.of(traits), traits.vector_width));
    if (padded > warp_size * std::clamp<std::uint64_t>(thread_bytes / item_bytes, 1, traits.max_items))
      return false;
    // A long row may leave its last quarter out of the code.
    const std::uint64_t shorter = padded / 4 * 3;
    slots.set(traits,
              padded >= 4 * warp_size && row_length.of<std::uint64_t>(traits) <= shorter ? shorter : padded);
    traits.layout = fmt::format("rows of up to {} in registers", slots.of(traits));
    return true;
  }

  static bool has_clusters(const DeviceProfile &device) { return device.architecture >= 90; }

  static std::int64_t smallest_part(std::int64_t length) {
    return std::max(std::int64_t{1} << layout::share_height(length, layout::max_cluster), least_part);
  }

  /// While one block of an SM computes, others should be loading.
  static std::int64_t usual_part(const KernelTraits &traits, const DeviceProfile &device) {
    constexpr std::size_t resident = 3;
    const std::int64_t length = row_length.of(traits);
    const std::int64_t bytes = std::max<std::int64_t>(kept_bytes.of(traits), 1);
    const auto roomy = static_cast<std::int64_t>(device.smem_per_sm / resident);
    if (!has_clusters(device) || length <= roomy / bytes)
      return length;
    return std::max(smallest_part(length),
                    static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(roomy / 2 / bytes)));
  }

  static bool place_in_shared_memory(KernelTraits &traits, std::int64_t part, const DeviceProfile &device) {
    const std::int64_t length = row_length.of(traits);
    const std::int64_t bytes = kept_bytes.of(traits);
    if (bytes == 0 ||
        length > static_cast<std::int64_t>(device.smem_per_block_optin) * layout::max_cluster / bytes)
      return false;
    cluster.set(traits, ((length - 1) / part) + 1);
    traits.layout =
        cluster.of(traits) == 1
            ? "a block for each row, in shared memory"
            : fmt::format("a cluster of {} blocks for each row, in shared memory", cluster.of(traits));
    return block_bytes(traits) <= device.smem_per_block_optin;
  }

  /// Only if there are rows for most SMs, and those fit the cache together.
  static bool place_in_cache(KernelTraits &traits, std::int64_t rows, const DeviceProfile &device) {
    constexpr std::int64_t short_row = 1 << 15;
    const std::int64_t length = row_length.of(traits);
    const std::int64_t blocks = has_clusters(device) && length > short_row ? layout::max_cluster : 1;
    const std::int64_t size = std::int64_t{1} << layout::share_height(length, blocks);
    cluster.set(traits, ((length - 1) / size) + 1);
    kept_bytes.set(traits, 0);
    traits.layout =
        cluster.of(traits) == 1
            ? "a block for each row, read again from L2"
            : fmt::format("a cluster of {} blocks for each row, read again from L2", cluster.of(traits));
    const double at_once = static_cast<double>(device.sm_count) / static_cast<double>(cluster.of(traits));
    return (length <= short_row || 2 * static_cast<double>(rows) >= at_once) &&
           at_once * static_cast<double>(length) * static_cast<double>(traffic_of(traits.read_bytes, 0)) <=
               static_cast<double>(device.l2_bytes) &&
           length <= layout::max_chunks;
  }

  static int team_of(const KernelTraits &kernel, int items) {
    return std::clamp(padded_of(kernel) / items, 1, warp_size);
  }

  static int padded_of(const KernelTraits &kernel) {
    return static_cast<int>(std::bit_ceil(slots.of<unsigned>(kernel)));
  }

  /// A block's elements of a row.
  static std::int64_t part_of(const KernelTraits &kernel) {
    const std::int64_t length = row_length.of(kernel);
    return cluster.of(kernel) == 1 ? length
                                   : std::int64_t{1} << layout::share_height(length, cluster.of(kernel));
  }

  static std::size_t block_bytes(const KernelTraits &kernel) {
    return std::max(layout::chain_shared_bytes(static_cast<unsigned>(kernel.accumulator_bytes),
                                               kept_bytes.of<unsigned>(kernel), part_of(kernel)),
                    1U);
  }
};

template const Description &description<ChainSkeleton>();

} // namespace gridfold::analysis
