// A permute's sums of floats, by the rule of docs/operations.md. Terms become digits, which are narrow enough
// that 64 bits hold the sum of them all. Each place of digit has a *plane* of tables, which takes memory and
// time only for the terms that reach into it. The first terms set the grid, so that most need one plane.
//
// The first pass cuts nothing. If one window holds the terms of all elements, the rule cuts nothing either,
// and the exact totals are the result. Otherwise it gives up. A second pass then finds each element's
// *scale*, which is its greatest exponent, and a third cuts each term and moves it from that scale's window
// to the grid.
#include "runtime/cpu/exact_sums.h"

#include "ir/updates.h"
#include "runtime/cpu/digits.h"

#include <deque>
#include <numeric>

namespace gridfold::runtime::cpu {
namespace {

using DigitPlane = Tables<std::uint64_t, std::plus<>>;

/// The total of a strip may have so many more bits than its terms.
constexpr int strip_bits = std::countr_zero<std::uint64_t>(most_updates);

/// Moves the rests that are not 0 to the front, and their offsets to `room`, unless they are many.
void keep_rests(Updates &updates, double *rests, std::uint64_t *room) {
  const std::uint64_t *offsets = updates.offsets;
  const std::int64_t count = updates.count;
  std::array<std::uint32_t, (most_updates / term_lanes) + 1> groups;
  std::int64_t found = 0;
  for (std::uint32_t first = 0; first < count; first += term_lanes) {
    std::uint64_t any = 0;
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < term_lanes; ++i)
      any |= std::bit_cast<std::uint64_t>(rests[first + i]);
    groups[found] = first;
    found += (any << 1) != 0 ? 1 : 0;
  }
  if (2 * found * term_lanes > count)
    return;
  std::int64_t kept = 0;
  for (const std::uint32_t first : std::span(groups).first(found))
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < term_lanes; ++i) {
      const double rest = rests[first + i];
      room[kept] = offsets[first + i];
      rests[kept] = rest;
      kept += (std::bit_cast<std::uint64_t>(rest) << 1) != 0 ? 1 : 0;
    }
  std::fill_n(room + kept, update_slack, 0);
  std::fill_n(rests + kept, term_lanes, 0);
  updates.offsets = room;
  updates.count = kept;
}

template <class Update> void update_bound(std::atomic<int> &bound, int value, Update update) {
  for (int old = bound; update(old, value) != old && !bound.compare_exchange_weak(old, value);) {
  }
}

class SumGroup;

