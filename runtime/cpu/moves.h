// Moving the slots of a column by a list. A caller's array need not be aligned on the host.
#pragma once

#include "runtime/cpu/columns.h"
#include "runtime/host_memory.h"

#include <bit>
#include <cstring>
#include <span>

namespace gridfold::runtime::cpu {

template <class T> T read_at(const T *address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class T> void write_at(T *address, T value) { std::memcpy(address, &value, sizeof value); }

/// The slot may lie anywhere. g++ would drop a call of a function that only prefetches.
template <class T> [[gnu::always_inline]] inline void prefetch_slot(const T *start, std::uint64_t slot) {
  __builtin_prefetch(std::bit_cast<void *>(std::bit_cast<std::uintptr_t>(start) + (slot * sizeof(T))));
}

/// to[places[i]] = from[i], for slots of so many bytes. `AreRuns` says that they go on with many runs, which
/// no cache holds yet.
template <bool AreRuns = false, class Place>
void scatter_slots(const char *from, char *to, std::size_t bytes, std::span<Place> places) {
  with_word(bytes, [&]<class Word>(Word) {
    const auto *source = reinterpret_cast<const Word *>(from);
    auto *target = reinterpret_cast<Word *>(to);
#pragma GCC unroll 4
    for (const Place place : places) {
      if constexpr (AreRuns)
        prefetch_slot(target, place + (cache_line / sizeof(Word)));
      write_at(target + place, read_at(source++));
    }
  });
}

/// to[i] = from[places[i]].
template <class Place>
void gather_slots(const char *from, char *to, std::size_t bytes, std::span<Place> places) {
  with_word(bytes, [&]<class Word>(Word) {
    const auto *source = reinterpret_cast<const Word *>(from);
    auto *target = reinterpret_cast<Word *>(to);
#pragma GCC unroll 4
    for (const Place place : places)
      write_at(target++, read_at(source + place));
  });
}

} // namespace gridfold::runtime::cpu
