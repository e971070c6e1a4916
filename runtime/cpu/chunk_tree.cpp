#include "runtime/cpu/chunk_tree.h"

namespace gridfold::runtime::cpu {
namespace {

constexpr std::int64_t level_alignment = 8;

/// Between two levels go a slot that `descend` writes beyond the lower, and the carry of the upper.
std::int64_t next_level_slot(std::int64_t end, std::int64_t alignment) {
  return divide_up(end + 2, alignment) * alignment;
}

} // namespace

std::int64_t ChunkTree::slots_for(std::int64_t elements) {
  constexpr std::int64_t most_levels = 24;
  return (2 * elements) + (4 * least_chunk) + (most_levels * (level_alignment + 4));
}

std::int64_t ChunkTree::start(std::int64_t from, std::int64_t to) {
  levels_.assign(1, {from, to - from, first_slot_ + least_chunk + (from % least_chunk)});
  return levels_[0].slot;
}

std::int64_t ChunkTree::climb() {
  while (levels_.back().count > 1) {
    const Level lower = levels_.back();
    const std::int64_t odd = lower.first % 2;
    const std::int64_t pairs = (lower.count - odd) / 2;
    const std::int64_t unpaired = (lower.count - odd) % 2;
    const std::int64_t slot = levels_.size() == 1
                                  ? next_level_slot(lower.slot + lower.count, least_chunk)
                                  : next_level_slot(lower.slot + lower.count, level_alignment);
    if (odd != 0)
      combine_.columns.copy(lower.slot, slot);
    if (pairs > 0)
      combine_.worker.call(climb_, combine_.columns, pairs, lower.slot + odd, 0, slot + odd);
    if (unpaired != 0)
      combine_.columns.copy(lower.slot + lower.count - 1, slot + odd + pairs);
    levels_.push_back({lower.first / 2, odd + pairs + unpaired, slot});
  }
  return levels_.back().slot;
}

// The nodes grow from both ends towards the middle.
std::int64_t ChunkTree::total_between(std::int64_t from, std::int64_t to, std::int64_t spare,
                                      std::int64_t other_spare) const {
  constexpr std::int64_t none = -1;
  const auto join = [&](std::int64_t first, std::int64_t second, std::int64_t result) {
    if (first == none || second == none)
      return std::max(first, second);
    combine_(first, second, result);
    return result;
  };
  std::int64_t left = none;
  std::int64_t right = none;
  for (const Level *level = levels_.begin(); from < to; ++level, from >>= 1, to >>= 1) {
    if ((from & 1) != 0)
      left = join(left, level->slot + (from++ - level->first), spare);
    if ((to & 1) != 0)
      right = join(level->slot + (--to - level->first), right, other_spare);
  }
  return join(left, right, spare);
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
