// Code for one element, which may have loops, and which reports its faults. A loop runs only where it is
// needed, by the *waits* that codegen/cuda/scope_writer.h describes.
#pragma once

#include "codegen/cpu/lane_writer.h"

#include <deque>

namespace gridfold::codegen::cpu {

class ElementWriter {
public:
  /// `lanes` must have one lane.
  ElementWriter(Assembly &code, LaneWriter &lanes);

  /// Reports the code's fault if it has one, and works out its results. Where `guard` is there and negative,
  /// it reports nothing and runs no loop.
  void write(const analysis::Code &code, ir::Ref guard);
  Lanes value(ir::Ref node) const { return cell_of(scopes_.front(), node).leaves[0]; }

  /// Writes the start of each scope, where no code leads.
  void finish();

private:
  using Maybe = std::optional<Register>;

  struct Cell {
    llvm::SmallVector<Lanes, 1> leaves = {};
    /// Empty for a value that never waits.
    Maybe wait = {};
  };

  /// The element's code, or one round of a loop. Loops at one depth share nodes, so each has its own cells.
  struct Scope {
    const Scope *outer;
    const ir::Loop *loop;
    /// Its loop's. Those inside it have greater ones, and those that it reads from outside lesser.
    unsigned number;
    /// It starts at the first block, and goes back to the second to run the loop in the variable `wanted`.
    std::string start;
    std::string again;
    Register wanted;
    bool jumps_back = false;
    /// The variables for the waits of its own loops, with their numbers.
    std::vector<std::pair<Register, unsigned>> inner = {};
    /// Its loop's state, the block after that loop, and its wait's variable if it reads anything that may
    /// wait.
    std::vector<Lanes> state = {};
    std::string stop = {};
    Maybe escape = {};
    llvm::DenseMap<ir::Ref, Cell> cells = llvm::DenseMap<ir::Ref, Cell>();
  };

  static const Cell &cell_of(const Scope &scope, ir::Ref node);
  static const Register &value(const Scope &scope, ir::Ref node) {
    return cell_of(scope, node).leaves[0].value;
  }
  Scope &add_scope(const Scope *outer, const ir::Loop *loop);
  void enter(const Scope &scope);

  /// Writes all that `roots` lack, and goes on only once they are known. Where it is `excused` it runs no
  /// loop for them, and they may be anything.
  void demand(Scope &scope, llvm::ArrayRef<ir::Ref> roots, const Maybe &excused);
  /// Demands a fault and reports it, and returns whether what follows is excused.
  Maybe settle(Scope &scope, ir::Ref fault, const Maybe &excused);
  void report(const Scope &scope, ir::Ref fault, const Register &is_raised);
  Cell write_value(const Scope &scope, ir::Ref node);
  Cell write_loop(Scope &scope, ir::Ref node, bool is_sure, const Maybe &excused);
  void write_round(Scope &round, llvm::ArrayRef<Register> variables);
  void give_up_after_fault(const std::string &stop);

  Maybe first_of(const Maybe &earlier, const Maybe &later);
  Maybe first_wait(const Scope &scope, llvm::ArrayRef<ir::Ref> nodes);
  Register or_zero(const Maybe &wait);
  Register unless(const Register &condition, const Maybe &excused);

  Assembly &code_;
  LaneWriter &lanes_;
  std::deque<Scope> scopes_;
};

} // namespace gridfold::codegen::cpu
