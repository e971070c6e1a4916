// Operations on whole arrays. docs/semantics.md defines them.
#pragma once

#include <gridfold/typed/expr.h>

namespace gridfold {
namespace detail {

template <class F> struct Commutative {
  F f;
  template <class A> auto operator()(const A &a, const A &b) const -> decltype(f(a, b)) { return f(a, b); }
};
template <class F> constexpr Commutes commutes = Commutes::Unknown;
template <class F> constexpr Commutes commutes<Commutative<F>> = Commutes::Yes;

/// `f` as the builder wants it: taking values of the types `P`, and giving one of type `R`.
template <class R, class... P, class F> Function untyped(const F &f) {
  return [&f](std::span<const Value> arguments) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return value_as<R>(f(Expr<P>(arguments[I])...));
    }(std::index_sequence_for<P...>());
  };
}

/// Makes an array of `Rank` whose elements are `f` of values of the types `P`.
template <int Rank, class... P, class F, class Make> auto elementwise(const F &f, const Make &make) {
  if constexpr (std::is_invocable_v<const F &, Expr<P>...>) {
    using R = NaturalType<std::invoke_result_t<const F &, Expr<P>...>>;
    static_assert(is_element<R>, "gridfold: the function must return a scalar or a tuple of scalars");
    return Ranked<R, Rank>(make(untyped<R, P...>(f)));
  } else {
    static_assert(
        never<F>,
        "gridfold: the function must take one gf::Expr for each array of a map, or each axis of a generate");
    return Ranked<bool, Rank>(make(Function()));
  }
}

template <class T, class F> Function combiner(const F &f) {
  if constexpr (std::is_invocable_v<const F &, Expr<T>, Expr<T>>) {
    static_assert(fits<T, std::remove_cvref_t<std::invoke_result_t<const F &, Expr<T>, Expr<T>>>>(),
                  "gridfold: the operator of a fold or scan must return the element type");
    return untyped<T, T, T>(f);
  } else {
    static_assert(never<F>, "gridfold: the operator of a fold or scan must take two elements");
    return {};
  }
}

template <class T, class Z> Value seed_as(const Z &seed) {
  static_assert(fits<T, Z>(), "gridfold: the seed of a fold or scan must have the element type");
  return value_as<T>(seed);
}

template <auto Method> struct SeededScan {
  template <class T, int Rank, class Z, class F>
  auto operator()(const Tensor<T, Rank> &array, const Z &seed, const F &f, int axis = -1) const {
    auto result = (Trace::builder().*Method)(array.value(), seed_as<T>(seed), combiner<T>(f), axis);
    if constexpr (std::is_same_v<decltype(result), Value>)
      return Tensor<T, Rank>(std::move(result));
    else
      return std::pair(Tensor<T, Rank>(result.first), Ranked<T, Rank - 1>(result.second));
  }
};

template <auto Method> struct SeedlessScan {
  template <class T, int Rank, class F>
  Tensor<T, Rank> operator()(const Tensor<T, Rank> &array, const F &f, int axis = -1) const {
    return Tensor<T, Rank>((Trace::builder().*Method)(array.value(), combiner<T>(f), axis));
  }
};

/// An array operation by its name, whose one result is an `R`.
template <class R>
R call(std::string_view name, const std::vector<Value> &operands,
       const std::vector<Function> &functions = {}) {
  return R(Trace::builder().call(name, operands, functions)[0]);
}

template <class A, class B>
std::pair<A, B> call_for_two(std::string_view name, const std::vector<Value> &operands,
                             const std::vector<Function> &functions) {
  const std::vector<Value> results = Trace::builder().call(name, operands, functions);
  return {A(results[0]), B(results[1])};
}

template <class N> Value index_value(const N &n) {
  static_assert(fits<std::int64_t, N>(), "gridfold: an extent is a std::int64_t; convert it with gf::cast");
  return value_as<std::int64_t>(n);
}

template <class T, class F> Function predicate(const F &f) {
  static_assert(fits<bool, std::remove_cvref_t<std::invoke_result_t<const F &, Expr<T>>>>(),
                "gridfold: a predicate must return a bool");
  return untyped<bool, T>(f);
}

