// A map and a fold, which fuse into one kernel.
#include <gridfold/gridfold.h>

#include <iostream>
#include <numeric>
#include <vector>

namespace gf = gridfold;

int main() try {
  const auto dot = gf::compile([](gf::Vector<double> xs, gf::Vector<double> ys) {
    return gf::fold(gf::map(xs, ys, gf::times), 0.0, gf::plus);
  });

  std::vector<double> xs(1000);
  std::iota(xs.begin(), xs.end(), 1.0);
  const std::vector<double> ys(xs.size(), 0.5);

  auto result = dot(xs, ys);
  std::cout << "dot product: " << result.get() << " (ran on " << gf::name_of(result.backend()) << ")\n";
  std::cout << dot.plan(gf::DeviceProfile::named("h100"), {1 << 28, 1 << 28});
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
