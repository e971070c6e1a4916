#include "runtime/cpu/threads.h"

#include "runtime/cpu/arenas.h"
#include "runtime/cpu/quota.h"

namespace gridfold::runtime::cpu {

int usual_threads() {
  static const int threads = [] {
    const int cores = cores_in_affinity();
    return std::min(cores, quota_of_cores("/proc/self/cgroup", "/sys/fs/cgroup").value_or(cores));
  }();
  return threads;
}

void Team::share(int threads, std::int64_t tickets, llvm::function_ref<void(Tickets &)> work) const {
  Tickets shared(tickets);
  const auto members = static_cast<int>(std::min<std::int64_t>(threads, tickets));
  if (members <= 1) {
    if (tickets > 0)
      work(shared);
    return;
  }
  // oneTBB orders all this already, but a race detector cannot see into it.
  static std::atomic<unsigned> handed_out = 0;
  std::atomic<int> finished = 0;
  const auto member = [&] {
    handed_out.load(std::memory_order_acquire);
    work(shared);
    // This also orders the stores that went past the cache.
    finished.fetch_add(1);
  };
  handed_out.fetch_add(1, std::memory_order_release);
  call_in_arena(size_, members, member);
  finished.load(std::memory_order_acquire);
}

void Team::for_each(int threads, std::int64_t tickets, llvm::function_ref<void(std::int64_t)> work) const {
  share(threads, tickets, [&](Tickets &shared) {
    for (std::int64_t ticket = 0; shared.take(ticket);)
      work(ticket);
  });
}

} // namespace gridfold::runtime::cpu
