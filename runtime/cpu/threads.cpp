#include "runtime/cpu/threads.h"

#include "runtime/cpu/quota.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <unistd.h>

#include <map>
#include <mutex>
#include <optional>

namespace gridfold::runtime::cpu {
namespace {

class Arenas {
public:
  /// A child has its parent's arenas, and none of their threads.
  bool are_inherited() const { return getpid() != owner_; }

  tbb::task_arena &of_size(int threads) {
    constexpr auto parallelism = tbb::global_control::max_allowed_parallelism;
    const std::scoped_lock lock(mutex_);
    // oneTBB keeps to the affinity unless it is told otherwise.
    if (threads > allowed_) {
      allowed_ = threads;
      allowance_.emplace(parallelism, threads);
    }
    return arenas_.try_emplace(threads, threads).first->second;
  }

private:
  pid_t owner_ = getpid();
  std::mutex mutex_;
  int allowed_ = tbb::info::default_concurrency();
  std::optional<tbb::global_control> allowance_;
  std::map<int, tbb::task_arena> arenas_;
};

Arenas &arenas() {
  // Never destroyed, so that a static object's destructor may still run a program.
  static auto *const all = new Arenas();
  return *all;
}

} // namespace

int usual_threads() {
  static const int threads = [] {
    const int cores = tbb::info::default_concurrency();
    return std::min(cores, quota_of_cores("/proc/self/cgroup", "/sys/fs/cgroup").value_or(cores));
  }();
  return threads;
}

void Team::share(int threads, std::int64_t tickets, llvm::function_ref<void(Tickets &)> work) const {
  Tickets shared(tickets);
  const auto members = static_cast<int>(std::min<std::int64_t>(threads, tickets));
  if (members <= 1 || arenas().are_inherited()) {
    if (tickets > 0)
      work(shared);
    return;
  }
  arenas().of_size(size_).execute(
      [&] { tbb::parallel_for(0, members, [&](int) { work(shared); }, tbb::simple_partitioner()); });
}

void Team::for_each(int threads, std::int64_t tickets, llvm::function_ref<void(std::int64_t)> work) const {
  share(threads, tickets, [&](Tickets &shared) {
    for (std::int64_t ticket = 0; shared.take(ticket);)
      work(ticket);
  });
}

} // namespace gridfold::runtime::cpu
