// The commands that work from saved sweeps, with no GPU: score and tune.
#include "tools/arguments.h"
#include "tools/commands.h"
#include "tools/common.h"
#include "tools/files.h"
#include "tools/input_file.h"

#include <gridfold/analysis/tuning.h>

namespace gridfold::tool {
namespace {

namespace fs = std::filesystem;

struct ReplayArguments {
  std::vector<std::string> files;
  std::vector<std::string> policies;
  std::string output;
  bool shows_cases = false;
  bool estimates = false;
  bool json = false;
};

/// A folder stands for the sweeps in it.
std::vector<std::string> find_sweeps(const std::vector<std::string> &paths) {
  std::vector<std::string> found;
  for (const std::string &path : paths) {
    if (path.ends_with(".gf"))
      refuse("{0}: is a program, and this takes sweeps; make one with `gridfold sweep {0}`", path);
    std::set<fs::path> files{path};
    // `tune` may have left its own file among them.
    const auto is_other = [](const fs::path &file) {
      return file.extension() != ".json" ||
             InputFile(file).take().find(R"("gridfold-sweep")") == std::string::npos;
    };
    if (std::error_code ignored; fs::is_directory(path, ignored)) {
      files = {fs::directory_iterator(path), {}};
      std::erase_if(files, is_other);
    }
    if (files.empty())
      refuse("{}: holds no sweep", path);
    found.insert(found.end(), files.begin(), files.end());
  }
  return found;
}

std::vector<Sweep> load_sweeps(const std::vector<std::string> &files) {
  std::vector<Sweep> sweeps(files.size());
  std::ranges::transform(files, sweeps.begin(), Sweep::load);
  return sweeps;
}

Json score_json(const std::string &policy, const Score &total) {
  Json json{{"policy", policy}};
  json.update(Json::parse(to_json(total)));
  return json;
}

std::string case_text(const Score::Case &each) {
  return fmt::format(
      "  {} {} at {}: {}{}\n", each.program, each.kernel, each.elements,
      each.launch
          ? fmt::format("block {}, {} items, grid {}{}: ", each.launch->block, each.launch->items_per_thread,
                        each.launch->grid,
                        each.launch->layout > 0 ? fmt::format(", layout {}", each.launch->layout) : "")
          : "",
      each.regret
          ? fmt::format("{0}{1:.3f} ({0}{2:.2f} us against {3:.2f})", each.is_estimate ? "an estimated " : "",
                        *each.regret, each.microseconds, each.best_microseconds)
          : each.note);
}

std::string report(const ReplayArguments &arguments, const std::string &policy, std::size_t width,
                   const Score &total) {
  std::vector<std::string> cases(total.cases.size());
  std::ranges::transform(total.cases, cases.begin(), case_text);
  const auto figure = [&](std::optional<double> regret) {
    return regret ? fmt::format("{}{:.3f}", total.estimated() > 0 ? "~" : "", *regret) : "-";
  };
  if (!arguments.shows_cases)
    cases.clear();
  return fmt::format("{:<{}}{:>16}{:>10}{:>10}{:>12}{}\n{}", policy, width, figure(total.geometric_mean()),
                     figure(total.worst()), total.measured(), total.unmeasured(),
                     arguments.estimates ? fmt::format("{:>11}", total.estimated()) : "",
                     fmt::join(cases, ""));
}

void score_policies(const ReplayArguments &arguments) {
  const std::vector<std::string> names = arguments.policies.empty() ? policy_names() : arguments.policies;
  std::vector<Policy> policies(names.size());
  std::ranges::transform(names, policies.begin(), read_policy);
  const std::vector<Sweep> sweeps = load_sweeps(
      find_sweeps(arguments.files.empty() ? std::vector{shipped_sweeps().native()} : arguments.files));
  const std::size_t width = std::max<std::size_t>(std::ranges::max(names, {}, &std::string::size).size(), 6);
  std::vector<std::string> reports;
  Json scores = Json::array();
  const Unmeasured unmeasured = arguments.estimates ? Unmeasured::Estimate : Unmeasured::LeaveOut;
  bool has_gaps = false;
  for (std::size_t i = 0; i < names.size(); ++i) {
    Score total;
    for (const Sweep &sweep : sweeps)
      std::ranges::move(score(sweep, policies[i], {}, unmeasured).cases, std::back_inserter(total.cases));
    if (arguments.json)
      scores.push_back(score_json(names[i], total));
    else
      reports.push_back(report(arguments, names[i], width, total));
    has_gaps |= total.unmeasured() > 0;
  }
  if (arguments.json)
    print_json({{"policies", scores}});
  else
    print(fmt::format("{:<{}}{:>16}{:>10}{:>10}{:>12}{}\n{}{}", "policy", width, "geometric mean", "worst",
                      "measured", "unmeasured", arguments.estimates ? "  estimated" : "",
                      fmt::join(reports, ""),
                      has_gaps && !arguments.shows_cases
                          ? "The regrets leave out the choices that are invalid or have no timing; --cases "
                            "says why for each.\n"
                          : ""));
}

void tune(const ReplayArguments &arguments) {
  // Earlier winners stay. A file that is no tuning is refused, and so never replaced.
  Tuning tuning = has_content(arguments.output) ? Tuning::load(arguments.output) : Tuning();
  const std::vector<std::string> files = find_sweeps(arguments.files);
  check_outputs({arguments.output}, files);
  std::size_t kernels = 0;
  std::size_t added = 0;
  for (const Sweep &sweep : load_sweeps(files)) {
    kernels += sweep.kernels.size();
    added += tuning.add(sweep);
  }
  if (added == 0)
    refuse("tune: no kernel has a complete sweep with a right result; `gridfold sweep` resumes one");
  write_file(arguments.output, to_json(tuning) + "\n");
  if (arguments.json)
    print_json({{"file", arguments.output},
                {"added", added},
                {"skipped", kernels - added},
                {"winners", tuning.winners.size()}});
  else
    print(fmt::format(
        "sweeps of kernels taken: {0}; winners, at one for each size class: {1}{2}\nuse them with --policy "
        "tuned:{3}\n",
        added, tuning.winners.size(),
        added < kernels ? fmt::format("; {} skipped as not complete or not right", kernels - added) : "",
        arguments.output));
}

} // namespace

void add_score(CLI::App &app) {
  const auto arguments = std::make_shared<ReplayArguments>();
  CLI::App &command =
      *app.add_subcommand("score", "Replay policies against saved sweeps, and give their regret");
  command.add_option("files", arguments->files, "Sweeps, or folders of them; by default the shipped ones");
  add_policy_option(command, arguments->policies)->type_name("POLICY");
  command.add_flag("--estimate", arguments->estimates,
                   "Estimate the time of a launch that was not measured, and mark it");
  command.add_flag("--cases", arguments->shows_cases, "Show each kernel and size");
  command.add_flag("--json", arguments->json, "Print JSON");
  command.footer(
      "Regret is a launch's time over the best time.\n\nExamples:\n  gridfold score\n"
      "  gridfold score drawdown.sweep.json --policy throughput --policy fixed:block=256,items=4 --cases");
  command.callback([arguments] { score_policies(*arguments); });
}

void add_tune(CLI::App &app) {
  const auto arguments = std::make_shared<ReplayArguments>();
  arguments->output = "tuning.json";
  CLI::App &command = *app.add_subcommand("tune", "Keep the winners of sweeps, for the tuned policy");
  command.add_option("files", arguments->files, "Sweeps, or folders of them")->required();
  command.add_option("-o,--output", arguments->output, "The tuning file to make or add to")
      ->type_name("FILE")
      ->capture_default_str();
  command.add_flag("--json", arguments->json, "Print JSON");
  command.footer("Examples:\n  gridfold tune drawdown.sweep.json --output tuning.json\n"
                 "  gridfold plan drawdown.gf --size n=2^24 --policy tuned:tuning.json");
  command.callback([arguments] { tune(*arguments); });
}

} // namespace gridfold::tool
