#pragma once

#include <gridfold/export.h>

#include <cstddef>
#include <string_view>
#include <vector>

namespace gridfold {

/// What a compiled kernel uses.
struct Resources {
  int registers = 0;
  std::size_t static_smem = 0;
  /// Local memory for each thread: spilled registers, and arrays that are indexed at run time.
  std::size_t local_bytes = 0;
  /// The hardware barriers that a block takes.
  int barriers = 1;

  bool operator==(const Resources &) const = default;
};

/// A resource that caps the blocks on an SM.
enum class Limiter { Warps, Registers, SharedMemory, Blocks, Barriers };

/// "warps", "registers", "shared_memory", "blocks" or "barriers".
GRIDFOLD_API std::string_view name_of(Limiter limiter);

struct Occupancy {
  /// The blocks that one SM holds at once; 0 if the launch cannot run.
  int active_blocks = 0;
  /// Resident warps over the SM's capacity, from 0 to 1.
  double fraction = 0;
  /// Every resource that binds. They often tie.
  std::vector<Limiter> limiters;

  bool operator==(const Occupancy &) const = default;
};

/// The answer of the optimal-block-size query. Both are 0 when nothing fits.
struct BestBlock {
  /// The largest of the block sizes that reach the highest occupancy.
  int block = 0;
  /// The grid that fills the device with blocks of that size.
  int min_grid = 0;

  bool operator==(const BestBlock &) const = default;
};

} // namespace gridfold
