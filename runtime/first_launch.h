// A loop on the device could run stand-ins for ever. So while its kernels are compiled, the host takes a
// call through its stages, each of which changes to its tuned kernels between two rounds.
#pragma once

#include "runtime/place.h"
#include "runtime/run.h"
#include "runtime/staged_run.h"

namespace gridfold::runtime {

using BindLater = std::function<std::shared_ptr<Run>(const std::vector<Array> &, const std::vector<Array> &)>;

/// The host takes the first launch. Any later one is that of what `bind_later` makes, of the same inputs and
/// outputs.
std::shared_ptr<Run> bind_first_launch(std::shared_ptr<const CompiledStages> stages,
                                       const Signature &signature, std::vector<Array> inputs,
                                       std::vector<Array> outputs, const std::optional<Stream> &stream,
                                       BindLater bind_later);

} // namespace gridfold::runtime
