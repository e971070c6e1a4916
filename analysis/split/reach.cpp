#include "analysis/split/reach.h"

namespace gridfold::analysis::split {
namespace {

/// Beyond any halo.
constexpr std::int64_t farthest = 1 << 20;
constexpr int deepest_index = 12;

std::optional<std::int64_t> small_constant(Ref node) {
  const auto *constant = node->as<ir::Constant>();
  const auto value = static_cast<std::int64_t>(constant ? constant->bits : 0);
  return constant && value >= -farthest && value <= farthest ? std::optional(value) : std::nullopt;
}

/// Empty unless the node is that operation.
llvm::ArrayRef<Ref> operands_if(Ref node, Op op) {
  const auto *apply = node->as<ir::Apply>();
  return apply && apply->op == op ? llvm::ArrayRef<Ref>(apply->operands) : llvm::ArrayRef<Ref>();
}

class ReachFinder {
public:
  ReachFinder(Ref generate, unsigned position, const Axis &source)
      : generate_(generate), position_(position), own_(as_axis(generate->shape[position])), source_(source) {}

  std::optional<Reach> run(Ref index) const {
    if (const std::optional<Bounds> found = bounds_of(index, deepest_index); found && found->is_relative)
      return Reach{found->low, found->high};
    // Only then is the extent surely above 0.
    if (own_ != source_)
      return std::nullopt;
    if (const std::optional<Turn> turn = turn_of(index); turn && as_axis(turn->period) == source_)
      return Reach{turn->step, turn->step, true};
    if (const std::optional<std::int64_t> step = mirrored_step(index))
      return Reach{-std::abs(*step), std::abs(*step)};
    return std::nullopt;
  }

private:
  struct Bounds {
    /// Whether they count from the coordinate, and not from 0.
    bool is_relative;
    std::int64_t low;
    std::int64_t high;
  };

  /// The coordinate plus `step`, modulo `period`.
  struct Turn {
    std::int64_t step;
    Ref period;
  };

  bool is_coordinate(Ref node) const {
    return node->as<ir::Parameter>() && node->as<ir::Parameter>()->index == position_;
  }

  std::optional<Bounds> bounds_of(Ref node, int depth) const {
    if (const std::optional<std::int64_t> value = small_constant(node))
      return Bounds{false, *value, *value};
    if (is_coordinate(node))
      return Bounds{true, 0, 0};
    if (const auto *other = node->as<ir::Parameter>()) {
      const std::optional<std::int64_t> extent = small_constant(generate_->shape[other->index]);
      return extent && *extent > 0 ? std::optional(Bounds{false, 0, *extent - 1}) : std::nullopt;
    }
    const auto *apply = node->as<ir::Apply>();
    if (!apply || depth == 0 ||
        !llvm::is_contained(std::array{Op::Add, Op::Sub, Op::Min, Op::Max, Op::Select}, apply->op))
      return std::nullopt;
    Ref first = apply->operands[apply->operands.size() - 2];
    Ref second = apply->operands.back();
    std::optional<Bounds> a = bounds_of(first, depth - 1);
    std::optional<Bounds> b = bounds_of(second, depth - 1);
    if (apply->op != Op::Sub && b && b->is_relative) {
      std::swap(a, b);
      std::swap(first, second);
    }
    // The coordinate is below its extent.
    if (const Axis end = as_axis(second);
        apply->op == Op::Min && a && a->is_relative && end.root == own_.root)
      return Bounds{true, std::min(a->low, end.offset - own_.offset + 1), a->high};
    return a && b ? combined(apply->op, *a, *b) : std::nullopt;
  }

  static std::optional<Bounds> combined(Op op, const Bounds &a, const Bounds &b) {
    if (op == Op::Add && !b.is_relative)
      return Bounds{a.is_relative, a.low + b.low, a.high + b.high};
    if (op == Op::Sub && !b.is_relative)
      return Bounds{a.is_relative, a.low - b.high, a.high - b.low};
    if (op != Op::Add && op != Op::Sub && a.is_relative == b.is_relative)
      return Bounds{a.is_relative, std::min(a.low, b.low), std::max(a.high, b.high)};
    // The coordinate is not below 0.
    if (op == Op::Max)
      return Bounds{true, a.low, std::max(a.high, b.high)};
    return std::nullopt;
  }

  /// As `mod` spells it, or as the stencils do.
  std::optional<Turn> turn_of(Ref index) const {
    if (const auto mod = operands_if(index, Op::Mod); !mod.empty()) {
      const std::optional<Bounds> moved = bounds_of(mod[0], deepest_index);
      return moved && moved->is_relative && moved->low == moved->high
                 ? std::optional(Turn{moved->low, mod[1]})
                 : std::nullopt;
    }
    const auto choice = operands_if(index, Op::Select);
    const auto sum = choice.empty() ? choice : operands_if(choice[1], Op::Add);
    const auto step = sum.empty() ? sum : operands_if(sum[1], Op::Mod);
    if (step.empty() || !is_coordinate(sum[0]) || !small_constant(step[0]))
      return std::nullopt;
    const Refs compared{choice[1], step[1]};
    const bool is_turn =
        operands_if(choice[0], Op::Lt).equals(compared) && operands_if(choice[2], Op::Sub).equals(compared);
    return is_turn ? std::optional(Turn{*small_constant(step[0]), step[1]}) : std::nullopt;
  }

  /// A mirror is a turn whose period runs there and back, and it brings no index farther away.
  std::optional<std::int64_t> mirrored_step(Ref index) const {
    const auto choice = operands_if(index, Op::Select);
    const std::optional<Turn> turn = choice.empty() ? std::nullopt : turn_of(choice[1]);
    if (!turn)
      return std::nullopt;
    const auto test = operands_if(choice[0], Op::Lt);
    const auto period = operands_if(turn->period, Op::Max);
    const auto halves = period.empty() ? period : operands_if(period[0], Op::Add);
    const bool is_mirror = !test.empty() && !halves.empty() && test[0] == choice[1] &&
                           as_axis(test[1]) == source_ && small_constant(period[1]) == 1 &&
                           halves[0] == halves[1] &&
                           as_axis(halves[0]) == Axis{source_.root, source_.offset - 1} &&
                           operands_if(choice[2], Op::Sub).equals(Refs{turn->period, choice[1]});
    return is_mirror ? std::optional(turn->step) : std::nullopt;
  }

  Ref generate_;
  unsigned position_;
  Axis own_;
  Axis source_;
};

} // namespace

Axis as_axis(Ref extent) {
  Axis axis{extent};
  for (const auto *apply = extent->as<ir::Apply>(); apply && (apply->op == Op::Add || apply->op == Op::Sub);
       apply = axis.root->as<ir::Apply>()) {
    if (const std::optional<std::int64_t> second = small_constant(apply->operands[1]))
      axis = {apply->operands[0], axis.offset + (apply->op == Op::Add ? *second : -*second)};
    else if (const std::optional<std::int64_t> first = small_constant(apply->operands[0]);
             first && apply->op == Op::Add)
      axis = {apply->operands[1], axis.offset + *first};
    else
      break;
  }
  const std::optional<std::int64_t> constant = small_constant(axis.root);
  return constant ? Axis{nullptr, axis.offset + *constant} : axis;
}

std::optional<Reach> reach_of(Ref index, Ref generate, unsigned position, const Axis &source) {
  return ReachFinder(generate, position, source).run(index);
}

} // namespace gridfold::analysis::split
