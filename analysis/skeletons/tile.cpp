// A map that transposes or is a stencil. A block stages what its tile reads in shared memory.
#include "analysis/skeletons/entry.h"
#include "analysis/skeletons/irregular.h"
#include "analysis/skeletons/operands.h"
#include "analysis/skeletons/parts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cmath>

namespace gridfold::analysis {

class TileSkeleton final : public Description {
public:
  std::string_view name() const override { return "tile"; }
  Skeleton family() const override { return Skeleton::Map; }

  std::vector<Setting> settings() const override {
    std::vector<Setting> all = SharedTable::settings();
    all.insert(all.end(), {lanes, depth, stacked, halo_rows, ragged, extents[0], extents[1], extents[2]});
    return all;
  }

  Layouts lay_out(const Problem &problem, Instance instance) const override {
    const Kernel &kernel = problem.kernel;
    if (!kernel.as<MapBody>() || !kernel.space.indexed || instance.n == 0)
      return {};
    const Tiling tiling = tiling_of(kernel);
    const bool transposes = llvm::any_of(
        tiling.boxes, [](const BoxedReads &each) { return each.box.inner == 1 && each.box.spans[0]; });
    const Shape shape = problem.shape_of(kernel.space.indexed);
    // Along a shorter last axis, a plain map's warp reads whole sectors anyway.
    constexpr std::int64_t shortest_row = 16;
    if ((!transposes && llvm::none_of(tiling.boxes, std::mem_fn(&BoxedReads::has_halo))) ||
        shape.back() < shortest_row || !is_mostly_interior(tiling, shape))
      return {};

    irregular::forget_strides(instance.traits);
    size_items(instance.traits, tiling);
    choose_shape(instance.traits, tiling, shape, transposes);
    const int usual = lanes.of<int>(instance.traits);
    Layouts layouts;
    for (const int across : {usual, usual / 2, usual * 2}) {
      if (across != usual && (across < thin || across > warp_size || stacked.of(instance.traits) == 0))
        continue;
      Instance own = instance;
      KernelTraits &traits = own.traits;
      lanes.set(traits, across);
      SharedTable::fill(traits, [&](int warps, int items) {
        return boxes_bytes(tiling.boxes, shape_for(traits, tiling.tile, items), warps);
      });
      traits.layout = fmt::format("tiles in shared memory, {}; {} lanes for each row of a tile",
                                  transposes ? "to transpose" : "with their halo", across);
      own.variant = fmt::format("tile {} {}", across, stacked.of(traits));
      if (SharedTable::at(traits, warp_size, traits.vector_width) <= problem.device.smem_per_block)
        layouts.push_back(std::move(own));
      else if (across == usual)
        break;
    }
    return layouts;
  }

  std::int64_t tile(const KernelTraits &kernel, int block, int items) const override {
    return std::int64_t{block} * items * depth.of(kernel);
  }

  std::int64_t tiles(const KernelTraits &kernel, std::int64_t n, int block, int items) const override {
    const layout::TileShape shape = shape_for(kernel, {}, items);
    std::int64_t count = 1;
    for (int which = 0; which < layout::tile_axes; ++which) {
      const std::int64_t extent = std::min(extents.at(which).of(kernel), std::max<std::int64_t>(n, 1));
      count *= ((extent - 1) / shape.extent(which, block / warp_size)) + 1;
      n /= extent;
    }
    return count * std::max<std::int64_t>(n, 1);
  }

  std::size_t shared_bytes(const KernelTraits &kernel, int block, int items) const override {
    return SharedTable::at(kernel, block, items);
  }

  Demand demand(const Workload &work, const Launch &launch) const override {
    const KernelTraits &kernel = work.kernel;
    const int items = launch.items_per_thread;
    const int warps = launch.block / warp_size;
    const layout::TileShape shape = shape_for(kernel, {}, items);
    const auto staged = static_cast<double>(shared_bytes(kernel, launch.block, items));
    Demand d = streaming_demand(work, launch, tiles(kernel, work.n, launch.block, items));
    Effort &each = d.each_tile = depth.of<double>(kernel) * step_effort(kernel, items);
    const int width = std::min(items, kernel.vector_width);
    each.accesses +=
        staged / launch.block / layout::copy_bytes * (ragged.of<bool>(kernel) ? kernel.vector_width : 1);
    each.lines += 2 * staged / warps / line_bytes;
    each.waits = 1;
    each.barriers = 2;
    d.cached_bytes = std::max((d.tiles * staged) - d.read_bytes, 0.0);
    const auto bytes = static_cast<double>(std::max<std::size_t>(kernel.written_bytes, 1));
    // A transpose reads in runs along y.
    const bool turns = halo_rows.of(kernel) == 0 && stacked.of(kernel) == 1;
    d.run_bytes = bytes * std::min(shape.extent(0, warps), turns ? shape.extent(1, warps) : 1 << 20) /
                  (ragged.of<bool>(kernel) ? 2 : 1);
    if (halo_rows.of(kernel) > 0) {
      // A tile at an edge computes its border again, element by element.
      const auto inner = [&](int which) {
        return std::max(1 - (2.0 * shape.extent(which, warps) / extents.at(which).of<double>(kernel)), 0.0);
      };
      d.partial_rows = std::ceil(halo_rows.of<double>(kernel) / 2 * depth.of<double>(kernel) *
                                 std::max(shape.extent(0, warps), shape.extent(1, warps)) / launch.block);
      d.partial_share = 1 - (inner(0) * inner(1));
    }
    each.shuffles = 1.0 * items / width;
    return d;
  }

