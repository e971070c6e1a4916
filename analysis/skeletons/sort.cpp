// Sort: each row is sorted by a few lanes, by a block, or by passes through device memory.
#include "analysis/skeletons/entry.h"
#include "analysis/skeletons/parts.h"
#include "analysis/skeletons/sort_layout.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>

namespace gridfold::analysis {

class SortSkeleton final : public Description {
public:
  std::string_view name() const override { return "sort"; }
  Skeleton family() const override { return Skeleton::Permute; }
  std::vector<Setting> settings() const override {
    return {row_length, element_bytes, digits, reach, in_lanes, on_chip, has_starts, wide, ragged};
  }

  Layouts lay_out(const Problem &problem, Instance instance) const override {
    const auto *body = problem.kernel.as<SortBody>();
    if (!body)
      return {};
    KernelTraits &traits = instance.traits;
    if (body->rows)
      count_rows(instance, problem.shape());
    const std::int64_t length = body->rows ? row_length.of(traits) : instance.n;
    const bool is_segmented = !body->longest.results.empty();
    const bool is_counted = !body->rows && !problem.kernel.space.size.results.empty();
    wide.set(traits, instance.n > most_narrow);
    measure(*body, traits);
    has_starts.set(traits, is_segmented);
    in_lanes.set(traits, body->rows && length <= warp_size);
    on_chip.set(traits, is_segmented || is_counted || length <= most_in_block);
    // A vector is sorted once, so one kernel serves all of its lengths that fit a block.
    if (body->rows && length <= warp_size * most_items)
      reach.set(traits, std::bit_ceil(static_cast<std::uint64_t>(std::max<std::int64_t>(length, warp_size))));

    const auto fitting =
        static_cast<int>(std::bit_floor(thread_bytes / element_bytes.of<std::size_t>(traits)));
    // Each item has its own copies of the code for an element.
    const int most = traits.element_cost > heavy_cost ? few_items : most_items;
    traits.max_items = in_lanes.of<bool>(traits) ? 1 : std::clamp(fitting, 1, most);
    traits.vector_width = std::min(traits.max_items, few_items);
    if (in_lanes.of<bool>(traits))
      traits.layout = "a lane for each element of a row";
    else if (is_segmented)
      traits.layout = "segments on the chip if all fit half a tile, or else a pass for each digit";
    else if (on_chip.of<bool>(traits))
      traits.layout = "on the chip if a row fits a tile, or else a pass for each digit";
    else
      traits.layout = "a pass for each digit";
    instance.variant = traits.layout;
    instance.code = fmt::format("{} {}", reach.of(traits), wide.of(traits));
    return {std::move(instance)};
  }

  std::int64_t tile(const KernelTraits &kernel, int block, int items) const override {
    const std::int64_t length = row_length.of(kernel);
    if (in_lanes.of<bool>(kernel))
      return block / warp_size * (warp_size / length) * length;
    return length > 1 ? std::min<std::int64_t>(length, block * items) : block * items;
  }

  std::int64_t tiles(const KernelTraits &kernel, std::int64_t n, int block, int items) const override {
    const std::int64_t rows = in_lanes.of<bool>(kernel) ? 1 : rows_in(kernel, n);
    return rows * Description::tiles(kernel, n / rows, block, items);
  }

  std::size_t shared_bytes(const KernelTraits &kernel, int block, int items) const override {
    return in_lanes.of<bool>(kernel) ? 0
                                     : layout::sort_shared(block, items, element_bytes.of<unsigned>(kernel),
                                                           digits.of<unsigned>(kernel))
                                           .bytes;
  }

  std::size_t scratch_bytes(const KernelTraits &kernel, std::int64_t n, const Launch &launch) const override {
    const std::int64_t rows = rows_in(kernel, n);
    const std::int64_t all = tiles(kernel, n, launch.block, launch.items_per_thread);
    if (in_lanes.of<bool>(kernel) || (all == rows && on_chip.of<bool>(kernel)))
      return 0;
    return sizeof(std::uint64_t) *
           static_cast<std::size_t>(
               layout::sort_scratch(rows, all, digits.of<int>(kernel), wide.of<bool>(kernel) ? 8 : 4).words);
  }

  Demand demand(const Workload &work, const Launch &launch) const override {
    constexpr double bins = 256;
    const KernelTraits &kernel = work.kernel;
    const int items = launch.items_per_thread;
    const auto bytes = element_bytes.of<double>(kernel);
    const auto passes = digits.of<double>(kernel);
    Demand d = streaming_demand(work, launch, tiles(kernel, work.n, launch.block, items));
    d.read_bytes = d.written_bytes = static_cast<double>(work.n) * bytes;
    if (in_lanes.of<bool>(kernel)) {
      d.each_tile = {
          .accesses = 2, .shuffles = row_length.of<double>(kernel) * std::ceil(passes / 4), .waits = 1};
      return d;
    }
    // For each digit, a warp ranks its items and clears and totals its bins, and the block reorders its tile.
    const Effort pass{.items = 1.0 * items,
                      .accesses = items * std::ceil(bytes / 4),
                      .shuffles = (bins / warp_size) + (bins / launch.block * 4),
                      .barriers = 5,
                      .lines = items * 6 * (1 + std::ceil(bytes / 4))};
    const double row_tiles = d.tiles / static_cast<double>(rows_in(kernel, work.n));
    if (on_chip.of<bool>(kernel) && (row_tiles == 1 || has_starts.of<bool>(kernel))) {
      d.each_tile = passes * pass;
      d.each_tile.waits = 1;
      return d;
    }
    // Each digit is a pass through memory, after one that counts them all.
    d.each_tile = passes * pass;
    d.each_tile.waits = 2 * (passes + 1);
    d.each_tile.meetings = passes * std::ceil(bins / launch.block);
    d.last_meetings = passes * (1 + (std::min(row_tiles, d.blocks) / 64));
    d.cached_bytes = passes * ((2 * d.read_bytes) + (d.tiles * bins * 16));
    const double spilled = 2 * d.read_bytes > static_cast<double>(work.device.l2_bytes) / 2 ? passes : 0;
    d.read_bytes *= 1 + spilled;
    d.written_bytes *= std::max(spilled, 1.0);
    d.run_bytes = std::max(launch.block * items * bytes / bins, 32.0);
    d.atomics = d.blocks * bins * passes / 8;
    return d;
  }

