// A fold whose operands each ignore one of the result's axes, tiled in shared memory and registers.
#include "analysis/skeletons/entry.h"
#include "analysis/skeletons/irregular.h"
#include "analysis/skeletons/operands.h"
#include "analysis/skeletons/parts.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>

namespace gridfold::analysis {

class PairsSkeleton final : public Description {
public:
  std::string_view name() const override { return "pairs"; }
  Skeleton family() const override { return Skeleton::Rows; }

  std::vector<Setting> settings() const override {
    std::vector<Setting> all = SharedTable::settings();
    all.insert(all.end(), {row_length, lanes, columns, rows, stage});
    return all;
  }

  Layouts lay_out(const Problem &problem, Instance instance) const override {
    const Kernel &kernel = problem.kernel;
    const PairTiles possible = pair_tiles(kernel);
    if (possible == PairTiles{} || instance.n == 0)
      return {};
    const Shape shape = problem.shape();
    // The form decides how such a sum rounds, so a piece takes that of the single run.
    const bool is_piece = kernel.space.piece && may_contract(kernel);
    const std::optional<bool> has_y = choose_form(possible, is_piece ? whole_shape(problem) : shape);
    if (!has_y)
      return {};

    KernelTraits &traits = instance.traits;
    const std::int64_t across = shape[shape.size() - 2];
    row_length.set(traits, shape.back());
    columns.set(traits, across);
    rows.set(traits, *has_y ? shape[shape.size() - 3] : 0);
    lanes.set(traits, !*has_y ? warp_size : (across <= narrow_lanes * widest ? narrow_lanes : wide_lanes));
    traits.read_bytes = 0;
    irregular::forget_strides(traits);
    size_items(traits, *kernel.as<FoldBody>(), *has_y);
    const std::vector<BoxedReads> boxes = boxes_in(kernel, shape_for(kernel, traits, 1));
    choose_stage(traits, boxes, problem.device);
    Layouts layouts;
    const auto offer = [&](int lane_count, int length) {
      Instance own = with_tile(instance, kernel, boxes, lane_count, length);
      if (SharedTable::at(own.traits, warp_size, traits.vector_width) <= problem.device.smem_per_block)
        layouts.push_back(std::move(own));
    };
    if (!boxes.empty())
      offer(lanes.of<int>(traits), stage.of<int>(traits));
    if (!layouts.empty() && *has_y && stage.of(traits) > usual_stage)
      offer(lanes.of<int>(traits), usual_stage);
    if (!layouts.empty() && lanes.of(traits) == wide_lanes && across < 2 * wide_lanes * widest)
      offer(narrow_lanes, stage.of<int>(traits));
    return layouts;
  }

  std::int64_t tile(const KernelTraits &kernel, int block, int items) const override {
    return std::int64_t{rows.of(kernel) > 0 ? block : warp_size} * items * row_length.of(kernel);
  }

  std::int64_t tiles(const KernelTraits &kernel, std::int64_t n, int block, int items) const override {
    const int across = lanes.of<int>(kernel) * std::min(items, kernel.vector_width);
    const std::int64_t height = std::max<std::int64_t>(rows.of(kernel), 1);
    const std::int64_t batches =
        std::max<std::int64_t>(n / row_length.of(kernel) / columns.of(kernel) / height, 1);
    const int down = std::max(block * items / across, 1);
    return batches * (((columns.of(kernel) - 1) / across) + 1) * (((height - 1) / down) + 1);
  }

  std::size_t shared_bytes(const KernelTraits &kernel, int block, int items) const override {
    return SharedTable::at(kernel, block, items);
  }

  Demand demand(const Workload &work, const Launch &launch) const override {
    const KernelTraits &kernel = work.kernel;
    const int items = launch.items_per_thread;
    const int width = std::min(items, kernel.vector_width);
    const bool has_y = rows.of(kernel) > 0;
    Demand d = streaming_demand(work, launch, tiles(kernel, work.n, launch.block, items));
    std::int64_t own_stages = ((row_length.of(kernel) - 1) / stage.of(kernel)) + 1;
    if (!has_y) {
      // A power of two of warps each take a power of two of them.
      const int height = layout::share_height(own_stages, std::bit_floor<unsigned>(launch.block / warp_size));
      d.warps = static_cast<double>(((own_stages - 1) >> height) + 1);
      own_stages = std::min(own_stages, std::int64_t{1} << height);
    }
    const auto stages = static_cast<double>(own_stages);
    const double length = has_y ? row_length.of<double>(kernel)
                                : std::min(stages * stage.of<double>(kernel), row_length.of<double>(kernel));
    const double staged = static_cast<double>(shared_bytes(kernel, launch.block, items)) / 2;
    // For each step down z, a thread reads an operand for each of its columns and each of its rows.
    const double operand_bytes =
        static_cast<double>(kernel.read_bytes) * (has_y ? (width + (1.0 * items / width)) / 2 : 1);
    d.each_tile = {.own = length * items * (kernel.element_cost + kernel.combine_cost),
                   .items = length * items,
                   .accesses = stages * staged / launch.block / layout::copy_bytes,
                   .shuffles = length * operand_bytes / layout::copy_bytes,
                   .barriers = has_y ? stages : std::log2(2 * d.warps),
                   .waits = stages,
                   .lines = (length * operand_bytes / 8) + (stages * staged / d.warps / line_bytes)};
    d.read_bytes = 0;
    d.written_bytes = static_cast<double>(work.n) / row_length.of<double>(kernel) *
                      static_cast<double>(kernel.accumulator_bytes);
    d.cached_bytes = d.tiles * stages * staged;
    return d;
  }

