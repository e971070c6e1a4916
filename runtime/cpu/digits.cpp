#include "runtime/cpu/digits.h"

#include "runtime/cpu/packs.h"

namespace gridfold::runtime::cpu {
namespace {

template <int Bytes, class Float>
[[gnu::always_inline]] inline void read_doubles(const Float *terms, Pack<double, Bytes> &doubles) {
  if constexpr (Bytes == 16)
    doubles = Pack<double, Bytes>{terms[0], terms[1]};
  else
    doubles = Pack<double, Bytes>{terms[0], terms[1], terms[2], terms[3]};
}

/// Adding 1.5 times 2^52 units rounds to a unit, and leaves the count of those in the last bits.
template <int Bytes, bool HasRests, class Float>
bool peel_packs(const Float *terms, std::int64_t count, int unit, std::uint64_t *digits, double *rests) {
  using Doubles = Pack<double, Bytes>;
  using Words = Pack<std::uint64_t, Bytes>;
  constexpr std::int64_t lanes = Bytes / sizeof(double);
  const double rounder = 1.5 * power_of_two(unit + 52);
  Words any{};
  for (std::int64_t first = 0; first < count; first += term_lanes)
#pragma GCC unroll 4
    for (std::int64_t lane = 0; lane < term_lanes; lane += lanes) {
      const std::int64_t i = first + lane;
      Doubles term;
      read_doubles<Bytes>(terms + i, term);
      const Doubles rounded = term + rounder;
      *reinterpret_cast<Words *>(digits + i) =
          reinterpret_cast<Words>(rounded) - std::bit_cast<std::uint64_t>(rounder);
      if constexpr (HasRests) {
        const Doubles rest = term - (rounded - rounder);
        *reinterpret_cast<Doubles *>(rests + i) = rest;
        any |= reinterpret_cast<Words>(rest);
      }
    }
  std::uint64_t bits = 0;
  for (std::int64_t lane = 0; lane < lanes; ++lane)
    bits |= any[lane];
  // A term of -0 leaves its sign.
  return (bits << 1) != 0;
}

/// It transposes squares of terms, two columns by two elements in each half of a pack.
template <int Bytes>
void add_row_packs(std::array<const float *, row_terms> columns, const std::uint64_t *offsets,
                   std::int64_t count, RowTables &tables) {
  using Doubles = Pack<double, Bytes>;
  constexpr int lanes = Bytes / sizeof(double);
  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    Doubles a;
    Doubles b;
    Doubles c;
    Doubles d;
    read_doubles<Bytes>(columns[0] + i, a);
    read_doubles<Bytes>(columns[1] + i, b);
    read_doubles<Bytes>(columns[2] + i, c);
    read_doubles<Bytes>(columns[3] + i, d);
    const auto row = [&](int turn) {
      return reinterpret_cast<Doubles *>(tables[turn][offsets[i + turn]].data());
    };
    if constexpr (lanes == 2) {
      row(0)[0] += __builtin_shufflevector(a, b, 0, 2);
      row(0)[1] += __builtin_shufflevector(c, d, 0, 2);
      row(1)[0] += __builtin_shufflevector(a, b, 1, 3);
      row(1)[1] += __builtin_shufflevector(c, d, 1, 3);
    } else {
      const Doubles even = __builtin_shufflevector(a, b, 0, 4, 2, 6);
      const Doubles odd = __builtin_shufflevector(a, b, 1, 5, 3, 7);
      const Doubles later_even = __builtin_shufflevector(c, d, 0, 4, 2, 6);
      const Doubles later_odd = __builtin_shufflevector(c, d, 1, 5, 3, 7);
      *row(0) += __builtin_shufflevector(even, later_even, 0, 1, 4, 5);
      *row(1) += __builtin_shufflevector(odd, later_odd, 0, 1, 4, 5);
      *row(2) += __builtin_shufflevector(even, later_even, 2, 3, 6, 7);
      *row(3) += __builtin_shufflevector(odd, later_odd, 2, 3, 6, 7);
    }
  }
  for (; i < count; ++i)
    for (std::size_t column = 0; column < row_terms; ++column)
      tables[0][offsets[i]][column] += columns[column][i];
}

} // namespace

