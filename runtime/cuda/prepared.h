// A program at some sizes on a GPU: its plan, its loaded kernels and their scratch.
#pragma once

#include "analysis/fusion/fault_codes.h"
#include "analysis/fusion/kernel.h"
#include "ir/shapes.h"
#include "runtime/argument_map.h"
#include "runtime/backend.h"
#include "runtime/cuda/gpu.h"

#include <mutex>

namespace gridfold::runtime {

struct PreparedLaunch {
  std::shared_ptr<const LoadedKernel> kernel;
  std::vector<Word> arguments;
};

/// A FaultReport, which starts with the fault word, is at this offset in a workspace.
constexpr std::size_t fault_word_offset = 0;

class CudaPrepared final : public Prepared {
public:
  CudaPrepared(std::shared_ptr<const analysis::Schedule> fused, const ir::Sizes &sizes, const Gpu &gpu,
               const Options &options);

  std::shared_ptr<const analysis::Schedule> schedule;
  ArgumentMap argument_map;
  /// One for each kernel of the plan.
  std::vector<PreparedLaunch> launches;
  /// From GRIDFOLD_SYNC: wait and look for a fault after each kernel.
  bool checks_each_launch;
  std::size_t workspace_bytes = 0;

  bool can_fault() const { return !schedule->faults.empty(); }
  std::string describe(const analysis::FaultReport &report) const {
    return describe_fault(*schedule, report, sizes_);
  }

  /// A workspace with a clear fault word and valid scratch. Kernels leave their scratch ready for the next
  /// launch, so one that was last used on the same stream serves again with no work on the device.
  std::unique_ptr<Allocation> take_workspace(const GpuStream &stream);
  void return_workspace(std::unique_ptr<Allocation> workspace);

private:
  std::size_t fault_bytes() const {
    return can_fault() ? fault_word_offset + sizeof(analysis::FaultReport) : 0;
  }

  ir::Sizes sizes_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Allocation>> idle_;
};

} // namespace gridfold::runtime
