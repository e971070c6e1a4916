#pragma once

namespace gridfold::runtime {

/// Notes a kernel that this process has compiled for a GPU, for `cache_info`.
void count_compilation(bool is_stored);

} // namespace gridfold::runtime
