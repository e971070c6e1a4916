#pragma once

#include "analysis/fusion/kernel.h"
#include "analysis/stages/carried_updates.h"
#include "runtime/binding.h"
#include "support/memo.h"

#include <gridfold/runtime/executable.h>

namespace gridfold::runtime {

/// How many sets of sizes an Executable keeps warm.
constexpr std::size_t remembered_sizes = 64;

class Lowering;

/// A program that is split into stages, and each of those fused.
struct Staged {
  analysis::Staging staging;
  std::vector<std::shared_ptr<Lowering>> stages;
  std::vector<analysis::CarriedUpdate> updates = {};
  /// As `has_fixed_layout` says.
  bool is_fixed = false;
};

/// A program on its way to kernels. Those are the same for every back end, but that the CPU's add a permute's
/// floats by themselves. Each step waits until it is wanted, since the interpreter needs none of them.
/// Threads share it.
class Lowering {
public:
  /// A stage comes with its schedule.
  Lowering(Program program, Options options, std::shared_ptr<const analysis::Schedule> schedule = nullptr);

  const Program &program() const { return program_; }
  /// What the program means: each foreign call is its fallback, and its chains are shortened.
  const ir::Program &source() const { return *source_; }
  const std::shared_ptr<const ir::Program> &shared_source() const { return source_; }
  const Options &options() const { return options_; }
  /// Null unless this is the stage of a foreign call, which has no kernels.
  const ir::ForeignArray *callback() const { return analysis::foreign_call_of(*source_); }

  /// Throws if the program, as written, breaks a rule of shapes at these sizes.
  std::shared_ptr<const Signature> signature(const ir::Sizes &sizes);

  bool is_staged() const { return is_staged_; }
  /// Null unless it is staged.
  std::shared_ptr<const Staged> staged();

  /// Only for a program that is not staged.
  std::shared_ptr<const analysis::Schedule> schedule();

  /// Itself, unless it is for the CPU.
  Lowering &for_gpu();

private:
  Program program_;
  Options options_;
  std::shared_ptr<const ir::Program> source_;
  /// What is staged and fused: the same, but with the foreign calls that the options have code for.
  std::shared_ptr<const ir::Program> linked_;
  bool is_staged_;
  std::mutex mutex_;
  std::shared_ptr<const Staged> staged_;
  std::shared_ptr<const analysis::Schedule> schedule_;
  std::unique_ptr<Lowering> for_gpu_;
  Memo<ir::Sizes, const Signature> signatures_{remembered_sizes};
};

/// The policy of each kernel of these schedules, in order. A pass that has none of its own takes its chain's.
/// Throws if one is given for a kernel that is not there.
std::vector<const Policy *> policies_of(llvm::ArrayRef<const analysis::Schedule *> schedules,
                                        const Options &options);

} // namespace gridfold::runtime
