// The largest fall of a price from its running peak: a scan, a map and a fold.
#include <gridfold/gridfold.h>

#include <iostream>
#include <vector>

namespace gf = gridfold;

int main() try {
  const auto drawdown = gf::compile([](gf::Vector<float> prices) {
    auto peak = gf::scanl1(prices, gf::max);
    auto fall = gf::map(peak, prices, [](auto p, auto x) { return (p - x) / p; });
    return gf::fold(fall, 0.0F, gf::max);
  });

  const std::vector<float> prices{100, 120, 90, 110, 160, 100, 140};
  auto result = drawdown(prices);
  std::cout << "worst drawdown: " << result.get() << " (ran on " << gf::name_of(result.backend()) << ")\n\n";

  std::cout << drawdown.program().str() << '\n';
  std::cout << drawdown.plan(gf::DeviceProfile::named("h100"), {1 << 28});
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
