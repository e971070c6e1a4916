// The positions of an image's edges: a Sobel stencil, and a compaction that it fuses into.
#include "check.h"

int main() {
  return check([] {
    static constexpr int threshold = 600;
    const auto edges = gf::compile([](gf::Matrix<int> image) {
      const auto is_edge = gf::stencil<1, 1>(image, gf::Boundary::Clamp, [](auto w) {
        const auto across = w(-1, 1) + (2 * w(0, 1)) + w(1, 1) - w(-1, -1) - (2 * w(0, -1)) - w(1, -1);
        const auto down = w(1, -1) + (2 * w(1, 0)) + w(1, 1) - w(-1, -1) - (2 * w(-1, 0)) - w(-1, 1);
        return gf::abs(across) + gf::abs(down) > threshold;
      });
      const auto n = image.extent(0) * image.extent(1);
      return gf::compact(gf::iota(n), gf::reshape(is_edge, n));
    });

    constexpr i64 rows = 150;
    constexpr i64 cols = 201;
    const auto pixels = random_values<int>(rows * cols, 0, 255);
    std::vector<i64> expected;
    for (i64 at = 0; at < rows * cols; ++at) {
      i64 across = 0;
      i64 down = 0;
      for (const i64 i : {-1, 0, 1})
        for (const i64 j : {-1, 0, 1}) {
          const i64 row = std::clamp<i64>((at / cols) + i, 0, rows - 1);
          const int pixel = pixels[(row * cols) + std::clamp<i64>((at % cols) + j, 0, cols - 1)];
          across += j * (2 - std::abs(i)) * pixel;
          down += i * (2 - std::abs(j)) * pixel;
        }
      if (std::abs(across) + std::abs(down) > threshold)
        expected.push_back(at);
    }
    return edges(gf::Buffer<int, 2>(pixels, {rows, cols})).get() == expected;
  });
}
