// A chain of maps, folds and scans over the same rows, which reads each row once.
//
// A short row stays in the registers of a team of lanes. A longer one has a block, or a cluster of blocks
// with a power of two of its elements for each, and stays in shared memory. If it does not fit there either,
// each pass reads it again, from the L2 cache.
//
// `Op` derives from a struct for each pass, and those from `Op::Base`, which is like a map's. `op.passes`
// calls a visitor with each pass in turn, and with the bytes of the earlier ones' accumulators. A pass's `In`
// derives from `Held`: the packs that are read from outside, and those that one pass keeps for a later one.
// `held_inputs`, `held_packs` and a pass's `kept_packs` visit them, with the bytes of the earlier ones. Every
// thread gives a fold's total to `finish`, which leaves in `Base` what later passes need, and writes the rest
// if it `leads`. With `whole_chunks`, a row's length is a multiple of a chunk's.
#pragma once

#include "boxes.cuh"
#include "chain_layout.h"
#include "rows.cuh"

namespace gridfold::device {

template <class Pass> GF_INLINE void finish_pass(Pass &pass, const typename Pass::Acc &total) {
  Running<Pass> result = Running<Pass>::from_seed(pass);
  result.append(pass, total);
  pass.finish(result.value, true, pass.row, origin_of(pass) + length_of(pass));
}

// In registers. A row is one step.

/// A reversed pass has the row the other way round.
template <class Pass, class Held> GF_INLINE void mirror_if_reversed(Held (&held)[Pass::rows]) {
  if constexpr (Pass::reversed && word_count<Held> > 0) {
    Held mirrored[Pass::rows];
#pragma unroll
    for (int row = 0; row < Pass::rows; ++row)
      mirrored[row] = shuffle_xor(held[Pass::rows - 1 - row], Pass::team - 1);
#pragma unroll
    for (int row = 0; row < Pass::rows; ++row)
      held[row] = mirrored[row];
  }
}

template <class Pass, class Held> GF_INLINE void run_in_registers(Pass &pass, Held (&held)[Pass::rows]) {
  mirror_if_reversed<Pass>(held);
  Step<Pass> step(pass, Pass::reversed ? reversed_end<Pass> - Step<Pass>::size : 0);
  step.load_from([&](Held &packs, int row) { packs = held[row]; });
  if constexpr (Pass::scans) {
    ChunkScan<Pass, Step<Pass>> scan(pass, step);
    SideFold<Pass> none(pass);
    scan.emit({{}, scan.total()}, none);
  } else {
    if constexpr (!Pass::combines || Pass::emits)
      step.emit_all();
    if constexpr (Pass::combines)
      finish_pass(pass, shuffle_in<Pass::team>(fold_loaded_chunk(pass, step), 0));
  }
#pragma unroll
  for (int row = 0; row < Pass::rows; ++row)
    held[row] = step.in(row);
  mirror_if_reversed<Pass>(held);
}

template <class Op> GF_INLINE void chain_in_registers(Op &op) {
  using Base = typename Op::Base;
  Base &base = op;
  base.leads = Step<Base>::member() == 0;
  for_each_row(base, [&] {
    Step<Base> step(base, 0);
    step.template load_all<Reuse::Unknown>();
    typename Op::Held held[Base::rows];
#pragma unroll
    for (int row = 0; row < Base::rows; ++row)
      held[row] = step.in(row);
    op.passes([&](auto &pass, unsigned) { run_in_registers(pass, held); });
  });
}

// In shared memory, or in the L2 cache.

/// A block's part of a row. It is cut into shares, each a power of two of chunks, which the warps take in
/// turn.
template <class Base> class RowPart {
public:
  GF_INLINE explicit RowPart(Base &base)
      : base_(base), rank_(static_cast<int>(block_index() % Base::cluster)) {
    const i64 length = length_of(base);
    const i64 size = Base::cluster == 1 ? length : i64{1} << layout::share_height(length, Base::cluster);
    capacity_ = layout::chain_capacity(size);
    first_ = rank_ * size;
    count_ = op_min(length - first_, size);
    const auto chunks = static_cast<u32>(divide_up<u64>(size, chunk_size<Base>));
    const int all_heights = chunks > 1 ? highest_bit(chunks - 1) + 1 : 0;
    height_ = op_max(all_heights - lowest_bit(layout::chain_shares), 0);
    slots_ = 1 << (all_heights - height_);
    chunks_ = static_cast<int>(divide_up<u64>(count_, chunk_size<Base>));
    shares_ = ((chunks_ - 1) >> height_) + 1;
  }

  /// The cluster's barrier shows that the cluster's blocks have all started, and are done with the last row's
  /// totals.
  GF_INLINE void load() {
    if constexpr (Base::holds_rows) {
      typename Base::Held packs;
      base_.held_inputs(packs,
                        [&]<class T>(auto &, const T *array, unsigned before) { stage(array, before); });
    }
    if constexpr (Base::cluster > 1)
      sync_cluster(false);
    await_copies();
    sync_block();
  }

  template <class Pass> GF_INLINE void run(Pass &pass, unsigned before) {
    if constexpr (!Pass::combines) {
#pragma unroll 1
      for (int chunk = pass.warp; chunk < chunks_; chunk += warps())
        emit_chunk(pass, chunk);
    } else {
      auto *totals = shared_at<typename Pass::Acc>(layout::chain_total_bytes(before));
      total_shares(pass, totals);
      if constexpr (Pass::scans)
        scan_shares(pass, totals);
      else
        finish_pass(pass, fold_shares(pass, totals));
    }
    if constexpr (Pass::keeps)
      sync_block();
  }

private:
  static GF_INLINE int warps() { return block_size() / warp_size; }

  /// Of an element of the part, in the array of the leaf that has so many bytes before it.
  template <class T> GF_INLINE unsigned char *address(unsigned before, u32 element) const {
    return shared_at<unsigned char>(layout::chain_total_bytes(Base::all_accumulator_bytes) +
                                    (before * capacity_) + (element * static_cast<u32>(sizeof(T))));
  }

  template <class T> GF_INLINE void stage(const T *array, unsigned before) {
    constexpr int width = layout::copy_bytes / sizeof(T);
    const i64 origin = origin_of(base_) + first_;
    const bool is_aligned = misalignment<width>(array + origin) == 0 && count_ % width == 0;
    const auto for_each_pack = [&](auto copy) {
#pragma unroll 2
      for (u32 element = thread_index() * width; element < count_; element += block_size() * width)
        copy(address<T>(before, element), origin + element);
    };
    if (is_aligned)
      for_each_pack(
          [&](unsigned char *to, i64 offset) { copy_to_shared<layout::copy_bytes>(to, array + offset); });
    else if constexpr (sizeof(T) >= 4)
      stage_elements(address<T>(before, 0), array + origin);
    else
      for_each_pack([&](unsigned char *to, i64 offset) {
        stage_any_pack<1, T, width>(to, array, offset, base_.size());
      });
  }

  /// A warp takes runs of them, each at a constant distance from its first.
  template <class T> GF_INLINE void stage_elements(unsigned char *shared, const T *row) const {
    constexpr int run = 8;
    const auto count = static_cast<int>(count_);
#pragma unroll 1
    for (int first = (base_.warp * run * warp_size) + lane_index(); first < count;
         first += run * block_size()) {
#pragma unroll
      for (int k = 0; k < run * warp_size; k += warp_size)
        if (k < count - first)
          copy_to_shared<sizeof(T)>(shared + (first * sizeof(T)) + (k * sizeof(T)), row + first + k);
    }
  }

  /// Loads the rows of packs that start at this element of the part, and saves what `visit` keeps.
  template <class Chunk, bool Saves = true, class Pass, class Visit>
  GF_INLINE void with_rows(Pass &pass, int element, Visit visit) {
    const i64 start = first_ + element;
    Chunk chunk(pass, Pass::reversed ? reversed_end<Pass> - Chunk::size - start : start);
    const auto element_of = [&](int row) {
      const int position = Chunk::position(row, 0);
      return static_cast<u32>(element + (Pass::reversed ? Chunk::size - Pass::width - position : position));
    };
    if constexpr (Base::holds_rows)
      chunk.load_from([&](typename Base::Held &packs, int row) {
        pass.held_packs(packs, [&]<class T>(Pack<T, Pass::width> &pack, unsigned before) {
          pack.load_shared(address<T>(
              before, Chunk::is_full ? element_of(row) : op_min(element_of(row), capacity_ - Pass::width)));
        });
      });
    else
      chunk.template load_all<Reuse::Unknown>();
    visit(chunk);
    if constexpr (Saves && Pass::keeps) {
#pragma unroll
      for (int row = 0; row < Chunk::count; ++row)
        if (auto packs = chunk.in(row); Chunk::is_full || element_of(row) < count_)
          pass.kept_packs(packs, [&]<class T>(Pack<T, Pass::width> &pack, unsigned before) {
            pack.store_shared(address<T>(before, element_of(row)));
          });
    }
  }

  /// The elements of the part's chunk of this number, counted from its start.
  template <class Pass> GF_INLINE int count_in(int number) const {
    return Base::whole_chunks ? chunk_size<Pass>
                              : clamp_count(count_ - (i64{number} * chunk_size<Pass>), chunk_size<Pass>);
  }

  template <class Pass> GF_INLINE void emit_chunk(Pass &pass, int number) {
    const auto emit = [](auto &rows) { rows.emit_all(); };
    const int count = count_in<Pass>(number);
    if (count == chunk_size<Pass>) {
      with_rows<FullChunk<Pass>>(pass, number * chunk_size<Pass>, emit);
    } else if constexpr (!Base::whole_chunks) {
#pragma unroll 1
      for (int element = 0; element < count; element += row_size<Pass>)
        with_rows<PartialRow<Pass>>(pass, (number * chunk_size<Pass>)+element, emit);
    }
  }

  /// In lane 0.
  template <class Pass> GF_INLINE typename Pass::Acc fold_chunk(Pass &pass, int number) {
    typename Pass::Acc node;
    const auto fold = [&](auto &rows) {
      if constexpr (Pass::emits)
        rows.emit_all();
      node = fold_loaded_chunk(pass, rows);
    };
    const int first = number * chunk_size<Pass>;
    const int count = count_in<Pass>(number);
    if (count == chunk_size<Pass>) {
      with_rows<FullChunk<Pass>, !Pass::scans>(pass, first, fold);
    } else if constexpr (!Base::whole_chunks) {
      const Clipped rows = held_of<Pass>(divide_up(count, row_size<Pass>), Pass::rows);
      node = fold_steps(pass, rows.begin, rows.end, [&](u32 row) {
        with_rows<PartialRow<Pass>, !Pass::scans>(
            pass, first + (turned<Pass>(static_cast<int>(row), Pass::rows) * row_size<Pass>), fold);
        return node;
      });
    }
    return node;
  }

  /// Between a number from the start and one in the order of travel, among a power of two.
  template <class Pass> static GF_INLINE int turned(int number, int among) {
    return Pass::reversed ? among - 1 - number : number;
  }
  /// Those in the order of travel that hold anything.
  template <class Pass> static GF_INLINE Clipped held_of(int count, int among) {
    return Pass::reversed ? Clipped{among - count, among} : Clipped{0, count};
  }
  template <class Pass> GF_INLINE Clipped chunks_of(int share) const {
    return held_of<Pass>(op_min(chunks_ - (share << height_), 1 << height_), 1 << height_);
  }

  template <class Pass> GF_INLINE void total_shares(Pass &pass, typename Pass::Acc *totals) {
#pragma unroll 1
    for (int share = pass.warp; share < shares_; share += warps()) {
      const Clipped chunks = chunks_of<Pass>(share);
      const auto total = fold_steps(pass, chunks.begin, chunks.end, [&](u32 step) {
        return fold_chunk(pass, (share << height_) + turned<Pass>(static_cast<int>(step), 1 << height_));
      });
      if (lane_index() == 0)
        totals[turned<Pass>(share, slots_)] = total;
    }
    sync_block();
  }

  /// Each lane gets the greatest node that ends with its own, among `count`.
  template <class Pass, class Acc>
  static GF_INLINE Acc sweep(Pass &pass, const Acc *nodes, Clipped held, int count) {
    Acc own = {};
    if (held.holds(lane_index()))
      own = nodes[lane_index()];
    return sweep_up(pass, held, own, count, lane_index() + 1);
  }

  template <class Pass, class Acc> GF_INLINE Acc sweep_shares(Pass &pass, const Acc *totals) const {
    return sweep(pass, totals, held_of<Pass>(shares_, slots_), slots_);
  }

  /// The first warp gives the part's total to each block of the cluster.
  template <class Pass, class Acc> GF_INLINE Acc sweep_parts(Pass &pass, Acc *totals) const {
    Acc *parts = totals + layout::chain_shares;
    if (pass.warp == 0)
      if (const Acc total = shuffle(sweep_shares(pass, totals), slots_ - 1); lane_index() < Base::cluster)
        *in_block(parts + turned<Pass>(rank_, layout::max_cluster), lane_index()) = total;
    sync_cluster(pass.warp == 0);
    return sweep(pass, parts, held_of<Pass>(Base::cluster, layout::max_cluster), layout::max_cluster);
  }

  /// In every thread.
  template <class Pass, class Acc> GF_INLINE Acc fold_shares(Pass &pass, Acc *totals) const {
    if constexpr (Base::cluster > 1)
      return shuffle(sweep_parts(pass, totals), layout::max_cluster - 1);
    else
      return shuffle(sweep_shares(pass, totals), slots_ - 1);
  }

  template <class Pass, class Acc> GF_INLINE void scan_shares(Pass &pass, Acc *totals) {
    using Chunk = Rows<Pass, Base::whole_chunks, Pass::rows>;
    Acc parts = {};
    if constexpr (Base::cluster > 1)
      parts = sweep_parts(pass, totals);
    const Acc shares = sweep_shares(pass, totals);
    const int part = Base::cluster > 1 ? turned<Pass>(rank_, layout::max_cluster) : 0;
    const int part_edge = (part * slots_) << height_;
    SideFold<Pass> none(pass);
#pragma unroll 1
    for (int share = pass.warp; share < shares_; share += warps()) {
      ScanSteps<Pass> steps(pass, {});
      // Moves past the nodes before an edge among some lanes', each of which stands for `unit` chunks.
      const auto skip = [&](const Acc &nodes, int edge, Clipped held, int origin, int unit) {
#pragma unroll 1
        for (u32 rest = heights_before(edge, held.begin); rest != 0; rest ^= 1U << highest_bit(rest)) {
          const int end = (edge >> highest_bit(rest)) << highest_bit(rest);
          steps.pass(shuffle(nodes, end - 1), static_cast<u32>(origin + (end * unit)));
        }
      };
      if constexpr (Base::cluster > 1)
        skip(parts, part, held_of<Pass>(Base::cluster, layout::max_cluster), 0, slots_ << height_);
      const int slot = turned<Pass>(share, slots_);
      skip(shares, slot, held_of<Pass>(shares_, slots_), part_edge, 1 << height_);
      const Clipped chunks = chunks_of<Pass>(share);
#pragma unroll 1
      for (int step = chunks.begin; step < chunks.end; ++step)
        with_rows<Chunk>(
            pass, ((share << height_) + turned<Pass>(step, 1 << height_)) * Chunk::size, [&](Chunk &chunk) {
              ChunkScan<Pass, Chunk> scan(pass, chunk);
              scan.prepend(steps.nodes());
              scan.emit(steps.pass(scan.total(), static_cast<u32>(part_edge + (slot << height_) + step + 1)),
                        none);
            });
    }
  }

  Base &base_;
  int rank_;
  /// Its elements, and the room for them.
  i64 first_;
  i64 count_;
  u32 capacity_;
  int chunks_;
  /// A share has 2 to this power of chunks. There is a power of two of slots for them, in every part alike.
  int height_;
  int shares_;
  int slots_;
};

template <class Op> GF_INLINE void chain_in_blocks(Op &op) {
  using Base = typename Op::Base;
  Base &base = op;
  base.leads = thread_index() == 0 && block_index() % Base::cluster == 0;
  RowPart<Base> part(base);
#pragma unroll 1
  for (base.row = block_index() / Base::cluster; base.row < base.segments();
       base.row += grid_size() / Base::cluster) {
    part.load();
    op.passes([&](auto &pass, unsigned before) { part.run(pass, before); });
    if (base.row + (grid_size() / Base::cluster) < base.segments())
      sync_block();
  }
}

} // namespace gridfold::device
