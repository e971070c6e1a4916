// The largest sum of consecutive elements: a fold of tuples whose operator does not commute.
#include <gridfold/gridfold.h>

#include <iostream>
#include <vector>

namespace gf = gridfold;

int main() try {
  const auto max_segment_sum = gf::compile([](gf::Vector<int> xs) {
    // For a stretch of the input: its best segment, its best prefix, its best suffix, and its sum.
    auto stretches = gf::map(xs, [](auto x) {
      auto gain = gf::max(x, 0);
      return gf::tuple(gain, gain, gain, x);
    });
    auto join = [](auto left, auto right) {
      auto [left_best, left_prefix, left_suffix, left_sum] = left;
      auto [right_best, right_prefix, right_suffix, right_sum] = right;
      return gf::tuple(gf::max(gf::max(left_best, right_best), left_suffix + right_prefix),
                       gf::max(left_prefix, left_sum + right_prefix),
                       gf::max(right_suffix, left_suffix + right_sum), left_sum + right_sum);
    };
    return gf::fold(stretches, std::tuple(0, 0, 0, 0), join).get<0>();
  });

  auto result = max_segment_sum(std::vector{-2, 1, -3, 4, -1, 2, 1, -5, 4});
  std::cout << "maximum segment sum: " << result.get() << " (ran on " << gf::name_of(result.backend())
            << ")\n";
  std::cout << max_segment_sum.plan(gf::DeviceProfile::named("h100"), {1 << 28});
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
