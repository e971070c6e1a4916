// How blocks pass accumulators to each other, through scratch memory that is zeroed once and never again.
//
// Each 64-bit word holds 32 bits of a value beside the tag of the launch that wrote it. A reader that finds
// this launch's tag on every word has the whole value, however wide, so no fence is needed. The tag comes
// from a counter on the device, so a replayed graph gets a new one too. Tags wrap, so a slot that 2^32 - 1
// launches in a row left alone would pass for new; only a kernel whose size varies leaves any alone.
#pragma once

#include "warp.cuh"

namespace gridfold::device {

struct Ticket {
  /// The block's place in the order of arrival. Every block with a lower one has started, so it can be waited
  /// for.
  u32 number;
  u32 tag;
};
static_assert(sizeof(Ticket) == layout::ticket_bytes);

/// Thread 0 of each block draws once. It need not wait for the answer until it wants its ticket. If the
/// assembler took the address for the whole warp's, it would share the answer among the lanes, and so wait at
/// once.
GF_INLINE u64 draw(u64 *scratch) { return fetch_add(scratch + own_lane(), 1); }

/// The last of that many blocks to have drawn sets the counter up for the next launch.
GF_INLINE Ticket ticket_of(u64 drawn, u64 *scratch, i64 count) {
  const auto blocks = static_cast<u64>(count);
  if (static_cast<u32>(drawn) == blocks - 1)
    fetch_add(scratch, (u64{1} << 32) - blocks);
  return {static_cast<u32>(drawn), static_cast<u32>(drawn >> 32) + 1};
}

template <class Acc> class Board {
public:
  GF_INLINE Board(u64 *scratch, Ticket ticket) : slots_(scratch + layout::counter_words), tag_(ticket.tag) {}

  GF_INLINE void post(i64 slot, const Acc &value) const {
    const auto words = recast<Words<count>>(value);
#pragma unroll word_unroll < Acc>
    for (int i = 0; i < count; ++i)
      store_relaxed(slots_ + (slot * count) + i, (static_cast<u64>(tag_) << 32) | words.word[i]);
  }

  /// Whether the slot has been posted. If not, `value` is meaningless.
  GF_INLINE bool peek(i64 slot, Acc &value) const {
    Words<count> words;
    u32 stale = 0;
#pragma unroll word_unroll < Acc>
    for (int i = 0; i < count; ++i) {
      const u64 word = load_relaxed(slots_ + (slot * count) + i);
      words.word[i] = static_cast<u32>(word);
      stale |= static_cast<u32>(word >> 32) ^ tag_;
    }
    value = recast<Acc>(words);
    return stale == 0;
  }

  /// Each lane that `lacks` its value waits for its slot. The whole warp calls this and leaves together: one
  /// that parts in a polling loop stays parted, and its next shuffles then take a microsecond.
  GF_INLINE void await(i64 slot, Acc &value, bool lacks) const {
    while (ballot(lacks) != 0)
      if (lacks)
        lacks = !peek(slot, value);
  }

private:
  static constexpr int count = word_count<Acc>;

  u64 *slots_;
  u32 tag_;
};

} // namespace gridfold::device
