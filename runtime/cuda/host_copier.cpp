#include "runtime/cuda/host_copier.h"

#include "runtime/cuda/memory_source.h"
#include "runtime/host_memory.h"
#include "support/parallel.h"

#include <cstring>
#include <deque>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace gridfold::runtime {
namespace {

/// Each thread moves 5 to 10 GB/s, so this many fill any bus.
constexpr std::size_t most_lanes = 8;
/// A thread is not worth starting for fewer.
constexpr std::size_t chunks_per_lane = 8;
/// Together they outgrow a core's own cache. The bus is slow at lines that a core holds.
constexpr std::size_t buffers_per_lane = 4;

/// `memcpy` takes a chunk to be too small for the stores that go past the caches, and would read each line of
/// the target first.
void copy_past_caches(char *to, const char *from, std::size_t bytes) {
  std::size_t done = 0;
#ifdef __SSE2__
  constexpr std::size_t prefetch_distance = 4096;
  done = std::min<std::size_t>(bytes, -reinterpret_cast<std::uintptr_t>(to) % cache_line);
  std::memcpy(to, from, done);
  for (; done + cache_line <= bytes; done += cache_line) {
    __builtin_prefetch(from + std::min(done + prefetch_distance, bytes), 0, 2);
    for (std::size_t i = 0; i < cache_line; i += sizeof(__m128i))
      _mm_stream_si128(reinterpret_cast<__m128i *>(to + done + i),
                       _mm_loadu_si128(reinterpret_cast<const __m128i *>(from + done + i)));
  }
  _mm_sfence();
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

} // namespace

struct HostCopier::Job {
  char *host;
  CUdeviceptr device;
  std::size_t bytes;
  bool is_upload;
  /// The offset of the first chunk that no lane has taken.
  std::atomic<std::size_t> next = 0;
};

/// A ring of pinned buffers, on a stream that no graph captures. While a thread has one, the bus has others.
class HostCopier::Lane {
public:
  Lane(const std::shared_ptr<const Context> &context, std::shared_ptr<char> pinned, std::size_t chunk_bytes)
      : pinned_(std::move(pinned)), chunk_bytes_(chunk_bytes), queue_(context, Queue::Kind::Own) {
    while (fences_.size() < buffers_per_lane)
      fences_.emplace_back(*context);
  }

  /// Even if this throws, it has waited for what it began, as far as the driver lets it.
  void work_on(Job &job) {
    const Current current(queue_.context());
    try {
      if (job.is_upload)
        upload(job);
      else
        download(job);
      queue_.synchronize();
    } catch (...) {
      queue_.driver().cuStreamSynchronize(queue_.handle());
      throw;
    }
  }

private:
  struct Chunk {
    std::size_t offset = 0;
    std::size_t bytes = 0;
  };

  Chunk next_of(Job &job) const {
    const std::size_t offset = job.next.fetch_add(chunk_bytes_);
    return {offset, offset < job.bytes ? std::min(chunk_bytes_, job.bytes - offset) : 0};
  }

  char *buffer(std::size_t turn) const { return pinned_.get() + (turn % buffers_per_lane * chunk_bytes_); }
  const Fence &fence(std::size_t turn) const { return fences_[turn % buffers_per_lane]; }

  void upload(Job &job) const {
    const Driver &driver = queue_.driver();
    std::size_t turn = 0;
    for (Chunk chunk = next_of(job); chunk.bytes > 0; chunk = next_of(job), ++turn) {
      if (turn >= buffers_per_lane)
        fence(turn).synchronize();
      copy_past_caches(buffer(turn), job.host + chunk.offset, chunk.bytes);
      driver.check(
          driver.cuMemcpyHtoDAsync(job.device + chunk.offset, buffer(turn), chunk.bytes, queue_.handle()),
          "copy to the device");
      fence(turn).record(queue_.handle());
    }
  }

  void download(Job &job) const {
    const Driver &driver = queue_.driver();
    std::deque<Chunk> arriving;
    for (std::size_t turn = 0;; ++turn) {
      // The buffer that was drained last sits out a turn, to leave the core's cache.
      while (arriving.size() + 1 < buffers_per_lane) {
        const Chunk chunk = next_of(job);
        if (chunk.bytes == 0)
          break;
        const std::size_t due = turn + arriving.size();
        driver.check(
            driver.cuMemcpyDtoHAsync(buffer(due), job.device + chunk.offset, chunk.bytes, queue_.handle()),
            "copy to the host");
        fence(due).record(queue_.handle());
        arriving.push_back(chunk);
      }
      if (arriving.empty())
        return;
      fence(turn).synchronize();
      copy_past_caches(job.host + arriving.front().offset, buffer(turn), arriving.front().bytes);
      arriving.pop_front();
    }
  }

  std::shared_ptr<char> pinned_;
  std::size_t chunk_bytes_;
  Queue queue_;
  std::deque<Fence> fences_;
};

HostCopier::HostCopier(std::shared_ptr<const Context> context) : context_(std::move(context)) {}
HostCopier::~HostCopier() = default;

std::unique_ptr<HostCopier::Lane> HostCopier::idle_lane() {
  if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
    std::unique_ptr<Lane> lane = std::move(idle_.back());
    idle_.pop_back();
    return lane;
  }
  void *memory = nullptr;
  const CUresult result = context_->driver().cuMemHostAlloc(&memory, buffers_per_lane * chunk_bytes, 0);
  if (result == CUDA_ERROR_OUT_OF_MEMORY)
    return nullptr;
  context_->driver().check(result, "pin host memory");
  std::shared_ptr<char> pinned(static_cast<char *>(memory), [context = context_](char *start) {
    context->clean_up([start](const Driver &driver) { driver.cuMemFreeHost(start); });
  });
  return std::make_unique<Lane>(context_, std::move(pinned), chunk_bytes);
}

bool HostCopier::take(Job &job, const Queue &queue) {
  const std::size_t wanted = job.bytes / chunk_bytes / chunks_per_lane;
  if (wanted == 0 || context_->driver().facts_of(job.host).type != 0)
    return false;
  std::vector<std::unique_ptr<Lane>> lanes;
  while (lanes.size() < std::min<std::size_t>({wanted, most_lanes, std::thread::hardware_concurrency()})) {
    std::unique_ptr<Lane> lane = idle_lane();
    if (!lane)
      break;
    lanes.push_back(std::move(lane));
  }
  if (lanes.empty())
    return false;
  // The caller is about to wait anyway, so the lanes need no order on the device.
  queue.synchronize();
  parallel_for(lanes.size(), [&](std::size_t i) { lanes[i]->work_on(job); });
  const std::scoped_lock lock(mutex_);
  // That is enough for a copy each way.
  for (; !lanes.empty() && idle_.size() < 2 * most_lanes; lanes.pop_back())
    idle_.push_back(std::move(lanes.back()));
  return true;
}

void HostCopier::to_device(CUdeviceptr to, const void *from, std::size_t bytes, const Queue &queue) {
  if (Job job{static_cast<char *>(const_cast<void *>(from)), to, bytes, true}; !take(job, queue))
    queue.driver().check(queue.driver().cuMemcpyHtoDAsync(to, from, bytes, queue.handle()),
                         "copy to the device");
}

void HostCopier::to_host(void *to, CUdeviceptr from, std::size_t bytes, const Queue &queue) {
  if (Job job{static_cast<char *>(to), from, bytes, false}; !take(job, queue))
    queue.driver().check(queue.driver().cuMemcpyDtoHAsync(to, from, bytes, queue.handle()),
                         "copy to the host");
}

} // namespace gridfold::runtime
