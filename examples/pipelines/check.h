// Test data and a verdict, for the examples in this folder.
#pragma once

#include <gridfold/gridfold.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <random>
#include <vector>

namespace gf = gridfold;
using i64 = std::int64_t;

/// `n` values from `low` to `high`.
template <class T> std::vector<T> random_values(i64 n, T low, T high) {
  static std::mt19937 random;
  std::conditional_t<std::is_integral_v<T>, std::uniform_int_distribution<T>,
                     std::uniform_real_distribution<T>>
      pick(low, high);
  std::vector<T> values(n);
  std::ranges::generate(values, [&] { return pick(random); });
  return values;
}

/// Whether two ranges agree to a tolerance, which is relative for values above 1.
template <class A, class B> bool agree(const A &actual, const B &expected, double tolerance) {
  return std::ranges::equal(actual, expected, [&](double a, double b) {
    return std::abs(a - b) <= tolerance * std::max(1.0, std::abs(b));
  });
}

/// Runs an example, which says whether gridfold agreed with its plain code. Returns an exit status.
inline int check(bool (*example)()) try {
  const bool agrees = example();
  std::cout << (agrees ? "agrees with" : "differs from") << " the plain code\n";
  return agrees ? 0 : 1;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
