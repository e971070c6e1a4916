#pragma once

#include <cstddef>
#include <memory>

namespace gridfold::runtime {

constexpr std::size_t cache_line = 64;

/// It starts on a cache line, and holds nothing yet.
std::shared_ptr<void> host_memory(std::size_t bytes);

} // namespace gridfold::runtime
