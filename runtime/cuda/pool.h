#pragma once

#include "runtime/cuda/memory_source.h"

namespace gridfold::runtime {

/// A private, stream-ordered pool: the driver's, if the device has them. It keeps up to an eighth of the
/// device's memory for reuse.
std::unique_ptr<MemorySource> make_pool(std::shared_ptr<const Context> context);

std::unique_ptr<MemorySource> wrap_allocator(Allocator allocator);

} // namespace gridfold::runtime
