#pragma once

#include <string>

namespace gridfold::codegen::cpu {

/// What code is compiled for.
struct Processor {
  /// Both as LLVM spells them.
  std::string name;
  std::string features;
  int vector_bytes = 16;
  /// The letter that libmvec gives such vectors in its symbols, or 0 if it has none.
  char maths_variant = 0;
  /// Whether its gather instruction beats a load for each lane.
  bool has_fast_gathers = false;

  bool gathers(unsigned bits, int lanes) const { return has_fast_gathers && bits >= 32 && lanes > 1; }
};

} // namespace gridfold::codegen::cpu
