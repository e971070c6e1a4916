#pragma once

#include "runtime/backend.h"

#include <functional>

namespace gridfold::runtime {

/// An array that nothing needs after a stage, and whose memory one of its outputs may take if it fits.
struct SpareArray {
  std::size_t output;
  Array array;
};

/// A program's stages on a back end.
struct CompiledStages {
  using Binder = std::function<std::shared_ptr<Run>(std::vector<Array> inputs, llvm::ArrayRef<SpareArray>,
                                                    const std::optional<Stream> &)>;

  Backend backend;
  std::shared_ptr<const Executor> executor;
  std::shared_ptr<const Staged> staged;
  /// For each stage, what makes a run of it that allocates its other outputs.
  std::vector<Binder> binders;
};

/// A run of a program in stages. Its launch goes through them, and waits wherever the host must decide.
std::shared_ptr<Run> bind_staged(std::shared_ptr<const CompiledStages> stages, const Signature &signature,
                                 const std::vector<Array> &inputs, std::vector<Array> outputs,
                                 const std::optional<Stream> &stream);

/// The caller may reuse host memory at once. A scalar stays on the host, where it may be wanted as a size.
Array bound_input(Place &place, const Array &input, const std::optional<Stream> &stream);

} // namespace gridfold::runtime
