// Loops and conditionals. docs/operations.md defines them.
#pragma once

#include <gridfold/typed/collectives.h>
#include <gridfold/typed/functions.h>

namespace gridfold {
namespace detail {

/// The traced type of an array, a scalar or a literal.
template <class A> using Traced = std::conditional_t<is_tensor<A>, A, Expr<NaturalType<A>>>;

template <class To, class A> Value traced_as(const A &a) {
  if constexpr (is_tensor<To>) {
    static_assert(std::is_same_v<To, A>, "gridfold: these arrays must have one element type and rank");
    return a.value();
  } else {
    static_assert(fits<typename To::Element, A>(), "gridfold: these scalars must have one type");
    return value_as<typename To::Element>(a);
  }
}

} // namespace detail

/// A scalar loop: replaces `x` by `step(x)` while `condition(x)`, starting from `initial`.
template <class Z, class C, class F> auto loop(const Z &initial, const C &condition, const F &step) {
  using T = detail::NaturalType<Z>;
  static_assert(detail::is_element<T>, "gridfold: gf::loop is over scalars; for arrays, use gf::while_loop");
  static_assert(detail::fits<T, std::remove_cvref_t<std::invoke_result_t<const F &, Expr<T>>>>(),
                "gridfold: a loop's step must return the type that it starts from");
  return Expr<T>(detail::Trace::builder().loop(detail::value_as<T>(initial), detail::predicate<T>(condition),
                                               detail::untyped<T, T>(step)));
}

/// A loop over a std::tuple of arrays and scalars. Each function takes them apart, and `step` returns a
/// tuple.
template <class... A, class C, class F>
auto while_loop(const std::tuple<A...> &initial, const C &condition, const F &step) {
  using State = std::tuple<detail::Traced<A>...>;
  const auto typed = [](std::span<const Value> values) {
    auto next = values.begin();
    return State{detail::Traced<A>(*next++)...}; // Braces evaluate left to right.
  };
  const auto untyped = [](const auto &...parts) {
    static_assert(sizeof...(parts) == sizeof...(A),
                  "gridfold: a loop's step must return as many values as it takes");
    return std::vector<Value>{detail::traced_as<detail::Traced<A>>(parts)...};
  };
  return typed(detail::Trace::builder().while_loop(
      std::apply(untyped, initial),
      [&](std::span<const Value> state) {
        return detail::traced_as<Expr<bool>>(std::apply(condition, typed(state)));
      },
      [&](std::span<const Value> state) { return std::apply(untyped, std::apply(step, typed(state))); }));
}

/// The same over one array or scalar.
template <class A, class C, class F>
  requires(!detail::is_tuple<A>)
auto while_loop(const A &initial, const C &condition, const F &step) {
  return std::get<0>(
      while_loop(std::tuple(initial), condition, [&](const auto &state) { return std::tuple(step(state)); }));
}

/// One of two arrays, or of two scalars. Unlike with `select`, the other's array operations do not run.
template <class A, class B> auto cond(const Expr<bool> &condition, const A &taken, const B &otherwise) {
  using R = std::conditional_t<
      detail::is_tensor<A>, A,
      std::conditional_t<detail::is_tensor<B>, B, Expr<typename detail::Either<A, B>::type>>>;
  return R(detail::Trace::builder().cond(condition.value(), detail::traced_as<R>(taken),
                                         detail::traced_as<R>(otherwise)));
}

} // namespace gridfold
