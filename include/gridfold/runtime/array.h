#pragma once

#include <gridfold/ir/type.h>
#include <gridfold/runtime/device.h>
#include <gridfold/support/export.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace gridfold {

namespace runtime {
struct Storage;
}

/// A handle to data on the host or on a device: one row-major run of memory for each leaf of the element
/// type. Copies share the data.
class GRIDFOLD_API Array {
public:
  /// Zeros on the host.
  static Array zeros(const Type &type, const Shape &shape);
  /// Uninitialised device memory, ready for work on `stream`.
  static Array allocate(const Type &type, const Shape &shape, const Stream &stream);

  /// The caller's memory, one pointer for each leaf. It must outlive its uses; `owner` is held until the last
  /// handle has gone and gridfold's work on it has finished.
  static Array borrow_host(const Type &type, const Shape &shape, std::vector<void *> leaves,
                           std::shared_ptr<void> owner = nullptr);
  /// Device pointers need only their element's alignment. The caller orders work on this memory across
  /// streams.
  static Array borrow_device(const Type &type, const Shape &shape, std::vector<void *> leaves,
                             const Device &device, std::shared_ptr<void> owner = nullptr);

  const Type &type() const;
  const Shape &shape() const;
  /// The number of elements.
  std::int64_t size() const;
  /// Empty for an array on the host.
  std::optional<Device> device() const;
  void *data(std::size_t leaf = 0) const;

  /// This array if it is on the host; otherwise a copy, once the work that writes it has finished. For
  /// borrowed memory, that means the work on `stream`, or on the default stream.
  Array to_host(const std::optional<Stream> &stream = std::nullopt) const;
  /// This array if it is on that device; otherwise a copy.
  Array to_device(const Stream &stream) const;

private:
  friend struct detail::Access;
  explicit Array(std::shared_ptr<const runtime::Storage> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<const runtime::Storage> impl_;
};

} // namespace gridfold
