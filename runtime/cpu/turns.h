#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace gridfold::runtime::cpu {

/// Lets threads through one at a time, by the numbers from 0.
class Turns {
public:
  /// Returns whether it had to sleep. Yielding instead would lose a whole time slice on a busy machine.
  bool await(std::int64_t turn) {
    // It outlasts the waking of a thread, or one sleep would bring on the next.
    constexpr int patience = 1 << 18;
    for (int tries = 0; tries < patience; ++tries)
      if (current_ == turn)
        return false;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    passed_.wait(lock, [&] { return current_ == turn; });
    --sleepers_;
    return true;
  }

  void pass() {
    ++current_;
    if (sleepers_ == 0)
      return;
    const std::scoped_lock lock(mutex_);
    passed_.notify_all();
  }

private:
  std::atomic<std::int64_t> current_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable passed_;
};

} // namespace gridfold::runtime::cpu
