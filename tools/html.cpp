#include "tools/html.h"

#include <fmt/format.h>

namespace gridfold::tool {
namespace {

constexpr std::string_view common_style = R"(
body { font: 14px/1.45 system-ui, sans-serif; color: #1d2430; background: #fff; max-width: 1100px; margin: 16px auto; padding: 0 16px }
h1 { font-size: 22px; margin: 0 } h2 { font-size: 17px; margin: 0 } h1, h2, td, nav { overflow-wrap: anywhere }
p { margin: 2px 0; color: #505b6b } nav a { margin-right: 10px; white-space: nowrap }
figure { margin: 10px 0 0 } figcaption { font-weight: 600 } figcaption span { font-weight: 400; color: #505b6b; margin-left: 10px; white-space: nowrap }
i { display: inline-block; width: 10px; height: 10px; margin-right: 4px; background: var(--c) }
svg { width: 100%; display: block } rect { fill: var(--c) } .rule { stroke: #e3e7ed } .own { fill: none; stroke: #1d2430; stroke-dasharray: 2 2 }
text { font-size: 11px; fill: var(--ink, #505b6b); dominant-baseline: central } .middle { text-anchor: middle } .end { text-anchor: end }
.pick { --ink: #1d2430; font-weight: 700; pointer-events: none } circle { fill: #fff; stroke: #1d2430 } .pick text { font-size: 10px }
table { border-collapse: collapse; width: 100%; font-size: 13px; margin-top: 6px }
th, td { text-align: left; vertical-align: top; padding: 3px 12px 3px 0; border-top: 1px solid #e3e7ed } th, .figure { white-space: nowrap }
.scrolls { overflow-x: auto; margin-top: 4px } .scrolls > * { min-width: 860px }
)";

} // namespace

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char c : text)
    if (std::string_view("&<>\"'").find(c) != std::string_view::npos || (c >= 0 && c < ' '))
      escaped += fmt::format("&#{};", static_cast<int>(c));
    else
      escaped += c;
  return escaped;
}

std::string html_page(std::string_view title, std::string_view style, std::string_view body) {
  return fmt::format(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title><style>{1}{2}</style></head>
<body><h1>{0}</h1>{3}</body></html>
)",
                     escape(title), common_style, style, body);
}

std::string legend_key(std::string_view style_class, std::string_view meaning) {
  return fmt::format(R"( <span><i class="{}"></i>{}</span>)", style_class, meaning);
}

std::string svg(double width, double height, std::string_view label, std::string_view body) {
  return fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>)", width, height, label,
                     body);
}

std::string text_at(double x, double y, std::string_view style, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" class="{}">{}</text>)", x, y, style, text);
}

} // namespace gridfold::tool
