#include "tools/timeline_page.h"

#include "tools/html.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace gridfold::tool {
namespace {

constexpr std::string_view timeline_style = R"(
.launch { --c: #0072b2 } .roof { fill: none; stroke: #1d2430; stroke-width: 1.5 } .number { text-align: right }
.leader { stroke: #1d2430 }
)";

constexpr double chart_width = 1100;

/// In the charts, a kernel goes by its number in the table.
std::string kernel_tip(const Timeline &timeline, std::size_t kernel) {
  return fmt::format("{}: {}", kernel, escape(timeline.kernels[kernel].plan.name));
}

std::string kernel_table(const Timeline &timeline) {
  const std::vector<std::vector<std::string>> rows = table_of(timeline);
  std::string html;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    html += fmt::format("<tr><th>{}</th>", row == 0 ? "" : std::to_string(row - 1));
    for (std::size_t i = 0; i < rows[row].size(); ++i)
      html += fmt::format("<{0}{1}>{2}</{0}>", row == 0 ? "th" : "td",
                          i > 0 && i + 1 < rows[row].size() ? R"( class="figure number")" : "",
                          escape(rows[row][i]));
    html += "</tr>";
  }
  return "<table>" + html + "</table>";
}

/// 1, 2 or 5 times a power of ten, for about eight ticks.
double tick_step(double range) {
  const double power = std::pow(10, std::floor(std::log10(range / 8)));
  const double rest = range / 8 / power;
  return power * (rest > 5 ? 10 : (rest > 2 ? 5 : 2));
}

std::string launch_chart(const Timeline &timeline) {
  constexpr double left = 40;
  constexpr double row_height = 18;
  // It tells launches that follow each other apart.
  constexpr double gap = 1;
  const TimedLaunch &last = timeline.launches.back();
  const double end = std::max(last.start_microseconds + last.microseconds, 1.0);
  const auto x = [&](double time) { return left + ((chart_width - left - 30) * time / end); };
  const double bottom = row_height * static_cast<double>(timeline.kernels.size());
  std::string body;
  const double step = tick_step(end);
  for (int tick = 0; tick * step <= end; ++tick)
    body += fmt::format(R"(<path class="rule" d="M{:.1f} 0V{}"/>)", x(tick * step), bottom) +
            text_at(x(tick * step), bottom + 10, "middle", fmt::format("{:g}", tick * step));
  for (std::size_t i = 0; i < timeline.kernels.size(); ++i)
    body += text_at(left - 8, row_height * (static_cast<double>(i) + 0.5), "end", std::to_string(i));
  for (const auto &[kernel, start, microseconds] : timeline.launches)
    body += fmt::format(
        R"(<rect class="launch" x="{:.2f}" y="{}" width="{:.2f}" height="{}"><title>{}, {:.1f} µs</title></rect>)",
        x(start), (row_height * static_cast<double>(kernel)) + 2, std::max(x(microseconds) - x(0) - gap, 0.5),
        row_height - 4, kernel_tip(timeline, kernel), microseconds);
  body += text_at((left + chart_width) / 2, bottom + 27, "middle", "µs from the first launch");
  return svg(chart_width, bottom + 36, "Each kernel's launches against time", body);
}

/// Whole powers of ten, laid out between two positions.
struct Decades {
  double from;
  double to;
  int least = std::numeric_limits<int>::max();
  int most = std::numeric_limits<int>::min();

