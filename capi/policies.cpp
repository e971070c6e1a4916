#include "capi/handles.h"

using namespace gridfold;
using namespace gridfold::capi;

struct gf_kernel_model {
  void choose(int index) const {
    model = &whole.layout(index);
    layout = index;
    const KernelTraits &traits = model->traits();
    // Its names are literals.
    view = {traits.name.c_str(),
            name_of(traits.skeleton).data(), // NOLINT(bugprone-suspicious-stringview-data-usage)
            std::max(traits.least_block, constraints.min_block),
            traits.max_items,
            traits.vector_width,
            traits.read_bytes,
            traits.written_bytes,
            traits.accumulator_bytes,
            traits.element_cost,
            device.sm_count,
            std::min(device.max_threads_per_block, constraints.max_block)};
  }

  const KernelModel &whole;
  const DeviceProfile &device;
  const LaunchConstraints &constraints;
  // A policy holds a constant handle, and these follow the layout that it has chosen.
  mutable const KernelModel *model = nullptr;
  mutable int layout = 0;
  mutable gf_kernel_traits view = {};
};

namespace {

void set_policy(gf_options *options, const char *kernel, Policy policy) {
  Options &self = require(options, "options").options;
  (kernel ? self.kernel_policies[kernel] : self.policy) = std::move(policy);
}

Launch ask(gf_policy policy, void *user, const KernelModel &kernel, const DeviceProfile &device,
           std::int64_t n, const LaunchConstraints &constraints) {
  const gf_kernel_model model{kernel, device, constraints};
  model.choose(0);
  Launch launch{.reason = "chosen by the caller's policy"};
  const std::uint64_t failed_before = failure_count();
  // This may be a helper thread, so the message travels in the exception.
  if (policy(&model, &model.view, n, user, &launch.block, &launch.items_per_thread, &launch.grid) != GF_OK)
    throw Error(ErrorKind::InvalidLaunch,
                kernel.traits().operations + ": the policy's callback failed" +
                    (failure_count() == failed_before ? "" : std::string(": ") + gf_last_error()));
  launch.layout = model.layout;
  return launch;
}

} // namespace

Policy capi::policy_of(gf_policy policy, void *user) {
  require(policy, "policy");
  return std::bind_front(ask, policy, user);
}

gf_status gf_options_set_policy(gf_options *options, const char *kernel, const char *policy) {
  return guarded([&] { set_policy(options, kernel, parse_policy(text(policy, "policy"))); });
}

gf_status gf_options_set_policy_function(gf_options *options, const char *kernel, gf_policy policy,
                                         void *user) {
  return guarded([&] { set_policy(options, kernel, policy_of(policy, user)); });
}

gf_status gf_kernel_layouts(const gf_kernel_model *kernel, int *out) {
  return guarded([&] { require(out, "out") = require(kernel, "kernel").whole.layouts(); });
}

gf_status gf_kernel_choose_layout(const gf_kernel_model *kernel, int index) {
  return guarded([&] { require(kernel, "kernel").choose(index); });
}

gf_status gf_kernel_tiles(const gf_kernel_model *kernel, int64_t n, int block, int items, int64_t *out) {
  return guarded([&] { require(out, "out") = require(kernel, "kernel").model->grid(n, block, items); });
}

gf_status gf_kernel_active_blocks(const gf_kernel_model *kernel, int block, int items, int *out) {
  return guarded(
      [&] { require(out, "out") = require(kernel, "kernel").model->occupancy(block, items).active_blocks; });
}

gf_status gf_kernel_dynamic_smem(const gf_kernel_model *kernel, int block, int items, size_t *out) {
  return guarded([&] { require(out, "out") = require(kernel, "kernel").model->dynamic_smem(block, items); });
}

gf_status gf_kernel_registers(const gf_kernel_model *kernel, int items, int *out) {
  return guarded([&] { require(out, "out") = require(kernel, "kernel").model->resources(items).registers; });
}

gf_status gf_kernel_best_block(const gf_kernel_model *kernel, int items, int *out) {
  return guarded([&] { require(out, "out") = require(kernel, "kernel").model->best_block(items).block; });
}
