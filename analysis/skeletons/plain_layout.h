// The geometry of the plain fold and scan. The planner and the kernels both compile this file.
#pragma once

namespace gridfold::layout {

/// A thread takes a piece of a row: 2 to this power of positions.
constexpr int piece_height = 8;
constexpr int piece_size = 1 << piece_height;

/// A row has fewer positions than 2 to this power.
constexpr int plain_row_height = 31;

/// The nodes that a thread keeps in local memory: a scan those before its position, and a fold its piece's.
constexpr int kept_nodes(bool scans) { return (scans ? plain_row_height : piece_height) + 1; }

} // namespace gridfold::layout
