#include "analysis/skeletons/irregular.h"

#include "analysis/fusion/cost.h"
#include "analysis/skeletons/operands.h"

#include <llvm/ADT/DenseSet.h>

#include <cmath>

namespace gridfold::analysis::irregular {
namespace {

/// What changes from round to round of a loop.
std::vector<Ref> round_of(const ir::Loop &loop, llvm::ArrayRef<Ref> roots) {
  const auto varies = [&](Ref node) { return ((node->in_loops >> loop.depth) & 1) != 0; };
  std::vector<Ref> nodes =
      ir::postorder(roots, [&](Ref node) { return varies(node) ? node->operands : Refs(); });
  std::erase_if(nodes, std::not_fn(varies));
  return nodes;
}

/// A counter's bound, if its condition has one.
double rounds_of(const ir::Loop &loop) {
  constexpr double usual = 16;
  constexpr ir::Bits least_bound = 2;
  constexpr ir::Bits most_bound = 4096;
  for (Ref node : round_of(loop, loop.condition))
    for (Ref operand : node->operands)
      if (const auto *bound = operand->as<ir::Constant>();
          bound && !ir::is_float(bound->type) && bound->bits > least_bound && bound->bits <= most_bound &&
          node->type == Primitive::Bool)
        return static_cast<double>(bound->bits);
  return usual;
}

/// Whether its condition reads anything of the element's own, at once or through the state.
bool can_diverge(const ir::Loop &loop) {
  const auto sources = [&](Ref node) -> Refs {
    const auto *field = node->as<ir::Field>();
    if (const auto *state = field ? field->tuple->as<ir::Carried>() : nullptr;
        state && state->depth == loop.depth)
      return {loop.initial->operands[field->index], loop.step->operands[field->index]};
    return ((node->in_loops >> loop.depth) & 1) != 0 ? node->operands : Refs();
  };
  // The state leads back to itself, so this is no walk in order.
  llvm::DenseSet<Ref> seen{loop.condition};
  for (Refs open{loop.condition}; !open.empty();) {
    Ref node = open.pop_back_val();
    const Refs next = sources(node);
    if (next.empty() && node->is_open)
      return true;
    llvm::copy_if(next, std::back_inserter(open), [&](Ref each) { return seen.insert(each).second; });
  }
  return false;
}

/// A bound on how far an index moves from one element to its neighbour, leaving aside where it wraps or is
/// clamped. `known` has that of each operand that moves at all.
double slope_of(Ref node, unsigned last, const llvm::DenseMap<Ref, double> &known) {
  constexpr double far = 1e9;
  if (const auto *formal = node->as<Formal>())
    return formal->role == Formal::Role::Position || (formal->is_place() && formal->which == last) ? 1 : 0;
  const Refs &operands = node->operands;
  if (llvm::none_of(operands, [&](Ref operand) { return known.count(operand) > 0; }))
    return 0;
  const auto slope = [&](std::size_t which) { return known.lookup(operands[which]); };
  const auto *apply = node->as<ir::Apply>();
  if (!apply)
    return node->as<ir::Cast>() ? slope(0) : far;
  const auto times = [&](std::size_t which) {
    const auto *factor = operands[1 - which]->as<ir::Constant>();
    return factor ? std::min(slope(which) *
                                 std::abs(static_cast<double>(static_cast<std::int64_t>(factor->bits))),
                             far)
                  : far;
  };
  switch (apply->op) {
  case Op::Add:
  case Op::Sub: return slope(0) + slope(1);
  case Op::Min:
  case Op::Max: return std::max(slope(0), slope(1));
  case Op::Select: return std::max(slope(1), slope(2));
  case Op::Neg:
  case Op::Abs: return slope(0);
  case Op::Mul: return times(slope(0) > 0 ? 0 : 1);
  case Op::Quot:
  case Op::Rem:
  case Op::FloorDiv:
  case Op::Mod:
  case Op::Shr:
  case Op::BitAnd:
  case Op::BitOr:
  case Op::BitXor: return operands[0]->is_open && operands[1]->is_open ? far : slope(0) + slope(1);
  default: return far;
  }
}

bool is_long_call(Ref node) {
  constexpr std::array long_ones{Op::Sin, Op::Cos, Op::Tan, Op::Atan2, Op::Pow, Op::Lgamma};
  const auto *apply = node->as<ir::Apply>();
  return apply && llvm::is_contained(long_ones, apply->op);
}

void add(const Setting &setting, KernelTraits &traits, double more) {
  setting.set(traits, std::min(setting.of<double>(traits) + more, static_cast<double>(setting.most)));
}

/// Returns how often each node in a loop runs for one element.
llvm::DenseMap<Ref, double> describe_loops(llvm::ArrayRef<Ref> nodes, KernelTraits &traits) {
  // Outer loops come last, and so first here.
  llvm::DenseMap<Ref, double> repeats;
  for (Ref node : llvm::reverse(nodes)) {
    const auto *loop = node->as<ir::Loop>();
    if (!loop)
      continue;
    const double rounds = std::max(repeats.lookup(node), 1.0) * rounds_of(*loop);
    for (Ref inner : round_of(*loop, {loop->condition, loop->step})) {
      repeats[inner] = std::max(repeats.lookup(inner), rounds);
      add(loop_cost, traits, rounds * own_cost(inner, 2));
    }
    if (can_diverge(*loop))
      diverges.set(traits, true);
  }
  return repeats;
}

void describe_pass(const Kernel &kernel, KernelTraits &traits, std::vector<Leaf> &leaves) {
  Refs roots;
  for (const Code *code : element_code(kernel))
    roots.append(code->roots());
  const std::vector<Ref> nodes = ir::scalar_nodes(roots);
  const llvm::DenseMap<Ref, double> repeats = describe_loops(nodes, traits);
  if (const auto calls = llvm::count_if(nodes, is_long_call); calls > 0)
    add(long_calls, traits, static_cast<double>(calls));
  const unsigned last = std::max(coordinate_count(kernel), 1U) - 1;
  llvm::DenseMap<Ref, double> slopes;
  llvm::DenseSet<Ref> loaded;
  llvm::DenseSet<std::pair<Ref, unsigned>> spaced;
  for (Ref node : nodes) {
    const auto *load = node->as<ir::Load>();
    const bool is_loaded =
        llvm::any_of(node->operands, [&](Ref operand) { return loaded.contains(operand); }) ||
        (node->as<ir::Carried>() && diverges.of<bool>(traits));
    if (load && load->offset) {
      const Leaf leaf{load->array, load->leaf};
      const double step = slopes.lookup(load->offset) * static_cast<double>(size_of(leaf.type()));
      if (is_loaded || step >= sector_bytes) {
        // A table's further loads are mostly beside its first. Like a stride, they hit while L1 keeps the
        // sector.
        const bool is_first = !llvm::is_contained(leaves, leaf);
        add(is_loaded && (is_first || repeats.count(node) != 0) ? gathers : strides, traits,
            std::max(repeats.lookup(node), 1.0));
        if (is_first)
          leaves.push_back(leaf);
      } else if (slopes.lookup(load->offset) > 1 && spaced.insert({leaf.array, leaf.index}).second) {
        add(spaced_bytes, traits, step);
      }
    }
    const double slope = slope_of(node, last, slopes);
    if (slope > 0)
      slopes[node] = slope;
    if (is_loaded || (load && slope > 0))
      loaded.insert(node);
  }
}

} // namespace

std::vector<Leaf> describe(const Kernel &kernel, KernelTraits &traits) {
  std::vector<Leaf> leaves;
  const auto *chain = kernel.as<ChainBody>();
  for (const Kernel &pass : chain ? llvm::ArrayRef<Kernel>(chain->passes) : llvm::ArrayRef<Kernel>(kernel))
    describe_pass(pass, traits, leaves);
  return leaves;
}

void add_span(KernelTraits &traits, const Shape &shape, std::size_t element_bytes) {
  add(span_bytes, traits, span_of(shape) * static_cast<double>(element_bytes));
}

void forget_strides(KernelTraits &traits) {
  traits.settings.erase(strides.name());
  traits.settings.erase(spaced_bytes.name());
  if (gathers.of(traits) == 0)
    traits.settings.erase(span_bytes.name());
}

} // namespace gridfold::analysis::irregular
