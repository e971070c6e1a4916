// Each step of a merge waits for the last. So bisection cuts a strip into parts, which take their steps
// together.
#include "runtime/cpu/run_merger.h"

#include <numeric>

namespace gridfold::runtime::cpu {
namespace {

/// How many of the next `count` come from the left, of runs that have so many left at those slots.
template <class Read>
std::int64_t taken_from_left(Read read, std::int64_t left, std::int64_t lefts, std::int64_t right,
                             std::int64_t rights, std::int64_t count) {
  std::int64_t low = std::max<std::int64_t>(0, count - rights);
  for (std::int64_t open = std::min(count, lefts) - low; open > 0; open /= 2) {
    const std::int64_t probe = low + (open / 2);
    low += (open - (open / 2)) &
           -static_cast<std::int64_t>(read(left + probe) <= read(right + count - probe - 1));
  }
  return low;
}

} // namespace

RunMerger::RunMerger(const KeyOrder &order, const char *column, std::int64_t first, std::int64_t middle,
                     std::int64_t end, std::int64_t start)
    : order_(order), column_(column), middle_(middle), end_(end), left_(first), right_(middle) {
  order.with_reader(column, [&](auto read) {
    left_ += taken_from_left(read, first, middle - first, middle, end - middle, start - first);
  });
  right_ += start - left_;
}

std::span<const std::int64_t> RunMerger::next(std::int64_t most) {
  constexpr std::int64_t parts = 4;
  // No step may look past the end of a run.
  const std::int64_t safe = std::min(middle_ - left_, end_ - right_);
  const std::int64_t count = std::min(most, longest);
  if (safe == 0) {
    std::int64_t &slot = left_ < middle_ ? left_ : right_;
    std::iota(sources_.begin(), sources_.begin() + count, slot);
    slot += count;
    return std::span(sources_).first(count);
  }
  std::int64_t made = 0;
  order_.with_reader(column_, [&](auto read) {
    const auto step = [read](std::int64_t &left, std::int64_t sum) {
      const std::int64_t right = sum - left;
      const std::int64_t takes_left = read(left) <= read(right);
      const std::int64_t source = right + ((left - right) & -takes_left);
      left += takes_left;
      return source;
    };
    const std::int64_t sum = left_ + right_;
    std::int64_t *sources = sources_.data();
    std::int64_t left = left_;
    std::int64_t done = 0;
    if (safe >= longest && count == longest) {
      constexpr std::int64_t each = longest / parts;
      std::array<std::int64_t, parts> lefts;
      for (std::int64_t part = 0; part < parts; ++part)
        lefts[part] = left + taken_from_left(read, left, safe, right_, safe, part * each);
      for (std::int64_t i = 0; i < each; ++i)
#pragma GCC unroll 4
        for (std::int64_t part = 0; part < parts; ++part)
          sources[(part * each) + i] = step(lefts[part], sum + (part * each) + i);
      left = lefts.back();
      done = longest;
    }
    for (; done < count && left < middle_ && sum + done - left < end_; ++done)
      sources[done] = step(left, sum + done);
    left_ = left;
    right_ = sum + done - left;
    made = done;
  });
  return std::span(sources_).first(made);
}

} // namespace gridfold::runtime::cpu
