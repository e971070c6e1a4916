// The softmax of each row. A row's maximum and sum return to its elements by `replicate`, which costs no
// memory.
#include "check.h"

#include <span>

int main() {
  return check([] {
    const auto softmax = gf::compile([](gf::Matrix<float> m) {
      const auto across = [&](const gf::Vector<float> &v) { return gf::replicate(v, m.extent(1), 1); };
      const auto powers =
          gf::map(m, across(gf::maximum(m)), [](auto x, auto top) { return gf::exp(x - top); });
      return gf::map(powers, across(gf::sum(powers)), [](auto x, auto sum) { return x / sum; });
    });

    constexpr i64 rows = 300;
    constexpr i64 cols = 200;
    const auto logits = random_values<float>(rows * cols, -20, 20);

    std::vector<double> expected;
    for (i64 row = 0; row < rows; ++row) {
      const auto xs = std::span(logits).subspan(row * cols, cols);
      double sum = 0;
      for (const double x : xs)
        sum += std::exp(x);
      for (const double x : xs)
        expected.push_back(std::exp(x) / sum);
    }
    return agree(softmax(gf::Buffer<float, 2>(logits, {rows, cols})).get(), expected, 1e-6);
  });
}
