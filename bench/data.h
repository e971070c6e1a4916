// Arrays on the GPU, for the cases.
#pragma once

#include "bench/timing.h"

#include <gridfold/gridfold.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <thread>

namespace gridfold::bench {

inline const Options on_gpu{.backend = Backend::Cuda, .quick_start = false};

template <class T> Array allocate(const Shape &shape) {
  return Array::allocate(type_of<T>(), shape, Device::open().default_stream());
}
template <class T> T *data(const Array &array, std::size_t leaf = 0) {
  return static_cast<T *>(array.data(leaf));
}

template <class T> Array random_input(int n, std::uint64_t seed) {
  Array array = allocate<T>({n});
  if constexpr (std::is_same_v<T, float>)
    fill_random_floats(data<float>(array), n, seed);
  else
    fill_random_bits(array.data(), n * sizeof(T), seed);
  return array;
}

/// The first output of a program.
inline Array computed(const std::string &text, const std::vector<Array> &inputs) {
  Execution execution = Executable(parse(text), on_gpu).run(inputs);
  execution.wait();
  return execution.outputs()[0];
}

/// Whether `holds(first, end)` for each part of 0 to n. The host's cores share them.
template <class Holds> bool holds_in_parts(std::int64_t n, const Holds &holds) {
  const std::int64_t parts = std::max(std::thread::hardware_concurrency(), 1U);
  std::vector<std::future<bool>> answers;
  answers.reserve(parts);
  for (std::int64_t part = 0; part < parts; ++part)
    answers.push_back(std::async(std::launch::async, holds, n * part / parts, n * (part + 1) / parts));
  return std::ranges::all_of(answers, [](std::future<bool> &answer) { return answer.get(); });
}

/// Partial sums of n values from -1 to 1 are about sqrt(n) in size, and f32 keeps 7 digits. This allows 5,
/// which at 2^28 is still less than one typical element.
inline bool is_close_sum(float sum, double exact, std::int64_t n) {
  return std::abs(sum - exact) <= 1e-5 * std::sqrt(n);
}

} // namespace gridfold::bench
