#pragma once

#include <gridfold/runtime/array.h>
#include <gridfold/support/error.h>
#include <gridfold/typed/element.h>

#include <cstring>
#include <ranges>
#include <vector>

namespace gridfold {
namespace detail {

/// Throws unless the array has this type and rank.
GRIDFOLD_API void check_buffer(const Array &array, const Type &type, int rank);
/// Zeros on the host. Throws unless the shape holds `count` elements.
GRIDFOLD_API Array zeros_for(const Type &type, const Shape &shape, std::size_t count);

template <class R, class T>
concept RangeOf = std::ranges::sized_range<const R> && same_element<std::ranges::range_value_t<const R>, T>();

inline std::vector<char *> leaf_cursors(const Array &array) {
  std::vector<char *> cursors(array.type().leaves().size());
  for (std::size_t leaf = 0; leaf < cursors.size(); ++leaf)
    cursors[leaf] = static_cast<char *>(array.data(leaf));
  return cursors;
}

/// A host copy of a range, with each leaf of a tuple in its own run.
template <class R> Array copy_to_array(const R &values, const Shape &shape) {
  using T = std::ranges::range_value_t<const R>;
  Array array = zeros_for(type_of<T>(), shape, std::ranges::size(values));
  std::vector<char *> cursors = leaf_cursors(array);
  for (const auto &value : values) {
    auto cursor = cursors.begin();
    for_each_leaf<const T>(value, [&](const auto &leaf) {
      std::memcpy(*cursor, &leaf, sizeof leaf);
      *cursor++ += sizeof leaf;
    });
  }
  return array;
}

/// A range as a rank-1 array that is only read, and only while the range lives. It copies only if it must.
template <class R> Array view_as_array(const R &values) {
  using T = std::ranges::range_value_t<const R>;
  const Shape shape{static_cast<std::int64_t>(std::ranges::size(values))};
  if constexpr (is_primitive<T> && std::ranges::contiguous_range<const R>)
    return Array::borrow_host(type_of<T>(), shape, {const_cast<T *>(std::ranges::data(values))});
  else
    return copy_to_array(values, shape);
}

} // namespace detail

/// An `Array` whose element type and rank the compiler knows. It is on the host or on a device.
template <class T, int Rank = 1> class Buffer {
public:
  explicit Buffer(Array array) : array_(std::move(array)) {
    detail::check_buffer(array_, type_of<T>(), Rank);
  }

  /// A host copy of row-major values.
  template <detail::RangeOf<T> R>
  Buffer(const R &values, const Shape &shape) : Buffer(detail::copy_to_array(values, shape)) {}

  const Array &array() const { return array_; }
  const Shape &shape() const { return array_.shape(); }

  /// The elements in row-major order, once the work that writes them has finished.
  std::vector<T> to_vector() const {
    const Array host = array_.to_host();
    std::vector<char *> cursors = detail::leaf_cursors(host);
    std::vector<T> values(static_cast<std::size_t>(host.size()));
    for (auto &&slot : values) {
      T value{};
      auto cursor = cursors.begin();
      detail::for_each_leaf(value, [&]<class Leaf>(Leaf &leaf) {
        if constexpr (std::is_same_v<Leaf, bool>)
          leaf = **cursor != 0;
        else
          std::memcpy(static_cast<void *>(&leaf), *cursor, sizeof leaf);
        *cursor++ += sizeof leaf;
      });
      slot = value;
    }
    return values;
  }

private:
  Array array_;
};

/// Copies values to a stream's device, so that many runs can use them.
template <std::ranges::sized_range R> auto upload(const R &values, const Stream &stream) {
  using T = std::ranges::range_value_t<R>;
  return Buffer<T>(detail::view_as_array(values).to_device(stream));
}

/// Copies values to where programs run by default: device 0, or the host on a machine with no GPU.
template <std::ranges::sized_range R> auto upload(const R &values) {
  if (Device::count() > 0)
    return upload(values, Device::open().default_stream());
  return Buffer<std::ranges::range_value_t<R>>(values,
                                               {static_cast<std::int64_t>(std::ranges::size(values))});
}

} // namespace gridfold
