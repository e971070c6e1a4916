#pragma once

#include "support/embedded.h"

#include <span>

namespace gridfold::codegen {

/// The skeletons and the layout.
std::span<const EmbeddedFile> embedded_headers();

} // namespace gridfold::codegen