  /// Each result twice, and an operand for each.
  double held_bytes(const KernelTraits &kernel, int items) const override {
    return (items * 2.0 * static_cast<double>(kernel.accumulator_bytes)) +
           (std::sqrt(items) * 4 * static_cast<double>(kernel.read_bytes));
  }

  std::set<int> weighed_blocks(const Workload &, int) const override { return {64, 128, 256, 512, 1024}; }
  std::set<std::int64_t> weighed_grids(const Workload &work, int block, int items, int) const override {
    return {tiles(work.kernel, work.n, block, items)};
  }

  DeviceCode device_code(const Kernel &kernel, const KernelTraits &traits, int items) const override {
    const FoldBody &body = *kernel.as<FoldBody>();
    const layout::TileShape shape = shape_for(kernel, traits, items);
    DeviceCode code{.function = "by_pairs",
                    .constants = body_constants(kernel, traits, items, lanes.of<int>(traits)),
                    .operands = box_operands(boxes_in(kernel, shape), shape),
                    .reads_streams = false,
                    .packs_totals = true,
                    .contracts = may_contract(kernel)};
    // It would take just too many for two blocks to fit.
    constexpr int contracted_registers = 128;
    if (code.contracts && rows.of(traits) > 0)
      code.registers = contracted_registers;
    add_fixed_operands(code, kernel, items);
    // Results beyond the last repeat its coordinates, so only z can be out of range.
    const DeviceCode::Constant harmless =
        harmless_constant(kernel, {&body.element, &body.op.combine}, code, 1U << shape.axis[2]);
    // A contracted step is long enough to hide a turn at local memory.
    const std::size_t quick_bytes = code.contracts ? 0 : 128;
    const int step = code.contracts ? layout::contracted_step : shape.thread[2];
    const int quick = items * traits.accumulator_bytes <= quick_bytes ? 2 : 1;
    const int heights = length_class(traits) - std::countr_zero<unsigned>(step);
    code.constants.insert(code.constants.end(), {tile_constant(shape),
                                                 harmless,
                                                 {"contracts", code.contracts},
                                                 {"whole_parts", has_whole_parts(traits)},
                                                 {"quick_heights", quick},
                                                 {"slow_heights", std::max(heights - quick, 0)}});
    return code;
  }

private:
  /// Those of a warp that lie along x.
  static constexpr Setting lanes{"tile_lanes", 1, warp_size};
  /// The result's extents on x and on y. The second is 0 if the tile has no y.
  static constexpr Setting columns{"extent_x", 1, ir::max_elements};
  static constexpr Setting rows{"result_rows", 0, ir::max_elements};

  /// The part of z that is staged at a time.
  static constexpr Setting stage{"stage", 1, 4 * warp_size};

  static constexpr int narrow_lanes = 4;
  static constexpr int wide_lanes = 16;
  /// Of a thread's pack of results, and of the part of z that it takes at once.
  static constexpr int widest = 4;
  static constexpr int longest_part = 16;
  static constexpr int usual_stage = 32;

  static Instance with_tile(Instance instance, const Kernel &kernel, llvm::ArrayRef<BoxedReads> boxes,
                            int lane_count, int length) {
    KernelTraits &traits = instance.traits;
    lanes.set(traits, lane_count);
    stage.set(traits, length);
    const bool has_y = rows.of(traits) > 0;
    SharedTable::fill(traits, [&](int warps, int items) {
      const auto bytes = static_cast<int>(boxes_bytes(boxes, shape_for(kernel, traits, items), warps));
      return has_y
                 ? 2 * bytes
                 : warps * layout::pairs_warp_bytes(bytes, items, static_cast<int>(traits.accumulator_bytes));
    });
    traits.layout = fmt::format("all pairs, in stages of {} through shared memory; {}", length,
                                has_y ? fmt::format("{} lanes for each row of results", lane_count)
                                      : "warps share the folded axis");
    instance.variant = fmt::format("pairs {} {}", lane_count, length);
    instance.code = fmt::format("{} {}", length_class(traits), has_whole_parts(traits));
    return instance;
  }

  static Shape whole_shape(const Problem &problem) {
    const Space &space = problem.kernel.space;
    Shape shape = problem.shape();
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      if (space.domain->shape[axis] == space.piece->shape[0])
        shape[axis] = problem.shape_of(space.piece)[1];
    return shape;
  }

