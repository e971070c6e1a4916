#include "ir/interpreter/tree_totals.h"

#include <bit>

namespace gridfold::ir {
namespace {

template <class Float, class Raw> Bits add_as(Bits a, Bits b) {
  return std::bit_cast<Raw>(std::bit_cast<Float>(static_cast<Raw>(a)) +
                            std::bit_cast<Float>(static_cast<Raw>(b)));
}

} // namespace

TreeTotals::TreeTotals(Ref array, Combine combine, bool scans)
    : leaves_(array->type.leaves()), nesting_(nesting_of(array)), combine_(combine),
      nests_left_(scans && !nesting_.has_only_sums()) {}

void TreeTotals::restart(std::int64_t position) {
  position_ = static_cast<std::uint64_t>(position);
  nodes_.clear();
}

void TreeTotals::push(ElementBits element) {
  Subtree node{std::countr_zero(++position_), std::move(element)};
  for (; !nodes_.empty() && nodes_.back().height < node.height; nodes_.pop_back())
    node.total = combine_(nodes_.back().total, node.total);
  if (nests_left_)
    node.prefix = nodes_.empty() ? node.total : combine_(nodes_.back().prefix, node.total);
  nodes_.push_back(std::move(node));
}

ElementBits TreeTotals::total() const {
  ElementBits value = nodes_.back().total;
  for (const Subtree &node : llvm::drop_begin(llvm::reverse(nodes_)))
    value = combine_(node.total, value);
  return value;
}

ElementBits TreeTotals::running() const {
  ElementBits value = nests_left_ ? nodes_.back().prefix : nodes_.back().total;
  for (std::size_t leaf = 0; leaf < value.size(); ++leaf) {
    if (!nesting_.sums[leaf])
      continue;
    const auto add = leaves_[leaf] == Primitive::F32 ? add_as<float, std::uint32_t> : add_as<double, Bits>;
    value[leaf] = nodes_.back().total[leaf];
    for (std::size_t i = nodes_.size() - 1; i-- > 0;)
      value[leaf] = add(nodes_[i].total[leaf], value[leaf]);
  }
  return value;
}

} // namespace gridfold::ir
