// DLPack 1's managed tensor, and its element types. Distributions still ship headers that lack those, so the
// library has its own names for them, and builds against a header of any age. All of this is inline, since the
// Python extension uses it too.
#pragma once

#include <gridfold/ir/type.h>

#include <dlpack/dlpack.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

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

/// kDLBool, which DLPack's header has from 0.8 on.
constexpr std::uint8_t dlpack_bool = 6;

/// In the order of `Primitive`.
constexpr auto dlpack_types = std::to_array<DLDataType>({
    // clang-format off
    {dlpack_bool, 8, 1},
    {kDLInt, 8, 1}, {kDLInt, 16, 1}, {kDLInt, 32, 1}, {kDLInt, 64, 1},
    {kDLUInt, 8, 1}, {kDLUInt, 16, 1}, {kDLUInt, 32, 1}, {kDLUInt, 64, 1},
    {kDLFloat, 16, 1}, {kDLBfloat, 16, 1}, {kDLFloat, 32, 1}, {kDLFloat, 64, 1},
    // clang-format on
});
static_assert(dlpack_types.size() == static_cast<std::size_t>(Primitive::F64) + 1);

inline DLDataType data_type_of(Primitive type) { return dlpack_types[static_cast<std::size_t>(type)]; }

inline std::optional<Primitive> primitive_of(DLDataType type) {
  for (std::size_t i = 0; i < dlpack_types.size(); ++i)
    if (dlpack_types[i].code == type.code && dlpack_types[i].bits == type.bits && type.lanes == 1)
      return static_cast<Primitive>(i);
  return std::nullopt;
}

} // namespace gridfold::runtime
