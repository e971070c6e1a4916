#include "tools/charts.h"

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

std::string text_at(double x, double y, std::string_view style, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" class="{}">{}</text>)", x, y, style, text);
}

std::string marker(double x, double y, std::size_t pick) {
  return fmt::format(R"(<g class="pick"><circle cx="{:.1f}" cy="{:.1f}" r="7"/>{}</g>)", x, y,
                     text_at(x, y, "middle", pick_label(pick)));
}

std::string svg(double width, double height, std::string_view label, std::string_view body) {
  return fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>)", width, height, label,
                     body);
}

/// Bars against block size, from 0 to a ceiling.
class BarChart {
public:
  template <class Tick>
  BarChart(const Study &study, double ceiling, const Tick &tick)
      : most_threads_(study.device.max_threads_per_block), ceiling_(ceiling) {
    for (int step = 0; step <= 4; ++step) {
      const double value = ceiling * step / 4;
      body_ += fmt::format(R"(<path class="rule" d="M{} {:.1f}H{}"/>)", left, y(value), width);
      body_ += text_at(left - 6, y(value), "end", tick(value));
    }
    for (int block = most_threads_ / 8; block <= most_threads_; block += most_threads_ / 8)
      body_ += text_at(x(block), bottom + 12, "middle", std::to_string(block));
    body_ += text_at((left + width) / 2, bottom + 28, "middle", "threads in a block");
  }

  /// A bar has a stripe for each style.
  void add_bar(int block, double value, const std::vector<std::string_view> &styles, std::string_view tip) {
    const double whole = 0.85 * (x(32) - x(0));
    const double stripe = whole / static_cast<double>(styles.size());
    // A block that does not fit keeps a stub, to show its limiter.
    const double tall = std::max(bottom - y(value), 1.5);
    double edge = x(block) - (whole / 2);
    body_ += fmt::format("<g><title>block {}: {}</title>", block, tip);
    for (const std::string_view style : styles)
      body_ += fmt::format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)",
                           style, std::exchange(edge, edge + stripe), bottom - tall, stripe, tall);
    body_ += "</g>";
  }

  /// Picks of one place stand in a row.
  void add_pick(std::size_t index, int block, double value) {
    double across = x(block);
    const double up = y(value) - 9;
    const double step = 2 * block > most_threads_ ? -15 : 15;
    while (std::ranges::any_of(
        marks_, [&](const auto &mark) { return std::hypot(mark.first - across, mark.second - up) < 10; }))
      across += step;
    marks_.emplace_back(across, up);
    body_ += marker(across, up, index);
  }

  std::string finish(std::string_view label) const { return svg(width, bottom + 38, label, body_); }

private:
  static constexpr double width = 540;
  static constexpr double left = 56;
  static constexpr double top = 20;
  static constexpr double bottom = 160;

  double x(int block) const { return left + ((width - left - 16) * block / most_threads_); }
  double y(double value) const { return bottom - ((bottom - top) * value / ceiling_); }

  int most_threads_;
  double ceiling_;
  std::string body_;
  std::vector<std::pair<double, double>> marks_;
};

/// The class that colours a time, by its ratio to the best.
std::string heat_of(double ratio) {
  return fmt::format("heat{}", std::ranges::lower_bound(heat_edges, ratio) - heat_edges.begin());
}

constexpr double cell_height = 34;

/// One block size and number of items, at its fastest grid.
std::string heat_cell(const Study &study, int block, int items, double x, double y, double width) {
  const Timing *best = study.measured->best();
  const Timing *shown = nullptr;
  bool has_wrong = false;
  std::string tip = fmt::format("block {}, {} items", block, items);
  for (const Timing &timing : study.measured->timings) {
    if (timing.block != block || timing.items_per_thread != items)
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
    const bool is_best = best->block == block && best->items_per_thread == items;
    style = heat_of(ratio);
    label = is_best ? "★ best" : fmt::format("{:.{}f}", ratio, ratio < 10 ? 2 : 0);
  }
  std::string cell = fmt::format(
      R"(<g class="cell {}"><title>{}</title><rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{}"/>{}</g>)",
      style, tip, x, y, width - 1, cell_height - 1, text_at(x + (width / 2), y + 10, "middle", label));
  double across = x + 9;
  for (std::size_t i = 0; i < study.picks.size(); ++i)
    if (study.picks[i].launch.block == block && study.picks[i].launch.items_per_thread == items)
      cell += marker(std::exchange(across, across + 14), y + 24, i);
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
  for (std::size_t i = 0; i < study.picks.size(); ++i)
    chart.add_pick(i, study.picks[i].launch.block, study.picks[i].occupancy.fraction);
  return chart.finish("Occupancy against block size");
}

std::string smem_chart(const Study &study) {
  std::size_t most = 16;
  for (const Study::Point &point : study.curve)
    most = std::max(most, point.smem);
  const std::size_t step = std::bit_floor(most) / 2;
  const std::size_t top = (most + step - 1) / step * step;
  BarChart chart(study, static_cast<double>(top), [](double bytes) {
    return bytes < 4096 ? fmt::format("{:.0f} B", bytes) : fmt::format("{:g} KiB", bytes / 1024);
  });
  for (const auto &[block, smem, occupancy] : study.curve)
    chart.add_bar(
        block, static_cast<double>(smem),
        {std::ranges::count(occupancy.limiters, Limiter::SharedMemory) > 0 ? "shared_memory" : "plain"},
        fmt::format("{} B", smem));
  for (std::size_t i = 0; i < study.picks.size(); ++i)
    for (const Study::Point &point : study.curve)
      if (point.block == study.picks[i].launch.block)
        chart.add_pick(i, point.block, static_cast<double>(point.smem));
  return chart.finish("Shared memory against block size");
}

std::string heat_map(const Study &study) {
  std::set<int> blocks;
  std::set<int, std::greater<>> rows;
  for (const Timing &timing : study.measured->timings) {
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
    body += text_at(left - 6, y + (cell_height / 2), "end",
                    fmt::format("{} item{}", items, items == 1 ? "" : "s"));
    double x = left;
    for (const int block : blocks)
      body += heat_cell(study, block, items, std::exchange(x, x + cell_width), y, cell_width);
    y += cell_height;
  }
  double x = left + (cell_width / 2);
  for (const int block : blocks)
    body += text_at(std::exchange(x, x + cell_width), y + 11, "middle", std::to_string(block));
  body += text_at((left + width) / 2, y + 27, "middle", "threads in a block");
  return svg(width, y + 36, "Time against block size and items per thread", body);
}

} // namespace gridfold::tool
