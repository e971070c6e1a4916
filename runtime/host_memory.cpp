// Touching pages for the first time takes longer than most kernels do. So large blocks have huge pages, and
// the last few to be dropped are kept for the next run. The system may take back the pages of all but
// the newest meanwhile.
#include "runtime/host_memory.h"

#include "support/error.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/Support/MathExtras.h>

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <mutex>

namespace gridfold::runtime {
namespace {

constexpr std::size_t huge_page = 2 << 20;
constexpr std::size_t least_huge_block = 2 * huge_page;
constexpr std::size_t least_kept_block = 256 << 10;
/// To yield pages interrupts every core that runs one of the process's threads.
constexpr std::size_t most_unyielded_bytes = 128 << 20;
constexpr std::size_t most_kept_blocks = 16;

struct HostBlock {
  std::unique_ptr<void, void (*)(void *)> memory{nullptr, std::free};
  void *start = nullptr;
  std::size_t bytes = 0;
  bool is_yielded = false;

  /// Its start is null if there is no room.
  static HostBlock allocate(std::size_t bytes) {
    const std::size_t alignment = bytes >= least_huge_block ? huge_page : cache_line;
    std::size_t room = llvm::SaturatingAdd(bytes, alignment);
    HostBlock block{.bytes = bytes};
    block.memory.reset(std::malloc(room));
    block.start = block.memory.get();
    if (block.start && std::align(alignment, bytes, block.start, room) && alignment == huge_page)
      madvise(block.start, bytes, MADV_HUGEPAGE);
    return block;
  }
};

class HostPool {
public:
  HostBlock take(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto newest = std::ranges::find(idle_.rbegin(), idle_.rend(), bytes, &HostBlock::bytes);
    return newest == idle_.rend() ? HostBlock() : remove(std::prev(newest.base()));
  }

  void keep(HostBlock block) {
    if (block.bytes > most_bytes_)
      return;
    block.is_yielded = false;
    const std::scoped_lock lock(mutex_);
    while (idle_.size() == most_kept_blocks || bytes_ + block.bytes > most_bytes_)
      remove(idle_.begin());
    bytes_ += block.bytes;
    idle_.push_back(std::move(block));
    yield_older();
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    idle_.clear();
    bytes_ = 0;
  }

private:
  void yield_older() {
    std::size_t held = 0;
    for (HostBlock &block : llvm::reverse(idle_)) {
      // A shorter one shares pages with its neighbours.
      if (block.is_yielded || block.bytes < least_huge_block)
        continue;
      block.is_yielded = held + block.bytes > most_unyielded_bytes;
      if (block.is_yielded)
        madvise(block.start, llvm::alignDown(block.bytes, huge_page), MADV_FREE);
      else
        held += block.bytes;
    }
  }

  HostBlock remove(HostBlock *place) {
    HostBlock block = std::move(*place);
    idle_.erase(place);
    bytes_ -= block.bytes;
    return block;
  }

  std::size_t most_bytes_ = sysconf(_SC_PHYS_PAGES) / 8 * sysconf(_SC_PAGESIZE);
  std::mutex mutex_;
  llvm::SmallVector<HostBlock, most_kept_blocks> idle_;
  std::size_t bytes_ = 0;
};

HostPool &host_pool() {
  // Never destroyed, since arrays may outlive static destructors.
  static auto *const pool = new HostPool();
  return *pool;
}

class HostLoan {
public:
  explicit HostLoan(std::size_t bytes) {
    // Sizes that are near one another share blocks.
    const bool is_kept = bytes >= least_kept_block;
    const std::size_t size =
        is_kept ? std::max(bytes, llvm::alignTo(bytes, std::bit_floor(bytes) / 8)) : bytes;
    if (is_kept)
      block_ = host_pool().take(size);
    if (!block_.start)
      block_ = HostBlock::allocate(size);
    if (block_.start)
      return;
    host_pool().clear();
    block_ = HostBlock::allocate(bytes);
    if (!block_.start)
      fail(ErrorKind::OutOfMemory, "allocate: the host has no room for {} bytes", bytes);
  }

  HostLoan(const HostLoan &) = delete;
  HostLoan &operator=(const HostLoan &) = delete;

  ~HostLoan() {
    if (block_.bytes >= least_kept_block)
      host_pool().keep(std::move(block_));
  }

  void *start() const { return block_.start; }

private:
  HostBlock block_;
};

} // namespace

std::shared_ptr<void> host_memory(std::size_t bytes) {
  const auto loan = std::make_shared<HostLoan>(bytes);
  return {loan, loan->start()};
}

} // namespace gridfold::runtime
