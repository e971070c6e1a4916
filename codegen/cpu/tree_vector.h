// What the steps that keep a tree in registers are made of.
#pragma once

#include "codegen/cpu/tree_writer.h"

namespace gridfold::codegen::cpu {

/// An accumulator in each lane.
using Totals = llvm::SmallVector<Register, 4>;

/// One vector of a step's results.
class TreeVector {
public:
  TreeVector(const TreeWriter &tree, const Travel &travel, const Register &element)
      : code_(tree.code), processor_(tree.processor), op_(tree.op), travel_(travel),
        lanes_(code_, tree.kernel, tree.processor, travel_, tree.lanes, element) {}

  TreeVector(const TreeVector &) = delete;
  TreeVector &operator=(const TreeVector &) = delete;

  LaneWriter &lanes() { return lanes_; }

  Totals for_leaves(llvm::function_ref<Register(std::size_t, Primitive)> each) const;

  /// Gives the results of `source`, and does the writes. Both may use two accumulators.
  Totals evaluate(const analysis::Code &source, const Totals &first = {}, const Totals &second = {},
                  const analysis::Writes &writes = {});
  Lanes value_of(ir::Ref node);

  Totals combine(const Totals &first, const Totals &second) { return evaluate(op_.combine, first, second); }
  Totals select(const Register &mask, const Totals &taken, const Totals &otherwise) const;
  /// Combines the two where both are there, and otherwise takes the one that is.
  Totals join(const Register &has_first, const Totals &first, const Register &has_second,
              const Totals &second);

  /// The strip's elements have so many slots each, from `slot` on.
  Totals load(const Register &slot, int spacing = 1);
  void store(const Totals &totals, const Register &slot);
  void keep(const Totals &totals) { store(totals, code_.result); }
  Totals gather(const Register &slots);

  /// The nodes that it need not work out.
  std::vector<std::pair<ir::Ref, Register>> known;

private:
  Assembly &code_;
  const Processor &processor_;
  const analysis::Operator &op_;
  Travel travel_;
  LaneWriter lanes_;
};

/// The next `leap` operands along some rows, with a row in each lane.
class RowOperands {
public:
  /// The rows start with number `first` of the strip, and it goes along them in that direction.
  RowOperands(const TreeWriter &tree, const analysis::Code &element, const Travel &travel, Register first,
              int direction);

  Travel travel_at(int distance) const;
  /// It also does some writes.
  Totals at(int distance, const analysis::Writes &writes = {}) const;
  /// Whether it transposes any load in registers.
  bool has_squares() const { return !squares_.empty(); }

private:
  void fetch_next(llvm::ArrayRef<const ir::Load *> loads) const;

  const TreeWriter &tree_;
  const analysis::Code &element_;
  const Travel &travel_;
  Register first_;
  int direction_;
  /// The loads that were done for all the operands at once.
  std::vector<std::pair<ir::Ref, std::vector<Register>>> squares_;
};

/// Writes a loop over the strip. `body` gets the number of a vector's first element.
void for_vectors(Assembly &code, int lanes, llvm::function_ref<void(const Register &)> body);
/// The same, but the last vector may do some rows again, so that it ends with the strip.
void for_rows(Assembly &code, int lanes, llvm::function_ref<void(const Register &)> body);

} // namespace gridfold::codegen::cpu
