// Which of a kernel's loads a skeleton can move in packs, or stage in shared memory.
#pragma once

#include "analysis/skeletons/box_layout.h"
#include "analysis/skeletons/description.h"

namespace gridfold::analysis {

/// A load from an array of rank 1 or more.
struct Read {
  const ir::Load *load;
  /// Null if its indices are not known.
  const Access *access;

  Leaf leaf() const { return {load->array, load->leaf}; }
  std::size_t bytes() const { return size_of(leaf().type()); }
};

std::vector<Read> reads_in(const Kernel &kernel, llvm::ArrayRef<const Code *> code);

/// The number of the kernel's coordinates. It is 0 if it has none.
unsigned coordinate_count(const Kernel &kernel);

/// The loads that run along an axis, apart from streams. A thread holds a pack of each, so there are none if
/// there would be many.
std::vector<Read> runs_along(const Kernel &kernel, unsigned axis);
/// As runs.cuh has them.
std::vector<DeviceCode::Operand> run_operands(llvm::ArrayRef<Read> runs);

/// The axis along which most of what a kernel moves is contiguous. With no coordinates, that is its last.
unsigned grain_of(const Kernel &kernel);

/// The loads of one leaf that differ only by constant shifts within a tile.
struct BoxedReads {
  layout::Box box;
  std::vector<Read> reads;

  bool has_halo() const { return !std::ranges::equal(box.first, box.last); }
};

/// Those that a tile on these axes of the space can stage.
std::vector<BoxedReads> boxes_of(llvm::ArrayRef<Read> reads, const layout::TileShape &tile);
/// As boxes.cuh has them. The tile must be among the constants.
std::vector<DeviceCode::Operand> box_operands(llvm::ArrayRef<BoxedReads> boxes,
                                              const layout::TileShape &tile);
DeviceCode::Constant tile_constant(const layout::TileShape &tile);
std::size_t boxes_bytes(llvm::ArrayRef<BoxedReads> boxes, const layout::TileShape &tile, int warps);

/// The instructions in some code, without its arithmetic on indices. A box leaves none of that.
int staged_cost(llvm::ArrayRef<const Code *> code);

/// As skeletons/kernel.cuh has it, where slots may lie beyond the space on these axes.
DeviceCode::Constant harmless_constant(const Kernel &kernel, llvm::ArrayRef<const Code *> code,
                                       const DeviceCode &device, unsigned axes);

/// Shared memory that grows by the warp, for each number of items. Traits keep it as a table, since a sweep
/// stores those and no kernel.
class SharedTable {
public:
  static constexpr int most_items = 128;

  static std::vector<Setting> settings();
  /// Up to the traits' most items.
  static void fill(KernelTraits &traits, llvm::function_ref<std::size_t(int warps, int items)> bytes);
  static std::size_t at(const KernelTraits &traits, int block, int items);
};

} // namespace gridfold::analysis