  double held_bytes(const KernelTraits &kernel, int items) const override {
    return (items * static_cast<double>(kernel.written_bytes)) +
           (halo_rows.of<double>(kernel) * 4 * std::min(items, kernel.vector_width));
  }

  std::set<int> weighed_blocks(const Workload &, int) const override { return {64, 128, 256, 512}; }
  std::set<std::int64_t> weighed_grids(const Workload &work, int block, int items, int) const override {
    return {tiles(work.kernel, work.n, block, items)};
  }

  DeviceCode device_code(const Kernel &kernel, const KernelTraits &traits, int items) const override {
    const Tiling tiling = tiling_of(kernel);
    const layout::TileShape shape = shape_for(traits, tiling.tile, items);

    std::array<std::int64_t, layout::tile_axes> low{};
    std::array<std::int64_t, layout::tile_axes> high{};
    for (int which = 0; tiling.interior && which < layout::tile_axes; ++which)
      if (const int axis = shape.axis[which]; axis != layout::no_axis)
        std::tie(low.at(which), high.at(which)) =
            std::pair(tiling.interior->margins[axis].low, tiling.interior->margins[axis].high);
    DeviceCode code{.function = "by_tiles",
                    .constants = {{"rows", items / shape.thread[0]},
                                  {"width", shape.thread[0]},
                                  {"team", lanes.of<int>(traits)},
                                  {"ragged", ragged.of<bool>(traits)},
                                  tile_constant(shape),
                                  {"has_border", tiling.interior != nullptr},
                                  {"margins", fmt::format("Margins{{{{{}}}, {{{}}}}}", fmt::join(low, ", "),
                                                          fmt::join(high, ", "))}},
                    .operands = box_operands(tiling.boxes, shape),
                    .reads_streams = false,
                    .takes_interior = tiling.interior != nullptr};
    // Left alone, the assembler unpacks a light stencil's bytes far ahead, and a third fewer blocks fit.
    constexpr int light_cost = 32;
    constexpr int light_registers = 80;
    if (tiling.interior && tiling.boxes.size() == 1 && shape.thread[0] == layout::copy_bytes &&
        shape.thread[1] > 4 && traits.element_cost <= light_cost)
      code.registers = light_registers;
    unsigned axes = 0;
    for (const int axis : shape.axis)
      axes |= axis == layout::no_axis ? 0 : 1U << axis;
    code.constants.push_back(harmless_constant(kernel, tiling.code, code, axes));
    return code;
  }

private:
  /// Those of a warp that lie along x.
  static constexpr Setting lanes{"tile_lanes", 1, warp_size};
  /// A tile's extent on z.
  static constexpr Setting depth{"tile_depth", 1, 64};
  /// The axis along which warps lie.
  static constexpr Setting stacked{"tile_stacked", 0, 1};
  static constexpr Setting halo_rows{"halo_rows"};
  /// Those of the space, on the tile's axes. It has a y if that is above 1 or if the warps lie along it.
  static constexpr std::array<Setting, layout::tile_axes> extents{{{"extent_x", 1, ir::max_elements},
                                                                   {"extent_y", 1, ir::max_elements},
                                                                   {"extent_z", 1, ir::max_elements}}};

  /// A tile that is no wider than this many lanes, or no taller than this many rows.
  static constexpr int thin = 8;

  /// What does not depend on the shape.
  struct Tiling {
    /// Only its axes are set.
    layout::TileShape tile;
    /// Null if the tile runs the map as it is.
    const MapBody::Interior *interior;
    const Code *code;
    std::vector<BoxedReads> boxes;
  };

  static layout::TileShape axes_for(llvm::ArrayRef<Read> reads, int rank) {
    layout::TileShape tile{{rank - 1, std::max(rank - 2, layout::no_axis), layout::no_axis}, {}, {}, 0};
    const auto *turned = llvm::find_if(reads, [&](const Read &read) {
      return read.access && read.access->axes() > 1U << (rank - 1) &&
             static_cast<int>(read.access->contiguous_axis().value_or(rank - 1)) != rank - 1;
    });
    if (turned != reads.end())
      tile.axis[1] = static_cast<int>(*turned->access->contiguous_axis());
    for (int axis = 0; axis < rank - 1; ++axis) {
      const layout::TileShape deeper{{tile.axis[0], tile.axis[1], axis}, {}, {}, 0};
      if (axis != tile.axis[1] && llvm::any_of(boxes_of(reads, deeper), [](const BoxedReads &each) {
            return each.box.first[2] != each.box.last[2];
          }))
        tile.axis[2] = axis;
    }
    return tile;
  }

