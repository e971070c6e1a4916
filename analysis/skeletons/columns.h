// What the folds and scans down columns share: their operand is contiguous along another axis than the one
// that they combine.
#pragma once

#include "analysis/skeletons/column_layout.h"
#include "analysis/skeletons/irregular.h"
#include "analysis/skeletons/operands.h"
#include "analysis/skeletons/parts.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>

namespace gridfold::analysis {

class ColumnSkeleton : public Description {
public:
  std::vector<Setting> settings() const override { return {row_length, columns, lanes}; }

  std::int64_t tile(const KernelTraits &kernel, int block, int items) const override {
    return std::int64_t{block} * std::min<std::int64_t>(items, row_length.of(kernel) * kernel.vector_width);
  }

  std::int64_t tiles(const KernelTraits &kernel, std::int64_t n, int block, int items) const override {
    const Strips cut(kernel, n, block, items);
    return cut.count * cut.tiles_down;
  }

  /// A thread's steps.
  std::int64_t serial_chunks(const KernelTraits &kernel, std::int64_t n,
                             const Launch &launch) const override {
    return Strips(kernel, n, launch.block, launch.items_per_thread).steps;
  }

  std::set<int> sweep_blocks(const Workload &work, int items) const override {
    std::set<int> blocks = Description::sweep_blocks(work, items);
    blocks.insert({even_block(work.kernel, 4), even_block(work.kernel, 8)});
    return blocks;
  }

  /// No more rows than there are.
  int useful_items(const KernelTraits &kernel) const override {
    return static_cast<int>(std::min<std::uint64_t>(std::bit_ceil(row_length.of<std::uint64_t>(kernel)),
                                                    kernel.max_items / kernel.vector_width)) *
           kernel.vector_width;
  }

  std::set<int> weighed_blocks(const Workload &work, int) const override {
    return {32, 64, 128, 256, 512, even_block(work.kernel, 4), even_block(work.kernel, 8)};
  }

protected:
  /// The threads across a strip, unless the columns are fewer, or short.
  static constexpr Setting lanes{"strip_lanes", warp_size, 1024};
  static constexpr int wide_strip = 4 * warp_size;

  /// As columns.cuh has them.
  struct Strips {
    Strips(const KernelTraits &kernel, std::int64_t n, int block, int items)
        : width(std::min(items, kernel.vector_width)),
          packs(std::max<std::int64_t>(n / row_length.of(kernel) / width, 1)),
          steps(((row_length.of(kernel) - 1) / (items / width)) + 1),
          shape(layout::column_block(packs, steps, block, lanes.of<int>(kernel))),
          count(((packs - 1) / shape.across) + 1), tiles_down(((steps - 1) / shape.down) + 1) {}

    int width;
    std::int64_t packs;
    std::int64_t steps;
    layout::ColumnBlock shape;
    std::int64_t count;
    std::int64_t tiles_down;
  };

  /// The number of them.
  static constexpr Setting columns{"extent_x", 1, ir::max_elements};

  static std::size_t column_bytes(const KernelTraits &kernel, int block, int items, bool scans) {
    const Strips cut(kernel, columns.of(kernel) * row_length.of(kernel), block, items);
    return layout::column_shared(cut.shape, static_cast<unsigned>(cut.width * kernel.accumulator_bytes),
                                 scans ? cut.tiles_down : 1)
        .bytes;
  }

