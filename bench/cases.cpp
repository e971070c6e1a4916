#include "bench/cases.h"

#include "bench/data.h"
#include "bench/peers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace gridfold::bench {
namespace {

Contest saxpy(int n) {
  static constexpr float a = 2.5F;
  const Array x = random_input<float>(n, 1);
  const Array y = random_input<float>(n, 2);
  const Array out = allocate<float>({n});
  const auto ours =
      compile([](Vector<float> xs,
                 Vector<float> ys) { return map(xs, ys, [](auto u, auto v) { return a * u + v; }); },
              on_gpu);
  return {ours, {x, y}, out, {{cub_saxpy(a, data<float>(x), data<float>(y), data<float>(out), n)}}, [=] {
            const std::array host{x.to_host(), y.to_host(), out.to_host()};
            const float *xs = data<float>(host[0]);
            const float *ys = data<float>(host[1]);
            const float *zs = data<float>(host[2]);
            // The peer rounds once, and gridfold twice.
            for (int i = 0; i < n; ++i)
              if (zs[i] != a * xs[i] + ys[i] && zs[i] != std::fma(a, xs[i], ys[i]))
                return false;
            return true;
          }};
}

Contest sum(int n) {
  const Array x = random_input<float>(n, 1);
  const Array out = allocate<float>({});
  const auto ours = compile([](Vector<float> xs) { return fold(xs, 0, plus); }, on_gpu);
  return {ours, {x}, out, {{cub_sum(data<float>(x), data<float>(out), n)}}, [=] {
            const Array host = x.to_host();
            return is_close_sum(*data<float>(out.to_host()),
                                std::accumulate(data<float>(host), data<float>(host) + n, 0.0), n);
          }};
}

/// Of equal elements, the first wins.
Contest place_of_maximum(int n) {
  const Array x = random_input<float>(n, 1);
  const Array out = allocate<std::tuple<float, std::int64_t>>({});
  const auto ours = compile(
      [](Vector<float> xs) {
        const auto places = generate(xs.size(), [](auto i) { return i; });
        return fold1(zip(xs, places),
                     [](auto a, auto b) { return select(b.template get<0>() > a.template get<0>(), b, a); });
      },
      on_gpu);
  return {
      ours, {x}, out, {{cub_argmax(data<float>(x), data<float>(out), data<std::int64_t>(out, 1), n)}}, [=] {
        const std::array host{x.to_host(), out.to_host()};
        const float *xs = data<float>(host[0]);
        const float *best = std::max_element(xs, xs + n);
        return *data<float>(host[1]) == *best && *data<std::int64_t>(host[1], 1) == best - xs;
      }};
}

Contest max_segment_sum(int n) {
  // With no drift, and steps this small, no sum overflows.
  std::vector<int> steps = Buffer<int>(random_input<int>(n, 1)).to_vector();
  std::int64_t best = 0;
  std::int64_t suffix = 0;
  for (int &step : steps) {
    step %= 100;
    suffix = std::max<std::int64_t>(suffix + step, 0);
    best = std::max(best, suffix);
  }
  const Array x = upload(steps).array();
  const Array out = allocate<int>({});
  const auto ours = compile(
      [](Vector<int> xs) {
        const auto stretches = map(xs, [](auto v) { return tuple(max(v, 0), max(v, 0), max(v, 0), v); });
        return fold1(stretches,
                     [](auto left, auto right) {
                       const auto [best1, prefix1, suffix1, sum1] = left;
                       const auto [best2, prefix2, suffix2, sum2] = right;
                       return tuple(max(max(best1, best2), suffix1 + prefix2), max(prefix1, sum1 + prefix2),
                                    max(suffix2, suffix1 + sum2), sum1 + sum2);
                     })
            .get<0>();
      },
      on_gpu);
  return {ours, {x}, out, {{cub_max_segment_sum(data<int>(x), data<int>(out), n)}}, [=] {
            return *data<int>(out.to_host()) == best;
          }};
}

/// Composes the maps x -> a x + b. Each a is 1 or -1, so that no element's effect dies away.
Contest compose_affine(int n) {
  using Affine = std::tuple<float, float>;
  const auto make_maps = compile(
      [](Vector<float> as, Vector<float> bs) {
        return map(as, bs, [](auto a, auto b) { return tuple(select(a < 0, -1.0F, 1.0F), b); });
      },
      on_gpu);
  const Array x = make_maps.run({random_input<float>(n, 1), random_input<float>(n, 2)}).outputs()[0];
  const Array out = allocate<Affine>({n});
  const auto ours = compile(
      [](Vector<Affine> maps) {
        return scanl1(maps, [](auto first, auto second) {
          const auto [a, b] = first;
          const auto [c, d] = second;
          return tuple(a * c, (b * c) + d);
        });
      },
      on_gpu);
  return {ours,
          {x},
          out,
          cub_compose_affine(data<float>(x), data<float>(x, 1), data<float>(out), data<float>(out, 1), n),
          [=] {
            const std::array host{x.to_host(), out.to_host()};
            const std::array in{data<float>(host[0]), data<float>(host[0], 1)};
            const std::array result{data<float>(host[1]), data<float>(host[1], 1)};
            double a = 1;
            double b = 0;
            for (int i = 0; i < n; ++i) {
              a *= in[0][i];
              b = (b * in[0][i]) + in[1][i];
              if (result[0][i] != a || !is_close_sum(result[1][i], b, n))
                return false;
            }
            return true;
          }};
}

template <class T> Contest running_sum(int n) {
  const Array x = random_input<T>(n, 1);
  const Array out = allocate<T>({n});
  const auto ours = compile([](Vector<T> xs) { return scanl1(xs, plus); }, on_gpu);
  return {ours, {x}, out, {{cub_running_sum(data<T>(x), data<T>(out), n)}}, [=] {
            const std::array host{x.to_host(), out.to_host()};
            const T *xs = data<T>(host[0]);
            const T *sums = data<T>(host[1]);
            std::conditional_t<std::is_integral_v<T>, std::uint64_t, double> exact = 0;
            for (int i = 0; i < n; ++i) {
              exact += xs[i];
              if constexpr (std::is_integral_v<T>) {
                if (sums[i] != static_cast<T>(exact))
                  return false;
              } else if (!is_close_sum(sums[i], exact, n)) {
                return false;
              }
            }
            return true;
          }};
}

constexpr std::array regular{Case{"saxpy", saxpy},
                             Case{"fold", sum},
                             Case{"argmax", place_of_maximum},
                             Case{"fold-ordered", max_segment_sum},
                             Case{"scan-f32", running_sum<float>},
                             Case{"scan-i32", running_sum<int>},
                             Case{"scan-i64", running_sum<std::int64_t>},
                             Case{"scan-u8", running_sum<std::uint8_t>},
                             Case{"scan-affine", compose_affine},
                             Case{"fold-1m", sum, 20},
                             Case{"scan-1m", running_sum<float>, 20}};

} // namespace

std::span<const Case> regular_cases() { return regular; }

} // namespace gridfold::bench
