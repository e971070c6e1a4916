// The decisions that make a random case. A case is a function of them, and any list of them gives a valid
// case. So shrinking a case is only dropping and lowering numbers.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <random>
#include <vector>

namespace gridfold::test {

/// A list of decisions for each step of a case.
using Decisions = std::vector<std::vector<std::uint32_t>>;

class Choices {
public:
  /// Decides at random, for that many steps.
  Choices(std::uint64_t seed, std::size_t steps) : decisions_(steps), random_(seed) {}
  /// Replays. Where a step's list runs out, each decision is 0, which is always the simplest.
  explicit Choices(Decisions decisions) : decisions_(std::move(decisions)) {}

  const Decisions &decisions() const { return decisions_; }

  void start_step(std::size_t step) {
    step_ = step;
    place_ = 0;
  }

  std::size_t below(std::size_t count) {
    std::vector<std::uint32_t> &list = decisions_[step_];
    if (random_)
      list.push_back(static_cast<std::uint32_t>((*random_)() % count));
    return place_ < list.size() ? list[place_++] % count : 0;
  }

  int between(int least, int most) { return least + static_cast<int>(below(most - least + 1)); }

  /// True once in that many times.
  bool rarely(std::size_t times) { return below(times) == times - 1; }

  template <class Range> auto among(const Range &options) { return options[below(std::size(options))]; }
  template <class T> T among(std::initializer_list<T> options) {
    return options.begin()[below(options.size())];
  }

private:
  Decisions decisions_;
  std::optional<std::mt19937_64> random_;
  std::size_t step_ = 0;
  std::size_t place_ = 0;
};

} // namespace gridfold::test
