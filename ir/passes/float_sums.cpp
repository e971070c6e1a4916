// A `max` permute finds each element's scale, an `add` permute adds up its digits, and a map rounds them.
// fixed_point.h has the arithmetic.
//
// A result of few elements first tries to do with one pass. It guesses a scale from a sample of the values,
// and adds at that one. If no term is too large for it and none is cut, the total is exact. The true scale is
// then no greater and would cut nothing either, so the bits are the same. Otherwise the guess has *missed*,
// and the two passes run. They drop every value if it has not, which costs a GPU only their launches.
#include "ir/passes/float_sums.h"

#include "ir/array_forms.h"
#include "ir/formula.h"
#include "ir/passes/fixed_point.h"

namespace gridfold::ir {
namespace {

bool has_few_elements(Ref defaults) {
  constexpr std::size_t most = 64;
  return few_elements(defaults, most) > 0;
}

class SumLowering : ArrayForms {
public:
  SumLowering(Module &owner, const FloatSums &sums, int piece_bits)
      : ArrayForms(owner), sums_(sums), piece_bits_(piece_bits) {}

  Ref run() const {
    Ref own_scales = map({sums_.defaults}, [&](const Refs &x) { return scales_of(x[0]); });
    if (!sums_.may_sample || !has_few_elements(sums_.defaults))
      return in_two_passes(own_scales, zero_words(digits_of(zero_of(type()), zero_of(own_scales->type))),
                           module.constant(Primitive::Bool, 1));
    Ref guess = guessed_scales();
    Ref tried = tried_words(guess);
    Ref has_missed = misses(tried, guess);
    Ref scales = map({own_scales}, [&](const Refs &x) { return select(has_missed, x[0], guess); });
    Ref words = map({tried}, [&](const Refs &x) {
      const Refs all = leaves_of(x[0]);
      Ref digits = packed({all.begin(), all.end() - 1});
      return select(has_missed, zero_of(digits->type), digits);
    });
    return in_two_passes(scales, words, has_missed);
  }

private:
  const Type &type() const { return sums_.defaults->type; }
  Formula formula(Ref node) const { return {&module, node}; }
  Formula elements() const { return formula(product(sums_.defaults->shape)); }
  Formula own_index() const { return formula(module.make(Parameter{Primitive::I64, 0})); }
  Ref at(Ref array, const Formula &position) const {
    return module.make(Index{as_vector(array), {position.node}});
  }
  FixedPoint fixed_point_for(Ref term) const { return {module, term->type.primitive()}; }

  Ref scales_of(Ref terms) const {
    Refs scales;
    for (Ref term : leaves_of(terms))
      scales.push_back(fixed_point_for(term).scale_of(term));
    return packed(scales);
  }

  Ref digits_of(Ref terms, Ref scales) const {
    Refs digits;
    for (const auto &[term, scale] : llvm::zip(leaves_of(terms), leaves_of(scales)))
      digits.append(fixed_point_for(term).digits_of(term, scale));
    return packed(digits);
  }

  Formula all_fit(Ref terms, Ref scales) const {
    Formula fits = formula(module.constant(Primitive::Bool, 1));
    for (const auto &[term, scale] : llvm::zip(leaves_of(terms), leaves_of(scales)))
      fits = fits & formula(fixed_point_for(term).fits(term, scale));
    return fits;
  }

  Ref zero_if_dropped(Ref index, Ref value) const {
    return unless_dropped(index, value, zero_of(value->type));
  }

  /// Maps each value's index and terms to integers.
  Ref map_terms(llvm::function_ref<Ref(Ref index, Ref terms)> function) const {
    return map({sums_.indices, sums_.values},
               [&](const Refs &x) { return function(x[0], zero_if_dropped(x[0], sums_.terms_of(x[1]))); });
  }

  Ref zero_words(Ref digits) const {
    const Formula pieces = (formula(capacity_of(sums_.indices)) >> piece_bits_) + 1;
    return module.make(Generate{{(pieces * elements()).node}, zero_of(digits->type)});
  }

  /// Where each value's digits go: a piece of the values has words for the whole result, after the last
  /// piece's. `amend` takes an index and its offset.
  Ref word_offsets(llvm::function_ref<Ref(Ref index, Ref offset)> amend) const {
    return map({sums_.indices, positions_in(sums_.indices)}, [&](const Refs &x) {
      Formula offset = formula(x[1]) >> piece_bits_;
      for (const auto &[index, extent] : llvm::zip(leaves_of(x[0]), sums_.defaults->shape))
        offset = (offset * formula(extent)) + formula(index);
      return amend(x[0], offset.node);
    });
  }

  /// The high and the low part of each digit's total: a default's digit, plus its element's word in each
  /// piece.
  Refs totals_of(Ref words, Ref position, Ref digits) const {
    Refs initial{position};
    for (Ref digit : leaves_of(digits))
      initial.append({module.int64(0), digit});
    const Refs state = leaves_of(module.make(Carried{packed(initial)->type, 0}));
    Refs next{(formula(state[0]) + elements()).node};
    for (Ref word : leaves_of(module.make(Index{words, {state[0]}}))) {
      const auto [high, low] =
          FixedPoint::add_word(module, {state[next.size()], state[next.size() + 1]}, word);
      next.append({high, low});
    }
    Ref goes_on = module.apply(Op::Lt, {state[0], words->shape[0]});
    const Refs last = leaves_of(module.make(Loop{packed(initial), goes_on, packed(next), 0}));
    return {last.begin() + 1, last.end()};
  }

