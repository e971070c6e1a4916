#pragma once

#include "ir/program.h"

#include <llvm/ADT/DenseMap.h>

namespace gridfold::analysis {

/// Extents that are spelled differently, but that a map takes together. Binding has checked that they agree.
class EqualExtents {
public:
  explicit EqualExtents(const ir::Program &program);

  /// The one that stands for all that are equal to it.
  ir::Ref leader_of(ir::Ref extent) const;
  bool are_equal(llvm::ArrayRef<ir::Ref> a, llvm::ArrayRef<ir::Ref> b) const;

private:
  llvm::DenseMap<ir::Ref, ir::Ref> leaders_;
};

} // namespace gridfold::analysis
