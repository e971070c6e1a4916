#include "capi/handles.h"

#include <gridfold/runtime/timeline.h>

#include <algorithm>
#include <sstream>

using namespace gridfold;
using namespace gridfold::capi;

struct gf_execution {
  Execution execution;
};

namespace {

std::vector<Array> arrays_of(gf_array *const *handles, std::size_t count, const char *name) {
  std::vector<Array> arrays;
  arrays.reserve(count);
  for (gf_array *handle : items(handles, count, name))
    arrays.push_back(require(handle, name).array);
  return arrays;
}

template <class T> const T &output_at(const std::vector<T> &outputs, std::size_t index) {
  if (index >= outputs.size())
    throw Error(ErrorKind::InvalidArgument,
                "output: the program has no output number " + std::to_string(index));
  return outputs[index];
}

template <class Report> std::string text_of(const Report &report, gf_format format) {
  switch (format) {
  case GF_FORMAT_TEXT: return (std::ostringstream() << report).str();
  case GF_FORMAT_JSON: return to_json(report);
  }
  throw Error(ErrorKind::InvalidArgument, "format: " + std::to_string(format) + " is not a gf_format");
}

Backend backend_of(gf_backend backend) {
  for (const Backend known : backends())
    if (static_cast<int>(known) == static_cast<int>(backend))
      return known;
  throw Error(ErrorKind::InvalidArgument, "options: " + std::to_string(backend) + " is not a gf_backend");
}

struct ArrayHandles {
  gf_array *const *handles;
  std::size_t count;
};

gf_status start(decltype(&Executable::bind) how, const gf_executable *executable, ArrayHandles inputs,
                ArrayHandles outputs, const gf_stream *stream, gf_execution **out) {
  return create(out, [&] {
    return (require(executable, "executable").executable.*
            how)(arrays_of(inputs.handles, inputs.count, "inputs"),
                 arrays_of(outputs.handles, outputs.count, "outputs"), optional_stream(stream));
  });
}

} // namespace

gf_status gf_options_create(gf_options **out) {
  return create(out, [] { return Options(); });
}

gf_status gf_options_set_backend(gf_options *options, gf_backend backend) {
  return guarded([&] { require(options, "options").options.backend = backend_of(backend); });
}

gf_status gf_options_set_device(gf_options *options, const gf_device *device) {
  return guarded([&] { require(options, "options").options.device = require(device, "device").device; });
}

gf_status gf_options_set_threads(gf_options *options, int threads) {
  return guarded([&] { require(options, "options").options.cpu.threads = threads; });
}

void gf_options_destroy(gf_options *options) { delete options; }

gf_status gf_compile(const gf_program *program, const gf_options *options, gf_executable **out) {
  return create(out, [&] {
    return Executable(require(program, "program").program, options ? options->options : Options());
  });
}

void gf_executable_destroy(gf_executable *executable) { delete executable; }

gf_status gf_executable_backend(const gf_executable *executable, gf_backend *out) {
  return guarded([&] {
    require(out, "out") = static_cast<gf_backend>(require(executable, "executable").executable.backend());
  });
}

gf_status gf_executable_can_capture(const gf_executable *executable, int *out) {
  return guarded(
      [&] { require(out, "out") = require(executable, "executable").executable.can_capture() ? 1 : 0; });
}

gf_status gf_executable_plan(const gf_executable *executable, const char *profile, const int64_t *sizes,
                             size_t count, gf_format format, char **out) {
  return create_string(out, [&] {
    const Executable &self = require(executable, "executable").executable;
    const std::vector<std::int64_t> values = copy_of(sizes, count, "sizes");
    return text_of(profile ? self.plan(DeviceProfile::find(profile), values) : self.plan(values), format);
  });
}

gf_status gf_executable_output_shape(const gf_executable *executable, const int64_t *sizes, size_t count,
                                     size_t output, int64_t *shape) {
  return guarded([&] {
    const std::vector<Shape> shapes =
        require(executable, "executable").executable.output_shapes(copy_of(sizes, count, "sizes"));
    const Shape &wanted = output_at(shapes, output);
    std::ranges::copy(wanted, items(shape, wanted.size(), "shape").begin());
  });
}

gf_status gf_bind(const gf_executable *executable, gf_array *const *inputs, size_t input_count,
                  gf_array *const *outputs, size_t output_count, const gf_stream *stream,
                  gf_execution **out) {
  return start(&Executable::bind, executable, {inputs, input_count}, {outputs, output_count}, stream, out);
}

gf_status gf_run(const gf_executable *executable, gf_array *const *inputs, size_t input_count,
                 gf_array *const *outputs, size_t output_count, const gf_stream *stream, gf_execution **out) {
  return start(&Executable::run, executable, {inputs, input_count}, {outputs, output_count}, stream, out);
}

gf_status gf_profile_run(const gf_executable *executable, gf_array *const *inputs, size_t input_count,
                         const gf_stream *stream, gf_format format, char **out) {
  return create_string(out, [&] {
    return text_of(profile_run(require(executable, "executable").executable,
                               arrays_of(inputs, input_count, "inputs"), optional_stream(stream)),
                   format);
  });
}

gf_status gf_launch(gf_execution *execution) {
  return guarded([&] { require(execution, "execution").execution.launch(); });
}

gf_status gf_wait(gf_execution *execution) {
  return guarded([&] { require(execution, "execution").execution.wait(); });
}

gf_status gf_execution_output(gf_execution *execution, size_t index, gf_array **out) {
  return create(out, [&] { return output_at(require(execution, "execution").execution.outputs(), index); });
}

void gf_execution_destroy(gf_execution *execution) { delete execution; }
