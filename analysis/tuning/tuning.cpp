#include <gridfold/analysis/tuning.h>

#include "analysis/device/device_profile.h"
#include "analysis/launch/planner.h"
#include "analysis/skeletons/catalogue.h"
#include "analysis/tuning/winners.h"
#include "ir/host_array.h"
#include "support/error.h"
#include "support/file.h"
#include "support/text.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

namespace gridfold {
namespace {

using analysis::size_class;
using Winner = Tuning::Winner;

constexpr FileFormat tuning_format{"gridfold-tuning", 1};

template <class Winners>
auto find_winner(Winners &winners, const DeviceProfile &device, const std::string &fingerprint,
                 std::int64_t n) {
  return std::ranges::find_if(winners, [&](const Winner &winner) {
    return winner.fingerprint == fingerprint && size_class(winner.elements) == size_class(n) &&
           is_same_model(winner.device, device);
  });
}

} // namespace

long analysis::size_class(std::int64_t n) {
  return std::lround(std::log2(static_cast<double>(std::max<std::int64_t>(n, 1))));
}

std::optional<Launch> analysis::carry_over(const Winner &winner, const KernelModel &whole,
                                           const DeviceProfile &device, std::int64_t n,
                                           const LaunchConstraints &constraints) {
  int layout = 0;
  while (!winner.layout.empty() && whole.layout(layout).traits().fingerprint != winner.layout)
    if (++layout == whole.layouts())
      return std::nullopt;
  const KernelModel &kernel = whole.layout(layout);
  const int block = winner.block;
  const int items = winner.items_per_thread;
  if (!has_variant(kernel.traits(), items) || block % warp_size != 0 ||
      resident_blocks(kernel, device, constraints, block, items) == 0)
    return std::nullopt;
  const std::int64_t tiles = kernel.grid(n, block, items);
  const std::int64_t extra = winner.grid - kernel.grid(winner.elements, block, items);
  const GridRange valid = skeleton_of(kernel.traits()).valid_grids(kernel.traits(), tiles);
  const std::int64_t grid = std::clamp(extra < 0 ? winner.grid : tiles + extra, valid.least, valid.most);
  return Launch{block, std::min(grid, device.max_grid), items,
                fmt::format("the fastest in a sweep of {} on {}, at {} us",
                            count_of(winner.elements, "element"), winner.device.name, winner.microseconds),
                layout};
}

std::size_t Tuning::add(const Sweep &sweep) {
  std::size_t taken = 0;
  for (const KernelSweep &kernel : sweep.kernels) {
    const Timing *best = kernel.best();
    if (!kernel.complete || !best)
      continue;
    const Winner winner{sweep.device,
                        kernel.traits.fingerprint,
                        kernel.program,
                        kernel.traits.name,
                        kernel.elements,
                        best->block,
                        best->items_per_thread,
                        best->grid,
                        best->microseconds,
                        best->layout == 0 ? ""
                                          : kernel.other_layouts.at(best->layout - 1).traits.fingerprint};
    if (const auto earlier = find_winner(winners, sweep.device, winner.fingerprint, winner.elements);
        earlier != winners.end())
      *earlier = winner;
    else
      winners.push_back(winner);
    ++taken;
  }
  return taken;
}

Tuning Tuning::load(const std::string &path) { return analysis::parse_tuning(read_whole_file(path), path); }

Tuning analysis::parse_tuning(const std::string &text, const std::string &source) {
  const JsonValue root = JsonValue::parse(text, source, tuning_format);
  Tuning tuning;
  for (const JsonValue &group : root["devices"].list()) {
    const DeviceProfile device = analysis::read_profile(group["device"]);
    for (const JsonValue &each : group["winners"].list())
      tuning.winners.push_back(
          {device, each["fingerprint"].text(), each["program"].text(), each["kernel"].text(),
           each["elements"].integer<std::int64_t>(0, ir::max_elements), each["block"].integer<int>(1),
           each["items_per_thread"].integer<int>(1), each["grid"].integer<std::int64_t>(1),
           each["microseconds"].positive(), each.has("layout") ? each["layout"].text() : ""});
  }
  return tuning;
}

std::string to_json(const Tuning &tuning) {
  Json devices = Json::array();
  for (const Winner &winner : tuning.winners) {
    const Json device = analysis::profile_json(winner.device);
    auto group = std::ranges::find_if(devices, [&](const Json &each) { return each["device"] == device; });
    if (group == devices.end())
      group = devices.insert(group, Json::object({{"device", device}, {"winners", Json::array()}}));
    (*group)["winners"].push_back({{"fingerprint", winner.fingerprint},
                                   {"program", winner.program},
                                   {"kernel", winner.kernel},
                                   {"elements", winner.elements},
                                   {"block", winner.block},
                                   {"items_per_thread", winner.items_per_thread},
                                   {"grid", winner.grid},
                                   {"microseconds", winner.microseconds}});
    if (!winner.layout.empty())
      (*group)["winners"].back()["layout"] = winner.layout;
  }
  return tuning_format.write({{"devices", devices}});
}

Policy tuned_policy(Tuning tuning) {
  return [held = std::make_shared<const Tuning>(std::move(tuning))](
             const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
             const LaunchConstraints &constraints) {
    const auto winner = find_winner(held->winners, device, kernel.traits().fingerprint, n);
    const bool is_tuned = winner != held->winners.end();
    if (is_tuned)
      if (const std::optional<Launch> launch = analysis::carry_over(*winner, kernel, device, n, constraints))
        return *launch;
    Launch launch = throughput_policy(kernel, device, n, constraints);
    launch.reason.insert(0, is_tuned ? "the tuned launch does not fit, so the default: "
                                     : "not tuned for this kernel, device and size, so the default: ");
    return launch;
  };
}

} // namespace gridfold
