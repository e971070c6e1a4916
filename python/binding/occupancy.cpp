// Profiles, and the occupancy of any kernel.
#include "python/binding/parts.h"

#include <gridfold/runtime/cuda_kernel.h>

namespace gridfold::python {
namespace {

constexpr int no_limit = std::numeric_limits<int>::max();
constexpr std::size_t no_byte_limit = std::numeric_limits<std::size_t>::max();

void bind_profiles(nb::module_ &module) {
  record<DeviceProfile>(module, "DeviceProfile")
      .def_static("find", &DeviceProfile::find, "name_or_path"_a)
      .def_static("names", &DeviceProfile::names)
      .def_static(
          "of_gpu", [](int gpu) { return Device::open(gpu).profile(); }, "gpu"_a = 0, WithoutGil())
      .def("to_json", [](const DeviceProfile &device) { return to_json(device); })
      .GRIDFOLD_FIELD(DeviceProfile, name)
      .GRIDFOLD_FIELD(DeviceProfile, measured)
      .GRIDFOLD_FIELD(DeviceProfile, architecture)
      .GRIDFOLD_FIELD(DeviceProfile, sm_count)
      .GRIDFOLD_FIELD(DeviceProfile, max_threads_per_block)
      .GRIDFOLD_FIELD(DeviceProfile, max_threads_per_sm)
      .GRIDFOLD_FIELD(DeviceProfile, max_blocks_per_sm)
      .GRIDFOLD_FIELD(DeviceProfile, registers_per_block)
      .GRIDFOLD_FIELD(DeviceProfile, registers_per_sm)
      .GRIDFOLD_FIELD(DeviceProfile, smem_per_block)
      .GRIDFOLD_FIELD(DeviceProfile, smem_per_block_optin)
      .GRIDFOLD_FIELD(DeviceProfile, smem_per_sm)
      .GRIDFOLD_FIELD(DeviceProfile, reserved_smem_per_block)
      .GRIDFOLD_FIELD(DeviceProfile, l2_bytes)
      .GRIDFOLD_FIELD(DeviceProfile, max_grid)
      .GRIDFOLD_FIELD(DeviceProfile, bandwidth);
}

void bind_answers(nb::module_ &module) {
  record<Resources>(module, "Resources")
      .def(nb::init<int, std::size_t, std::size_t, int>(), "registers"_a, "static_smem"_a = 0,
           "local_bytes"_a = 0, "barriers"_a = 1)
      .GRIDFOLD_FIELD(Resources, registers)
      .GRIDFOLD_FIELD(Resources, static_smem)
      .GRIDFOLD_FIELD(Resources, local_bytes)
      .GRIDFOLD_FIELD(Resources, barriers);
  record<KernelAttributes>(module, "KernelAttributes")
      .GRIDFOLD_FIELD(KernelAttributes, resources)
      .GRIDFOLD_FIELD(KernelAttributes, constant_bytes)
      .GRIDFOLD_FIELD(KernelAttributes, max_threads)
      .GRIDFOLD_FIELD(KernelAttributes, required_threads)
      .GRIDFOLD_FIELD(KernelAttributes, ptx_version)
      .GRIDFOLD_FIELD(KernelAttributes, binary_version)
      .GRIDFOLD_FIELD(KernelAttributes, cache_mode_ca)
      .GRIDFOLD_FIELD(KernelAttributes, max_dynamic_smem)
      .GRIDFOLD_FIELD(KernelAttributes, carve_out);
  record<Occupancy>(module, "Occupancy")
      .GRIDFOLD_FIELD(Occupancy, active_blocks)
      .GRIDFOLD_FIELD(Occupancy, fraction)
      .def_prop_ro("limiters", [](const Occupancy &occupancy) {
        std::vector<std::string_view> names;
        names.reserve(occupancy.limiters.size());
        for (const Limiter limiter : occupancy.limiters)
          names.push_back(name_of(limiter));
        return names;
      });
  record<Margin>(module, "Margin").GRIDFOLD_FIELD(Margin, registers).GRIDFOLD_FIELD(Margin, smem);
  record<Residency>(module, "Residency")
      .GRIDFOLD_FIELD(Residency, occupancy)
      .GRIDFOLD_FIELD(Residency, device_blocks)
      .GRIDFOLD_FIELD(Residency, registers_per_block)
      .GRIDFOLD_FIELD(Residency, smem_per_block)
      .GRIDFOLD_FIELD(Residency, headroom)
      .GRIDFOLD_FIELD(Residency, next_step)
      .GRIDFOLD_FIELD(Residency, why_not)
      .def_prop_ro("limits", [](const Residency &residency) {
        std::map<std::string_view, int> blocks;
        for (const Residency::Limit &limit : residency.limits)
          blocks[name_of(limit.limiter)] = limit.blocks;
        return blocks;
      });
  record<BestBlock>(module, "BestBlock").GRIDFOLD_FIELD(BestBlock, block).GRIDFOLD_FIELD(BestBlock, min_grid);
}

void bind_bounds(nb::module_ &module) {
  record<KernelLaunch>(module, "KernelLaunch")
      .GRIDFOLD_FIELD(KernelLaunch, block)
      .GRIDFOLD_FIELD(KernelLaunch, grid)
      .GRIDFOLD_FIELD(KernelLaunch, dynamic_smem)
      .GRIDFOLD_FIELD(KernelLaunch, total_smem)
      .GRIDFOLD_FIELD(KernelLaunch, desired_blocks)
      .GRIDFOLD_FIELD(KernelLaunch, concurrent_blocks);
  record<LaunchBounds>(module, "LaunchBounds")
      .def_prop_ro("min_block", &LaunchBounds::min_block)
      .def_prop_ro("max_block", &LaunchBounds::max_block)
      .def_prop_ro("preferred",
                   [](const LaunchBounds &bounds) {
                     return std::vector(bounds.preferred().begin(), bounds.preferred().end());
                   })
      .def(
          "launch",
          [](const LaunchBounds &bounds, std::int64_t n, std::optional<int> block, double ratio,
             std::int64_t max_blocks, int max_waves) {
            return bounds.launch(n, {block, ratio, max_blocks, nullptr, max_waves});
          },
          "n"_a, nb::kw_only(), "block"_a = nb::none(), "ratio"_a = 0.5,
          "max_blocks"_a = std::numeric_limits<std::int64_t>::max(), "max_waves"_a = no_limit);
}

void set_cache_preference(CudaKernel &kernel, std::string_view preference) {
  const std::map<std::string_view, CachePreference> known{{"none", CachePreference::None},
                                                          {"shared", CachePreference::Shared},
                                                          {"l1", CachePreference::L1},
                                                          {"equal", CachePreference::Equal}};
  if (!known.contains(preference))
    refuse("cache preference: '{}' is not one of none, shared, l1 and equal", preference);
  kernel.set_cache_preference(known.at(preference));
}

void bind_kernels(nb::module_ &module) {
  using Texts = std::vector<std::string>;
  nb::class_<CudaKernel>(module, "CudaKernel", "Any CUDA kernel, on a GPU or a profile. See `gridfold.kernel`.")
      .def_static("_from_resources", &CudaKernel::from_resources, nb::sig(
          "def _from_resources(resources: Resources, device: DeviceProfile, /) -> CudaKernel"))
      .def_static(
          "_from_file",
          [](const std::string &path, const std::string &name, const Texts &options,
             const std::optional<DeviceProfile> &profile, int gpu) {
            const KernelFile file{path, name, options};
            return profile ? CudaKernel::from_file(file, *profile) : CudaKernel::from_file(file, Device::open(gpu));
          },
          "path"_a, "name"_a, "options"_a, "profile"_a.none(), "gpu"_a, WithoutGil())
      .def_static(
          "_from_function",
          [](std::uintptr_t function, int gpu, nb::handle /*owner*/) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            return CudaKernel::from_function(reinterpret_cast<void *>(function), Device::open(gpu));
          },
          "function"_a, "gpu"_a, "owner"_a, nb::keep_alive<0, 3>(), WithoutGil())
      .def_prop_ro("device", [](const CudaKernel &kernel) { return kernel.device(); })
      .def_prop_ro("attributes", &CudaKernel::attributes)
      .def("set_max_dynamic_smem", &CudaKernel::set_max_dynamic_smem, "bytes"_a)
      .def("set_carve_out", &CudaKernel::set_carve_out, "percent"_a)
      .def("set_cache_preference", set_cache_preference, "preference"_a)
      .def("residency", &CudaKernel::residency, "block"_a, "dynamic_smem"_a = 0, WithoutGil())
      .def(
          "best_block",
          [](const CudaKernel &kernel, nb::handle smem, int block_limit) {
            const auto bytes = nb::cast<std::function<std::size_t(int)>>(
                from_package("_kernels", "smem_function")(smem));
            return without_gil([&] { return kernel.best_block(bytes, block_limit); });
          },
          "smem"_a = 0, "block_limit"_a = 0, "`smem` is a block's dynamic bytes, or a function of its size.")
      .def(
          "table",
          [](nb::handle self, nb::handle smem) { return from_package("_kernels", "occupancy_table")(self, smem); },
          "smem"_a = 0, nb::sig("def table(self, smem: object = 0) -> gridfold._tables.Table"),
          "A row for each block size that is a multiple of 32.")
      .def(
          "bounds",
          [](const CudaKernel &kernel, int min_block, int max_block, double per_thread, std::size_t per_block,
             std::size_t most) { return kernel.bounds({min_block, max_block, {per_thread, per_block}, most}); },
          nb::kw_only(), "min_block"_a = 1, "max_block"_a = no_limit, "smem_per_thread"_a = 0.0,
          "smem_per_block"_a = 0, "max_dynamic_smem"_a = no_byte_limit, WithoutGil());
}

} // namespace

void bind_occupancy(nb::module_ &module) {
  bind_profiles(module);
  bind_answers(module);
  bind_bounds(module);
  bind_kernels(module);
}

} // namespace gridfold::python
