// The scan of one chunk, in two halves: up to its total, and on from what comes before it. Float sums nest
// right. The accumulator's other leaves take the quickest way that gives the tree's bits.
#pragma once

#include "counting.cuh"
#include "prefixes.cuh"
#include "running_sums.cuh"
#include "side_fold.cuh"

namespace gridfold::device {

/// Stands in for a part that a kernel does not have.
struct Absent {
  template <class... Any> GF_INLINE explicit Absent(const Any &...) {}
};

template <class Op, class Chunk> class ChunkScan {
public:
  using Acc = typename Op::Acc;

  /// The chunk is loaded, and stays in registers.
  GF_INLINE ChunkScan(Op &op, Chunk &chunk) : op_(op), chunk_(chunk), others_(op, chunk) {
#pragma unroll
    for (int row = 0; row < Chunk::count; ++row) {
      Acc leaves[Op::width];
      take_pack<Op>(chunk, row, leaves);
      if constexpr (Op::has_sums)
        sums_.take(row, leaves);
      if constexpr (!Op::only_sums)
        others_.take(row, leaves);
    }
    if constexpr (!Op::only_sums)
      total_ = others_.close();
    if constexpr (Op::has_sums)
      sums_.close(total_);
  }

  /// In every lane.
  GF_INLINE const Acc &total() const { return total_; }

  /// Gives the sums a stack of nodes that come before the chunk. The nearest stack comes first.
  template <class Nodes> GF_INLINE void prepend(const Nodes &nodes) {
    if constexpr (Op::has_sums)
      sums_.prepend(nodes);
  }

  GF_INLINE void emit(const Carry<Op> &carry, SideFold<Op> &side) {
    if constexpr (!Op::only_sums)
      others_.descend(carry);
    Running<Op> last;
#pragma unroll
    for (int row = 0; row < Chunk::count; ++row) {
      Acc edges[Op::width + 1] = {};
      if constexpr (!Op::only_sums)
        others_.fill(row, edges);
      if constexpr (Op::has_sums)
        sums_.fill(row, edges);
      emit_row(row, edges, side, last);
    }
    if (last.any)
      op_.finish(last.value, true, op_.row, origin_of(op_) + length_of(op_));
  }

private:
  using Nesting = Either<Op::rounds, LeftNested<Op, Chunk>, AnyNesting<Op, Chunk>>;

  /// The lane that has the last element of all leaves its value in `last`.
  GF_INLINE void emit_row(int row, Acc *edges, SideFold<Op> &side, Running<Op> &last) {
    typename Op::Out out;
#pragma unroll
    for (int k = 0; k < Op::width; ++k) {
      if (!chunk_.computes(row, k))
        continue;
      if constexpr (Op::seeded && !Op::counts)
        if (chunk_.is_first(row, k))
          edges[k] = op_.seed();
      if constexpr (Op::reduces)
        side.take(k, chunk_.emit(out, row, k, edges[k], edges[k + 1]));
      else
        chunk_.emit(out, row, k, edges[k], edges[k + 1]);
      if (Op::finishes && chunk_.is_last(row, k))
        last = {edges[k + 1], true};
    }
    if constexpr (Op::reduces)
      side.end_row(chunk_, row);
    chunk_.template store<Chunk::is_full ? Reuse::Never : Reuse::Unknown>(out, row);
  }

  Op &op_;
  Chunk &chunk_;
  Either<Op::has_sums, RunningSums<Op, Chunk>, Absent> sums_{};
  Either<Op::only_sums, Absent, Either<Op::counts && Chunk::is_full, Tally<Op>, Nesting>> others_;
  Acc total_ = {};
};

/// A team's way through one chunk after another.
template <class Op, int Team = warp_size, int Heights = warp_size> class ScanSteps {
public:
  using Acc = typename Op::Acc;

  /// `outer` is all that comes before the first.
  GF_INLINE ScanSteps(Op &op, const Running<Op> &outer) : op_(op), outer_(outer), running_(outer) {}

  /// Those of the chunks that it has passed, and not of `outer`.
  GF_INLINE const Stack<Acc, Team, Heights> &nodes() const { return stack_; }

  /// Moves on to `edge`, past a chunk with this total, and returns that chunk's carry.
  GF_INLINE Carry<Op> pass(const Acc &total, u32 edge) {
    const Running<Op> before = running_;
    if constexpr (needs_tree)
      stack_.push(op_, total, edge);
    if constexpr (Op::rounds) {
      running_ = outer_;
#pragma unroll 1
      for (u32 rest = stack_.heights; rest != 0; rest ^= 1U << highest_bit(rest))
        running_.append(op_, stack_.at(highest_bit(rest)));
    } else if constexpr (!Op::only_sums) {
      running_.append(op_, total);
    }
    return {before, running_.value};
  }

  /// Of the chunks that it has passed, if nothing came before them.
  GF_INLINE Acc total() const {
    if constexpr (needs_tree)
      return stack_.total(op_);
    else
      return running_.value;
  }

private:
  static constexpr bool needs_tree = Op::has_sums || Op::rounds;

  Op &op_;
  Running<Op> outer_;
  Running<Op> running_;
  Stack<Acc, Team, Heights> stack_;
};

} // namespace gridfold::device
