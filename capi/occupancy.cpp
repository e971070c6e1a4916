// Device profiles, and occupancy and launches for any kernel.
#include "capi/handles.h"

#include <algorithm>

using namespace gridfold;
using namespace gridfold::capi;

struct gf_cuda_kernel {
  CudaKernel kernel;
};

struct gf_bounds {
  LaunchBounds bounds;
};

namespace {

static_assert(static_cast<int>(Limiter::BlockSize) == GF_LIMIT_BLOCK_SIZE &&
              static_cast<int>(CachePreference::Equal) == GF_PREFER_EQUAL);

DeviceProfile profile_named(const char *profile) { return DeviceProfile::find(text(profile, "profile")); }

template <class Number> Number limit_or_none(Number limit) {
  return limit == 0 ? std::numeric_limits<Number>::max() : limit;
}

gf_residency residency_view(const Residency &residency) {
  const Margin step = residency.next_step.value_or(Margin());
  gf_residency view{residency.occupancy.active_blocks,
                    residency.device_blocks,
                    residency.occupancy.fraction,
                    0,
                    {},
                    residency.registers_per_block,
                    residency.smem_per_block,
                    {residency.headroom.registers, residency.headroom.smem},
                    {step.registers, step.smem}};
  for (const Limiter limiter : residency.occupancy.limiters)
    view.limiters |= 1U << static_cast<int>(limiter);
  std::ranges::fill(view.limits, -1);
  for (const auto &[limiter, blocks] : residency.limits)
    view.limits[static_cast<int>(limiter)] = blocks;
  return view;
}

} // namespace

gf_status gf_profile_names(char **out) {
  return create_string(out, [] {
    std::string lines;
    for (const std::string &name : DeviceProfile::names())
      lines += name + '\n';
    return lines;
  });
}

gf_status gf_profile_describe(const char *profile, char **out) {
  return create_string(out, [&] { return to_json(profile_named(profile)); });
}

gf_status gf_device_describe(const gf_device *device, char **out) {
  return create_string(out, [&] { return to_json(require(device, "device").device.profile()); });
}

gf_status gf_cuda_kernel_from_resources(const gf_resources *resources, const char *profile,
                                        gf_cuda_kernel **out) {
  return create(out, [&] {
    const gf_resources &used = require(resources, "resources");
    return CudaKernel::from_resources({used.registers, used.static_smem, used.local_bytes, used.barriers},
                                      profile_named(profile));
  });
}

gf_status gf_cuda_kernel_from_file(const gf_kernel_file *file, const char *profile, gf_cuda_kernel **out) {
  return create(out, [&] { return CudaKernel::from_file(kernel_file_of(file), profile_named(profile)); });
}

gf_status gf_cuda_kernel_load(const gf_kernel_file *file, const gf_device *device, gf_cuda_kernel **out) {
  return create(
      out, [&] { return CudaKernel::from_file(kernel_file_of(file), require(device, "device").device); });
}

gf_status gf_cuda_kernel_from_function(void *function, const gf_device *device, gf_cuda_kernel **out) {
  return create(out, [&] { return CudaKernel::from_function(function, require(device, "device").device); });
}

void gf_cuda_kernel_destroy(gf_cuda_kernel *kernel) { delete kernel; }

gf_status gf_cuda_kernel_native(const gf_cuda_kernel *kernel, void **out) {
  return guarded([&] { require(out, "out") = require(kernel, "kernel").kernel.native(); });
}

gf_status gf_cuda_kernel_attributes(const gf_cuda_kernel *kernel, gf_kernel_attributes *out) {
  return guarded([&] {
    const KernelAttributes known = require(kernel, "kernel").kernel.attributes();
    const Resources &used = known.resources;
    require(out, "out") = {{used.registers, used.static_smem, used.local_bytes, used.barriers},
                           known.constant_bytes,
                           known.max_threads,
                           known.required_threads,
                           known.ptx_version,
                           known.binary_version,
                           known.cache_mode_ca ? 1 : 0,
                           known.max_dynamic_smem,
                           known.carve_out,
                           static_cast<gf_cache_preference>(known.cache_preference)};
  });
}

