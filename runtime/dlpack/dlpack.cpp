#include <gridfold/runtime/dlpack.h>

#include "runtime/cuda/gpu.h"
#include "runtime/cuda/loans.h"
#include "runtime/dlpack/dlpack.h"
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
                device ? *device : Device::open(runtime::ordinal_of(view, runtime::system_driver())), owner);
  array = array.strided(shape, strides, -reach.lowest);
  if (is_read_only)
    array = runtime::read_only(array);
  owner->tensor = &tensor;
  return array;
}

/// An array that a consumer is using.
class SharedArray {
public:
  SharedArray(Array array, const std::optional<Stream> &consumer)
      : array_(std::move(array)), shape_(array_.shape()), strides_(array_.strides()) {
    const runtime::Storage &storage = runtime::storage_of(array_);
    if (const std::optional<Device> device = array_.device())
      gpu_ = detail::Access::impl(*device);
    runtime::Allocation *const allocation = runtime::allocation_of(storage);
    // Nothing of ours ends the life of memory that has no owner.
    if (!gpu_ || (!allocation && storage.owner.use_count() == 0))
      return;
    const runtime::Current current(*gpu_->context);
    consumer_ = gpu_->checked_queue(consumer, "to_dlpack");
    consumer_->check_thread();
    loans_.emplace(consumer_).add(storage.owner);
    const bool is_captured = lend_to_capture();
    if (!allocation)
      return;
    if (!is_captured) {
      allocation->will_read(consumer_);
      return;
    }
    // A capture cannot wait for work outside it, so the host does.
    if (const runtime::QueueRef writer = allocation->last_writer(); writer->handle() != consumer_->handle())
      writer->mark()->synchronize();
  }

  SharedArray(const SharedArray &) = delete;
  SharedArray &operator=(const SharedArray &) = delete;

  /// What the consumer has enqueued or captured must finish before the memory is reused.
  ~SharedArray() {
    if (consumer_)
      consumer_->context().clean_up([this](const runtime::Driver &) {
        consumer_->check_thread();
        if (!lend_to_capture())
          loans_->note_work();
      });
  }

  DLTensor view(std::size_t leaf) {
    const runtime::Storage &storage = runtime::storage_of(array_);
    DLTensor view{};
    view.data = array_.data(leaf);
    view.device = gpu_ ? DLDevice{kDLCUDA, gpu_->context->ordinal()} : DLDevice{kDLCPU, 0};
    view.ndim = static_cast<int>(shape_.size());
    view.dtype = runtime::data_type_of(storage.type.leaves()[leaf]);
    view.shape = shape_.data();
    view.strides = strides_.data();
    return view;
  }

private:
  /// If the consumer's stream is being captured, has the graph keep the array, and returns true.
  bool lend_to_capture() const {
    if (!consumer_->stand_in().is_capturing())
      return false;
    gpu_->heap->lend_to_graph(*consumer_, std::make_shared<Array>(array_));
    return true;
  }

  Array array_;
  /// Null on the host.
  std::shared_ptr<runtime::Gpu> gpu_;
  Shape shape_;
  Shape strides_;
  runtime::QueueRef consumer_;
  std::optional<runtime::Loans> loans_;
};

template <class Managed>
Managed *export_tensor(const Array &array, std::size_t leaf, const std::optional<Stream> &consumer) {
  struct Export {
    Export(const Array &whole, const std::optional<Stream> &stream) : shared(whole, stream) {}
    SharedArray shared;
    Managed tensor = {};
  };
  auto made = std::make_unique<Export>(array, consumer);
  made->tensor.dl_tensor = made->shared.view(leaf);
  made->tensor.manager_ctx = made.get();
  made->tensor.deleter = [](Managed *tensor) { delete static_cast<Export *>(tensor->manager_ctx); };
  return &made.release()->tensor;
}

} // namespace

int runtime::ordinal_of(const DLTensor &tensor, const Driver *driver) {
  // DLPack gives all managed memory the number 0, so only the driver knows where it came from.
  int ordinal = 0;
  const bool is_known =
      tensor.device.device_type == kDLCUDAManaged && driver && driver->count_devices() > 0 &&
      driver->cuPointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, to_address(tensor.data)) ==
          CUDA_SUCCESS;
  return is_known && ordinal >= 0 ? ordinal : tensor.device.device_id;
}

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
