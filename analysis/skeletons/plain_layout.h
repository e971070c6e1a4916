// The geometry of the plain folds and scans. The planner and the kernels both compile this file.
#pragma once

namespace gridfold::layout {

/// A thread takes a piece of a row: 2 to this power of positions.
constexpr int piece_height = 8;
constexpr int piece_size = 1 << piece_height;

/// A row has fewer positions than 2 to this power.
constexpr int plain_row_height = 31;

/// The nodes that a thread keeps in local memory: those of a whole row or segment, or else of its piece.
constexpr int kept_nodes(bool spans_row) { return (spans_row ? plain_row_height : piece_height) + 1; }

/// For segments, level 0 is the elements, and each block of a further level has a piece of the level below.
constexpr int plain_levels = 4;

/// Where the posts of a level start, from level 1 on. That is at a warp's first lane.
constexpr unsigned first_post(unsigned size, int level) {
  constexpr unsigned last_lane = 31;
  unsigned first = 0;
  for (int lower = 1; lower < level; ++lower)
    first += ((size >> (lower * piece_height)) + last_lane) & ~last_lane;
  return first;
}

} // namespace gridfold::layout
