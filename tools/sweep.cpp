// The sweep command: measuring launches on a GPU, and showing a sweep.
#include "tools/arguments.h"
#include "tools/commands.h"
#include "tools/common.h"
#include "tools/files.h"
#include "tools/input_file.h"
#include "tools/inputs.h"
#include "tools/own_kernel.h"
#include "tools/page.h"

#include <gridfold/ir/parse.h>
#include <gridfold/runtime/measure.h>

#include <unistd.h>

#include <chrono>
#include <csignal>

namespace gridfold::tool {
namespace {

namespace fs = std::filesystem;

struct SweepArguments {
  std::vector<std::string> files;
  std::vector<std::string> sizes;
  std::vector<std::string> inputs;
  std::vector<std::string> policies;
  SweepOptions options;
  OwnKernelArguments own;
  int device = 0;
  std::string output;
  std::string page;
  std::string csv;
  std::string t4;
  bool json = false;
};

volatile std::sig_atomic_t caught_signal = 0;

/// Shows progress, and saves often enough that a kill loses only seconds.
class Monitor {
public:
  Monitor(const Sweep &sweep, const std::string &path) : sweep_(sweep), path_(path) {
    for (const int signal : {SIGINT, SIGTERM, SIGHUP})
      if (std::signal(signal, on_signal) == SIG_IGN)
        std::signal(signal, SIG_IGN);
  }

  bool operator()(const KernelSweep &kernel, std::size_t done, std::size_t total) {
    const auto now = std::chrono::steady_clock::now();
    const bool is_due = done == total || now - saved_ > std::chrono::seconds(2);
    if (is_due || (is_terminal_ && done % 8 == 0)) {
      const Timing *best = kernel.best();
      fmt::print(stderr, "{}{} {} at {}: {} of {}{}{}", is_terminal_ ? "\r\033[K" : "", kernel.program,
                 kernel.traits.name, kernel.elements, done, total,
                 best ? fmt::format(", best {} us", best->microseconds) : "",
                 is_terminal_ && done < total ? "" : "\n");
    }
    if (is_due) {
      if (!is_stream_)
        save();
      saved_ = now;
    }
    return caught_signal == 0;
  }

  void save() const {
    if (!sweep_.kernels.empty())
      write_file(path_, to_json(sweep_) + "\n");
  }

  /// A stream cannot be rewritten, so it gets the sweep only once.
  void finish() const {
    if (is_stream_)
      save();
  }

  /// Ends as the signal would have, so that a calling script stops too.
  void stop() const {
    save();
    fmt::print(stderr, "\ngridfold: stopped; {} has the timings so far, and the same command resumes\n",
               path_);
    std::raise(caught_signal);
  }

private:
  /// A second one ends the process at once.
  static void on_signal(int signal) {
    caught_signal = signal;
    std::signal(signal, SIG_DFL);
  }

