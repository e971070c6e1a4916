// Cases that send each value to a random place.
#include "bench/cases.h"

#include "bench/data.h"
#include "bench/peers.h"

#include <gridfold/ir/parse.h>

#include <fmt/core.h>

#include <array>

namespace gridfold::bench {
namespace {

Array computed(const std::string &text, const std::vector<Array> &inputs) {
  Execution execution = Executable(parse(text), on_gpu).run(inputs);
  execution.wait();
  return execution.outputs()[0];
}

/// With 0 for `Bins`, there are as many as values.
template <int Bins> Contest binned_sums(int n) {
  const int bins = Bins > 0 ? Bins : n;
  const Array at = computed(fmt::format("input r: u64[n]\nat = map(r, v => i64(v % {}))\noutput at", bins),
                            {random_input<std::uint64_t>(n, 1)});
  // Uniform floats are multiples of one power of two, which would flatter a sum in fixed point.
  const Array x = computed("input a: f32[n]\ninput b: f32[n]\nx = map(a, b, mul)\noutput x",
                           {random_input<float>(n, 2), random_input<float>(n, 3)});
  const Array out = allocate<float>({bins});
  const auto ours = compile([=](Vector<std::int64_t> indices,
                                Vector<float> xs) { return permute(fill(bins, 0.0F), indices, xs, plus); },
                            on_gpu);
  return {ours,
          {at, x},
          out,
          {{plain_atomic_sums(data<std::int64_t>(at), data<float>(x), data<float>(out), n, bins)}},
          [=] {
            const std::array host{at.to_host(), x.to_host(), out.to_host()};
            const std::int64_t *indices = data<std::int64_t>(host[0]);
            const float *xs = data<float>(host[1]);
            const float *sums = data<float>(host[2]);
            std::vector<double> exact(bins);
            std::vector<int> counts(bins);
            for (int i = 0; i < n; ++i) {
              exact[indices[i]] += xs[i];
              ++counts[indices[i]];
            }
            // The peer adds one term at a time, so its error grows with their number.
            for (int bin = 0; bin < bins; ++bin)
              if (!(std::abs(sums[bin] - exact[bin]) <= 1e-6 * counts[bin]))
                return false;
            return true;
          }};
}

/// No index repeats, or the peer would be wrong. With n a power of two, each step of the hash is one to one.
template <bool Declares> Contest shuffle(int n) {
  const Array at = computed(fmt::format(R"(
    mixed = generate([{0}], i => i * 0x9e3779b1 & {1})
    at = map(mixed, v => (v ^ (v >> 13)) * 0x85ebca6b & {1})
    output at)",
                                        n, n - 1),
                            {});
  const Array x = random_input<float>(n, 1);
  const Array out = allocate<float>({n});
  const auto ours = compile(
      [](Vector<std::int64_t> indices, Vector<float> xs) {
        const auto zeros = fill(xs.size(), 0.0F);
        return Declares ? scatter_unique(zeros, indices, xs) : scatter(zeros, indices, xs);
      },
      on_gpu);
  return {
      ours, {at, x}, out, {{plain_stores(data<std::int64_t>(at), data<float>(x), data<float>(out), n)}}, [=] {
        const std::array host{at.to_host(), x.to_host(), out.to_host()};
        const std::int64_t *indices = data<std::int64_t>(host[0]);
        const float *xs = data<float>(host[1]);
        const float *placed = data<float>(host[2]);
        for (int i = 0; i < n; ++i)
          if (placed[indices[i]] != xs[i])
            return false;
        return true;
      }};
}

constexpr std::array permutes{Case{"permute-16", binned_sums<16>, 26},
                              Case{"permute-1k", binned_sums<1'000>, 26},
                              Case{"permute-1m", binned_sums<1'000'000>, 26},
                              Case{"permute-n", binned_sums<0>, 26},
                              Case{"scatter", shuffle<false>, 26},
                              Case{"scatter-unique", shuffle<true>, 26}};

} // namespace

std::span<const Case> permute_cases() { return permutes; }

} // namespace gridfold::bench
