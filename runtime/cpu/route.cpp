// Threads keep tables of their own while those fit in the caches, and the values outnumber their entries.
// Otherwise they go in rounds. First each thread computes blocks of values, and sorts each block by its range
// of the result. Then each takes a range, which does fit, and finds its values in all the blocks.
#include "runtime/cpu/route.h"

#include "runtime/cpu/moves.h"
#include "runtime/cpu/packs.h"
#include "runtime/host_memory.h"

#include <llvm/ADT/Sequence.h>

#include <bit>
#include <numeric>

namespace gridfold::runtime::cpu {
namespace {

constexpr int most_lanes = 4;
using Holes = std::array<std::uint32_t, most_updates + 1>;

/// Lists the places that are not below `capacity`, in no order, and returns their count. Zeros must follow,
/// to the end of a pack.
std::int64_t find_lost(const std::uint64_t *places, std::int64_t count, std::uint64_t capacity,
                       bool is_native, Holes &holes) {
  return with_packs(is_native, [=, &holes](auto bytes) {
    using Words = Pack<std::uint64_t, bytes>;
    constexpr std::int64_t lanes = bytes / sizeof(std::uint64_t);
    std::int64_t lost = 0;
    // Each lane collects a bit from each of up to 64 packs, with the first pack's lowest.
    for (std::int64_t first = 0; first < count; first += 64 * lanes) {
      Words bits{};
      const std::int64_t packs = std::min<std::int64_t>(64, divide_up(count - first, lanes));
#pragma GCC unroll 4
      for (std::int64_t pack = packs - 1; pack >= 0; --pack) {
        const Words own = *reinterpret_cast<const Words *>(places + first + (pack * lanes));
        bits = (bits + bits) | ((own | (capacity - 1 - own)) >> 63);
      }
      for (std::int64_t lane = 0; lane < lanes; ++lane)
        for (std::uint64_t rest = bits[lane]; rest != 0; rest &= rest - 1)
          holes[lost++] = static_cast<std::uint32_t>(first + (std::countr_zero(rest) * lanes) + lane);
    }
    return lost;
  });
}

/// It goes on into the slack, so that it needs only vectors.
void widen_offsets(const std::uint32_t *from, std::int64_t count, std::uint64_t *to) {
  constexpr int lanes = 8;
  for (std::int64_t i = 0; i < count; i += lanes)
    *reinterpret_cast<Pack<std::uint64_t, 8 * lanes> *>(to + i) =
        __builtin_convertvector((*reinterpret_cast<const Pack<std::uint32_t, 4 * lanes> *>(from + i)),
                                Pack<std::uint64_t, 8 * lanes>);
}

[[gnu::always_inline]] inline void prefetch_bytes(const char *start, std::int64_t bytes) {
  for (std::int64_t done = 0; done < bytes; done += cache_line)
    prefetch_slot(start, done);
}

/// The values of one round. Each block has them in the order of their ranges, and those with none last.
class SortedBlocks {
public:
  SortedBlocks(const Job &job, const std::vector<Primitive> &leaves, int ranges, std::int64_t range_length)
      : job_(job), leaves_(leaves), ranges_(ranges), shift_(std::countr_zero<std::uint64_t>(range_length)),
        block_(std::min(job.size, 4 * job.layout.chunk)),
        length_(std::min(job.size, block_ * blocks_in_round(job, block_))),
        values_(followed_by(leaves, Primitive::U32), length_ + update_slack),
        starts_(blocks_in(length_) * (ranges + 1)) {}

  std::int64_t length() const { return length_; }
  std::int64_t blocks_in(std::int64_t count) const { return divide_up(count, block_); }

  /// A ticket is a block of so many values from `first` on.
  void fill(Tickets &tickets, std::int64_t first, std::int64_t count) {
    const Columns fresh(followed_by(leaves_, Primitive::I64), block_);
    const Columns sorted(followed_by(leaves_, Primitive::U32), block_);
    Worker worker(job_);
    for (std::int64_t block = 0; tickets.take(block);) {
      const std::int64_t size = std::min(block_, count - (block * block_));
      worker.walk(Entry::Element, fresh, first + (block * block_), size, 0, 0);
      // Scattering straight to memory that is in no cache would wait for each line.
      sorted.copy(0, values_, block * block_,
                  sort_block(fresh, sorted, size, &starts_[block * (ranges_ + 1)]));
    }
  }

