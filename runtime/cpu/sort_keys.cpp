// Two passes of a radix sort order the slots by a *prefix* of their keys, which has a few more bits than
// their count. That leaves few ties, however wide the keys are, and each run of those is sorted in the same
// way.
#include "runtime/cpu/sort_keys.h"

#include <llvm/ADT/APFloat.h>

#include <numeric>

namespace gridfold::runtime::cpu {
namespace {

constexpr std::size_t most_compared = 16;
constexpr int widest_radix = 11;

/// Calls `visit` with each run of two or more neighbours whose `value` is the same.
template <class Value, class Visit>
void for_ties(std::span<std::uint16_t> slots, Value value, const Visit &visit) {
  auto last = value(0);
  for (std::size_t next = 1; next < slots.size(); ++next) {
    if (const auto own = value(next); std::exchange(last, own) != own) [[likely]]
      continue;
    const std::size_t first = next - 1;
    while (next + 1 < slots.size() && value(next + 1) == last)
      ++next;
    visit(slots.subspan(first, next + 1 - first), last);
  }
}

} // namespace

KeyOrder::KeyOrder(Primitive type)
    : bytes_(size_of(type)), flipped_(ir::is_signed(type) ? ir::Bits{1} << (ir::bit_width(type) - 1) : 0),
      infinity_(ir::is_float(type)
                    ? llvm::APFloat::getInf(ir::semantics_of(type)).bitcastToAPInt().getZExtValue()
                    : 0) {}

std::span<const std::uint16_t> SlotSorter::order_of(const Columns &columns, std::int64_t first,
                                                    std::int64_t count, std::size_t key, KeyBounds bounds) {
  columns_ = &columns;
  first_ = first;
  if (std::ssize(slots_) < count) {
    slots_.resize(count);
    prefixes_.resize(count);
    halfway_.resize(count);
  }
  const Slots slots = std::span(slots_).first(count);
  std::iota(slots.begin(), slots.end(), 0);
  sort(slots, key, bounds);
  return slots;
}

void SlotSorter::sort_by_next(Slots slots, std::size_t key) {
  if (key + 1 < orders_.size())
    sort(slots, key + 1, orders_[key + 1].widest());
}

void SlotSorter::sort(Slots slots, std::size_t key, KeyBounds bounds) {
  if (slots.size() <= most_compared) {
    sort_few(slots, key);
    return;
  }
  int shift = 0;
  orders_[key].with_reader(columns_->at(key, first_), [&](auto read) {
    bounds = bounds_of(std::ssize(slots), bounds, [&](std::int64_t i) { return read(slots[i]); });
    const int bits = std::min(static_cast<int>(std::bit_width(slots.size())) + 7, 2 * widest_radix);
    const int dropped = shift = std::max(bounds.width() - bits, 0);
    std::uint32_t *prefixes = prefixes_.data();
#pragma GCC unroll 4
    for (const std::uint64_t least = bounds.least; const std::uint16_t slot : slots)
      prefixes[slot] = static_cast<std::uint32_t>((read(slot) - least) >> dropped);
  });
  if (bounds.width() > 0)
    sort_by_prefixes(slots, bounds.width() - shift);
  if (shift == 0 && key + 1 == orders_.size())
    return;
  for_ties(
      slots, [slots, prefixes = prefixes_.data()](std::size_t i) { return prefixes[slots[i]]; },
      [&](Slots ties, std::uint64_t prefix) {
        const std::uint64_t least = bounds.least + (prefix << shift);
        if (shift > 0)
          sort(ties, key, {least, least + ((std::uint64_t{1} << shift) - 1)});
        else
          sort_by_next(ties, key);
      });
}

void SlotSorter::sort_by_prefixes(Slots slots, int bits) {
  const int low_bits = bits / 2;
  const std::uint32_t mask = (1U << low_bits) - 1;
  counts_.assign((std::size_t{1} << low_bits) + (std::size_t{1} << (bits - low_bits)), 0);
  std::uint32_t *low = counts_.data();
  std::uint32_t *high = low + mask + 1;
  const std::uint32_t *prefixes = prefixes_.data();
#pragma GCC unroll 4
  for (const std::uint16_t slot : slots) {
    const std::uint32_t prefix = prefixes[slot];
    ++low[prefix & mask];
    ++high[prefix >> low_bits];
  }
  std::exclusive_scan(low, high, low, 0U);
  std::exclusive_scan(high, low + counts_.size(), high, 0U);
  std::uint32_t *halfway = halfway_.data();
#pragma GCC unroll 4
  for (const std::uint16_t slot : slots) {
    const std::uint32_t prefix = prefixes[slot];
    halfway[low[prefix & mask]++] = (prefix >> low_bits << 16) | slot;
  }
#pragma GCC unroll 4
  for (const std::uint32_t both : std::span(halfway, slots.size()))
    slots[high[both >> 16]++] = static_cast<std::uint16_t>(both);
}

// A slot's place is how many go before it, which takes no branch on the keys.
void SlotSorter::sort_few(Slots slots, std::size_t key) {
  std::array<std::uint16_t, most_compared> given;
  std::array<std::uint64_t, most_compared> keys;
  std::array<std::uint64_t, most_compared> sorted{};
  orders_[key].with_reader(columns_->at(key, first_), [&](auto read) {
    for (std::size_t i = 0; i < slots.size(); ++i)
      keys[i] = read(given[i] = slots[i]);
  });
  for (std::size_t i = 0; i < slots.size(); ++i) {
    std::size_t place = 0;
    for (std::size_t j = 0; j < i; ++j)
      place += keys[j] <= keys[i] ? 1 : 0;
    for (std::size_t j = i + 1; j < slots.size(); ++j)
      place += keys[j] < keys[i] ? 1 : 0;
    slots[place] = given[i];
    sorted[place] = keys[i];
  }
  if (key + 1 < orders_.size())
    for_ties(
        slots, [&](std::size_t i) { return sorted[i]; },
        [&](Slots ties, std::uint64_t) { sort_by_next(ties, key); });
}

} // namespace gridfold::runtime::cpu