template <class T, int Rank> Value filtered_value(const Tensor<T, Rank> &array) {
  static_assert(Rank == 1, "gridfold: a filter takes a vector; flatten the array with gf::reshape");
  return array.value();
}

template <class I> Value offsets_value(const Vector<I> &offsets) {
  static_assert(is_integer<I>, "gridfold: offsets are integers; convert them with gf::map and gf::cast");
  return offsets.value();
}

/// The rank of the parts that indices of type `I` name in an array, side by side.
template <int Rank, class I, int IndicesRank> constexpr int parts_rank = IndicesRank + Rank - 1;
template <int Rank, int IndicesRank, class... I>
constexpr int parts_rank<Rank, std::tuple<I...>, IndicesRank> =
    IndicesRank + Rank - static_cast<int>(sizeof...(I));

template <bool HasTotals> struct Segmented {
  std::string_view name;

  template <class T, int Rank, class I, class Z, class F>
  auto operator()(const Tensor<T, Rank> &array, const Vector<I> &offsets, const Z &seed, const F &f,
                  int axis = -1) const {
    const std::vector<Value> operands{array.value(), offsets_value(offsets), seed_as<T>(seed),
                                      index_value(axis)};
    if constexpr (HasTotals)
      return call_for_two<Tensor<T, Rank>, Tensor<T, Rank>>(name, operands, {combiner<T>(f)});
    else
      return call<Tensor<T, Rank>>(name, operands, {combiner<T>(f)});
  }
};

struct SeedlessSegmented {
  std::string_view name;

  template <class T, int Rank, class I, class F>
  Tensor<T, Rank> operator()(const Tensor<T, Rank> &array, const Vector<I> &offsets, const F &f,
                             int axis = -1) const {
    return call<Tensor<T, Rank>>(name, {array.value(), offsets_value(offsets), index_value(axis)},
                                 {combiner<T>(f)});
  }
};

/// Calls `use(last, others...)`.
template <class Use, class... A> auto with_last_first(const Use &use, const A &...arguments) {
  const auto all = std::tie(arguments...);
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return use(std::get<sizeof...(I)>(all), std::get<I>(all)...);
  }(std::make_index_sequence<sizeof...(A) - 1>());
}

struct GenerateWith {
  template <class F, class... N> auto operator()(const F &f, const N &...extents) const {
    return elementwise<sizeof...(N), std::conditional_t<true, std::int64_t, N>...>(
        f, [&](const Function &body) { return Trace::builder().generate({index_value(extents)...}, body); });
  }
};

struct MapWith {
  template <class F, class A, class... Rest>
  auto operator()(const F &f, const A &first, const Rest &...rest) const {
    static_assert(is_traced<A> && (is_traced<Rest> && ...),
                  "gridfold: gf::map takes arrays, and then a function");
    static_assert(((Rest::rank == A::rank) && ...),
                  "gridfold: the arrays of a map must have one rank; use a scalar inside the function");
    return elementwise<A::rank, typename A::Element, typename Rest::Element...>(f, [&](const Function &body) {
      return Trace::builder().map({first.value(), rest.value()...}, body);
    });
  }
};

} // namespace detail

/// `generate(n, [](auto i) { ... })`, or with one extent and one index for each axis.
template <class... A> auto generate(const A &...extents_then_function) {
  return detail::with_last_first(detail::GenerateWith(), extents_then_function...);
}

/// `map(xs, [](auto x) { ... })`, or with several arrays of one shape.
template <class... A> auto map(const A &...arrays_then_function) {
  return detail::with_last_first(detail::MapWith(), arrays_then_function...);
}

/// Promises that a fold's operator commutes. gridfold sees that for itself when both orders are the same
/// code.
template <class F> detail::Commutative<F> commutative(F f) { return {std::move(f)}; }

template <class T, int Rank, class Z, class F>
auto fold(const Tensor<T, Rank> &array, const Z &seed, const F &f, int axis = -1) {
  return detail::Ranked<T, Rank - 1>(detail::Trace::builder().fold(
      array.value(), detail::seed_as<T>(seed), detail::combiner<T>(f), detail::commutes<F>, axis));
}

