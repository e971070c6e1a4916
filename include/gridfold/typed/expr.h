// The values that a traced lambda works on. They record a program; they hold no data.
#pragma once

#include <gridfold/ir/builder.h>
#include <gridfold/support/export.h>
#include <gridfold/typed/element.h>

#include <cstdint>
#include <utility>

namespace gridfold {

template <class T> class Expr;

namespace detail {

/// While one lives, typed operations on this thread go to its builder.
class GRIDFOLD_API Trace {
public:
  Trace();
  Trace(const Trace &) = delete;
  Trace &operator=(const Trace &) = delete;
  ~Trace();

  /// Throws outside a trace.
  static Builder &builder();

private:
  Builder builder_;
  Trace *outer_;
};

template <class T> constexpr bool is_expr = false;
template <class T> constexpr bool is_expr<Expr<T>> = true;

/// The element type of an expression, of a literal, or of a std::tuple of such.
template <class A> struct Natural {
  using type = A;
};
template <class T> struct Natural<Expr<T>> {
  using type = T;
};
template <class... A> struct Natural<std::tuple<A...>> {
  using type = std::tuple<typename Natural<A>::type...>;
};
template <class A> using NaturalType = typename Natural<std::remove_cvref_t<A>>::type;

/// Whether an `A` can stand where a `T` is wanted. An expression must be one already. An integer literal can
/// be any number, and a float literal any float.
template <class T, class A> constexpr bool fits() {
  if constexpr (is_expr<A>) {
    return same_element<T, NaturalType<A>>();
  } else if constexpr (is_tuple<T> && is_tuple<A>) {
    if constexpr (std::tuple_size_v<T> == std::tuple_size_v<A>)
      return []<std::size_t... I>(std::index_sequence<I...>) {
        return (fits<std::tuple_element_t<I, T>, std::remove_cvref_t<std::tuple_element_t<I, A>>>() && ...);
      }(std::make_index_sequence<std::tuple_size_v<T>>());
  } else if constexpr (is_primitive<T> && is_primitive<A>) {
    return std::is_same_v<T, A> || (is_integer<A> && is_number<T>) || (is_float<A> && is_float<T>);
  }
  return false;
}

/// `a` as a value of type `T`. Callers assert `fits` in their own words; if it fails, this adds no second
/// error.
template <class T, class A> Value value_as(const A &a) {
  Builder &builder = Trace::builder();
  if constexpr (!fits<T, A>())
    return builder.boolean(false);
  else if constexpr (is_expr<A>)
    return a.value();
  else if constexpr (is_tuple<T>)
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return builder.tuple({value_as<std::tuple_element_t<I, T>>(std::get<I>(a))...});
    }(std::make_index_sequence<std::tuple_size_v<T>>());
  else if constexpr (std::is_same_v<A, bool>)
    return builder.boolean(a);
  else if constexpr (is_half<A>)
    return builder.real(primitive_of<T>(), static_cast<float>(a));
  else if constexpr (is_float<A>)
    return builder.real(primitive_of<T>(), a);
  else if constexpr (std::is_signed_v<A>)
    return builder.integer(primitive_of<T>(), a);
  else
    return builder.unsigned_integer(primitive_of<T>(), a);
}

/// An index along one axis, which the builder widens.
template <class I> Value position_value(const I &index) {
  static_assert(is_integer<NaturalType<I>>, "gridfold: an index is an integer; convert it with gf::cast");
  return value_as<std::conditional_t<is_expr<I>, NaturalType<I>, std::int64_t>>(index);
}

} // namespace detail

/// A scalar of element type `T`, which is also a rank-0 array. A tuple unpacks with `auto [a, b] = t`.
template <class T> class Expr {
public:
  static constexpr int rank = 0;
  using Element = T;

  /// A constant, or a tuple from its fields.
  template <class A>
    requires(detail::fits<T, A>())
  Expr(const A &a) : value_(detail::value_as<T>(a)) {}

  // These two are private to gridfold's headers, and check nothing.
  explicit Expr(Value value) : value_(std::move(value)) {}
  const Value &value() const { return value_; }

  template <std::size_t I> auto get() const {
    return Expr<std::tuple_element_t<I, T>>(detail::Trace::builder().field(value_, I));
  }

  explicit operator bool() const {
    static_assert(detail::never<T>, "gridfold: a traced value has no truth yet; write gf::select(condition, "
                                    "a, b) in place of `if` or `?:`");
    return false;
  }

private:
  Value value_;
};

template <class T> using Scalar = Expr<T>;

/// An array of rank 1 or more.
template <class T, int Rank> class Tensor {
public:
  static_assert(Rank >= 1 && Rank <= 8, "gridfold: a tensor's rank is from 1 to 8; rank 0 is gf::Scalar");
  static constexpr int rank = Rank;
  using Element = T;

  // These two are private to gridfold's headers, and check nothing.
  explicit Tensor(Value value) : value_(std::move(value)) {}
  const Value &value() const { return value_; }

  Expr<std::int64_t> extent(int axis) const {
    return Expr<std::int64_t>(detail::Trace::builder().extent(value_, axis));
  }
  Expr<std::int64_t> size() const
    requires(Rank == 1)
  {
    return extent(0);
  }

  template <class... I> Expr<T> operator()(const I &...indices) const {
    static_assert(sizeof...(I) == Rank, "gridfold: indexing takes one index for each axis");
    return Expr<T>(detail::Trace::builder().index(value_, {detail::position_value(indices)...}));
  }
  template <class I> Expr<T> operator[](const I &index) const { return (*this)(index); }

private:
  Value value_;
};

template <class T> using Vector = Tensor<T, 1>;
template <class T> using Matrix = Tensor<T, 2>;

namespace detail {

template <class T, int Rank> struct RankedType {
  using type = Tensor<T, Rank>;
};
template <class T> struct RankedType<T, 0> {
  using type = Expr<T>;
};
template <class T, int Rank> using Ranked = typename RankedType<T, Rank>::type;

template <class A> constexpr bool is_tensor = false;
template <class T, int Rank> constexpr bool is_tensor<Tensor<T, Rank>> = true;
template <class A> constexpr bool is_traced = is_expr<A> || is_tensor<A>;

} // namespace detail
} // namespace gridfold

template <class... T>
struct std::tuple_size<gridfold::Expr<std::tuple<T...>>> : std::integral_constant<std::size_t, sizeof...(T)> {
};
template <std::size_t I, class... T> struct std::tuple_element<I, gridfold::Expr<std::tuple<T...>>> {
  using type = gridfold::Expr<std::tuple_element_t<I, std::tuple<T...>>>;
};
