#include "tools/charts.h"

#include "tools/html.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <set>
#include <utility>

namespace gridfold::tool {
namespace {

// Nothing that a user wrote goes into a chart, so nothing here needs escaping.

/// From one marker's centre to the next, which leaves a gap between them.
constexpr double marker_pitch = 15;

std::string marker(double x, double y, std::size_t pick) {
  return fmt::format(R"(<g class="pick"><circle cx="{:.1f}" cy="{:.1f}" r="7"/>{}</g>)", x, y,
                     text_at(x, y, "middle", pick_label(pick)));
}

/// Bars against block size, from 0 to a ceiling.
class BarChart {
public:
  template <class Tick>
  BarChart(const Study &study, double ceiling, const Tick &tick)
      : most_threads_(study.device.max_threads_per_block), ceiling_(ceiling) {
    // There is room for the tallest stack of markers, even on a bar that reaches the ceiling.
    for (const Study::Pick &pick : study.picks)
      top_ = std::max(top_,
                      5 + (marker_pitch * static_cast<double>(std::ranges::count(
                                              study.picks, pick.launch.block,
                                              [](const Study::Pick &each) { return each.launch.block; }))));
    for (int step = 0; step <= 4; ++step) {
      const double value = ceiling * step / 4;
      body_ += fmt::format(R"(<path class="rule" d="M{} {:.1f}H{}"/>)", left, y(value), width);
      body_ += text_at(left - 6, y(value), "end", tick(value));
    }
    for (int block = most_threads_ / 8; block <= most_threads_; block += most_threads_ / 8)
      body_ += text_at(x(block), y(0) + 12, "middle", std::to_string(block));
    body_ += text_at((left + width) / 2, y(0) + 28, "middle", "threads in a block");
  }

  /// A bar has a stripe for each style.
  void add_bar(int block, double value, const std::vector<std::string_view> &styles, std::string_view tip) {
    const double stripe = bar_width() / static_cast<double>(styles.size());
    // A block that does not fit keeps a stub, to show its limiter.
    const double tall = std::max(y(0) - y(value), 1.5);
    double edge = x(block) - (bar_width() / 2);
    body_ += fmt::format("<g><title>block {}: {}</title>", block, tip);
    for (const std::string_view style : styles)
      body_ += fmt::format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)",
                           style, std::exchange(edge, edge + stripe), y(0) - tall, stripe, tall);
    body_ += "</g>";
  }

  /// A pick's marker stands on a bar of its own height, in its block's column. The chart's bars are for the
  /// first pick's items per thread, so a pick with other items gets an outline. Markers that meet are
  /// stacked.
  template <class Value> void add_picks(const Study &study, const Value &value_of) {
    std::string markers;
    std::vector<std::pair<int, double>> taken;
    for (std::size_t i = 0; i < study.picks.size(); ++i) {
      const Launch &launch = study.picks[i].launch;
      const double top = y(value_of(study.picks[i]));
      if (launch.items_per_thread != study.picks.front().launch.items_per_thread)
        body_ += fmt::format(R"(<rect class="own" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)",
                             x(launch.block) - (bar_width() / 2), top, bar_width(), y(0) - top);
      double up = top - 8;
      std::ranges::sort(taken, std::greater());
      for (const auto &[block, other] : taken)
        if (block == launch.block && std::abs(other - up) < marker_pitch)
          up = other - marker_pitch;
      taken.emplace_back(launch.block, up);
      markers += marker(x(launch.block), up, i);
    }
    body_ += markers;
  }

  std::string finish(std::string_view label) const { return svg(width, y(0) + 38, label, body_); }

private:
  static constexpr double width = 540;
  static constexpr double left = 56;
  static constexpr double tallest = 140;

  double x(int block) const { return left + ((width - left - 16) * block / most_threads_); }
  double y(double value) const { return top_ + (tallest * (1 - (value / ceiling_))); }
  double bar_width() const { return 0.85 * (x(32) - x(0)); }

  int most_threads_;
  double ceiling_;
  double top_ = 0;
  std::string body_;
};

/// The class that colours a time, by its ratio to the best.
std::string heat_of(double ratio) {
  return fmt::format("heat{}", std::ranges::lower_bound(heat_edges, ratio) - heat_edges.begin());
}

/// With one line of markers under its label.
constexpr double cell_height = 34;

std::vector<std::size_t> picks_at(const Study &study, int block, int items) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < study.picks.size(); ++i)
    if (study.picks[i].launch.block == block && study.picks[i].launch.items_per_thread == items)
      found.push_back(i);
  return found;
}

std::size_t markers_in_line(double cell_width) {
  return std::max<std::size_t>(static_cast<std::size_t>((cell_width - 1) / marker_pitch), 1);
}

/// A row grows until each of its cells holds its own markers.
double row_height(const Study &study, int items, double cell_width) {
  std::size_t most = 1;
  for (const Study::Pick &pick : study.picks)
    most = std::max(most, picks_at(study, pick.launch.block, items).size());
  const std::size_t more_lines = (most - 1) / markers_in_line(cell_width);
  return cell_height + (marker_pitch * static_cast<double>(more_lines));
}

