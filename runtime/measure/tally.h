// What the profiles of every back end share.
#pragma once

#include "runtime/compilation.h"

#include <gridfold/runtime/timeline.h>

#include <map>

namespace gridfold::runtime {

/// Adds up launches into a timeline.
class Tally {
public:
  /// Returns the kernel's place.
  std::size_t count_launch(const KernelPlan &plan, ir::Ref array) {
    const auto [place, is_new] = places_.try_emplace({array, plan.name}, places_.size());
    if (is_new)
      timeline_.kernels.push_back({plan});
    TimedKernel &kernel = timeline_.kernels[place->second];
    ++kernel.launches;
    kernel.bytes_moved += static_cast<double>(plan.bytes_moved);
    kernel.instructions += plan.instructions;
    if (kernel.modelled_microseconds && plan.modelled_microseconds)
      *kernel.modelled_microseconds += *plan.modelled_microseconds;
    else
      kernel.modelled_microseconds.reset();
    return place->second;
  }

  /// With no kernel, the time is a wait between two.
  void add_time(std::optional<std::size_t> kernel, double microseconds) {
    if (kernel) {
      timeline_.kernels[*kernel].microseconds += microseconds;
      if (timeline_.launches.size() < Timeline::most_launches)
        timeline_.launches.push_back({*kernel, timeline_.microseconds, microseconds});
    }
    timeline_.microseconds += microseconds;
  }

  Timeline finish() {
    places_.clear();
    return std::exchange(timeline_, {});
  }

private:
  std::map<std::pair<ir::Ref, std::string>, std::size_t> places_;
  Timeline timeline_;
};

/// The second of two runs. The first compiles, loads, and fills the pool.
inline Timeline time_second_run(Compilation &timed, const std::vector<Array> &inputs,
                         const std::optional<Stream> &stream, llvm::function_ref<Timeline()> finish) {
  const auto run_once = [&] {
    const std::shared_ptr<Run> run = timed.bind(inputs, {}, stream, Compilation::Loan::OneLaunch);
    run->launch();
    run->wait();
    Timeline timeline = finish();
    timeline.outputs = run->outputs();
    return timeline;
  };
  run_once();
  return run_once();
}

} // namespace gridfold::runtime
