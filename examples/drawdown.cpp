// The largest fall of a price from its running peak: a scan, a map and a fold.
#include <gridfold/gridfold.h>

#include <algorithm>
#include <chrono>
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

  std::vector<float> history(1 << 26);
  for (std::size_t day = 0; day < history.size(); ++day)
    history[day] = prices[day % prices.size()];
  const gf::Buffer<float> many = gf::upload(history);
  drawdown.prepare({std::ssize(history)});
  drawdown(many).wait();
  const auto start = std::chrono::steady_clock::now();
  const float worst = drawdown(many).get();
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  std::cout << "worst of " << history.size() << " prices: " << worst << ", at "
            << static_cast<long>(static_cast<double>(history.size()) / time.count())
            << " million a second\n\n";

  // A GPU's plan needs CUDA's compiler, and no GPU.
  if (std::ranges::count(gf::backends(), gf::Backend::Cuda) > 0)
    std::cout << drawdown.plan(gf::DeviceProfile::named("h100"), {1 << 28});
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
