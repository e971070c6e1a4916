// Casts between primitives. Each rounds once, and float to integer saturates.
#pragma once

#include "scalar.cuh"

namespace gridfold::device {

GF_INLINE f32 widen(bf16 half) { return from_bits<f32>(static_cast<u32>(half.bits) << 16); }

#ifndef GF_HAS_BF16_ROUNDING
GF_INLINE bf16 round_to_bf16(f32 value) {
  const u32 bits = to_bits(value);
  return {static_cast<u16>(op_isnan(value) ? 0x7fff : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16)};
}
#endif

/// Rounds towards zero and sets the last bit if that lost anything. Rounding the result to a narrower float
/// then gives what rounding the original would have.
template <class From> GF_INLINE f32 round_to_odd(From value) {
  if constexpr (is_same<From, f64>) {
    const auto nearest = static_cast<f32>(value);
    if (nearest == value || op_isnan(value))
      return nearest;
    return from_bits<f32>((to_bits(nearest) - (op_abs(static_cast<f64>(nearest)) > op_abs(value) ? 1 : 0)) |
                          1);
  } else if constexpr (sizeof(From) == 8) {
    // An f64 holds 53 bits, so the same is done to the 11 below them first.
    const bool negative = is_signed<From> && (to_bits(value) >> 63) != 0;
    const u64 magnitude = to_bits(op_abs(value));
    const u64 low = (magnitude >> 53) != 0 ? magnitude & 0x7ff : 0;
    const f32 rounded = round_to_odd(static_cast<f64>((magnitude - low) | (low != 0 ? 0x800 : 0)));
    return negative ? -rounded : rounded;
  } else if constexpr (sizeof(From) == 4 && !is_float<From>) {
    return round_to_odd(static_cast<f64>(value));
  } else {
    return static_cast<f32>(value);
  }
}

template <class To, class From> GF_INLINE To saturate(From value) {
  if constexpr (sizeof(To) < 4) {
    constexpr i32 most = (1 << (bit_width<To> - (is_signed<To> ? 1 : 0))) - 1;
    return static_cast<To>(op_min(op_max(saturate<i32>(value), is_signed<To> ? ~most : 0), most));
  } else {
    return op_select(op_isnan(value), To{0}, truncate<To>(value));
  }
}

template <class To, class From> GF_INLINE To cast(From value) {
  if constexpr (is_half<From>)
    return cast<To>(widen(value));
  else if constexpr (is_same<To, f16>)
    return round_to_f16(round_to_odd(value));
  else if constexpr (is_same<To, bf16>)
    return round_to_bf16(round_to_odd(value));
  else if constexpr (is_float<From> && !is_float<To> && !is_same<To, bool>)
    return saturate<To>(value);
  else if constexpr (sizeof(To) == 1 && sizeof(From) > 1 && !is_same<To, bool>)
    // If NVRTC 13.0 sees that a byte comes from a 64-bit value that came as two words, it does not wrap the
    // byte's sums.
    return static_cast<To>(opaque(static_cast<u32>(value)));
  else
    return static_cast<To>(value);
}

} // namespace gridfold::device
