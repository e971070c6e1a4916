#include "analysis/fusion/ranges.h"

#include "ir/host_array.h"

namespace gridfold::analysis {
namespace {

/// A longer sum is no index.
constexpr std::size_t most_terms = 6;
constexpr std::int64_t most_factor = 8;
/// Beyond the radius of any stencil.
constexpr std::int64_t widest_margin = 512;

std::int64_t wrapping_sum(std::int64_t a, std::int64_t factor, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) +
                                   (static_cast<std::uint64_t>(factor) * static_cast<std::uint64_t>(b)));
}

bool is_within(std::int64_t value, std::int64_t most) { return value >= -most && value <= most; }

const ir::Apply *as_applied(Ref node, Op op) {
  const auto *apply = node->as<ir::Apply>();
  return apply && apply->op == op ? apply : nullptr;
}

/// The `i64` that a `u64` was cast from, or null.
Ref signed_origin(Ref node) {
  const auto *cast = node->as<ir::Cast>();
  return cast && cast->operand->type == Primitive::I64 ? cast->operand : nullptr;
}

Ref without_known_flag(const ir::Apply &apply) {
  for (const bool is_second : {false, true})
    if (const auto *flag = apply.operands[is_second ? 1 : 0]->as<ir::Constant>())
      return apply.operands[((flag->bits != 0) == (apply.op == Op::BitOr)) == is_second ? 1 : 0];
  return nullptr;
}

} // namespace

Linear Linear::plus(const Linear &other, std::int64_t factor) const {
  Linear sum{terms, wrapping_sum(constant, factor, other.constant)};
  for (const auto &[node, multiple] : other.terms) {
    const unsigned id = node->id;
    auto *term = llvm::find_if(sum.terms, [&](const auto &own) { return own.first->id >= id; });
    if (term == sum.terms.end() || term->first != node)
      term = sum.terms.insert(term, {node, 0});
    term->second = wrapping_sum(term->second, factor, multiple);
  }
  llvm::erase_if(sum.terms, [](const auto &term) { return term.second == 0; });
  return sum;
}

std::int64_t Linear::factor_of(Ref node) const {
  const auto *term = llvm::find_if(terms, [&](const auto &own) { return own.first == node; });
  return term == terms.end() ? 0 : term->second;
}

void Ranges::learn(Ref node) {
  unsigned axes = 0;
  for (Ref operand : node->operands)
    axes |= axes_of(operand);
  if (const auto *formal = node->as<Formal>(); formal && formal->role == Formal::Role::Position)
    axes = ~0U;
  else if (formal && formal->role == Formal::Role::Coordinate)
    axes = 1U << formal->which;
  if (axes != 0)
    axes_by_node_[node] = axes;

  const auto *apply = node->as<ir::Apply>();
  if (!apply || node->type != Primitive::I64)
    return;
  const Linear first = linear(apply->operands.front());
  const Linear last = linear(apply->operands.back());
  std::optional<Linear> sum;
  if (apply->op == Op::Add || apply->op == Op::Sub)
    sum = first.plus(last, apply->op == Op::Add ? 1 : -1);
  else if (apply->op == Op::Neg)
    sum = Linear().plus(first, -1);
  else if (apply->op == Op::Mul && last.terms.empty())
    sum = Linear().plus(first, last.constant);
  if (sum && sum->terms.size() <= most_terms)
    sums_[node] = *sum;
}

Linear Ranges::linear(Ref node) const {
  if (const auto *constant = node->as<ir::Constant>())
    return {{}, static_cast<std::int64_t>(constant->bits)};
  const auto found = sums_.find(node);
  return found == sums_.end() ? Linear{{{node, 1}}} : found->second;
}

