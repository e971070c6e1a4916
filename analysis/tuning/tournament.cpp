#include "analysis/tuning/tournament.h"

#include <algorithm>
#include <limits>

namespace gridfold::analysis {

double Tournament::Entrant::median() const {
  return times.empty() ? std::numeric_limits<double>::infinity() : times[(times.size() - 1) / 2];
}

Tournament::Tournament(std::size_t contenders) {
  for (std::size_t i = 0; i < contenders; ++i)
    entrants_.push_back({i});
}

std::size_t Tournament::turns() const {
  constexpr std::size_t final_turns = 4;
  return entrants_.size() * (is_final_ ? final_turns : 1);
}

void Tournament::record(std::size_t turn, double microseconds) {
  // Two events may note the same time, but a tuning file takes only positive ones.
  constexpr double resolution = 0.001;
  std::vector<double> &times = entrants_[turn % entrants_.size()].times;
  times.push_back(std::max(microseconds, resolution));
  std::ranges::sort(times);
}

void Tournament::begin_final() {
  constexpr std::size_t finalists = 4;
  std::ranges::sort(entrants_.begin() + 1, entrants_.end(), {},
                    [](const Entrant &each) { return std::pair(each.median(), each.contender); });
  entrants_.resize(std::min(entrants_.size(), finalists));
  for (Entrant &each : entrants_)
    each.times.clear();
  is_final_ = true;
}

std::optional<Tournament::Result> Tournament::winner() const {
  // Between events on an idle stream lies some of the host's time too.
  constexpr double noise_share = 0.005;
  constexpr double noise_microseconds = 0.5;
  const Entrant &usual = entrants_.front();
  if (usual.times.empty())
    return std::nullopt;
  const Entrant &fastest = *std::ranges::min_element(entrants_, {}, &Entrant::median);
  const bool is_clear =
      usual.median() - fastest.median() > std::max(noise_share * usual.median(), noise_microseconds);
  const Entrant &chosen = is_clear ? fastest : usual;
  return Result{chosen.contender, chosen.median()};
}

} // namespace gridfold::analysis
