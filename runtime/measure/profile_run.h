#pragma once

#include "runtime/compilation.h"

#include <gridfold/runtime/timeline.h>

namespace gridfold::runtime {

Timeline profile_on_gpu(const Compilation &usual, const std::vector<Array> &inputs,
                        const std::optional<Stream> &stream);

} // namespace gridfold::runtime