void Ranges::add_axis(Ref coordinate, Ref extent) {
  // Where there is a coordinate, the extent is above 0. So a slice's `max(n - 2, 0)` is n - 2.
  if (const ir::Apply *greater = as_applied(extent, Op::Max)) {
    const auto *zero = llvm::find_if(greater->operands, [&](Ref part) { return linear(part) == Linear(); });
    if (zero != greater->operands.end())
      extent = greater->operands[zero == greater->operands.begin() ? 1 : 0];
  }
  axes_.push_back({coordinate, linear(extent)});
}

std::vector<Margin> Ranges::margins() const {
  std::vector<Margin> all;
  llvm::transform(axes_, std::back_inserter(all), [](const Axis &axis) { return axis.margin; });
  return all;
}

std::optional<Ranges::Form> Ranges::form_of(const Linear &value, const Axis &axis) {
  const std::int64_t index = value.factor_of(axis.coordinate);
  if (!is_within(index, most_factor))
    return std::nullopt;
  const Linear rest = value.plus({{{axis.coordinate, 1}}}, -index);
  for (const std::int64_t extent : {0, 1, -1, 2, -2, 3, -3})
    if (const Linear left = rest.plus(axis.extent, -extent); left.terms.empty())
      return is_within(left.constant, ir::max_elements) ? std::optional(Form{index, extent, left.constant})
                                                        : std::nullopt;
  return std::nullopt;
}

bool Ranges::is_never_negative(Form form, Axis &axis) const {
  Margin &margin = axis.margin;
  if (const std::int64_t n = axis.extent.constant; axis.extent.terms.empty()) {
    if (n <= 0 || n > ir::max_elements)
      return false;
    if (form.constant + std::min(form.index * margin.low, form.index * (n - 1 - margin.high)) >= 0)
      return true;
    // A constant that is nearer to the extent than to 0 is measured from there.
    form.extent = std::clamp<std::int64_t>(((2 * form.constant) + (form.constant < 0 ? -n : n)) / (2 * n),
                                           -most_factor, most_factor);
    form.constant -= form.extent * n;
  }
  // With i elements before this one and j after it, the extent is i + j + 1.
  const std::int64_t before = form.index + form.extent;
  const std::int64_t after = form.extent;
  if (before < 0 || after < 0)
    return false;
  const std::int64_t least = (before * margin.low) + (after * margin.high) + form.extent + form.constant;
  if (least >= 0 || !is_interior_ || before + after == 0)
    return least >= 0;
  const std::int64_t step = before > 0 ? before : after;
  std::int64_t &side = before > 0 ? margin.low : margin.high;
  const std::int64_t wider = side + ((step - 1 - least) / step);
  if (wider <= widest_margin)
    side = wider;
  return wider <= widest_margin;
}

bool Ranges::exceeds(const Linear &a, const Linear &b, std::int64_t gap) {
  return llvm::any_of(axes_, [&](Axis &axis) {
    const std::optional<Form> high = form_of(a, axis);
    const std::optional<Form> low = form_of(b, axis);
    return high && low &&
           is_never_negative(
               {high->index - low->index, high->extent - low->extent, high->constant - low->constant - gap},
               axis);
  });
}

bool Ranges::exceeds(Ref a, Ref b, std::int64_t gap, int depth) {
  if (exceeds(linear(a), linear(b), gap))
    return true;
  if (depth == 0 || is_interior_)
    return false;
  const auto as_high = [&](Ref part) { return exceeds(part, b, gap, depth - 1); };
  const auto as_low = [&](Ref part) { return exceeds(a, part, gap, depth - 1); };
  if (const ir::Apply *greater = as_applied(a, Op::Max))
    return llvm::any_of(greater->operands, as_high);
  if (const ir::Apply *lesser = as_applied(a, Op::Min))
    return llvm::all_of(lesser->operands, as_high);
  if (const ir::Apply *greater = as_applied(b, Op::Max))
    return llvm::all_of(greater->operands, as_low);
  const ir::Apply *lesser = as_applied(b, Op::Min);
  return lesser && llvm::any_of(lesser->operands, as_low);
}

