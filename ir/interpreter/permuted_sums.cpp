#include "ir/interpreter/permuted_sums.h"

#include "ir/updates.h"

#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/APInt.h>

#include <bit>
#include <cmath>
#include <utility>

namespace gridfold::ir {
namespace {

/// Cuts each term to the window under the largest, adds them exactly, and rounds once.
Bits windowed_sum(Primitive type, llvm::ArrayRef<double> terms) {
  const auto narrowed = [&](double sum) { return convert(Primitive::F64, type, std::bit_cast<Bits>(sum)); };
  double largest = 0;
  // Zeros, infinities and NaNs add up alike in any order.
  double special = -0.0;
  for (const double term : terms) {
    if (term == 0 || !std::isfinite(term))
      special += term;
    else
      largest = std::max(largest, std::abs(term));
  }
  if (largest == 0 || !std::isfinite(special))
    return narrowed(special);

  const int unit = std::ilogb(largest) + 1 - sum_window_bits(type);
  const auto width = static_cast<unsigned>(sum_window_bits(type) + 64);
  llvm::APInt total(width, 0);
  for (const double term : terms)
    total += llvm::APIntOps::RoundDoubleToAPInt(std::ldexp(term, -unit), width); // It truncates.

  // On its way to a narrower float, a double must round to odd, or the sum would be rounded twice.
  const bool is_narrower = type != Primitive::F64;
  llvm::APFloat rounded(0.0);
  const bool is_exact =
      rounded.convertFromAPInt(total, true,
                               is_narrower ? llvm::APFloat::rmTowardZero
                                           : llvm::APFloat::rmNearestTiesToEven) == llvm::APFloat::opOK;
  const Bits bits = std::bit_cast<Bits>(rounded.convertToDouble()) | (is_narrower && !is_exact ? 1 : 0);
  return narrowed(std::ldexp(std::bit_cast<double>(bits), unit));
}

} // namespace

PermutedSums::PermutedSums(const Permute &permute, HostArray result) : result_(std::move(result)) {
  const std::int64_t count = element_count(result_.shape);
  const std::vector<LeafUpdate> updates = updates_of(permute);
  for (std::size_t leaf = 0; leaf < updates.size(); ++leaf) {
    if (updates[leaf].form != LeafUpdate::Form::Sum)
      continue;
    columns_.push_back({leaf, {}});
    next_.resize(count);
    for (std::int64_t offset = 0; offset < count; ++offset) {
      columns_.back().terms.push_back(result_.get(leaf, offset));
      result_.set(leaf, offset, negative_zero(result_.type.leaves()[leaf]));
    }
  }
}

void PermutedSums::take_terms(std::int64_t offset, llvm::MutableArrayRef<Bits> updated) {
  if (columns_.empty())
    return;
  next_.push_back(std::exchange(next_[offset], next_.size()));
  for (auto &[leaf, terms] : columns_)
    terms.push_back(std::exchange(updated[leaf], negative_zero(result_.type.leaves()[leaf])));
}

void PermutedSums::finish() const {
  std::vector<double> own;
  for (const auto &[leaf, terms] : columns_) {
    const Primitive type = result_.type.leaves()[leaf];
    for (std::int64_t offset = 0, count = element_count(result_.shape); offset < count; ++offset) {
      own.assign(1, as_double(type, terms[offset]));
      for (std::size_t place = next_[offset]; place != 0; place = next_[place])
        own.push_back(as_double(type, terms[place]));
      result_.set(leaf, offset,
                  own.size() == 1 || std::isnan(own[0]) ? terms[offset] : windowed_sum(type, own));
    }
  }
}

} // namespace gridfold::ir
