// The shared memory of a chain whose rows each take a block or a cluster. As with layout.h, the planner and
// the kernels both compile this file.
#pragma once

namespace gridfold::layout {

/// A block's part of a row has at most this many shares, so that one warp can fold their totals.
constexpr int chain_shares = 32;
/// What every device with clusters allows.
constexpr int max_cluster = 8;

/// Each pass has a total for each share, and then for each block of the cluster.
constexpr unsigned chain_total_bytes(unsigned accumulator_bytes) {
  return (chain_shares + max_cluster) * accumulator_bytes;
}

/// The elements that there is room for in each leaf's array. Those follow the totals.
constexpr unsigned chain_capacity(long long part) { return static_cast<unsigned>((part + 15) / 16 * 16); }

/// `accumulator_bytes` is the sum over the passes, and `element_bytes` that over the leaves that are held.
constexpr unsigned chain_shared_bytes(unsigned accumulator_bytes, unsigned element_bytes, long long part) {
  return chain_total_bytes(accumulator_bytes) +
         (element_bytes == 0 ? 0 : element_bytes * chain_capacity(part));
}

} // namespace gridfold::layout
