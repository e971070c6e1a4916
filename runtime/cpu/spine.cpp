#include "runtime/cpu/spine.h"

namespace gridfold::runtime::cpu {

void Spine::push(std::int64_t edge) {
  const std::uint8_t height = height_at(edge);
  for (; !heights.empty() && heights.back() < height; heights.pop_back())
    combine_(node(heights.size() - 1), next(), node(heights.size() - 1), lanes_);
  if (nests_left_ && heights.empty())
    combine_.columns.copy(next(), next() + room_, lanes_);
  else if (nests_left_)
    combine_(prefix(), next(), next() + room_, lanes_);
  heights.push_back(height);
}

std::int64_t Spine::total(std::int64_t spare) const {
  std::int64_t later = node(heights.size() - 1);
  for (std::size_t i = heights.size() - 1; i-- > 0; later = spare)
    combine_(node(i), later, spare, lanes_);
  return later;
}

} // namespace gridfold::runtime::cpu
