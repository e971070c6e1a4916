#pragma once

#include <gridfold/support/export.h>

#include <cstddef>
#include <optional>
#include <string>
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

/// How to split an SM's on-chip memory, where no carve-out is set.
enum class CachePreference { None, Shared, L1, Equal };

struct KernelAttributes {
  Resources resources;
  /// The `__constant__` data of the kernel's module.
  std::size_t constant_bytes = 0;
  /// The largest block that its registers and its launch bounds allow.
  int max_threads = 0;
  /// The one block size that it can have, from PTX's `.reqntid`; or 0. It is not known for a borrowed
  /// function.
  int required_threads = 0;
  /// The architectures of its PTX and of its machine code, as in 90. They are 0 for bare figures.
  int ptx_version = 0;
  int binary_version = 0;
  /// Whether the driver says that it was compiled with `-Xptxas -dlcm=ca`. It is false on a profile.
  bool cache_mode_ca = false;
  std::size_t max_dynamic_smem = 0;
  /// The preferred share of shared memory in the L1 cache, in percent; -1 leaves it to the driver.
  int carve_out = -1;
  /// The driver does not report this, so it is the last one that was set through gridfold.
  CachePreference cache_preference = CachePreference::None;

  bool operator==(const KernelAttributes &) const = default;
};

/// What caps the blocks on an SM. BlockSize stands for a block that the kernel's launch bounds rule out.
/// Later releases may add more.
enum class Limiter { Warps, Registers, SharedMemory, Blocks, Barriers, BlockSize };

/// "warps", "registers", "shared_memory", "blocks", "barriers" or "block_size".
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

/// Registers for each thread, and bytes of shared memory for each block.
struct Margin {
  int registers = 0;
  std::size_t smem = 0;

  bool operator==(const Margin &) const = default;
};

/// The whole account of one block size.
struct Residency {
  struct Limit {
    Limiter limiter;
    /// The blocks on an SM that this alone would allow.
    int blocks;

    bool operator==(const Limit &) const = default;
  };

  Occupancy occupancy;
  /// The blocks that the whole device holds at once.
  int device_blocks = 0;
  /// As allocated, so rounded up. The shared memory is static, dynamic and the driver's own; it is 0 if a
  /// block asks for more than an SM has.
  int registers_per_block = 0;
  std::size_t smem_per_block = 0;
  /// Each resource that the kernel uses at all.
  std::vector<Limit> limits;
  /// How much more the kernel can take before an SM holds fewer blocks.
  Margin headroom;
  /// How much it must shed for an SM to hold one more. Empty if no saving would do that.
  std::optional<Margin> next_step;
  /// Why no block fits, in a sentence. Empty if one does.
  std::string why_not;

  bool operator==(const Residency &) const = default;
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
