#pragma once

#include "ir/fault.h"
#include "ir/host_array.h"
#include "ir/node.h"

#include <llvm/ADT/DenseMap.h>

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

private:
  using Slots = llvm::SmallVector<unsigned, 3>;

  struct Cell {
    Bits bits = 0;
    Fault fault = Fault::None;
  };

  /// Computes one leaf of an Apply, Cast or Index node.
  struct Step {
    Ref node;
    Slots operands;
    unsigned result;
    Primitive operand_type = Primitive::I64;
    unsigned array = 0;
    unsigned leaf = 0;
  };

  unsigned add_cell(Bits bits = 0);
  Slots add_steps(Ref node, const llvm::DenseMap<Ref, Slots> &slots, const Environment &environment);
  Cell apply(Op op, const Step &step) const;
  Cell index(const Step &step) const;

  std::vector<Cell> cells_;
  std::vector<Step> steps_;
  std::vector<HostArray> arrays_;
  std::vector<unsigned> parameter_starts_;
  Slots results_;
};

} // namespace gridfold::ir
