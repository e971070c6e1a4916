// The memory half of the back-end interface.
#pragma once

#include <gridfold/runtime/array.h>

namespace gridfold::runtime {

/// Where arrays live: the host's memory, or a device's. With no stream, work goes on the default one. The
/// host does all work at once, and ignores streams.
class Place {
public:
  virtual ~Place() = default;

  bool is_host() const { return address_space_ == nullptr; }
  /// Whether each can use the other's arrays as they are.
  bool shares_memory(const Place &other) const { return address_space_ == other.address_space_; }
  /// Empty for the host.
  virtual std::optional<Device> device() = 0;

  virtual bool accepts(const Stream &stream) const = 0;
  /// The given or the default stream, as one whose memory is this place's to allocate and to release.
  virtual std::optional<Stream> own_stream(const std::optional<Stream> &stream) = 0;
  /// Whether work on the stream would be recorded in a graph, and not done.
  virtual bool is_capturing(const std::optional<Stream> &stream) const = 0;
  virtual void wait(const std::optional<Stream> &stream) = 0;

  /// How much more could be allocated now.
  virtual std::size_t free_bytes() = 0;
  virtual Array allocate(const Type &type, const Shape &shape, const std::optional<Stream> &stream) = 0;
  /// A copy here of a host array, whose memory is free again when this returns.
  virtual Array upload(const Array &host, const std::optional<Stream> &stream) = 0;
  /// An array that is here, on the host, once the work that writes it has finished.
  virtual Array download(const Array &array, const std::optional<Stream> &stream) = 0;
  /// The same, into a host array of its type and shape.
  virtual void download(const Array &array, const Array &host, const std::optional<Stream> &stream) = 0;
  /// Between two arrays here, of one type and shape.
  virtual void copy(const Array &from, const Array &to, const std::optional<Stream> &stream) = 0;

protected:
  /// `address_space` is only compared. Null is the host's.
  explicit Place(const void *address_space) : address_space_(address_space) {}

private:
  const void *address_space_;
};

} // namespace gridfold::runtime
