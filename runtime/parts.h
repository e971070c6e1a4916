// What a program will launch, before it runs: one list of kernels, or one for each stage at its likely sizes.
#pragma once

#include "analysis/fusion/shape_of.h"
#include "runtime/lowering.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLFunctionalExtras.h>

namespace gridfold::runtime {

/// The program itself, or one of its stages.
struct Part {
  Lowering *lowering;
  std::shared_ptr<const analysis::Schedule> schedule;
  analysis::Occasion when = {};
  /// If sizes were given.
  std::optional<ir::Shapes> shapes = std::nullopt;
  /// The arrays whose shapes rest on a guess.
  llvm::DenseSet<ir::Ref> guessed = llvm::DenseSet<ir::Ref>();

  bool is_too_large(ir::Ref array) const;
  /// A stage with an array beyond the limit would fail if it were reached, and it need not be. Its kernels
  /// are planned for a smaller one, so that each keeps its place.
  analysis::ShapeOf shape_of() const;
};

/// Guesses the sizes that only a run can tell.
std::vector<Part> parts_of(Lowering &whole, const std::optional<ir::Sizes> &sizes);

/// Adds each part's plan to `whole`, which has no kernels yet, and marks the figures that are guesses.
Plan join_plans(Plan whole, const std::vector<Part> &parts, llvm::function_ref<Plan(const Part &)> plan_part);

} // namespace gridfold::runtime
