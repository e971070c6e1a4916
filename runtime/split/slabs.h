// A *slab* is the part of an array at some positions along one axis.
#pragma once

#include "runtime/storage.h"

namespace gridfold::runtime::split {

struct Range {
  std::int64_t first = 0;
  std::int64_t end = 0;

  std::int64_t length() const { return end - first; }
  Range moved(std::int64_t by) const { return {first + by, end + by}; }
  /// Its part of another, which may be empty.
  Range within(const Range &other) const {
    return {std::clamp(first, other.first, other.end), std::clamp(end, other.first, other.end)};
  }
  auto operator<=>(const Range &) const = default;
};

Shape with_extent(Shape shape, unsigned axis, std::int64_t extent);
std::size_t bytes_of(const Type &type, const Shape &shape);

/// Whether each leaf of a slab is one run of memory. Only the host holds an array that is split otherwise.
bool has_whole_slabs(const Shape &shape, unsigned axis);

/// A view if it can be one, and otherwise a copy.
Array slab_of(const Array &array, unsigned axis, const Range &range);

/// Copies into `to`, from position `first` on. Either may be on a device, whose work goes on the stream.
void put_slab(const Array &slab, const Array &to, unsigned axis, std::int64_t first,
              const std::optional<Stream> &stream);

/// The leaves of a host array, end to end.
void append_bytes(const Array &host, std::string &bytes);
/// Takes such bytes off the front.
Array take_array(const Type &type, const Shape &shape, std::string_view &bytes);

} // namespace gridfold::runtime::split
