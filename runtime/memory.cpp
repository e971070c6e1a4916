#include "runtime/memory.h"

#include "support/error.h"

#include <llvm/ADT/STLExtras.h>

namespace gridfold::runtime {

MemoryPool::MemoryPool(std::shared_ptr<const Context> context) : context_(std::move(context)) {
  const Current current(*context_);
  const Driver &driver = context_->driver();
  std::size_t free = 0;
  std::size_t total = 0;
  driver.check(driver.cuMemGetInfo(&free, &total), "create the memory pool");
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = context_->ordinal();
  driver.check(driver.cuMemPoolCreate(&pool_, &properties), "create the memory pool");
  cuuint64_t threshold = total / 8;
  if (const CUresult set = driver.cuMemPoolSetAttribute(pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold);
      set != CUDA_SUCCESS) {
    driver.cuMemPoolDestroy(pool_);
    driver.raise(set, "create the memory pool");
  }
}

MemoryPool::~MemoryPool() {
  context_->clean_up([this](const Driver &driver) { driver.cuMemPoolDestroy(pool_); });
}

CUdeviceptr MemoryPool::allocate(std::size_t bytes, const Queue &queue) const {
  const Driver &driver = context_->driver();
  CUdeviceptr address = 0;
  CUresult result = driver.cuMemAllocFromPoolAsync(&address, bytes, pool_, queue.handle());
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    trim();
    result = driver.cuMemAllocFromPoolAsync(&address, bytes, pool_, queue.handle());
  }
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    trim(); // The attempt may have left the pool holding all that was free.
    std::size_t free = 0;
    std::size_t total = 0;
    driver.check(driver.cuMemGetInfo(&free, &total), "allocate");
    fail(ErrorKind::OutOfMemory, "allocate: asked for {} bytes, and the device has {} free of {}", bytes,
         free, total);
  }
  driver.check(result, "allocate");
  return address;
}

void MemoryPool::release(CUdeviceptr address, const Queue &queue) const {
  queue.driver().check(queue.driver().cuMemFreeAsync(address, queue.handle()), "release memory");
}

MemoryUsage MemoryPool::usage() const {
  const Current current(*context_);
  const Driver &driver = context_->driver();
  const auto read = [&](CUmemPool_attribute attribute) {
    cuuint64_t bytes = 0;
    driver.check(driver.cuMemPoolGetAttribute(pool_, attribute, &bytes), "read the pool's usage");
    return bytes;
  };
  return {read(CU_MEMPOOL_ATTR_USED_MEM_CURRENT), read(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)};
}

void MemoryPool::trim() const {
  const Current current(*context_);
  const Driver &driver = context_->driver();
  driver.check(driver.cuCtxSynchronize(), "trim the pool");
  driver.check(driver.cuMemPoolTrimTo(pool_, 0), "trim the pool");
}

Allocation::Allocation(std::shared_ptr<const MemoryPool> pool, std::size_t bytes,
                       std::shared_ptr<const Queue> queue)
    : pool_(std::move(pool)), address_(pool_->allocate(std::max<std::size_t>(bytes, 1), *queue)),
      writer_(std::move(queue)) {}

Allocation::~Allocation() {
  writer_->context().clean_up([this](const Driver &) {
    will_write(last_writer());
    pool_->release(address_, *writer_);
  });
}

std::shared_ptr<const Queue> Allocation::last_writer() const {
  const std::scoped_lock lock(mutex_);
  return writer_;
}

void Allocation::will_read(const std::shared_ptr<const Queue> &queue) {
  const std::scoped_lock lock(mutex_);
  if (queue == writer_ || llvm::is_contained(readers_, queue))
    return;
  queue->wait_for(*writer_);
  // A stream that only this list still holds will get no more work, so the writer can wait for it now.
  llvm::erase_if(readers_, [&](const std::shared_ptr<const Queue> &reader) {
    if (reader.use_count() == 1)
      writer_->wait_for(*reader);
    return reader.use_count() == 1;
  });
  readers_.push_back(queue);
}

void Allocation::will_write(const std::shared_ptr<const Queue> &queue) {
  const std::scoped_lock lock(mutex_);
  queue->wait_for(*writer_);
  for (const std::shared_ptr<const Queue> &reader : readers_)
    queue->wait_for(*reader);
  readers_.clear();
  if (writer_ != queue)
    writer_ = queue;
}

} // namespace gridfold::runtime
