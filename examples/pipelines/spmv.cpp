// A sparse matrix, in compressed rows, times a vector. The gather and the products fuse into the fold.
#include "check.h"

int main() {
  return check([] {
    const auto spmv = gf::compile(
        [](gf::Vector<i64> offsets, gf::Vector<i64> columns, gf::Vector<float> values, gf::Vector<float> x) {
          return gf::fold_seg(gf::map(values, gf::gather(x, columns), gf::times), offsets, 0, gf::plus);
        });

    constexpr i64 n = 5000;
    std::vector<i64> offsets{0};
    for (const i64 length : random_values<i64>(n, 0, 20))
      offsets.push_back(offsets.back() + length);
    const auto columns = random_values<i64>(offsets.back(), 0, n - 1);
    const auto values = random_values<float>(offsets.back(), -1, 1);
    const auto x = random_values<float>(n, -1, 1);

    std::vector<double> expected(n);
    for (i64 row = 0; row < n; ++row)
      for (i64 k = offsets[row]; k < offsets[row + 1]; ++k)
        expected[row] += double{values[k]} * x[columns[k]];
    return agree(spmv(offsets, columns, values, x).get(), expected, 1e-5);
  });
}
