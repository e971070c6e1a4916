// Solves below[i] x[i - 1] + centre[i] x[i] + above[i] x[i + 1] = right[i] by three scans.
//
// Each step of Gaussian elimination is a function of the step before, and such functions compose: the pivots
// follow Möbius maps, and the two substitutions affine ones.
#include "check.h"

namespace {

using Doubles = gf::Vector<double>;
/// p -> (a p + b) / (c p + d)
using Mobius = gf::Expr<std::tuple<double, double, double, double>>;
/// y -> a y + b
using Affine = gf::Expr<std::tuple<double, double>>;

Mobius mobius_then(const Mobius &f, const Mobius &g) {
  const auto [a, b, c, d] = g;
  const auto [p, q, r, s] = f;
  const auto scale = 1.0 / ((a * p) + (b * r)); // Any multiple is the same map, and this one cannot overflow.
  return gf::tuple(gf::Expr<double>(1.0), (a * q + b * s) * scale, (c * p + d * r) * scale,
                   (c * q + d * s) * scale);
}

Affine affine_then(const Affine &f, const Affine &g) {
  return gf::tuple(g.get<0>() * f.get<0>(), (g.get<0>() * f.get<1>()) + g.get<1>());
}

Doubles solve(const Doubles &below, const Doubles &centre, const Doubles &above, const Doubles &right) {
  const auto previous = [](const Doubles &v, double first) {
    return gf::stencil<1>(v, first, [](auto window) { return window(-1); });
  };
  const auto steps = gf::map(below, centre, previous(above, 0), [](auto a, auto b, auto c) {
    return gf::tuple(b, -a * c, gf::Expr<double>(1.0), gf::Expr<double>(0.0));
  });
  const auto pivots =
      gf::map(gf::scanl1(steps, mobius_then), [](auto f) { return gf::get<0>(f) / gf::get<2>(f); });
  const auto divided = [&](const Doubles &neighbour, const Doubles &own) {
    return gf::map(neighbour, own, pivots,
                   [](auto a, auto b, auto pivot) { return gf::tuple(-a / pivot, b / pivot); });
  };
  const auto forward = std::get<1>(gf::unzip(gf::scanl1(divided(below, right), affine_then)));
  const auto backward = gf::scanr1(divided(above, gf::map(forward, pivots, gf::times)),
                                   [](auto f, auto g) { return affine_then(g, f); });
  return std::get<1>(gf::unzip(backward));
}

} // namespace

int main() {
  return check([] {
    constexpr i64 n = 20000;
    const auto below = random_values<double>(n, -1, 1);
    auto centre = random_values<double>(n, 3, 4);
    const auto above = random_values<double>(n, -1, 1);
    auto x = random_values<double>(n, -1, 1);
    const auto solution = gf::compile(solve)(below, centre, above, x).get();

    for (i64 i = 1; i < n; ++i) {
      const double factor = below[i] / centre[i - 1];
      centre[i] -= factor * above[i - 1];
      x[i] -= factor * x[i - 1];
    }
    for (i64 i = n - 1; i >= 0; --i)
      x[i] = (x[i] - (i + 1 < n ? above[i] * x[i + 1] : 0)) / centre[i];
    return agree(solution, x, 1e-10);
  });
}
