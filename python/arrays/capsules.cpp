#include "python/arrays/capsules.h"

#include "runtime/dlpack/dlpack.h"

#include <gridfold/runtime/dlpack.h>

namespace gridfold::python {
namespace {

using runtime::VersionedTensor;

template <class Managed> struct CapsuleNames;
template <> struct CapsuleNames<DLManagedTensor> {
  static constexpr const char *fresh = "dltensor";
  static constexpr const char *used = "used_dltensor";
};
template <> struct CapsuleNames<VersionedTensor> {
  static constexpr const char *fresh = "dltensor_versioned";
  static constexpr const char *used = "used_dltensor_versioned";
};

/// Null if the capsule holds another kind, or has been used.
template <class Managed> Managed *tensor_in(nb::handle capsule) {
  const char *name = CapsuleNames<Managed>::fresh;
  return PyCapsule_IsValid(capsule.ptr(), name) != 0
             ? static_cast<Managed *>(PyCapsule_GetPointer(capsule.ptr(), name))
             : nullptr;
}

/// Null for a version whose layout is unknown, which the library then refuses.
const DLTensor *view_in(nb::handle capsule) {
  if (const auto *plain = tensor_in<DLManagedTensor>(capsule))
    return &plain->dl_tensor;
  const auto *versioned = tensor_in<VersionedTensor>(capsule);
  if (!versioned)
    refuse("from_dlpack: __dlpack__ gave {}, and not an unused DLPack capsule", nb::repr(capsule).c_str());
  return versioned->major_version == VersionedTensor::known_major ? &versioned->dl_tensor : nullptr;
}

/// A deleter may run on any thread, and after the interpreter has gone.
template <class Release> void release_in_python(const Release &release) {
  if (const nb::detail::cleanup_guard guard{}) {
    const nb::error_scope pending;
    release();
  }
}

/// The library's deleter notes the work on the consumer's stream, so that stream must last until then.
template <class Managed> Managed *holding_stream(Managed *tensor, const Lane *consumer) {
  if (!consumer || !consumer->name.owner)
    return tensor;
  struct Inner {
    void *context;
    void (*deleter)(Managed *);
    nb::handle stream;
  };
  tensor->manager_ctx = new Inner{tensor->manager_ctx, tensor->deleter, consumer->name.owner.inc_ref()};
  tensor->deleter = [](Managed *self) {
    const std::unique_ptr<Inner> inner(static_cast<Inner *>(self->manager_ctx));
    self->manager_ctx = inner->context;
    inner->deleter(self);
    release_in_python([&] { inner->stream.dec_ref(); });
  };
  return tensor;
}

std::optional<Stream> stream_of(const Lane *lane) { return lane ? std::optional(lane->stream) : std::nullopt; }

VersionedTensor *share_versioned(const Array &array, std::size_t leaf, const Lane *consumer) {
  return holding_stream(
      VersionedTensor::from(without_gil([&] { return to_dlpack_versioned(array, leaf, stream_of(consumer)); })),
      consumer);
}

template <class Managed> nb::object capsule_of(Managed *tensor) {
  PyObject *capsule = PyCapsule_New(tensor, CapsuleNames<Managed>::fresh, [](PyObject *self) {
    const nb::error_scope pending;
    if (auto *unused = tensor_in<Managed>(self))
      unused->deleter(unused);
  });
  if (capsule)
    return nb::steal(capsule);
  tensor->deleter(tensor);
  throw nb::python_error();
}

/// Python's letters for numbers, as its `struct` module has them.
std::optional<DLDataType> data_type_in(const Py_buffer &buffer) {
  std::string_view format = buffer.format ? buffer.format : "B";
  if (format.starts_with('@') || format.starts_with('=') || format.starts_with('<'))
    format.remove_prefix(1);
  const std::pair<std::string_view, std::uint8_t> kinds[] = {
      {"efd", kDLFloat}, {"bhilq", kDLInt}, {"BHILQ", kDLUInt}, {"?", runtime::dlpack_bool}};
  for (const auto &[letters, code] : kinds)
    if (format.size() == 1 && letters.find(format[0]) != std::string_view::npos)
      return DLDataType{code, static_cast<std::uint8_t>(8 * buffer.itemsize), 1};
  return std::nullopt;
}

struct BufferTensor {
  BufferTensor() = default;
  BufferTensor(const BufferTensor &) = delete;
  BufferTensor &operator=(const BufferTensor &) = delete;
  ~BufferTensor() {
    release_in_python([this] { PyBuffer_Release(&buffer); });
  }

