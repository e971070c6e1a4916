#include "bench/cases.h"

#include "bench/data.h"
#include "bench/peers.h"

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
  return {ours, {x, y}, out, cub_saxpy(a, data<float>(x), data<float>(y), data<float>(out), n), [=] {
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
  return {ours, {x}, out, cub_sum(data<float>(x), data<float>(out), n), [=] {
            const Array host = x.to_host();
            return is_close_sum(*data<float>(out.to_host()),
                                std::accumulate(data<float>(host), data<float>(host) + n, 0.0), n);
          }};
}

template <class T> Contest running_sum(int n) {
  const Array x = random_input<T>(n, 1);
  const Array out = allocate<T>({n});
  const auto ours = compile([](Vector<T> xs) { return scanl1(xs, plus); }, on_gpu);
  return {ours, {x}, out, cub_running_sum(data<T>(x), data<T>(out), n), [=] {
            const std::array host{x.to_host(), out.to_host()};
            const T *xs = data<T>(host[0]);
            const T *sums = data<T>(host[1]);
            std::conditional_t<std::is_integral_v<T>, std::int64_t, double> exact = 0;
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

constexpr std::array cases{Case{"saxpy", saxpy}, Case{"fold", sum}, Case{"scan-f32", running_sum<float>},
                           Case{"scan-i32", running_sum<int>}};

} // namespace

std::span<const Case> regular_cases() { return cases; }

} // namespace gridfold::bench
