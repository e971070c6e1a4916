// The largest fall of a price from its running peak: a scan, a map and a fold.
#include <gridfold/gridfold.h>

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
  std::cout << drawdown.plan(gf::DeviceProfile::named("h100"), {1 << 28});

  const gf::Executable on_cpu(drawdown.program(), {.backend = gf::Backend::Cpu});
  std::vector<float> history(1 << 25);
  for (std::size_t day = 0; day < history.size(); ++day)
    history[day] = prices[day % prices.size()];
  const auto many = gf::Array::borrow_host(gf::Primitive::F32, {std::ssize(history)}, {history.data()});
  on_cpu.prepare({many.size()});
  const auto start = std::chrono::steady_clock::now();
  const gf::Buffer<float, 0> worst(on_cpu.run({many}).outputs()[0]);
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  std::cout << "\non the cpu: " << worst.to_vector()[0] << " from " << many.size() << " prices, at "
            << static_cast<long>(static_cast<double>(many.size()) / time.count()) << " million a second\n";
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