template <class Float> class ExactSum final : public LeafUpdater {
public:
  ExactSum(const Job &job, const Route &route, const Columns &result, std::size_t leaf)
      : route_(route), result_(result), leaf_(leaf), elements_(job.runs), loops_(job.layout.is_native),
        digit_bits_(std::min(widest_digit, std::countl_zero<std::uint64_t>(job.size) - 2)),
        reach_(static_cast<int>(divide_up(window + strip_bits, digit_bits_))) {
    clear_planes();
  }

  bool take(const Updates &updates) override {
    const Float *terms = terms_of(updates);
    if (pass_ == Pass::Scales)
      note_scales(updates, terms);
    else if (pass_ == Pass::Cut)
      add_cut(updates, terms);
    else if (const std::optional<Places> places = admit(terms, updates.count))
      add(updates, terms, *places);
    else
      return false;
    return true;
  }

  bool end_pass() override {
    if (pass_ != Pass::Whole || !has_missed_)
      route_.send_defaults(result_, leaf_, [&](const Updates &defaults) {
        // Only a scale tells whether a sum is -0, which it cannot be with any other default.
        if (pass_ == Pass::Whole && llvm::any_of(std::span(defaults.values.at<Word>(leaf_), defaults.count),
                                                 [](const Word &bits) { return read_at(&bits) == sign; }))
          has_missed_ = true;
        take(defaults);
      });
    if (pass_ == Pass::Whole && has_missed_) {
      clear_planes();
      found_scales_.emplace(route_, 0);
      pass_ = Pass::Scales;
      return false;
    }
    if (pass_ == Pass::Scales) {
      settle_scales();
      pass_ = Pass::Cut;
      return false;
    }
    write_totals();
    return true;
  }

private:
  friend class SumGroup;

  enum class Pass : std::uint8_t { Whole, Scales, Cut };
  using Limits = std::numeric_limits<Float>;
  using Word = std::conditional_t<sizeof(Float) == 4, std::uint32_t, std::uint64_t>;
  /// An exponent field, with subnormals and +0 at 1. Only -0 has the scale 0.
  using Scale = std::uint16_t;

  static constexpr int window = ir::sum_window_bits(sizeof(Float) == 4 ? Primitive::F32 : Primitive::F64);
  static constexpr int fraction_bits = Limits::digits - 1;
  static constexpr Word sign = ~(~Word{0} >> 1);
  static constexpr int special_scale = (2 * Limits::max_exponent) - 1;
  /// The middle plane has so many bits to spare above the first terms.
  static constexpr int margin = 3;
  static constexpr int no_grid = std::numeric_limits<int>::min();

  /// There are planes for a window on either side of the middle one.
  void clear_planes() {
    planes_.clear();
    for (int plane = 0; plane <= 2 * reach_; ++plane)
      planes_.emplace_back(route_, 0);
  }

  int unit_of(int plane) const { return lowest_unit_ + (plane * digit_bits_); }

  const Float *terms_of(const Updates &updates) const {
    Float *terms = updates.values.at<Float>(leaf_);
    std::fill_n(terms + updates.count, term_lanes, 0);
    return terms;
  }

  template <class Term> void add(const Updates &updates, const Term *terms, const Places &places) {
    if (places.is_empty())
      return;
    std::array<std::uint64_t, most_updates> digits;
    std::array<double, most_updates + term_lanes> rests;
    std::array<std::uint64_t, most_updates + update_slack> room;
    int plane = (places.top - 1 - lowest_unit_) / digit_bits_;
    const auto add_digits = [&](const Updates &own, const auto *from) {
      const int unit = unit_of(plane);
      const bool has_rests =
          loops_.peel(from, own.count, unit, digits.data(), unit > places.bottom ? rests.data() : nullptr);
      planes_[plane--].update(own, digits.data());
      return has_rests;
    };
    if (!add_digits(updates, terms))
      return;
    Updates left = updates;
    do
      keep_rests(left, rests.data(), room.data());
    while (add_digits(left, rests.data()));
    updates.ahead = left.ahead;
  }

  /// The places of some terms of the first pass, unless that has missed.
  std::optional<Places> admit(const Float *terms, std::int64_t count) {
    // Near the ends of a double's range, the grid itself would not fit.
    constexpr int farthest = 900;
    if (has_missed_)
      return std::nullopt;
    const Places own = loops_.places_of(terms, count);
    if (own.is_empty())
      return own;
    // The places of whoever sets the grid are noted first, so all who pass the test are within reach of it.
    update_bound(top_, own.top, Greater());
    update_bound(bottom_, own.bottom, Lesser());
    if (int none = no_grid; lowest_unit_ == no_grid)
      lowest_unit_.compare_exchange_strong(none, own.top + margin - ((reach_ + 1) * digit_bits_));
    if (top_ - bottom_ > window || own.top > std::min(Limits::max_exponent, farthest) ||
        own.bottom < -farthest) {
      has_missed_ = true;
      return std::nullopt;
    }
    return own;
  }

  static int field_of(Word bits) { return static_cast<int>((bits & ~sign) >> fraction_bits); }

  void note_scales(const Updates &updates, const Float *terms) {
    std::array<Scale, most_updates> scales;
    for (std::int64_t i = 0; i < updates.count; ++i) {
      const auto bits = std::bit_cast<Word>(terms[i]);
      scales[i] = static_cast<Scale>(std::max(field_of(bits), bits != sign ? 1 : 0));
    }
    found_scales_->update(updates, scales.data());
  }

  void settle_scales() {
    scales_ = host_memory(elements_ * sizeof(Scale));
    route_.for_elements([&](std::int64_t first, std::int64_t count) {
      std::fill_n(scales() + first, count, 0);
      found_scales_->join(first, count, scales() + first);
      if (llvm::is_contained(std::span(scales() + first, count), special_scale))
        has_special_ = true;
    });
    found_scales_.reset();
    lowest_unit_ = window - ((reach_ + 1) * digit_bits_);
  }

  Scale *scales() const { return static_cast<Scale *>(scales_.get()); }

  /// The last place of a scale's window is the scale, less this.
  static constexpr int window_drop = window + 1 - Limits::min_exponent;

  /// Where a sum is not finite, the middle plane counts the terms that are +inf, and the next those that are
  /// -inf. A NaN counts as both.
  double counts_of(Float term) const {
    return (term <= Limits::max() ? 0 : power_of_two(unit_of(reach_))) +
           (term >= Limits::lowest() ? 0 : power_of_two(unit_of(reach_ - 1)));
  }

  void add_cut(const Updates &updates, const Float *terms) {
    std::array<std::uint64_t, most_updates + term_lanes> own;
    const Scale *known = scales() + route_.first_element_of(updates.table);
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < updates.count; ++i)
      own[i] = known[updates.offsets[i]];
    std::fill_n(own.begin() + updates.count, term_lanes, 0);
    std::array<double, most_updates> shifted;
    loops_.shift(terms, divide_up(updates.count, term_lanes) * term_lanes, window_drop, own.data(),
                 shifted.data());
    for (std::int64_t i = 0, end = has_special_ ? updates.count : 0; i < end; ++i)
      if (own[i] == special_scale)
        shifted[i] = counts_of(terms[i]);
    add(updates, shifted.data(), {window, unit_of(0)});
  }

  /// `digits` are those of the planes from `lowest` to the middle one.
  Float cut_total(Float initial, int scale, std::uint64_t *digits, std::int64_t spacing, int lowest) const {
    // A default that is NaN keeps its very bits.
    if (std::isnan(initial) || scale == 0)
      return initial;
    if (scale != special_scale)
      return rounded_total<Float>(digits, spacing, reach_ + 1 - lowest, digit_bits_,
                                  unit_of(lowest) + scale - window_drop);
    const bool rises = digits[(reach_ - lowest) * spacing] != 0;
    const bool falls = lowest < reach_ && digits[(reach_ - 1 - lowest) * spacing] != 0;
    return rises && falls ? Limits::quiet_NaN()
                          : std::copysign(Limits::infinity(), rises ? Float{1} : Float{-1});
  }

  void write_totals() const {
    const auto lowest =
        static_cast<int>(std::ranges::find_if(planes_, &DigitPlane::is_used) - planes_.begin());
    const auto end = static_cast<int>(
        planes_.rend() - std::find_if(planes_.rbegin(), planes_.rend(), std::mem_fn(&DigitPlane::is_used)));
    // All terms were zeros.
    if (end == 0)
      return;
    route_.for_elements([&](std::int64_t first, std::int64_t count) {
      llvm::SmallVector<std::uint64_t, 4 * most_updates> digits((end - lowest) * count);
      for (int plane = lowest; plane < end; ++plane)
        planes_[plane].join(first, count, &digits[(plane - lowest) * count]);
      Float *sums = result_.at<Float>(leaf_, first);
      const auto write = [&](auto total) {
        for (std::int64_t i = 0; i < count; ++i)
          write_at(sums + i, total(i));
      };
      const auto whole_total = [&](auto planes) {
        return [=, start = digits.data(), bits = digit_bits_, unit = unit_of(lowest)](std::int64_t i) {
          return rounded_total<Float>(start + i, count, planes, bits, unit);
        };
      };
      if (pass_ == Pass::Cut)
        write([&](std::int64_t i) {
          return cut_total(read_at(sums + i), scales()[first + i], &digits[i], count, lowest);
        });
      else if (end - lowest == 1)
        write(whole_total(std::integral_constant<int, 1>()));
      else
        write(whole_total(end - lowest));
    });
  }

  const Route &route_;
  const Columns &result_;
  std::size_t leaf_;
  std::int64_t elements_;
  TermLoops loops_;
  int digit_bits_;
  /// The number of the middle plane.
  int reach_;
  Pass pass_ = Pass::Whole;
  std::deque<DigitPlane> planes_;
  std::atomic<int> lowest_unit_ = no_grid;
  /// The places of all terms so far.
  std::atomic<int> top_ = Places().top;
  std::atomic<int> bottom_ = Places().bottom;
  std::atomic<bool> has_missed_ = false;
  std::atomic<bool> has_special_ = false;
  std::optional<Tables<Scale, Greater>> found_scales_;
  std::shared_ptr<void> scales_;
};