  /// `packed` are the targets that go in packs across the columns.
  static Layouts lay_out_columns(const Problem &problem, Instance instance, llvm::ArrayRef<Target> packed) {
    constexpr std::size_t widest_accumulator = 64;
    constexpr std::size_t pack_accumulator_bytes = 32;
    constexpr std::size_t thread_bytes = 256;
    constexpr std::size_t most_rows = 32;
    const Kernel &kernel = problem.kernel;
    KernelTraits &traits = instance.traits;
    if (!runs_of<Rows>(kernel) || instance.n == 0 || traits.accumulator_bytes > widest_accumulator)
      return {};
    const Shape shape = problem.shape();
    const unsigned axis = grain_of(kernel);
    if (axis + 1 == shape.size() || shape[axis] == 1 || shape.back() > layout::max_chunks)
      return {};

    std::size_t width =
        std::bit_floor(std::max<std::size_t>(pack_accumulator_bytes / traits.accumulator_bytes, 1));
    traits.read_bytes = 0;
    for (const Read &run : runs_along(kernel, axis)) {
      width = std::min(width, layout::copy_bytes / run.bytes());
      traits.read_bytes += run.bytes();
    }
    for (const Target &target : packed)
      width = std::min(width, layout::copy_bytes / size_of(target.leaf.type()));
    // A pack must not reach into the next row.
    width = std::min(width, static_cast<std::size_t>(shape[axis] & -shape[axis]));
    const std::size_t fitting = std::bit_floor(thread_bytes / item_bytes(traits, kernel.as<ScanBody>()));
    traits.vector_width = static_cast<int>(width);
    traits.max_items = static_cast<int>(std::clamp(fitting, width, most_rows * width));
    count_rows(instance, shape);
    irregular::forget_strides(traits);
    columns.set(traits, row_count(shape));

    // Columns that fill the device need no groups down a block, whose shares seldom come out even.
    constexpr std::int64_t busy_threads = 512;
    const std::int64_t packs = row_count(shape) / traits.vector_width;
    Layouts layouts;
    for (const int across : {warp_size, wide_strip}) {
      if (across > warp_size && packs < across)
        continue;
      Instance &each = layouts.emplace_back(instance);
      lanes.set(each.traits, across);
      each.traits.layout = fmt::format("columns, {} for each thread, in strips of {} threads", width, across);
      each.variant = fmt::format("columns {} {}", width, across);
    }
    if (packs >= busy_threads * problem.device.sm_count)
      std::ranges::reverse(layouts);
    return layouts;
  }

  /// For each item. A scan keeps every accumulator, and a fold joins them as they come.
  static std::size_t item_bytes(const KernelTraits &kernel, bool scans) {
    return std::max({kernel.read_bytes, kernel.accumulator_bytes / (scans ? 1 : 2), std::size_t{1}});
  }

  /// As if each tile were one step down its strip.
  static Demand column_demand(const Workload &work, const Launch &launch, const Strips &cut,
                              std::int64_t tiles) {
    const KernelTraits &kernel = work.kernel;
    Demand d = streaming_demand(work, launch, tiles);
    d.warps = std::ceil(1.0 * cut.shape.across * cut.shape.down / warp_size);
    d.each_tile = step_effort(kernel, launch.items_per_thread);
    // A narrow strip's groups share a warp, and each has lines of its own.
    d.each_tile.lines = std::max(d.each_tile.lines, d.each_tile.accesses * warp_size / cut.shape.across);
    d.each_tile.barriers = std::log2(cut.shape.down);
    d.each_tile.shuffles =
        d.each_tile.barriers * cut.width * static_cast<double>(kernel.accumulator_bytes) / 4;
    if (cut.count > 1)
      d.run_bytes = static_cast<double>(std::max(kernel.read_bytes, kernel.written_bytes)) * cut.width *
                    cut.shape.across;
    return d;
  }

  static unsigned folded_axis(const Kernel &kernel) { return static_cast<unsigned>(kernel.space.rank()) - 1; }

  /// A block with so many groups. A few strips are made alike, so that the last is not nearly empty.
  static int even_block(const KernelTraits &kernel, std::int64_t groups) {
    constexpr std::int64_t many_strips = 8;
    const std::int64_t packs = columns.of(kernel) / kernel.vector_width;
    if (lanes.of(kernel) > warp_size)
      return lanes.of<int>(kernel);
    const std::int64_t strips = packs / warp_size;
    const std::int64_t across = strips == 0 || strips >= many_strips ? warp_size : ((packs - 1) / strips) + 1;
    return static_cast<int>(llvm::alignTo(groups * across, warp_size));
  }

  static DeviceCode column_code(std::string function, const Kernel &kernel, const KernelTraits &traits,
                                int items) {
    DeviceCode code{.function = std::move(function),
                    .constants = body_constants(kernel, traits, items, lanes.of<int>(traits)),
                    .operands = run_operands(runs_along(kernel, grain_of(kernel))),
                    .reads_streams = false,
                    .writes_streams = false};
    const bool has_strides = llvm::all_of(runs_along(kernel, grain_of(kernel)), [&](const Read &run) {
      return !run.load->guarded && run.access->is_affine_on(folded_axis(kernel));
    });
    code.constants.insert(code.constants.end(),
                          {{"lane_axis", static_cast<int>(grain_of(kernel))}, {"has_strides", has_strides}});
    return code;
  }

  static DeviceCode with_harmless(const Kernel &kernel, DeviceCode code) {
    code.constants.push_back(
        harmless_constant(kernel, element_code(kernel), code, 1U << folded_axis(kernel)));
    return code;
  }
};

} // namespace gridfold::analysis
