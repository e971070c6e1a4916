#pragma once

#include "analysis/fusion/kernel.h"

#include <llvm/ADT/DenseMap.h>

#include <string>
#include <vector>

namespace gridfold::codegen {

/// Spells a kernel's code. That code sees `args`, and as needed `in`, `slot`, `index`, `segment`, `any`,
/// `end` and the accumulators `first` and `second`.
class CodeWriter {
public:
  struct Body {
    /// One statement for each value, and one that notes the fault.
    std::string statements;
    /// An expression for each of the code's results.
    std::vector<std::string> results;
  };

  /// Where loads find their values, if not in memory.
  struct Sources {
    /// Whether `in` has a pack of each stream.
    bool has_streams = false;
    llvm::DenseMap<const ir::Load *, std::string> operands = llvm::DenseMap<const ir::Load *, std::string>();
  };

  explicit CodeWriter(const analysis::Kernel &kernel);

  Body write(const analysis::Code &code, const Sources &sources) const;

  /// Whether a leaf is in memory, rather than only within a chain.
  bool is_argument(const analysis::Leaf &leaf) const;
  /// Whether a chain holds it for the row at hand, in a member like a scalar's.
  bool is_row_value(const analysis::Leaf &leaf) const { return llvm::is_contained(row_values_, leaf); }

  /// What a size or a leaf is called among the arguments, and in the structs that hold its packs.
  std::string name_of(const analysis::Leaf &leaf) const;

  /// In the code that it has written so far.
  bool has_loops() const { return has_loops_; }
  bool notes_indices() const { return notes_indices_; }

private:
  std::string expression(ir::Ref node, const llvm::DenseMap<ir::Ref, std::string> &names,
                         const Sources &sources) const;

  llvm::DenseMap<std::pair<ir::Ref, unsigned>, std::size_t> numbers_;
  std::size_t arguments_;
  std::vector<analysis::Leaf> row_values_;
  mutable bool has_loops_ = false;
  mutable bool notes_indices_ = false;
};

} // namespace gridfold::codegen
