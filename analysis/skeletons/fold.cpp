#include "analysis/skeletons/fold.h"
#include "analysis/skeletons/entry.h"

namespace gridfold::analysis {

template const Description &description<FoldSkeleton>();

} // namespace gridfold::analysis
