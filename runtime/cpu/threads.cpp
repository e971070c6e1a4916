#include "runtime/cpu/threads.h"

#include "runtime/cpu/arenas.h"
#include "runtime/cpu/quota.h"
#include "support/float_modes.h"

#include <sys/resource.h>

#include <vector>

namespace gridfold::runtime::cpu {

int usual_threads() {
  static const int threads = [] {
    const int cores = cores_in_affinity();
    return std::min(cores, quota_of_cores("/proc/self/cgroup", "/sys/fs/cgroup").value_or(cores));
  }();
  return threads;
}

int team_size(int asked) {
  // Each has a stack, and addresses that glibc sets aside for its heap.
  constexpr rlim_t stack = 4 << 20;
  constexpr rlim_t heap = 64 << 20;
  rlim_t threads = asked > 0 ? asked : usual_threads();
  for (const auto &[resource, each] : {std::pair{RLIMIT_DATA, stack}, {RLIMIT_AS, stack + heap}})
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      threads = std::min(threads, 1 + (limit.rlim_cur / 4 / each));
  return static_cast<int>(threads);
}

void Team::share(int threads, std::int64_t tickets, llvm::function_ref<void(Tickets &)> work) const {
  Roll all{.end = tickets};
  if (tickets > 0)
    run(static_cast<int>(std::min<std::int64_t>(threads, tickets)), all, work);
}

void Team::spread(int threads, std::int64_t tickets, llvm::function_ref<void(Tickets &)> work) const {
  const std::int64_t members = std::min<std::int64_t>(threads, tickets);
  if (members <= 1) {
    share(threads, tickets, work);
    return;
  }
  std::vector<Roll> rolls(members);
  for (std::int64_t member = 0; member < members; ++member) {
    rolls[member].next.store(tickets * member / members, std::memory_order_relaxed);
    rolls[member].end = tickets * (member + 1) / members;
  }
  run(static_cast<int>(members), rolls, work);
}

void Team::run(int members, llvm::MutableArrayRef<Roll> rolls,
               llvm::function_ref<void(Tickets &)> work) const {
  if (members <= 1) {
    Tickets tickets(rolls, 0);
    work(tickets);
    return;
  }
  // oneTBB orders all this already, but a race detector cannot see into it.
  static std::atomic<unsigned> handed_out = 0;
  std::atomic<int> finished = 0;
  const auto member = [&] {
    handed_out.load(std::memory_order_acquire);
    Tickets tickets(rolls, seat_in_arena());
    // oneTBB gives each task modes that it captured earlier, even on the calling thread.
    with_default_float_modes([&] { work(tickets); });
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
