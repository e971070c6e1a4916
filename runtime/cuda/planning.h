#pragma once

#include "analysis/device/occupancy.h"
#include "analysis/fusion/lifetimes.h"
#include "analysis/launch/planner.h"
#include "analysis/skeletons/catalogue.h"
#include "codegen/cuda/nvrtc.h"
#include "runtime/lowering.h"
#include "runtime/plan_figures.h"

#include <gridfold/analysis/tuning.h>
#include <gridfold/runtime/executable.h>

namespace gridfold::runtime {

/// Compiles a kernel, and says who answers occupancy questions about it.
using Resolve =
    std::function<std::shared_ptr<const analysis::OccupancySource>(const codegen::CompileRequest &)>;

/// `traits` are those of an instance.
codegen::CompileRequest request_for(const analysis::Schedule &schedule, const analysis::Kernel &kernel,
                                    const KernelTraits &traits, int items, const DeviceProfile &device);

/// The kernels that run at these sizes, for a program that is not staged.
std::shared_ptr<const analysis::Schedule> schedule_for(Lowering &lowering, const ir::Sizes &sizes,
                                                       const DeviceProfile &device);

struct PlannedKernel {
  KernelPlan plan;
  /// What `resolve` gave for the variant that the policy chose.
  std::shared_ptr<const analysis::OccupancySource> variant;
  std::int64_t tiles = 0;
  /// Not empty if it is to be autotuned, and has not been yet.
  std::string winner_key = {};
};

/// A plan, with what a run needs beside it.
struct PlannedSchedule {
  Plan plan;
  analysis::Temporaries temporaries;
  std::vector<PlannedKernel> kernels;
};

/// Plans a schedule's kernels one by one, on any threads. It refers to its arguments, which must outlive it.
class SchedulePlanner {
public:
  SchedulePlanner(const analysis::Schedule &schedule, const analysis::ShapeOf &shape_of,
                  const DeviceProfile &device, const Options &options);

  const Policy &policy(std::size_t kernel) const { return *policies_[kernel]; }
  analysis::Layouts layouts(std::size_t kernel) const;
  codegen::CompileRequest request(std::size_t kernel, const analysis::Instance &instance, int items) const;
  /// It refers to the last two.
  analysis::KernelPlanner model(std::size_t kernel, const analysis::Layouts &layouts,
                                const Resolve &resolve) const;

  /// By the kernel's own policy.
  PlannedKernel plan(std::size_t kernel, const analysis::Layouts &layouts, const Resolve &resolve) const;
  PlannedKernel plan(std::size_t kernel, const analysis::Layouts &layouts, const Resolve &resolve,
                     const Policy &policy) const;

  PlannedSchedule join(std::vector<PlannedKernel> kernels) const;

private:
  const analysis::Schedule &schedule_;
  const analysis::ShapeOf &shape_of_;
  const DeviceProfile &device_;
  const Options &options_;
  std::vector<const Policy *> policies_;
};

/// As a plan gives it.
std::string autotuned_reason(const Tuning::Winner &winner);

/// Plans and compiles the kernels in parallel. A profile and a live device differ only in `resolve`.
PlannedSchedule plan_schedule(const analysis::Schedule &schedule, const analysis::ShapeOf &shape_of,
                              const DeviceProfile &device, const Options &options, const Resolve &resolve);

/// For a profile.
Resolve resolve_offline(const DeviceProfile &device);

} // namespace gridfold::runtime
