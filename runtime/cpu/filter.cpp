// A filter, in one pass over memory. A thread works out a chunk's flags, and puts their count in a ledger.
// The counts before that tell it where the chunk's elements go. It then packs those a vector at a time, and
// has its next chunk fetched meanwhile.
#include "runtime/cpu/ledger.h"
#include "runtime/cpu/moves.h"
#include "runtime/cpu/skeletons.h"

#include <cstring>

namespace gridfold::runtime::cpu {
namespace {

constexpr std::int64_t flags_in_word = sizeof(std::uint64_t);

/// There must be room for a word beyond them.
std::int64_t count_flags(char *flags, std::int64_t count) {
  std::memset(flags + count, 0, flags_in_word);
  std::uint64_t set = 0;
  for (std::int64_t done = 0; done < count; done += flags_in_word) {
    const std::uint64_t word = read_at(reinterpret_cast<const std::uint64_t *>(flags + done));
    // The last byte of this product is the sum of all.
    set += (word * 0x0101'0101'0101'0101) >> 56;
  }
  return static_cast<std::int64_t>(set);
}

class FilterHand {
public:
  FilterHand(const Job &job, std::size_t leaves)
      : worker_(job), chunk_(job.layout.chunk), tallies_(leaves), counts_(leaves),
        flags_(llvm::SmallVector<Primitive, 4>(leaves, Primitive::Bool), length_of(0) + flags_in_word) {
    worker_.tallies = tallies_.data();
    for (std::int64_t &count : counts_)
      slot_.add(&count, sizeof count);
  }

  FilterHand(const FilterHand &) = delete;
  FilterHand &operator=(const FilterHand &) = delete;

  void take_part(Ledger &ledger, Tickets &tickets) {
    Ledger::Reader reader(ledger, tickets);
    std::int64_t next = 0;
    for (bool goes_on = reader.take(next); goes_on;) {
      const std::int64_t which = next;
      worker_.walk(Entry::Element, flags_, which * chunk_, length_of(which), 0, 0);
      for (std::size_t leaf = 0; leaf < counts_.size(); ++leaf)
        tallies_[leaf].limit += counts_[leaf] = count_flags(flags_.at(leaf), length_of(which));
      ledger.post(which, slot_, 0);
      goes_on = reader.take(next);
      reader.catch_up(which, slot_, [] { return 0; }, [&](std::int64_t) { skip_counts(); });
      worker_.ahead = next * chunk_;
      worker_.walk(Entry::Each, flags_, which * chunk_, length_of(which), 0, 0);
      if ((which + 1) * chunk_ >= worker_.job.size)
        finish();
    }
  }

  /// Writes what comes of the counts, once it has had the last chunk or there are none.
  void finish() {
    llvm::transform(tallies_, counts_.begin(), [](const codegen::cpu::Tally &tally) { return tally.limit; });
    worker_.any = worker_.job.size > 0 ? 1 : 0;
    worker_.end = worker_.job.size;
    worker_.call(Entry::Finish, slot_, 1);
  }

private:
  std::int64_t length_of(std::int64_t which) const {
    return std::min(chunk_, worker_.job.size - (which * chunk_));
  }

  /// Moves on past what another thread keeps.
  void skip_counts() {
    for (const auto &[tally, count] : llvm::zip(tallies_, counts_)) {
      tally.kept += count;
      tally.limit += count;
    }
  }

  Worker worker_;
  std::int64_t chunk_;
  llvm::SmallVector<codegen::cpu::Tally, 4> tallies_;
  /// One for each leaf, and the same as columns of one slot.
  llvm::SmallVector<std::int64_t, 4> counts_;
  Columns slot_;
  Columns flags_;
};

} // namespace

void run_filter(const Job &job) {
  const std::size_t leaves = combining_of(job.kernel)->op.accumulator.size();
  const std::int64_t chunks = divide_up(job.size, job.layout.chunk);
  if (chunks == 0) {
    FilterHand(job, leaves).finish();
    return;
  }
  Ledger ledger(chunks, leaves);
  job.team.share(job.threads, chunks,
                 [&](Tickets &tickets) { FilterHand(job, leaves).take_part(ledger, tickets); });
}

} // namespace gridfold::runtime::cpu
