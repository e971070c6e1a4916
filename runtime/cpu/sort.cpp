// A radix sort, from the last byte of the last key. Each pass counts the digits of each thread's part, and
// then moves every leaf between its spare array and its home. A byte in which no keys differ takes no pass.
// Threads take whole rows if there are enough, and a short row is sorted by comparisons. A row that is just
// two rising runs is merged.
#include "runtime/cpu/skeletons.h"

#include <llvm/ADT/APFloat.h>

#include <cstring>
#include <numeric>

namespace gridfold::runtime::cpu {
namespace {

constexpr std::int64_t longest_compared_row = 64;
using DigitCounts = std::array<std::int64_t, 256>;

/// Reads a key as an unsigned integer that rises with it. Both zeros have the same, and all NaNs the
/// greatest.
struct KeyOrder {
  explicit KeyOrder(Primitive type)
      : flipped(ir::is_signed(type) ? ir::Bits{1} << (ir::bit_width(type) - 1) : 0),
        infinity(ir::is_float(type)
                     ? llvm::APFloat::getInf(ir::semantics_of(type)).bitcastToAPInt().getZExtValue()
                     : 0) {}

  template <class Word> Word at(const char *keys, std::int64_t i) const {
    constexpr auto sign = static_cast<Word>(Word{1} << ((8 * sizeof(Word)) - 1));
    Word bits;
    std::memcpy(&bits, keys + (i * sizeof bits), sizeof bits);
    if (infinity == 0)
      return static_cast<Word>(bits ^ flipped);
    // Signs are random, so this must not branch on one.
    const auto magnitude = static_cast<Word>(bits & (sign - 1));
    const auto negative = static_cast<Word>(0 - (bits >> ((8 * sizeof(Word)) - 1)));
    return static_cast<Word>(magnitude > infinity ? ~Word{0} : sign + ((magnitude ^ negative) - negative));
  }

  /// Calls `take` with each i below the count, and that key.
  template <class Take>
  void read(const Columns &keys, std::size_t leaf, std::int64_t first, std::int64_t count,
            const Take &take) const {
    const char *start = keys.at(leaf, first);
    with_word(keys.bytes_of(leaf), [&, order = *this]<class Word>(Word) {
      for (std::int64_t i = 0, end = count; i < end; ++i)
        take(i, order.at<Word>(start, i));
    });
  }

  ir::Bits flipped;
  /// 0 unless it is a float.
  ir::Bits infinity;
};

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
    if (rows < 4 * job_.threads && job_.layout.threads_for(job_.length, job_.threads) > 1) {
      for (std::int64_t row = 0; row < rows; ++row)
        sort_row(row, job_.layout.threads_for(job_.length, job_.threads));
      return;
    }
    const std::int64_t each = std::max<std::int64_t>(1, rows / job_.tasks());
    job_.team.for_each(job_.threads, divide_up(rows, each), [&](std::int64_t task) {
      for (std::int64_t row = task * each; row < std::min(rows, (task + 1) * each); ++row)
        sort_row(row, 1);
    });
  }

private:
  /// A row on its way, in a part for each thread.
  struct Row {
    std::int64_t first;
    int parts;
    const Columns *from;
    const Columns *to;
  };

  /// `work` gets the number of a part, its first element and its count.
  void for_parts(const Row &row,
                 llvm::function_ref<void(std::int64_t, std::int64_t, std::int64_t)> work) const {
    job_.team.for_each(row.parts, row.parts, [&](std::int64_t part) {
      const std::int64_t start = job_.length * part / row.parts;
      work(part, row.first + start, (job_.length * (part + 1) / row.parts) - start);
    });
  }

  void sort_row(std::int64_t number, int threads) const {
    Row row{number * job_.length, threads, &spare_, &home_};
    for_parts(row, [&](std::int64_t, std::int64_t first, std::int64_t count) {
      Worker(job_).walk(Entry::Element, spare_, first, count, 0, first);
    });
    if (job_.length <= longest_compared_row) {
      compare_row(row.first);
      return;
    }
    if (const std::optional<std::int64_t> middle = orders_.size() == 1 ? second_run(row) : std::nullopt) {
      with_word(spare_.bytes_of(0), [&]<class Word>(Word) { merge_runs<Word>(row, *middle); });
      return;
    }
    for (std::size_t key = orders_.size(); key-- > 0;) {
      const ir::Bits varying = varying_bits(row, key);
      for (unsigned shift = 0; shift < 64; shift += 8) {
        if (((varying >> shift) & 0xff) == 0)
          continue;
        distribute(row, key, shift);
        std::swap(row.from, row.to);
      }
    }
    if (row.from == &spare_)
      for_parts(row, [&](std::int64_t, std::int64_t first, std::int64_t count) {
        for (std::size_t leaf = 0; leaf < cargo_.size(); ++leaf)
          if (cargo_[leaf].is_wanted)
            spare_.copy_leaf(leaf, first, home_, first, count);
      });
  }

  void compare_row(std::int64_t first) const {
    const std::int64_t length = job_.length;
    std::array<ir::Bits, longest_compared_row> keys{};
    std::array<std::int64_t, longest_compared_row> places{};
    std::iota(places.begin(), places.end(), 0);
    // An element's place is how many go before it. Of equal keys, that is those which the later leaves put
    // first.
    for (std::size_t key = orders_.size(); key-- > 0;) {
      orders_[key].read(spare_, key, first, length, [&](std::int64_t i, ir::Bits bits) { keys[i] = bits; });
      const auto earlier = places;
      for (std::int64_t i = 0; i < length; ++i) {
        places[i] = 0;
        for (std::int64_t j = 0; j < length; ++j)
          places[i] += static_cast<int>(keys[j] < keys[i]) +
                       (static_cast<int>(keys[j] == keys[i]) & static_cast<int>(earlier[j] < earlier[i]));
      }
    }
    for (std::int64_t &place : places)
      place += first;
    move(spare_, home_, first, std::span(places).first(length), 0);
  }

