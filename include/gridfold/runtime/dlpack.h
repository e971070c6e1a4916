// Sharing memory with other frameworks. Include <dlpack/dlpack.h> yourself to look inside a tensor.
#pragma once

#include <gridfold/export.h>
#include <gridfold/runtime/array.h>

struct DLManagedTensor;

namespace gridfold {

/// Borrows a compact, row-major tensor on the CPU or on a GPU. On success the array owns the tensor, and
/// calls its deleter in the end; on failure the caller still does. `device` defaults to the tensor's device's
/// primary context.
GRIDFOLD_API Array from_dlpack(DLManagedTensor *tensor, const std::optional<Device> &device = std::nullopt);

/// Shares one leaf of an array, which stays alive until the tensor's deleter is called. The data is ready for
/// work on `consumer`, or on the default stream; that stream must exist until then.
GRIDFOLD_API DLManagedTensor *to_dlpack(const Array &array, std::size_t leaf = 0,
                                        const std::optional<Stream> &consumer = std::nullopt);

} // namespace gridfold
