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
/// One pass works out all that needs no loop, on both sides of each `select`. A loop runs only once a result
/// turns out to need it, since it might never end elsewhere.
class Evaluator {
public:
  Evaluator(llvm::ArrayRef<Ref> roots, llvm::ArrayRef<Type> parameters, const Environment &environment);

  /// Takes the leaves of all parameters, and writes the leaves of all roots. Returns the first fault among
  /// those.
  Fault operator()(llvm::ArrayRef<Bits> arguments, llvm::MutableArrayRef<Bits> results);

  /// More about the last fault that a call returned.
  const Failure &failure() const { return failure_; }

  /// The steps that each call takes, with a loop as one.
  std::size_t steps_per_call() const { return outermost_.size(); }

private:
  using Slots = llvm::SmallVector<unsigned, 3>;
  /// Positions in `steps_`, operands first.
  using Scope = std::vector<unsigned>;
  static constexpr unsigned none = ~0U;

  struct Cell {
    /// With an index out of range, that index.
    Bits bits = 0;
    Fault fault = Fault::None;
    /// False until the loops that it needs have run.
    bool is_known = true;
    /// Where its fault arose.
    std::uint8_t axis = 0;
    unsigned step = 0;
  };

  /// Computes one leaf of an Apply, Cast or Index node, or runs a Loop.
  struct Step {
    Ref node;
    Slots operands;
    Primitive operand_type = Primitive::I64;
    /// Which of `arrays_`, or of `loops_`.
    unsigned array = 0;
    unsigned leaf = 0;
    /// Whether its first operand picks one of the other two.
    bool chooses = false;
    unsigned result = 0;
  };

  struct LoopSteps {
    Slots carried;
    Scope round;
    unsigned condition = 0;
    Slots next;
    Slots results;
    bool has_started = false;
  };

  using Known = llvm::DenseMap<Ref, Slots>;

  /// Plans one scope, which may read what `slots` has.
  Scope plan_scope(llvm::ArrayRef<Ref> roots, const Loop *loop, Known &slots, const Environment &environment);
  Slots add_loop(Ref node, Known &slots, const Environment &environment, Scope &scope);
  Slots add_steps(Ref node, const Known &slots, const Environment &environment, Scope &scope);
  unsigned add_step(Step step, Scope &scope);
  unsigned add_cell(Bits bits = 0);
  Slots add_varying_cells(const Type &type);

  /// Works out all that it can with no loop.
  void start(const Scope &scope);
  void demand(unsigned slot);
  /// Each of these goes as far as it can, and returns the cell that it then waits for, if any.
  unsigned attempt(unsigned step);
  unsigned resume(const Step &step);
  /// The first that has a fault, or else the first that is not known, if any.
  unsigned obstacle(llvm::ArrayRef<unsigned> slots) const;
  Cell value_of(unsigned step) const;
  Failure failure_of(const Cell &cell) const;

  std::vector<Cell> cells_;
  /// For each cell, whether a parameter or a loop bears on it, and the step that fills it.
  std::vector<bool> varies_;
  std::vector<unsigned> makers_;
  std::vector<Step> steps_;
  Scope outermost_;
  std::vector<LoopSteps> loops_;
  /// The cells of each enclosing loop, by depth.
  std::array<Slots, max_loop_depth> carried_;
  std::vector<HostArray> arrays_;
  std::vector<Slots> parameters_;
  Slots results_;
  Failure failure_;
};

} // namespace gridfold::ir
