#pragma once

#include <stdexcept>

namespace gridfold::bench {

inline void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(cudaGetErrorString(status));
}

/// Device memory for the peers and the timer, outside gridfold's pool.
class Memory {
public:
  explicit Memory(std::size_t bytes) { check(cudaMalloc(&data_, bytes)); }
  Memory(const Memory &) = delete;
  Memory &operator=(const Memory &) = delete;
  ~Memory() { cudaFree(data_); }

  template <class T = void> T *get() const { return static_cast<T *>(data_); }

private:
  void *data_ = nullptr;
};

} // namespace gridfold::bench
