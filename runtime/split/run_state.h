// What the steps of one rank's split run have in common.
#pragma once

#include "runtime/split/piece_layout.h"
#include "runtime/split/share.h"
#include "runtime/split/spill.h"
#include "runtime/split/totals.h"

namespace gridfold::runtime::split {

/// What a slot holds.
struct Holding {
  std::optional<Array> whole = std::nullopt;
  std::shared_ptr<const Share> share = nullptr;
  std::shared_ptr<Totals> tree = nullptr;
  /// For the size or a count: how an axis of that extent is shared, by the constant that it has more.
  std::map<std::int64_t, Bounds> bounds = {};
};

/// Where a rank's part of a split array is written: memory, a spill, or else the function of a sink.
struct Outlet {
  unsigned axis;
  std::optional<Array> memory = std::nullopt;
  std::shared_ptr<Spill> spill = nullptr;
  const Sink *sink = nullptr;
  /// For a sink: where the part starts in the whole array, and a bound on that one's extent.
  std::int64_t first = 0;
  std::int64_t bound = 0;

  /// `place` counts from the start of the part.
  void put(const Array &slab, std::int64_t place, const std::optional<Stream> &stream) const;
  /// What has been put, unless that went to a sink.
  std::optional<Source> source(const Type &type, const Shape &shape) const;
};

/// Throws unless a sink's array, if it has one, can take a part of this type and shape.
void check_sink(const Sink &sink, const std::string &output, const Type &type, const Shape &shape);

struct RunState {
  RunState(const CompiledSplit &split, Team &ranks, const SplitOptions &given, Place &where,
           const ir::Sizes &sizes);

  /// Runs one of the splitting's programs, and waits for it.
  std::vector<Array> call(std::size_t program, std::vector<Array> inputs,
                          const std::vector<Array> &outputs = {}) const;

  /// A whole array where programs want it: a scalar on the host, and any other where they run.
  const Array &whole(Slot slot);
  std::int64_t integer(Slot slot);
  Bounds bounds_of(const analysis::split::Span &span);
  /// For a rank's part of an array that is kept.
  Outlet make_room(const Type &type, const Shape &shape, unsigned axis);
  /// All of a split array.
  Array gather(const Share &share);

  const CompiledSplit &compiled;
  Team &team;
  const SplitOptions &options;
  Place &place;
  ir::Shapes shapes;
  PieceLayout layout;
  std::vector<Holding> slots;
  /// For kernels, and for the pieces that come and go meanwhile. The host has none.
  std::optional<Stream> stream;
  std::optional<Stream> inbound;
  std::optional<Stream> outbound;
  /// How much of the host's memory parts may take, and how much they have.
  std::size_t host_room = 0;
  std::vector<std::pair<std::weak_ptr<void>, std::size_t>> host_parts;
  std::int64_t passes = 0;
};

} // namespace gridfold::runtime::split
