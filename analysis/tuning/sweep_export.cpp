// A sweep's timings, in the formats of other tools.
#include <gridfold/analysis/sweep.h>

#include "support/json.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <nlohmann/json.hpp>

#include <set>

namespace gridfold {
namespace {

/// An apostrophe keeps a spreadsheet from taking it for a formula.
std::string csv_text(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  const bool is_formula =
      first != std::string_view::npos && std::string_view("=+-@").find(text[first]) != std::string_view::npos;
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char c : text)
    cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

Json configuration_of(const KernelSweep &kernel, const Timing &timing) {
  Json configuration{{"program", kernel.program},
                     {"kernel", kernel.parameters.empty() ? kernel.traits.name : kernel.traits.operations},
                     {"elements", kernel.elements},
                     {"block_size_x", timing.block},
                     {"items_per_thread", timing.items_per_thread},
                     {"grid", timing.grid},
                     {"layout", timing.layout}};
  for (const auto &[name, text] : kernel.parameters) {
    std::int64_t number = 0;
    configuration.emplace(name, llvm::to_integer(text, number) ? Json(number) : Json(text));
  }
  return configuration;
}

} // namespace

std::string to_csv(const Sweep &sweep) {
  std::set<std::string> macros;
  for (const KernelSweep &kernel : sweep.kernels)
    for (const auto &parameter : kernel.parameters)
      macros.insert(parameter.first);
  std::string table =
      "device,program,kernel,elements,block,items_per_thread,grid,microseconds,finalist,correct,layout";
  for (const std::string &name : macros)
    table.append(",").append(csv_text(name));
  table += '\n';
  for (const KernelSweep &kernel : sweep.kernels) {
    std::string values;
    for (const std::string &name : macros)
      values.append(",").append(kernel.parameters.contains(name) ? csv_text(kernel.parameters.at(name)) : "");
    for (const Timing &timing : kernel.timings)
      table += fmt::format("{},{},{},{},{},{},{},{},{},{},{}{}\n", csv_text(sweep.device.name),
                           csv_text(kernel.program), csv_text(kernel.traits.name), kernel.elements,
                           timing.block, timing.items_per_thread, timing.grid, timing.microseconds,
                           timing.finalist, timing.correct, timing.layout, values);
  }
  return table;
}

std::string to_t4(const Sweep &sweep) {
  Json results = Json::array();
  for (const KernelSweep &kernel : sweep.kernels)
    for (const Timing &timing : kernel.timings) {
      const double milliseconds = timing.microseconds / 1000;
      results.push_back(
          {{"configuration", configuration_of(kernel, timing)},
           {"times", {{"runtimes", Json::array({milliseconds})}}},
           {"invalidity", timing.correct ? "correct" : "correctness"},
           {"correctness", timing.correct ? 1 : 0},
           {"measurements", Json::array({{{"name", "time"}, {"value", milliseconds}, {"unit", "ms"}}})},
           {"objectives", Json::array({"time"})}});
    }
  const Json json{{"schema_version", "1.0.0"},
                  {"metadata", {{"timeunit", "milliseconds"}, {"device", sweep.device.name}}},
                  {"results", results}};
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace gridfold
