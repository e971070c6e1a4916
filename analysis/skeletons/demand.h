// What a launch asks of the device, as its skeleton counts that. analysis/launch/speed_model.cpp turns it
// into a time.
#pragma once

namespace gridfold::analysis {

/// A line of the L1 cache, and the least that moves between that and the L2 cache.
constexpr double line_bytes = 128;
constexpr double sector_bytes = 32;

/// What one thread does.
struct Effort {
  /// The program's own instructions.
  double own = 0;
  /// Its slots for elements, full or not, and the loads and stores that move them.
  double items = 0;
  double accesses = 0;
  /// In words.
  double shuffles = 0;
  double barriers = 0;
  /// The trips to memory that it waits for, one after another; and those to other blocks.
  double waits = 0;
  double meetings = 0;
  /// The cycles for which its warp holds the L1 cache or shared memory.
  double lines = 0;
};

struct Demand {
  /// Those that do not end at once, and the pieces of work that they share.
  double blocks = 1;
  double tiles = 1;
  /// Those that have elements in a tile.
  double warps = 1;

  Effort each_tile = {};
  Effort each_block = {};
  /// The meetings after the last tile, which only a few blocks attend.
  double last_meetings = 0;
  /// A chunk that is not full goes row by row. This is its rows, and the share of the tiles that have one.
  double partial_rows = 0;
  double partial_share = 0;

  /// In all: what comes from device memory, what goes there, and what is read again from the L2 cache.
  double read_bytes = 0;
  double written_bytes = 0;
  double cached_bytes = 0;
  /// The stores that reach the L2 cache as parts of sectors.
  double piecemeal = 0;
  /// How many bytes lie together in a tile's part of an array. It is 0 if all do.
  double run_bytes = 0;
  /// What a thread holds of its elements at once.
  double held_bytes = 0;

  /// The atomics in device memory, and the most of those on one address.
  double atomics = 0;
  double queued = 0;
};

} // namespace gridfold::analysis
