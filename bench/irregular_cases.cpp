// Cases whose memory accesses depend on their data.
#include "bench/cases.h"

#include "bench/data.h"
#include "bench/peers.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

namespace gridfold::bench {
namespace {

using Offsets = std::vector<std::int64_t>;

Contest keep_positive(int n) {
  const Array x = random_input<float>(n, 1);
  const Array out = allocate<float>({n});
  const auto ours =
      compile([](Vector<float> xs) { return filter(xs, [](auto v) { return v > 0; }); }, on_gpu);
  std::vector<float> kept = Buffer<float>(x).to_vector();
  std::erase_if(kept, [](float v) { return v <= 0; });
  return {ours,
          {x},
          out,
          {{cub_keep_positive(data<float>(x), data<float>(out), n)}},
          [=] { return std::equal(kept.begin(), kept.end(), data<float>(out.to_host())); },
          (n + kept.size()) * sizeof(float)};
}

/// Both count in 32 bits.
Contest count_bytes(int n) {
  static constexpr int bins = 256;
  const Array x = random_input<std::uint8_t>(n, 1);
  const Array out = allocate<int>({bins});
  const auto ours = compile(
      [](Vector<std::uint8_t> xs) {
        return permute(fill(bins, 0), map(xs, [](auto v) { return cast<std::int64_t>(v); }),
                       fill(xs.size(), 1), plus);
      },
      on_gpu);
  return {ours, {x}, out, {{cub_histogram(data<std::uint8_t>(x), data<int>(out), n)}}, [=] {
            std::vector<int> counts(bins);
            for (const std::uint8_t v : Buffer<std::uint8_t>(x).to_vector())
              ++counts[v];
            return Buffer<int>(out).to_vector() == counts;
          }};
}

/// With a length of 0, lengths follow a Pareto distribution of shape 1.1, from 1 up.
Offsets offsets_for(int n, int length) {
  std::mt19937 random;
  std::uniform_real_distribution<double> uniform(1e-12, 1);
  Offsets offsets{0};
  while (offsets.back() < n) {
    const auto next = length > 0 ? length : static_cast<std::int64_t>(std::pow(uniform(random), -1 / 1.1));
    offsets.push_back(std::min<std::int64_t>(n, offsets.back() + next));
  }
  return offsets;
}

template <int Length> Contest segment_sums(int n) {
  const Offsets offsets = offsets_for(n, Length);
  const auto segments = static_cast<int>(offsets.size() - 1);
  const Array x = random_input<float>(n, 1);
  const Array at = upload(offsets).array();
  const Array out = allocate<float>({segments});
  const auto ours = compile(
      [](Vector<float> xs, Vector<std::int64_t> starts) { return fold_seg(xs, starts, 0, plus); }, on_gpu);
  return {ours,
          {x, at},
          out,
          {{cub_segment_sums(data<float>(x), data<std::int64_t>(at), data<float>(out), segments)}},
          [=] {
            const std::array host{x.to_host(), out.to_host()};
            const float *xs = data<float>(host[0]);
            const float *sums = data<float>(host[1]);
            // The peer's threads each add up long runs, which loses a digit more than a tree does.
            for (int i = 0; i < segments; ++i)
              if (!is_close_sum(sums[i], std::accumulate(xs + offsets[i], xs + offsets[i + 1], 0.0),
                                100 * (offsets[i + 1] - offsets[i])))
                return false;
            return true;
          }};
}

/// CUB scans by key. It gets the narrowest keys that tell neighbours apart, made beforehand.
template <int Length> Contest segment_running_sums(int n) {
  const Offsets offsets = offsets_for(n, Length);
  std::vector<std::uint8_t> keys(n);
  for (std::size_t i = 0; i + 1 < offsets.size(); ++i)
    std::fill(keys.begin() + offsets[i], keys.begin() + offsets[i + 1], i % 2);
  const Array x = random_input<float>(n, 1);
  const Array by = upload(keys).array();
  const Array out = allocate<float>({n});
  const auto ours = compile(
      [](Vector<float> xs, Vector<std::int64_t> starts) { return scanl1_seg(xs, starts, plus); }, on_gpu);
  return {ours,
          {x, upload(offsets).array()},
          out,
          {{cub_running_sum_by_key(data<std::uint8_t>(by), data<float>(x), data<float>(out), n)}},
          [=] {
            const std::array host{x.to_host(), out.to_host(), by.to_host()};
            const float *xs = data<float>(host[0]);
            const float *sums = data<float>(host[1]);
            const std::uint8_t *segment = data<std::uint8_t>(host[2]);
            double exact = 0;
            for (int i = 0, start = 0; i < n; ++i) {
              start = i > 0 && segment[i] != segment[i - 1] ? i : start;
              exact = (start == i ? 0 : exact) + xs[i];
              if (!is_close_sum(sums[i], exact, i - start + 1))
                return false;
            }
            return true;
          }};
}

constexpr std::array irregular{Case{"filter", keep_positive},
                               Case{"histogram", count_bytes},
                               Case{"foldseg-4", segment_sums<4>, 26},
                               Case{"foldseg-32", segment_sums<32>, 26},
                               Case{"foldseg-1k", segment_sums<1 << 10>, 26},
                               Case{"foldseg-1m", segment_sums<1 << 20>, 26},
                               Case{"foldseg-32m", segment_sums<1 << 25>, 26},
                               Case{"foldseg-pareto", segment_sums<0>, 26},
                               Case{"scanseg-4", segment_running_sums<4>, 26},
                               Case{"scanseg-32", segment_running_sums<32>, 26},
                               Case{"scanseg-1k", segment_running_sums<1 << 10>, 26},
                               Case{"scanseg-1m", segment_running_sums<1 << 20>, 26},
                               Case{"scanseg-pareto", segment_running_sums<0>, 26}};

} // namespace

std::span<const Case> irregular_cases() { return irregular; }

} // namespace gridfold::bench
