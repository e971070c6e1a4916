#pragma once

#include "ir/program.h"

namespace gridfold::ir {

/// A kernel holds a tile of elements in shared memory, and has a bit for each digit of a key. These leave
/// room for the start of a segment.
constexpr std::size_t max_sort_key_bytes = 24;
constexpr std::size_t max_sort_value_bytes = 64;

/// Leaves only the sorts that one kernel can do. A wider one sorts positions, by each part of its key in turn
/// from the last, and then gathers its values. A segmented one gets each segment's start before its key.
Program lower_sorts(const Program &program);

} // namespace gridfold::ir