  /// The passes start from these scales and words, and take no value unless they are `wanted`.
  Ref in_two_passes(Ref first_scales, Ref first_words, Ref wanted) const {
    const auto if_wanted = [&](Ref index) {
      Refs parts = leaves_of(index);
      for (Ref &part : parts)
        part = select(wanted, part, module.int64(-1));
      return packed(parts);
    };
    Ref scales = permute_with(Op::Max, first_scales,
                              map({sums_.indices}, [&](const Refs &x) { return if_wanted(x[0]); }),
                              map_terms([&](Ref, Ref terms) { return scales_of(terms); }));
    Ref offsets = word_offsets(
        [&](Ref index, Ref offset) { return if_wanted(unless_dropped(index, offset, module.int64(-1))); });
    Ref words = permute_with(
        Op::Add, first_words, offsets, map_terms([&](Ref index, Ref terms) {
          return digits_of(terms, zero_if_dropped(index, module.make(Index{scales, leaves_of(index)})));
        }));

    return map({sums_.defaults, scales, positions_in(sums_.defaults)}, [&](const Refs &x) {
      const Refs parts = totals_of(words, x[2], digits_of(x[0], x[1]));
      const Ref *part = parts.begin();
      Refs results;
      for (const auto &[initial, scale] : llvm::zip(leaves_of(x[0]), leaves_of(x[1]))) {
        const FixedPoint fixed = fixed_point_for(initial);
        std::vector<FixedPoint::Total> totals;
        for (; std::ssize(totals) < fixed.digit_count(); part += 2)
          totals.push_back({part[0], part[1]});
        // A default that is NaN keeps its very bits, as any other does where no value comes.
        results.push_back(select(module.apply(Op::IsNan, {initial}), initial, fixed.rounded(totals, scale)));
      }
      return packed(results);
    });
  }

  /// From the defaults, and from runs of values that are spread over them all.
  Ref guessed_scales() const {
    constexpr int run_bits = 6;
    constexpr int runs_bits = 10;
    const Formula stride =
        (formula(capacity_of(sums_.indices)) >> runs_bits).apply(Op::Max, Bits{1} << run_bits);
    const Formula runs = (formula(capacity_of(sums_.indices)) / stride) + 1;
    const Formula position = ((own_index() >> run_bits) * stride) + (own_index() & ((1 << run_bits) - 1));
    Ref of_value =
        zero_if_dropped(at(sums_.indices, position), scales_of(sums_.terms_of(at(sums_.values, position))));
    Ref is_inside = (position < formula(product(sums_.indices->shape))).node;
    Ref of_default = scales_of(at(sums_.defaults, own_index().apply(Op::Rem, elements())));
    Ref sample = module.make(
        Generate{{(runs << run_bits).node},
                 leafwise(Op::Max, select(is_inside, of_value, zero_of(of_value->type)), of_default)});
    const Refs greatest = leaves_of(fold_with(Op::Max, sample));
    Refs guesses;
    for (const auto &[leaf, scale] : llvm::zip(type().leaves(), greatest))
      guesses.push_back(FixedPoint(module, leaf).guess_from(scale));
    return packed(guesses);
  }

  /// The words at those scales, and one more that counts the values that miss. An index out of range does,
  /// so that the next pass reports it.
  Ref tried_words(Ref scales) const {
    const auto is_in_range = [&](Ref index) {
      Formula holds = formula(module.constant(Primitive::Bool, 1));
      for (const auto &[part, extent] : llvm::zip(leaves_of(index), sums_.defaults->shape))
        holds = holds & formula(is_below(part, extent));
      return holds;
    };
    const auto words_of = [&](Ref index, Ref terms) {
      Refs words;
      for (const auto &[term, scale] : llvm::zip(leaves_of(terms), leaves_of(scales)))
        words.append(fixed_point_for(term).fitting_digits_of(term, scale));
      words.push_back((all_fit(terms, scales) & is_in_range(index)).apply(Op::Not).as(Primitive::I64).node);
      return packed(words);
    };
    Ref words = map_terms(words_of);
    Ref offsets = word_offsets([&](Ref index, Ref offset) {
      return select(is_in_range(index).node, offset,
                    unless_dropped(index, module.int64(0), module.int64(-1)));
    });
    return permute_with(Op::Add, zero_words(words), offsets, words);
  }

  /// Only the true scale tells whether a sum is -0, so a default of -0 misses too.
  Ref misses(Ref tried, Ref scales) const {
    Ref initial = at(sums_.defaults, own_index().apply(Op::Rem, elements()));
    Formula holds = formula(leaves_of(at(tried, own_index())).back()).is(0) & all_fit(initial, scales);
    for (Ref scale : leaves_of(scales_of(initial)))
      holds = holds & formula(scale).is_not(0);
    return fold_with(Op::BitOr, module.make(Generate{tried->shape, holds.apply(Op::Not).node}));
  }

  /// Of a vector that is not empty, as a scalar.
  Ref fold_with(Op op, Ref array) const {
    return module.make(Index{module.make(Fold{array, nullptr, function_for(op, array->type)}), {}});
  }

  const FloatSums &sums_;
  int piece_bits_;
};

} // namespace

/// More would crowd a kernel's registers and its table.
std::size_t sums_per_pass(Ref defaults) { return has_few_elements(defaults) ? 8 : 4; }

Ref add_in_fixed_point(Module &module, const FloatSums &sums, int piece_bits) {
  return SumLowering(module, sums, piece_bits).run();
}

} // namespace gridfold::ir
