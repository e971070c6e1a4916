#include "ir/passes/fixed_point.h"

#include "ir/formula.h"
#include "ir/updates.h"

#include <llvm/ADT/APFloat.h>

#include <cmath>

namespace gridfold::ir {
namespace {

using Formulas = std::vector<Formula>;

constexpr Bits digit_mask = (Bits{1} << FixedPoint::digit_bits) - 1;

Primitive unsigned_like(Primitive type) {
  if (is_half(type))
    return Primitive::U16;
  return type == Primitive::F32 ? Primitive::U32 : Primitive::U64;
}

int bias_of(Primitive type) { return llvm::APFloat::semanticsMaxExponent(semantics_of(type)); }

/// As a `u32`, or for an `f64` as a `u64`.
Formula bits_of_float(const Formula &value) {
  const Primitive type = value.node->type.primitive();
  return value.reinterpreted(unsigned_like(type))
      .as(type == Primitive::F64 ? Primitive::U64 : Primitive::U32);
}

/// Leaves each limb but the first from 0 to 2^32 - 1, so that the first has the sign of the whole.
Formulas carried_through(Formulas limbs) {
  for (std::size_t i = limbs.size() - 1; i > 0; --i) {
    limbs[i - 1] = limbs[i - 1] + (limbs[i] >> FixedPoint::digit_bits);
    limbs[i] = limbs[i] & digit_mask;
  }
  return limbs;
}

struct Normalised {
  /// The leading 64 bits, of which the last is also set if any later one is.
  Formula significand;
  /// An `i32`: how many places the leading bit is above the top of the window.
  Formula lift;
};

/// The first limb is what has carried out of the window, and no limb is negative.
Normalised normalised(const Formulas &limbs) {
  Formulas words{limbs[0].as(Primitive::U64)};
  for (std::size_t i = 1; i < limbs.size(); i += 2)
    words.push_back(((limbs[i] << FixedPoint::digit_bits) | limbs[i + 1]).as(Primitive::U64));
  Formula lift = words[0].like(64).as(Primitive::I32);
  for (std::size_t round = 1; round < words.size(); ++round) {
    const Formula is_empty = words[0].is(0);
    for (std::size_t i = 0; i < words.size(); ++i)
      words[i] = is_empty.choose(i + 1 < words.size() ? words[i + 1] : words[i].like(0), words[i]);
    lift = is_empty.choose(lift - 64, lift);
  }
  const Formula zeros = words[0].apply(Op::Clz);
  Formula later = words[1] << zeros;
  for (const Formula &word : llvm::drop_begin(words, 2))
    later = later | word;
  return {(words[0] << zeros) | (words[1] >> (zeros.like(64) - zeros)) | later.is_not(0).as(Primitive::U64),
          lift - zeros.as(Primitive::I32)};
}

} // namespace

FixedPoint::FixedPoint(Module &module, Primitive type)
    : module_(module), type_(type), fraction_bits_(llvm::APFloat::semanticsPrecision(semantics_of(type)) - 1),
      greatest_scale_((1U << (bit_width(type) - 1 - fraction_bits_)) - 1) {}

int FixedPoint::digit_count() const { return sum_window_bits(type_) / digit_bits; }

Ref FixedPoint::scale_of(Ref term) const {
  const Formula bits = bits_of_float({&module_, term});
  const Formula field = (bits >> fraction_bits_).as(Primitive::U32) & greatest_scale_;
  return field.apply(Op::Max, bits.is_not(negative_zero(type_)).as(Primitive::U32)).node;
}

Refs FixedPoint::digits_of(Ref term, Ref scale) const {
  const Formula bits = bits_of_float({&module_, term});
  const Formula magnitude = bits & (negative_zero(type_) - 1);
  const Formula field = (magnitude >> fraction_bits_).as(Primitive::U32);
  const Bits hidden_bit = Bits{1} << fraction_bits_;
  const Formula significand = field.is(0).choose(magnitude, (bits & (hidden_bit - 1)) | hidden_bit);
  const Formula aligned = significand.as(Primitive::U64) << (63 - fraction_bits_);
  const Formula sum_scale{&module_, scale};
  const Formula depth = (sum_scale - field.apply(Op::Max, 1)).as(Primitive::U64);
  Formulas window{aligned >> depth};
  if (sum_window_bits(type_) > 64)
    window.push_back((aligned << (depth.like(64) - depth)) | (aligned >> (depth - 64)));

  const Formula is_finite = sum_scale.is_not(greatest_scale_);
  const Formula is_special = field.is(greatest_scale_);
  const auto counts_unless = [&](Bits other) { return (is_special & bits.is_not(other)).as(Primitive::U64); };
  window[0] = is_finite.choose(window[0], (counts_unless(negative_zero(type_) | infinity()) << digit_bits) |
                                              counts_unless(infinity()));
  const Formula subtracts = is_finite & bits.is_not(magnitude);
  Refs digits;
  for (const Formula &part : window)
    for (const Formula &digit : {part >> digit_bits, part & digit_mask})
      digits.push_back(subtracts.choose(-digit, digit).as(Primitive::I64).node);
  return digits;
}

Ref FixedPoint::guess_from(Ref scale) const {
  // Room for terms of 128 times the greatest seen. That leaves an `f32` 32 binades below it.
  constexpr unsigned margin = 8;
  // Below this, the factor in `in_units` would overflow.
  const int least = std::max(top_place() + bias_of(type_) - bias_of(working_type()), 0);
  return (Formula{&module_, scale} + margin).apply(Op::Max, least).apply(Op::Min, greatest_scale_ - 1).node;
}

int FixedPoint::top_place() const { return sum_window_bits(type_) - 1; }

Ref FixedPoint::in_units(Ref term, Ref guess) const {
  const Primitive wide = working_type();
  const Formula scale = Formula{&module_, guess}.as(unsigned_like(wide));
  const Formula field = scale.like(bias_of(wide) + top_place() + bias_of(type_)) - scale;
  const Formula factor =
      (field << (llvm::APFloat::semanticsPrecision(semantics_of(wide)) - 1)).reinterpreted(wide);
  return (Formula{&module_, term}.as(wide) * factor).node;
}

Ref FixedPoint::fits(Ref term, Ref guess) const {
  const Formula size = Formula{&module_, in_units(term, guess)}.apply(Op::Abs);
  const Formula is_whole = size.apply(Op::Ge, size.real(std::ldexp(1, static_cast<int>(fraction_bits_)))) |
                           Formula{&module_, term}.is(0);
  return (is_whole & (size < size.real(std::ldexp(1, top_place())))).node;
}

Refs FixedPoint::fitting_digits_of(Ref term, Ref guess) const {
  if (digit_count() > 2)
    return digits_of(term, guess);
  const Formula window = Formula{&module_, in_units(term, guess)}.as(Primitive::I64);
  return {(window >> digit_bits).node, (window & digit_mask).node};
}

FixedPoint::Total FixedPoint::add_word(Module &module, const Total &total, Ref word) {
  const Formula added{&module, word};
  return {(Formula{&module, total.high} + (added >> digit_bits)).node,
          (Formula{&module, total.low} + (added & digit_mask)).node};
}

Ref FixedPoint::rounded(llvm::ArrayRef<Total> totals, Ref scale) const {
  Formulas limbs{{&module_, module_.int64(0)}};
  for (const Total &total : totals) {
    limbs.back() = limbs.back() + Formula{&module_, total.high};
    limbs.push_back({&module_, total.low});
  }
  const Formula is_negative = carried_through(limbs)[0] < 0;
  for (Formula &limb : limbs)
    limb = is_negative.choose(-limb, limb);
  const auto [significand, lift] = normalised(carried_through(limbs));

  // A subnormal keeps fewer bits. The hidden bit adds one to the field, and so does rounding up past it.
  const Formula sum_scale{&module_, scale};
  const Formula exponent = sum_scale.as(Primitive::I32) + lift;
  const Formula field = exponent.apply(Op::Max, 1);
  const Formula dropped = (field - exponent + (63 - fraction_bits_)).as(Primitive::U64);
  const Formula kept = significand >> dropped;
  const Formula rounds_up = ((significand << (dropped.like(64) - dropped)) | (kept & 1)) > (Bits{1} << 63);
  const Formula magnitude =
      (((field - 1).as(Primitive::U64) << fraction_bits_) + kept + rounds_up.as(Primitive::U64))
          .apply(Op::Min, infinity());

  const auto with_sign = [&](const Formula &is_set, const Formula &bits) {
    return is_set.choose(bits | negative_zero(type_), bits);
  };
  const Formula finite =
      significand.is(0).choose(with_sign(sum_scale.is(0), kept.like(0)), with_sign(is_negative, magnitude));
  const auto has_counted = [&](const Total &total) {
    return (Formula{&module_, total.high} | Formula{&module_, total.low}).is_not(0);
  };
  const Formula special = (has_counted(totals[0]) & has_counted(totals[1]))
                              .choose(kept.like(infinity() | (Bits{1} << (fraction_bits_ - 1))),
                                      with_sign(has_counted(totals[1]), kept.like(infinity())));
  return sum_scale.is(greatest_scale_)
      .choose(special, finite)
      .as(unsigned_like(type_))
      .reinterpreted(type_)
      .node;
}

} // namespace gridfold::ir
