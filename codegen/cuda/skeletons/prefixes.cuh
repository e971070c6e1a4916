// Two ways to scan a chunk under any operator, with about two operations for each element. Each takes its
// rows, gives their total, takes what came before, and then gives the values at each row's edges.
#pragma once

#include "chunk.cuh"

namespace gridfold::device {

/// The scan's values at a chunk's two ends. Only `LeftNested` needs the second.
template <class Op> struct Carry {
  Running<Op> before;
  typename Op::Acc after;
};

/// For an operator that rounds: the value at an edge is the nodes before it, combined from the left. That is
/// Brent and Kung's scan. Each position keeps the greatest node that ends with it.
template <class Op, class Chunk> class LeftNested {
public:
  using Acc = typename Op::Acc;

  GF_INLINE LeftNested(Op &op, const Chunk &chunk) : op_(op), held_(chunk.held()) {}

  GF_INLINE void take(int row, const Acc *leaves) {
    Acc(&nodes)[width] = nodes_[row];
#pragma unroll
    for (int k = 0; k < width; ++k) {
      nodes[k] = leaves[k];
#pragma unroll
      for (int distance = 1; distance < width; distance *= 2)
        if ((k + 1) % (2 * distance) == 0)
          nodes[k] = join(op_, held_, Chunk::position(row, k + 1 - distance), nodes[k - distance], nodes[k]);
    }
    Acc &last = nodes[width - 1];
    last = sweep_up(op_, held_, last, Lanes<team>(), Chunk::position(row, width), width);
#pragma unroll
    for (int distance = 1; distance < count; distance *= 2)
      if ((row + 1) % (2 * distance) == 0 && Chunk::member() == team - 1)
        last = join(op_, held_, (row + 1 - distance) * row_size, nodes_[row - distance][width - 1], last);
  }

  /// In every lane.
  GF_INLINE Acc close() const { return row_node(count - 1); }

  /// Turns the last node of each pack into the scan's value there. All rows go together, to overlap their
  /// shuffles.
  GF_INLINE void descend(const Carry<Op> &carry) {
    before_ = carry.before;
    const int next = Chunk::member() + 1;
    const int span = next & -next;
    Acc row_edges[count + 1];
    row_edges[0] = carry.before.value;
    row_edges[count] = carry.after;
#pragma unroll
    for (int row = 0; row < count; ++row) {
      if (const int from = (row + 1) & row; row + 1 < count)
        row_edges[row + 1] = extend(row_edges[from], from * row_size, row_node(row), (row + 1) * row_size);
      Acc &last = nodes_[row][width - 1];
      if (next == span && next != team)
        last = extend(row_edges[row], row * row_size, last, Chunk::position(row, width));
      last = Op::choose(next == team, row_edges[row + 1], last);
    }
#pragma unroll step_unroll < Acc>
    for (int distance = team / 4; distance > 0; distance /= 2) {
#pragma unroll
      for (int row = 0; row < count; ++row) {
        Acc &last = nodes_[row][width - 1];
        const int edge = Chunk::position(row, width);
        if (const Acc earlier = shuffle_up(last, distance); span == distance && next != span)
          last = extend(earlier, edge - (distance * width), last, edge);
      }
    }
  }

  GF_INLINE void fill(int row, Acc *edges) {
    // The last lane gives the first what comes before the row.
    edges[width] = nodes_[row][width - 1];
    const Acc &before_row = row == 0 ? before_.value : nodes_[row - 1][width - 1];
    edges[0] = shuffle_in<team>(Op::choose(Chunk::member() == team - 1, before_row, edges[width]),
                                (Chunk::member() - 1) & (team - 1));
#pragma unroll
    for (int k = 1; k < width; ++k)
      edges[k] = extend(edges[k & (k - 1)], Chunk::position(row, k & (k - 1)), nodes_[row][k - 1],
                        Chunk::position(row, k));
  }

private:
  static constexpr int count = Chunk::count;
  static constexpr int team = Chunk::team;
  static constexpr int width = Op::width;
  static constexpr int row_size = Chunk::row_size;

  GF_INLINE Acc row_node(int row) const { return shuffle_in<team>(nodes_[row][width - 1], team - 1); }

  /// The value at the edge `to`, from that at `from` and the node between them.
  GF_INLINE Acc extend(const Acc &earlier, int from, const Acc &node, int to) {
    if (held_.holds(to - 1) && (from == 0 ? before_.any : held_.starts_before(from)))
      return op_.combine(earlier, node);
    return node;
  }

  Op &op_;
  typename Chunk::Held held_;
  Running<Op> before_;
  Acc nodes_[count][width];
};

/// For an operator that is exactly associative. A pack goes in order, and the lanes take half the shuffles.
template <class Op, class Chunk> class AnyNesting {
public:
  using Acc = typename Op::Acc;

  GF_INLINE AnyNesting(Op &op, const Chunk &chunk) : op_(op), held_(chunk.held()) {}

  GF_INLINE void take(int row, const Acc *leaves) {
    Running<Op> pack;
#pragma unroll
    for (int k = 0; k < width; ++k) {
      leaves_[row][k] = leaves[k];
      if (held_.holds(Chunk::position(row, k)))
        pack.append(op_, leaves[k]);
    }
    // The lanes that hold anything.
    const int start = row * Chunk::row_size;
    const int first = held_.starts_before(start + 1) ? 0 : clamp_count((held_.begin - start) / width, team);
    const int end =
        Chunk::is_full || Op::reversed ? team : clamp_count(divide_up(held_.end - start, width), team);
    const int lane = Chunk::member();
    const Acc through = scan_lanes(op_, pack.value, Lanes<team>(), lane, first, end);
    Running<Op> before = total_;
    if constexpr (team > 1)
      if (const Acc neighbour = shuffle_up(through, 1); lane > first && lane < end)
        before.append(op_, neighbour);
    before_[row] = before.value;
    has_before_[row] = before.any;
    if (const Acc all = shuffle_in<team>(through, (end - 1) & (team - 1)); first < end)
      total_.append(op_, all);
  }

  GF_INLINE Acc close() const { return total_.value; }

  GF_INLINE void descend(const Carry<Op> &carry) { carry_ = carry.before; }

  GF_INLINE void fill(int row, Acc *edges) {
    Running<Op> running = carry_;
    if (has_before_[row])
      running.append(op_, before_[row]);
    edges[0] = running.value;
#pragma unroll
    for (int k = 0; k < width; ++k) {
      if (held_.holds(Chunk::position(row, k)))
        running.append(op_, leaves_[row][k]);
      edges[k + 1] = running.value;
    }
  }

private:
  static constexpr int team = Chunk::team;
  static constexpr int width = Op::width;

  Op &op_;
  typename Chunk::Held held_;
  Acc leaves_[Chunk::count][width];
  /// All in the chunk that comes before this lane's pack of each row.
  Acc before_[Chunk::count];
  bool has_before_[Chunk::count];
  Running<Op> total_;
  Running<Op> carry_;
};

} // namespace gridfold::device