/// Several sums into a few elements. Where doubles hold a strip's totals exactly, one vector updates all of
/// an element's, and each sum takes just those totals.
class SumGroup final : public LeafUpdater {
public:
  SumGroup(const Job &job, const Route &route, const Columns &result, llvm::ArrayRef<std::size_t> leaves)
      : elements_(job.runs), loops_(job.layout.is_native) {
    for (const std::size_t leaf : leaves)
      sums_.push_back(std::make_unique<ExactSum<float>>(job, route, result, leaf));
  }

  bool take(const Updates &updates) override {
    if (is_first_pass_ && updates.count >= 8 * elements_ && add_totals(updates))
      return true;
    bool is_wanted = false;
    for (const auto &sum : sums_)
      is_wanted |= sum->take(updates);
    return is_wanted;
  }

  bool end_pass() override {
    is_first_pass_ = false;
    std::erase_if(sums_, [](const auto &sum) { return sum->end_pass(); });
    return sums_.empty();
  }

private:
  /// It adds nothing if it returns false.
  bool add_totals(const Updates &updates) const {
    std::array<const float *, row_terms> columns{};
    std::array<Places, row_terms> places;
    for (std::size_t i = 0; i < sums_.size(); ++i) {
      std::fill(columns.begin() + i, columns.end(), sums_[i]->terms_of(updates));
      const std::optional<Places> own = sums_[i]->admit(columns[i], updates.count);
      if (!own || own->top + strip_bits - own->bottom > std::numeric_limits<double>::digits)
        return false;
      places[i] = {own->top + strip_bits, own->bottom};
    }
    RowTables tables;
    for (auto &table : tables)
      std::fill_n(table.begin(), elements_, std::array<double, row_terms>{});
    constexpr std::int64_t step = 64;
    for (std::int64_t first = 0; first < updates.count; first += step) {
      for (const std::span<const char> next : updates.ahead.take_front(row_terms))
        for (std::size_t done = next.size() * first / most_updates;
             done < next.size() * (first + step) / most_updates; done += cache_line)
          prefetch_slot(next.data(), done);
      loops_.add_rows(columns, updates.offsets + first, std::min(step, updates.count - first), tables);
      for (const float *&column : columns)
        column += std::min(step, updates.count - first);
    }
    updates.ahead = updates.ahead.drop_front(std::min<std::size_t>(row_terms, updates.ahead.size()));
    std::array<std::uint64_t, most_rows + update_slack> offsets{};
    std::iota(offsets.begin(), offsets.begin() + most_rows, 0);
    for (std::size_t i = 0; i < sums_.size(); ++i) {
      std::array<double, most_rows> totals{};
      for (const auto &table : tables)
        for (std::int64_t row = 0; row < elements_; ++row)
          totals[row] += table[row][i];
      sums_[i]->add({updates.table, offsets.data(), updates.values, elements_}, totals.data(), places[i]);
    }
    return true;
  }

