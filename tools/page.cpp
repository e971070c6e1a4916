#include "tools/page.h"

#include "tools/charts.h"
#include "tools/html.h"

#include <fmt/format.h>

#include <bit>
#include <set>
#include <span>

namespace gridfold::tool {
namespace {

constexpr std::string_view style = R"(
section { border-top: 1px solid #d5dae2; margin-top: 14px; padding-top: 12px }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(320px, 1fr)); gap: 0 20px }
.warps { --c: #0072b2 } .registers { --c: #e69f00 } .shared_memory { --c: #009e73 } .blocks { --c: #cc79a7 } .barriers { --c: #d55e00 } .plain { --c: #aab3c0 }
.heat0 { --c: #08519c; --ink: #fff } .heat1 { --c: #3a7fbd; --ink: #fff } .heat2 { --c: #8fbfe0; --ink: #1d2430 } .heat3 { --c: #c9def0 } .heat4 { --c: #eaf1f9 }
.wrong { --c: #b3261e; --ink: #fff } .unmeasured rect { fill: #fff; stroke: #eceff3 } i.unmeasured { box-shadow: inset 0 0 0 1px #aab3c0 }
)";

std::string heading(const Study &study) {
  const auto n = static_cast<std::uint64_t>(study.elements);
  return fmt::format("{}{} at {}", study.program.empty() ? "" : escape(study.program) + ": ",
                     escape(study.traits.name),
                     n > 1024 && std::has_single_bit(n) ? fmt::format("2<sup>{}</sup>", std::countr_zero(n))
                                                        : std::to_string(n));
}

std::string time_figure(const Study &study) {
  if (!study.measured)
    return "<p>There are no timings of this kernel, size and device. For a heat map, run <code>gridfold "
           "sweep</code>, and give its file to <code>--sweep</code>.</p>";
  const Timing *best = study.measured->best();
  std::string legend;
  for (std::size_t i = 0; i <= heat_edges.size(); ++i)
    legend += legend_key(fmt::format("heat{}", i),
                         i < heat_edges.size() ? fmt::format("to {}", heat_edges[i]) : "slower");
  legend += legend_key("unmeasured", "not timed");
  return fmt::format(
      "<figure><figcaption>Time over the best, at each shape's fastest grid{}</figcaption>"
      R"(<div class="scrolls">{}</div></figure>)"
      "<p>{} launches were timed{}.{}</p>",
      legend, heat_map(study), study.measured->timings.size(),
      study.measured->complete ? "" : ", and the sweep is not complete",
      best ? fmt::format(" The best is block {} × {} items, grid {}{}, at {} µs.", best->block,
                         best->items_per_thread, best->grid,
                         study.layouts.size() > 1 ? fmt::format(", in layout {}", best->layout) : "",
                         best->microseconds)
           : "");
}

std::string time_of(const Study &study, const Launch &launch) {
  const Timing *timing = study.measured ? study.measured->find(launch) : nullptr;
  if (!timing)
    return "not measured";
  if (!timing->correct)
    return "wrong result";
  return fmt::format("{} µs, {:.2f}×", timing->microseconds,
                     timing->microseconds / study.measured->best()->microseconds);
}

std::string picks_table(const Study &study) {
  std::string rows;
  for (std::size_t i = 0; i < study.picks.size(); ++i) {
    const auto &[policy, launch, occupancy, smem] = study.picks[i];
    rows += fmt::format(R"(<tr><th>{}</th><td style="min-width: 8em">{}</td><td class="figure">{} × {}</td>)"
                        R"(<td class="figure">{}</td><td class="figure" title="limited by {}">{:.0f}%</td>)"
                        R"(<td class="figure">{}</td><td>{}</td></tr>)",
                        pick_label(i), escape(policy), launch.block, launch.items_per_thread, launch.grid,
                        spell_limiters(occupancy), 100 * occupancy.fraction, time_of(study, launch),
                        escape(launch.reason));
  }
  return "<table><tr><th></th><th>policy</th><th>block × "
         "items</th><th>grid</th><th>occupancy</th><th>time</th>"
         "<th>reason</th></tr>" +
         rows + "</table>";
}

std::string layouts_table(const Study &study) {
  if (study.layouts.size() < 2)
    return "";
  std::string rows;
  for (int layout = 0; layout < std::ssize(study.layouts); ++layout) {
    const Timing *fastest = nullptr;
    for (const Timing &timing :
         study.measured ? std::span(study.measured->timings) : std::span<const Timing>())
      if (timing.layout == layout && timing.correct &&
          (!fastest || timing.microseconds < fastest->microseconds))
        fastest = &timing;
    rows += fmt::format(R"(<tr><th>{}</th><td>{}{}</td><td class="figure">{}</td></tr>)", layout,
                        study.layouts[layout].empty() ? "plain" : escape(study.layouts[layout]),
                        layout == study.picks.front().launch.layout ? " <b>(charted above)</b>" : "",
                        fastest ? time_of(study, fastest->launch()) : "not measured");
  }
  return "<table><tr><th></th><th>layout</th><th>its fastest launch</th></tr>" + rows + "</table>";
}

std::string section(const Study &study, std::size_t number) {
  const std::string opening =
      fmt::format(R"(<section id="k{}"><h2>{}</h2>{})", number, heading(study),
                  study.work.empty() ? "" : fmt::format("<p><b>Over {}</b></p>", escape(study.work)));
  if (study.curve.empty())
    return opening + "<p>No launch of this kernel fits the device.</p></section>\n";
  const int items = study.picks.front().launch.items_per_thread;
  std::set<Limiter> limiters;
  for (const Study::Point &point : study.curve)
    limiters.insert(point.occupancy.limiters.begin(), point.occupancy.limiters.end());
  std::string legend;
  for (const Limiter limiter : limiters)
    legend += legend_key(name_of(limiter), name_of(limiter));
  return fmt::format(
      R"({}<p>{}, on {}. The bars are for {} item{} per thread, with {} registers. A pick with other items stands on an outline of its own.</p>
<div class="pair"><figure><figcaption>Occupancy, by its limiter{}</figcaption>{}</figure>
<figure><figcaption>Shared memory for a block</figcaption>{}</figure></div>
{}
<div class="scrolls">{}</div></section>
)",
      opening, escape(study.traits.operations), escape(study.device.name), items, items == 1 ? "" : "s",
      study.resources.registers, legend, occupancy_chart(study), smem_chart(study), time_figure(study),
      picks_table(study) + layouts_table(study));
}

} // namespace

std::string render_page(std::string_view title, const Report &report) {
  const std::vector<Study> &studies = report.studies;
  std::string totals;
  for (const std::string &line : report.totals)
    totals += fmt::format("<p>{}</p>", escape(line));
  std::string links;
  std::string sections = studies.empty() ? "<p>There are no kernels.</p>" : "";
  for (std::size_t i = 0; i < studies.size(); ++i) {
    links += fmt::format(R"(<a href="#k{}">{}</a> )", i, heading(studies[i]));
    sections += section(studies[i], i);
  }
  const std::string contents =
      studies.size() > 2 ? fmt::format("<details><summary>Contents</summary><nav>{}</nav></details>", links)
                         : "";
  return html_page(fmt::format("Launches of {}", title), style,
                   fmt::format("{}{}\n{}", totals, contents, sections));
}

} // namespace gridfold::tool
