// A scan whose running value only counts elements, as a filter's does. Each field is an i64 to which an
// element adds 0 or 1. So an element takes one bit, 32 bits hold a chunk's counts, and a vote does the work
// of five shuffles.
#pragma once

#include "chunk.cuh"

namespace gridfold::device {

/// The flags of a full chunk, and the counts of the rows that have been passed.
template <class Op> class Tally {
public:
  using Acc = typename Op::Acc;

  GF_INLINE explicit Tally(FullChunk<Op> &chunk) {
#pragma unroll
    for (int item = 0; item < items; ++item) {
      const auto element = recast<Counts>(chunk.element(item / Op::width, item % Op::width));
#pragma unroll
      for (int field = 0; field < fields; ++field)
        flags_[field][item / 32] |= element.of[field] != 0 ? 1U << (item % 32) : 0;
    }
    // If the optimiser saw through the words, it would keep each flag in a register of its own.
#pragma unroll
    for (auto &words : flags_)
#pragma unroll
      for (u32 &flags : words)
        flags = opaque(flags);
  }

  /// Of the whole chunk, in every lane.
  GF_INLINE Acc total() const {
    Counts all;
#pragma unroll
    for (int field = 0; field < fields; ++field) {
      u32 count = 0;
#pragma unroll
      for (const u32 flags : flags_[field])
        count += count_ones(flags);
#pragma unroll
      for (int distance = 1; distance < warp_size; distance *= 2)
        count += shuffle_word_xor(count, distance);
      all.of[field] = count;
    }
    return recast<Acc>(all);
  }

  /// Moves past the next row. Gives this lane's elements of it, and returns the counts before those.
  GF_INLINE Acc pass_row(int row, Acc (&elements)[Op::width]) {
    Counts before;
    Counts own[Op::width];
#pragma unroll
    for (int field = 0; field < fields; ++field) {
      u32 earlier = passed_[field];
#pragma unroll
      for (int k = 0; k < Op::width; ++k) {
        const int item = (row * Op::width) + k;
        const bool flag = opaque(flags_[field][item / 32] & (1U << (item % 32))) != 0;
        const u32 votes = ballot(flag);
        own[k].of[field] = flag ? 1 : 0;
        earlier += count_ones(votes & ((1U << lane_index()) - 1));
        passed_[field] += count_ones(votes);
      }
      before.of[field] = earlier;
    }
#pragma unroll
    for (int k = 0; k < Op::width; ++k)
      elements[k] = recast<Acc>(own[k]);
    return recast<Acc>(before);
  }

private:
  static constexpr int items = Op::rows * Op::width;
  static constexpr int fields = word_count<Acc> / 2;

  struct Counts {
    u64 of[fields];
  };

  u32 flags_[fields][(items + 31) / 32] = {};
  u32 passed_[fields] = {};
};

} // namespace gridfold::device
