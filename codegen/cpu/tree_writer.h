// The steps that keep parts of a tree, or squares of a matrix, in registers. frame.h says what the simpler
// do.
#pragma once

#include "codegen/cpu/lane_writer.h"

namespace gridfold::codegen::cpu {

/// Whether some code has no fault and no loop, so that it is harmless on any operands.
bool is_harmless(const analysis::Code &code);

/// The kernel's operator must be harmless, and so must any other code that a step holds.
struct TreeWriter {
  Assembly &code;
  const analysis::Kernel &kernel;
  const Processor &processor;
  const analysis::Operator &op;
  int lanes;

  /// Whether some code is harmless, and so short that `leap` copies of it are quick to compile.
  bool can_unroll(const analysis::Code &element, const analysis::Writes &writes, const Travel &travel) const;

  void write_leap() const;
  /// result[i] = the total of `leap` operands. A fold also writes for those, and a scan keeps them from
  /// `first` on. It goes through parts of its results in turn, which are `second` long: a multiple of
  /// `tree_lanes`.
  void write_sheaf(const analysis::Combining &body, const Travel &travel) const;
  void write_band(const analysis::Code &element, Travel travel) const;
  void write_bundle(const analysis::Code &element, const Travel &travel) const;
  /// result[i] = the total from edges[i] up to edges[i + 1], after any seed, which is at `first`. The levels
  /// count from the Frame's position. Edges and results have room for a whole number of vectors.
  void write_between(bool is_seeded) const;
  /// For a map, which needs no operator. Its rows lie along the tile's other axis.
  void write_box(const analysis::Writes &each, const Travel &travel) const;

  // The rest are for scans.

  /// A step on one column of floats. It takes the block at `first`, and leaves at `result` its running sums,
  /// each of which is the tree's total. The `count` nodes before the block start at `second`, and there may
  /// be none. The block's own total goes in the slot after them.
  void write_running_sums(Primitive type) const;
  /// For one float sum, whose operands start at `first` and at the edge of a chunk, just after the value
  /// before them. It works out the running sums and writes, from the Frame's levels and its nodes, which
  /// start at `second`. For the last block it only leaves the running sums, and the one before, in the
  /// operands' slots.
  void write_accrue(const analysis::Writes &each, const Travel &travel) const;
  /// For float sums. It goes `leap` elements along row i and writes, from the running value first[i] on to
  /// second[i]. Their total goes to result[i], which the Frame's nodes come just before. The count is at
  /// least `line_lanes`, and unless it is a multiple of that, some rows are done twice.
  void write_rake(const analysis::ScanBody &body, const Travel &travel) const;
};

} // namespace gridfold::codegen::cpu
