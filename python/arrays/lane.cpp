#include "python/arrays/lane.h"

namespace gridfold::python {
namespace {

constexpr std::uintptr_t legacy_stream = 1;
constexpr std::uintptr_t per_thread_stream = 2;
constexpr std::size_t most_kept_streams = 256;

void *handle_of(nb::handle number) {
  std::uintptr_t value = 0;
  if (!nb::try_cast(number, value))
    refuse("stream: {} is not the address of a CUDA stream", nb::repr(number).c_str());
  return value == legacy_stream ? nullptr : reinterpret_cast<void *>(value); // NOLINT(performance-no-int-to-ptr)
}

/// Scratch memory is reused for each `Stream` object, so they are kept.
Stream borrowed_stream(int ordinal, void *handle) {
  // The GIL guards it. It is never destroyed, since the driver may shut down first.
  static auto *const kept = new std::map<std::pair<int, void *>, Stream>();
  if (const auto found = kept->find({ordinal, handle}); found != kept->end())
    return found->second;
  Stream stream = without_gil([&] { return Device::open(ordinal).borrow_stream(handle); });
  if (kept->size() >= most_kept_streams)
    std::exchange(*kept, {});
  if (reinterpret_cast<std::uintptr_t>(handle) != per_thread_stream)
    kept->try_emplace({ordinal, handle}, stream);
  return stream;
}

} // namespace

NamedStream NamedStream::from(nb::handle stream) {
  if (PyLong_Check(stream.ptr()))
    return {handle_of(stream)};
  static const nb::handle address_of = from_package("_frameworks", "address_of_stream").release();
  return {handle_of(address_of(stream)), nb::borrow(stream)};
}

NamedStream NamedStream::current(nb::handle source, int ordinal) {
  NamedStream stream = from(source(ordinal));
  stream.source = source;
  return stream;
}

Lane::Lane(int gpu, NamedStream stream_name)
    : ordinal(gpu), name(std::move(stream_name)), stream(borrowed_stream(ordinal, name.handle)) {}

void Lane::wait_for(const Lane &other) const {
  if (other.name.handle != name.handle)
    stream.wait_for(other.stream);
}

} // namespace gridfold::python
