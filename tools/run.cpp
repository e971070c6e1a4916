#include "tools/arguments.h"
#include "tools/commands.h"
#include "tools/common.h"
#include "tools/inputs.h"
#include "tools/json_array.h"
#include "tools/npy.h"
#include "tools/run_in_parts.h"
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
  std::string split;
  std::size_t device_memory = 0;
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
void write_outputs(const std::vector<Part> &outputs, Files files) {
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (files[i] && outputs[i].array)
      write_npy(*outputs[i].array, *files[i]);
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

std::string report(const RunArguments &arguments, Backend backend, const std::vector<Port> &ports,
                   const std::vector<Part> &outputs, const std::vector<std::optional<std::string>> &paths,
                   const std::optional<Timeline> &timeline) {
  constexpr std::int64_t most_shown = 1000;
  constexpr std::int64_t edge = 3;
  std::string text;
  std::vector<std::string> values;
  std::vector<std::string> files;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const std::string heading =
        fmt::format("{}: {}", ports[i].name, describe(ports[i].type, outputs[i].shape));
    const bool is_cut = entries_of(outputs[i].shape) > most_shown;
    if (arguments.json)
      (paths[i] ? files : values)
          .push_back(fmt::format("\"{}\": {}", ports[i].name,
                                 paths[i] ? json_string(*paths[i]) : write_json_array(*outputs[i].array)));
    else if (paths[i])
      text += fmt::format("{}, written to {}\n", heading, *paths[i]);
    else
      text += fmt::format("{} = {}{}\n", heading, write_json_array(*outputs[i].array, is_cut ? edge : 0),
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
  Options options{
      .quick_start = false, .cpu = {.threads = arguments.threads}, .device_memory = arguments.device_memory};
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

void run(const RunArguments &arguments, const World &world) {
  const Program program = parse_file(arguments.file);
  const std::vector<Port> ports = program.inputs();
  const std::vector<std::string> names = names_of(program.outputs());
  const auto values = assign("input", names_of(ports), arguments.inputs);
  const auto paths = assign("output", names, arguments.outputs);
  Files files = world.rank() == 0 ? open_outputs(arguments, paths) : Files(paths.size());
  const auto page = arguments.page.empty() ? nullptr : std::make_unique<OutputFile>(arguments.page);
  Options options = options_for(arguments);
  const int sharers = world.claim_device(options);
  const Executable executable(program, options);
  std::vector<Source> sources;
  sources.reserve(ports.size());
  for (std::size_t i = 0; i < ports.size(); ++i) {
    if (!values[i])
      refuse("input {0}: is missing; give it with --input {0}=FILE or --input {0}=JSON", ports[i].name);
    sources.push_back(open_input(ports[i], *values[i]));
  }

  const std::string split = arguments.split.empty() && !arguments.profile
                                ? size_to_stream(executable, sources).value_or("")
                                : arguments.split;
  std::optional<Timeline> timeline;
  std::vector<Part> outputs;
  if (split.empty()) {
    std::vector<Array> inputs;
    std::ranges::transform(sources, std::back_inserter(inputs), loaded);
    if (arguments.profile)
      timeline = profile_run(executable, inputs);
    for (const Array &output : timeline ? timeline->outputs : results_of(executable.run(inputs)))
      outputs.push_back({output.to_host(), output.shape()});
  } else {
    outputs = run_in_parts({executable, world, split, sharers, sources, paths, files});
  }
  if (world.rank() != 0)
    return;
  for (std::size_t i = 0; i < outputs.size(); ++i)
    if (arguments.json && !paths[i])
      require_printable(names[i], outputs[i].shape);
  write_outputs(outputs, std::move(files));
  if (page && timeline) {
    page->write(render_timeline(arguments.file, *timeline));
    page->commit();
  }
  print(report(arguments, executable.backend(), program.outputs(), outputs, paths, timeline));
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
  command.add_option("--backend", arguments->backend, "auto is CUDA, or the cpu where there is no GPU")
      ->check(CLI::IsMember(backend_names));
  add_gpu_option(command, arguments->device);
  add_threads_option(command, arguments->threads);
  add_policy_option(command, arguments->policies);
  CLI::Option *profile =
      command.add_flag("--profile", arguments->profile, "Time each kernel, in a second run");
  command.add_option("--html", arguments->page, "Write a page with a timeline and a roofline too")
      ->type_name("FILE")
      ->needs(profile);
  add_memory_option(command, arguments->device_memory)->excludes(profile);
  command
      .add_option("--split", arguments->split,
                  "Run in pieces along this size; under mpirun, the ranks share it")
      ->type_name("SIZE")
      ->excludes(profile);
  command.add_flag("--json", arguments->json, "Print JSON");
  command.footer("Examples:\n  gridfold run drawdown.gf --input 'prices=[100, 120, 90]'\n"
                 "  gridfold run drawdown.gf --input prices=quotes.csv:close --profile\n"
                 "  gridfold run drawdown.gf --input prices=quotes.csv:close --backend cpu --threads 4\n"
                 "  gridfold run scan.gf --input xs=data.npy --input seed=0 --output sums=sums.npy\n"
                 "  mpirun -n 4 gridfold run scan.gf --split n --input xs=data.npy --input seed=0 --output "
                 "sums=sums.npy");
  command.callback([arguments] {
    find_file(arguments->file, {&arguments->inputs, &arguments->outputs});
    const World world(!arguments->split.empty());
    world.together([&] { run(*arguments, world); });
  });
}

} // namespace gridfold::tool
