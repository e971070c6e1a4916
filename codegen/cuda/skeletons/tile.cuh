// A map that transposes, or that reads neighbours as a stencil does. A block stages the boxes that its tile
// reads, halo and all, and each thread then computes a few rows of a pack from shared memory.
//
// `emit` is the map's interior, which tests no boundary. It runs on the whole tile, unless nonsense could
// harm it. A tile that reaches into a margin then computes those elements again, one by one, with
// `emit_border`.
//
// It needs in `Op`: what boxes.cuh does; team, the lanes along x; has_border; and margins, the low and the
// high one on each axis.
#pragma once

#include "boxes.cuh"

namespace gridfold::device {

struct Margins {
  int low[tile_axes];
  int high[tile_axes];
};

template <class Op> class MapTile {
public:
  GF_INLINE MapTile(Op &op, const Place<Op> &origin) : op_(op), origin_(origin) {
    clip<0>();
    clip<1>();
    clip<2>();
  }

  GF_INLINE void run() {
    stage_boxes(op_, shared_memory(), warps(), origin_, spare_);
    await_copies();
    sync_block();
    Spot own = own_spot(op_);
    const bool has_work = op_.warp * Op::tile.warp[Op::tile.stacked] < size_[Op::tile.stacked];
    i64 first = position_of(own);
    const i64 row_stride = position_of(spot_of(own, 1)) - first;
    const i64 plane_stride = position_of({{own.on[0], own.on[1], 1}}) - first;
#pragma unroll 1
    for (; has_work && own.on[2] < size_[2]; ++own.on[2], first += plane_stride)
      compute(own, first, row_stride);
    if constexpr (Op::has_border)
      mend_border();
  }

  static GF_INLINE int warps() { return block_size() / warp_size; }

private:
  static constexpr int width = Op::width;
  static constexpr bool has_y = Op::tile.axis[1] != layout::no_axis;

  template <int Which> GF_INLINE void clip() {
    constexpr layout::TileShape tile = Op::tile;
    constexpr Margins margins = Op::margins;
    const i64 start = origin_.template on<Which>();
    const i64 left = extent_on<Which>(op_) - start;
    size_[Which] = tile.axis[Which] == layout::no_axis ? 1 : clamp_count(left, tile.extent(Which, warps()));
    spare_.on[Which] = tile.axis[Which] == layout::no_axis ? 0 : tile.extent(Which, warps()) - size_[Which];
    begin_[Which] = clamp_count(margins.low[Which] - start, size_[Which]);
    end_[Which] = op_max(clamp_count(left - margins.high[Which], size_[Which]), begin_[Which]);
  }

  /// A thread's packs lie under each other, or in a vector a warp apart.
  static GF_INLINE Spot local_spot(int row) {
    return has_y ? Spot{{0, row, 0}} : Spot{{row * warp_size * width, 0, 0}};
  }
  static GF_INLINE Spot spot_of(const Spot &own, int row) {
    return {{own.on[0] + local_spot(row).on[0], own.on[1] + local_spot(row).on[1], own.on[2]}};
  }

  GF_INLINE i64 position_of(const Spot &spot) const { return origin_.moved(spot).position(op_); }

  GF_INLINE bool is_interior(const Spot &spot, int slot) const {
    bool is_inside = true;
#pragma unroll
    for (int axis = 0; axis < tile_axes; ++axis) {
      const int at = spot.on[axis] + (axis == 0 ? slot : 0);
      is_inside &= at >= begin_[axis] && at < end_[axis];
    }
    return is_inside;
  }

  GF_INLINE void locate(typename Op::In &in, const Place<Op> &place) const {
    if constexpr (Op::coordinates > 0) {
#pragma unroll
      for (int axis = 0; axis < Op::coordinates; ++axis)
        in.at[0][axis] = place.at[0][axis];
      spread_coordinates<Op::coordinates - 1, false>(op_, in);
    }
  }

  /// No store comes before the last read, so that rows share the packs that they have in common.
  GF_INLINE void compute(const Spot &own, i64 first, i64 stride) {
    typename Op::Out out[Op::rows];
#pragma unroll
    for (int row = 0; row < Op::rows; ++row) {
      const Place<Op> place = origin_.moved(spot_of(own, row));
      typename Op::In in;
      locate(in, place);
      point_at_boxes(op_, in, shared_memory(), warps(), own, local_spot(row));
#pragma unroll
      for (int slot = 0; slot < width; ++slot)
        if (Op::harmless || is_interior(spot_of(own, row), slot))
          op_.emit(out[row], in, slot, place.position(op_) + slot, 0, {}, {});
      op_.outputs(out[row], [](auto &pack, auto *) { pack.settle(); });
    }
    const auto for_each_pack = [&](auto store) {
#pragma unroll
      for (int row = 0; row < Op::rows; ++row) {
        const Spot spot = spot_of(own, row);
        const int count = spot.on[1] < size_[1] ? clamp_count(size_[0] - spot.on[0], width) : 0;
        op_.outputs(out[row],
                    [&](auto &pack, auto *array) { store(pack, array + first + (row * stride), count); });
      }
    };
    // One test for the tile. At each pack, the assembler would issue every narrow store too, under a
    // predicate.
    if constexpr (Op::ragged)
      for_each_pack(
          [](auto &pack, auto *to, int count) { store_unaligned<Op::team, false>(pack, to, count); });
    else if (size_[0] % width == 0 && op_.outputs_aligned())
      for_each_pack([](auto &pack, auto *to, int count) {
        if (count > 0)
          pack.template store<Reuse::Unknown>(to);
      });
    else
      for_each_pack([](auto &pack, auto *to, int count) { store_part(pack, to, count); });
  }

  /// The border is two slabs on each axis. Each is within the interior on the axes above its own.
  GF_INLINE void mend_border() {
    if ((begin_[0] | begin_[1] | begin_[2]) == 0 && end_[0] == size_[0] && end_[1] == size_[1] &&
        end_[2] == size_[2])
      return;
    sync_block();
#pragma unroll 1
    for (int slab = 0; slab < 2 * tile_axes; ++slab) {
      Spot first;
      Spot size;
#pragma unroll
      for (int axis = 0; axis < tile_axes; ++axis) {
        first.on[axis] = slab < 2 * axis ? begin_[axis] : (slab == (2 * axis) + 1 ? end_[axis] : 0);
        const int end = slab < 2 * axis ? end_[axis] : (slab == 2 * axis ? begin_[axis] : size_[axis]);
        size.on[axis] = end - first.on[axis];
      }
#pragma unroll 1
      for (int each = thread_index(); each < size.on[0] * size.on[1] * size.on[2]; each += block_size()) {
        const int line = each / size.on[0];
        const Place<Op> place =
            origin_.moved(first).moved({{each % size.on[0], line % size.on[1], line / size.on[1]}});
        op_.emit_border(place, 0, place.position(op_));
      }
    }
  }

  Op &op_;
  Place<Op> origin_;
  /// On each axis: the part of the tile that is in the space, and the interior within that.
  int size_[tile_axes];
  int begin_[tile_axes];
  int end_[tile_axes];
  /// The rest of the tile.
  Spot spare_;
};

template <class Op> GF_INLINE void by_tiles(Op &op) {
  for_each_tile<rank_of<Op>>(op, MapTile<Op>::warps(),
                             [&](const Place<Op> &origin) { MapTile<Op>(op, origin).run(); });
}

} // namespace gridfold::device
