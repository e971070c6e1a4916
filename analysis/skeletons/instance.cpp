#include "analysis/skeletons/instance.h"

#include "analysis/device/occupancy.h"
#include "analysis/skeletons/geometry.h"
#include "analysis/skeletons/layout.h"
#include "ir/walk.h"
#include "support/digest.h"
#include "support/text.h"

#include <bit>

namespace gridfold::analysis {
namespace {

using layout::warp_size;

/// A table pays only if the elements are this many times its entries; or if it is large, on each SM.
constexpr std::int64_t table_reuse = 4;
/// The warps on each SM that keep its memory accesses going.
constexpr std::int64_t busy_warps = 16;
/// What finding an element's segment adds to it, in instructions.
constexpr int segment_cost = 12;
/// More items than this take a segmented kernel too many registers.
constexpr int max_segmented_items = 16;

/// Totalling ahead runs the fused producer twice, which a costlier one than this does not repay. It is an
/// estimate.
constexpr int max_repeated_cost = 64;

/// Prefetching is faster where a scan only reads and writes streams.
bool totals_ahead(const KernelTraits &kernel) {
  return kernel.skeleton == Skeleton::Scan && kernel.element_cost <= max_repeated_cost &&
         (kernel.counts || kernel.mark_bytes > 0 || kernel.read_bytes == 0 || kernel.written_bytes == 0);
}

/// Whether a kernel holds little but one running sum of `f32`, going forward, and what it was made from.
bool is_plain_sum(const Kernel &kernel) {
  constexpr int light_cost = 24;
  const auto holds_more = [](Ref node) {
    const auto *parameter = node->as<ir::Parameter>();
    return node->as<ir::Load>() || (parameter && parameter->index == accumulator_parameter(Side::First, 0));
  };
  const KernelTraits &traits = kernel.traits;
  return kernel.nesting.has_sums() &&
         std::max(traits.accumulator_bytes, traits.reduction_bytes) == sizeof(float) && !kernel.reversed &&
         traits.element_cost + traits.output_cost <= light_cost &&
         llvm::none_of(ir::scalar_nodes(kernel.each.code.roots()), holds_more);
}

void lay_out_table(Instance &instance, const Kernel &kernel, std::int64_t entries,
                   const DeviceProfile &device) {
  KernelTraits &traits = instance.traits;
  const std::size_t bytes = static_cast<std::size_t>(entries) * traits.accumulator_bytes;
  const std::int64_t reuse = table_reuse * (bytes > small_table_bytes ? device.sm_count : 1);
  if (traits.locks) {
    traits.layout = "updates under locks";
  } else if (llvm::is_contained(kernel.atomics, Atomic::Store)) {
    traits.layout = "plain stores";
  } else if (entries > 0 && bytes <= device.smem_per_block_optin && instance.n >= reuse * entries) {
    traits.layout = "atomic updates, to a table in each block's shared memory";
    traits.table_bytes = bytes;
  } else {
    traits.layout = "atomic updates";
  }
}

void lay_out_segments(Instance &instance, const Kernel &kernel, std::int64_t segments) {
  KernelTraits &traits = instance.traits;
  traits.commutes = false;
  traits.element_cost += segment_cost;
  traits.combine_cost += 2;
  traits.max_items = std::min({traits.max_items, 4 * traits.vector_width, max_segmented_items});
  traits.layout = "segments, in one pass over all their elements";
  if (traits.skeleton == Skeleton::Fold) {
    traits.accumulator_bytes = sizeof(std::int64_t) + (2 * traits.accumulator_bytes);
    traits.mark_bytes = sizeof(std::uint32_t);
    if (segments >= std::numeric_limits<std::uint32_t>::max()) {
      traits.mark_bytes = sizeof(std::uint64_t);
      traits.layout += ", with 64-bit marks";
    }
    return;
  }
  // The flag that marks a segment's start follows the value, and is padded as the value's alignment wants.
  traits.accumulator_bytes += accumulator_alignment(kernel.accumulator);
  traits.mark_bytes = layout::scan_mark_bytes;
}

void lay_out_rows(Instance &instance, std::int64_t rows, std::int64_t length, const DeviceProfile &device) {
  KernelTraits &traits = instance.traits;
  traits.row_length = std::max<std::int64_t>(length, 1);
  instance.n = rows * traits.row_length;
  const std::int64_t packs = (length + traits.vector_width - 1) / traits.vector_width;
  // A team should be done in a few steps, unless there are rows enough to keep the device busy anyway.
  constexpr std::int64_t few_steps = 8;
  if (rows > 0 && packs > few_steps * warp_size &&
      (rows < busy_warps * device.sm_count || length > layout::max_chunks)) {
    traits.layout = "blocks for each row";
    return;
  }
  traits.skeleton = Skeleton::Rows;
  traits.row_threads =
      static_cast<int>(std::bit_ceil<std::uint64_t>(std::min<std::int64_t>((packs + 1) / 2, warp_size)));
  traits.layout = count_of(traits.row_threads, "thread") + " for each row";
}

} // namespace

ShapeOf shapes_from(const ir::Shapes &shapes) {
  return [&shapes](Ref array) {
    Shape shape = shapes.of(array);
    for (std::int64_t &extent : shape)
      extent = std::max<std::int64_t>(extent, 0);
    return shape;
  };
}

ShapeOf uniform_shapes(std::int64_t n, llvm::ArrayRef<Kernel> kernels) {
  return [n, kernels](Ref array) {
    const bool spans_vector = array->rank() == 1 && llvm::none_of(kernels, [&](const Kernel &kernel) {
                                return kernel.offsets == array && kernel.domain->rank() > 1;
                              });
    Shape shape(array->rank(), 1);
    if (!shape.empty())
      shape.back() = spans_vector ? n : std::min<std::int64_t>(n, 1024);
    if (shape.size() > 1)
      shape.front() = n / shape.back();
    return shape;
  };
}

std::optional<int> register_budget(const Kernel &kernel, const KernelTraits &traits, int items) {
  const bool is_scan = traits.skeleton == Skeleton::Scan;
  const bool is_fold = traits.skeleton == Skeleton::Fold && !kernel.offsets;
  if (!is_plain_sum(kernel) || (!is_scan && !is_fold))
    return std::nullopt;
  // A thread has its items, as many again for their segments, and the skeleton's own values.
  constexpr int own_registers = 24;
  const std::size_t item_bytes = std::max(traits.read_bytes, kernel.traits.accumulator_bytes);
  const int held = items * static_cast<int>(item_bytes) / 4 * (kernel.offsets ? 2 : 1);
  constexpr int least_scan = 56;
  constexpr int least_fold = 40;
  return std::clamp(own_registers + held, is_scan ? least_scan : least_fold, max_thread_registers);
}

Instance instantiate(const Kernel &kernel, const ShapeOf &shape_of, const DeviceProfile &device) {
  const Shape shape = shape_of(kernel.domain);
  Instance instance{kernel.traits, ir::element_count(shape)};
  if (kernel.updated)
    lay_out_table(instance, kernel, ir::element_count(shape_of(kernel.updated)), device);
  if (kernel.has_segments()) {
    const std::int64_t rows = ir::element_count({shape.begin(), shape.end() - 1});
    if (kernel.offsets) {
      const std::int64_t segments =
          ir::element_count({rows, std::max<std::int64_t>(shape_of(kernel.offsets)[0] - 1, 0)});
      lay_out_segments(instance, kernel, segments);
      instance.n = std::max(instance.n, segments);
    } else {
      lay_out_rows(instance, rows, shape.back(), device);
    }
  }
  KernelTraits &traits = instance.traits;
  traits.least_block = least_block(traits.skeleton);
  traits.totals_ahead = totals_ahead(traits);
  // Each layout is other code, with a fastest launch of its own.
  if (!traits.layout.empty()) {
    const std::string variant = std::to_string(traits.row_threads) + (traits.table_bytes > 0 ? " table" : "");
    traits.fingerprint = digest({traits.fingerprint, gridfold::name_of(traits.skeleton), variant})
                             .substr(0, traits.fingerprint.size());
  }
  return instance;
}

} // namespace gridfold::analysis
