#pragma once

#include "analysis/stages/stages.h"

#include <llvm/ADT/DenseMap.h>

namespace gridfold::analysis {

/// What the host holds at some point: arrays, and the values of some extents.
using Known = llvm::DenseMap<ir::Ref, Slot>;

/// A program that computes `wanted`, and takes what is known as its inputs. Its `outputs` are left to fill
/// in.
ProgramStage cut_stage(llvm::ArrayRef<ir::Ref> wanted, const Known &known, ir::Program &whole);

} // namespace gridfold::analysis
