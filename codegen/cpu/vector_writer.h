// Code for a vector of elements. It reports nothing, and leaves whatever goes wrong to the ElementWriter. A
// loop goes round until it has ended in every lane, and a lane where it has ended keeps its state.
#pragma once

#include "codegen/cpu/lane_writer.h"

namespace gridfold::codegen::cpu {

/// Whether every element needs all the loops of some code, and those gain by vectors.
bool suits_vectors(const analysis::Code &code);

class VectorWriter {
public:
  /// The code goes to `escape` if a loop has a fault, or may be one that a fault keeps from ending.
  VectorWriter(Assembly &code, LaneWriter &lanes, std::string escape = {})
      : code_(code), lanes_(lanes), escape_(std::move(escape)) {}

  /// Takes this for a node, in place of working it out.
  void assume(ir::Ref node, const Register &value) { top_.cells[node] = {{Lanes::Form::Varying, value}}; }
  void write(llvm::ArrayRef<ir::Ref> roots) { demand(top_, roots); }
  Lanes value(ir::Ref node) const { return cell_of(top_, node)[0]; }

private:
  using Cell = llvm::SmallVector<Lanes, 1>;

  /// The elements' code, or one round of a loop.
  struct Scope {
    const Scope *outer = nullptr;
    const ir::Loop *loop = nullptr;
    /// The lanes that are in it, unless all are.
    std::optional<Register> active = {};
    Cell state = {};
    llvm::DenseMap<ir::Ref, Cell> cells = llvm::DenseMap<ir::Ref, Cell>();
  };

  static const Cell &cell_of(const Scope &scope, ir::Ref node);
  Register spread(const Scope &scope, ir::Ref node) { return lanes_.spread(cell_of(scope, node)[0]); }
  Register where_active(const Scope &scope, const Register &mask);
  void demand(Scope &scope, llvm::ArrayRef<ir::Ref> roots);
  void escape_at_fault(const Scope &scope, ir::Ref state);
  void spend_round();
  Cell write_loop(const Scope &scope, const ir::Loop &loop);

  Assembly &code_;
  LaneWriter &lanes_;
  std::string escape_;
  Scope top_;
  /// The variable for the rounds that the vector's loops may still take.
  std::optional<Register> budget_;
};

} // namespace gridfold::codegen::cpu
