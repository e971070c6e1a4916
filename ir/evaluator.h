#pragma once

#include "ir/fault.h"
#include "ir/host_array.h"
#include "ir/scope.h"

#include <llvm/ADT/DenseMap.h>

#include <array>
#include <vector>

namespace gridfold::ir {

/// What scalar expressions can see besides their parameters.
struct Environment {
  llvm::DenseMap<Ref, Bits> sizes;
  llvm::DenseMap<Ref, HostArray> arrays;
};

/// Evaluates scalar expressions on the host, any number of times. Tuples are flattened: each leaf has a cell.
class Evaluator {
public:
  Evaluator(llvm::ArrayRef<Ref> roots, llvm::ArrayRef<Type> parameters, const Environment &environment);

  /// Takes the leaves of all parameters, and writes the leaves of all roots. Returns the first fault among
  /// those.
  Fault operator()(llvm::ArrayRef<Bits> arguments, llvm::MutableArrayRef<Bits> results);

  /// The steps that each call takes, with a loop as one.
  std::size_t steps_per_call() const { return steps_.size(); }

private:
  using Slots = llvm::SmallVector<unsigned, 3>;

  struct Cell {
    Bits bits = 0;
    Fault fault = Fault::None;
  };

  /// Computes one leaf of an Apply, Cast or Index node, or runs a Loop.
  struct Step {
    Ref node;
    Slots operands;
    unsigned result;
    Primitive operand_type = Primitive::I64;
    /// Which of `arrays_`, or of `loops_`.
    unsigned array = 0;
    unsigned leaf = 0;
  };

  struct LoopSteps {
    /// It runs only if each of these cells has that value.
    llvm::SmallVector<std::pair<unsigned, bool>> guards;
    Slots carried;
    std::vector<Step> testing;
    unsigned condition = 0;
    std::vector<Step> stepping;
    Slots next;
  };

  using Known = llvm::DenseMap<Ref, Slots>;

  unsigned add_cell(Bits bits = 0);
  /// The steps for one scope, which may read what `slots` has.
  std::vector<Step> plan_scope(llvm::ArrayRef<Ref> roots, const Loop *scope, Known &slots,
                               const Environment &environment);
  Slots add_loop(Ref node, llvm::ArrayRef<Guard> guards, Known &slots, const Environment &environment,
                 std::vector<Step> &steps);
  Slots add_steps(Ref node, const Known &slots, const Environment &environment, std::vector<Step> &steps);
  void run_invariant_steps(std::size_t parameter_cells);
  void run(const std::vector<Step> &steps);
  void run_loop(const Step &step);
  Cell apply(Op op, const Step &step) const;
  Cell index(const Step &step) const;

  std::vector<Cell> cells_;
  std::vector<Step> steps_;
  std::vector<LoopSteps> loops_;
  /// The cells of each enclosing loop, by depth.
  std::array<Slots, max_loop_depth> carried_;
  std::vector<HostArray> arrays_;
  std::vector<unsigned> parameter_starts_;
  Slots results_;
};

} // namespace gridfold::ir
