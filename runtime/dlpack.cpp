#include <gridfold/runtime/dlpack.h>

#include "runtime/storage.h"
#include "support/error.h"

#include <dlpack/dlpack.h>

namespace gridfold {
namespace {

/// kDLBool, which DLPack's header has from 0.8 on.
constexpr std::uint8_t bool_code = 6;

DLDataType data_type_of(Primitive type) {
  std::uint8_t code = ir::is_signed(type) ? kDLInt : kDLUInt;
  if (ir::is_float(type))
    code = type == Primitive::BF16 ? kDLBfloat : kDLFloat;
  return {type == Primitive::Bool ? bool_code : code, static_cast<std::uint8_t>(ir::bit_width(type)), 1};
}

Primitive primitive_of(DLDataType type) {
  for (const Primitive primitive : ir::all_primitives)
    if (const DLDataType ours = data_type_of(primitive);
        ours.code == type.code && ours.bits == type.bits && type.lanes == 1)
      return primitive;
  fail(ErrorKind::Unsupported, "from_dlpack: no element type has DLPack's code {} with {} bits and {} lanes",
       type.code, type.bits, type.lanes);
}

Shape row_major_strides(const Shape &shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Shape checked_shape(const DLTensor &tensor) {
  if (tensor.ndim < 0 || (tensor.ndim > 0 && !tensor.shape))
    fail(ErrorKind::InvalidArgument, "from_dlpack: the tensor has no valid shape");
  Shape shape(tensor.shape, tensor.shape + tensor.ndim);
  if (ir::element_count(shape, "from_dlpack") == 0 || !tensor.strides)
    return shape;
  const Shape compact = row_major_strides(shape);
  // An axis of one element is never stepped along, and producers give it any stride.
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] > 1 && tensor.strides[axis] != compact[axis])
      fail(ErrorKind::Unsupported,
           "from_dlpack: the tensor has shape {} and strides {}, which is not compact and row-major; make it "
           "contiguous first",
           ir::spell_shape(shape), ir::spell_shape({tensor.strides, tensor.strides + tensor.ndim}));
  return shape;
}

/// Takes its tensor only once nothing can fail.
struct Import {
  DLManagedTensor *tensor = nullptr;

  ~Import() {
    if (tensor && tensor->deleter)
      tensor->deleter(tensor);
  }
};

struct Export {
  Array array;
  Shape shape;
  Shape strides;
  std::shared_ptr<const runtime::Queue> consumer = nullptr;
  DLManagedTensor tensor = {};

  static void release(DLManagedTensor *tensor) {
    const std::unique_ptr<Export> self(static_cast<Export *>(tensor->manager_ctx));
    // What the consumer has enqueued must finish before the memory is reused.
    if (self->consumer)
      self->consumer->context().clean_up([&](const runtime::Driver &) {
        if (!self->consumer->is_capturing())
          self->consumer->note_work();
      });
  }
};

} // namespace

Array from_dlpack(DLManagedTensor *tensor, const std::optional<Device> &device) {
  if (!tensor)
    fail(ErrorKind::InvalidArgument, "from_dlpack: the tensor is null");
  const DLTensor &view = tensor->dl_tensor;
  const Primitive type = primitive_of(view.dtype);
  const Shape shape = checked_shape(view);
  void *data = view.data ? static_cast<char *>(view.data) + view.byte_offset : nullptr;
  const DLDeviceType where = view.device.device_type;
  const bool on_host = where == kDLCPU || where == kDLCUDAHost;
  if (!on_host && where != kDLCUDA && where != kDLCUDAManaged)
    fail(ErrorKind::Unsupported,
         "from_dlpack: the tensor is on DLPack's device type {}, which is neither a CPU nor CUDA",
         static_cast<int>(where));

  const auto owner = std::make_shared<Import>();
  Array array = on_host ? Array::borrow_host(type, shape, {data}, owner)
                        : Array::borrow_device(type, shape, {data},
                                               device ? *device : Device::open(view.device.device_id), owner);
  owner->tensor = tensor;
  return array;
}

DLManagedTensor *to_dlpack(const Array &array, std::size_t leaf, const std::optional<Stream> &consumer) {
  void *data = array.data(leaf);
  const runtime::Storage &storage = runtime::storage_of(array);
  auto shared = std::make_unique<Export>(Export{array, storage.shape, row_major_strides(storage.shape)});
  if (storage.allocation) {
    const runtime::Current current(*storage.gpu->context);
    shared->consumer = runtime::queue_for(storage, consumer, "to_dlpack");
    storage.allocation->will_read(shared->consumer);
  }
  DLTensor &view = shared->tensor.dl_tensor;
  view.data = data;
  view.device = storage.gpu ? DLDevice{kDLCUDA, storage.gpu->context->ordinal()} : DLDevice{kDLCPU, 0};
  view.ndim = static_cast<int>(shared->shape.size());
  view.dtype = data_type_of(storage.type.leaves()[leaf]);
  view.shape = shared->shape.data();
  view.strides = shared->strides.data();
  shared->tensor.manager_ctx = shared.get();
  shared->tensor.deleter = Export::release;
  return &shared.release()->tensor;
}

} // namespace gridfold
