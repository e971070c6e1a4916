// What a sweep keeps of a user's own kernel, so that policies can plan it.
#pragma once

#include "analysis/skeletons/description.h"

namespace gridfold::analysis::own {

constexpr std::string_view algorithm = "own";
constexpr int most_items = 64;
constexpr int most_threads = 1024;

/// Whether any grid gives the right result. Otherwise it needs a block for each tile.
constexpr Setting strides = Setting::flag("strides");

/// The blocks that its code allows. A skeleton's kernel has neither, and so 0 for each.
constexpr Setting min_block{"min_block", 0, most_threads + 1};
constexpr Setting max_block{"max_block", 0, most_threads};

/// Its dynamic shared bytes, as a table.
constexpr Setting smem(int block, int items) { return Setting{"smem"}.for_items((10000 * items) + block); }

} // namespace gridfold::analysis::own
