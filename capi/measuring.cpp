// Making sweeps, of programs and of users' own kernels.
#include "capi/handles.h"

#include <algorithm>

using namespace gridfold;
using namespace gridfold::capi;

struct gf_sweep_options {
  SweepOptions options;
};

struct gf_own_kernel {
  OwnKernel kernel;
};

namespace {

SweepOptions &settings_of(gf_sweep_options *options) { return require(options, "options").options; }
OwnKernel &description_of(gf_own_kernel *kernel) { return require(kernel, "kernel").kernel; }

gf_swept_kernel swept_view(const KernelSweep &kernel, bool is_fastest_variant) {
  const Timing best = kernel.best() ? *kernel.best() : Timing();
  return {kernel.program.c_str(),
          kernel.traits.name.c_str(),
          kernel.elements,
          kernel.timings.size(),
          static_cast<std::size_t>(std::ranges::count(kernel.timings, false, &Timing::correct)),
          kernel.complete ? 1 : 0,
          {best.block, best.items_per_thread, best.grid, best.microseconds, best.layout},
          is_fastest_variant ? 1 : 0};
}

std::string &expression_in(OwnKernel &kernel, gf_own_expression which) {
  switch (which) {
  case GF_OWN_ELEMENTS: return kernel.elements;
  case GF_OWN_SMEM: return kernel.smem;
  case GF_OWN_WHERE: return kernel.where;
  }
  throw Error(ErrorKind::InvalidArgument, "sweep: " + std::to_string(which) + " is not a gf_own_expression");
}

/// `own` is a user's kernel, or nothing.
template <class... Own>
void measure_into(gf_sweep *sweep, const gf_executable &executable, const std::vector<std::int64_t> &sizes,
                  const gf_sweep_options *options, int *finished, const Own &...own) {
  const bool is_whole = measure(require(sweep, "sweep").sweep, own..., executable.executable, sizes,
                                options ? options->options : SweepOptions());
  if (finished)
    *finished = is_whole ? 1 : 0;
}

} // namespace

gf_status gf_sweep_options_create(gf_sweep_options **out) {
  return create(out, [] { return SweepOptions(); });
}

void gf_sweep_options_destroy(gf_sweep_options *options) { delete options; }

gf_status gf_sweep_options_set_program(gf_sweep_options *options, const char *name) {
  return guarded([&] { settings_of(options).program = text(name, "name"); });
}

gf_status gf_sweep_options_set_blocks(gf_sweep_options *options, const int *blocks, size_t count) {
  return guarded([&] { settings_of(options).blocks = copy_of(blocks, count, "blocks"); });
}

gf_status gf_sweep_options_set_items(gf_sweep_options *options, const int *items_per_thread, size_t count) {
  return guarded([&] { settings_of(options).items = copy_of(items_per_thread, count, "items_per_thread"); });
}

gf_status gf_sweep_options_set_grids(gf_sweep_options *options, const int64_t *grids, size_t count) {
  return guarded([&] { settings_of(options).grids = copy_of(grids, count, "grids"); });
}

gf_status gf_sweep_options_add_policy(gf_sweep_options *options, const char *policy) {
  return guarded([&] { settings_of(options).policies[policy] = parse_policy(text(policy, "policy")); });
}

gf_status gf_sweep_options_add_policy_function(gf_sweep_options *options, const char *name, gf_policy policy,
                                               void *user) {
  return guarded([&] { settings_of(options).policies[text(name, "name")] = policy_of(policy, user); });
}

gf_status gf_sweep_options_set_input(gf_sweep_options *options, const char *name, const gf_array *array) {
  return guarded([&] {
    settings_of(options).inputs.insert_or_assign(text(name, "name"), require(array, "array").array);
  });
}

gf_status gf_sweep_options_set_prune(gf_sweep_options *options, double factor) {
  return guarded([&] { settings_of(options).prune = factor; });
}

gf_status gf_sweep_options_set_repeats(gf_sweep_options *options, int repeats) {
  return guarded([&] { settings_of(options).repeats = repeats; });
}

