// Shows the skeletons to the compiler's warnings and to clang-tidy, which never see what NVRTC compiles.
#include "fold.cuh"
#include "kernel.cuh"
#include "map.cuh"
#include "permute.cuh"
#include "rows.cuh"
#include "scan.cuh"
#include "segmented_fold.cuh"
#include "segmented_scan.cuh"
