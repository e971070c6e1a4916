// A rank's share of a split array, and how it gets the positions that others have.
#pragma once

#include "runtime/split/slabs.h"
#include "runtime/split/team.h"

namespace gridfold::runtime::split {

/// Where each rank's part of an axis starts, and then the extent.
using Bounds = std::vector<std::int64_t>;

inline Range part_of(const Bounds &bounds, int rank) { return {bounds[rank], bounds[rank + 1]}; }

/// The nearest multiple of the grain, or the end of the axis.
std::int64_t round_bound(std::int64_t bound, std::int64_t extent, std::int64_t grain);

const Type &type_of(const Source &source);
const Shape &shape_of(const Source &source);

struct Share {
  Type type;
  /// That of the whole array.
  Shape shape;
  unsigned axis;
  Bounds bounds;
  Range own;
  /// Empty once it has gone to a sink.
  std::optional<Source> source;
  /// The parts that the caller expects, if rounding has moved them.
  std::optional<Bounds> home = std::nullopt;

  /// Null unless it is in memory.
  const Array *array() const { return source ? std::get_if<Array>(&*source) : nullptr; }
  /// Some of its own positions.
  Array read(const Range &range) const;
  /// Its own positions, in ranges that are each worth a copy.
  std::vector<Range> portions() const;
};

/// Host arrays of the ranges that this rank wants, which every rank must ask for at once. Positions beyond
/// the ends are zeros, unless it `wraps`.
std::vector<Array> fetch(Team &team, const Share &share, bool wraps,
                         llvm::function_ref<std::vector<Range>(int rank)> wanted_by,
                         const std::optional<Stream> &stream);

/// A share with the positions around it that a pass will read.
class Window {
public:
  /// Each rank reads its part of `pass`, with both ends moved by `margins` if it has any.
  Window(Team &team, std::shared_ptr<const Share> share, const Bounds &pass,
         const std::optional<Range> &margins, bool wraps, const std::optional<Stream> &stream);

  /// A piece and its margins. It is in the share's own memory if it can be.
  Array read(const Range &piece, const std::optional<Stream> &stream) const;

private:
  std::shared_ptr<const Share> share_;
  Range margins_;
  /// What lies before and after the share.
  std::vector<Range> ranges_;
  std::vector<Array> halos_;
};

} // namespace gridfold::runtime::split