bool Ranges::prove(llvm::function_ref<bool()> proof) {
  const std::vector<Margin> before = margins();
  if (proof())
    return true;
  for (const auto &[axis, margin] : llvm::zip(axes_, before))
    axis.margin = margin;
  return false;
}

std::optional<bool> Ranges::compare(Op op, Ref a, Ref b) {
  if (op == Op::Eq || op == Op::Ne)
    return exceeds(a, b, 1) || exceeds(b, a, 1) ? std::optional(op == Op::Ne) : std::nullopt;
  const std::int64_t gap = op == Op::Lt ? 1 : 0;
  if (exceeds(b, a, gap))
    return true;
  return exceeds(a, b, 1 - gap) ? std::optional(false) : std::nullopt;
}

/// This is how an index is checked.
std::optional<bool> Ranges::is_unsigned_below(Ref a, Ref b) {
  Ref index = signed_origin(a);
  const auto *constant = b->as<ir::Constant>();
  Ref extent = constant ? b : signed_origin(b);
  if (!index || !extent)
    return std::nullopt;
  const auto is_natural = [&] {
    const ir::Apply *greater = as_applied(index, Op::Max);
    const ir::Apply *lesser = as_applied(index, Op::Min);
    const auto is_part = [&](Ref part) { return exceeds(linear(part), {}, 0); };
    return is_part(index) || (greater && llvm::any_of(greater->operands, is_part)) ||
           (lesser && llvm::all_of(lesser->operands, is_part));
  };
  return prove([&] { return is_natural() && exceeds(extent, index, 1); }) ? std::optional(true)
                                                                          : std::nullopt;
}

/// `mod(a, b)` is a - b where that lies from 0 up to b, and so on.
Ref Ranges::without_remainder(const ir::Apply &apply, Make make) {
  const Linear divisor = linear(apply.operands[1]);
  for (const std::int64_t quotient : {0, 1, -1}) {
    const Linear rest = linear(apply.operands[0]).plus(divisor, -quotient);
    if ((quotient >= 0 || apply.op == Op::Mod) &&
        prove([&] { return exceeds(rest, {}, 0) && exceeds(divisor, rest, 1); }))
      return quotient == 0 ? apply.operands[0]
                           : make(ir::Apply{quotient == 1 ? Op::Sub : Op::Add, apply.operands});
  }
  return nullptr;
}

Ref Ranges::decide(Ref node, Make make) {
  const auto *apply = node->as<ir::Apply>();
  // Only where there is a coordinate is there surely an element, and so an extent above 0.
  if (!apply || axes_.empty() || (!is_interior_ && axes_of(node) == 0))
    return nullptr;
  Ref a = apply->operands.front();
  Ref b = apply->operands.back();
  const auto known = [&](std::optional<bool> truth) {
    return truth ? make(ir::Constant{Primitive::Bool, *truth ? 1U : 0U}) : nullptr;
  };
  if (a->type == Primitive::Bool && (apply->op == Op::BitAnd || apply->op == Op::BitOr))
    return without_known_flag(*apply);
  if (a->type == Primitive::U64 && apply->op == Op::Lt)
    return known(is_unsigned_below(a, b));
  if (a->type != Primitive::I64)
    return nullptr;
  switch (apply->op) {
  case Op::Lt:
  case Op::Le:
  case Op::Eq:
  case Op::Ne: return known(compare(apply->op, a, b));
  case Op::Min:
  case Op::Max:
    if (exceeds(b, a, 0))
      return apply->op == Op::Min ? a : b;
    if (exceeds(a, b, 0))
      return apply->op == Op::Min ? b : a;
    return nullptr;
  case Op::Abs: return exceeds(linear(a), {}, 0) ? a : nullptr;
  case Op::Mod:
  case Op::Rem: return without_remainder(*apply, make);
  default: return nullptr;
  }
}

} // namespace gridfold::analysis
