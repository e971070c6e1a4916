// For the tests of what happens while kernels are compiled in the background.
#pragma once

#include "runtime/cuda/driver.h"

#include <gridfold/runtime/executable.h>

#include <future>
#include <memory>

namespace gridfold::test {

/// The same GPU or emulator, as if no cache held anything. Its background compiles wait for `let_compile`.
class ColdDevice {
public:
  /// `table` must outlive it. By default it is the device's own.
  explicit ColdDevice(const Device &like, const runtime::Driver *table = nullptr);
  ColdDevice(const ColdDevice &) = delete;
  ColdDevice &operator=(const ColdDevice &) = delete;
  /// What is still to be compiled in the background is refused.
  ~ColdDevice();

  const Device &device() const { return device_; }
  Options options(Policy policy = throughput_policy) const {
    return {.backend = Backend::Cuda, .device = device_, .policy = std::move(policy)};
  }

  /// Returns once the background has nothing left to do. Later compiles there start at once.
  void let_compile();
  /// Each later compile is an error, or is not.
  void set_broken(bool is_broken);

  /// The variants that have been compiled, and how many of them have a plain skeleton.
  std::size_t compiled() const;
  std::size_t compiled_plain() const;

private:
  struct Record;
  static Device open(const Device &like, const runtime::Driver *table, const std::shared_ptr<Record> &record);

  std::shared_ptr<Record> record_;
  Device device_;
  std::promise<void> gate_;
};

} // namespace gridfold::test
