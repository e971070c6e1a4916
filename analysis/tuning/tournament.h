// Picks the fastest of a few launches from few timings. Contenders are numbered, and 0 is the default.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace gridfold::analysis {

/// In the first round each contender runs once. In the final, the default and the three fastest others take
/// four turns each, and only those times count: the least of many first ones would flatter its launch.
class Tournament {
public:
  explicit Tournament(std::size_t contenders);

  /// Those that the round needs. It may have more, and one may go unrecorded.
  std::size_t turns() const;
  std::size_t entrant(std::size_t turn) const { return entrants_[turn % entrants_.size()].contender; }
  void record(std::size_t turn, double microseconds);

  void begin_final();

  struct Result {
    std::size_t contender;
    /// Its median.
    double microseconds;
  };
  /// The default, unless another is faster by more than the noise. It is empty if the default was never
  /// timed.
  std::optional<Result> winner() const;

private:
  struct Entrant {
    std::size_t contender;
    std::vector<double> times = {};

    /// The lower of two, since noise only adds time. It is infinite if there are none.
    double median() const;
  };

  std::vector<Entrant> entrants_;
  bool is_final_ = false;
};

} // namespace gridfold::analysis