  std::int64_t elements_;
  TermLoops loops_;
  std::vector<std::unique_ptr<ExactSum<float>>> sums_;
  bool is_first_pass_ = true;
};

} // namespace

std::vector<std::unique_ptr<LeafUpdater>> make_exact_sums(const Job &job, const Route &route,
                                                          const Columns &result,
                                                          llvm::ArrayRef<std::size_t> leaves) {
  std::vector<std::unique_ptr<LeafUpdater>> sums;
  std::vector<std::size_t> narrow;
  for (const std::size_t leaf : leaves)
    if (result.bytes_of(leaf) == sizeof(float))
      narrow.push_back(leaf);
    else
      sums.push_back(std::make_unique<ExactSum<double>>(job, route, result, leaf));
  for (llvm::ArrayRef<std::size_t> rest = narrow; !rest.empty();) {
    const bool are_grouped = job.runs <= most_rows && rest.size() + 1 >= row_terms;
    const llvm::ArrayRef<std::size_t> some = rest.take_front(are_grouped ? row_terms : 1);
    if (are_grouped)
      sums.push_back(std::make_unique<SumGroup>(job, route, result, some));
    else
      sums.push_back(std::make_unique<ExactSum<float>>(job, route, result, some[0]));
    rest = rest.drop_front(some.size());
  }
  return sums;
}

} // namespace gridfold::runtime::cpu
