#include "runtime/cuda/precompile.h"

#include "analysis/launch/planner.h"
#include "analysis/skeletons/probes.h"
#include "codegen/cuda/control_kernels.h"
#include "runtime/compilation.h"
#include "support/parallel.h"

#include <gridfold/support/error.h>

#include <map>
#include <span>

namespace gridfold::runtime {
namespace {

/// One layout of one kernel.
struct LayoutJob {
  const analysis::Schedule *schedule;
  const analysis::Kernel *kernel;
  const Policy *policy;
  const LaunchConstraints *constraints;
  std::vector<analysis::Instance> instances;
  /// Why no instance has a launch, if none has.
  std::exception_ptr refusal = nullptr;
};

/// Asks the policy about each instance. A size between two of them may get any variant in between.
void compile_layout(LayoutJob &job, const DeviceProfile &device, const Resolve &resolve) {
  std::map<int, std::shared_ptr<const analysis::OccupancySource>> variants;
  const analysis::CompileVariant compile = [&](int, int items) {
    std::shared_ptr<const analysis::OccupancySource> &variant = variants[items];
    if (!variant)
      variant = resolve(request_for(*job.schedule, *job.kernel, job.instances.front().traits, items, device));
    return variant;
  };
  bool is_planned = false;
  for (const analysis::Instance &instance : job.instances) {
    try {
      analysis::KernelPlanner(std::span(&instance, 1), compile, device, *job.constraints)
          .plan(instance.n, *job.policy);
      is_planned = true;
    } catch (const Error &error) {
      // A run at this size would be refused too, so it needs no kernel.
      if (error.kind() != ErrorKind::InvalidLaunch)
        throw;
      job.refusal = std::current_exception();
    }
  }
  if (!is_planned)
    return;
  job.refusal = nullptr;
  for (int items = variants.begin()->first; items < variants.rbegin()->first; items *= 2)
    compile(0, items);
}

void compile_layouts(std::vector<LayoutJob> &jobs, const DeviceProfile &device, const Resolve &resolve) {
  parallel_for(jobs.size(), [&](std::size_t i) { compile_layout(jobs[i], device, resolve); });
  // A kernel that can never run is a mistake in the program or in its options.
  for (const LayoutJob &job : jobs)
    if (llvm::all_of(jobs, [&](const LayoutJob &each) { return each.kernel != job.kernel || each.refusal; }))
      std::rethrow_exception(job.refusal);
  jobs.clear();
}

} // namespace

void precompile(Lowering &lowering, const DeviceProfile &device, const Resolve &resolve) {
  // Enough to keep the cores busy. Each holds up to thousands of instances.
  constexpr std::size_t batch = 64;
  std::vector<Lowering *> parts{&lowering};
  if (const std::shared_ptr<const Staged> staged = lowering.staged()) {
    parts.clear();
    for (const std::shared_ptr<Lowering> &stage : staged->stages)
      parts.push_back(stage.get());
    if (staged->is_fixed && codegen::can_compile_control())
      for (const auto control : {codegen::decision_kernel, codegen::moving_kernel})
        resolve(control(device.architecture));
  }
  std::vector<LayoutJob> jobs;
  for (Lowering *part : parts) {
    const analysis::Schedule &schedule = *part->schedule();
    const Options &options = part->options();
    const std::vector<const Policy *> policies = policies_of(&schedule, options);
    for (const auto &[kernel, policy] : llvm::zip(schedule.kernels, policies)) {
      for (std::vector<analysis::Instance> &instances : analysis::probe_layouts(kernel, device))
        jobs.push_back({&schedule, &kernel, policy, &options.constraints, std::move(instances)});
      if (const auto *chain = kernel.as<analysis::ChainBody>())
        for (const analysis::Kernel &pass : chain->passes) {
          const auto own = options.kernel_policies.find(pass.name);
          for (std::vector<analysis::Instance> &instances : analysis::probe_layouts(pass, device, &kernel))
            jobs.push_back({&schedule, &pass, own == options.kernel_policies.end() ? policy : &own->second,
                            &options.constraints, std::move(instances)});
        }
      if (jobs.size() >= batch)
        compile_layouts(jobs, device, resolve);
    }
  }
  compile_layouts(jobs, device, resolve);
}

} // namespace gridfold::runtime

void gridfold::Executable::precompile(const DeviceProfile &device) const {
  runtime::precompile(impl_->lowering(), device, runtime::resolve_offline(device));
}