template <class T, int Rank, class F> auto fold1(const Tensor<T, Rank> &array, const F &f, int axis = -1) {
  return detail::Ranked<T, Rank - 1>(
      detail::Trace::builder().fold1(array.value(), detail::combiner<T>(f), detail::commutes<F>, axis));
}

// Each scan takes a last, optional axis too.

// Each takes (array, seed, operator). The last two give a pair: the exclusive scan and the total.
inline constexpr detail::SeededScan<&Builder::scanl> scanl;
inline constexpr detail::SeededScan<&Builder::scanr> scanr;
inline constexpr detail::SeededScan<&Builder::prescanl> prescanl;
inline constexpr detail::SeededScan<&Builder::prescanr> prescanr;
inline constexpr detail::SeededScan<&Builder::postscanl> postscanl;
inline constexpr detail::SeededScan<&Builder::postscanr> postscanr;
inline constexpr detail::SeededScan<&Builder::scanl_total> scanl_total;
inline constexpr detail::SeededScan<&Builder::scanr_total> scanr_total;

// Each takes (array, operator).
inline constexpr detail::SeedlessScan<&Builder::scanl1> scanl1;
inline constexpr detail::SeedlessScan<&Builder::scanr1> scanr1;

// Each takes (array, offsets, seed, operator), and works on each segment as its namesake does on a row.
inline constexpr detail::Segmented<false> fold_seg{"fold_seg"};
inline constexpr detail::Segmented<false> scanl_seg{"scanl_seg"};
inline constexpr detail::Segmented<false> scanr_seg{"scanr_seg"};
inline constexpr detail::Segmented<false> prescanl_seg{"prescanl_seg"};
inline constexpr detail::Segmented<false> prescanr_seg{"prescanr_seg"};
inline constexpr detail::Segmented<false> postscanl_seg{"postscanl_seg"};
inline constexpr detail::Segmented<false> postscanr_seg{"postscanr_seg"};
inline constexpr detail::Segmented<true> scanl_total_seg{"scanl_total_seg"};
inline constexpr detail::Segmented<true> scanr_total_seg{"scanr_total_seg"};

// Each takes (array, offsets, operator).
inline constexpr detail::SeedlessSegmented fold1_seg{"fold1_seg"};
inline constexpr detail::SeedlessSegmented scanl1_seg{"scanl1_seg"};
inline constexpr detail::SeedlessSegmented scanr1_seg{"scanr1_seg"};

/// Stores `f(value, old)` at each index, which is an integer or a tuple of them. One with fewer components
/// than `Rank` stands for a whole row, and the values then have its axes too.
template <class T, int Rank, class I, int From, class F>
Tensor<T, Rank> permute(const Tensor<T, Rank> &defaults, const Tensor<I, From> &indices,
                        const Tensor<T, detail::parts_rank<Rank, I, From>> &values, const F &f) {
  return detail::call<Tensor<T, Rank>>("permute", {defaults.value(), indices.value(), values.value()},
                                       {detail::combiner<T>(f)});
}

/// A `permute` that declares that no index repeats. If one does, that element is unspecified.
template <class T, int Rank, class I, int From, class F>
Tensor<T, Rank> permute_unique(const Tensor<T, Rank> &defaults, const Tensor<I, From> &indices,
                               const Tensor<T, detail::parts_rank<Rank, I, From>> &values, const F &f) {
  return detail::call<Tensor<T, Rank>>("permute_unique", {defaults.value(), indices.value(), values.value()},
                                       {detail::combiner<T>(f)});
}

template <class T, int Rank, class F> Vector<T> filter(const Tensor<T, Rank> &array, const F &keeps) {
  return detail::call<Vector<T>>("filter", {detail::filtered_value(array)}, {detail::predicate<T>(keeps)});
}

/// The elements whose flags are true.
template <class T, int Rank>
Vector<T> compact(const Tensor<T, Rank> &array, const Tensor<bool, Rank> &flags) {
  return detail::call<Vector<T>>("compact", {detail::filtered_value(array), flags.value()});
}

} // namespace gridfold