  static Tiling tiling_of(const Kernel &kernel) {
    const MapBody &body = *kernel.as<MapBody>();
    const auto rank = static_cast<int>(coordinate_count(kernel));
    const auto tiling_for = [&](const MapBody::Interior *interior) {
      const Code *code = interior ? &interior->each.code : &body.each.code;
      const std::vector<Read> reads = reads_in(kernel, code);
      const layout::TileShape tile = axes_for(reads, rank);
      return Tiling{tile, interior, code, boxes_of(reads, tile)};
    };
    if (!body.interior)
      return tiling_for(nullptr);
    Tiling inner = tiling_for(&*body.interior);
    for (int axis = 0; axis < rank; ++axis)
      if (body.interior->margins[axis] != Margin() && !llvm::is_contained(inner.tile.axis, axis))
        return tiling_for(nullptr);
    return inner;
  }

  /// The border goes element by element, so a plain map is better where there is little else.
  static bool is_mostly_interior(const Tiling &tiling, const Shape &shape) {
    constexpr double least_share = 0.25;
    double share = 1;
    for (std::size_t axis = 0; tiling.interior && axis < shape.size(); ++axis) {
      const Margin &margin = tiling.interior->margins[axis];
      share *= static_cast<double>(std::max<std::int64_t>(shape[axis] - margin.low - margin.high, 0)) /
               static_cast<double>(shape[axis]);
    }
    // But it would also repeat a large window's code for each of a thread's items.
    constexpr std::size_t large_window = 64;
    return share >= least_share || llvm::any_of(tiling.boxes, [](const BoxedReads &each) {
             return each.reads.size() > large_window;
           });
  }

  static void size_items(KernelTraits &traits, const Tiling &tiling) {
    // Each item is a copy of the code.
    constexpr int most_instructions = 4096;
    constexpr int most_rows = 8;
    int width = traits.vector_width;
    traits.read_bytes = 0;
    for (const BoxedReads &each : tiling.boxes) {
      width = std::min(width, layout::copy_bytes / each.box.element_bytes);
      traits.read_bytes += each.box.spans[0] ? each.reads[0].bytes() : 0;
    }
    traits.element_cost = staged_cost(tiling.code);
    const auto affordable =
        static_cast<int>(std::bit_floor<unsigned>(std::max(most_instructions / traits.element_cost, 1)));
    traits.max_items = std::min({width * most_rows, affordable, traits.max_items});
    traits.vector_width = std::min(width, traits.max_items);
  }

  static void choose_shape(KernelTraits &traits, const Tiling &tiling, const Shape &shape, bool transposes) {
    constexpr int square_side = 64;
    const int width = traits.vector_width;
    for (int which = 0; which < layout::tile_axes; ++which)
      if (const int axis = tiling.tile.axis[which]; axis != layout::no_axis)
        extents.at(which).set(traits, shape[axis]);
    const bool has_z = tiling.tile.axis[2] != layout::no_axis;
    const bool lies_along_x = extents[1].of(traits) <= thin;
    int across = transposes || has_z ? std::clamp(square_side / width, thin, warp_size) : warp_size;
    // Narrower tiles are a little slower, unless wider ones would stick out far.
    const auto padded = [&](int count) {
      return static_cast<std::int64_t>(llvm::alignTo(shape.back(), count * width));
    };
    while (across > thin && 8 * padded(across) > 9 * padded(across / 2))
      across /= 2;
    if (shape.back() <= thin * width)
      across = thin / 2;
    lanes.set(traits, lies_along_x ? warp_size : across);
    stacked.set(traits, lies_along_x ? 0 : 1);
    depth.set(traits, has_z ? 8 : 1);
    ragged.set(traits, shape.size() > 1 && shape.back() % width != 0);
    for (const BoxedReads &each : tiling.boxes)
      halo_rows.set(traits,
                    std::max<std::int64_t>(halo_rows.of(traits), each.box.last[1] - each.box.first[1]));
    if (shape.size() == 1)
      traits.settings.erase(extents[1].name());
  }

  /// With the axes of `tile`.
  static layout::TileShape shape_for(const KernelTraits &traits, layout::TileShape tile, int items) {
    const int width = std::min(items, traits.vector_width);
    const int rows = items / width;
    const int across = lanes.of<int>(traits);
    const bool has_y = traits.settings.contains(extents[1].name());
    return {
        {tile.axis[0], tile.axis[1], tile.axis[2]},
        {across * width * (has_y ? 1 : rows), has_y ? warp_size / across * rows : 1, depth.of<int>(traits)},
        {width, has_y ? rows : 1, 1},
        stacked.of<int>(traits)};
  }
};

template const Description &description<TileSkeleton>();

} // namespace gridfold::analysis
