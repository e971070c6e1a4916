#pragma once

#include <atomic>
#include <exception>
#include <future>
#include <thread>
#include <vector>

namespace gridfold {

/// Calls `work(i)` for each i below `count`, on up to one thread for each core, this one included. Throws
/// what the lowest failing i threw. LLVM's pools neither carry exceptions nor go away when idle.
template <class Work> void parallel_for(std::size_t count, const Work &work) {
  std::vector<std::exception_ptr> failures(count);
  std::atomic<std::size_t> next = 0;
  const auto drain = [&] {
    for (std::size_t i = next++; i < count; i = next++) {
      try {
        work(i);
      } catch (...) {
        failures[i] = std::current_exception();
      }
    }
  };
  std::vector<std::future<void>> helpers;
  for (std::size_t i = 1; i < count && i < std::thread::hardware_concurrency(); ++i)
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, drain));
  drain();
  helpers.clear();
  for (const std::exception_ptr &failure : failures)
    if (failure)
      std::rethrow_exception(failure);
}

} // namespace gridfold
