#include "tests/emulator/emulator.h"
#include "tests/support/catch.h"

namespace gridfold::test {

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
  CHECK_ERROR(driver.count_devices(), Driver, "start the CUDA driver", "803");
}

} // namespace gridfold::test
