#pragma once

#include <functional>

namespace gridfold::runtime {

/// The most that run at once. The caller's own threads keep half of the cores.
unsigned background_threads();

/// Has one of those threads call `job`, which must not throw. No job is under way when the process forks or
/// begins to exit, since both first wait for those that have started. The rest are dropped at exit.
void run_in_background(std::function<void()> job);

} // namespace gridfold::runtime
