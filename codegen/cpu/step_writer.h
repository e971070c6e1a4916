// A step is two loops over its strip. The first takes whole vectors, until it runs out of them or meets a
// fault. The second takes the rest one at a time.
#pragma once

#include "codegen/cpu/lane_writer.h"

namespace gridfold::codegen::cpu {

/// Some code, and where its results go.
struct Piece {
  const analysis::Code *code;
  llvm::ArrayRef<analysis::Target> targets = {};
  /// How many of its last results go to columns, and the first of those.
  std::size_t kept = 0;
  std::size_t column = 0;
  /// Where this result of an earlier piece is negative, the piece is not needed.
  ir::Ref guard = nullptr;
};

struct StepText {
  /// All of them load before any stores.
  std::vector<Piece> pieces;
  Travel travel;
  /// If not, its strips are too short or too rare to be worth compiling vector code for.
  bool has_vectors = true;
  /// The arrays that it fetches ahead, and how many of a filter's tallies it keeps.
  std::vector<analysis::Leaf> fetched = {};
  unsigned tallies = 0;

  ir::Refs roots() const;
};

/// How many elements its first loop takes at once, or 1 if it has only the second.
int lanes_of(const StepText &step, const Processor &processor);

void write_step(Assembly &code, const StepText &step, const analysis::Kernel &kernel,
                const Processor &processor);

} // namespace gridfold::codegen::cpu
