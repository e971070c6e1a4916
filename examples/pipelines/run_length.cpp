// Run-length encoding and decoding.
#include "check.h"

int main() {
  return check([] {
    const auto encode = gf::compile(
        [](gf::Vector<int> xs) { return gf::reduce_by_key(xs, gf::fill(xs.size(), i64{1}), gf::plus); });
    const auto decode = gf::compile([](gf::Vector<int> values, gf::Vector<i64> lengths) {
      return gf::expand(
          gf::zip(values, lengths), [](auto run) { return gf::get<1>(run); },
          [](auto run, auto) { return gf::get<0>(run); });
    });

    const auto xs = random_values<int>(30000, 0, 1);
    std::vector<int> values;
    std::vector<i64> lengths;
    for (const int x : xs) {
      if (values.empty() || values.back() != x) {
        values.push_back(x);
        lengths.push_back(0);
      }
      ++lengths.back();
    }
    return encode(xs).get() == std::tuple(values, lengths) && decode(values, lengths).get() == xs;
  });
}
