#pragma once

#include <span>

namespace gridfold::codegen {

struct Header {
  const char *name;
  const char *text;
};

/// The skeletons and the layout, as embedded when the library was built.
std::span<const Header> embedded_headers();

} // namespace gridfold::codegen
