// k-means in the plane, until no centre moves by more than a tolerance.
#include "check.h"

namespace {

using Point = std::tuple<double, double>;
using Points = gf::Vector<Point>;
/// The sums of x and y, and the number of points.
using Mass = std::tuple<double, double, double>;
constexpr double tolerance = 1e-3;

gf::Expr<double> distance(const gf::Expr<Point> &p, const gf::Expr<Point> &q) {
  const auto x = p.get<0>() - q.get<0>();
  const auto y = p.get<1>() - q.get<1>();
  return gf::sqrt((x * x) + (y * y));
}

gf::Expr<Mass> add(const gf::Expr<Mass> &a, const gf::Expr<Mass> &b) {
  return gf::tuple(a.get<0>() + b.get<0>(), a.get<1>() + b.get<1>(), a.get<2>() + b.get<2>());
}

Points cluster(const Points &points, const Points &start) {
  const auto improve = [&](const Points &centres, const gf::Expr<double> &) {
    const auto nearest = gf::argmin(gf::generate(
        points.size(), start.size(), [&](auto i, auto k) { return distance(points[i], centres[k]); }));
    const auto units = gf::map(points, [](auto p) { return gf::tuple(gf::get<0>(p), gf::get<1>(p), 1.0); });
    const auto masses = gf::permute(gf::fill(start.size(), Mass{}), nearest, units, add);
    const auto moved = gf::map(masses, centres, [](auto mass, auto centre) {
      const auto [x, y, count] = mass;
      return gf::select(count > 0, gf::tuple(x / count, y / count), centre);
    });
    return std::tuple(moved, gf::maximum(gf::map(moved, centres, distance)));
  };
  return std::get<0>(
      gf::while_loop(std::tuple(start, 1.0), [](auto, auto step) { return step > tolerance; }, improve));
}

std::vector<Point> cluster_plainly(const std::vector<Point> &points, std::vector<Point> centres) {
  for (double step = 1; step > tolerance;) {
    std::vector<std::array<double, 3>> masses(centres.size());
    for (const Point &p : points) {
      const auto nearest = std::ranges::min_element(centres, {}, [&](const Point &q) {
        return std::hypot(std::get<0>(p) - std::get<0>(q), std::get<1>(p) - std::get<1>(q));
      });
      auto &mass = masses[nearest - centres.begin()];
      mass = {mass[0] + std::get<0>(p), mass[1] + std::get<1>(p), mass[2] + 1};
    }
    step = 0;
    for (std::size_t k = 0; k < centres.size(); ++k) {
      const auto [x, y, count] = masses[k];
      step = std::max(
          step, std::hypot((x / count) - std::get<0>(centres[k]), (y / count) - std::get<1>(centres[k])));
      centres[k] = {x / count, y / count};
    }
  }
  return centres;
}

} // namespace

int main() {
  return check([] {
    std::vector<Point> points;
    for (const double x : random_values<double>(4000, 0, 1))
      points.emplace_back(x, random_values<double>(1, 0, x)[0]);
    const std::vector<Point> start(points.begin(), points.begin() + 5);
    return std::ranges::equal(gf::compile(cluster)(points, start).get(), cluster_plainly(points, start),
                              [](auto p, auto q) {
                                return agree(std::array{std::get<0>(p), std::get<1>(p)},
                                             std::array{std::get<0>(q), std::get<1>(q)}, 1e-9);
                              });
  });
}