  /// Whether the tile has a y. It is empty if too few threads would have a pair.
  static std::optional<bool> choose_form(const PairTiles &possible, const Shape &shape) {
    constexpr std::int64_t least_side = 8;
    constexpr std::int64_t short_fold = 1024;
    const std::size_t z = shape.size() - 1;
    const auto has_results = [&](std::int64_t least) {
      return shape[z] <= short_fold || row_count(shape) >= least;
    };
    if (shape[z - 1] < least_side || shape[z] < 2 || shape[z] > layout::max_chunks)
      return std::nullopt;
    if (possible.deep && shape[z - 2] >= least_side && has_results(4096))
      return true;
    return possible.flat && shape[z] >= warp_size && has_results(1024) ? std::optional(false) : std::nullopt;
  }

  static void size_items(KernelTraits &traits, const FoldBody &body, bool has_y) {
    // A thread holds each result twice, beside its operands.
    constexpr std::size_t result_bytes = 128;
    constexpr int most_instructions = 256;
    std::size_t width = widest;
    for (const Target &target : body.once.targets)
      width = std::min(width, layout::copy_bytes / size_of(target.leaf.type()));
    traits.element_cost = staged_cost(&body.element);
    const std::size_t affordable =
        std::max(most_instructions / (traits.element_cost + traits.combine_cost), 1);
    const std::size_t most = std::bit_floor(std::min(result_bytes / traits.accumulator_bytes, affordable));
    traits.max_items = static_cast<int>(std::min(most, has_y ? 8 * width : width));
    traits.vector_width = std::min(static_cast<int>(width), traits.max_items);
  }

  /// Each stage costs a barrier, so a long fold takes long ones if the device has the room.
  static void choose_stage(KernelTraits &traits, llvm::ArrayRef<BoxedReads> boxes,
                           const DeviceProfile &device) {
    constexpr std::uint64_t usual = usual_stage;
    constexpr std::size_t room_for_each_byte = 20 << 10;
    for (const BoxedReads &each : boxes)
      traits.read_bytes += each.reads[0].bytes();
    const auto length = row_length.of<std::uint64_t>(traits);
    const bool is_long =
        length > 8 * usual && traits.read_bytes * room_for_each_byte <= device.smem_per_block_optin;
    stage.set(traits, rows.of(traits) == 0
                          ? 4 * warp_size
                          : std::clamp<std::uint64_t>(std::bit_ceil(length), 4, is_long ? 2 * usual : usual));
  }

  static bool has_whole_parts(const KernelTraits &traits) {
    return row_length.of(traits) % std::min(stage.of<int>(traits), longest_part) == 0;
  }

  /// z has at most 2 to this power of elements. A thread's stack is sized for that, in a few classes.
  static int length_class(const KernelTraits &traits) {
    for (const int height : {5, 11, 14, 18})
      if (row_length.of(traits) <= 1 << height)
        return height;
    return std::countr_zero<std::uint64_t>(layout::max_chunks);
  }

  static layout::TileShape shape_for(const Kernel &kernel, const KernelTraits &traits, int items) {
    const auto z = static_cast<int>(kernel.space.rank()) - 1;
    const bool has_y = rows.of(traits) > 0;
    // Each part ends in a turn at the stack, so it should be long, as far as NVRTC's time allows. With no y,
    // blocks are large, and must do with fewer registers.
    constexpr int part_instructions = 3072;
    const int most = has_y ? longest_part : longest_part / 2;
    const int width = std::min(items, traits.vector_width);
    const int across = lanes.of<int>(traits);
    const int affordable = part_instructions / (items * (traits.element_cost + traits.combine_cost + 1));
    const int part = std::clamp(static_cast<int>(std::bit_floor<unsigned>(affordable)), 2, most);
    return {{z - 1, has_y ? z - 2 : layout::no_axis, z},
            {across * width, warp_size / across * items / width, stage.of<int>(traits)},
            {width, items / width, std::min(part, stage.of<int>(traits))},
            has_y ? 1 : layout::no_axis};
  }

  /// As many as a few registers hold.
  static void add_fixed_operands(DeviceCode &code, const Kernel &kernel, int items) {
    std::size_t room = 64;
    for (const Read &read : reads_in(kernel, element_code(kernel))) {
      if (!read.access || read.access->axes() >> (kernel.space.rank() - 1) != 0 ||
          read.bytes() * items > room)
        continue;
      room -= read.bytes() * items;
      code.operands.push_back({fmt::format("Fixed<{}, width>", ir::name_of(read.leaf().type())),
                               read.leaf(),
                               read.load->offset,
                               nullptr,
                               {{read.load, ""}}});
    }
  }

  static std::vector<BoxedReads> boxes_in(const Kernel &kernel, const layout::TileShape &shape) {
    std::vector<BoxedReads> boxes = boxes_of(reads_in(kernel, element_code(kernel)), shape);
    std::erase_if(boxes, [](const BoxedReads &each) { return !each.box.spans[2]; });
    return boxes;
  }
};

template const Description &description<PairsSkeleton>();

} // namespace gridfold::analysis
