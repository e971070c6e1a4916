// The C++ types that stand for element types.
#pragma once

#include <gridfold/ir/half.h>
#include <gridfold/ir/type.h>

#include <tuple>
#include <type_traits>
#include <utility>

namespace gridfold {
namespace detail {

template <class> constexpr bool never = false;

template <class T> constexpr bool is_tuple = false;
template <class... T> constexpr bool is_tuple<std::tuple<T...>> = true;

template <class T> constexpr bool is_half = std::is_same_v<T, f16> || std::is_same_v<T, bf16>;
template <class T>
constexpr bool is_float = is_half<T> || std::is_same_v<T, float> || std::is_same_v<T, double>;
template <class T>
constexpr bool is_integer = std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8;
template <class T> constexpr bool is_number = is_float<T> || is_integer<T>;
template <class T> constexpr bool is_primitive = is_number<T> || std::is_same_v<T, bool>;

template <class T> constexpr bool is_element = is_primitive<T>;
template <class... T>
constexpr bool is_element<std::tuple<T...>> = sizeof...(T) >= 2 && (is_element<T> && ...);

template <class T> constexpr Primitive primitive_of() {
  using enum Primitive;
  if constexpr (std::is_same_v<T, bool>)
    return Bool;
  else if constexpr (is_half<T>)
    return std::is_same_v<T, f16> ? F16 : BF16;
  else if constexpr (is_float<T>)
    return sizeof(T) == 4 ? F32 : F64;
  else if constexpr (sizeof(T) <= 2)
    return sizeof(T) == 1 ? (std::is_signed_v<T> ? I8 : U8) : (std::is_signed_v<T> ? I16 : U16);
  else
    return sizeof(T) == 4 ? (std::is_signed_v<T> ? I32 : U32) : (std::is_signed_v<T> ? I64 : U64);
}

/// `long` and `long long`, say, are one element type.
template <class T, class U> constexpr bool same_element() {
  if constexpr (is_tuple<T> && is_tuple<U>) {
    if constexpr (std::tuple_size_v<T> == std::tuple_size_v<U>)
      return []<std::size_t... I>(std::index_sequence<I...>) {
        return (same_element<std::tuple_element_t<I, T>, std::tuple_element_t<I, U>>() && ...);
      }(std::make_index_sequence<std::tuple_size_v<T>>());
  } else if constexpr (is_primitive<T> && is_primitive<U>) {
    return primitive_of<T>() == primitive_of<U>();
  }
  return false;
}

/// Calls `visit` on each primitive inside a host value, left to right.
template <class T, class Visit> void for_each_leaf(T &value, const Visit &visit) {
  if constexpr (is_tuple<std::remove_const_t<T>>)
    std::apply([&](auto &...fields) { (for_each_leaf(fields, visit), ...); }, value);
  else
    visit(value);
}

} // namespace detail

/// The element type that `T` stands for.
template <class T> Type type_of() {
  static_assert(detail::is_element<T>, "gridfold: an element is a bool, an integer, a float, f16, bf16, or a "
                                       "std::tuple of two or more of these");
  if constexpr (detail::is_tuple<T>) {
    static const Type type =
        std::apply([]<class... F>(const F &...) { return Type::tuple({type_of<F>()...}); }, T{});
    return type;
  } else {
    return detail::primitive_of<T>();
  }
}

} // namespace gridfold
