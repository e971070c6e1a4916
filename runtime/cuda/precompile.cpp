#include "runtime/cuda/precompile.h"

#include "analysis/launch/contenders.h"
#include "analysis/launch/planner.h"
#include "analysis/launch/speed_model.h"
#include "analysis/skeletons/probes.h"
#include "codegen/cuda/control_kernels.h"
#include "runtime/compilation.h"
#include "support/parallel.h"

#include <gridfold/support/error.h>

#include <map>

namespace gridfold::runtime {
namespace {

/// One kernel, at the shapes that give it one first layout.
struct LayoutJob {
  const analysis::Schedule *schedule;
  const analysis::Kernel *kernel;
  const Policy *policy;
  const LaunchConstraints *constraints;
  std::vector<analysis::Layouts> probes;
  /// Why no probe has a launch, if none has.
  std::exception_ptr refusal = nullptr;
};

/// Asks the policy about each probe. A size between two of them may get any variant in between, unless
/// the job `is_alone`: its kernel has constant extents, and so just one probe.
void compile_layout(LayoutJob &job, bool is_alone, const DeviceProfile &device, const Resolve &resolve) {
  struct Family {
    const KernelTraits *traits;
    std::map<int, std::shared_ptr<const analysis::OccupancySource>> variants = {};
  };
  std::map<std::string, Family> families;
  const auto variant_of = [&](Family &family, int items) {
    std::shared_ptr<const analysis::OccupancySource> &variant = family.variants[items];
    if (!variant)
      variant = resolve(request_for(*job.schedule, *job.kernel, *family.traits, items, device));
    return variant;
  };
  // The model's picks follow the size too loosely for that, so it gets every variant that it weighs.
  const bool is_modelled =
      analysis::is_default_policy(*job.policy) || analysis::is_autotune_policy(*job.policy);
  bool is_planned = false;
  for (const analysis::Layouts &layouts : job.probes) {
    const analysis::CompileVariant compile = [&](int layout, int items) {
      const analysis::Instance &instance = layouts[layout];
      return variant_of(
          families.try_emplace(analysis::source_key(instance), Family{&instance.traits}).first->second,
          items);
    };
    try {
      analysis::KernelPlanner(layouts, compile, device, *job.constraints)
          .plan(layouts.front().n, *job.policy);
      is_planned = true;
      for (int layout = 0; is_modelled && !is_alone && layout < std::ssize(layouts); ++layout)
        for (const int items : {1, analysis::most_weighed_items(layouts[layout].traits)})
          compile(layout, items);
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
  for (auto &[key, family] : families)
    for (int items = family.variants.begin()->first; items < family.variants.rbegin()->first; items *= 2)
      variant_of(family, items);
}

void compile_layouts(std::vector<LayoutJob> &jobs, const DeviceProfile &device, const Resolve &resolve) {
  parallel_for(jobs.size(), [&](std::size_t i) {
    const bool is_alone = jobs[i].probes.size() == 1 && llvm::count_if(jobs, [&](const LayoutJob &each) {
                                                          return each.kernel == jobs[i].kernel;
                                                        }) == 1;
    compile_layout(jobs[i], is_alone, device, resolve);
  });
  // A kernel that can never run is a mistake in the program or in its options.
  for (const LayoutJob &job : jobs)
    if (llvm::all_of(jobs, [&](const LayoutJob &each) { return each.kernel != job.kernel || each.refusal; }))
      std::rethrow_exception(job.refusal);
  jobs.clear();
}

} // namespace

void precompile(Lowering &lowering, const DeviceProfile &device, const Resolve &resolve) {
  // Enough to keep the cores busy. Each holds up to thousands of probes.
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
      for (std::vector<analysis::Layouts> &probes : analysis::probe_layouts(kernel, device))
        jobs.push_back({&schedule, &kernel, policy, &options.constraints, std::move(probes)});
      if (const auto *chain = kernel.as<analysis::ChainBody>())
        for (const analysis::Kernel &pass : chain->passes) {
          const auto own = options.kernel_policies.find(pass.name);
          for (std::vector<analysis::Layouts> &probes : analysis::probe_layouts(pass, device, &kernel))
            jobs.push_back({&schedule, &pass, own == options.kernel_policies.end() ? policy : &own->second,
                            &options.constraints, std::move(probes)});
        }
      if (jobs.size() >= batch)
        compile_layouts(jobs, device, resolve);
    }
  }
  compile_layouts(jobs, device, resolve);
}

} // namespace gridfold::runtime

void gridfold::Executable::precompile(const DeviceProfile &device) const {
  runtime::precompile(impl_->lowering().for_gpu(), device, runtime::resolve_offline(device));
}
