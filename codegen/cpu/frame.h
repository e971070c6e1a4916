// What the CPU's skeletons and a kernel's compiled code agree on. The code is a few *steps*, each of which
// does one thing for a strip of neighbouring elements. Values pass between steps in *columns*: one array for
// each leaf of an accumulator, whose entries are called slots.
#pragma once

#include "ir/node.h"

#include <array>
#include <atomic>
#include <cstdint>

namespace gridfold::codegen::cpu {

/// A loop that was given a fault's substitute might never end, so each round looks here.
struct Alarm {
  std::atomic<std::uint32_t> has_fault = 0;
  /// Once a loop has given up, values are nonsense, and so would their faults be.
  std::atomic<std::uint32_t> has_given_up = 0;
};

/// How many elements a filter has kept so far, and will have at the end of the chunk.
struct Tally {
  std::int64_t kept = 0;
  std::int64_t limit = 0;
};

/// One thread's view of a kernel.
struct Frame {
  /// A word for each of `Kernel::arguments`.
  const std::uint64_t *arguments = nullptr;
  char *const *columns = nullptr;
  Alarm *alarm = nullptr;
  /// A fault with no index gives -1.
  void (*note_fault)(Frame *frame, std::uint32_t code, std::int64_t index, std::int64_t extent) = nullptr;
  /// For the functions that the C library lacks, or cannot run on several threads.
  ir::Bits (*compute)(std::uint32_t op, std::uint32_t type, ir::Bits operand) = nullptr;

  // The formals of the strip's first element.
  std::int64_t position = 0;
  std::int64_t segment = 0;
  std::int64_t any = 0;
  std::int64_t end = 0;
  std::array<std::int64_t, ir::max_rank> coordinates = {};
  // How far apart neighbouring lanes are, if they do not lie along the last axis.
  std::int64_t position_step = 0;
  std::int64_t segment_step = 0;
  /// How far apart the positions of a Box's or a Band's strips are.
  std::int64_t strip_step = 0;

  /// A bit for each of the first arguments whose stores had better go past the cache.
  std::uint64_t streamed = 0;
  /// A step that reads little memory may fetch what comes next, from this position on.
  std::int64_t ahead = 0;
  /// Where each segment starts, and for each height in the tree, the slot that its node 0 would have.
  const std::int64_t *edges = nullptr;
  const std::int32_t *levels = nullptr;
  /// How many nodes come before some running sums, and for a `Rake`, how many slots apart they are.
  std::int64_t nodes = 0;
  std::int64_t node_step = 0;
  /// One for each leaf of a filter.
  Tally *tallies = nullptr;

  /// A load that is out of range reads the first, and a store whose condition fails goes to the second.
  std::uint64_t zero = 0;
  std::uint64_t dump = 0;
};

/// The last three are slots, and `count` is above 0.
using Step = void (*)(Frame *frame, std::int64_t count, std::int64_t first, std::int64_t second,
                      std::int64_t result);

/// Below, i runs up to the count.
enum class Entry : std::uint8_t {
  Measure,  ///< Puts the values of `measures_of` in a column each.
  Ride,     ///< Runs the riders.
  Element,  ///< result[i] = an operand. A fold also writes, and a permute adds a column of destinations.
  Each,     ///< Writes, from the running values first[i] and second[i]. A side fold's operands follow those.
  Interior, ///< The same, within a map's margins.
  Box,      ///< The same, for `leap` strips on a tile's other axis. The count is a multiple of `line_lanes`.
  Seed,     ///< result[i] = the seed.
  Boundary, ///< result[i] = where a segment starts.
  Audit,    ///< Checks the offsets of segments.
  Combine,  ///< result[i] = first[i] ⊕ second[i].
  Climb,    ///< result[i] = first[2i] ⊕ first[2i + 1].
  Descend,  ///< second[2i] = first[i] ⊕ second[2i], and second[2i + 1] = first[i + 1].
  // The counts of these three are multiples of `tree_lanes`.
  Leap,        ///< result[i] = the total of the `leap` slots from first[leap × i] on.
  Sheaf,       ///< As `write_sheaf` says.
  Band,        ///< A fold's Sheaf for `band` neighbouring rows, whose results are `second` apart.
  Bundle,      ///< result[i] = the total of `leap` operands along row i. The count is at least `tree_lanes`.
  Rake,        ///< As `write_rake` says.
  Between,     ///< As `write_between` says.
  Accrue,      ///< As `write_accrue` says.
  Finish,      ///< Writes, from the totals first[i].
  SideCombine, ///< These three are a side fold's.
  SideClimb,
  SideFinish,
  SumsOfF32, ///< As `write_running_sums` says.
  SumsOfF64,
  Count,
};

/// Null for each step that a kernel lacks.
using Steps = std::array<Step, static_cast<std::size_t>(Entry::Count)>;

/// How many nodes the steps that keep three levels of a tree in registers make one of.
constexpr int leap = 8;
/// How many places a fold reads at once. A core reads memory fastest from about so many.
constexpr int band = 4;
/// The most lanes that those steps have.
constexpr int tree_lanes = 8;
/// Those that write in several places have more, since a store that goes past the cache is slow unless it
/// fills a line at once.
constexpr int line_lanes = 16;

/// How much of a column a step of running sums takes.
constexpr std::size_t sum_block_bytes = 256;

} // namespace gridfold::codegen::cpu
