#include "runtime/dlpack/gpu_tensors.h"

#include "runtime/cuda/gpu.h"
#include "runtime/cuda/loans.h"

namespace gridfold::runtime {
namespace {

/// An array that a consumer is using.
class SharedArray {
public:
  SharedArray(Array array, std::shared_ptr<Gpu> gpu, const std::optional<Stream> &consumer)
      : array_(std::move(array)), gpu_(std::move(gpu)) {
    const Storage &storage = storage_of(array_);
    Allocation *const allocation = allocation_of(storage);
    // Nothing of ours ends the life of memory that has no owner.
    if (!allocation && storage.owner.use_count() == 0)
      return;
    const Current current(*gpu_->context);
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
    if (const QueueRef writer = allocation->last_writer(); writer->handle() != consumer_->handle())
      writer->mark()->synchronize();
  }

  SharedArray(const SharedArray &) = delete;
  SharedArray &operator=(const SharedArray &) = delete;

  /// What the consumer has enqueued or captured must finish before the memory is reused.
  ~SharedArray() {
    if (consumer_)
      consumer_->context().clean_up([this](const Driver &) {
        consumer_->check_thread();
        if (!lend_to_capture())
          loans_->note_work();
      });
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
  std::shared_ptr<Gpu> gpu_;
  QueueRef consumer_;
  std::optional<Loans> loans_;
};

} // namespace

int ordinal_of(const DLTensor &tensor, const Driver *driver) {
  // DLPack gives all managed memory the number 0, so only the driver knows where it came from.
  const bool is_managed =
      tensor.device.device_type == kDLCUDAManaged && driver && driver->count_devices() > 0;
  const PointerFacts facts = is_managed ? driver->facts_of(tensor.data) : PointerFacts();
  return facts.type != 0 && facts.ordinal >= 0 ? facts.ordinal : tensor.device.device_id;
}

Device device_of(const DLTensor &tensor) { return Device::open(ordinal_of(tensor, system_driver())); }

GpuLoan lend_from_gpu(const Array &array, const std::optional<Stream> &consumer) {
  const std::shared_ptr<Gpu> gpu = detail::Access::impl(array.device().value());
  return {gpu->context->ordinal(), std::make_shared<SharedArray>(array, gpu, consumer)};
}

} // namespace gridfold::runtime
