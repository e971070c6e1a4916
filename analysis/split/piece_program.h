// The ordinary programs that a split run is made of. One takes a piece, with its start and length as inputs.
#pragma once

#include "analysis/split/cuts.h"
#include "ir/program.h"

namespace gridfold::analysis::split {

/// What an input of such a program is.
struct Operand {
  enum class Role : std::uint8_t {
    Start,  ///< The piece's first position.
    Length, ///< Its number of positions.
    Span,   ///< That of all pieces. Only fast math needs this.
    Whole,  ///< A whole array, or a size.
    Piece,  ///< The piece of a split array, with its halo if it has one.
    Prefix, ///< A scan's value before the piece, with all leaves nested left.
    Last,   ///< The same after it, if the piece ends a block.
    Totals, ///< The totals of the blocks before it, nearest first, and then -0.
    First,  ///< Earlier totals, to combine one by one with
    Second, ///< later ones.
  };
  Role role;
  Ref node = nullptr;
  std::optional<Reach> halo = std::nullopt;
};

struct PieceProgram {
  ir::Program program;
  std::vector<Operand> operands;
  /// For each of its sizes, the scalar of the whole program that gives it. Null is the piece's length.
  Refs sizes = {};
};

struct PieceRequest {
  /// It gives each one's total over the piece: of folds, scans, counts and permutes.
  Refs totals;
  /// And then its part of each of these.
  Refs arrays;
  /// Whether a split array is in memory, and so an input. Any other is computed.
  llvm::function_ref<bool(Ref)> is_stored;
  /// How many totals a running float sum can take.
  std::int64_t depth;
};

/// All that a request computes, operands first.
std::vector<Ref> computed_for(const PieceRequest &request, const Cuts &cuts);

PieceProgram make_piece_program(const PieceRequest &request, const Cuts &cuts, bool fast_math);

/// Combines two vectors of an array's totals.
PieceProgram make_combiner(Ref array, const Cuts &cuts, bool fast_math);

} // namespace gridfold::analysis::split
