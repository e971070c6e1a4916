#pragma once

#include "analysis/skeletons/parts.h"
#include "support/text.h"

#include <fmt/core.h>

#include <numeric>

namespace gridfold::codegen {

/// The struct that holds an accumulator's leaves, from widest to narrowest, which leaves no gap between them.
class Fields {
public:
  Fields(std::string_view name, std::string_view alias, std::vector<Primitive> leaves)
      : name_(name), alias_(alias), leaves_(std::move(leaves)), order_(leaves_.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    llvm::sort(order_, [&](std::size_t a, std::size_t b) {
      return std::pair(size_of(leaves_[b]), a) < std::pair(size_of(leaves_[a]), b);
    });
  }

  std::string declare() const {
    const std::size_t alignment = analysis::accumulator_alignment(leaves_);
    const auto field = [&](std::size_t leaf) {
      return fmt::format("    {} leaf{};\n", ir::name_of(leaves_[leaf]), leaf);
    };
    return fmt::format(
        "  struct alignas({0}) {1} {{\n{2}  }};\n  using {3} = Accumulator<{1}>;\n"
        "  static_assert(sizeof({3}) == {4}, \"the planner sized shared memory for another accumulator\");\n",
        alignment, name_, join(order_, field, ""), alias_,
        std::max(analysis::accumulator_bytes(leaves_), alignment));
  }

  /// A statement that returns one, with `spell(leaf)` for each leaf.
  template <class Spell> std::string give(const Spell &spell) const {
    return fmt::format("    return {}{{{}}};\n", name_, join(order_, spell));
  }

private:
  std::string_view name_;
  std::string_view alias_;
  std::vector<Primitive> leaves_;
  std::vector<std::size_t> order_;
};

} // namespace gridfold::codegen
