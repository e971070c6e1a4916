#include "runtime/cpu/arenas.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <unistd.h>

#include <algorithm>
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

int cores_in_affinity() { return tbb::info::default_concurrency(); }

int seat_in_arena() { return std::max(0, tbb::this_task_arena::current_thread_index()); }

void call_in_arena(int threads, int calls, llvm::function_ref<void()> work) {
  if (arenas().are_inherited())
    work();
  else
    arenas().of_size(threads).execute(
        [&] { tbb::parallel_for(0, calls, [&](int) { work(); }, tbb::simple_partitioner()); });
}

} // namespace gridfold::runtime::cpu
