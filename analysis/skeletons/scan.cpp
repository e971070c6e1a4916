#include "analysis/skeletons/scan.h"
#include "analysis/skeletons/entry.h"

namespace gridfold::analysis {

template const Description &description<ScanSkeleton>();

} // namespace gridfold::analysis
