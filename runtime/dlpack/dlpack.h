// DLPack 1's managed tensor. Distributions still ship headers that lack it, so the library has its own name
// for that layout, and builds against a header of any age.
#pragma once

#include <dlpack/dlpack.h>

#include <cstddef>
#include <cstdint>

struct DLManagedTensorVersioned;

namespace gridfold::runtime {

/// What a `DLManagedTensorVersioned *` points to. Another major version may change all that follows `flags`.
struct VersionedTensor {
  static constexpr std::uint32_t known_major = 1;
  static constexpr std::uint64_t read_only = 1;

  std::uint32_t major_version = known_major;
  std::uint32_t minor_version = 0;
  void *manager_ctx = nullptr;
  void (*deleter)(VersionedTensor *) = nullptr;
  std::uint64_t flags = 0;
  DLTensor dl_tensor = {};

  static VersionedTensor *from(DLManagedTensorVersioned *tensor) {
    return reinterpret_cast<VersionedTensor *>(tensor);
  }
  DLManagedTensorVersioned *handle() { return reinterpret_cast<DLManagedTensorVersioned *>(this); }
};

#if defined(DLPACK_MAJOR_VERSION) && DLPACK_MAJOR_VERSION == 1
static_assert(offsetof(VersionedTensor, deleter) == offsetof(DLManagedTensorVersioned, deleter) &&
              offsetof(VersionedTensor, flags) == offsetof(DLManagedTensorVersioned, flags) &&
              offsetof(VersionedTensor, dl_tensor) == offsetof(DLManagedTensorVersioned, dl_tensor) &&
              VersionedTensor::read_only == DLPACK_FLAG_BITMASK_READ_ONLY);
#endif

} // namespace gridfold::runtime
