// The Flattener's arithmetic on extents, indices and offsets.
#include "analysis/fusion/flatten.h"

#include "ir/walk.h"

namespace gridfold::analysis {
namespace {

Refs key_of(const Position &position) {
  Refs key = position.extents;
  key.append(position.indices);
  return key;
}

} // namespace

Ref Flattener::extent(Ref scalar) {
  scalar = equal_extents_.leader_of(scalar);
  if (Ref known = extents_.lookup(scalar))
    return known;
  // Extents index only scalars, so this goes one level deep.
  Ref value = scalar->has_loop ? make(ir::Size{stand_in_name(scalar)}) : call(nullptr, scalar, {})[0].value;
  return extents_[scalar] = value;
}

Refs Flattener::extents_of(llvm::ArrayRef<Ref> shape) {
  Refs values;
  for (Ref each : shape)
    values.push_back(extent(each));
  return values;
}

Ref Flattener::product(llvm::ArrayRef<Ref> extents) {
  Ref count = int64(1);
  for (Ref each : extents)
    count = apply(Op::Mul, {count, extent(each)});
  return count;
}

Refs Flattener::split(llvm::ArrayRef<Ref> shape, Ref offset) {
  Refs indices(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    Ref length = extent(shape[axis]);
    Ref outer = apply(Op::Quot, {offset, length});
    indices[axis] = apply(Op::Sub, {offset, apply(Op::Mul, {outer, length})});
    offset = outer;
  }
  if (!indices.empty())
    indices[0] = offset;
  return indices;
}

Ref Flattener::offset_of(llvm::ArrayRef<Ref> extents, llvm::ArrayRef<Ref> indices) {
  Ref offset = nullptr;
  for (const auto &[index, length] : llvm::zip(indices, extents))
    offset = offset ? apply(Op::Add, {apply(Op::Mul, {offset, length}), index}) : index;
  return offset;
}

void Flattener::adopt_coordinates(Ref array) {
  indexed_ = array;
  own_ = {make(Formal{Formal::Role::Position}), extents_of(array->shape)};
  for (unsigned axis = 0; axis < array->rank(); ++axis) {
    own_.indices.push_back(array->rank() == 1 ? own_.offset : make(Formal{Formal::Role::Coordinate, axis}));
    ranges_.add_axis(own_.indices[axis], own_.extents[axis]);
  }
  offsets_.try_emplace(key_of(own_), own_.offset);
  located_.try_emplace(own_.offset, own_, own_.offset);
}

llvm::SmallVector<Terms> Flattener::indices_at(Ref array, const Position &position) {
  const bool is_own = position.offset && is_formal(position.offset, Formal::Role::Position);
  if (is_own && !indexed_ && array->rank() > 0)
    adopt_coordinates(array);
  Position place{position.offset, extents_of(array->shape)};
  if (position.extents == place.extents)
    place.indices = position.indices;
  else
    place.indices =
        is_own && own_.extents == place.extents ? own_.indices : split(array->shape, position.offset);
  llvm::SmallVector<Terms> terms;
  for (const auto &[index, length] : llvm::zip(place.indices, place.extents)) {
    terms.push_back({Term{index}});
    if (!position.guarded)
      within_.insert({index, length});
  }
  if (!position.guarded)
    offsets_.try_emplace(key_of(place), position.offset);
  return terms;
}

std::pair<Position, Ref> Flattener::locate(Ref owner, Ref array, llvm::ArrayRef<Term> indices, Ref site) {
  const auto as_unsigned = [&](Ref value) { return make(ir::Cast{Primitive::U64, value}); };
  Position position{nullptr, extents_of(array->shape)};
  Ref fault = nullptr;
  Ref in_range = nullptr;
  // Each checked axis, and whether its index fits.
  llvm::SmallVector<std::pair<std::size_t, Ref>, 2> checks;
  for (const auto &[index, length] : llvm::zip(indices, position.extents)) {
    Ref at = position.indices.emplace_back(index.value);
    fault = first_fault(fault, index.fault);
    if (within_.contains({at, length}))
      continue;
    Ref fits = apply(Op::Lt, {as_unsigned(at), as_unsigned(length)});
    if (is_true(fits))
      continue;
    in_range = in_range ? apply(Op::BitAnd, {in_range, fits}) : fits;
    if (const auto *input = array->as<ir::Input>(); owner && !(input && input->is_viewed))
      checks.emplace_back(position.indices.size() - 1, fits);
  }
  const auto known = offsets_.find(key_of(position));
  Ref unguarded = known != offsets_.end() ? known->second : offset_of(position.extents, position.indices);
  position.guarded = in_range != nullptr;
  position.offset = in_range ? apply(Op::Select, {in_range, unguarded, int64(-1)}) : unguarded;
  located_.try_emplace(position.offset, position, unguarded);
  Refs raised;
  for (const auto &[axis, fits] : checks)
    raised.push_back(out_of_range(owner, site, array, axis, position.indices[axis]));
  Ref first = nullptr;
  for (std::size_t i = checks.size(); i-- > 0;)
    first = choose_fault(checks[i].second, first, raised[i]);
  return {position, first_fault(fault, first)};
}

std::optional<Access> Flattener::access_at(const Position &position, Ref unguarded) {
  Access access{position.extents, {}, unguarded, int64(1)};
  for (const auto &[index, length] : llvm::zip(position.indices, position.extents)) {
    // Such an index cannot be worked out ahead of the code around it.
    const bool is_late =
        index->has_loop || index->in_loops != 0 || llvm::any_of(ir::scalar_nodes(index), [](Ref node) {
          const auto *formal = node->as<Formal>();
          return formal && !formal->is_place();
        });
    if (is_late)
      return std::nullopt;
    access.indices.push_back(index_of(index, own_.indices, ranges_));
    access.count = apply(Op::Mul, {access.count, length});
  }
  return access;
}

void Flattener::describe_indexing(Kernel &kernel) {
  if (!indexed_)
    return;
  std::vector<const Code *> code = element_code(kernel);
  if (const auto *map = kernel.as<MapBody>(); map && map->interior)
    code.push_back(&map->interior->each.code);
  Refs roots;
  for (const Code *each : code)
    roots.append(each->roots());
  const auto is_coordinate = [&](Ref node) { return llvm::is_contained(own_.indices, node); };
  if (llvm::none_of(ir::scalar_nodes(roots), is_coordinate))
    return;
  Space &space = kernel.space;
  space.indexed = indexed_;
  if (indexed_->rank() > 1) {
    space.extents = {own_.extents};
    space.row = offset_of(llvm::ArrayRef<Ref>(own_.extents).drop_back(),
                          llvm::ArrayRef<Ref>(own_.indices).drop_back());
  }
  Refs offsets;
  for (const ir::Load *load : loads_of(code))
    offsets.push_back(load->offset);
  if (const Writes *each = each_of(kernel))
    for (const Target &target : each->targets)
      offsets.push_back(target.offset ? each->code.results[*target.offset] : nullptr);
  for (Ref offset : offsets)
    if (const auto found = located_.find(offset); found != located_.end())
      if (std::optional<Access> access = access_at(found->second.first, found->second.second))
        kernel.accesses.try_emplace(offset, std::move(*access));
}

} // namespace gridfold::analysis
