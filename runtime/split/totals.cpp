#include "runtime/split/totals.h"

#include "support/error.h"

#include <bit>

namespace gridfold::runtime::split {
namespace {

/// The length of the greatest block that starts at a position.
std::int64_t block_at(std::int64_t position) {
  return position == 0 ? 2 * ir::max_elements : position & -position;
}

void append_number(std::int64_t number, std::string &bytes) {
  bytes.append(reinterpret_cast<const char *>(&number), sizeof number);
}

std::int64_t take_number(std::string_view &bytes) {
  std::int64_t number = 0;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char *>(&number), sizeof number));
  return number;
}

} // namespace

std::vector<Range> blocks_of(const Range &part, std::int64_t extent, std::int64_t longest) {
  std::vector<Range> blocks;
  for (std::int64_t first = part.first; first < part.end; first = blocks.back().end) {
    const std::int64_t left = part.end - first;
    const std::int64_t most =
        part.end == extent ? left
                           : static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(left)));
    blocks.push_back({first, first + std::min({longest, block_at(first), most})});
  }
  return blocks;
}

void Totals::insert(const Range &range, const Array &total) {
  tops_.insert_or_assign(range, total);
  if (use_ == Use::Scan)
    nodes_.insert_or_assign(range, total);
}

void Totals::add(const Range &piece, const Array &total) {
  insert(piece, trimmed(total, {rows_}));
  join();
}

void Totals::write(std::string &bytes) const {
  append_number(std::ssize(tops_), bytes);
  for (const auto &[range, total] : tops_) {
    append_number(range.first, bytes);
    append_number(range.end, bytes);
    append_bytes(total, bytes);
  }
}

void Totals::read(std::string_view &bytes) {
  for (std::int64_t left = take_number(bytes); left > 0; --left) {
    const Range range{take_number(bytes), take_number(bytes)};
    insert(range, take_array(type_, {rows_}, bytes));
  }
}

bool Totals::can_join(const Range &first, const Range &second) const {
  const std::int64_t half = first.length();
  const bool are_halves = half == block_at(second.first) &&
                          (second.length() == half || (second.length() < half && second.end == extent_));
  return first.end == second.first && (use_ == Use::Exact || are_halves);
}

/// Each round is one call for all its pairs, so many ranks take few.
void Totals::join() {
  for (;;) {
    std::vector<std::array<Range, 2>> pairs;
    for (auto top = tops_.begin(); top != tops_.end(); ++top)
      if (const auto next = std::next(top); next != tops_.end() && can_join(top->first, next->first))
        pairs.push_back({top++->first, next->first});
    if (pairs.empty())
      return;
    const auto side = [&](std::size_t which) {
      if (pairs.size() == 1)
        return tops_.extract(pairs[0][which]).mapped();
      Array all = host_place()->allocate(type_, {std::ssize(pairs) * rows_}, std::nullopt);
      for (std::int64_t i = 0; i < std::ssize(pairs); ++i)
        put_slab(tops_.extract(pairs[i][which]).mapped(), all, 0, i * rows_, std::nullopt);
      return all;
    };
    const Array joined = combine_(side(0), side(1));
    for (std::int64_t i = 0; i < std::ssize(pairs); ++i)
      insert({pairs[i][0].first, pairs[i][1].end}, slab_of(joined, 0, {i * rows_, (i + 1) * rows_}));
  }
}

std::optional<Array> Totals::total() const {
  if (tops_.size() > 1)
    internal_error("the totals of the pieces do not make one tree");
  return tops_.empty() ? std::nullopt : std::optional(tops_.begin()->second);
}

Array Totals::total_from(const Array &initial) const {
  const std::optional<Array> all = total();
  return all ? combine_(trimmed(initial, {rows_}), *all) : initial;
}

std::optional<Range> Totals::block_before(std::int64_t edge, ir::Direction direction) const {
  const Range block = direction == ir::Direction::Left ? Range{edge - block_at(edge), edge}
                                                       : Range{edge, edge + block_at(edge)};
  const Range clipped = block.within({0, extent_});
  return clipped.length() > 0 ? std::optional(clipped) : std::nullopt;
}

std::vector<Array> Totals::blocks_before(std::int64_t edge, ir::Direction direction) const {
  std::vector<Array> blocks;
  while (const std::optional<Range> block = block_before(edge, direction)) {
    blocks.push_back(nodes_.at(*block));
    edge = direction == ir::Direction::Left ? block->first : block->end;
  }
  return blocks;
}

Array Totals::prefix_at(std::int64_t edge, ir::Direction direction) {
  if (const auto known = prefixes_.find(edge); known != prefixes_.end())
    return known->second;
  const Range block = block_before(edge, direction).value();
  const bool is_left = direction == ir::Direction::Left;
  Array value = nodes_.at(block);
  if (const std::int64_t start = is_left ? block.first : block.end; block_before(start, direction)) {
    const Array before = prefix_at(start, direction);
    value = is_left ? combine_(before, value) : combine_(value, before);
  }
  return prefixes_.emplace(edge, value).first->second;
}

} // namespace gridfold::runtime::split
