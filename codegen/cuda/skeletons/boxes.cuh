// Operands that are staged in shared memory. A tile copies a box of each array once, in the order in which
// that array lies in memory. Each read of it is then at a constant shift from the thread's own place.
//
// It needs in `Op`: tile, a layout::TileShape; and operands, as in runs.cuh, that are `Staged`.
#pragma once

#include "box_layout.h"
#include "runs.cuh"
#include "unaligned.cuh"

namespace gridfold::device {

/// A thread may take its run along z in parts, each of which starts at a multiple of this.
inline constexpr int least_part = 4;

using layout::tile_axes;

/// A place within a tile.
struct Spot {
  int on[tile_axes];
};

template <class Op> constexpr int rank_of = Op::coordinates > 0 ? Op::coordinates : 1;

/// An element of the kernel's space. It serves as an `In` for an operand's offset.
template <class Op> struct Place {
  i64 at[1][rank_of<Op>];

  GF_INLINE i64 position(const Op &op) const { return offset_at<rank_of<Op>>(op, at[0]); }

  /// On one of the tile's axes, or 0 if it has no such axis.
  template <int Which> GF_INLINE i64 on() const {
    constexpr int axis = Op::tile.axis[Which];
    return axis < 0 ? 0 : at[0][axis < 0 ? 0 : axis];
  }

  GF_INLINE Place moved(const Spot &by) const {
    Place other = *this;
    other.move<0>(by.on[0]);
    other.move<1>(by.on[1]);
    other.move<2>(by.on[2]);
    return other;
  }

  template <int Which> GF_INLINE void move(int by) {
    if constexpr (constexpr int axis = Op::tile.axis[Which]; axis >= 0)
      at[0][axis] += by;
  }
};

/// The space's extent on one of the tile's axes, or 1 if it has no such axis.
template <int Which, class Op> GF_INLINE i64 extent_on(const Op &op) {
  constexpr int axis = Op::tile.axis[Which];
  return axis < 0 ? 1 : op.extent(axis);
}

/// Calls `visit` with the first element of each of this block's tiles of the first `Rank` axes.
template <int Rank, class Op, class Visit> GF_INLINE void for_each_tile(Op &op, int warps, Visit visit) {
  constexpr layout::TileShape tile = Op::tile;
  int sizes[Rank];
  i64 counts[Rank];
  i64 total = 1;
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) {
    sizes[axis] = 1;
#pragma unroll
    for (int which = 0; which < tile_axes; ++which)
      sizes[axis] = tile.axis[which] == axis ? tile.extent(which, warps) : sizes[axis];
    counts[axis] = static_cast<i64>(divide_up<u64>(op.extent(axis), sizes[axis]));
    total *= counts[axis];
  }
#pragma unroll 1
  for (i64 number = block_index(); number < total; number += grid_size()) {
    Place<Op> origin = {};
    i64 rest = number;
#pragma unroll
    for (int axis = Rank - 1; axis >= 0; --axis)
      origin.at[0][axis] = (axis == 0 ? rest : take_index(rest, counts[axis])) * sizes[axis];
    visit(origin);
    if (number + grid_size() < total)
      sync_block();
  }
}

/// Copies a pack that may be unaligned, reversed, or partly beyond an array of `count` elements. That part is
/// left as it is: no element that counts reads it.
template <int Step, class T, int Width>
GF_INLINE void stage_any_pack(unsigned char *target, const T *array, i64 offset, i64 count) {
  const auto is_there = [&](int k) {
    return static_cast<u64>(offset + (Step * k)) < static_cast<u64>(count);
  };
  if (Step > 0 && is_there(0) && is_there(Width - 1) && misalignment<Width>(array + offset) == 0) {
    copy_to_shared<Width * sizeof(T)>(target, array + offset);
  } else if (Pack<T, Width> pack; Step > 0 && load_unaligned(pack, array, offset, count)) {
    pack.store_shared(target);
  } else {
#pragma unroll(sizeof(T) < 4 ? 1 : Width)
    for (int k = 0; k < Width; ++k)
      if (is_there(k))
        copy_to_shared<sizeof(T)>(target + (k * sizeof(T)), array + offset + (Step * k));
  }
}

