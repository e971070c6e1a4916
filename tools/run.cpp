#include "tools/arguments.h"
#include "tools/commands.h"
#include "tools/common.h"
#include "tools/inputs.h"
#include "tools/json_array.h"
#include "tools/npy.h"
#include "tools/timeline_page.h"

#include <gridfold/ir/parse.h>
#include <gridfold/runtime/executable.h>

#include <algorithm>
#include <numeric>
#include <sstream>
#include <utility>

namespace gridfold::tool {
namespace {

struct RunArguments {
  std::string file;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> policies;
  std::string backend = "auto";
  std::optional<int> device;
  int threads = 0;
  bool json = false;
  bool profile = false;
  std::string page;
};

/// Null for each output that is printed.
using Files = std::vector<std::unique_ptr<OutputFile>>;

Files open_outputs(const RunArguments &arguments, const std::vector<std::optional<std::string>> &paths) {
  std::vector<std::string> named(paths.size());
  std::ranges::transform(paths, named.begin(), [](const auto &path) { return path.value_or(""); });
  named.push_back(arguments.page);
  check_page(arguments.page);
  check_outputs(
      named,
      Sources{.files = {arguments.file}, .policies = arguments.policies, .inputs = arguments.inputs}.paths());
  Files files;
  for (const std::optional<std::string> &path : paths)
    files.push_back(path ? std::make_unique<OutputFile>(*path) : nullptr);
  return files;
}

/// No file is replaced until all are written. A stream ends at once, since its reader may want that before it
/// opens the next.
void write_outputs(const std::vector<Array> &outputs, Files files) {
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (files[i])
      write_npy(outputs[i], *files[i]);
    if (files[i] && files[i]->is_stream())
      std::exchange(files[i], nullptr)->commit();
  }
  for (const std::unique_ptr<OutputFile> &file : files)
    if (file)
      file->commit();
}

/// The elements, or for an empty array the empty lists that stand for it.
std::int64_t entries_of(const Shape &shape) {
  return std::accumulate(shape.begin(), std::ranges::find(shape, 0), std::int64_t{1}, std::multiplies());
}

/// An empty array takes no memory, so nothing else bounds the text that spells its shape.
void require_printable(const std::string &name, const Shape &shape) {
  constexpr std::int64_t most_empty_lists = 1 << 24;
  if (std::ranges::find(shape, 0) != shape.end() && entries_of(shape) > most_empty_lists)
    refuse(
        "output {0}: as JSON it is {1} empty lists, and at most {2} are printed; use --output {0}=FILE.npy",
        name, entries_of(shape), most_empty_lists);
}

std::string report(const RunArguments &arguments, Backend backend, const std::vector<std::string> &names,
                   const std::vector<Array> &arrays, const std::vector<std::optional<std::string>> &paths,
                   const std::optional<Timeline> &timeline) {
  constexpr std::int64_t most_shown = 1000;
  constexpr std::int64_t edge = 3;
  std::string text;
  std::vector<std::string> values;
  std::vector<std::string> files;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string heading =
        fmt::format("{}: {}", names[i], describe(arrays[i].type(), arrays[i].shape()));
    const bool is_cut = entries_of(arrays[i].shape()) > most_shown;
    if (arguments.json)
      (paths[i] ? files : values)
          .push_back(fmt::format("\"{}\": {}", names[i],
                                 paths[i] ? json_string(*paths[i]) : write_json_array(arrays[i])));
    else if (paths[i])
      text += fmt::format("{}, written to {}\n", heading, *paths[i]);
    else
      text += fmt::format("{} = {}{}\n", heading, write_json_array(arrays[i], is_cut ? edge : 0),
                          is_cut ? " (--output or --json gives it all)" : "");
  }
  if (!arguments.json)
    return fmt::format("{}backend: {}\n{}", text, name_of(backend),
                       timeline ? (std::ostringstream() << *timeline).str() : "");
  return fmt::format("{{\"backend\": \"{}\", \"outputs\": {{{}}}, \"files\": {{{}}}{}}}\n", name_of(backend),
                     fmt::join(values, ", "), fmt::join(files, ", "),
                     timeline ? ", \"profile\": " + to_json(*timeline) : "");
}

