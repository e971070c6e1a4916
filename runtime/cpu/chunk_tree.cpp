#include "runtime/cpu/chunk_tree.h"

namespace gridfold::runtime::cpu {
namespace {

constexpr std::int64_t level_alignment = 8;
constexpr std::int64_t most_levels = 24;

/// Between two levels go a slot that `descend` writes beyond the lower, and the carry of the upper.
std::int64_t next_level_slot(std::int64_t end, std::int64_t alignment) {
  return divide_up(end + 2, alignment) * alignment;
}

} // namespace

std::int64_t ChunkTree::slots_for(std::int64_t elements) {
  return (2 * elements) + (4 * least_chunk) + (most_levels * (level_alignment + 4));
}

std::int64_t ChunkTree::start(std::int64_t from, std::int64_t to) {
  levels_.assign(1, {from, to - from, first_slot_ + least_chunk + (from % least_chunk)});
  return levels_[0].slot;
}

ChunkTree::Level ChunkTree::raise(const Level &lower, std::int64_t slot) const {
  const std::int64_t odd = lower.first % 2;
  const std::int64_t pairs = (lower.count - odd) / 2;
  const std::int64_t unpaired = (lower.count - odd) % 2;
  if (odd != 0)
    combine_.columns.copy(lower.slot, slot);
  if (pairs > 0)
    combine_.worker.call(climb_, combine_.columns, pairs, lower.slot + odd, 0, slot + odd);
  if (unpaired != 0)
    combine_.columns.copy(lower.slot + lower.count - 1, slot + odd + pairs);
  return {lower.first / 2, odd + pairs + unpaired, slot};
}

std::int64_t ChunkTree::climb() {
  while (levels_.back().count > 1) {
    const Level lower = levels_.back();
    const std::int64_t alignment = levels_.size() == 1 ? least_chunk : level_alignment;
    levels_.push_back(raise(lower, next_level_slot(lower.slot + lower.count, alignment)));
  }
  return levels_.back().slot;
}

std::int64_t ChunkTree::total() {
  using codegen::cpu::leap;
  Level level = levels_[0];
  const std::int64_t slot = next_level_slot(level.slot + level.count, least_chunk);
  while (combine_.worker.job.has(Entry::Leap) && level.count >= least_leap && level.first % leap == 0) {
    const std::int64_t whole = level.count / least_leap * least_leap;
    combine_.worker.call(Entry::Leap, combine_.columns, whole / leap, level.slot, 0, slot);
    Level rest{0, level.count - whole, level.slot + whole};
    for (int height = 1; height < leap && rest.count > 0; height *= 2)
      rest = raise(rest, slot + (whole / leap));
    level = {level.first / leap, (whole / leap) + rest.count, slot};
  }
  while (level.count > 1)
    level = raise(level, slot);
  return level.slot;
}

void ChunkTree::total_between(std::int64_t origin, const std::int32_t *edges, std::int64_t count,
                              std::int64_t seed, std::int64_t result) const {
  std::array<std::int32_t, most_levels> slots{};
  for (std::size_t height = 0; height < levels_.size(); ++height)
    slots[height] =
        static_cast<std::int32_t>(levels_[height].slot - (levels_[height].first - (origin >> height)));
  combine_.worker.edges = edges;
  combine_.worker.levels = slots.data();
  combine_.worker.call(Entry::Between, combine_.columns, count, seed, 0, result);
}

// A node that the chunk's end cuts short gets a value that means nothing, and hands it only to such nodes.
void ChunkTree::descend(std::optional<std::int64_t> carry) const {
  for (std::size_t height = levels_.size() - 1; height > 0; --height) {
    const Level &upper = levels_[height];
    const Level &lower = levels_[height - 1];
    const std::int64_t odd = lower.first % 2;
    // A chunk with a carry starts at the edge of a block. With none, its first node has all that there is.
    const std::int64_t skipped = carry ? 0 : 1;
    if (carry)
      combine_.columns.copy(*carry, upper.slot - 1);
    else
      combine_.columns.copy(upper.slot, lower.slot + 1 - odd);
    if (upper.count > skipped)
      combine_.worker.call(Entry::Descend, combine_.columns, upper.count - skipped, upper.slot + skipped - 1,
                           lower.slot + (2 * skipped) - odd);
  }
}

} // namespace gridfold::runtime::cpu