template <class T, layout::TileShape Tile, layout::Box Box> class Staged {
public:
  static constexpr bool is_staged = true;

  static GF_INLINE layout::BoxPitch pitch_for(int warps) {
    constexpr layout::BoxPitch one = layout::box_pitch(Box, Tile, 1);
    constexpr layout::BoxPitch two = layout::box_pitch(Box, Tile, 2);
    return {grown(one.line, two.line, warps), one.gap, grown(one.plane, two.plane, warps),
            grown(one.bytes, two.bytes, warps)};
  }

  /// Starts this thread's copies. The tile's last `spare` elements on each axis are not needed, and
  /// `offset_of` takes a spot in it.
  template <class OffsetOf>
  static GF_INLINE void stage(unsigned char *shared, int warps, const Spot &spare, const T *array, i64 count,
                              OffsetOf offset_of) {
    const Spot corner{{start<0>, start<1>, start<2>}};
    const i64 origin = offset_of(corner);
    const auto stride_on = [&](int axis) {
      Spot next = corner;
      ++next.on[axis];
      return offset_of(next) - origin;
    };
    const Lines lines{shared + lead,
                      pitch_for(warps),
                      origin,
                      has_lines ? stride_on(middle) : 0,
                      has_planes ? stride_on(outer) : 0,
                      extent<middle>(warps) - (has_lines ? spare.on[middle] : 0),
                      extent<outer>(warps) - (has_planes ? spare.on[outer] : 0)};
    const u32 all_packs = extent<inner>(warps) / width;
    const u32 packs = all_packs - (spare.on[inner] / width);
    const i64 end = lines.last_start() + (all_packs * width);
    const bool is_inside = step > 0 && (origin | lines.line_stride | lines.plane_stride) >= 0 && end <= count;
    const auto whole = [](u32 pack) { return pack * width; };
    if (is_inside && lines.is_aligned(array)) {
      copy_aligned(lines, array, all_packs - halo_packs);
    } else if (is_inside && sizeof(T) >= 4) {
      copy_elements(lines, array, packs);
    } else if (is_inside && sizeof(T) < 4 && origin >= width && end + width <= count) {
      // These go through registers, so several should fly at once.
      lines.template share_out<4>(packs, whole, [&](unsigned char *to, i64 offset) {
        pack_around<width>(array + offset).store_shared(to);
      });
    } else {
      lines.share_out(packs, whole, [&](unsigned char *to, i64 offset) {
        stage_any_pack<step, T, width>(to, array, offset, count);
      });
    }
  }

  /// `own` is the thread's first spot, and `local` how far from that the first slot is. That is a constant
  /// once loops are unrolled, so that reads of one pack become one access.
  GF_INLINE void point_at(const unsigned char *shared, int warps, const Spot &own, const Spot &local) {
    pitch_ = pitch_for(warps);
    own_ = shared + lead +
           address(pitch_, own.on[inner], has_lines ? own.on[middle] : 0, has_planes ? own.on[outer] : 0);
    local_ = local;
  }

  /// The shifts count from the start of the box.
  GF_INLINE T get(int slot, int x, int y, int z) const {
    const int on[tile_axes]{local_.on[0] + slot + x, local_.on[1] + y, local_.on[2] + z};
    Pack<T, granule> pack;
    pack.load_shared(
        own_ + address(pitch_, on[inner] & -granule, has_lines ? on[middle] : 0, has_planes ? on[outer] : 0));
    return pack.extract(on[inner] & (granule - 1));
  }

private:
  static constexpr int inner = Box.inner;
  static constexpr int middle = Box.middle();
  static constexpr int outer = Box.outer();
  static constexpr bool has_lines = Box.spans[middle];
  static constexpr bool has_planes = Box.spans[outer];
  static constexpr int step = Box.descends ? -1 : 1;
  static constexpr int width = Box.unit(inner);
  /// From the read that stands for all.
  template <int Axis> static constexpr int start = Box.start(Axis) - Box.anchor[Axis];
  /// Those of a line beyond the tile's own, and how many of them come first.
  static constexpr int halo_packs = Box.halo(inner) / width;
  static constexpr u32 packs_before = Box.halo_before(inner) / width;
  static constexpr int lead = Box.lead();
  /// What a thread reads at once.
  static constexpr int own_run = inner == 2 && Tile.thread[2] > least_part ? least_part : Tile.thread[inner];
  static constexpr int granule = own_run < width ? own_run : width;
  static constexpr u32 own_lines = Tile.thread[middle];

  /// Every size is linear in the warps. Working it out from two constants saves NVRTC most of its time.
  static GF_INLINE int grown(int one, int two, int warps) { return one + ((two - one) * (warps - 1)); }

  template <int Axis> static GF_INLINE u32 extent(int warps) {
    constexpr int one = Box.extent(Axis, Tile, 1);
    constexpr int two = Box.extent(Axis, Tile, 2);
    return static_cast<u32>(grown(one, two, warps));
  }

  static GF_INLINE u32 address(const layout::BoxPitch &pitch, u32 along, u32 line, u32 plane) {
    return (along * static_cast<u32>(sizeof(T))) + (line * pitch.line) + (line / own_lines * pitch.gap) +
           (plane * pitch.plane);
  }

  /// Those of a box that a tile needs: where they go, and their offsets in the array.
  struct Lines {
    unsigned char *shared;
    layout::BoxPitch pitch;
    i64 origin;
    i64 line_stride;
    i64 plane_stride;
    u32 lines;
    u32 planes;

    GF_INLINE i64 last_start() const {
      return origin + ((planes - 1) * plane_stride) + ((lines - 1) * line_stride);
    }
    GF_INLINE bool is_aligned(const T *array) const {
      return (misalignment<width>(array + origin) | ((line_stride | plane_stride) & (width - 1))) == 0;
    }

    /// Threads take turns at `count` elements of each line, which `along_of` picks, and go through the
    /// planes. `copy` gets the place and the offset of each.
    template <int Unroll = 1, class AlongOf, class Copy>
    GF_INLINE void share_out(u32 count, AlongOf along_of, Copy copy) const {
      constexpr bool is_own = Tile.stacked == layout::no_axis;
#pragma unroll(has_planes ? 1 : Unroll)
      for (u32 each = is_own ? lane_index() : thread_index(); each < count * lines;
           each += is_own ? warp_size : block_size()) {
        const u32 line = has_lines ? each / count : 0;
        const u32 along = along_of(each - (line * count));
        unsigned char *to = shared + address(pitch, along, line, 0);
        i64 offset = origin + (line * line_stride) + (step * i64{along});
#pragma unroll Unroll
        for (u32 plane = 0; plane < planes; ++plane, to += pitch.plane, offset += plane_stride)
          copy(to, offset);
      }
    }
  };

  /// The halo goes apart. In step with the tile's own packs, it would put each warp's accesses across
  /// sectors.
  static GF_INLINE void copy_aligned(const Lines &lines, const T *array, u32 own_packs) {
    const auto copy = [&](unsigned char *to, i64 offset) {
      copy_to_shared<layout::copy_bytes>(to, array + offset);
    };
    lines.share_out(own_packs, [](u32 pack) { return (pack + packs_before) * width; }, copy);
    if constexpr (halo_packs > 0)
      lines.share_out(
          halo_packs, [&](u32 pack) { return (pack + (pack < packs_before ? 0 : own_packs)) * width; }, copy);
  }

  /// A thread's elements lie apart, so that a warp's are neighbours.
  static GF_INLINE void copy_elements(const Lines &lines, const T *array, u32 packs) {
    const auto copy = [&](unsigned char *to, i64 offset) {
#pragma unroll
      for (int k = 0; k < width; ++k)
        copy_to_shared<sizeof(T)>(to + (k * packs * sizeof(T)), array + offset + (k * packs));
    };
    lines.share_out(packs, [](u32 element) { return element; }, copy);
  }

  const unsigned char *own_ = nullptr;
  layout::BoxPitch pitch_ = {};
  Spot local_ = {};
};

