#include "runtime/split/share.h"

#include "support/error.h"

#include <llvm/ADT/STLExtras.h>

#include <bit>

namespace gridfold {
namespace runtime::split {
namespace {

/// Some positions of a share, and their place in one of the ranges that a rank wants.
struct Parcel {
  Range positions;
  std::size_t range;
  std::int64_t place;

  bool operator==(const Parcel &) const = default;
};

std::vector<Parcel> parcels_for(const std::vector<Range> &wanted, const Range &owned, std::int64_t extent,
                                bool wraps) {
  std::vector<Parcel> parcels;
  for (std::size_t i = 0; owned.length() > 0 && i < wanted.size(); ++i) {
    const Range turns =
        wraps ? Range{(wanted[i].first / extent) - 1, (wanted[i].end / extent) + 1} : Range{0, 1};
    for (std::int64_t turn = turns.first; turn < turns.end; ++turn)
      if (const Range common = owned.moved(turn * extent).within(wanted[i]); common.length() > 0)
        parcels.push_back({common.moved(-turn * extent), i, common.first - wanted[i].first});
  }
  return parcels;
}

} // namespace

std::int64_t round_bound(std::int64_t bound, std::int64_t extent, std::int64_t grain) {
  return bound == extent ? extent : std::min((bound + (grain / 2)) / grain * grain, extent);
}

const Type &type_of(const Source &source) {
  const auto *array = std::get_if<Array>(&source);
  return array ? array->type() : std::get<Reader>(source).type;
}

const Shape &shape_of(const Source &source) {
  const auto *array = std::get_if<Array>(&source);
  return array ? array->shape() : std::get<Reader>(source).shape;
}

Array Share::read(const Range &range) const {
  const Range local = range.moved(-own.first);
  if (const Array *memory = array())
    return slab_of(*memory, axis, local);
  const Shape wanted = with_extent(shape, axis, range.length());
  const Array slab = std::get<Reader>(*source).read(static_cast<int>(axis), local.first, local.length());
  if (slab.type() != type || slab.shape() != wanted)
    fail(ErrorKind::InvalidArgument, "split: a reader was asked for {}{}, but gave {}{}", type.str(),
         ir::spell_shape(wanted), slab.type().str(), ir::spell_shape(slab.shape()));
  return slab.to_host();
}

std::vector<Range> Share::portions() const {
  constexpr std::size_t most_bytes = 64 << 20;
  const std::size_t each = bytes_of(type, with_extent(shape, axis, 1));
  const auto length =
      static_cast<std::int64_t>(std::max<std::size_t>(most_bytes / std::max<std::size_t>(each, 1), 1));
  std::vector<Range> ranges;
  for (std::int64_t first = own.first; each > 0 && first < own.end; first += length)
    ranges.push_back(Range{first, first + length}.within(own));
  return ranges;
}

std::vector<Array> fetch(Team &team, const Share &share, bool wraps,
                         llvm::function_ref<std::vector<Range>(int)> wanted_by,
                         const std::optional<Stream> &stream) {
  const auto shape_for = [&](const Range &range) {
    return with_extent(share.shape, share.axis, range.length());
  };
  const auto parcels = [&](const std::vector<Range> &ranges, int owner) {
    return parcels_for(ranges, part_of(share.bounds, owner), share.bounds.back(), wraps);
  };
  const std::vector<Range> wanted = wanted_by(team.rank());
  std::vector<Array> arrays;
  arrays.reserve(wanted.size());
  for (const Range &range : wanted)
    arrays.push_back(Array::zeros(share.type, shape_for(range)));

  std::vector<std::string> outbox(team.size());
  std::vector<std::string> inbox(team.size());
  std::vector<gf_bytes> sends(team.size());
  std::vector<gf_bytes> receives(team.size());
  std::vector<Parcel> packed;
  gf_bytes last{};
  for (int peer = 0; peer < team.size(); ++peer) {
    if (peer == team.rank())
      continue;
    // In a gather, every rank gets the same.
    if (std::vector<Parcel> due = parcels(wanted_by(peer), team.rank()); due != packed) {
      packed = std::move(due);
      for (const Parcel &parcel : packed)
        append_bytes(share.read(parcel.positions).to_host(stream), outbox[peer]);
      last = {outbox[peer].data(), outbox[peer].size()};
    }
    sends[peer] = last;
    std::size_t bytes = 0;
    for (const Parcel &parcel : parcels(wanted, peer))
      bytes += bytes_of(share.type, shape_for(parcel.positions));
    inbox[peer].resize(bytes);
    receives[peer] = {inbox[peer].data(), bytes};
  }
  team.exchange(sends, receives);

  for (int peer = 0; peer < team.size(); ++peer) {
    std::string_view bytes = inbox[peer];
    for (const Parcel &parcel : parcels(wanted, peer))
      put_slab(peer == team.rank() ? share.read(parcel.positions)
                                   : take_array(share.type, shape_for(parcel.positions), bytes),
               arrays[parcel.range], share.axis, parcel.place, stream);
  }
  return arrays;
}

Window::Window(Team &team, std::shared_ptr<const Share> share, const Bounds &pass,
               const std::optional<Range> &margins, bool wraps, const std::optional<Stream> &stream)
    : share_(std::move(share)), margins_(margins.value_or(Range{})) {
  if (!margins && pass == share_->bounds)
    return;
  const auto wanted_by = [&](int rank) -> std::vector<Range> {
    const Range part = part_of(pass, rank);
    if (part.length() == 0)
      return {};
    const Range all{part.first + margins_.first, part.end + margins_.end};
    const Range own = part_of(share_->bounds, rank).within(all);
    return {{all.first, own.first}, {own.end, all.end}};
  };
  ranges_ = wanted_by(team.rank());
  halos_ = fetch(team, *share_, wraps, wanted_by, stream);
}

Array Window::read(const Range &piece, const std::optional<Stream> &stream) const {
  const Range all{piece.first + margins_.first, piece.end + margins_.end};
  const Range own = share_->own.within(all);
  if (own == all)
    return share_->read(all);
  const unsigned axis = share_->axis;
  Place &place = share_->array() ? *storage_of(*share_->array()).place : *host_place();
  Array joined = place.allocate(share_->type, with_extent(share_->shape, axis, all.length()), stream);
  if (own.length() > 0)
    put_slab(share_->read(own), joined, axis, own.first - all.first, stream);
  for (const auto &[range, halo] : llvm::zip(ranges_, halos_))
    if (const Range common = range.within(all); common.length() > 0)
      put_slab(slab_of(halo, axis, common.moved(-range.first)), joined, axis, common.first - all.first,
               stream);
  return joined;
}

} // namespace runtime::split

std::int64_t even_start(std::int64_t extent, int rank, int ranks) {
  // So a part is a few blocks of the tree, and within 4% of its due.
  constexpr std::int64_t grains_per_part = 32;
  if (extent < 0 || rank < 0 || rank > ranks || ranks < 1)
    fail(ErrorKind::InvalidArgument, "even_start: there is no part {} of {} in an extent of {}", rank, ranks,
         extent);
  const auto grain = static_cast<std::int64_t>(std::bit_floor(
      static_cast<std::uint64_t>(std::max<std::int64_t>(extent / ranks / grains_per_part, 1))));
  const std::int64_t due = (extent / ranks * rank) + (extent % ranks * rank / ranks);
  return rank == ranks ? extent : runtime::split::round_bound(due, extent, grain);
}

} // namespace gridfold
