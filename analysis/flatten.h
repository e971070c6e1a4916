#pragma once

#include "analysis/kernel.h"
#include "ir/fault.h"

#include <llvm/ADT/DenseMap.h>

namespace gridfold::analysis {

/// One primitive of a value, and the `u32` that says whether a fault spoiled it. A null fault never does.
struct Term {
  Ref value;
  Ref fault = nullptr;
};

/// A value, leaf by leaf.
using Terms = llvm::SmallVector<Term, 2>;

/// Turns the program's scalar functions into kernel code, simplifying as it goes.
class Flattener {
public:
  /// `domain` is the array whose position the code receives.
  Flattener(Schedule &schedule, Ref domain) : schedule_(schedule), domain_(domain) {}

  /// Evaluates a function or a seed of the array operation `owner`, which its faults will name.
  Terms call(Ref owner, Ref body, llvm::ArrayRef<Terms> arguments);

  /// Says that the kernel holds the value of a rank-0 array, so that indexing it needs no load.
  void provide(Ref array, Terms value) { provided_[array] = std::move(value); }

  Ref position();
  Terms accumulator(Side side, const Type &type);
  Terms load(Ref array, Ref offset, bool guarded = false);
  /// The indices of `array` at a row-major offset.
  llvm::SmallVector<Terms> indices_at(Ref array, Ref offset);
  /// The value of an extent, which the host has checked.
  Ref extent(Ref array, std::size_t axis);
  Code code(llvm::ArrayRef<Term> results);

private:
  Ref make(ir::Kind kind);
  Ref apply(Op op, Refs operands) { return make(ir::Apply{op, std::move(operands)}); }
  Ref no_fault();
  Ref first_fault(Ref earlier, Ref later);
  Ref choose_fault(Ref condition, Ref taken, Ref otherwise);
  Ref fault_unless(Ref is_fine, Ref owner, ir::Fault fault);

  Terms flatten(Ref owner, Ref node, const llvm::DenseMap<Ref, Terms> &done, llvm::ArrayRef<Terms> arguments);
  Term select(Term condition, Term taken, Term otherwise);
  Term compute(Ref owner, Op op, llvm::ArrayRef<Term> operands);
  Terms index(Ref owner, Ref array, llvm::ArrayRef<Term> indices);

  Schedule &schedule_;
  Ref domain_;
  llvm::DenseMap<Ref, Terms> provided_;
};

} // namespace gridfold::analysis
