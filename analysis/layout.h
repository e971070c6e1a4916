// The geometry of each skeleton: its tiles, its shared memory and its scratch in device memory.
// The planner and the kernels both compile this file, so what is planned is what is used. It includes
// nothing.
#pragma once

namespace gridfold::layout {

constexpr int warp_size = 32;

/// A block's number in order of arrival, and the tag of this launch.
constexpr unsigned ticket_bytes = 8;

// An accumulator's size is a multiple of 4 and of its alignment, which is at most 8.

/// Byte offsets into a fold's dynamic shared memory.
struct FoldShared {
  unsigned ticket;
  unsigned warp_totals;
  unsigned bytes;
};

constexpr FoldShared fold_shared(int block, unsigned accumulator_bytes) {
  const auto warps = static_cast<unsigned>(block / warp_size);
  return {0, ticket_bytes, ticket_bytes + (warps * accumulator_bytes)};
}

/// The warps of a scan's block that hold elements. The one left over looks back.
constexpr int scan_workers(int block) { return (block / warp_size) - 1; }

/// Byte offsets into a scan's dynamic shared memory.
struct ScanShared {
  unsigned ticket;
  unsigned carry;
  unsigned warp_totals;
  unsigned totals_ahead;
  /// Each warp's part of the folds that the kernel does on the side.
  unsigned reductions;
  unsigned bytes;
};

constexpr ScanShared scan_shared(int block, unsigned accumulator_bytes, unsigned reduction_bytes) {
  const auto workers = static_cast<unsigned>(scan_workers(block));
  const unsigned carry = ticket_bytes + ((workers * reduction_bytes + 7) / 8 * 8);
  const unsigned warp_totals = carry + accumulator_bytes;
  const unsigned totals_ahead = warp_totals + (workers * accumulator_bytes);
  return {0, carry, warp_totals, totals_ahead, ticket_bytes, totals_ahead + (workers * accumulator_bytes)};
}

/// A block that shares a row has two totals for each warp, and uses them in turn.
constexpr unsigned rows_shared_bytes(int block, unsigned accumulator_bytes) {
  return 2 * static_cast<unsigned>(block / warp_size) * accumulator_bytes;
}

// A segmented kernel marks its tile's segments after the skeleton's own shared memory. There is a mark for
// each element, and a line more for the far edge.
constexpr unsigned fold_mark_bytes = 4;
constexpr unsigned scan_mark_bytes = 1;
constexpr unsigned mark_line_bytes = 16;

constexpr unsigned marks_offset(unsigned own_bytes) {
  return (own_bytes + mark_line_bytes - 1) / mark_line_bytes * mark_line_bytes;
}

/// What a scan's scratch holds for each tile beside its total: the segment at its edge.
constexpr unsigned edge_bytes = 16;

/// The 32-bit locks that make up the scratch of a permute that needs them.
constexpr unsigned lock_count = 1 << 14;

// Scratch is 64-bit words: a ticket counter alone on its cache line, then slots that each hold one
// accumulator. A word of a slot carries 32 bits of the value.

constexpr long long counter_words = 16;

constexpr long long scratch_bytes(long long slots, unsigned accumulator_bytes) {
  return 8 * (counter_words + slots * (accumulator_bytes / 4));
}

/// A scan looks back over groups of this many tiles, one for each lane.
constexpr int group_tiles = warp_size;

/// Where each run of a scan's slots starts. The tile totals start at 0.
struct ScanSlots {
  long long group_totals;
  long long group_prefixes;
  long long count;
};

constexpr ScanSlots scan_slots(long long tiles) {
  const long long groups = tiles / group_tiles;
  return {tiles, tiles + groups, tiles + (2 * groups)};
}

/// The slots for folding a value from each tile, as a tree with a group at each fork. They follow a scan's
/// own.
constexpr long long tree_slots(long long tiles) {
  long long slots = 0;
  for (; tiles > 1; tiles = (tiles + group_tiles - 1) / group_tiles)
    slots += tiles;
  return slots;
}

} // namespace gridfold::layout
