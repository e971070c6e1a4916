#include "runtime/cuda/driver.h"

#include "support/error.h"

#include <dlfcn.h>

#include <array>
#include <optional>

namespace gridfold::runtime {
namespace {

constexpr const char *library_name = "libcuda.so.1";

template <class Function> void look_up(void *library, Function &function, const char *symbol) {
  function = reinterpret_cast<Function>(dlsym(library, symbol));
  if (!function)
    fail(ErrorKind::Driver, "load driver: {} has no {}; install a driver for CUDA {} or later", library_name,
         symbol, CUDA_VERSION / 1000);
}

std::optional<Driver> load() {
  // Never closed: the driver's threads and exit handlers outlive any owner that it could have here.
  void *library = dlopen(library_name, RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    // A missing file is reported under the bare name. One that was found and is unusable has its path in
    // front, and one whose dependency is missing has that name.
    const std::string reason = dlerror(); // NOLINT(concurrency-mt-unsafe): it is per thread.
    if (reason.starts_with(fmt::format("{}: ", library_name)) && reason.find("ELF") == std::string::npos)
      return std::nullopt;
    fail(ErrorKind::Driver, "load driver: {}; reinstall the NVIDIA driver, or ask for the cpu back end",
         reason);
  }
  Driver driver;
#define GRIDFOLD_QUOTE(name) #name
#define GRIDFOLD_LOOK_UP(name) look_up(library, driver.name, GRIDFOLD_QUOTE(name));
  GRIDFOLD_DRIVER_FUNCTIONS(GRIDFOLD_LOOK_UP)
#undef GRIDFOLD_LOOK_UP
#define GRIDFOLD_TRY(name)                                                                                   \
  driver.name = reinterpret_cast<decltype(driver.name)>(dlsym(library, GRIDFOLD_QUOTE(name)));
  GRIDFOLD_GRAPH_FUNCTIONS(GRIDFOLD_TRY)
#undef GRIDFOLD_TRY
#undef GRIDFOLD_QUOTE
  return driver;
}

std::string_view advice_on(CUresult result) {
  switch (result) {
  case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: return "; the driver was updated while in use, so reboot";
  case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
  case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
    return "; update the driver, or build gridfold with an older toolkit";
  case CUDA_ERROR_ILLEGAL_ADDRESS:
  case CUDA_ERROR_MISALIGNED_ADDRESS:
    return "; check that borrowed memory is as long as its shape and is still allocated, and restart the "
           "process";
  default: return "";
  }
}

} // namespace

void Driver::raise(CUresult result, std::string_view doing) const {
  const char *name = nullptr;
  const char *text = nullptr;
  cuGetErrorName(result, &name);
  cuGetErrorString(result, &text);
  fail(result == CUDA_ERROR_OUT_OF_MEMORY ? ErrorKind::OutOfMemory : ErrorKind::Driver, "{}: {} ({}){}",
       doing, text ? text : "the driver failed",
       name ? name : fmt::format("error {}", static_cast<int>(result)), advice_on(result));
}

PointerFacts Driver::facts_of(const void *pointer) const {
  PointerFacts facts;
  std::array asked{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                   CU_POINTER_ATTRIBUTE_IS_MANAGED};
  std::array<void *, asked.size()> answers{&facts.type, &facts.ordinal, &facts.is_managed};
  check(cuPointerGetAttributes(asked.size(), asked.data(), answers.data(),
                               reinterpret_cast<CUdeviceptr>(pointer)),
        "ask about an address");
  return facts;
}

int Driver::count_devices() const {
  const CUresult started = cuInit(0);
  if (started == CUDA_ERROR_NO_DEVICE || started == CUDA_ERROR_STUB_LIBRARY)
    return 0;
  check(started, "start the CUDA driver");
  int version = 0;
  check(cuDriverGetVersion(&version), "start the CUDA driver");
  // A cubin loads on any driver of its compiler's major version or later.
  if (version / 1000 < CUDA_VERSION / 1000)
    fail(ErrorKind::Driver,
         "start the CUDA driver: it is for CUDA {}.{}, and this build needs CUDA {}; update the driver, or "
         "build gridfold with an older toolkit",
         version / 1000, version % 1000 / 10, CUDA_VERSION / 1000);
  int count = 0;
  check(cuDeviceGetCount(&count), "count devices");
  return count;
}

const Driver *system_driver() {
  static const std::optional<Driver> driver = load();
  return driver ? &*driver : nullptr;
}

} // namespace gridfold::runtime
