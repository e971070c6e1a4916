#pragma once

namespace gridfold {

/// A file of the source tree, as it was when the library was built. cmake/Embed.cmake makes these.
struct EmbeddedFile {
  const char *name;
  const char *text;
};

} // namespace gridfold