gf_status gf_sweep_options_set_tolerance(gf_sweep_options *options, double relative, double absolute) {
  return guarded([&] {
    settings_of(options).tolerance = relative;
    settings_of(options).absolute_tolerance = absolute;
  });
}

gf_status gf_sweep_options_set_progress(gf_sweep_options *options, gf_progress progress, void *user) {
  return guarded([&] {
    require(progress, "progress");
    settings_of(options).progress = [=](const KernelSweep &kernel, std::size_t done, std::size_t total) {
      const gf_swept_kernel view = swept_view(kernel, false);
      return progress(&view, done, total, user) != 0;
    };
  });
}

gf_status gf_own_kernel_create(const gf_kernel_file *file, const char *const *arguments, size_t count,
                               gf_own_kernel **out) {
  return create(out, [&] { return OwnKernel{kernel_file_of(file), texts(arguments, count, "arguments")}; });
}

void gf_own_kernel_destroy(gf_own_kernel *kernel) { delete kernel; }

gf_status gf_own_kernel_set_parameter(gf_own_kernel *kernel, const char *macro, const char *const *values,
                                      size_t count) {
  return guarded(
      [&] { description_of(kernel).parameters[text(macro, "macro")] = texts(values, count, "values"); });
}

gf_status gf_own_kernel_set_items_macro(gf_own_kernel *kernel, const char *macro, int max_items) {
  return guarded([&] {
    description_of(kernel).items_macro = text(macro, "macro");
    description_of(kernel).max_items = max_items;
  });
}

gf_status gf_own_kernel_set_block_macro(gf_own_kernel *kernel, const char *macro) {
  return guarded([&] { description_of(kernel).block_macro = text(macro, "macro"); });
}

gf_status gf_own_kernel_set_strides(gf_own_kernel *kernel, int strides) {
  return guarded([&] { description_of(kernel).strides = strides != 0; });
}

gf_status gf_own_kernel_set_expression(gf_own_kernel *kernel, gf_own_expression which,
                                       const char *expression) {
  return guarded([&] { expression_in(description_of(kernel), which) = text(expression, "expression"); });
}

gf_status gf_own_kernel_set_check(gf_own_kernel *kernel, gf_check check, void *user) {
  return guarded([&] {
    require(check, "check");
    description_of(kernel).check = [=](std::span<const Array> outputs, std::span<const Array> expected) {
      LentArrays got(outputs);
      LentArrays wanted(expected);
      return check(got.pointers.data(), wanted.pointers.data(), outputs.size(), user) != 0;
    };
  });
}

gf_status gf_sweep_kernel_count(const gf_sweep *sweep, size_t *out) {
  return guarded([&] { require(out, "out") = require(sweep, "sweep").sweep.kernels.size(); });
}

gf_status gf_sweep_kernel(const gf_sweep *sweep, size_t index, gf_swept_kernel *out) {
  return guarded([&] {
    const Sweep &self = require(sweep, "sweep").sweep;
    if (index >= self.kernels.size())
      throw Error(ErrorKind::InvalidArgument, "sweep: it has no kernel number " + std::to_string(index));
    const KernelSweep &kernel = self.kernels[index];
    require(out, "out") = swept_view(kernel, std::ranges::count(self.fastest_variants(), &kernel) > 0);
  });
}

gf_status gf_sweep_measure(gf_sweep *sweep, const gf_executable *executable, const int64_t *sizes,
                           size_t count, const gf_sweep_options *options, int *finished) {
  return guarded([&] {
    measure_into(sweep, require(executable, "executable"), copy_of(sizes, count, "sizes"), options, finished);
  });
}

gf_status gf_sweep_measure_own(gf_sweep *sweep, const gf_own_kernel *kernel, const gf_executable *reference,
                               const int64_t *sizes, size_t count, const gf_sweep_options *options,
                               int *finished) {
  return guarded([&] {
    measure_into(sweep, require(reference, "reference"), copy_of(sizes, count, "sizes"), options, finished,
                 require(kernel, "kernel").kernel);
  });
}
