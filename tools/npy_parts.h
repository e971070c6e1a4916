// .npy files that are read and written a part at a time, and so may be larger than the memory.
#pragma once

#include "tools/npy_header.h"

#include <gridfold/runtime/split.h>

namespace gridfold::tool {

/// Of a plain file. Each read maps just what it needs, and copies that only if the file's layout is not ours.
Reader npy_reader(const std::string &path, const NpyHeader &header);

/// Writes pieces of an array along one axis, each at its own place, so that several processes can share a
/// file.
class NpyWriter {
public:
  /// `name` is for messages.
  NpyWriter(int descriptor, std::string name, int axis)
      : descriptor_(descriptor), name_(std::move(name)), axis_(axis) {}

  /// As a Sink takes it.
  void write(const Array &piece, std::int64_t first, std::int64_t bound);
  /// One process does this, once the shape is known.
  void write_header(const Type &type, const Shape &shape) const;

private:
  void write_at(std::size_t offset, std::string_view bytes) const;

  int descriptor_;
  std::string name_;
  int axis_;
  /// 0 until a piece has come.
  std::size_t header_bytes_ = 0;
};

} // namespace gridfold::tool
