#pragma once

#include "runtime/cuda/memory_source.h"

namespace gridfold::runtime {

/// Stream-ordered memory for a device with no memory pools, from plain allocations. Freeing one waits for the
/// device, so it keeps released blocks for reuse, up to `kept_bytes`. The context must be current.
std::unique_ptr<MemorySource> make_block_cache(std::shared_ptr<const Context> context,
                                               std::size_t kept_bytes);

} // namespace gridfold::runtime
