// A scan whose running value only counts elements, as a filter's does. Each field is an i64 to which an
// element adds 0 or 1. So an element takes one bit, 32 bits hold a chunk's counts, and a vote does the work
// of five shuffles.
#pragma once

#include "prefixes.cuh"

namespace gridfold::device {

/// The flags of a full chunk, and the counts of the rows that have been passed.
template <class Op> class Tally {
public:
  using Acc = typename Op::Acc;

  GF_INLINE Tally(Op &op, const FullChunk<Op> &) : op_(op) {}

  GF_INLINE void take(int row, const Acc *leaves) {
#pragma unroll
    for (int k = 0; k < Op::width; ++k) {
      const int item = (row * Op::width) + k;
      const auto element = recast<Counts>(leaves[k]);
#pragma unroll
      for (int field = 0; field < fields; ++field)
        flags_[field][item / 32] |= element.of[field] != 0 ? 1U << (item % 32) : 0;
    }
  }

  /// The counts of the whole chunk, in every lane.
  GF_INLINE Acc close() {
    Counts all;
#pragma unroll
    for (int field = 0; field < fields; ++field) {
      u32 count = 0;
#pragma unroll
      for (u32 &flags : flags_[field]) {
        // If the optimiser saw through the words, it would keep each flag in a register of its own.
        flags = opaque(flags);
        count += count_ones(flags);
      }
#pragma unroll
      for (int distance = 1; distance < warp_size; distance *= 2)
        count += shuffle_word_xor(count, distance);
      all.of[field] = count;
    }
    return recast<Acc>(all);
  }

  GF_INLINE void descend(const Carry<Op> &carry) { carry_ = carry.before.value; }

  /// The rows must come in order.
  GF_INLINE void fill(int row, Acc *edges) {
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
    edges[0] = op_.combine(carry_, recast<Acc>(before));
#pragma unroll
    for (int k = 0; k < Op::width; ++k)
      edges[k + 1] = op_.combine(edges[k], recast<Acc>(own[k]));
  }

private:
  static constexpr int items = Op::rows * Op::width;
  static constexpr int fields = word_count<Acc> / 2;

  struct Counts {
    u64 of[fields];
  };

  Op &op_;
  Acc carry_ = {};
  u32 flags_[fields][(items + 31) / 32] = {};
  u32 passed_[fields] = {};
};

} // namespace gridfold::device