  void take_in(double value) {
    least = std::min(least, static_cast<int>(std::floor(std::log10(value) - 0.1)));
    most = std::max(most, static_cast<int>(std::ceil(std::log10(value) + 0.1)));
  }
  double at(double value) const {
    return from + ((to - from) * (std::log10(value) - least) / (most - least));
  }
};

/// A marker that would hide another moves to the right, as far as the chart allows.
double free_place(const std::vector<std::pair<double, double>> &taken, double x, double y) {
  constexpr double pitch = 22;
  const auto is_hidden = [&](const auto &other) {
    return std::hypot(other.first - x, other.second - y) < 14;
  };
  while (x + (2 * pitch) < chart_width && std::ranges::any_of(taken, is_hidden))
    x += pitch;
  return x;
}

std::string roofline(const Timeline &timeline) {
  struct Point {
    std::size_t kernel;
    double intensity;
    double speed;
  };
  constexpr double giga = 1e9;
  const double bandwidth = static_cast<double>(timeline.device.bandwidth) / giga;
  const double peak = timeline.peak_instructions / giga;
  std::vector<Point> points;
  for (std::size_t i = 0; i < timeline.kernels.size(); ++i)
    if (const TimedKernel &kernel = timeline.kernels[i]; kernel.bandwidth_share && kernel.instructions > 0)
      points.push_back(
          {i, kernel.instructions / kernel.bytes_moved, kernel.instructions / kernel.microseconds / 1e3});
  if (points.empty() || peak <= 0)
    return "<p>No kernel has both bytes and instructions to place.</p>";

  Decades x{60, chart_width - 30};
  Decades y{330, 10};
  x.take_in(peak / bandwidth);
  y.take_in(peak);
  for (const Point &point : points) {
    x.take_in(point.intensity);
    y.take_in(point.speed);
  }
  const double start = std::max(std::pow(10, x.least), std::pow(10, y.least) / bandwidth);
  std::string body;
  for (int power = x.least; power <= x.most; ++power) {
    const double value = std::pow(10, power);
    body += fmt::format(R"(<path class="rule" d="M{:.1f} {}V{}"/>)", x.at(value), y.to, y.from) +
            text_at(x.at(value), y.from + 12, "middle", fmt::format("{:g}", value));
  }
  for (int power = y.least; power <= y.most; ++power) {
    const double value = std::pow(10, power);
    body += fmt::format(R"(<path class="rule" d="M{} {:.1f}H{}"/>)", x.from, y.at(value), x.to) +
            text_at(x.from - 6, y.at(value), "end", fmt::format("{:g}", value));
  }
  body += fmt::format(R"(<path class="roof" d="M{:.1f} {:.1f}L{:.1f} {:.1f}H{}"/>)", x.at(start),
                      y.at(start * bandwidth), x.at(peak / bandwidth), y.at(peak), x.to);
  std::string markers;
  std::vector<std::pair<double, double>> taken;
  for (const auto &[kernel, intensity, speed] : points) {
    const double down = y.at(speed);
    const double across = free_place(taken, x.at(intensity), down);
    taken.emplace_back(across, down);
    body += fmt::format(R"(<path class="leader" d="M{:.1f} {:.1f}H{:.1f}"/>)", x.at(intensity), down, across);
    markers += fmt::format(R"(<g><title>{}, {:.3g} instructions a byte, {:.3g} billion a second</title>)"
                           R"(<circle cx="{:.1f}" cy="{:.1f}" r="9"/>{}</g>)",
                           kernel_tip(timeline, kernel), intensity, speed, across, down,
                           text_at(across, down, "middle", std::to_string(kernel)));
  }
  body += markers;
  body += text_at((x.from + x.to) / 2, y.from + 28, "middle", "instructions for each byte");
  return svg(chart_width, y.from + 38, "Instructions a second against instructions for each byte", body);
}

} // namespace

std::string render_timeline(std::string_view title, const Timeline &timeline) {
  std::string body = fmt::format("<p>{}.</p>", escape(describe_total(timeline)));
  if (!timeline.launches.empty())
    body += fmt::format(
        R"(<div class="scrolls">{}</div>
<figure><figcaption>Launches{}</figcaption><div class="scrolls">{}</div></figure>
<figure><figcaption>Roofline, in billions of instructions a second</figcaption><div class="scrolls">{}</div></figure>
<p>The slope is the memory's peak, and the top is all that the SMs can issue. Instructions are the planner's rough count of the program's own. A kernel whose arrays stay in L2 may lie above the slope. A marker that would hide another is moved right, at the end of a line.</p>
)",
        kernel_table(timeline),
        timeline.launches.size() == Timeline::most_launches
            ? fmt::format(", the first {}", Timeline::most_launches)
            : "",
        launch_chart(timeline), roofline(timeline));
  return html_page(fmt::format("Profile of {}", title), timeline_style, body);
}

} // namespace gridfold::tool
