#include "python/arrays/calls.h"
#include "python/arrays/split.h"
#include "python/binding/parts.h"

#include <gridfold/runtime/cache.h>
#include <gridfold/version.h>

#include <cstring>

namespace gridfold::python {
namespace {

void raise_in_python(const std::exception_ptr &thrown, void *make_error) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error &error) {
    // A message may quote a file that is not UTF-8.
    const nb::bytes message(error.what(), std::strlen(error.what()));
    const nb::object made =
        nb::handle(static_cast<PyObject *>(make_error))(static_cast<int>(error.kind()), message);
    PyErr_SetObject(made.type().ptr(), made.ptr());
  }
}

void bind_housekeeping(nb::module_ &module) {
  module.attr("version") = gridfold::version();
  record<CacheInfo>(module, "CacheInfo")
      .GRIDFOLD_FIELD(CacheInfo, folder)
      .GRIDFOLD_FIELD(CacheInfo, entries)
      .GRIDFOLD_FIELD(CacheInfo, bytes)
      .GRIDFOLD_FIELD(CacheInfo, max_bytes)
      .GRIDFOLD_FIELD(CacheInfo, compiled)
      .GRIDFOLD_FIELD(CacheInfo, not_stored);
  record<MemoryUsage>(module, "MemoryUsage")
      .GRIDFOLD_FIELD(MemoryUsage, used)
      .GRIDFOLD_FIELD(MemoryUsage, reserved);
  module.def("cache_info", cache_info, WithoutGil(), "The kernel cache on disk.");
  module.def("clear_cache", clear_cache, WithoutGil());
  module.def("gpu_count", [] { return Device::count(); }, WithoutGil());
  module.def(
      "memory_usage", [](int gpu) { return Device::open(gpu).memory_usage(); }, "gpu"_a = 0, WithoutGil(),
      "The bytes in gridfold's pool on a GPU.");
  module.def(
      "trim", [](int gpu) { Device::open(gpu).trim(); }, "gpu"_a = 0, WithoutGil(),
      "Waits for gridfold's work on a GPU, lets go of the tensors that it read, and frees what its pool "
      "keeps.");
}

} // namespace
} // namespace gridfold::python

// NOLINTNEXTLINE(readability-identifier-naming)
NB_MODULE(_core, module) {
  using namespace gridfold::python;
  // Frameworks keep arrays until the process ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_in_python, from_package("_errors", "error_of").release().ptr());
  bind_housekeeping(module);
  bind_tensors(module);
  bind_occupancy(module);
  bind_policies(module);
  bind_builder(module);
  bind_plans(module);
  bind_executables(module);
  bind_sweeps(module);
  bind_calls(module);
  bind_split(module);
}
