#include "capi/handles.h"

#include <algorithm>

using namespace gridfold;
using namespace gridfold::capi;

gf_status gf_options_set_device_memory(gf_options *options, size_t bytes) {
  return guarded([&] { require(options, "options").options.device_memory = bytes; });
}

gf_status gf_split_axes(const gf_executable *executable, const char *size, int *inputs, int *outputs) {
  return guarded([&] {
    const SplitAxes axes = split_axes(require(executable, "executable").executable, text(size, "size"));
    const std::span<int> of_inputs = items(inputs, axes.inputs.size(), "inputs");
    const std::span<int> of_outputs = items(outputs, axes.outputs.size(), "outputs");
    const auto number = [](const std::optional<int> &axis) { return axis.value_or(-1); };
    std::ranges::transform(axes.inputs, of_inputs.begin(), number);
    std::ranges::transform(axes.outputs, of_outputs.begin(), number);
  });
}

gf_status gf_run_split(const gf_executable *executable, const char *size, const gf_ranks *ranks,
                       gf_array *const *inputs, size_t input_count, gf_array **outputs, int64_t *firsts) {
  const auto run = [&] {
    const Executable &self = require(executable, "executable").executable;
    require(outputs, "outputs");
    std::vector<Source> sources;
    for (gf_array *handle : items(inputs, input_count, "inputs"))
      sources.emplace_back(require(handle, "inputs").array);
    const std::vector<Part> parts =
        run_split(self, text(size, "size"), sources, {.ranks = ranks ? std::optional(*ranks) : std::nullopt});
    std::vector<std::unique_ptr<gf_array>> handles;
    handles.reserve(parts.size());
    for (const Part &part : parts)
      handles.push_back(std::make_unique<gf_array>(*part.array));
    for (std::size_t i = 0; i < parts.size(); ++i) {
      outputs[i] = handles[i].release();
      if (firsts)
        firsts[i] = parts[i].first;
    }
  };
  return guarded([&] { ranks ? together(*ranks, run) : run(); });
}

gf_status gf_ranks_agree(const gf_ranks *ranks, const char *complaint) {
  return guarded([&] {
    together(require(ranks, "ranks"), [&] {
      if (complaint)
        throw Error(ErrorKind::InvalidArgument, complaint);
    });
  });
}
