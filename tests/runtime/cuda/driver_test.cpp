#include "tests/emulator/emulator.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

namespace gridfold::test {
namespace {

template <int Major> Device device_of_generation() {
  static runtime::Driver driver = emulator::driver();
  driver.cuDeviceGetAttribute = [](int *out, CUdevice_attribute attribute, CUdevice device) {
    *out = Major;
    return attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
               ? CUDA_SUCCESS
               : emulator::driver().cuDeviceGetAttribute(out, attribute, device);
  };
  return emulator::open({}, driver);
}

auto running_sum(const Device &device) {
  return compile([](Vector<i32> xs) { return scanl1(xs, plus); }, {.device = device});
}

} // namespace

TEST_CASE("no GPU is no error, but a broken or old driver is") {
  runtime::Driver driver = emulator::driver();
  CHECK(driver.count_devices() == 1);
  driver.cuDriverGetVersion = [](int *version) {
    *version = 11040;
    return CUDA_SUCCESS;
  };
  CHECK_ERROR(driver.count_devices(), Driver, "CUDA 11.4", "update the driver");
  driver.cuInit = [](unsigned) { return CUDA_ERROR_NO_DEVICE; };
  CHECK(driver.count_devices() == 0);
  driver.cuInit = [](unsigned) { return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH; };
  CHECK_ERROR(driver.count_devices(), Driver, "start the CUDA driver", "803", "reboot");
}

TEST_CASE("with no driver, asking for a GPU says what to do") {
  if (runtime::system_driver())
    CHECK_ERROR(Device::open(Device::count()), InvalidArgument, "the driver sees");
  else
    CHECK_ERROR(Device::open(), Driver, "no NVIDIA driver", "install one, or use the cpu back end");
}

TEST_CASE("a GPU that is too old says what to do, and one that is too new runs") {
  CHECK_ERROR(running_sum(device_of_generation<3>())(std::vector{1}), Compile, "sm_30", "use a newer GPU");
  const auto run = running_sum(device_of_generation<20>());
  CHECK(run(std::vector{1, 2, 3}).get() == std::vector{1, 3, 6});
  CHECK(run.plan({3}).compiler_options.at(0).starts_with("-arch=compute_"));
}

TEST_CASE("failures that a user can mend say how") {
  const runtime::Driver &driver = emulator::driver();
  CHECK_ERROR(driver.check(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "load"), Driver, "update the driver");
  CHECK_ERROR(driver.check(CUDA_ERROR_ILLEGAL_ADDRESS, "wait"), Driver, "borrowed", "restart");
}

} // namespace gridfold::test
