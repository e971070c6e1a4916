#include "runtime/cpu/ledger.h"

#include "runtime/host_memory.h"

#include <llvm/Support/MathExtras.h>

#include <cstring>
#include <thread>

namespace gridfold::runtime::cpu {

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

bool Ledger::Reader::take(std::int64_t &chunk) {
  if (is_crowded_)
    if (int readers = ledger_.readers_;
        readers > 1 && ledger_.readers_.compare_exchange_strong(readers, readers - 1))
      return false;
  return tickets_.take(chunk);
}

// It spins for longer than a nap takes, or one nap would bring on the next. To yield instead would lose a
// whole time slice on a busy machine.
void Ledger::Reader::await(std::int64_t chunk) {
  constexpr std::chrono::microseconds patience(150);
  constexpr std::chrono::microseconds nap(20);
  constexpr std::int64_t least_waits = 16;
  const std::atomic_ref flag(*ledger_.entry(chunk));
  const auto is_posted = [&] { return flag.load(std::memory_order_acquire) != 0; };
  if (is_posted())
    return;
  const Clock::time_point since = Clock::now();
  while (Clock::now() - since < patience)
    if (is_posted())
      return;
  while (!is_posted())
    std::this_thread::sleep_for(nap);
  // Threads that outnumber the free cores mostly wait for one another, and fewer would be faster.
  const Clock::time_point now = Clock::now();
  waited_ += now - since;
  is_crowded_ = ++waits_ >= least_waits && 2 * waited_ > now - start_;
}

void Ledger::Reader::catch_up(std::int64_t chunk, const Columns &columns,
                              llvm::function_ref<std::int64_t()> place,
                              llvm::function_ref<void(std::int64_t)> visit) {
  // Each is in another core's cache, and so they all come at once.
  for (std::int64_t other = unread_; other < chunk; ++other)
    __builtin_prefetch(ledger_.entry(other));
  for (std::int64_t other = std::exchange(unread_, chunk + 1); other < chunk; ++other) {
    await(other);
    const std::uint64_t *words = ledger_.entry(other);
    const std::int64_t slot = place();
    for (std::size_t leaf = 0; leaf < columns.size(); ++leaf)
      with_word(columns.bytes_of(leaf),
                [&](auto word) { std::memcpy(columns.at(leaf, slot), words + 1 + leaf, sizeof word); });
    visit(other);
  }
}

} // namespace gridfold::runtime::cpu