// The first 16 bits of a float hold its exponent, and any processor compares vectors of those.
template <class Float> Places TermLoops::places_of(const Float *terms, std::int64_t count) const {
  using Limits = std::numeric_limits<Float>;
  using Word = std::conditional_t<sizeof(Float) == 4, std::uint32_t, std::uint64_t>;
  constexpr Word unsigned_part = ~Word{0} >> 1;
  const auto [most, fewest] = with_packs(is_native_, [=](auto bytes) {
    using Words = Pack<Word, bytes>;
    using Heads = Pack<std::int16_t, bytes>;
    constexpr std::int64_t lanes = bytes / sizeof(Word);
    Heads greatest{};
    Heads least = greatest + std::numeric_limits<std::int16_t>::max();
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; i += lanes) {
      const Words bits = *reinterpret_cast<const Words *>(terms + i);
      const auto size = reinterpret_cast<Heads>(bits & unsigned_part);
      // This puts zeros last.
      const auto smaller = reinterpret_cast<Heads>((bits - 1) & unsigned_part);
      greatest = greatest > size ? greatest : size;
      least = least < smaller ? least : smaller;
    }
    std::pair<Word, Word> ends{0, unsigned_part};
#pragma GCC unroll 8
    for (std::int64_t lane = 0; lane < lanes; ++lane)
      ends = {std::max<Word>(ends.first, reinterpret_cast<Words>(greatest)[lane]),
              std::min<Word>(ends.second, reinterpret_cast<Words>(least)[lane])};
    return ends;
  });
  const auto top_of = [](Word bits) {
    return std::max(static_cast<int>(bits >> (Limits::digits - 1)), 1) + Limits::min_exponent - 1;
  };
  if (top_of(fewest) > top_of(most))
    return {};
  return {top_of(most), top_of(fewest) - Limits::digits};
}

template <class Float>
bool TermLoops::peel(const Float *terms, std::int64_t count, int unit, std::uint64_t *digits,
                     double *rests) const {
  return with_packs(is_native_, [=](auto bytes) {
    return rests ? peel_packs<bytes, true>(terms, count, unit, digits, rests)
                 : peel_packs<bytes, false>(terms, count, unit, digits, rests);
  });
}

template <class Float>
void TermLoops::shift(const Float *terms, std::int64_t count, int lift, const std::uint64_t *drops,
                      double *shifted) const {
  with_packs(is_native_, [=](auto bytes) {
    using Doubles = Pack<double, bytes>;
    using Words = Pack<std::uint64_t, bytes>;
    constexpr std::uint64_t sign = std::uint64_t{1} << 63;
    // From here on, a double has no fraction.
    constexpr double whole = 0x1p52;
    for (std::int64_t i = 0; i < count; i += bytes / sizeof(double)) {
      // One factor might not fit a double. This is the sum of the exponent fields of two.
      const Words fields =
          static_cast<std::uint64_t>(lift + (2 * 1023)) - *reinterpret_cast<const Words *>(drops + i);
      Doubles term;
      read_doubles<bytes>(terms + i, term);
      const auto bits = reinterpret_cast<Words>(term);
      const Doubles size = reinterpret_cast<Doubles>(bits & ~sign) *
                           reinterpret_cast<Doubles>(fields >> 1 << 52) *
                           reinterpret_cast<Doubles>((fields - (fields >> 1)) << 52);
      const Doubles nearest = (size + whole) - whole;
      const Doubles below = nearest > size ? nearest - 1 : nearest;
      *reinterpret_cast<Words *>(shifted + i) =
          reinterpret_cast<Words>(size < whole ? below : size) | (bits & sign);
    }
  });
}

void TermLoops::add_rows(const std::array<const float *, row_terms> &columns, const std::uint64_t *offsets,
                         std::int64_t count, RowTables &tables) const {
  with_packs(is_native_, [&](auto bytes) { add_row_packs<bytes>(columns, offsets, count, tables); });
}

template Places TermLoops::places_of(const float *, std::int64_t) const;
template Places TermLoops::places_of(const double *, std::int64_t) const;
template bool TermLoops::peel(const float *, std::int64_t, int, std::uint64_t *, double *) const;
template bool TermLoops::peel(const double *, std::int64_t, int, std::uint64_t *, double *) const;
template void TermLoops::shift(const float *, std::int64_t, int, const std::uint64_t *, double *) const;
template void TermLoops::shift(const double *, std::int64_t, int, const std::uint64_t *, double *) const;

} // namespace gridfold::runtime::cpu
