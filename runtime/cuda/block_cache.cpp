#include "runtime/cuda/block_cache.h"

#include <llvm/Support/MathExtras.h>

#include <bit>
#include <map>
#include <mutex>

namespace gridfold::runtime {
namespace {

/// Sixteen sizes to each doubling let a block serve requests that differ a little, and waste about 6% at
/// most.
std::size_t block_bytes(std::size_t bytes) {
  constexpr std::size_t least = 512;
  return llvm::alignTo(bytes, std::max(least, std::bit_floor(bytes) / 16));
}

class BlockCache final : public MemorySource {
public:
  BlockCache(std::shared_ptr<const Context> context, std::size_t kept_bytes)
      : context_(std::move(context)), driver_(context_->driver()), kept_bytes_(kept_bytes) {}
  BlockCache(const BlockCache &) = delete;
  BlockCache &operator=(const BlockCache &) = delete;

  ~BlockCache() override {
    context_->clean_up([this](const Driver &) { free_idle(); });
  }

  CUdeviceptr allocate(std::size_t bytes, const Queue &queue) override {
    const std::size_t size = block_bytes(bytes);
    if (const CUdeviceptr reused = reuse(size, queue))
      return reused;
    auto fence = std::make_shared<const Fence>(*context_);
    const CUdeviceptr address = allocate_or_trim(
        driver_, bytes, [&](CUdeviceptr *result) { return driver_.cuMemAlloc(result, size); });
    const std::scoped_lock lock(mutex_);
    fences_[address] = std::move(fence);
    used_bytes_ += size;
    return address;
  }

  void release(CUdeviceptr address, std::size_t bytes, const Queue &queue) noexcept override {
    const std::size_t size = block_bytes(bytes);
    context_->clean_up([&](const Driver &) {
      const std::scoped_lock lock(mutex_);
      fences_.at(address)->record(queue.handle());
      idle_.emplace(size, address);
      used_bytes_ -= size;
      idle_bytes_ += size;
      shed();
    });
  }

  MemoryUsage usage() const override {
    const std::scoped_lock lock(mutex_);
    return {used_bytes_, used_bytes_ + idle_bytes_};
  }

  void trim() override { free_idle(); }

private:
  /// Addresses by size, and then by age.
  using Blocks = std::multimap<std::size_t, CUdeviceptr>;

  /// 0 if no block of that size is idle.
  CUdeviceptr reuse(std::size_t size, const Queue &queue) {
    const std::scoped_lock lock(mutex_);
    CUdeviceptr address = 0;
    if (const auto oldest = idle_.lower_bound(size); oldest != idle_.end() && oldest->first == size) {
      address = oldest->second;
      fences_.at(address)->hold_back(queue.handle());
      idle_.erase(oldest);
      idle_bytes_ -= size;
      used_bytes_ += size;
    }
    shed();
    return address;
  }

  Blocks::iterator free_block(Blocks::iterator block) {
    driver_.cuMemFree(block->second);
    fences_.erase(block->second);
    idle_bytes_ -= block->first;
    return idle_.erase(block);
  }

  /// Frees what is over the limit, largest first. A block that is still in use waits for a later call.
  void shed() {
    for (auto block = idle_.end(); idle_bytes_ > kept_bytes_ && block != idle_.begin();)
      if (fences_.at((--block)->second)->has_passed())
        block = free_block(block);
  }

  void free_idle() {
    const std::scoped_lock lock(mutex_);
    for (auto block = idle_.begin(); block != idle_.end(); block = free_block(block))
      fences_.at(block->second)->synchronize();
  }

  std::shared_ptr<const Context> context_;
  const Driver &driver_;
  std::size_t kept_bytes_;
  mutable std::mutex mutex_;
  /// For every block. An idle one's is behind its last use.
  std::map<CUdeviceptr, FenceRef> fences_;
  Blocks idle_;
  std::size_t used_bytes_ = 0;
  std::size_t idle_bytes_ = 0;
};

} // namespace

std::unique_ptr<MemorySource> make_block_cache(std::shared_ptr<const Context> context,
                                               std::size_t kept_bytes) {
  return std::make_unique<BlockCache>(std::move(context), kept_bytes);
}

} // namespace gridfold::runtime
