// Mean, standard deviation, minimum and maximum. The four folds share one pass.
#include "check.h"

#include <numeric>

int main() {
  return check([] {
    const auto summarise = gf::compile([](gf::Vector<double> xs) {
      const auto n = gf::cast<double>(xs.size());
      const auto mean = gf::sum(xs) / n;
      const auto variance = (gf::sum(gf::map(xs, xs, gf::times)) / n) - (mean * mean);
      return std::tuple(mean, gf::sqrt(variance), gf::minimum(xs), gf::maximum(xs));
    });

    constexpr i64 n = 100000;
    const auto xs = random_values<double>(n, -3, 5);
    const auto [mean, deviation, least, most] = summarise(xs).get();

    const double centre = std::accumulate(xs.begin(), xs.end(), 0.0) / n;
    double spread = 0;
    for (const double x : xs)
      spread += (x - centre) * (x - centre);
    return agree(std::array{mean, deviation, least, most},
                 std::array{centre, std::sqrt(spread / n), std::ranges::min(xs), std::ranges::max(xs)},
                 1e-10);
  });
}
