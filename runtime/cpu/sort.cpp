// A radix sort from the leading bits. A pass counts the digits of each thread's part of a *span*, and then
// moves every leaf between its spare array and its home. Each digit's elements are then a span of their own.
// Once one fits a cache, a thread finds its order there, and fetches each leaf in that. Threads take whole
// rows if there are enough. A row that is just two rising runs is merged.
#include "runtime/cpu/skeletons.h"

#include "runtime/cpu/run_merger.h"

#include <llvm/ADT/Sequence.h>

namespace gridfold::runtime::cpu {
namespace {

/// So many places are worked out, and then each leaf moves.
constexpr std::int64_t moved_together = 1024;

class Sorter {
public:
  explicit Sorter(const Job &job) : job_(job), cargo_(job.kernel.as<analysis::SortBody>()->cargo) {
    for (const analysis::SortBody::Cargo &each : cargo_) {
      home_.add(job.memory_of(each.home), size_of(each.home.type()));
      spare_.add(job.memory_of(each.spare), size_of(each.home.type()));
      if (each.is_key)
        orders_.emplace_back(each.home.type());
    }
  }

  void run() const {
    const std::int64_t rows = job_.runs;
    if (const int threads = job_.layout.threads_for(job_.length, job_.threads);
        rows < 4 * job_.threads && threads > 1) {
      SlotSorter slots(orders_);
      for (std::int64_t row = 0; row < rows; ++row) {
        compute(row, 1, threads);
        sort_row(row, threads, slots);
      }
      return;
    }
    const std::int64_t each = std::max<std::int64_t>(1, job_.layout.chunk / job_.length);
    job_.team.share(job_.threads, divide_up(rows, each), [&](Tickets &tickets) {
      SlotSorter slots(orders_);
      for (std::int64_t task = 0; tickets.take(task);) {
        const std::int64_t end = std::min(rows, (task + 1) * each);
        compute(task * each, end - (task * each), 1);
        for (std::int64_t row = task * each; row < end; ++row)
          sort_row(row, 1, slots);
      }
    });
  }

private:
  /// Elements that are equal before the leaf `key`, which is within `bounds`.
  struct Span {
    std::int64_t first;
    std::int64_t count;
    bool is_home = false;
    std::size_t key = 0;
    KeyBounds bounds = {};
  };

  const Columns &columns_of(const Span &span) const { return span.is_home ? home_ : spare_; }

  /// `work` gets the number of a part, its first element and its count.
  void for_parts(const Span &span, int parts,
                 llvm::function_ref<void(std::int64_t, std::int64_t, std::int64_t)> work) const {
    job_.team.for_each(parts, parts, [&](std::int64_t part) {
      const std::int64_t start = span.count * part / parts;
      work(part, span.first + start, (span.count * (part + 1) / parts) - start);
    });
  }

  void compute(std::int64_t row, std::int64_t rows, int threads) const {
    for_parts({row * job_.length, rows * job_.length}, threads,
              [&](std::int64_t, std::int64_t first, std::int64_t count) {
                Worker(job_).walk(Entry::Element, spare_, first, count, 0, first);
              });
  }

  void sort_row(std::int64_t number, int threads, SlotSorter &slots) const {
    constexpr std::int64_t shortest_merged = 64;
    const Span row{number * job_.length, job_.length, false, 0, orders_[0].widest()};
    if (const auto middle =
            orders_.size() == 1 && row.count > shortest_merged ? second_run(row, threads) : std::nullopt)
      merge_runs(row, *middle, threads);
    else
      sort_span(row, threads, slots);
  }

  void sort_span(Span span, int threads, SlotSorter &slots) const {
    if (threads == 1 && span.key < orders_.size() &&
        span.count <= std::min(SlotSorter::most_slots, 16 * job_.layout.chunk)) {
      sort_in_cache(span, slots);
      return;
    }
    if (span.key == orders_.size()) {
      if (!span.is_home)
        for_parts(span, threads,
                  [&](std::int64_t, std::int64_t first, std::int64_t count) { copy_home(first, count); });
      return;
    }
    span.bounds = bounds_in(span, threads);
    if (span.bounds.width() == 0) {
      sort_span(by_next_key(span), threads, slots);
      return;
    }
    std::vector<Span> spans = distribute(span, threads);
    // One that would keep the others waiting takes them all.
    std::erase_if(spans, [&](const Span &each) {
      const int helpers =
          2 * threads * each.count > span.count ? job_.layout.threads_for(each.count, threads) : 1;
      const bool goes_first = threads == 1 || helpers > 1;
      if (goes_first)
        sort_span(each, helpers, slots);
      return goes_first;
    });
    job_.team.share(threads, std::ssize(spans), [&](Tickets &tickets) {
      SlotSorter own(orders_);
      for (std::int64_t which = 0; tickets.take(which);)
        sort_span(spans[which], 1, own);
    });
  }

  Span by_next_key(Span span) const {
    if (++span.key < orders_.size())
      span.bounds = orders_[span.key].widest();
    return span;
  }

  void copy_home(std::int64_t first, std::int64_t count) const {
    for (std::size_t leaf = 0; leaf < cargo_.size(); ++leaf)
      if (cargo_[leaf].is_wanted)
        spare_.copy_leaf(leaf, first, home_, first, count);
  }

  void sort_in_cache(const Span &span, SlotSorter &slots) const {
    const std::span order = slots.order_of(columns_of(span), span.first, span.count, span.key, span.bounds);
    for (std::size_t leaf = 0; leaf < cargo_.size(); ++leaf) {
      if (!cargo_[leaf].is_wanted)
        continue;
      // A copy also brings it into the cache faster than a gather would.
      const std::size_t bytes = home_.bytes_of(leaf);
      char *copy = slots.room(span.count * bytes);
      std::memcpy(copy, columns_of(span).at(leaf, span.first), span.count * bytes);
      gather_slots(copy, home_.at(leaf, span.first), bytes, order);
    }
  }

