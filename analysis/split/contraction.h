// Fast math adds a sum's products with `fma` only where fusion leaves them in registers. Pieces may fuse
// otherwise than the single run, so they are held to what that does.
#pragma once

#include "analysis/skeletons/parts.h"

#include <set>

namespace gridfold::analysis::split {

/// The sums that some extents would contract, each by its line and name, and with the tiles it can take.
using Contractions = std::set<std::pair<std::string, PairTiles>>;

void note_contractions(const Schedule &schedule, Contractions &found);

bool is_among(Ref fold, const Contractions &contractions);

/// The same elements, which no fold fuses into its sum.
Ref with_products_hidden(ir::Module &module, Ref array);

/// The same program, in which no other sums can contract.
ir::Program contracting_only(const ir::Program &program, const Contractions &allowed);

} // namespace gridfold::analysis::split
