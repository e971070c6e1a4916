// Programs and operators that several tests share.
#pragma once

#include <gridfold/gridfold.h>

#include <algorithm>

namespace gridfold::test {

using i32 = std::int32_t;
using i64 = std::int64_t;
using u8 = std::uint8_t;
using u32 = std::uint32_t;

inline const Options on_interpreter{.backend = Backend::Interpreter};

template <class F> Program program_of(const F &f) { return compile(f, on_interpreter).program(); }

/// x -> a x + b. Composition is exact and does not commute. With odd slopes, no operand is ever forgotten.
using Affine = std::tuple<u32, u32>;

inline const Affine affine_seed{3, 5};
inline constexpr auto to_affine = [](Expr<u32> x) { return tuple(x | 1, x >> 7); };
inline constexpr auto compose = [](Expr<Affine> f, Expr<Affine> g) {
  const auto [a, b] = f;
  const auto [c, d] = g;
  return tuple(a * c, b * c + d);
};

/// A half-open range of indices.
using Interval = std::tuple<i64, i64>;

/// Faults unless the second range starts where the first ends, so it catches padding, gaps and swaps alike.
inline constexpr auto join_adjacent = [](Expr<Interval> a, Expr<Interval> b) {
  return tuple(a.get<0>(), b.get<1>() / cast<i64>(a.get<1>() == b.get<0>()));
};

inline Vector<Interval> unit_intervals(const Expr<i64> &n) {
  return generate(n, [](auto i) { return tuple(i, i + 1); });
}

/// Sizes on both sides of each edge that a launch of this shape has: pack, row, chunk, tile and several
/// tiles.
inline std::vector<i64> sizes_around_edges(i64 tile, i64 items) {
  std::vector<i64> sizes{0, 1, 2, 3, 129, 192, 224, 257};
  for (const i64 edge : {i64{4}, i64{32}, i64{128}, 32 * items, 64 * items, tile, 2 * tile, 5 * tile})
    sizes.insert(sizes.end(), {edge - 1, edge, edge + 1});
  std::ranges::sort(sizes);
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return sizes;
}

} // namespace gridfold::test
