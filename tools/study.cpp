#include "tools/study.h"

#include <fmt/format.h>

#include <algorithm>

namespace gridfold::tool {
namespace {

constexpr int warp_size = 32;

void add_pick(Study &study, const KernelModel &whole, const std::string &policy, const Launch &launch) {
  const KernelModel &kernel = whole.layout(launch.layout);
  const int items = launch.items_per_thread;
  study.picks.push_back({policy, launch, kernel.occupancy(launch.block, items),
                         kernel.resources(items).static_smem + kernel.dynamic_smem(launch.block, items)});
}

/// Adds the built-in policies' picks to any that it has, and then the curve. All are in one layout.
void fill(Study &study, const KernelModel &whole, int layout, const DeviceProfile &device, std::int64_t n,
          const LaunchConstraints &constraints) {
  const KernelModel &kernel = whole.layout(layout);
  study.device = device;
  study.traits = whole.traits();
  study.elements = n;
  for (int index = 0; index < whole.layouts(); ++index)
    study.layouts.push_back(whole.layout(index).traits().layout);
  for (const std::string &name : policy_names()) {
    Launch launch = parse_policy(name)(whole, device, n, constraints);
    const bool is_moved = launch.layout != layout;
    if (is_moved)
      launch = parse_policy(name)(kernel, device, n, constraints);
    launch.layout = layout;
    if (!study.picks.empty() && study.picks.front().launch == launch)
      study.picks.front().policy = name + ", as planned";
    else
      add_pick(study, whole, is_moved ? name + ", in this layout" : name, launch);
  }
  const int items = study.picks.front().launch.items_per_thread;
  study.resources = kernel.resources(items);
  for (int block = kernel.traits().least_block; block <= device.max_threads_per_block; block += warp_size)
    if (block >= constraints.min_block && block <= constraints.max_block)
      study.curve.push_back({block, study.resources.static_smem + kernel.dynamic_smem(block, items),
                             kernel.occupancy(block, items)});
}

const KernelSweep *find_measured(const Study &study, const std::vector<Sweep> &sweeps) {
  const KernelSweep *found = nullptr;
  for (const Sweep &sweep : sweeps)
    for (const KernelSweep &kernel : sweep.kernels)
      if (kernel.traits.fingerprint == study.traits.fingerprint && kernel.elements == study.elements &&
          is_same_model(sweep.device, study.device) && (!found || (kernel.complete && !found->complete)))
        found = &kernel;
  return found;
}

} // namespace

Report study_plan(const Plan &plan, const std::function<void(const Policy &)> &replan,
                  const std::vector<Sweep> &sweeps) {
  std::vector<Study> studies(plan.kernels.size());
  replan(
      [&](const KernelModel &kernel, const DeviceProfile &device, std::int64_t n, const LaunchConstraints &) {
        const auto planned = std::ranges::find(plan.kernels, kernel.traits().name, &KernelPlan::name);
        Study &study = studies.at(planned - plan.kernels.begin());
        add_pick(study, kernel, "as planned",
                 {planned->block, planned->grid, planned->items_per_thread, planned->reason,
                  planned->layout_index});
        fill(study, kernel, planned->layout_index, device, n, {});
        study.work = describe_work(*planned);
        study.measured = find_measured(study, sweeps);
        return study.picks.front().launch;
      });
  return {describe_totals(plan), std::move(studies)};
}

Report study_sweep(const Sweep &sweep) {
  std::vector<Study> studies;
  score(sweep, [&](const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                   const LaunchConstraints &constraints) {
    const KernelSweep &measured = sweep.kernels.at(studies.size());
    Study &study = studies.emplace_back();
    study.program = measured.program;
    study.measured = &measured;
    const int layout = throughput_policy(kernel, device, n, constraints).layout;
    fill(study, kernel, layout, device, n, constraints);
    for (const auto &[policy, launch] : measured.picks) {
      if (launch.layout != layout)
        continue;
      if (const auto now = std::ranges::find(study.picks, policy, &Study::Pick::policy);
          now == study.picks.end())
        add_pick(study, kernel, policy, launch);
      else if (measured.find(now->launch) != measured.find(launch))
        add_pick(study, kernel, policy + ", when swept", launch);
    }
    return study.picks.front().launch;
  });
  return {describe_fastest_variants(sweep), std::move(studies)};
}

std::vector<std::string> describe_fastest_variants(const Sweep &sweep) {
  std::vector<std::string> lines;
  for (const KernelSweep *kernel : sweep.fastest_variants()) {
    const Timing &best = *kernel->best();
    lines.push_back(
        fmt::format("the fastest variant in {} at {} is {}: block {}, {} items, grid {}, {:.2f} us",
                    kernel->program, kernel->elements, kernel->traits.name, best.block, best.items_per_thread,
                    best.grid, best.microseconds));
  }
  return lines;
}

} // namespace gridfold::tool
