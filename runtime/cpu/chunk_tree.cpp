#include "runtime/cpu/chunk_tree.h"

namespace gridfold::runtime::cpu {
namespace {

using codegen::cpu::leap;

constexpr std::int64_t level_alignment = 8;
constexpr int leap_height = std::countr_zero(unsigned{leap});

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
  return {lower.first / 2, odd + pairs + unpaired, slot, lower.height + 1};
}

void ChunkTree::raise_rest(Level rest, std::int64_t slot) const {
  for (int height = 0; height < leap_height && rest.count > 0; ++height)
    rest = raise(rest, slot);
}

ChunkTree::Level ChunkTree::leap_from(const Level &lower, std::int64_t slot) const {
  const std::int64_t whole = lower.count / least_leap * least_leap;
  combine_.worker.call(Entry::Leap, combine_.columns, whole / leap, lower.slot, 0, slot);
  raise_rest({0, lower.count - whole, lower.slot + whole}, slot + (whole / leap));
  return {lower.first / leap, divide_up(lower.count, leap), slot, lower.height + leap_height};
}

void ChunkTree::start_in_sheaves(std::int64_t from, std::int64_t to, Take take) {
  const std::int64_t slot = start(from / leap, divide_up(to, leap));
  levels_[0].height = leap_height;
  const std::int64_t whole = (to - from) / least_leap * least_leap;
  if (whole > 0)
    take(Entry::Sheaf, from, whole, slot);
  const Level rest{0, to - from - whole, slot + (whole / leap)};
  if (rest.count > 0)
    take(Entry::Element, from + whole, rest.count, rest.slot);
  raise_rest(rest, rest.slot);
}

std::int64_t ChunkTree::climb(std::int64_t widest) {
  while (levels_.back().count > 1 && widest >> levels_.back().height > 1) {
    const Level lower = levels_.back();
    const std::int64_t alignment = levels_.size() == 1 ? least_chunk : level_alignment;
    levels_.push_back(raise(lower, next_level_slot(lower.slot + lower.count, alignment)));
  }
  return levels_.back().slot;
}

std::int64_t ChunkTree::leap_and_climb() {
  const Level lower = levels_[0];
  levels_.push_back(leap_from(lower, next_level_slot(lower.slot + lower.count, least_chunk)));
  return climb();
}

std::int64_t ChunkTree::climb_from_sheaves(llvm::function_ref<void(std::int64_t)> take) {
  const Level lower = levels_[0];
  levels_.push_back({lower.first / leap, lower.count / leap,
                     next_level_slot(lower.slot + lower.count, least_chunk), leap_height});
  take(levels_.back().slot);
  return climb();
}

std::int64_t ChunkTree::total() {
  Level level = levels_[0];
  const std::int64_t slot = next_level_slot(level.slot + level.count, least_chunk);
  while (combine_.worker.job.has(Entry::Leap) && level.count >= least_leap && level.first % leap == 0)
    level = leap_from(level, slot);
  while (level.count > 1)
    level = raise(level, slot);
  return level.slot;
}

void ChunkTree::show_levels(std::int64_t origin) {
  for (const Level &level : levels_)
    shown_[level.height] = static_cast<std::int32_t>(level.slot - (level.first - (origin >> level.height)));
  combine_.worker.levels = shown_.data();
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
    combine_.worker.ahead += upper.count;
  }
}

} // namespace gridfold::runtime::cpu