  KeyBounds bounds_in(const Span &span, int threads) const {
    llvm::SmallVector<KeyBounds> found(threads);
    for_parts(span, threads, [&](std::int64_t part, std::int64_t first, std::int64_t count) {
      orders_[span.key].with_reader(columns_of(span).at(span.key, first),
                                    [&](auto read) { found[part] = bounds_of(count, span.bounds, read); });
    });
    KeyBounds all;
    for (const KeyBounds &each : found)
      all = {std::min(all.least, each.least), std::max(all.greatest, each.greatest)};
    return all;
  }

  /// One pass. It returns the spans that are not empty.
  std::vector<Span> distribute(const Span &span, int threads) const {
    // Spans of about 8,192 are the quickest to sort. More digits would write to too many pages at once.
    const int bits = std::clamp(static_cast<int>(std::bit_width<std::uint64_t>(span.count - 1)) - 13, 8, 10);
    const int shift = std::max(span.bounds.width() - bits, 0);
    const std::uint64_t least = span.bounds.least;
    const std::size_t digits = ((span.bounds.greatest - least) >> shift) + 1;
    const Columns &from = columns_of(span);
    const Columns &to = span.is_home ? spare_ : home_;
    // `take` gets each number below the count, and that element's digit.
    const auto read_digits = [&](std::int64_t first, std::int64_t count, auto take) {
      orders_[span.key].with_reader(from.at(span.key, first), [=](auto read) {
#pragma GCC unroll 4
        for (std::int64_t i = 0; i < count; ++i)
          take(i, (read(i) - least) >> shift);
      });
    };

    std::vector<std::vector<std::int64_t>> counts(threads);
    for_parts(span, threads, [&](std::int64_t part, std::int64_t first, std::int64_t count) {
      counts[part].resize(digits);
      read_digits(first, count,
                  [own = counts[part].data()](std::int64_t, std::size_t digit) { ++own[digit]; });
    });
    std::vector<Span> spans;
    for (std::int64_t next = span.first; const std::size_t digit : llvm::seq<std::size_t>(0, digits)) {
      const std::int64_t first = next;
      for (std::vector<std::int64_t> &part : counts)
        next += std::exchange(part[digit], next);
      const std::uint64_t lowest = least + (digit << shift);
      const Span own{
          first,
          next - first,
          !span.is_home,
          span.key,
          {lowest, lowest + std::min(span.bounds.greatest - lowest, (std::uint64_t{1} << shift) - 1)}};
      if (next > first)
        spans.push_back(shift == 0 ? by_next_key(own) : own);
    }
    for_parts(span, threads, [&](std::int64_t part, std::int64_t first, std::int64_t count) {
      std::array<std::int64_t, moved_together> places;
      for (std::int64_t done = 0; done < count; done += moved_together) {
        const std::span strip = std::span(places).first(std::min(count - done, moved_together));
        read_digits(first + done, std::ssize(strip),
                    [&places, own = counts[part].data()](std::int64_t i, std::size_t digit) {
                      places[i] = own[digit]++;
                    });
        for (std::size_t leaf = 0; leaf < cargo_.size(); ++leaf)
          if (cargo_[leaf].is_wanted || (cargo_[leaf].is_key && leaf >= spans[0].key))
            scatter_slots<true>(from.at(leaf, first + done), to.at(leaf), from.bytes_of(leaf), strip);
      }
    });
    return spans;
  }

  /// Where the keys fall, if they do so at most once. With no fall, that is the row's end.
  std::optional<std::int64_t> second_run(const Span &row, int threads) const {
    std::atomic<int> falls = 0;
    std::atomic<std::int64_t> middle = row.first + row.count;
    for_parts(row, threads, [&](std::int64_t, std::int64_t first, std::int64_t count) {
      orders_[0].with_reader(spare_.at(0), [&](auto read) {
        std::uint64_t earlier = 0;
        for (std::int64_t i = std::max(first - 1, row.first), end = first + count; i < end; ++i) {
          const std::uint64_t key = read(i);
          if (std::exchange(earlier, key) <= key) [[likely]]
            continue;
          middle = i;
          if (++falls > 1)
            return;
        }
      });
    });
    return falls <= 1 ? std::optional(middle.load()) : std::nullopt;
  }

  void merge_runs(const Span &row, std::int64_t middle, int threads) const {
    const std::int64_t end = row.first + row.count;
    for_parts(row, threads, [&](std::int64_t, std::int64_t first, std::int64_t count) {
      if (middle == end) {
        copy_home(first, count);
        return;
      }
      RunMerger merger(orders_[0], spare_.at(0), row.first, middle, end, first);
      for (std::int64_t done = 0; done < count;) {
        const std::span sources = merger.next(count - done);
        for (std::size_t leaf = 0; leaf < cargo_.size(); ++leaf)
          if (cargo_[leaf].is_wanted)
            gather_slots(spare_.at(leaf), home_.at(leaf, first + done), spare_.bytes_of(leaf), sources);
        done += std::ssize(sources);
      }
    });
  }

  const Job &job_;
  llvm::ArrayRef<analysis::SortBody::Cargo> cargo_;
  Columns home_;
  Columns spare_;
  /// For each key. Those are the first leaves.
  std::vector<KeyOrder> orders_;
};

} // namespace

void run_sort(const Job &job) {
  if (job.size > 0)
    Sorter(job).run();
}

} // namespace gridfold::runtime::cpu
