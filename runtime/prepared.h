// All the work of a run that depends only on the program, the device and the sizes.
#pragma once

#include "analysis/fusion/fault_codes.h"
#include "analysis/fusion/kernel.h"
#include "ir/shapes.h"
#include "runtime/gpu.h"

#include <gridfold/runtime/executable.h>

#include <mutex>

namespace gridfold::runtime {

/// How to find one 8-byte kernel argument, once a run has its memory.
struct Word {
  enum class From : std::uint8_t {
    Constant,    ///< `value` itself.
    Workspace,   ///< An offset into the fault word and scratch.
    Temporaries, ///< An offset into the intermediate arrays.
    Input,       ///< The address of a leaf of input number `value`.
    HostScalar,  ///< The bits of that leaf, if the input is a scalar on the host.
    Output,      ///< The address of a leaf of output number `value`.
  };
  From from;
  std::uint64_t value;
  unsigned leaf = 0;
};

struct PreparedLaunch {
  std::shared_ptr<const LoadedKernel> kernel;
  std::vector<Word> arguments;
};

/// An output that is an input or an earlier output, which no kernel writes.
struct OutputCopy {
  Word source;
  Word target;
  std::size_t bytes;
};

/// An output that fills only part of its capacity: a count that a kernel leaves on the device, plus `extra`.
struct CountedOutput {
  std::size_t output;
  Word count;
  std::int64_t extra;
};

/// A FaultReport, which starts with the fault word, is at this offset in a workspace.
constexpr std::size_t fault_word_offset = 0;

class Prepared {
public:
  Prepared(std::shared_ptr<const analysis::Schedule> fused, const ir::Sizes &sizes, const Gpu &gpu,
           const Options &options);

  std::shared_ptr<const analysis::Schedule> schedule;
  Plan plan;
  /// One for each kernel of the plan.
  std::vector<PreparedLaunch> launches;
  std::vector<OutputCopy> copies;
  std::vector<CountedOutput> counted_outputs;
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
