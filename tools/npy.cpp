#include "tools/npy.h"

#include "tools/common.h"

#include <algorithm>
#include <utility>

namespace gridfold::tool {
namespace {

/// Visits a shape in row-major order, and gives each element's place in the file.
class FileOrder {
public:
  explicit FileOrder(const NpyHeader &header)
      : shape_(header.fortran_order ? header.shape : Shape()), index_(shape_.size()),
        strides_(shape_.size(), 1) {
    for (std::size_t axis = 1; axis < shape_.size(); ++axis)
      strides_[axis] = strides_[axis - 1] * shape_[axis - 1];
  }

  std::int64_t next() {
    const std::int64_t place = place_;
    place_ += shape_.empty() ? 1 : 0;
    for (std::size_t axis = shape_.size(); axis-- > 0;) {
      place_ += strides_[axis];
      if (++index_[axis] < shape_[axis])
        break;
      place_ -= strides_[axis] * std::exchange(index_[axis], 0);
    }
    return place;
  }

private:
  /// Empty if the file is row-major too.
  Shape shape_;
  Shape index_;
  Shape strides_;
  std::int64_t place_ = 0;
};

} // namespace

void check_npy_length(const NpyHeader &header, std::size_t found) {
  const bool is_empty = std::ranges::count(header.shape, 0) > 0;
  std::size_t expected = is_empty ? 0 : header.record_bytes;
  for (const std::int64_t extent : header.shape)
    if (__builtin_mul_overflow(expected, extent, &expected))
      refuse("its shape, [{}], is impossibly large", fmt::join(header.shape, ", "));
  if (found != expected)
    refuse("it {}: expected {} bytes of data for {}, but found {}",
           found < expected ? "is truncated" : "goes on after its array", expected,
           describe(header.type, header.shape), found);
}

Array read_npy(std::string_view file) {
  const NpyHeader header = read_npy_header(file);
  return decode_npy(header, file.substr(header.data_offset));
}

Array decode_npy(const NpyHeader &header, std::string_view data) {
  check_npy_length(header, data.size());
  Array array = Array::zeros(header.type, header.shape);
  const std::int64_t count = array.size();
  for (std::size_t leaf = 0; leaf < header.leaves.size(); ++leaf) {
    const std::size_t bytes = size_of(header.type.leaves()[leaf]);
    const auto [offset, big_endian] = header.leaves[leaf];
    char *out = static_cast<char *>(array.data(leaf));
    if (bytes == header.record_bytes && !big_endian && !header.fortran_order) {
      std::ranges::copy(data, out);
      continue;
    }
    FileOrder order(header);
    for (std::int64_t i = 0; i < count; ++i) {
      const char *in = &data[(order.next() * header.record_bytes) + offset];
      out = big_endian ? std::reverse_copy(in, in + bytes, out) : std::copy(in, in + bytes, out);
    }
  }
  return array;
}

void encode_npy(const Array &host, std::size_t first, std::size_t count,
                const std::function<void(std::string_view)> &write) {
  const std::span<const Primitive> leaves = host.type().leaves();
  const auto run = [&](std::size_t leaf, std::size_t start, std::size_t elements) {
    const std::size_t bytes = size_of(leaves[leaf]);
    return std::string_view(static_cast<const char *>(host.data(leaf)) + (start * bytes), elements * bytes);
  };
  if (leaves.size() == 1) {
    write(run(0, first, count));
    return;
  }
  std::string records;
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf)
      records += run(leaf, first + i, 1);
    if (records.size() >= 1 << 20 || i + 1 == count)
      write(std::exchange(records, {}));
  }
}

void write_npy(const Array &host, OutputFile &file) {
  file.write(make_npy_header(host.type(), host.shape()));
  encode_npy(host, 0, host.size(), [&](std::string_view bytes) { file.write(bytes); });
}

} // namespace gridfold::tool
