// A timed run, as text and as JSON.
#include <gridfold/runtime/timeline.h>

#include "support/json.h"
#include "support/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <ostream>

namespace gridfold {
namespace {

/// As in "2-4, 7".
std::string spell_lines(const std::vector<int> &lines) {
  std::vector<std::string> runs;
  for (auto first = lines.begin(); first != lines.end();) {
    auto last = std::adjacent_find(first, lines.end(), [](int a, int b) { return b != a + 1; });
    last -= last == lines.end() ? 1 : 0;
    runs.push_back(first == last ? std::to_string(*first) : fmt::format("{}-{}", *first, *last));
    first = last + 1;
  }
  return runs.empty() ? "-" : join(runs);
}

} // namespace

std::vector<std::vector<std::string>> table_of(const Timeline &timeline) {
  std::vector<std::vector<std::string>> rows{
      {"kernel", "launches", "time, us", "model, us", "bytes", "of bandwidth", "lines"}};
  for (const TimedKernel &kernel : timeline.kernels) {
    const std::string_view bound = kernel.plan.bytes_accuracy == Accuracy::Exact ? "" : "<= ";
    rows.push_back(
        {kernel.plan.name, std::to_string(kernel.launches), fmt::format("{:.1f}", kernel.microseconds),
         kernel.modelled_microseconds ? fmt::format("{:.1f}", *kernel.modelled_microseconds) : "-",
         kernel.bytes_moved > 0 ? fmt::format("{}{:.0f}", bound, kernel.bytes_moved) : "-",
         kernel.bandwidth_share ? fmt::format("{}{:.1f}%", bound, 100 * *kernel.bandwidth_share) : "-",
         spell_lines(kernel.plan.lines)});
  }
  return rows;
}

std::string describe_total(const Timeline &timeline) {
  std::int64_t launches = 0;
  double busy = 0;
  for (const TimedKernel &kernel : timeline.kernels) {
    launches += kernel.launches;
    busy += kernel.microseconds;
  }
  return fmt::format("{} launch{} on {} took {:.1f} us, {:.1f} us of that in kernels", launches,
                     launches == 1 ? "" : "es", timeline.device.name, timeline.microseconds, busy);
}

std::ostream &operator<<(std::ostream &stream, const Timeline &timeline) {
  const std::vector<std::vector<std::string>> rows = table_of(timeline);
  std::vector<std::size_t> widths(rows[0].size());
  for (const std::vector<std::string> &row : rows)
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], row[i].size());
  stream << describe_total(timeline) << '\n';
  for (const std::vector<std::string> &row : rows) {
    stream << fmt::format("  {:<{}}", row.front(), widths.front());
    for (std::size_t i = 1; i + 1 < row.size(); ++i)
      stream << fmt::format("  {:>{}}", row[i], widths[i]);
    stream << "  " << row.back() << '\n';
  }
  return stream;
}

std::string to_json(const Timeline &timeline) {
  Json kernels = Json::array();
  for (const TimedKernel &kernel : timeline.kernels)
    kernels.push_back({{"name", kernel.plan.name},
                       {"operations", kernel.plan.operations},
                       {"lines", kernel.plan.lines},
                       {"launches", kernel.launches},
                       {"microseconds", kernel.microseconds},
                       {"modelled_microseconds", or_null(kernel.modelled_microseconds)},
                       {"bytes_moved", kernel.bytes_moved},
                       {"bytes_accuracy", name_of(kernel.plan.bytes_accuracy)},
                       {"bandwidth_share", or_null(kernel.bandwidth_share)},
                       {"instructions", kernel.instructions}});
  Json launches = Json::array();
  for (const TimedLaunch &launch : timeline.launches)
    launches.push_back({{"kernel", launch.kernel},
                        {"start_microseconds", launch.start_microseconds},
                        {"microseconds", launch.microseconds}});
  const Json json{{"device", timeline.device.name},
                  {"bandwidth", timeline.device.bandwidth},
                  {"peak_instructions", timeline.peak_instructions},
                  {"microseconds", timeline.microseconds},
                  {"kernels", kernels},
                  {"launches", launches}};
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace gridfold