  double held_bytes(const KernelTraits &kernel, int items) const override {
    return items * std::max(element_bytes.of<double>(kernel), 4.0);
  }

  std::set<int> weighed_blocks(const Workload &work, int items) const override {
    return {128, 256, 384, 512, block_for_row(work, items)};
  }
  /// The occupancy query's is often an SM's only block, which leaves it idle at each barrier.
  bool suits_block(const KernelTraits &, int) const override { return false; }

  /// A block for each row, or else one wave of them that draw tiles in turn.
  std::set<std::int64_t> weighed_grids(const Workload &work, int block, int items,
                                       int resident) const override {
    const std::int64_t all = tiles(work.kernel, work.n, block, items);
    const std::int64_t wave = std::int64_t{resident} * work.device.sm_count;
    if (in_lanes.of<bool>(work.kernel))
      return {std::min(all, 4 * wave)};
    return {all == rows_in(work.kernel, work.n) && on_chip.of<bool>(work.kernel) ? all : std::min(all, wave)};
  }

  std::set<int> sweep_blocks(const Workload &work, int items) const override {
    std::set<int> blocks = Description::sweep_blocks(work, items);
    blocks.insert(block_for_row(work, items));
    return blocks;
  }

  DeviceCode device_code(const Kernel &kernel, const KernelTraits &traits, int items) const override {
    const SortBody &body = *kernel.as<SortBody>();
    const bool is_narrow = !wide.of<bool>(traits);
    const bool ends_apart = llvm::any_of(body.cargo, [&](const SortBody::Cargo &each) {
      return !each.is_wanted || (each.is_place && is_narrow);
    });
    const bool spills = reach.of(traits) == 0 || reach.of(traits) > warp_size * items;
    return {.function = in_lanes.of<bool>(traits) ? "sort_in_lanes" : "sort",
            .constants = {{"width", 1},
                          {"items", items},
                          {"by_row", body.rows.has_value()},
                          {"element_bytes", element_bytes.of<int>(traits)},
                          {"digits", digits.of<int>(traits)},
                          {"narrow", is_narrow},
                          {"ends_apart", ends_apart},
                          {"on_chip", on_chip.of<bool>(traits)},
                          {"spills", spills},
                          {"has_starts", has_starts.of<bool>(traits)}},
            .registers = registers_for(traits, items),
            .reads_streams = false,
            .writes_streams = false};
  }

private:
  /// The bytes of an element on the way, and those of its key.
  static constexpr Setting element_bytes{"element_bytes", 1};
  static constexpr Setting digits{"digits", 1, 32};
  /// A power of two that no row is longer than, or 0 if a row may be more than a warp can hold.
  static constexpr Setting reach{"reach"};
  static constexpr Setting in_lanes = Setting::flag("in_lanes");
  /// Whether a row, or every segment, might fit a tile.
  static constexpr Setting on_chip = Setting::flag("on_chip");
  static constexpr Setting has_starts = Setting::flag("has_starts");
  /// Whether a place in the array takes 64 bits.
  static constexpr Setting wide = Setting::flag("wide");

  static constexpr int light_cost = 24;
  static constexpr int heavy_cost = 96;
  static constexpr int few_items = 8;
  static constexpr int most_items = 32;
  static constexpr std::size_t thread_bytes = 256;
  static constexpr std::int64_t most_in_block = 512 * most_items;

  /// A narrow post has 30 bits, and counts the empty slots of a last tile too.
  static constexpr std::int64_t most_narrow = (1 << 30) - (1024 * most_items) - 1;

  /// The least that holds one, or else the largest.
  static int block_for_row(const Workload &work, int items) {
    const std::uint64_t warps = llvm::divideCeil(work.n / rows_in(work.kernel, work.n), warp_size * items);
    return static_cast<int>(std::clamp<std::uint64_t>(warps, 1, warp_size)) * warp_size;
  }

  static void measure(const SortBody &body, KernelTraits &traits) {
    std::size_t bytes = 0;
    std::size_t key_bytes = 0;
    for (const SortBody::Cargo &each : body.cargo) {
      const std::size_t size = each.is_place && !wide.of<bool>(traits) ? 4 : size_of(each.home.type());
      bytes += size;
      key_bytes += each.is_key ? size : 0;
    }
    element_bytes.set(traits, bytes);
    digits.set(traits, key_bytes);
  }

  /// Left alone, the assembler keeps what it could work out again, and loses resident blocks for it.
  static std::optional<int> registers_for(const KernelTraits &traits, int items) {
    const int held = items * static_cast<int>(llvm::divideCeil(element_bytes.of<unsigned>(traits), 4));
    if (traits.element_cost > heavy_cost || held <= 16)
      return std::nullopt;
    if (traits.element_cost > light_cost || held > 32)
      return 128;
    // On the chip, the elements stay in registers from one digit to the next.
    return reach.of(traits) > 0 || has_starts.of<bool>(traits) ? 96 : 80;
  }
};

template const Description &description<SortSkeleton>();

} // namespace gridfold::analysis