  /// It returns false as soon as `take` does.
  bool send(int range, std::int64_t blocks, const Columns &strip,
            llvm::function_ref<bool(const Updates &)> take) const {
    auto *offsets = strip.at<std::uint64_t>(leaves_.size());
    std::int64_t held = 0;
    const auto flush = [&] { return take({range, offsets, strip, std::exchange(held, 0)}); };
    for (std::int64_t block = 0; block < blocks; ++block) {
      const auto [later, later_end] = run_of(range, std::min(block + 2, blocks - 1));
      for (std::size_t leaf = 0; leaf < values_.size(); ++leaf)
        prefetch_bytes(values_.at(leaf, later),
                       std::min(later_end - later, most_updates) * values_.bytes_of(leaf));
      for (auto [next, end] = run_of(range, block); next < end;) {
        const std::int64_t count = std::min(end - next, most_updates - held);
        for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf)
          values_.copy_leaf(leaf, next, strip, held, count);
        widen_offsets(values_.at<std::uint32_t>(leaves_.size(), next), count, offsets + held);
        next += count;
        held += count;
        if (held == most_updates && !flush())
          return false;
      }
    }
    return held == 0 || flush();
  }

private:
  /// A round reads and writes all of the tables, which takes a few updates for each element to be worth it.
  static std::int64_t blocks_in_round(const Job &job, std::int64_t block) {
    constexpr std::int64_t plenty = 1 << 23;
    return std::max<std::int64_t>(8 * job.threads,
                                  std::max(job.runs, std::min(4 * job.runs, plenty)) / block);
  }

  std::pair<std::int64_t, std::int64_t> run_of(int range, std::int64_t block) const {
    const std::uint32_t *start = &starts_[(block * (ranges_ + 1)) + range];
    return {(block * block_) + start[0], (block * block_) + start[1]};
  }

  /// Returns how many have a destination.
  std::int64_t sort_block(const Columns &fresh, const Columns &sorted, std::int64_t size,
                          std::uint32_t *starts) const {
    const std::span places(fresh.at<std::uint64_t>(leaves_.size()), size);
    const std::uint64_t capacity = job_.runs;
    const std::uint64_t lost = static_cast<std::uint64_t>(ranges_) << shift_;
    const int shift = shift_;
    std::vector<std::uint32_t> next(ranges_ + 1);
#pragma GCC unroll 4
    for (std::uint64_t &place : places) {
      place = place < capacity ? place : lost;
      ++next[place >> shift];
    }
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    std::ranges::copy(next, starts);
    auto *offsets = sorted.at<std::uint32_t>(leaves_.size());
    const std::uint32_t mask = (std::uint32_t{1} << shift) - 1;
#pragma GCC unroll 4
    for (std::uint64_t &place : places) {
      const std::uint64_t own = place;
      const std::uint32_t slot = next[own >> shift]++;
      place = slot;
      offsets[slot] = static_cast<std::uint32_t>(own) & mask;
    }
    for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf)
      scatter_slots(fresh.at(leaf), sorted.at(leaf), fresh.bytes_of(leaf), places);
    return starts[ranges_];
  }

  const Job &job_;
  const std::vector<Primitive> &leaves_;
  int ranges_;
  int shift_;
  std::int64_t block_;
  std::int64_t length_;
  /// The last column has each one's offset in its range.
  Columns values_;
  std::vector<std::uint32_t> starts_;
};

} // namespace

