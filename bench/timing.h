// Device-side helpers of the benchmark. All work goes to the default stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace gridfold::bench {

/// Enqueues one run.
using Job = std::function<void()>;

struct Peer {
  Job run;
  /// If it writes in a layout of its own, this copies its result to the contest's output. It is not timed.
  Job publish = [] {};
};

/// Each job's median time between events, in microseconds. The jobs take turns, so that drift treats them
/// alike, and a read of three times the L2 cache displaces it before each.
std::vector<double> median_us(const std::vector<Job> &jobs, int repeats);

/// Waits for all that has been enqueued.
void synchronize();

void fill_random_bits(void *data, std::size_t bytes, std::uint64_t seed);
/// From -1 to 1.
void fill_random_floats(float *data, std::size_t count, std::uint64_t seed);
bool same_bits(const void *a, const void *b, std::size_t bytes);
void copy(void *to, const void *from, std::size_t bytes);

} // namespace gridfold::bench
