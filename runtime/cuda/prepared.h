// A program at some sizes on a GPU: its plan, its loaded kernels and their scratch.
#pragma once

#include "analysis/fusion/fault_codes.h"
#include "analysis/fusion/in_place.h"
#include "ir/shapes.h"
#include "runtime/argument_map.h"
#include "runtime/backend.h"
#include "runtime/cuda/gpu.h"
#include "runtime/cuda/graph.h"
#include "runtime/cuda/planning.h"

#include <mutex>

namespace gridfold::runtime {

struct PreparedLaunch {
  std::shared_ptr<const LoadedKernel> kernel;
  std::vector<Word> arguments;
  /// If it only copies: what, by the numbers of its arguments.
  std::vector<analysis::LeafCopy> copies = {};

  /// Whether it would copy everything onto itself. `values` has one for each argument.
  template <class Value> bool is_idle(const Value *values) const {
    return !copies.empty() && llvm::all_of(copies, [&](const analysis::LeafCopy &copy) {
      return values[copy.source] == values[copy.target];
    });
  }
};

/// Which of a kernel's arguments points at the FaultReport.
constexpr std::size_t fault_argument = 3;

/// From GRIDFOLD_SYNC.
bool waits_for_each_kernel();

/// A FaultReport, which starts with the fault word, is at this offset in a workspace.
constexpr std::size_t fault_word_offset = 0;

/// Called as a run is enqueued: with i just before kernel i, if that has any work, and with the count of
/// kernels after the last.
using Milestone = std::function<void(std::size_t)>;

class CudaPrepared;

/// Other kernels for a single launch, which are timed. It ends when that has been enqueued.
class Trial {
public:
  virtual ~Trial() = default;
  virtual const std::shared_ptr<CudaPrepared> &prepared() const = 0;
  /// As a Milestone.
  virtual void mark(std::size_t kernel) = 0;
};

/// How a CudaPrepared gives way to a faster one of the same program and sizes. They give the same bits and
/// have the same fault codes, so a run may change over between any two launches. Threads share
/// it. Each of the first three gives the one that takes over, or null if there is none yet.
class Succession {
public:
  virtual ~Succession() = default;

  /// It waits for nothing. The queue must not be in capture, and its context must be current.
  virtual std::shared_ptr<CudaPrepared> poll(const Queue &queue) = 0;
  /// For a launch that a graph will freeze. It may compile, but learns nothing from the device.
  virtual std::shared_ptr<CudaPrepared> insist() = 0;
  /// Compiles and loads all that later runs may want.
  virtual std::shared_ptr<CudaPrepared> finish() { return insist(); }

  /// Whether the next launch must insist.
  virtual bool is_overdrawn() const { return false; }
  /// Before each launch outside a capture. Null lets it go ahead as it is.
  virtual std::unique_ptr<Trial> begin_launch(const Queue &queue) = 0;
};

class CudaPrepared final : public Prepared {
public:
  CudaPrepared(std::shared_ptr<const analysis::Schedule> fused, const ir::Sizes &sizes,
               PlannedSchedule whole);
  /// Plans and compiles it, and has no succession.
  CudaPrepared(const std::shared_ptr<const analysis::Schedule> &fused, const ir::Sizes &sizes, const Gpu &gpu,
               const Options &options);
  /// With no launches yet. `lay_out_graph` adds them.
  explicit CudaPrepared(const Staged &staged);

  /// Null for a staged program, which has `stages` instead.
  std::shared_ptr<const analysis::Schedule> schedule;
  /// Null for a stage that these sizes never reach.
  std::vector<std::shared_ptr<const CudaPrepared>> stages;
  ArgumentMap argument_map;
  /// One for each kernel of the plan.
  std::vector<PreparedLaunch> launches;
  /// Null unless the device decides between them.
  std::unique_ptr<GraphPool> graphs;
  /// From GRIDFOLD_SYNC: wait and look for a fault after each kernel.
  bool checks_each_launch = false;
  std::size_t workspace_bytes = 0;
  /// Null if its kernels are final.
  std::unique_ptr<Succession> succession;
  /// That of the one that will take over, if it may be another.
  std::shared_ptr<const analysis::Schedule> later_schedule;

  const Plan &finish() override;

  const ir::Program &program() const { return schedule ? schedule->program : whole_; }
  bool can_fault() const;
  std::string describe(const analysis::FaultReport &report) const;
  /// Whether an output may have the memory of an input of its type and shape.
  bool can_overwrite(std::size_t input, std::size_t output) const {
    return schedule && analysis::can_overwrite(*schedule, input, output) &&
           (!later_schedule || analysis::can_overwrite(*later_schedule, input, output));
  }

  /// A workspace with a clear fault word and valid scratch. Kernels leave their scratch ready for the next
  /// launch, so one that was last used on the same stream serves again with no work on the device.
  std::unique_ptr<Allocation> take_workspace(const GpuStream &stream);
  void return_workspace(std::unique_ptr<Allocation> workspace);
  /// Keeps no workspaces from here on, since another has taken over.
  void retire();

private:
  /// A staged program has a second report, as control.cuh says.
  std::size_t fault_bytes() const {
    return can_fault() ? fault_word_offset + ((schedule ? 1 : 2) * sizeof(analysis::FaultReport)) : 0;
  }

  ir::Program whole_;
  ir::Sizes sizes_;
  std::mutex mutex_;
  std::atomic<bool> is_retired_ = false;
  std::vector<std::unique_ptr<Allocation>> idle_;
};

} // namespace gridfold::runtime
