#include "analysis/skeletons/operands.h"

#include "analysis/device/occupancy.h"
#include "analysis/fusion/cost.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/DenseSet.h>

#include <bit>

namespace gridfold::analysis {
namespace {

using layout::no_axis;
using layout::tile_axes;

constexpr Setting fixed_bytes{"fixed_bytes"};
constexpr Setting warp_bytes{"warp_bytes"};

/// The box of one read alone.
std::optional<layout::Box> box_of(const Read &read, const layout::TileShape &tile) {
  const std::optional<unsigned> contiguous = read.access ? read.access->contiguous_axis() : std::nullopt;
  layout::Box box{static_cast<int>(read.bytes()), no_axis, false, {}, {}, {}, {}};
  for (int which = 0; contiguous && which < tile_axes; ++which) {
    const auto axis = static_cast<unsigned>(tile.axis[which]);
    for (const Access::Index &index : read.access->indices) {
      if (tile.axis[which] == no_axis || ((index.axes >> axis) & 1) == 0)
        continue;
      if (index.axis != axis || std::exchange(box.spans[which], true))
        return std::nullopt;
      box.first[which] = box.last[which] = box.anchor[which] = static_cast<int>(index.shift);
      if (axis == contiguous)
        std::tie(box.inner, box.descends) = std::pair(which, index.descends);
    }
  }
  return box.inner == no_axis ? std::nullopt : std::optional(box);
}

/// Widens a box to take in another, unless that is far from it.
bool take_in(layout::Box &box, const layout::Box &other) {
  constexpr std::int64_t widest_halo = 1024;
  layout::Box both = box;
  for (int which = 0; which < tile_axes; ++which) {
    both.first[which] = std::min(box.first[which], other.first[which]);
    both.last[which] = std::max(box.last[which], other.last[which]);
    if (std::int64_t{both.last[which]} - both.first[which] > widest_halo)
      return false;
  }
  box = both;
  return true;
}

DeviceCode::Operand operand_for(const Read &read, std::string type, Ref offset) {
  return {std::move(type), read.leaf(), offset, is_stream(*read.load) ? nullptr : read.access->count, {}};
}

} // namespace

std::vector<Read> reads_in(const Kernel &kernel, llvm::ArrayRef<const Code *> code) {
  std::vector<Read> reads;
  for (const ir::Load *load : loads_of(code))
    if (load->offset)
      reads.push_back({load, kernel.access_at(load->offset)});
  return reads;
}

unsigned coordinate_count(const Kernel &kernel) {
  return kernel.space.indexed ? static_cast<unsigned>(kernel.space.indexed->rank()) : 0;
}

std::vector<Read> runs_along(const Kernel &kernel, unsigned axis) {
  constexpr std::size_t most_runs = 6;
  if (!kernel.space.indexed)
    return {};
  std::vector<Read> runs = reads_in(kernel, element_code(kernel));
  std::erase_if(runs, [&](const Read &read) {
    return !read.access || is_stream(*read.load) || read.access->contiguous_axis() != axis;
  });
  return runs.size() <= most_runs ? runs : std::vector<Read>();
}

std::vector<DeviceCode::Operand> run_operands(llvm::ArrayRef<Read> runs) {
  std::vector<DeviceCode::Operand> operands;
  for (const Read &run : runs) {
    const bool descends = llvm::any_of(run.access->indices, [&](const Access::Index &index) {
      return index.axis == run.access->contiguous_axis() && index.descends;
    });
    const std::string type =
        fmt::format("Run<{}, width, {}, {}>", ir::name_of(run.leaf().type()), descends, run.load->guarded);
    operands.push_back(operand_for(run, type, run.load->offset));
    operands.back().reads.push_back({run.load, ""});
  }
  return operands;
}

unsigned grain_of(const Kernel &kernel) {
  if (!kernel.space.indexed)
    return static_cast<unsigned>(kernel.space.rank()) - 1;
  const unsigned last = coordinate_count(kernel) - 1;
  std::array<std::size_t, ir::max_rank> bytes{};
  // What ignores the last axis is read once for a row, and what depends on that alone serves all rows.
  const auto count = [&](const Access *access, const Leaf &leaf) {
    if (access && access->axes() > 1U << last && access->contiguous_axis())
      bytes.at(*access->contiguous_axis()) += size_of(leaf.type());
  };
  for (const Read &read : reads_in(kernel, element_code(kernel)))
    count(read.access, read.leaf());
  const Writes none;
  for (const Writes &each = each_of(kernel) ? *each_of(kernel) : none; const Target &target : each.targets) {
    if (target.offset)
      count(kernel.access_at(each.code.results[*target.offset]), target.leaf);
    else
      bytes.at(last) += size_of(target.leaf.type());
  }
  // A load across the grain costs more than a store does, which the L2 cache gathers.
  const auto *most = std::max_element(bytes.begin(), bytes.begin() + last);
  return last > 0 && *most > 0 && *most >= bytes.at(last) ? static_cast<unsigned>(most - bytes.begin())
                                                          : last;
}

std::vector<BoxedReads> boxes_of(llvm::ArrayRef<Read> reads, const layout::TileShape &tile) {
  constexpr std::size_t most_boxes = 16;
  unsigned tiled = 0;
  for (const int axis : tile.axis)
    tiled |= axis == no_axis ? 0 : 1U << axis;
  std::vector<BoxedReads> boxes;
  for (const Read &read : reads) {
    const std::optional<layout::Box> own = box_of(read, tile);
    if (!own)
      continue;
    const auto found = llvm::find_if(boxes, [&](BoxedReads &each) {
      const Read &first = each.reads.front();
      return first.leaf() == read.leaf() && first.access->is_shift_of(*read.access, tiled) &&
             take_in(each.box, *own);
    });
    if (found != boxes.end())
      found->reads.push_back(read);
    else if (boxes.size() < most_boxes)
      boxes.push_back({*own, {read}});
  }
  return boxes;
}

std::vector<DeviceCode::Operand> box_operands(llvm::ArrayRef<BoxedReads> boxes,
                                              const layout::TileShape &tile) {
  std::vector<DeviceCode::Operand> operands;
  for (const auto &[box, reads] : boxes) {
    const std::string type =
        fmt::format("Staged<{}, tile, layout::Box{{{}, {}, {}, {{{}}}, {{{}}}, {{{}}}, {{{}}}}}>",
                    ir::name_of(reads[0].leaf().type()), box.element_bytes, box.inner, box.descends,
                    fmt::join(box.spans, ", "), fmt::join(box.first, ", "), fmt::join(box.last, ", "),
                    fmt::join(box.anchor, ", "));
    operands.push_back(operand_for(reads[0], type, reads[0].access->unguarded));
    for (const Read &read : reads) {
      const layout::Box own = *box_of(read, tile);
      operands.back().reads.push_back(
          {read.load, fmt::format(", {}, {}, {}", own.first[0] - box.start(0), own.first[1] - box.start(1),
                                  own.first[2] - box.start(2))});
    }
  }
  return operands;
}

DeviceCode::Constant tile_constant(const layout::TileShape &tile) {
  return {"tile", fmt::format("layout::TileShape{{{{{}}}, {{{}}}, {{{}}}, {}}}", fmt::join(tile.axis, ", "),
                              fmt::join(tile.warp, ", "), fmt::join(tile.thread, ", "), tile.stacked)};
}

std::size_t boxes_bytes(llvm::ArrayRef<BoxedReads> boxes, const layout::TileShape &tile, int warps) {
  std::size_t bytes = 0;
  for (const BoxedReads &each : boxes) {
    // A box that could never fit must not overflow an `int`.
    constexpr std::int64_t too_many = 1 << 20;
    std::int64_t elements = 1;
    for (int which = 0; which < tile_axes; ++which)
      elements *= each.box.extent(which, tile, warps);
    bytes += elements > too_many ? too_many * warps : layout::box_pitch(each.box, tile, warps).bytes;
  }
  return bytes;
}

int staged_cost(llvm::ArrayRef<const Code *> code) {
  Refs roots;
  for (const Code *each : code)
    roots.append(each->roots());
  int cost = 0;
  for (Ref node :
       ir::postorder(roots, [](Ref each) { return each->as<ir::Load>() ? Refs() : each->operands; }))
    cost += own_cost(node, 0);
  return std::max(cost, 1);
}

DeviceCode::Constant harmless_constant(const Kernel &kernel, llvm::ArrayRef<const Code *> code,
                                       const DeviceCode &device, unsigned axes) {
  llvm::DenseSet<const ir::Load *> brought;
  for (const DeviceCode::Operand &operand : device.operands)
    for (const DeviceCode::Operand::Use &use : operand.reads)
      brought.insert(use.load);
  const auto is_safe = [&](const Read &read) {
    return brought.contains(read.load) || (device.reads_streams && is_stream(*read.load)) ||
           (read.access && (read.access->axes() & axes) == 0);
  };
  const Writes &each = *each_of(kernel);
  const auto is_packed = [&](const Target &target) {
    return target.offset ? each.code.results[*target.offset] == device.packed_offset : device.writes_streams;
  };
  const auto can_fail = [](const Code *part) {
    return part->fault || llvm::any_of(part->roots(), ir::has_loop);
  };
  return {"harmless", llvm::none_of(code, can_fail) && llvm::all_of(reads_in(kernel, code), is_safe) &&
                          llvm::all_of(each.targets, is_packed)};
}

std::vector<Setting> SharedTable::settings() {
  std::vector<Setting> all;
  for (int items = 1; items <= most_items; items *= 2)
    all.insert(all.end(), {fixed_bytes.for_items(items), warp_bytes.for_items(items)});
  return all;
}

void SharedTable::fill(KernelTraits &traits, llvm::function_ref<std::size_t(int warps, int items)> bytes) {
  for (int items = 1; items <= traits.max_items; items *= 2) {
    const auto within = [](std::size_t value) {
      return std::min(value, static_cast<std::size_t>(warp_bytes.most));
    };
    const std::size_t each = std::min(bytes(2, items) - bytes(1, items), bytes(1, items));
    warp_bytes.for_items(items).set(traits, within(each));
    fixed_bytes.for_items(items).set(traits, within(bytes(1, items) - each));
  }
}

std::size_t SharedTable::at(const KernelTraits &traits, int block, int items) {
  return static_cast<std::size_t>(fixed_bytes.for_items(items).of(traits) +
                                  (warp_bytes.for_items(items).of(traits) * (block / warp_size)));
}

} // namespace gridfold::analysis
