// A scan over one piece, with the bits that the whole scan has there. The piece is a block of the tree, or
// what is left of one at the end, so its own scan takes the same blocks. Only what came before must be added:
//
//   a float sum   nests right, so it adds the totals of the earlier blocks to its own value, nearest first.
//   an exact leaf combines the prefix with its own value.
//   any other     nests left, so the prefix belongs innermost. The operator takes it in where the scan first
//                 joins two blocks of different heights, which is where a value starts from the piece's edge.
#pragma once

#include "ir/module.h"

namespace gridfold::analysis::split {

struct ScanPiece {
  /// Inclusive or exclusive, over the piece's elements.
  ir::Scan scan;
  ir::Ref start;
  /// That of the whole axis.
  ir::Ref extent;
};

enum class Carry : std::uint8_t { Prefix, Last, Totals };

/// The tree's total of the piece.
ir::Ref scan_total(ir::Module &module, const ScanPiece &piece);

/// `carry` makes an input. A float sum takes `depth` totals.
ir::Ref continue_scan(ir::Module &module, const ScanPiece &piece, std::int64_t depth,
                      llvm::function_ref<ir::Ref(Carry, const ir::Refs &extents)> carry);

/// The offsets of what a piece has of each segment.
ir::Ref offsets_within(ir::Module &module, ir::Ref offsets, ir::Ref start, ir::Ref length);

/// The parameters of a Generate.
ir::Refs coordinates_of(ir::Module &module, std::size_t rank);

} // namespace gridfold::analysis::split
