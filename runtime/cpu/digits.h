// Floats as signed digits on a grid of binary places, and back. All of it is exact but the last rounding.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>

namespace gridfold::runtime::cpu {

/// The loops over terms go on to a multiple of this, and the terms there must be 0.
constexpr std::int64_t term_lanes = 8;
/// A wider digit would not fit a double's fraction.
constexpr int widest_digit = 50;

/// For an exponent from -1022 to 1023.
inline double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

/// Each of some terms is less than 2^`top`, and is a multiple of 2^`bottom`. Zeros have no places, and an
/// infinity or a NaN has a top above any other's.
struct Places {
  int top = std::numeric_limits<int>::min() / 2;
  int bottom = std::numeric_limits<int>::max() / 2;

  bool is_empty() const { return top < bottom; }
};

/// Totals of several columns side by side, so that one vector updates them all.
constexpr int row_terms = 4;
constexpr int most_rows = 16;
struct alignas(64) RowTables : std::array<std::array<std::array<double, row_terms>, most_rows>, 4> {};

/// Loops of vectors, over terms of `float` or `double`.
class TermLoops {
public:
  explicit TermLoops(bool is_native) : is_native_(is_native) {}

  template <class Float> Places places_of(const Float *terms, std::int64_t count) const;

  /// Splits each term into the nearest multiple of 2^`unit`, which it counts in `digits`, and the rest. It
  /// returns whether any has a rest. `rests` may be `terms`, or null if there can be none.
  template <class Float>
  bool peel(const Float *terms, std::int64_t count, int unit, std::uint64_t *digits, double *rests) const;

  /// Multiplies each term by 2^(`lift` - its drop), and cuts that towards zero to an integer.
  template <class Float>
  void shift(const Float *terms, std::int64_t count, int lift, const std::uint64_t *drops,
             double *shifted) const;

  /// Adds term i of each column to the row `offsets[i]`. Neighbours take turns between the tables.
  void add_rows(const std::array<const float *, row_terms> &columns, const std::uint64_t *offsets,
                std::int64_t count, RowTables &tables) const;

private:
  bool is_native_;
};

/// The float nearest to 2^`unit` times a number whose digits lie `spacing` apart, the lowest first. Each is
/// at most 2^62 in size. It carries between them in place.
template <class Float>
[[gnu::always_inline]] inline Float rounded_total(std::uint64_t *digits, std::int64_t spacing, int count,
                                                  int digit_bits, int unit) {
  const auto digit = [&](int which) -> std::uint64_t & { return digits[which * spacing]; };
  for (int i = 1; i < count; ++i) {
    digit(i) += static_cast<std::int64_t>(digit(i - 1)) >> digit_bits;
    digit(i - 1) &= (std::uint64_t{1} << digit_bits) - 1;
  }
  // The leading 64 bits, rounded to odd.
  auto total = static_cast<std::int64_t>(digit(count - 1));
  int exponent = unit + ((count - 1) * digit_bits);
  bool has_more = false;
  for (int i = count - 2; i >= 0; --i) {
    const int taken = std::min(digit_bits, __builtin_clrsbll(total));
    const int left = digit_bits - taken;
    total = (total << taken) | static_cast<std::int64_t>(digit(i) >> left);
    has_more |= (digit(i) & ((std::uint64_t{1} << left) - 1)) != 0;
    exponent -= taken;
  }
  // A sum of floats that is subnormal has no bits to lose, so scaling does not round again.
  const auto nearest = static_cast<double>(static_cast<Float>(total | (has_more ? 1 : 0)));
  return static_cast<Float>(nearest * power_of_two(exponent / 2) * power_of_two(exponent - (exponent / 2)));
}

} // namespace gridfold::runtime::cpu
