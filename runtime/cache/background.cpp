#include "runtime/cache/background.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace gridfold::runtime {
namespace {

/// Its threads last only while there are jobs.
class Workers {
public:
  /// Never destroyed, so that a static object's destructor may still run a program.
  static Workers &instance() {
    static auto *const workers = [] {
      auto *made = new Workers();
      pthread_atfork([] { instance().pause(); }, [] { instance().resume(true); },
                     [] { instance().resume(false); });
      std::atexit([] { instance().close(); });
      return made;
    }();
    return *workers;
  }

  void add(std::function<void()> job) {
    const std::scoped_lock lock(gate_, mutex_);
    if (is_closed_)
      return;
    waiting_.push_back(std::move(job));
    start_threads();
  }

  void close() {
    pause();
    is_closed_ = true;
    resume(false);
  }

private:
  using Job = std::function<void()>;

  /// Holds the gate until `resume`.
  void pause() {
    gate_.lock();
    {
      const std::scoped_lock lock(mutex_);
      is_paused_ = true;
    }
    threads_.clear();
  }

  void resume(bool goes_on) {
    const std::scoped_lock gate(std::adopt_lock, gate_);
    const std::scoped_lock lock(mutex_);
    is_paused_ = false;
    if (goes_on)
      start_threads();
  }

  /// With both locks held. A job counts as started from here on.
  void start_threads() noexcept {
    const unsigned most = background_threads();
    std::erase_if(threads_, [](const std::future<void> &thread) {
      return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    try {
      threads_.reserve(threads_.size() + most);
      for (; busy_ < most && !waiting_.empty(); ++busy_, waiting_.pop_front())
        threads_.push_back(std::async(std::launch::async, &Workers::work, this, waiting_.front()));
    } catch (const std::exception &) { // NOLINT(bugprone-empty-catch): the job waits for the next thread.
    }
  }

  void work(Job job) {
    // A handler that called `exit` here would wait for itself.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    for (; job; job = next_job())
      job();
  }

  Job next_job() {
    const std::scoped_lock lock(mutex_);
    if (is_paused_ || waiting_.empty()) {
      --busy_;
      return nullptr;
    }
    Job job = std::move(waiting_.front());
    waiting_.pop_front();
    return job;
  }

  /// The threads never take this one.
  std::mutex gate_;
  /// Dropping one joins its thread.
  std::vector<std::future<void>> threads_;
  bool is_closed_ = false;

  std::mutex mutex_;
  std::deque<Job> waiting_;
  unsigned busy_ = 0;
  bool is_paused_ = false;
};

/// NVRTC makes static objects as it compiles, and `exit` destroys those before it calls any handler that was
/// registered earlier. Only the destructors of the exiting thread's own objects come sooner.
struct ExitGuard {
  ExitGuard() = default;
  ExitGuard(const ExitGuard &) = delete;
  ExitGuard &operator=(const ExitGuard &) = delete;
  ~ExitGuard() { Workers::instance().close(); }
};

bool guard_main_thread() {
  if (gettid() != getpid())
    return false;
  static thread_local const ExitGuard guard;
  return true;
}

/// The main thread may never ask for a job itself.
[[maybe_unused]] const bool is_guarded_from_the_start = guard_main_thread();

} // namespace

unsigned background_threads() { return std::max(std::thread::hardware_concurrency() / 2, 1U); }

void run_in_background(std::function<void()> job) {
  guard_main_thread();
  Workers::instance().add(std::move(job));
}

} // namespace gridfold::runtime
