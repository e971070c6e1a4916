#pragma once

#include "analysis/split/splitting.h"
#include "runtime/compilation.h"
#include "support/access.h"

namespace gridfold::runtime::split {

using analysis::Slot;
using analysis::split::Cut;
using analysis::split::Operand;
using analysis::split::Pass;
using analysis::split::Phase;
using analysis::split::Step;
using analysis::split::Task;

/// A program's splitting, with each of its programs on the back end. Threads share it.
struct CompiledSplit {
  analysis::split::Splitting splitting;
  std::vector<Executable> executables;
  /// Those that may run on the interpreter instead, which is quicker for a few elements.
  std::map<std::size_t, Executable> interpreted;
  /// Of all that ranks must have in common.
  std::string digest;
  /// Pieces start at multiples of this, so that none starts inside a run of products that fast math adds in
  /// turn.
  std::int64_t grain = 1;
};

inline Compilation &compilation_of(const Executable &executable) { return *detail::Access::impl(executable); }

std::shared_ptr<const CompiledSplit> compiled_split(const Executable &executable, const std::string &size,
                                                    bool has_one_rank);

/// Throws unless the sizes that are split together have one value.
void check_merged_sizes(const CompiledSplit &compiled, const ir::Sizes &sizes);

} // namespace gridfold::runtime::split