  Py_buffer buffer = {};
  Shape strides;
  VersionedTensor tensor;
};

} // namespace

bool is_row_major(std::span<const std::int64_t> shape, const std::int64_t *strides) {
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); strides && axis-- > 0; stride *= shape[axis])
    if (shape[axis] != 1 && strides[axis] != stride)
      return false;
  return true;
}

int ordinal_of(nb::handle capsule) {
  const DLTensor *view = view_in(capsule);
  const bool is_on_gpu =
      view && (view->device.device_type == kDLCUDA || view->device.device_type == kDLCUDAManaged);
  return is_on_gpu ? view->device.device_id : host;
}

Imported take_capsule(nb::handle capsule) {
  const int ordinal = ordinal_of(capsule);
  const std::optional<Device> device =
      ordinal == host ? std::nullopt : std::optional(Lane(ordinal, {}).stream.device());
  if (auto *plain = tensor_in<DLManagedTensor>(capsule)) {
    Imported imported{from_dlpack(plain, device), ordinal};
    PyCapsule_SetName(capsule.ptr(), CapsuleNames<DLManagedTensor>::used);
    return imported;
  }
  auto *versioned = tensor_in<VersionedTensor>(capsule);
  Imported imported{from_dlpack_versioned(versioned->handle(), device), ordinal,
                    (versioned->flags & VersionedTensor::read_only) != 0};
  PyCapsule_SetName(capsule.ptr(), CapsuleNames<VersionedTensor>::used);
  return imported;
}

std::optional<Imported> look_into_capsule(nb::handle capsule, const Lane &lane) {
  const auto *plain = tensor_in<DLManagedTensor>(capsule);
  if (!plain || plain->dl_tensor.device.device_type != kDLCUDA)
    return std::nullopt;
  const DLTensor &view = plain->dl_tensor;
  const std::optional<Primitive> type = runtime::primitive_of(view.dtype);
  const Shape shape(view.shape, view.shape + view.ndim);
  if (!type || !view.data || !is_row_major(shape, view.strides))
    return std::nullopt;
  return Imported{Array::borrow_device(*type, shape,
                                       {static_cast<char *>(view.data) + view.byte_offset},
                                       lane.stream.device()),
                  lane.ordinal};
}

std::optional<Imported> take_buffer(nb::handle object) {
  auto held = std::make_unique<BufferTensor>();
  const Py_buffer &buffer = held->buffer;
  if (PyObject_GetBuffer(object.ptr(), &held->buffer, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const std::optional<DLDataType> type = data_type_in(buffer);
  if (!type || reinterpret_cast<std::uintptr_t>(buffer.buf) % buffer.itemsize != 0)
    return std::nullopt;
  for (int axis = 0; buffer.strides && axis < buffer.ndim; ++axis) {
    if (buffer.strides[axis] % buffer.itemsize != 0)
      return std::nullopt;
    held->strides.push_back(buffer.strides[axis] / buffer.itemsize);
  }
  VersionedTensor &tensor = held->tensor;
  tensor.dl_tensor = {buffer.buf, {kDLCPU, 0}, buffer.ndim, *type, buffer.shape,
                      held->strides.empty() ? nullptr : held->strides.data(), 0};
  tensor.flags = buffer.readonly != 0 ? VersionedTensor::read_only : 0;
  tensor.manager_ctx = held.get();
  tensor.deleter = [](VersionedTensor *self) { delete static_cast<BufferTensor *>(self->manager_ctx); };
  Imported imported{from_dlpack_versioned(tensor.handle()), host, buffer.readonly != 0};
  std::ignore = held.release();
  return imported;
}

nb::object make_capsule(const Array &array, const Lane *consumer, bool is_versioned) {
  if (is_versioned)
    return capsule_of(share_versioned(array, 0, consumer));
  return capsule_of(
      holding_stream(without_gil([&] { return to_dlpack(array, 0, stream_of(consumer)); }), consumer));
}

Array leaf_of(const Array &array, std::size_t leaf, Primitive type, const Lane *lane) {
  VersionedTensor *tensor = share_versioned(array, leaf, lane);
  tensor->dl_tensor.dtype = runtime::data_type_of(type);
  return take_capsule(capsule_of(tensor)).array;
}

} // namespace gridfold::python
