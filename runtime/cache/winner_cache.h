// The launches that the autotune policy has settled on. Each is an entry of the disk cache that holds a
// tuning file, so processes share them, and lose them, as they do kernels.
#pragma once

#include "analysis/skeletons/description.h"
#include "codegen/cuda/nvrtc.h"

#include <gridfold/analysis/tuning.h>

namespace gridfold::runtime {

/// `code` is any one variant of the kernel, and always the same one.
std::string winner_key(const codegen::CompileRequest &code, const analysis::Workload &work,
                       const LaunchConstraints &constraints);

std::optional<Tuning::Winner> recall_winner(const std::string &key, const DeviceProfile &device);
void keep_winner(const std::string &key, const Tuning::Winner &winner);

} // namespace gridfold::runtime
