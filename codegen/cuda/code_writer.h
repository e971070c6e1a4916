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

  explicit CodeWriter(const analysis::Kernel &kernel);

  Body write(const analysis::Code &code) const;

  /// What a size or a leaf is called among the arguments, and in the structs that hold its packs.
  std::string name_of(const analysis::Leaf &leaf) const;

  /// In the code that it has written so far.
  bool has_loops() const { return has_loops_; }
  bool notes_indices() const { return notes_indices_; }

private:
  std::string expression(ir::Ref node, const llvm::DenseMap<ir::Ref, std::string> &names) const;

  llvm::DenseMap<std::pair<ir::Ref, unsigned>, std::size_t> numbers_;
  mutable bool has_loops_ = false;
  mutable bool notes_indices_ = false;
};

} // namespace gridfold::codegen