  const Sweep &sweep_;
  const std::string &path_;
  bool is_stream_ = Destination(path_).is_stream;
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  std::chrono::steady_clock::time_point saved_ = std::chrono::steady_clock::now();
};

struct Job {
  Program program;
  std::vector<std::vector<std::int64_t>> sizes;
  SweepOptions options;
  /// If so, the program is its reference.
  std::optional<OwnKernel> own;
};

Job read_job(const SweepArguments &arguments, const std::string &file) {
  const std::optional<OwnKernel> own = read_own_kernel(arguments.own, file);
  Job job{parse_file(own ? arguments.own.reference : file), {}, arguments.options, own};
  if (arguments.sizes.empty())
    job.sizes = listed_sizes(job.program, own ? arguments.own.reference : file);
  if (job.sizes.empty())
    job.sizes = read_size_sets(job.program, arguments.sizes);
  job.options.program = fs::path(file).stem();
  const std::vector<Port> ports = job.program.inputs();
  const auto values = assign("input", names_of(ports), arguments.inputs);
  for (std::size_t i = 0; i < ports.size(); ++i)
    if (values[i])
      job.options.inputs.emplace(ports[i].name, read_input(ports[i], *values[i]));
  for (const std::string &policy : arguments.policies)
    job.options.policies[policy] = read_policy(policy);
  return job;
}

Sweep measure_all(const SweepArguments &arguments) {
  std::vector<Job> jobs;
  jobs.reserve(arguments.files.size());
  for (const std::string &file : arguments.files)
    jobs.push_back(read_job(arguments, file));
  // What is there is resumed. A file that is no sweep is refused, and so never replaced.
  Sweep sweep = has_content(arguments.output) ? Sweep::load(arguments.output) : Sweep();
  for (const std::string &path : {arguments.output, arguments.page, arguments.csv, arguments.t4})
    if (!path.empty())
      const OutputFile can_be_written(path);
  if (Device::count() == 0)
    refuse("sweep: this machine has no GPU to time; `gridfold score` replays saved sweeps without one");

  Monitor monitor(sweep, arguments.output);
  try {
    for (Job &job : jobs) {
      const Executable executable(job.program,
                                  {.backend = Backend::Cuda, .device = Device::open(arguments.device)});
      job.options.progress = std::ref(monitor);
      for (const std::vector<std::int64_t> &sizes : job.sizes)
        if (!(job.own ? measure(sweep, *job.own, executable, sizes, job.options)
                      : measure(sweep, executable, sizes, job.options)))
          monitor.stop();
    }
  } catch (const Error &) {
    monitor.save();
    throw;
  }
  monitor.finish();
  if (sweep.kernels.empty())
    refuse("sweep: there is no kernel to time");
  return sweep;
}

std::size_t wrong_in(const KernelSweep &kernel) {
  return std::ranges::count(kernel.timings, false, &Timing::correct);
}

std::optional<double> right_time(const KernelSweep &kernel, const Launch &launch) {
  const Timing *timing = kernel.find(launch);
  return timing && timing->correct ? std::optional(timing->microseconds) : std::nullopt;
}

Json sweep_json(const KernelSweep &kernel, bool is_fastest_variant) {
  const auto row = [&](const std::string &name, const Launch &launch) {
    const std::optional<double> time = right_time(kernel, launch);
    return Json{
        {"policy", name},      {"block", launch.block},   {"items_per_thread", launch.items_per_thread},
        {"grid", launch.grid}, {"layout", launch.layout}, {"microseconds", time ? Json(*time) : Json()}};
  };
  Json picks = Json::array();
  for (const auto &[policy, launch] : kernel.picks)
    picks.push_back(row(policy, launch));
  return {{"program", kernel.program},
          {"kernel", kernel.traits.name},
          {"elements", kernel.elements},
          {"launches", kernel.timings.size()},
          {"wrong", wrong_in(kernel)},
          {"complete", kernel.complete},
          {"best", kernel.best() ? row("best", kernel.best()->launch()) : Json()},
          {"picks", picks},
          {"parameters", kernel.parameters},
          {"fastest_variant", is_fastest_variant}};
}

std::string report(const KernelSweep &kernel) {
  const auto row = [&](const std::string &name, const Launch &launch) {
    const std::optional<double> time = right_time(kernel, launch);
    const std::string_view lack = kernel.find(launch) ? "wrong result" : "not measured";
    return fmt::format(
        "  {:<14} block {:>4}, {:>3} items, grid {:>8}{}: {}\n", name, launch.block, launch.items_per_thread,
        launch.grid, kernel.other_layouts.empty() ? "" : fmt::format(", layout {}", launch.layout),
        time ? fmt::format("{:.2f} us, {:.3f}x", *time, *time / kernel.best()->microseconds) : lack);
  };
  std::string best;
  if (const Timing *timing = kernel.best())
    best = row("best", timing->launch());
  std::vector<std::string> picks;
  picks.reserve(kernel.picks.size());
  for (const auto &[policy, launch] : kernel.picks)
    picks.push_back(row(policy, launch));
  return fmt::format("{} {} at {}: {} launches, {} wrong{}\n{}{}", kernel.program, kernel.traits.name,
                     kernel.elements, kernel.timings.size(), wrong_in(kernel),
                     kernel.complete ? "" : ", not complete", best, fmt::join(picks, ""));
}

/// An export cannot be read back, so it must not replace a sweep, a tuning file or a profile.
void check_export(std::string_view option, const std::string &path) {
  if (!has_content(path))
    return;
  const InputFile file(path);
  if (file.start().find(R"("format")") != std::string_view::npos &&
      file.start().find(R"("gridfold-)") != std::string_view::npos)
    throw UsageError(fmt::format("{} would replace {}, which is one of gridfold's own files", option, path));
}

void sweep(SweepArguments &arguments, const CLI::App &command) {
  reclaim_files(arguments.files, arguments.sizes);
  if (arguments.files.empty())
    throw UsageError("a .gf program, a CUDA kernel or a saved sweep is required");
  const bool is_saved =
      std::ranges::any_of(arguments.files, [](const std::string &file) { return file.ends_with(".json"); });
  if (is_saved && (arguments.files.size() > 1 ||
                   command.count_all() > 2 + command.count("--html") + command.count("--csv") +
                                             command.count("--t4") + command.count("--json")))
    throw UsageError("a saved sweep is shown alone, with only --html, --csv, --t4 and --json; to add to it, "
                     "name it in --output");
  if (arguments.output.empty())
    arguments.output =
        is_saved ? arguments.files[0] : fs::path(arguments.files[0]).stem().native() + ".sweep.json";
  check_page(arguments.page);
  check_export("--csv", arguments.csv);
  check_export("--t4", arguments.t4);
  const bool is_own = !arguments.own.reference.empty();
  Sources sources{.files = arguments.files, .policies = arguments.policies, .inputs = arguments.inputs};
  if (is_own)
    sources.files.push_back(arguments.own.reference);
  check_outputs({is_saved ? "" : arguments.output, arguments.page, arguments.csv, arguments.t4},
                sources.paths());

  const Sweep swept = is_saved ? Sweep::load(arguments.output) : measure_all(arguments);
  if (!arguments.page.empty())
    write_file(arguments.page,
               render_page(fs::path(arguments.output).filename().native(), study_sweep(swept)));
  if (!arguments.csv.empty())
    write_file(arguments.csv, to_csv(swept));
  if (!arguments.t4.empty())
    write_file(arguments.t4, to_t4(swept));
  std::vector<std::string> reports;
  Json kernels = Json::array();
  std::size_t wrong = 0;
  const std::vector<const KernelSweep *> fastest = swept.fastest_variants();
  for (const KernelSweep &kernel : swept.kernels) {
    reports.push_back(report(kernel));
    kernels.push_back(sweep_json(kernel, std::ranges::count(fastest, &kernel) > 0));
    if (std::ranges::any_of(arguments.files,
                            [&](const fs::path &file) { return file.stem() == kernel.program; }))
      wrong += wrong_in(kernel);
  }
  for (const std::string &line : describe_fastest_variants(swept))
    reports.push_back(line + "\n");
  if (arguments.json)
    print_json({{"file", arguments.output}, {"device", swept.device.name}, {"kernels", kernels}});
  else
    print(fmt::format("{}on {}, in {}\n", fmt::join(reports, ""), swept.device.name, arguments.output));
  if (wrong > 0 && is_own)
    refuse("sweep: {} launches wrote beyond an array, or gave other results than the reference; --csv lists "
           "them",
           wrong);
  if (wrong > 0 && !is_saved)
    refuse("sweep: the results of {} launches differ from the default's; check that each operator is "
           "associative",
           wrong);
}

} // namespace

void add_sweep(CLI::App &app) {
  const auto arguments = std::make_shared<SweepArguments>();
  SweepOptions &options = arguments->options;
  CLI::App &command = *app.add_subcommand(
      "sweep", "Time and check the launches of a program or a kernel on a GPU, or show a saved sweep");
  const auto add_list = [&](const char *name, auto &values, const char *help) {
    command.add_option(name, values, help)->delimiter(',')->allow_extra_args(false);
  };
  command.add_option("files", arguments->files,
                     ".gf programs, CUDA kernels with a --reference, or one saved .json sweep");
  command
      .add_option("--size", arguments->sizes,
                  "A size's values, such as n=2^16,2^24; by default those that the program lists")
      ->type_name("NAME=N,...")
      ->delimiter(',');
  command.add_option("--input", arguments->inputs, "An input, as `run` takes it; the others are random")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  add_gpu_option(command, arguments->device);
  add_list("--blocks", options.blocks, "The block sizes to try, such as 128,256");
  add_list("--items", options.items, "The items per thread to try");
  add_list("--grids", options.grids, "The grids to try, with 0 for a block per tile; for a scan, the lags");
  add_policy_option(command, arguments->policies)->type_name("POLICY");
  command.add_option("--repeats", options.repeats, "The most timed runs of a launch")->capture_default_str();
  command
      .add_option("--prune", options.prune,
                  "Leave out a shape's other grids once two take this many times the best time")
      ->type_name("FACTOR");
  command
      .add_option("-o,--output", arguments->output,
                  "The sweep to make or resume; PROGRAM.sweep.json by default")
      ->type_name("FILE");
  command.add_option("--html", arguments->page, "Write a page of charts too")->type_name("FILE");
  command.add_option("--csv", arguments->csv, "Write the timings as a table too")->type_name("FILE");
  command.add_option("--t4", arguments->t4, "Write them in the T4 results format too")->type_name("FILE");
  command.add_flag("--json", arguments->json, "Print JSON");
  add_own_kernel_options(command, arguments->own, options);
  command.footer("Examples:\n  gridfold sweep drawdown.gf --size n=2^16,2^24 --html sweep.html\n"
                 "  gridfold sweep sum.cu --reference sum.gf --arguments xs,n,total=0 --size n=2^24 --define "
                 "UNROLL=1,4\n"
                 "  gridfold sweep drawdown.sweep.json --html sweep.html");
  command.callback([arguments, &command] { sweep(*arguments, command); });
}

} // namespace gridfold::tool
