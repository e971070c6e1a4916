#include "analysis/split/cuts.h"

#include "ir/fault.h"
#include "ir/operators.h"
#include "ir/shapes.h"
#include "ir/walk.h"
#include "support/error.h"

namespace gridfold::analysis::split {

bool Cuts::is_size(Ref scalar) const {
  const auto *index = scalar->as<ir::Index>();
  return (scalar->as<ir::Size>() || (index && ir::is_integer_input(index->array))) &&
         ir::size_name(scalar) == size_;
}

std::optional<Axis> Cuts::axis_of(Ref extent) const {
  const Axis axis = as_axis(extent);
  if (!axis.root)
    return std::nullopt;
  if (is_size(axis.root))
    return axis;
  const auto *index = axis.root->as<ir::Index>();
  const auto *count = index ? index->array->as<ir::Count>() : nullptr;
  if (!count)
    return std::nullopt;
  if (counts_.count(index->array) == 0) {
    const bool is_split = of(count->flags).has_value();
    counts_[index->array] = is_split;
  }
  return counts_[index->array] ? std::optional(axis) : std::nullopt;
}

std::optional<Cut> Cuts::of(Ref array) const {
  for (unsigned position = 0; position < array->rank(); ++position)
    if (const std::optional<Axis> axis = axis_of(array->shape[position]))
      return Cut{*axis, position};
  return std::nullopt;
}

Ref Cuts::lead_of(Ref array) const {
  Ref lead = array;
  if (array->as<ir::Fold>() || array->as<ir::Scan>())
    lead = ir::operation_of(array).arrays[0];
  else if (array->as<ir::Count>() || array->as<ir::Filter>())
    lead = ir::operation_of(array).arrays.back();
  else if (const auto *permute = array->as<ir::Permute>())
    lead = of(permute->indices) ? permute->indices : permute->values;
  return of(lead) ? lead : nullptr;
}

bool Cuts::runs_across(Ref array) const {
  Ref lead = array->as<ir::Fold>() || array->as<ir::Scan>() ? lead_of(array) : nullptr;
  return lead && of(lead)->position + 1 == lead->rank();
}

Read Cuts::read_of(Ref array, Ref operand) const {
  Ref lead = lead_of(array);
  const bool is_own = lead && of(operand) && (array->as<ir::Reshape>() || of(operand) == of(lead));
  return {operand, is_own ? Read::Extent::Own : Read::Extent::Whole};
}

Read Cuts::read_at(Ref array, const ir::Index &site) const {
  const std::optional<Cut> own = array && array->as<ir::Generate>() ? of(array) : std::nullopt;
  const std::optional<Cut> source = own ? of(site.array) : std::nullopt;
  if (!source || source->axis.root != own->axis.root)
    return {site.array};
  const std::optional<Reach> reach =
      reach_of(site.indices[source->position], array, own->position, source->axis);
  if (!reach)
    return {site.array};
  const bool is_own = source->axis == own->axis && reach->low == 0 && reach->high == 0;
  return is_own ? Read{site.array, Read::Extent::Own} : Read{site.array, Read::Extent::Window, *reach};
}

std::vector<Read> Cuts::reads_of(Ref array) const {
  std::vector<Read> reads;
  const ir::Operation operation = ir::operation_of(array);
  for (Ref operand : operation.arrays)
    reads.push_back(read_of(array, operand));
  if (operation.offsets)
    reads.push_back({operation.offsets});
  Refs scalars = array->operands;
  llvm::erase_if(scalars, [](Ref operand) { return operand->is_array; });
  // A filter works its own length out.
  if (array->as<ir::Filter>() && lead_of(array))
    scalars.clear();
  for (Ref node : ir::scalar_nodes(scalars))
    if (const auto *site = node->as<ir::Index>())
      reads.push_back(read_at(array, *site));
  return reads;
}

void Cuts::refuse(Ref array, std::string_view why) const {
  fail(ErrorKind::Unsupported, "{}: cannot be split along {}, since {}", ir::fault_place(array), size_, why);
}

void Cuts::check_whole(Ref array) const {
  if (llvm::none_of(reads_of(array), [&](const Read &read) { return of(read.array).has_value(); }))
    return;
  if (array->as<ir::Reshape>())
    refuse(array, "it mixes that axis with others");
  if (llvm::any_of(ir::scalar_nodes(array->shape), [&](Ref part) { return axis_of(part).has_value(); }))
    refuse(array, fmt::format("its length grows with {0}, and is not {0} plus a constant", size_));
}

void Cuts::check_reshape(Ref array) const {
  const auto outer_extents = [&](Ref each) {
    Refs extents(each->shape.begin(), each->shape.begin() + of(each)->position);
    llvm::erase_if(extents, [](Ref extent) { return as_axis(extent) == Axis{nullptr, 1}; });
    return extents;
  };
  Ref operand = array->as<ir::Reshape>()->array;
  if (!of(operand) || of(operand)->axis != of(array)->axis || outer_extents(operand) != outer_extents(array))
    refuse(array, "it mixes that axis with others");
}

void Cuts::check(Ref array) const {
  Ref lead = lead_of(array);
  const std::optional<Cut> cut = of(array);
  const ir::Operation operation = ir::operation_of(array);
  if (array->as<ir::ForeignArray>())
    refuse(array, "its callback takes whole arrays");
  if (!lead && !cut)
    return check_whole(array);
  for (Ref each : {array, lead ? lead : array})
    for (Ref extent : each->shape)
      if (extent->has_loop || (!ir::is_fixed(extent) && !axis_of(extent)))
        refuse(array, "another of its extents depends on the data");
  if (cut && array->as<ir::Permute>())
    refuse(array, "any piece might update any other");
  if (cut && !array->as<ir::Filter>() &&
      (!lead || of(lead) != cut || (array->as<ir::Fold>() && runs_across(array))))
    refuse(array, operation.offsets ? "that counts its segments, and it splits only along its elements"
                                    : "its result does not line up with its operand");
  if (array->as<ir::Reshape>())
    check_reshape(array);
  if (array->as<ir::Sort>() && cut->position + 1 == array->rank())
    refuse(array, "it needs all of that axis in order");
  if (operation.offsets && operation.body && lead->rank() > 1 && !ir::nesting_of(array).is_exact())
    refuse(array, "the segments of all its rows share one tree, and its operator rounds");
}

} // namespace gridfold::analysis::split
