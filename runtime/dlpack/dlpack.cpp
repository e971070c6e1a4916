#include <gridfold/runtime/dlpack.h>

#include "runtime/dlpack/dlpack.h"
#include "runtime/dlpack/gpu_tensors.h"
#include "runtime/storage.h"
#include "runtime/strides.h"
#include "support/error.h"

namespace gridfold {
namespace {

Primitive known_primitive(DLDataType type) {
  if (const std::optional<Primitive> primitive = runtime::primitive_of(type))
    return *primitive;
  fail(ErrorKind::Unsupported, "from_dlpack: no element type has DLPack's code {} with {} bits and {} lanes",
       type.code, type.bits, type.lanes);
}

/// Takes its tensor only once nothing can fail.
template <class Managed> struct Import {
  Managed *tensor = nullptr;

  ~Import() {
    if (tensor && tensor->deleter)
      tensor->deleter(tensor);
  }
};

template <class Managed>
Array import_tensor(Managed &tensor, const std::optional<Device> &device, bool is_read_only) {
  const DLTensor &view = tensor.dl_tensor;
  const Primitive type = known_primitive(view.dtype);
  if (view.ndim < 0 || (view.ndim > 0 && !view.shape))
    fail(ErrorKind::InvalidArgument, "from_dlpack: the tensor has no valid shape");
  const Shape shape(view.shape, view.shape + view.ndim);
  ir::element_count(shape, "from_dlpack");
  const Shape strides =
      view.strides ? Shape(view.strides, view.strides + view.ndim) : runtime::row_major_strides(shape);
  const runtime::Reach reach = runtime::reach_of(shape, strides, "from_dlpack");
  void *data = view.data ? static_cast<char *>(view.data) + view.byte_offset +
                               (reach.lowest * static_cast<std::int64_t>(size_of(type)))
                         : nullptr;
  const DLDeviceType where = view.device.device_type;
  const bool on_host = where == kDLCPU || where == kDLCUDAHost;
  if (!on_host && where != kDLCUDA && where != kDLCUDAManaged)
    fail(ErrorKind::Unsupported,
         "from_dlpack: the tensor is on DLPack's device type {}, which is neither a CPU nor CUDA",
         static_cast<int>(where));

  const auto owner = std::make_shared<Import<Managed>>();
  Array array =
      on_host
          ? Array::borrow_host(type, {reach.count}, {data}, owner)
          : Array::borrow_device(
                type, {reach.count}, {data},
                device ? *device : runtime::device_of(view), owner);
  array = array.strided(shape, strides, -reach.lowest);
  if (is_read_only)
    array = runtime::read_only(array);
  owner->tensor = &tensor;
  return array;
}

template <class Managed>
Managed *export_tensor(const Array &array, std::size_t leaf, const std::optional<Stream> &consumer) {
  struct Export {
    Array array;
    Shape shape = array.shape();
    Shape strides = array.strides();
    runtime::GpuLoan loan = {};
    Managed tensor = {};
  };
  auto made = std::make_unique<Export>(Export{array});
  DLTensor &view = made->tensor.dl_tensor;
  view.data = array.data(leaf);
  view.device = {kDLCPU, 0};
  if (!runtime::storage_of(array).is_on_host()) {
    made->loan = runtime::lend_from_gpu(array, consumer);
    view.device = {kDLCUDA, made->loan.ordinal};
  }
  view.ndim = static_cast<int>(made->shape.size());
  view.dtype = runtime::data_type_of(array.type().leaves()[leaf]);
  view.shape = made->shape.data();
  view.strides = made->strides.data();
  made->tensor.manager_ctx = made.get();
  made->tensor.deleter = [](Managed *tensor) { delete static_cast<Export *>(tensor->manager_ctx); };
  return &made.release()->tensor;
}

} // namespace

Array from_dlpack(DLManagedTensor *tensor, const std::optional<Device> &device) {
  if (!tensor)
    fail(ErrorKind::InvalidArgument, "from_dlpack: the tensor is null");
  return import_tensor(*tensor, device, false);
}

Array from_dlpack_versioned(DLManagedTensorVersioned *tensor, const std::optional<Device> &device) {
  using runtime::VersionedTensor;
  if (!tensor)
    fail(ErrorKind::InvalidArgument, "from_dlpack: the tensor is null");
  VersionedTensor &versioned = *VersionedTensor::from(tensor);
  if (versioned.major_version != VersionedTensor::known_major)
    fail(ErrorKind::Unsupported,
         "from_dlpack: the tensor is of DLPack {}.{}, and gridfold reads {}.x; ask its producer for that "
         "version",
         versioned.major_version, versioned.minor_version, VersionedTensor::known_major);
  return import_tensor(versioned, device, (versioned.flags & VersionedTensor::read_only) != 0);
}

DLManagedTensor *to_dlpack(const Array &array, std::size_t leaf, const std::optional<Stream> &consumer) {
  if (runtime::storage_of(array).is_read_only)
    fail(ErrorKind::Unsupported,
         "to_dlpack: the array is read-only, which only a versioned tensor can say; use to_dlpack_versioned");
  return export_tensor<DLManagedTensor>(array, leaf, consumer);
}

DLManagedTensorVersioned *to_dlpack_versioned(const Array &array, std::size_t leaf,
                                              const std::optional<Stream> &consumer) {
  auto *const tensor = export_tensor<runtime::VersionedTensor>(array, leaf, consumer);
  tensor->flags = runtime::storage_of(array).is_read_only ? runtime::VersionedTensor::read_only : 0;
  return tensor->handle();
}

} // namespace gridfold
