#pragma once

#include <gridfold/support/export.h>

#include <cstdint>

namespace gridfold {

/// IEEE binary16, for holding values on the host. Construction rounds to nearest, ties to even.
struct GRIDFOLD_API f16 {
  f16() = default;
  explicit f16(double value);
  explicit operator float() const;
  std::uint16_t bits = 0;
};

/// bfloat16, for holding values on the host. Construction rounds to nearest, ties to even.
struct GRIDFOLD_API bf16 {
  bf16() = default;
  explicit bf16(double value);
  explicit operator float() const;
  std::uint16_t bits = 0;
};

} // namespace gridfold
