// A fold or a scan, of a vector or of rows, in the least code, which is the quickest to compile.
//
// A thread goes through one piece of a row by itself, element by element, and keeps the nodes of the tree in
// local memory. It posts the greatest node that ends with its piece, for which it needs one earlier post for
// each trailing 1 in the piece's number. A scan takes a post for each other 1 too, which gives it all the
// nodes before the piece, and goes through the piece again.
//
// Warps are numbered by ticket and take the heights in step. A node is posted before anything of its height
// is awaited, so they cannot deadlock. A reversed row's positions end at a power of two, as in chunk.cuh.
#pragma once

#include "plain_nodes.cuh"

namespace gridfold::device {

/// One thread's positions.
struct Piece {
  /// Among those of all rows, and by its positions in its own.
  u32 job;
  u32 number;
  /// The numbers of the row's first and last.
  u32 first;
  u32 last;
  /// The row's positions, and its own.
  u32 begin;
  u32 end;
  u32 from;
  u32 to;
  /// False beyond the last row.
  bool is_real;
};

/// Goes to its row too.
template <class Op> GF_INLINE Piece piece_of(Op &op, u32 job) {
  constexpr int height = layout::piece_height;
  u32 length = 0;
  i64 rows = 1;
  if constexpr (Op::by_row) {
    length = static_cast<u32>(op.row_length());
    rows = op.segments();
  } else {
    length = static_cast<u32>(op.size());
  }
  const u32 begin = Op::reversed ? (1U << layout::plain_row_height) - length : 0;
  const u32 pieces = length == 0 ? 1 : divide_up<u32>(length, layout::piece_size);
  op.row = job / pieces;
  const bool is_real = op.row < rows;
  const u32 first = begin >> height;
  const u32 number = first + (job % pieces);
  const u32 from = op_max(begin, number << height);
  const u32 to = is_real ? op_min(begin + length, (number + 1) << height) : from;
  return {job, number, first, first + pieces - 1, begin, begin + length, from, to, is_real};
}

template <class Op> class PlainThread {
public:
  using Acc = typename Op::Acc;

  /// An array among the members would take them all into local memory with it.
  GF_INLINE PlainThread(Op &op, Ticket ticket, Acc *memory)
      : op_(op), board_(op.args.scratch, ticket),
        piece_(piece_of(op, (ticket.number * warp_size) + lane_index())), nodes_{op, memory},
        origin_(op.row * (piece_.end - piece_.begin)) {
    if constexpr (Op::by_row && Op::coordinates > 1)
      split_offset<Op::coordinates - 1>(op, op.row, in_.at[0]);
  }

  GF_INLINE void run() {
    // A loop keeps the elements' code to one copy.
#pragma unroll 1
    for (bool is_again = false;; is_again = true) {
      walk(is_again && piece_.is_real);
      if (!is_again)
        meet();
      if (is_again || !Op::scans)
        break;
    }
    if (!Op::finishes || !piece_.is_real || piece_.number != piece_.last)
      return;
    const bool any = piece_.end != piece_.begin;
    if constexpr (!Op::scans && Op::seeded)
      value_ = any ? op_.combine(op_.seed(), value_) : op_.seed();
    op_.finish(value_, any, op_.row, origin_ + (piece_.end - piece_.begin));
  }

private:
  GF_INLINE void walk(bool writes) {
#pragma unroll 1
    for (u32 edge = piece_.from;; ++edge) {
      if constexpr (Op::scans)
        if (writes)
          write_before(edge);
      if (edge == piece_.to)
        break;
      nodes_.push(leaf_at(edge), edge + 1);
    }
  }

  GF_INLINE Acc leaf_at(u32 position) {
    index_ = origin_ + (Op::reversed ? piece_.end - 1 - position : position);
    if constexpr (Op::by_row && Op::coordinates > 1)
      in_.at[0][Op::coordinates - 1] = index_ - origin_;
    else if constexpr (Op::coordinates > 1)
      split_offset<Op::coordinates>(op_, index_, in_.at[0]);
    if constexpr (Op::emits) {
      const auto load = [&](auto &pack, auto *array) { pack.template load<Reuse::Unknown>(array + index_); };
      op_.element_streams(in_, load);
      op_.each_streams(in_, load);
    }
    Acc leaf = op_.element(in_, 0, index_, op_.row);
    if constexpr (Op::emits)
      op_.emit(out_, in_, 0, index_, op_.row, {}, {});
    if constexpr (Op::scans && Op::seeded)
      if (position == piece_.begin)
        leaf = op_.combine(op_.seed(), leaf);
    return leaf;
  }

  /// Takes the running value at an edge, and emits the element before that if it is this thread's.
  GF_INLINE void write_before(u32 edge) {
    const Acc after = edge == piece_.begin ? Running<Op>::from_seed(op_).value : nodes_.running();
    if (edge != piece_.from)
      op_.emit(out_, in_, 0, index_, op_.row, value_, after);
    value_ = after;
  }

  /// The whole warp calls this. It leaves a scan the nodes before the piece, and a row's last piece the
  /// total.
  GF_INLINE void meet() {
    if (piece_.from != piece_.to)
      value_ = nodes_.total();
    nodes_.heights = 0;
    const u32 number = piece_.number;
    const bool is_last = number == piece_.last;
    const int own_level = lowest_bit(number + 1);
    // With a constant bound, NVRTC 13.0 unrolls this in a scan whatever it is told.
#pragma unroll 1
    for (int level = 0; piece_.last >> level != 0; ++level) {
      if (piece_.is_real && !is_last && level == own_level)
        board_.post(piece_.job, value_);
      const u32 edge = number >> level << level;
      const bool wants = piece_.is_real && ((number >> level) & 1) != 0 && edge > piece_.first &&
                         (Op::scans || is_last || level < own_level);
      Acc node = {};
      board_.await(piece_.job - (number - edge) - 1, node, wants);
      if (wants)
        value_ = op_.combine(node, value_);
      if (Op::scans && wants)
        nodes_.put(layout::piece_height + level, node);
    }
  }

  Op &op_;
  Board<Acc> board_;
  Piece piece_;
  PlainNodes<Op> nodes_;
  i64 origin_;
  /// Of the latest element.
  i64 index_ = 0;
  typename Op::In in_;
  typename Op::Out out_;
  Acc value_ = {};
};

template <class Op> GF_INLINE void plain_tree(Op &op) {
  typename Op::Acc memory[PlainNodes<Op>::count];
  PlainThread<Op>(op, warp_ticket(op), memory).run();
}

} // namespace gridfold::device
