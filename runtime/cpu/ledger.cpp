#include "runtime/cpu/ledger.h"

#include "runtime/host_memory.h"

#include <llvm/Support/MathExtras.h>

#include <chrono>
#include <cstring>
#include <thread>

namespace gridfold::runtime::cpu {
namespace {

/// Returns whether it had to sleep. Yielding instead would lose a whole time slice on a busy machine.
bool await_post(std::uint64_t &flag) {
  // It outlasts a nap, or one sleep would bring on the next.
  constexpr int patience = 1 << 19;
  constexpr std::chrono::microseconds nap(20);
  const auto is_posted = [&] { return std::atomic_ref(flag).load(std::memory_order_acquire) != 0; };
  for (int tries = 0; tries < patience; ++tries)
    if (is_posted())
      return false;
  while (!is_posted())
    std::this_thread::sleep_for(nap);
  return true;
}

} // namespace

Ledger::Ledger(std::int64_t chunks, std::size_t leaves)
    : entry_words_(static_cast<std::int64_t>(llvm::alignTo(1 + leaves, cache_line / sizeof(std::uint64_t)))),
      words_(Primitive::U64, chunks * entry_words_) {
  words_.clear(0, chunks * entry_words_);
}

void Ledger::post(std::int64_t chunk, const Columns &columns, std::int64_t slot) {
  std::uint64_t *words = entry(chunk);
  for (std::size_t leaf = 0; leaf < columns.size(); ++leaf)
    with_word(columns.bytes_of(leaf),
              [&](auto word) { std::memcpy(words + 1 + leaf, columns.at(leaf, slot), sizeof word); });
  std::atomic_ref(*words).store(1, std::memory_order_release);
}

Ledger::Reader::Reader(Ledger &ledger, Tickets &tickets) : ledger_(ledger), tickets_(tickets) {
  ++ledger.readers_;
}

// Threads that outnumber the free cores mostly sleep for one another, and fewer would be faster.
bool Ledger::Reader::take(std::int64_t &chunk) {
  constexpr std::int64_t least_sleeps = 32;
  if (sleeps_ >= least_sleeps && 2 * sleeps_ > chunks_)
    if (int readers = ledger_.readers_;
        readers > 1 && ledger_.readers_.compare_exchange_strong(readers, readers - 1))
      return false;
  ++chunks_;
  return tickets_.take(chunk);
}

void Ledger::Reader::catch_up(std::int64_t chunk, const Columns &columns,
                              llvm::function_ref<std::int64_t()> place,
                              llvm::function_ref<void(std::int64_t)> visit) {
  // Each is in another core's cache, and so they all come at once.
  for (std::int64_t other = unread_; other < chunk; ++other)
    __builtin_prefetch(ledger_.entry(other));
  bool has_slept = false;
  for (std::int64_t other = std::exchange(unread_, chunk + 1); other < chunk; ++other) {
    std::uint64_t *words = ledger_.entry(other);
    has_slept |= await_post(*words);
    const std::int64_t slot = place();
    for (std::size_t leaf = 0; leaf < columns.size(); ++leaf)
      with_word(columns.bytes_of(leaf),
                [&](auto word) { std::memcpy(columns.at(leaf, slot), words + 1 + leaf, sizeof word); });
    visit(other);
  }
  sleeps_ += has_slept ? 1 : 0;
}

} // namespace gridfold::runtime::cpu
