// The steps that keep parts of a tree in registers. frame.h says what each does.
#pragma once

#include "codegen/cpu/lane_writer.h"

namespace gridfold::codegen::cpu {

/// Whether some code has no fault and no loop, so that it is harmless on any operands.
bool is_harmless(const analysis::Code &code);

/// The kernel's operator must be harmless, and for a bundle its operands' code too.
struct TreeWriter {
  Assembly &code;
  const analysis::Kernel &kernel;
  const Processor &processor;
  const analysis::Operator &op;
  int lanes;

  void write_leap() const;
  void write_bundle(const analysis::Code &element, const Travel &travel) const;
  void write_between(bool is_seeded) const;
};

/// A step on one column of floats. It takes the block at `first`, and leaves at `result` its running sums,
/// each of which is the tree's total. The `count` nodes before the block start at `second`, and there may be
/// none. The block's own total goes in the slot after them.
void write_running_sums(Assembly &code, Primitive type);

} // namespace gridfold::codegen::cpu
