// Operations that only rearrange, and so fuse as index arithmetic. docs/operations.md defines them. An axis
// is counted from 0, or back from -1.
#pragma once

#include <gridfold/support/error.h>
#include <gridfold/typed/collectives.h>

#include <algorithm>
#include <array>

namespace gridfold {

template <class A, class... N>
  requires detail::is_traced<A>
auto reshape(const A &array, const N &...extents) {
  return detail::call<detail::Ranked<typename A::Element, sizeof...(N)>>(
      "reshape", {array.value(), detail::index_value(extents)...});
}

/// `count` copies, along a new axis.
template <class A, class N>
  requires detail::is_traced<A>
auto replicate(const A &array, const N &count, int axis = 0) {
  return detail::call<Tensor<typename A::Element, A::rank + 1>>(
      "replicate", {array.value(), detail::index_value(count), detail::index_value(axis)});
}

/// By NumPy's rule: the axes line up at the end, and one that is missing or has an extent of 1 repeats.
template <class A, class... N>
  requires detail::is_traced<A>
auto broadcast(const A &array, const N &...extents) {
  return detail::call<detail::Ranked<typename A::Element, sizeof...(N)>>(
      "broadcast", {array.value(), detail::index_value(extents)...});
}

template <class T, int Rank, class S, class N>
Tensor<T, Rank> slice(const Tensor<T, Rank> &array, const S &start, const N &count, int axis = -1) {
  return detail::call<Tensor<T, Rank>>("slice", {array.value(), detail::position_value(start),
                                                 detail::index_value(count), detail::index_value(axis)});
}

/// What lies at one index of an axis, without that axis.
template <class T, int Rank, class I> auto pick(const Tensor<T, Rank> &array, const I &index, int axis = -1) {
  return detail::call<detail::Ranked<T, Rank - 1>>(
      "pick", {array.value(), detail::position_value(index), detail::index_value(axis)});
}

template <class T, int Rank> Tensor<T, Rank> reverse(const Tensor<T, Rank> &array, int axis = -1) {
  return detail::call<Tensor<T, Rank>>("reverse", {array.value(), detail::index_value(axis)});
}

/// Swaps the last two axes. Or, given each axis once, puts them in that order.
template <class T, int Rank, std::integral... Axes>
Tensor<T, Rank> transpose(const Tensor<T, Rank> &array, Axes... axes) {
  return detail::call<Tensor<T, Rank>>("transpose", {array.value(), detail::index_value(axes)...});
}

template <class T, int Rank>
Tensor<T, Rank> concatenate(const Tensor<T, Rank> &a, const Tensor<T, Rank> &b, int axis = -1) {
  return detail::call<Tensor<T, Rank>>("concatenate", {a.value(), b.value(), detail::index_value(axis)});
}

/// The element at each of the indices, which are integers or tuples of them. One with fewer components than
/// `Rank` picks a whole row.
template <class T, int Rank, class I, int To>
auto gather(const Tensor<T, Rank> &array, const Tensor<I, To> &indices) {
  constexpr int rank = detail::parts_rank<Rank, I, To>;
  static_assert(rank >= To, "gridfold: an index has more components than the array has axes");
  return detail::call<Tensor<T, std::max(rank, To)>>("gather", {array.value(), indices.value()});
}

/// `backpermute(array, rows, cols, [](auto i, auto j) { ... })`: the function gives each element's index in
/// `array`.
template <class T, int Rank, class... A>
auto backpermute(const Tensor<T, Rank> &array, const A &...extents_then_function) {
  return detail::with_last_first(
      [&]<class F, class... N>(const F &f, const N &...extents) {
        using Index = detail::NaturalType<
            std::invoke_result_t<const F &, std::conditional_t<true, Expr<std::int64_t>, N>...>>;
        return detail::call<detail::Ranked<T, sizeof...(N)>>(
            "backpermute", {array.value(), detail::index_value(extents)...},
            {detail::untyped<Index, std::conditional_t<true, std::int64_t, N>...>(f)});
      },
      extents_then_function...);
}

/// What a stencil sees beyond an array's edge: its nearest element, its reflection without the edge itself,
/// or its other side. A value in place of one of these is a constant.
enum class Boundary { Clamp, Mirror, Wrap };

/// The elements round one position.
template <class T, int... Radii> class Window {
public:
  explicit Window(std::span<const Value> elements) : elements_(elements) {}

  /// `window(-1, 0)` is the element above.
  Expr<T> operator()(decltype(Radii)... offsets) const {
    if (((offsets < -Radii || offsets > Radii) || ...))
      throw Error(ErrorKind::InvalidProgram, "stencil: an offset is beyond the window's radius");
    std::size_t position = 0;
    ((position = (position * (2 * Radii + 1)) + offsets + Radii), ...);
    return Expr<T>(elements_[position]);
  }

private:
  std::span<const Value> elements_;
};

/// `stencil<1, 1>(image, gf::Boundary::Clamp, [](auto window) { ... })`, with a radius for each axis.
template <int... Radii, class T, int Rank, class B, class F>
auto stencil(const Tensor<T, Rank> &array, const B &boundary, const F &f) {
  static_assert(sizeof...(Radii) == Rank, "gridfold: a stencil takes one radius for each axis");
  using R = detail::NaturalType<std::invoke_result_t<const F &, Window<T, Radii...>>>;
  std::vector<Value> operands{array.value(), detail::index_value(Radii)...};
  std::string_view name = "stencil_constant";
  if constexpr (std::is_same_v<B, Boundary>) {
    name =
        std::array{"stencil_clamp", "stencil_mirror", "stencil_wrap"}.at(static_cast<std::size_t>(boundary));
  } else {
    static_assert(detail::fits<T, B>(),
                  "gridfold: a stencil's boundary is a gf::Boundary, or a value of the array's element type");
    operands.push_back(detail::value_as<T>(boundary));
  }
  return detail::call<Tensor<R, Rank>>(name, operands, {[&](std::span<const Value> elements) {
                                         return detail::value_as<R>(f(Window<T, Radii...>(elements)));
                                       }});
}

} // namespace gridfold