  /// Where the keys fall, if they do so at most once. With no fall, that is the row's end.
  std::optional<std::int64_t> second_run(const Row &row) const {
    std::atomic<int> falls = 0;
    std::atomic<std::int64_t> middle = row.first + job_.length;
    for_parts(row, [&](std::int64_t, std::int64_t first, std::int64_t count) {
      with_word(spare_.bytes_of(0), [&, order = orders_[0], keys = spare_.at(0)]<class Word>(Word earlier) {
        for (std::int64_t i = std::max(first - 1, row.first), end = first + count; i < end; ++i) {
          const auto key = order.at<Word>(keys, i);
          if (std::exchange(earlier, key) <= key)
            continue;
          middle = i;
          if (++falls > 1)
            return;
        }
      });
    });
    return falls <= 1 ? std::optional(middle.load()) : std::nullopt;
  }

  /// Each thread bisects for the elements that its part of the result starts with.
  template <class Word> void merge_runs(const Row &row, std::int64_t middle) const {
    const std::int64_t end = row.first + job_.length;
    for_parts(row, [&](std::int64_t, std::int64_t first, std::int64_t count) {
      const auto goes_first = [order = orders_[0], keys = spare_.at(0)](std::int64_t left,
                                                                        std::int64_t right) {
        return order.at<Word>(keys, left) <= order.at<Word>(keys, right);
      };
      std::int64_t left = std::max(row.first, first - (end - middle));
      for (std::int64_t high = std::min(first, middle); left < high;) {
        if (const std::int64_t probe = std::midpoint(left, high);
            goes_first(probe, middle + (first - probe) - 1))
          left = probe + 1;
        else
          high = probe;
      }
      std::int64_t right = middle + (first - left);
      std::array<std::int64_t, 512> sources;
      for (std::int64_t done = 0; done < count; done += std::ssize(sources)) {
        const std::span strip = std::span(sources).first(std::min(count - done, std::ssize(sources)));
        for (std::int64_t &source : strip) {
          const std::int64_t takes_left =
              left == middle || right == end ? right == end : goes_first(left, right);
          source = right + ((left - right) & -takes_left);
          left += takes_left;
          right += 1 - takes_left;
        }
        fetch(first + done, strip);
      }
    });
  }

  /// Fills the homes from `first` on.
  void fetch(std::int64_t first, std::span<const std::int64_t> sources) const {
    for (std::size_t leaf = 0; leaf < cargo_.size(); ++leaf)
      if (cargo_[leaf].is_wanted)
        with_word(spare_.bytes_of(leaf), [&](auto word) {
          const char *from = spare_.at(leaf);
          char *to = home_.at(leaf, first);
          for (const std::int64_t source : sources)
            std::memcpy(std::exchange(to, to + sizeof word), from + (source * sizeof word), sizeof word);
        });
  }

  ir::Bits varying_bits(const Row &row, std::size_t key) const {
    ir::Bits model = 0;
    orders_[key].read(*row.from, key, row.first, 1, [&](std::int64_t, ir::Bits bits) { model = bits; });
    std::atomic<ir::Bits> varying = 0;
    for_parts(row, [&](std::int64_t, std::int64_t first, std::int64_t count) {
      ir::Bits own = 0;
      orders_[key].read(*row.from, key, first, count,
                        [&own, model](std::int64_t, ir::Bits bits) { own |= bits ^ model; });
      varying |= own;
    });
    return varying;
  }

  void distribute(const Row &row, std::size_t key, unsigned shift) const {
    llvm::SmallVector<DigitCounts, 1> counts(row.parts);
    for_parts(row, [&](std::int64_t part, std::int64_t first, std::int64_t count) {
      DigitCounts own{};
      orders_[key].read(*row.from, key, first, count,
                        [&own, shift](std::int64_t, ir::Bits bits) { ++own[(bits >> shift) & 0xff]; });
      counts[part] = own;
    });
    std::int64_t next = row.first;
    for (std::size_t digit = 0; digit < DigitCounts().size(); ++digit)
      for (DigitCounts &part : counts)
        next += std::exchange(part[digit], next);
    for_parts(row, [&](std::int64_t part, std::int64_t first, std::int64_t count) {
      DigitCounts own = counts[part];
      std::array<std::int64_t, 512> places;
      for (std::int64_t done = 0; done < count; done += std::ssize(places)) {
        const std::int64_t strip = std::min(count - done, std::ssize(places));
        orders_[key].read(*row.from, key, first + done, strip,
                          [&own, &places, shift](std::int64_t i, ir::Bits bits) {
                            places[i] = own[(bits >> shift) & 0xff]++;
                          });
        move(*row.from, *row.to, first + done, std::span(places).first(strip), key + 1);
      }
    });
  }

  /// It leaves behind what is not wanted, but for so many of the first keys.
  void move(const Columns &from, const Columns &to, std::int64_t first, std::span<const std::int64_t> places,
            std::size_t keys) const {
    for (std::size_t leaf = 0; leaf < cargo_.size(); ++leaf)
      if (leaf < keys || cargo_[leaf].is_wanted)
        with_word(from.bytes_of(leaf), [&](auto word) {
          const char *source = from.at(leaf, first);
          char *target = to.at(leaf);
          for (const std::int64_t place : places)
            std::memcpy(target + (place * sizeof word), std::exchange(source, source + sizeof word),
                        sizeof word);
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
