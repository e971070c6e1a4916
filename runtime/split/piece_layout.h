// How long a run's pieces are, and where it keeps its arrays. Each rank decides that for itself, before
// anything runs, and no result depends on it.
#pragma once

#include "runtime/split/compiled_split.h"
#include "runtime/split/slabs.h"

namespace gridfold::runtime::split {

struct Room {
  std::size_t bytes;
  bool is_on_gpu;
  /// The most positions that this rank has of an axis.
  std::int64_t part;
  /// The caller's bound on a piece, or 0.
  std::int64_t piece = 0;
  bool has_device_inputs = false;
  /// For a GPU that is not there.
  std::optional<DeviceProfile> profile = std::nullopt;
};

/// The executable's limit, or else most of a share of what is free.
std::size_t room_for(const Executable &executable, int sharers);

struct PieceLayout {
  /// Whether split arrays stay on the device between passes.
  bool is_resident = false;
  /// Each is a power of two.
  std::map<const Pass *, std::int64_t> lengths = {};
  /// What the whole arrays take.
  std::size_t whole_bytes = 0;
};

/// Throws if no pieces fit.
PieceLayout lay_out_pieces(const CompiledSplit &compiled, const ir::Shapes &shapes, const Room &room);

/// The pieces of a rank's part, in rising order.
std::vector<Range> pieces_of(const Pass &pass, const Range &part, std::int64_t extent, std::int64_t longest);

/// What is known before a run of the arrays of a splitting. An extent that only a run can tell counts as 1.
class Measures {
public:
  Measures(const CompiledSplit &compiled, const ir::Shapes &shapes);

  std::size_t bytes(ir::Ref array) const;
  /// At one position of a split array.
  std::size_t bytes_each(ir::Ref array) const;
  /// Of what one piece gives to a fold, a scan, a count or a permute.
  std::size_t total_bytes(ir::Ref array) const;
  /// A counted extent gives its capacity.
  std::int64_t extent(ir::Ref scalar) const;
  const analysis::split::Cuts &cuts() const { return cuts_; }

private:
  Shape shape_of(ir::Ref array) const;

  const ir::Shapes &shapes_;
  analysis::split::Cuts cuts_;
  std::int64_t size_ = 0;
};

} // namespace gridfold::runtime::split