gf_status gf_cuda_kernel_set_max_dynamic_smem(gf_cuda_kernel *kernel, size_t bytes) {
  return guarded([&] { require(kernel, "kernel").kernel.set_max_dynamic_smem(bytes); });
}

gf_status gf_cuda_kernel_set_carve_out(gf_cuda_kernel *kernel, int percent) {
  return guarded([&] { require(kernel, "kernel").kernel.set_carve_out(percent); });
}

gf_status gf_cuda_kernel_set_cache_preference(gf_cuda_kernel *kernel, gf_cache_preference preference) {
  return guarded([&] {
    require(kernel, "kernel").kernel.set_cache_preference(static_cast<CachePreference>(preference));
  });
}

gf_status gf_cuda_kernel_residency(const gf_cuda_kernel *kernel, int block, size_t dynamic_smem,
                                   gf_residency *out, char **why_not) {
  return guarded([&] {
    gf_residency &result = require(out, "out");
    const Residency residency = require(kernel, "kernel").kernel.residency(block, dynamic_smem);
    if (why_not && create_string(why_not, [&] { return residency.why_not; }) != GF_OK)
      throw std::bad_alloc();
    result = residency_view(residency);
  });
}

gf_status gf_cuda_kernel_best_block(const gf_cuda_kernel *kernel, gf_smem_function smem, void *user,
                                    int block_limit, int *block, int *min_grid) {
  return guarded([&] {
    const BestBlock best =
        require(kernel, "kernel")
            .kernel.best_block([&](int threads) { return smem ? smem(threads, user) : 0; }, block_limit);
    std::tie(require(block, "block"), require(min_grid, "min_grid")) = std::pair(best.block, best.min_grid);
  });
}

gf_status gf_cuda_kernel_bounds(const gf_cuda_kernel *kernel, const gf_kernel_constraints *constraints,
                                gf_bounds **out) {
  return create(out, [&] {
    const gf_kernel_constraints given = constraints ? *constraints : gf_kernel_constraints{};
    return require(kernel, "kernel")
        .kernel.bounds({given.min_block == 0 ? 1 : given.min_block,
                        limit_or_none(given.max_block),
                        {given.smem_per_thread, given.smem_per_block},
                        limit_or_none(given.max_dynamic_smem)});
  });
}

void gf_bounds_destroy(gf_bounds *bounds) { delete bounds; }

gf_status gf_bounds_range(const gf_bounds *bounds, int *min_block, int *max_block) {
  return guarded([&] {
    const LaunchBounds &self = require(bounds, "bounds").bounds;
    std::tie(require(min_block, "min_block"), require(max_block, "max_block")) =
        std::pair(self.min_block(), self.max_block());
  });
}

gf_status gf_bounds_preferred(const gf_bounds *bounds, const int **blocks, size_t *count) {
  return guarded([&] {
    const std::span<const int> sizes = require(bounds, "bounds").bounds.preferred();
    std::tie(require(blocks, "blocks"), require(count, "count")) = std::pair(sizes.data(), sizes.size());
  });
}

gf_status gf_bounds_launch(const gf_bounds *bounds, int64_t n, const gf_launch_wishes *wishes,
                           gf_kernel_launch *out) {
  return guarded([&] {
    LaunchWishes wanted;
    if (wishes)
      wanted = {.block = wishes->block == 0 ? std::nullopt : std::optional(wishes->block),
                .ratio = wishes->ratio,
                .max_blocks = limit_or_none(wishes->max_blocks),
                .max_waves = limit_or_none(wishes->max_waves)};
    const KernelLaunch launch = require(bounds, "bounds").bounds.launch(n, wanted);
    require(out, "out") = {launch.block,      launch.grid,           launch.dynamic_smem,
                           launch.total_smem, launch.desired_blocks, launch.concurrent_blocks};
  });
}
