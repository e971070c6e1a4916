#pragma once

#include <cstddef>

namespace gridfold::runtime {

/// The memory that this process may still take: the least that the machine, its control group and its limits
/// allow. Cached files count as free.
std::size_t free_host_bytes();

} // namespace gridfold::runtime
