// The geometry of folds and scans down columns. As with layout.h, the planner and the kernels both compile
// this file.
#pragma once

namespace gridfold::layout {

/// A thread takes a pack of neighbouring columns, and a step of rows at a time. A block's threads lie
/// `across` a strip of packs, and in a power of two of groups `down` it. Any others idle.
struct ColumnBlock {
  int across;
  int down;
};

/// `lanes` threads across make accesses wide enough. There are more only if the columns are too short for the
/// rest.
constexpr ColumnBlock column_block(long long packs, long long steps, int block, int lanes) {
  const int least = packs < lanes ? static_cast<int>(packs) : lanes;
  int down = 1;
  while (2 * down * least <= block && down < steps)
    down *= 2;
  return {packs < block / down ? static_cast<int>(packs) : block / down, down};
}

/// Enough lines of a fold's board for the posts of a strip's blocks, and of each level above them.
constexpr long long column_lines(long long blocks) { return 2 * blocks; }

/// The bits in a number.
constexpr int height_of(long long count) {
  int height = 0;
  while (count >> height != 0)
    ++height;
  return height;
}

/// Byte offsets into a block's dynamic shared memory, after its ticket.
struct ColumnShared {
  /// A node for each thread's pack.
  unsigned groups;
  /// In a scan: the nodes before the tile, by height.
  unsigned earlier;
  unsigned bytes;
};

/// `tiles` is the number down a strip if it scans, and otherwise 1.
constexpr ColumnShared column_shared(ColumnBlock shape, unsigned pack_bytes, long long tiles) {
  constexpr unsigned groups = 16;
  const unsigned row = static_cast<unsigned>(shape.across) * pack_bytes;
  const unsigned earlier = groups + (static_cast<unsigned>(shape.down) * row);
  return {groups, earlier, earlier + (static_cast<unsigned>(height_of(tiles - 1)) * row)};
}

} // namespace gridfold::layout
