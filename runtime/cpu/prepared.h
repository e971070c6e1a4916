// Planning and compiling for the CPU.
#pragma once

#include "runtime/argument_map.h"
#include "runtime/backend.h"
#include "runtime/cpu/worker.h"

namespace gridfold::runtime::cpu {

struct CpuPrepared final : Prepared {
  /// For a program that is not staged.
  CpuPrepared(Lowering &lowering, const ir::Sizes &values, const Team &threads);

  std::shared_ptr<const analysis::Schedule> schedule;
  ir::Sizes sizes;
  Team team;
  std::vector<Compiled> kernels;
  ArgumentMap argument_map;
};

/// It compiles the kernels too.
Plan plan_stages(Lowering &lowering, const ir::Sizes &sizes, const Team &team);

/// All kernels as one module, in LLVM's IR or in assembly. With no sizes, they are those for large inputs.
std::string list_kernels(Lowering &lowering, const std::optional<ir::Sizes> &sizes, Stage stage);

} // namespace gridfold::runtime::cpu
