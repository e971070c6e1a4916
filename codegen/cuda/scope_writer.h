// The order of a function's statements. Values are computed whether or not a `select` takes them, with no
// branch. A loop might never end where it is not needed, so it runs on demand, and at most once:
//
// - A loop that the results need whatever is selected runs where it stands.
// - Any other is passed over at first. Each value that reads it comes with a *wait*: the number of the first
//   loop that the value needs and that has not run, or 0. A `select` chooses between waits too.
// - If a result waits, the thread goes back to the top of the scope, and this time runs that loop.
// - A loop whose rounds wait for one outside it stops, and starts again once that one has run.
//
// So each loop is written once however it is shared, and code with no such loop has no waits.
#pragma once

#include "analysis/fusion/kernel.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include <string>

namespace gridfold::codegen {

class ScopeWriter {
public:
  using Names = llvm::DenseMap<ir::Ref, std::string>;
  /// Gives the expression for one node, from the names of its operands.
  using Spell = llvm::function_ref<std::string(ir::Ref, const Names &)>;

  explicit ScopeWriter(Spell spell) : spell_(spell) {}

  /// The statements of a whole function, which also note its fault.
  std::string write(const analysis::Code &code);
  std::string name_of(ir::Ref node) const { return names_.lookup(node); }

  /// Whether a statement so far notes an index.
  bool notes_indices() const { return notes_indices_; }

private:
  /// A function's body, or one round of a loop.
  struct Scope {
    const ir::Loop *loop = nullptr;
    /// Its loop's number. Those inside it have greater ones, and those that it reads from outside lesser.
    unsigned number = 0;
    /// The variable for its loop's wait, if that loop reads anything that may wait.
    std::string escape = {};
    llvm::DenseSet<ir::Ref> written = llvm::DenseSet<ir::Ref>();
    /// The state of its inner loops, which outlives a jump to the top.
    std::string declarations = {};
    std::string statements = {};
    bool jumps_back = false;

    std::string text() const;
  };

  /// Writes all that `roots` lack, and goes on only once they are known. If `fault` is set, it runs no loop
  /// for them, and they may be anything.
  void demand(Scope &scope, llvm::ArrayRef<ir::Ref> roots, ir::Ref fault = nullptr);
  void write_value(Scope &scope, ir::Ref node);
  void write_loop(Scope &scope, ir::Ref node, bool is_sure, ir::Ref fault);
  void write_round(Scope &round, const std::string &name);
  /// A statement that notes a fault with its index. It is empty if the fault cannot be an index's.
  std::string note_index(ir::Ref fault);
  /// An expression for the first wait among some values, which is empty if none can wait.
  std::string first_wait(llvm::ArrayRef<ir::Ref> values) const;
  std::string wait_of(ir::Ref node) const;
  std::string start_wait(const ir::Loop &loop) const;
  std::string fresh_name() { return "v" + std::to_string(named_++); }

  Spell spell_;
  Names names_;
  /// Empty for a value that never waits.
  Names waits_;
  unsigned named_ = 0;
  unsigned loops_ = 0;
  bool notes_indices_ = false;
};

} // namespace gridfold::codegen
