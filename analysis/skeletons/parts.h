// What the skeletons' descriptions are made from.
#pragma once

#include "analysis/device/occupancy.h"
#include "analysis/skeletons/description.h"
#include "analysis/skeletons/layout.h"
#include "ir/host_array.h"

namespace gridfold::analysis {

static_assert(warp_size == layout::warp_size);

/// Shuffles move whole words, so it is at least 4.
std::size_t accumulator_alignment(std::span<const Primitive> leaves);
/// The size of a struct of these leaves, from widest to narrowest, so that only its end is padded.
std::size_t accumulator_bytes(std::span<const Primitive> leaves);

/// What is true of a kernel under any skeleton.
KernelTraits basic_traits(const Kernel &kernel, const Streams &streams);

/// The bounds on a thread's items.
struct ItemLimits {
  std::size_t access_bytes = 16;
  /// The ordered fold of a chunk needs a lane for each row of accesses; more than this gains nothing.
  std::size_t most_rows = 16;
  std::size_t most_items = std::numeric_limits<std::size_t>::max();
  /// What a thread holds for each item, if that is more than it reads.
  std::size_t held_bytes = 1;
};

/// Sets `vector_width` and `max_items`.
void limit_items(KernelTraits &traits, const Kernel &kernel, const Streams &streams,
                 const ItemLimits &limits);

/// The constants that describe a kernel's operator, and all those that kernel.cuh lists. A `team` of 0 is
/// none.
std::vector<DeviceCode::Constant> operator_constants(const Kernel &kernel);
std::vector<DeviceCode::Constant> body_constants(const Kernel &kernel, const KernelTraits &traits, int items,
                                                 int team);

/// What it reads in packs for each element that comes from the caches, since other rows read it too.
constexpr Setting broadcast_bytes{"broadcast_bytes"};
void count_broadcasts(KernelTraits &traits, const Kernel &kernel);

/// Whether a pack can reach beyond a row of the coordinates, or of a fold or a scan.
constexpr Setting ragged = Setting::flag("ragged");

/// In a smaller team, few ragged packs have a neighbour to share an aligned access with.
constexpr int least_shifting_team = 8;

/// For a skeleton that is built on chunk.cuh.
DeviceCode chunk_code(std::string function, const Kernel &kernel, const KernelTraits &traits, int items,
                      int team = 0);

/// The registers that a light kernel of one running sum of streams of `f32` is held to, but no fewer than
/// `least`. Left alone, the assembler takes a few more and loses a resident block, or delays a load to save a
/// few. Any other kernel's need is too hard to tell.
std::optional<int> register_budget(const Kernel &kernel, int items, int least);

/// The scratch for so many accumulators that blocks post.
std::size_t board_bytes(const KernelTraits &kernel, std::int64_t slots);

// What a launch asks of the device.

/// The shuffles that take a value across a warp.
constexpr double warp_steps = 5;

/// Its blocks, its tiles, and the traffic of its streams.
Demand streaming_demand(const Workload &work, const Launch &launch, std::int64_t tiles);
/// For loading so many items in packs, and computing and storing them.
Effort step_effort(const KernelTraits &kernel, int items);
/// The registers that so many loaded items take, in bytes.
double loaded_bytes(const KernelTraits &kernel, int items, std::size_t item_bytes);
/// So many of them in turn.
Effort operator*(double count, const Effort &effort);
/// Adds shuffles of the accumulator, each with a use of the operator.
void add_shuffles(Effort &effort, const KernelTraits &kernel, double count);
/// The packs in so many items.
inline int packs_in(const KernelTraits &kernel, int items) {
  return std::max(items / kernel.vector_width, 1);
}
/// The rows of packs that are left over from whole chunks.
double partial_rows(const KernelTraits &kernel, std::int64_t length, int items);

// Rows, in any skeleton.

constexpr Setting row_length{"row_length", 1, ir::max_elements};

/// The product of all extents but the last.
std::int64_t row_count(const Shape &shape);
/// An empty row counts as one element, since it has a result.
void count_rows(Instance &instance, const Shape &shape);
/// For a fold or a scan whose rows, if it has any, each get tiles of their own.
void give_rows_blocks(const Problem &problem, Instance &instance);
/// Their number, from a workload. It is 1 if there are no rows.
std::int64_t rows_in(const KernelTraits &kernel, std::int64_t n);

// Segments, in a fold or a scan.

/// The shared memory that marks them, for each element of a tile.
constexpr Setting mark_bytes{"mark_bytes"};

/// Adapts an instance to them, and returns their number.
std::int64_t count_segments(const Problem &problem, Instance &instance);
/// A block's shared memory, with the marks of its tile after its own.
std::size_t with_marks(const KernelTraits &kernel, std::size_t own_bytes, std::int64_t tile);

/// Which tiles a fold can take as all pairs, if its extents suit. In either, no read spans every axis.
struct PairTiles {
  /// On its last three axes, and on its last two.
  bool deep = false;
  bool flat = false;

  auto operator<=>(const PairTiles &) const = default;
};

PairTiles pair_tiles(const Kernel &kernel);

} // namespace gridfold::analysis
