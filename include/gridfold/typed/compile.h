// From a lambda to a callable program.
#pragma once

#include <gridfold/runtime/executable.h>
#include <gridfold/support/error.h>
#include <gridfold/typed/buffer.h>
#include <gridfold/typed/expr.h>

#include <array>
#include <cmath>
#include <functional>
#include <string>

namespace gridfold {
namespace detail {

/// What a traced lambda returned, as a std::tuple with one entry for each output.
template <class R> auto as_outputs(const R &result) {
  if constexpr (is_traced<R>)
    return std::tuple(result);
  else if constexpr (requires { std::tuple_size<R>::value; })
    return std::apply([](const auto &...parts) { return std::tuple_cat(as_outputs(parts)...); }, result);
  else if constexpr (is_primitive<R>)
    return std::tuple(Expr<R>(result));
  else
    static_assert(never<R>, "gridfold: the lambda must return an array, a scalar, or a std::tuple of them");
}

template <class P> P declare_input(int position) {
  static_assert(is_traced<P>, "gridfold: each parameter must be a gf::Vector<T>, gf::Matrix<T>, "
                              "gf::Tensor<T, Rank> or gf::Scalar<T>");
  Builder &builder = Trace::builder();
  const std::string number = std::to_string(position);
  std::vector<Value> extents;
  extents.reserve(P::rank);
  for (int axis = 0; axis < P::rank; ++axis)
    extents.push_back(builder.size("n" + number + (P::rank > 1 ? "_" + std::to_string(axis) : "")));
  return P(builder.input("arg" + number, type_of<typename P::Element>(), extents));
}

template <class A, class T, int Rank> constexpr bool is_buffer_of = false;
template <class U, class T, int Rank>
constexpr bool is_buffer_of<Buffer<U, Rank>, T, Rank> = same_element<T, U>();

template <class T, class A> bool can_hold(const A &a) {
  if constexpr (is_integer<T>)
    return static_cast<A>(static_cast<T>(a)) == a && (static_cast<T>(a) > 0) == (a > 0);
  else if constexpr (is_half<T> || std::is_same_v<T, float>)
    return std::isinf(a) || !std::isinf(static_cast<float>(static_cast<T>(a)));
  else
    return true;
}

/// A scalar argument as its parameter's type, by the rules for literals.
template <class T, class A> T as_element(const A &a) {
  if constexpr (is_tuple<T>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return T{as_element<std::tuple_element_t<I, T>>(std::get<I>(a))...};
    }(std::make_index_sequence<std::tuple_size_v<T>>());
  } else if constexpr (std::is_same_v<T, A>) {
    return a;
  } else if constexpr (is_half<A>) {
    return as_element<T>(static_cast<float>(a));
  } else {
    if (!can_hold<T>(a))
      throw Error(ErrorKind::InvalidArgument,
                  "call: " + std::to_string(a) + " does not fit " + type_of<T>().str());
    return static_cast<T>(a);
  }
}

template <class P, class A> Array as_input(const A &argument) {
  using T = typename P::Element;
  if constexpr (is_buffer_of<A, T, P::rank>) {
    return argument.array();
  } else if constexpr (P::rank == 1 && RangeOf<A, T>) {
    return view_as_array(argument);
  } else if constexpr (P::rank == 0 && is_element<A> && fits<T, A>()) {
    return copy_to_array(std::array<T, 1>{as_element<T>(argument)}, {});
  } else {
    static_assert(never<A>, "gridfold: an argument must have exactly its parameter's element type and rank; "
                            "for a matrix, make a gf::Buffer<T, 2>(values, {rows, cols})");
    return Array::zeros(Primitive::Bool, {});
  }
}

} // namespace detail

/// One call of a typed program. `Out` are the traced types that its lambda returned.
template <class... Out> class Result {
public:
  explicit Result(Execution execution) : execution_(std::move(execution)) {}

  /// Waits, throws any fault, and copies to the host: a `T` for a scalar, a row-major `std::vector<T>` for an
  /// array, and a `std::tuple` of those for several outputs.
  auto get() {
    execution_.wait();
    if constexpr (sizeof...(Out) == 1)
      return host_value<0>();
    else
      return [this]<std::size_t... I>(std::index_sequence<I...>) {
        return std::tuple{this->host_value<I>()...};
      }(std::index_sequence_for<Out...>());
  }

  /// An output where it is, to pass to another program. It waits only if this program can fault, or counts a
  /// length.
  template <std::size_t I = 0> auto buffer() {
    using O = std::tuple_element_t<I, std::tuple<Out...>>;
    return Buffer<typename O::Element, O::rank>(execution_.outputs()[I]);
  }

  void wait() { execution_.wait(); }
  Backend backend() const { return execution_.backend(); }

private:
  template <std::size_t I> auto host_value() {
    using O = std::tuple_element_t<I, std::tuple<Out...>>;
    if constexpr (O::rank == 0)
      return static_cast<typename O::Element>(buffer<I>().to_vector()[0]);
    else
      return buffer<I>().to_vector();
  }

  Execution execution_;
};

template <class Outputs, class... Parameters> class Compiled;

/// An executable that takes and gives C++ values.
template <class... Out, class... Parameters>
class Compiled<std::tuple<Out...>, Parameters...> : public Executable {
public:
  using Executable::Executable;

  /// Starts a run on the default stream. Host arguments are copied before it returns.
  template <class... A> Result<Out...> operator()(const A &...arguments) const {
    return on(std::nullopt, arguments...);
  }

  template <class... A> Result<Out...> on(const std::optional<Stream> &stream, const A &...arguments) const {
    static_assert(sizeof...(A) == sizeof...(Parameters),
                  "gridfold: the call needs one argument for each of the lambda's parameters");
    std::vector<Array> inputs;
    if constexpr (sizeof...(A) == sizeof...(Parameters))
      inputs = {detail::as_input<Parameters>(arguments)...};
    return Result<Out...>(run(inputs, {}, stream));
  }
};

namespace detail {

template <class F, class R, class... P>
auto compile_as(const F &f, const Options &options, const std::function<R(P...)> *) {
  const Trace trace;
  auto parameters = []<std::size_t... I>(std::index_sequence<I...>) {
    // Braces evaluate left to right.
    return std::tuple<std::remove_cvref_t<P>...>{declare_input<std::remove_cvref_t<P>>(I)...};
  }(std::index_sequence_for<P...>());
  const auto outputs = as_outputs(std::apply(f, parameters));
  int position = 0;
  std::apply(
      [&](const auto &...output) {
        (Trace::builder().output("out" + std::to_string(position++), output.value()), ...);
      },
      outputs);
  return Compiled<std::remove_const_t<decltype(outputs)>, std::remove_cvref_t<P>...>(
      Trace::builder().finish(), options);
}

} // namespace detail

/// Calls `f` once, on placeholders, and makes a program of what it did. Each axis of each array parameter is
/// one of the program's sizes.
template <class F> auto compile(const F &f, const Options &options = {}) {
  if constexpr (requires { std::function(f); })
    return detail::compile_as(f, options, static_cast<const decltype(std::function(f)) *>(nullptr));
  else
    static_assert(detail::never<F>, "gridfold: gf::compile needs the lambda's parameter types spelled out, "
                                    "as in gf::Vector<float>, not auto, and a body that compiles");
}

} // namespace gridfold