/// One block size and number of items, at its fastest grid.
std::string heat_cell(const Study &study, int block, int items, double x, double y, double width,
                      double height) {
  const Timing *best = study.measured->best();
  const Timing *shown = nullptr;
  const int layout = study.picks.front().launch.layout;
  bool has_wrong = false;
  std::string tip = fmt::format("block {}, {} items", block, items);
  for (const Timing &timing : study.measured->timings) {
    if (timing.block != block || timing.items_per_thread != items || timing.layout != layout)
      continue;
    tip += fmt::format("\ngrid {}: {} µs{}", timing.grid, timing.microseconds,
                       timing.correct ? "" : ", wrong result");
    has_wrong |= !timing.correct;
    if (timing.correct && (!shown || timing.microseconds < shown->microseconds))
      shown = &timing;
  }
  std::string style = has_wrong ? "wrong" : "unmeasured";
  std::string label = has_wrong ? "wrong" : "";
  if (shown && !has_wrong) {
    const double ratio = std::max(shown->microseconds / best->microseconds, 1.0);
    const bool is_best = best->block == block && best->items_per_thread == items && best->layout == layout;
    style = heat_of(ratio);
    label = is_best ? "★ best" : fmt::format("{:.{}f}", ratio, ratio < 10 ? 2 : 0);
  }
  const double middle = x + ((width - 1) / 2);
  std::string cell = fmt::format(
      R"(<g class="cell {}"><title>{}</title><rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{}"/>{}</g>)",
      style, tip, x, y, width - 1, height - 1, text_at(middle, y + 10, "middle", label));
  const std::vector<std::size_t> picks = picks_at(study, block, items);
  const std::size_t in_line = markers_in_line(width);
  double down = y + 24;
  for (std::size_t first = 0; first < picks.size(); first += in_line, down += marker_pitch) {
    const std::size_t count = std::min(in_line, picks.size() - first);
    double across = middle - (marker_pitch * static_cast<double>(count - 1) / 2);
    for (std::size_t i = first; i < first + count; ++i, across += marker_pitch)
      cell += marker(across, down, picks[i]);
  }
  return cell;
}

} // namespace

std::string pick_label(std::size_t index) {
  return index < 26 ? std::string(1, static_cast<char>('A' + index)) : std::to_string(index + 1);
}

std::string spell_limiters(const Occupancy &occupancy) {
  std::vector<std::string_view> names(occupancy.limiters.size());
  std::ranges::transform(occupancy.limiters, names.begin(), [](Limiter limiter) { return name_of(limiter); });
  return names.empty() ? "an unknown resource" : fmt::format("{}", fmt::join(names, " and "));
}

std::string occupancy_chart(const Study &study) {
  BarChart chart(study, 1, [](double share) { return fmt::format("{:.0f}%", 100 * share); });
  for (const auto &[block, smem, occupancy] : study.curve) {
    std::vector<std::string_view> styles(std::max<std::size_t>(occupancy.limiters.size(), 1), "plain");
    std::ranges::transform(occupancy.limiters, styles.begin(),
                           [](Limiter limiter) { return name_of(limiter); });
    chart.add_bar(block, occupancy.fraction, styles,
                  fmt::format("{:.0f}%, {} on an SM, limited by {}", 100 * occupancy.fraction,
                              occupancy.active_blocks, spell_limiters(occupancy)));
  }
  chart.add_picks(study, [](const Study::Pick &pick) { return pick.occupancy.fraction; });
  return chart.finish("Occupancy against block size");
}

std::string smem_chart(const Study &study) {
  std::size_t most = 16;
  for (const Study::Point &point : study.curve)
    most = std::max(most, point.smem);
  for (const Study::Pick &pick : study.picks)
    most = std::max(most, pick.smem);
  const std::size_t step = std::bit_floor(most) / 2;
  const std::size_t top = (most + step - 1) / step * step;
  BarChart chart(study, static_cast<double>(top), [top](double bytes) {
    return top < 4096 ? fmt::format("{:.0f} B", bytes) : fmt::format("{:g} KiB", bytes / 1024);
  });
  for (const auto &[block, smem, occupancy] : study.curve)
    chart.add_bar(
        block, static_cast<double>(smem),
        {std::ranges::count(occupancy.limiters, Limiter::SharedMemory) > 0 ? "shared_memory" : "plain"},
        fmt::format("{} B", smem));
  chart.add_picks(study, [](const Study::Pick &pick) { return static_cast<double>(pick.smem); });
  return chart.finish("Shared memory against block size");
}

std::string heat_map(const Study &study) {
  std::set<int> blocks;
  std::set<int, std::greater<>> rows;
  for (const Timing &timing : study.measured->timings) {
    if (timing.layout != study.picks.front().launch.layout)
      continue;
    blocks.insert(timing.block);
    rows.insert(timing.items_per_thread);
  }
  for (const Study::Pick &pick : study.picks) {
    blocks.insert(pick.launch.block);
    rows.insert(pick.launch.items_per_thread);
  }
  constexpr double width = 1100;
  constexpr double left = 64;
  const double cell_width = (width - left) / static_cast<double>(blocks.size());
  std::string body;
  double y = 0;
  for (const int items : rows) {
    const double height = row_height(study, items, cell_width);
    body +=
        text_at(left - 6, y + (height / 2), "end", fmt::format("{} item{}", items, items == 1 ? "" : "s"));
    double x = left;
    for (const int block : blocks)
      body += heat_cell(study, block, items, std::exchange(x, x + cell_width), y, cell_width, height);
    y += height;
  }
  double x = left + (cell_width / 2);
  for (const int block : blocks)
    body += text_at(std::exchange(x, x + cell_width), y + 11, "middle", std::to_string(block));
  body += text_at((left + width) / 2, y + 27, "middle", "threads in a block");
  return svg(width, y + 36, "Time against block size and items per thread", body);
}

} // namespace gridfold::tool
