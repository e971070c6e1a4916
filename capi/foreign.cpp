// Registering the caller's own code.
#include "capi/handles.h"

using namespace gridfold;
using namespace gridfold::capi;

namespace {

Callback as_callback(const std::string &name, gf_callback callback, void *user) {
  return [=](std::span<const Array> operands, const Array &result, const Stream &stream) {
    LentArrays lent(operands);
    gf_array target(result);
    const gf_stream handle{stream};
    const std::uint64_t failed_before = failure_count();
    const gf_status status =
        callback(lent.pointers.data(), operands.size(), &target, &handle, stream.native(), user);
    if (status != GF_OK)
      throw CallbackFailed(status, failure_count() != failed_before,
                           "foreign " + name + ": the callback failed");
  };
}

} // namespace

gf_status gf_options_set_device_function(gf_options *options, const char *name, const char *source) {
  return guarded([&] {
    const char *code = text(source, "source");
    require(options, "options").options.device_functions[text(name, "name")] = code;
  });
}

gf_status gf_options_set_callback(gf_options *options, const char *name, gf_callback callback, void *user) {
  return guarded([&] {
    if (!callback)
      null_argument("callback");
    const std::string key = text(name, "name");
    require(options, "options").options.callbacks[key] = as_callback(key, callback, user);
  });
}