std::int64_t drop_the_lost(const Job &job, const Columns &values, std::int64_t count) {
  auto *places = values.at<std::uint64_t>(values.size() - 1);
  const std::uint64_t capacity = job.runs;
  std::fill_n(places + count, most_lanes, 0);
  Holes holes;
  const std::int64_t lost =
      capacity > 0 ? find_lost(places, count, capacity, job.layout.is_native, holes) : count;
  const std::int64_t kept = count - lost;
  if (lost == 0 || kept == 0)
    return kept;
  Holes fillers;
  std::size_t moved = 0;
  for (std::size_t found = 0; const std::int64_t i : llvm::seq<std::int64_t>(0, lost)) {
    const std::uint32_t hole = holes[found] = holes[i];
    found += hole < kept ? 1 : 0;
    fillers[moved] = static_cast<std::uint32_t>(kept + i);
    moved += places[kept + i] < capacity ? 1 : 0;
  }
  for (std::size_t leaf = 0; leaf < values.size(); ++leaf)
    with_word(values.bytes_of(leaf), [&]<class Word>(Word) {
      auto *column = values.at<Word>(leaf);
      for (std::size_t i = 0; i < moved; ++i)
        column[holes[i]] = column[fillers[i]];
    });
  return kept;
}

Route::Route(const Job &job, std::size_t element_bytes, bool has_sums)
    : job_(job), leaves_(accumulator_of(job.kernel)), capacity_(job.runs),
      threads_(has_sums ? job.layout.threads_for(std::max(job.size, capacity_), job.team.size())
                        : job.threads),
      table_length_(capacity_) {
  constexpr std::int64_t own_cache_bytes = 1 << 20;
  constexpr std::int64_t shared_cache_bytes = 24 << 20;
  const auto bytes = static_cast<std::int64_t>(element_bytes);
  std::int64_t owners = std::min<std::int64_t>(threads_, job.size / 2 / capacity_);
  if (capacity_ > own_cache_bytes / bytes)
    owners = std::min(owners, shared_cache_bytes / bytes / capacity_);
  owners = std::max<std::int64_t>(owners, 1);
  // Sorting by ranges doubles the work.
  has_ranges_ = 2 * owners <= threads_;
  is_far_ = capacity_ > own_cache_bytes / bytes;
  if (has_ranges_) {
    constexpr std::int64_t range_bytes = 64 << 10;
    constexpr std::int64_t most_ranges = 256;
    constexpr std::int64_t longest_table = std::int64_t{1} << 30;
    const std::int64_t wanted = std::min(range_bytes / bytes, capacity_ / 4 / threads_);
    table_length_ = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(
        std::clamp(std::max(wanted, 2 * capacity_ / most_ranges), most_updates, longest_table)));
    tables_ = static_cast<int>(divide_up(capacity_, table_length_));
    return;
  }
  tables_ = static_cast<int>(owners);
  if (capacity_ <= 256 && job.size / owners >= 64 * capacity_)
    copies_ = table_copies;
  // No two threads share a pair of cache lines.
  if (!is_direct())
    table_length_ = static_cast<std::int64_t>(llvm::alignTo(copies_ * capacity_, cache_line)) + cache_line;
}

void Route::send_values(llvm::function_ref<bool(const Updates &)> take) const {
  if (has_ranges_)
    send_to_ranges(take);
  else
    send_to_own_tables(take);
}

void Route::send_to_own_tables(llvm::function_ref<bool(const Updates &)> take) const {
  const std::int64_t strip = std::min(most_updates, job_.size);
  llvm::SmallVector<std::pair<const char *, std::int64_t>> streams;
  for (const analysis::Leaf &leaf : job_.layout.streams)
    streams.emplace_back(static_cast<const char *>(job_.memory_of(leaf)), size_of(leaf.type()));
  const std::int64_t share =
      std::max(job_.layout.chunk, std::min<std::int64_t>(job_.size / job_.tasks(), 1 << 18) & -most_updates);
  std::atomic<int> tables = 0;
  std::atomic<bool> goes_on = true;
  job_.team.share(tables_, divide_up(job_.size, share), [&](Tickets &tickets) {
    const int table = tables++;
    const Columns values(followed_by(leaves_, Primitive::I64), strip + update_slack);
    auto *places = values.at<std::uint64_t>(leaves_.size());
    std::fill_n(places, strip + update_slack, 0);
    llvm::SmallVector<std::span<const char>, 8> ahead(streams.size());
    Worker worker(job_);
    for (std::int64_t task = 0; tickets.take(task);)
      for (std::int64_t first = task * share, end = std::min(first + share, job_.size);
           first < end && goes_on; first += strip) {
        std::int64_t count = std::min(strip, end - first);
        worker.walk(Entry::Element, values, first, count, 0, 0);
        const std::int64_t following = std::min(strip, end - first - count);
        for (const auto &[next, stream] : llvm::zip(ahead, streams))
          next = {stream.first + ((first + count) * stream.second),
                  static_cast<std::size_t>(following * stream.second)};
        count = drop_the_lost(job_, values, count);
        Updates updates{table, places, values, count, ahead};
        // The loop over a far table has its own lines to fetch.
        if (is_far_)
          for (const std::span<const char> next : std::exchange(updates.ahead, {}))
            prefetch_bytes(next.data(), std::ssize(next));
        if (count > 0 && !take(updates))
          goes_on = false;
      }
  });
}

