#include "runtime/cuda/context.h"

#include "runtime/cuda/backlog.h"
#include "support/error.h"
#include "support/log.h"

#include <array>

namespace gridfold::runtime {
namespace {

DeviceProfile read_profile(const Driver &driver, CUdevice device) {
  const auto number = [&](CUdevice_attribute attribute) {
    int value = 0;
    driver.check(driver.cuDeviceGetAttribute(&value, attribute, device), "read the device's limits");
    return value;
  };
  const auto bytes = [&](CUdevice_attribute attribute) {
    return static_cast<std::size_t>(number(attribute));
  };
  std::array<char, 256> name{};
  driver.check(driver.cuDeviceGetName(name.data(), name.size() - 1, device), "read the device's name");
  // Memory moves data on both edges of a clock that is given in kHz, over a bus that is given in bits.
  const std::int64_t bandwidth = std::int64_t{2'000 / 8} * number(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
                                 number(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
  return {.name = name.data(),
          .measured = true,
          .architecture = (10 * number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) +
                          number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          .sm_count = number(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .max_threads_per_block = number(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
          .max_threads_per_sm = number(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
          .max_blocks_per_sm = number(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
          .registers_per_block = number(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
          .registers_per_sm = number(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
          .smem_per_block = bytes(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
          .smem_per_block_optin = bytes(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
          .smem_per_sm = bytes(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
          .reserved_smem_per_block = bytes(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK),
          .l2_bytes = bytes(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
          .max_grid = number(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
          .bandwidth = bandwidth,
          .tcc = number(CU_DEVICE_ATTRIBUTE_TCC_DRIVER) != 0};
}

/// A machine may have other models of GPU too, and the file says nothing of those.
DeviceProfile with_calibration(DeviceProfile device) {
  if (const std::string path = environment("GRIDFOLD_PROFILE"); !path.empty())
    if (DeviceProfile given = DeviceProfile::load(path); is_same_model(given, device))
      device.calibration = std::move(given.calibration);
  return device;
}

} // namespace

Context::Context(const Driver &driver, int ordinal) : ContextRef(driver, nullptr), is_retained_(true) {
  if (const int count = driver.count_devices(); ordinal < 0 || ordinal >= count)
    fail(count == 0 ? ErrorKind::Driver : ErrorKind::InvalidArgument,
         "open device {}: the driver sees {} GPUs", ordinal, count);
  driver.check(driver.cuDeviceGet(&device_, ordinal), "open the device");
  profile_ = with_calibration(read_profile(driver, device_));
  driver.check(driver.cuDevicePrimaryCtxRetain(&handle_, device_), "open the device's context");
  backlog_ = Backlog::of(*this);
}

Context::Context(const Driver &driver, CUcontext borrowed) : ContextRef(driver, borrowed) {
  if (driver.count_devices() > 0 && !handle_)
    driver.check(driver.cuCtxGetCurrent(&handle_), "borrow a context");
  if (!handle_)
    fail(ErrorKind::InvalidArgument, "borrow a context: none was given, and none is current on this thread");
  const Current current(*this);
  driver.check(driver.cuCtxGetDevice(&device_), "borrow a context");
  profile_ = with_calibration(read_profile(driver, device_));
  backlog_ = Backlog::of(*this);
}

Context::~Context() {
  backlog_.reset();
  if (is_retained_)
    driver_.cuDevicePrimaryCtxRelease(device_);
}

} // namespace gridfold::runtime
