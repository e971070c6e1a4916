// The header of NumPy's .npy format: a Python dictionary that gives the type, the order and the shape.
#pragma once

#include <gridfold/ir/type.h>

#include <string>
#include <string_view>
#include <vector>

namespace gridfold::tool {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

struct NpyHeader {
  /// Where one primitive lies in an element's record.
  struct Leaf {
    std::size_t offset;
    bool big_endian;
  };

  /// A structured type is a tuple. Two bytes of void are `bf16`, as NumPy stores that.
  Type type = Primitive::Bool;
  std::vector<Leaf> leaves;
  std::size_t record_bytes = 0;
  bool fortran_order = false;
  Shape shape;
  std::size_t data_offset = 0;
};

/// Reads versions 1 to 3 from the start of a file's bytes.
NpyHeader read_npy_header(std::string_view file);

/// For little-endian, packed, row-major data. It is padded to `least_bytes`, which is another header's size.
std::string make_npy_header(const Type &type, const Shape &shape, std::size_t least_bytes = 0);

} // namespace gridfold::tool