Options options_for(const RunArguments &arguments) {
  // The process would only have to wait for the tuned kernels as it exits.
  Options options{.quick_start = false, .cpu = {.threads = arguments.threads}};
  for (const Backend backend : backends())
    if (name_of(backend) == arguments.backend)
      options.backend = backend;
  if (arguments.device && options.backend != Backend::Auto && options.backend != Backend::Cuda)
    throw UsageError(fmt::format("--device chooses a GPU, which the {} does not use", arguments.backend));
  // With no GPU named, the automatic choice may be the cpu.
  if (options.backend != Backend::Auto || arguments.device)
    check_threads(arguments.threads, options.backend);
  if (arguments.device)
    options.device = Device::open(*arguments.device);
  set_policies(options, arguments.policies);
  return options;
}

std::vector<Array> results_of(Execution execution) {
  execution.wait();
  return execution.outputs();
}

void run(const RunArguments &arguments) {
  const Program program = parse_file(arguments.file);
  const std::vector<Port> ports = program.inputs();
  const std::vector<std::string> names = names_of(program.outputs());
  const auto values = assign("input", names_of(ports), arguments.inputs);
  const auto paths = assign("output", names, arguments.outputs);
  Files files = open_outputs(arguments, paths);
  const auto page = arguments.page.empty() ? nullptr : std::make_unique<OutputFile>(arguments.page);
  const Executable executable(program, options_for(arguments));
  std::vector<Array> inputs;
  inputs.reserve(ports.size());
  for (std::size_t i = 0; i < ports.size(); ++i) {
    if (!values[i])
      refuse("input {0}: is missing; give it with --input {0}=FILE or --input {0}=JSON", ports[i].name);
    inputs.push_back(read_input(ports[i], *values[i]));
  }

  const std::optional<Timeline> timeline =
      arguments.profile ? std::optional(profile_run(executable, inputs)) : std::nullopt;
  std::vector<Array> outputs = timeline ? timeline->outputs : results_of(executable.run(inputs));
  for (Array &output : outputs)
    output = output.to_host();
  for (std::size_t i = 0; i < outputs.size(); ++i)
    if (arguments.json && !paths[i])
      require_printable(names[i], outputs[i].shape());
  write_outputs(outputs, std::move(files));
  if (page && timeline) {
    page->write(render_timeline(arguments.file, *timeline));
    page->commit();
  }
  print(report(arguments, executable.backend(), names, outputs, paths, timeline));
}

} // namespace

void add_run(CLI::App &app) {
  const auto arguments = std::make_shared<RunArguments>();
  CLI::App &command = *app.add_subcommand("run", "Run a program");
  command.add_option("file", arguments->file, "A .gf program");
  command
      .add_option("--input", arguments->inputs,
                  "An input: JSON, or a .npy, .npz, .json or .csv file, as in x=table.csv:price")
      ->type_name("NAME=VALUE");
  command.add_option("--output", arguments->outputs, "Write an output to a file, in place of printing it")
      ->type_name("NAME=FILE.npy");
  std::vector<std::string> backend_names;
  for (const Backend backend : backends())
    backend_names.emplace_back(name_of(backend));
  command
      .add_option("--backend", arguments->backend, "auto is CUDA, or the cpu where there is no GPU")
      ->check(CLI::IsMember(backend_names));
  add_gpu_option(command, arguments->device);
  add_threads_option(command, arguments->threads);
  add_policy_option(command, arguments->policies);
  CLI::Option *profile =
      command.add_flag("--profile", arguments->profile, "Time each kernel, in a second run");
  command.add_option("--html", arguments->page, "Write a page with a timeline and a roofline too")
      ->type_name("FILE")
      ->needs(profile);
  command.add_flag("--json", arguments->json, "Print JSON");
  command.footer("Examples:\n  gridfold run drawdown.gf --input 'prices=[100, 120, 90]'\n"
                 "  gridfold run drawdown.gf --input prices=quotes.csv:close --profile\n"
                 "  gridfold run drawdown.gf --input prices=quotes.csv:close --backend cpu --threads 4\n"
                 "  gridfold run scan.gf --input xs=data.npy --input seed=0 --output sums=sums.npy");
  command.callback([arguments] {
    find_file(arguments->file, {&arguments->inputs, &arguments->outputs});
    run(*arguments);
  });
}

} // namespace gridfold::tool