void Route::send_to_ranges(llvm::function_ref<bool(const Updates &)> take) const {
  SortedBlocks sorted(job_, leaves_, tables_, table_length_);
  std::atomic<bool> goes_on = true;
  for (std::int64_t first = 0; first < job_.size && goes_on; first += sorted.length()) {
    const std::int64_t count = std::min(sorted.length(), job_.size - first);
    const std::int64_t blocks = sorted.blocks_in(count);
    job_.team.share(threads_, blocks, [&](Tickets &tickets) { sorted.fill(tickets, first, count); });
    job_.team.share(threads_, tables_, [&](Tickets &tickets) {
      const Columns strip(followed_by(leaves_, Primitive::I64), most_updates + update_slack);
      strip.clear(0, most_updates + update_slack);
      for (std::int64_t range = 0; goes_on && tickets.take(range);)
        if (!sorted.send(static_cast<int>(range), blocks, strip, take))
          goes_on = false;
    });
  }
}

/// `work` gets a table that it has to itself, unless there are more threads than tables.
void Route::share_elements(int threads,
                           llvm::function_ref<void(int, std::int64_t, std::int64_t)> work) const {
  const std::int64_t share = has_ranges_ ? table_length_ : 8 * most_updates;
  std::atomic<int> tables = 0;
  job_.team.share(threads, divide_up(capacity_, share), [&](Tickets &tickets) {
    const int own = tables++;
    for (std::int64_t task = 0; tickets.take(task);)
      work(has_ranges_ ? static_cast<int>(task) : own, task * share, std::min((task + 1) * share, capacity_));
  });
}

void Route::send_defaults(const Columns &result, std::size_t leaf,
                          llvm::function_ref<void(const Updates &)> take) const {
  const int threads = job_.layout.threads_for(capacity_, std::min(threads_, tables_));
  share_elements(threads, [&](int table, std::int64_t first, std::int64_t end) {
    const Columns values(leaves_, std::min(most_updates, end - first) + update_slack);
    std::array<std::uint64_t, most_updates + update_slack> offsets{};
    for (; first < end; first += most_updates) {
      const std::int64_t count = std::min(most_updates, end - first);
      result.copy_leaf(leaf, first, values, 0, count);
      std::iota(offsets.begin(), offsets.begin() + count, first - first_element_of(table));
      take({table, offsets.data(), values, count});
    }
  });
}

void Route::for_elements(llvm::function_ref<void(std::int64_t, std::int64_t)> work) const {
  share_elements(job_.layout.threads_for(tables_ * table_length_, threads_),
                 [&](int, std::int64_t first, std::int64_t end) {
                   for (; first < end; first += most_updates)
                     work(first, std::min(most_updates, end - first));
                 });
}

void Route::for_entries(std::int64_t element, llvm::function_ref<void(int, std::int64_t)> visit) const {
  if (has_ranges_) {
    visit(static_cast<int>(element / table_length_), element);
    return;
  }
  for (int table = 0; table < tables_; ++table)
    for (int copy = 0; copy < copies_; ++copy)
      visit(table, (table * table_length_) + (copy * capacity_) + element);
}

} // namespace gridfold::runtime::cpu