/// Visits the operands that are `Staged`.
template <class Op, class Visit> GF_INLINE void for_each_box(const Op &op, typename Op::In &in, Visit visit) {
  op.operands(in, [&]<class Operand>(Operand &operand, auto *array, i64 count, auto offset_of) {
    if constexpr (Operand::is_staged)
      visit(operand, array, count, offset_of);
  });
}

/// Of all of a tile's boxes, which lie end to end.
template <class Op> GF_INLINE int boxes_bytes(const Op &op, int warps) {
  int bytes = 0;
  typename Op::In in;
  for_each_box(op, in, [&](auto &operand, auto *, i64, auto) { bytes += operand.pitch_for(warps).bytes; });
  return bytes;
}

/// They have arrived after `await_copies` and a barrier.
template <class Op>
GF_INLINE void stage_boxes(const Op &op, unsigned char *shared, int warps, const Place<Op> &origin,
                           const Spot &spare = {}) {
  typename Op::In in;
  for_each_box(op, in, [&](auto &operand, auto *array, i64 count, auto offset_of) {
    operand.stage(shared, warps, spare, array, count, [&](const Spot &spot) {
      const Place<Op> place = origin.moved(spot);
      return offset_of(place, 0, place.position(op));
    });
    shared += operand.pitch_for(warps).bytes;
  });
}

template <class Op>
GF_INLINE void point_at_boxes(const Op &op, typename Op::In &in, const unsigned char *shared, int warps,
                              const Spot &own, const Spot &local) {
  for_each_box(op, in, [&](auto &operand, auto *, i64, auto) {
    operand.point_at(shared, warps, own, local);
    shared += operand.pitch_for(warps).bytes;
  });
}

/// This thread's first spot in its block's tile.
template <class Op> GF_INLINE Spot own_spot(const Op &op) {
  constexpr layout::TileShape tile = Op::tile;
  Spot own{{lane_index() % Op::team * tile.thread[0], lane_index() / Op::team * tile.thread[1], 0}};
  if constexpr (tile.stacked != layout::no_axis)
    own.on[tile.stacked] += op.warp * tile.warp[tile.stacked];
  return own;
}

} // namespace gridfold::device
