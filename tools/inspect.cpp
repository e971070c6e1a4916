// The commands that show a program without running it: plan and emit.
#include "tools/arguments.h"
#include "tools/commands.h"
#include "tools/common.h"
#include "tools/files.h"
#include "tools/page.h"

#include <gridfold/ir/parse.h>
#include <gridfold/runtime/split.h>

#include <unistd.h>

#include <map>
#include <sstream>

namespace gridfold::tool {
namespace {

struct InspectArguments {
  std::string file;
  std::string backend{
      name_of(std::ranges::count(backends(), Backend::Cuda) > 0 ? Backend::Cuda : Backend::Cpu)};
  int threads = 0;
  std::string device;
  std::vector<std::string> sizes;
  std::vector<std::string> policies;
  std::string page;
  std::vector<std::string> sweeps;
  std::string stage;
  std::string output;
  bool json = false;
  std::string split;
  int ranks = 1;
  std::size_t device_memory = 0;
};

const std::map<std::string, Stage> &stages() {
  static const std::map<std::string, Stage> all{
      {"ir", Stage::Ir},       {"fused", Stage::Fused}, {"cuda", Stage::Cuda}, {"ptx", Stage::Ptx},
      {"cubin", Stage::Cubin}, {"llvm", Stage::Llvm},   {"asm", Stage::Asm}};
  return all;
}

Program read_program(InspectArguments &arguments) {
  find_file(arguments.file, {&arguments.sizes});
  check_page(arguments.page);
  Sources sources{.files = arguments.sweeps, .device = arguments.device, .policies = arguments.policies};
  sources.files.push_back(arguments.file);
  check_outputs({arguments.page, arguments.output}, sources.paths());
  return parse_file(arguments.file);
}

Plan plan_for_cpu(const InspectArguments &arguments, const Program &program,
                  const std::vector<std::int64_t> &sizes) {
  if (!arguments.device.empty() || !arguments.policies.empty() || !arguments.page.empty())
    throw UsageError("--device, --policy and --html are about a GPU's launches, and the cpu has none");
  return Executable(program, {.backend = Backend::Cpu, .cpu = {.threads = arguments.threads}}).plan(sizes);
}

Plan plan_for_gpu(const InspectArguments &arguments, const Program &program,
                  const std::vector<std::int64_t> &sizes) {
  const Target target(arguments.device);
  const auto plan_with = [&](const Options &options) {
    const Executable executable(program, options);
    return target.gpu ? executable.plan(sizes) : executable.plan(target.profile, sizes);
  };
  Options options{.backend = target.gpu ? Backend::Cuda : Backend::Interpreter, .device = target.gpu};
  set_policies(options, arguments.policies);
  Plan planned = plan_with(options);
  if (!arguments.page.empty()) {
    std::vector<Sweep> sweeps(arguments.sweeps.size());
    std::ranges::transform(arguments.sweeps, sweeps.begin(), Sweep::load);
    const auto replan = [&](const Policy &policy) {
      plan_with({.backend = options.backend, .device = options.device, .policy = policy});
    };
    write_file(arguments.page, render_page(arguments.file, study_plan(planned, replan, sweeps)));
  }
  return planned;
}

SplitPlan plan_pieces(const InspectArguments &arguments, Backend backend, const Program &program,
                      const std::vector<std::int64_t> &sizes) {
  Options options{
      .backend = backend, .cpu = {.threads = arguments.threads}, .device_memory = arguments.device_memory};
  std::optional<DeviceProfile> profile;
  if (backend != Backend::Cpu) {
    const Target target(arguments.device);
    options.device = target.gpu;
    if (!target.gpu)
      std::tie(options.backend, profile) = std::pair(Backend::Interpreter, target.profile);
  }
  set_policies(options, arguments.policies);
  return plan_split(Executable(program, options), arguments.split, sizes, arguments.ranks, profile);
}

void plan(InspectArguments &arguments) {
  const Backend backend = arguments.backend == name_of(Backend::Cpu) ? Backend::Cpu : Backend::Cuda;
  check_threads(arguments.threads, backend);
  const Program program = read_program(arguments);
  const std::vector<std::int64_t> sizes = read_sizes(program, arguments.sizes);
  const auto show = [&](const auto &planned) {
    print(arguments.json ? to_json(planned) + "\n" : (std::ostringstream() << planned).str());
  };
  if (arguments.split.empty())
    show((backend == Backend::Cpu ? plan_for_cpu : plan_for_gpu)(arguments, program, sizes));
  else
    show(plan_pieces(arguments, backend, program, sizes));
}

void emit(InspectArguments &arguments) {
  const Stage stage = stages().at(arguments.stage);
  if (stage == Stage::Cubin && arguments.output.empty() && !arguments.json && isatty(STDOUT_FILENO) != 0)
    throw UsageError("a cubin is binary; write it to a file with --output");
  const Program program = read_program(arguments);
  const std::vector<std::int64_t> sizes =
      arguments.sizes.empty() ? std::vector<std::int64_t>() : read_sizes(program, arguments.sizes);
  const bool needs_device = stage == Stage::Cuda || stage == Stage::Ptx || stage == Stage::Cubin;
  const DeviceProfile profile =
      needs_device || !arguments.device.empty() ? Target(arguments.device).profile : DeviceProfile();
  Options options{.backend = Backend::Interpreter};
  set_policies(options, arguments.policies);
  const std::string bytes = Executable(program, options).emit(stage, profile, sizes);

  Json report{{"stage", arguments.stage}};
  if (!arguments.output.empty()) {
    write_file(arguments.output, bytes);
    report["file"] = arguments.output;
  } else if (!arguments.json) {
    print(bytes);
  } else if (stage == Stage::Cubin) {
    report["hex"] =
        fmt::format("{:02x}", fmt::join(std::vector<unsigned char>(bytes.begin(), bytes.end()), ""));
  } else {
    report["text"] = bytes;
  }
  if (arguments.json)
    print_json(report);
}

CLI::App &add_inspection(CLI::App &app, const std::string &name, const std::string &summary,
                         InspectArguments &arguments) {
  CLI::App &command = *app.add_subcommand(name, summary);
  command.add_option("file", arguments.file, "A .gf program");
  command.add_option("--device", arguments.device, device_help);
  command.add_option("--size", arguments.sizes, "A size, such as n=1000000 or n=2^28")
      ->type_name("NAME=N")
      ->delimiter(',');
  add_policy_option(command, arguments.policies);
  command.add_flag("--json", arguments.json, "Print JSON");
  return command;
}

} // namespace

void add_plan(CLI::App &app) {
  const auto arguments = std::make_shared<InspectArguments>();
  CLI::App &command =
      add_inspection(app, "plan", "Show each kernel's launch, and why; a profile needs no GPU", *arguments);
  command.add_option("--backend", arguments->backend, "cuda, or cpu for this machine's processor")
      ->check(CLI::IsMember({"cuda", "cpu"}));
  add_threads_option(command, arguments->threads);
  CLI::Option *page =
      command.add_option("--html", arguments->page, "Write a page of charts too")->type_name("FILE");
  command.add_option("--sweep", arguments->sweeps, "A saved sweep, for the page's heat maps of time")
      ->type_name("FILE")
      ->allow_extra_args(false)
      ->needs(page);
  CLI::Option *split = command
                           .add_option("--split", arguments->split,
                                       "Show the passes and pieces of a run that is split along this size")
                           ->type_name("SIZE")
                           ->excludes(page);
  command.add_option("--ranks", arguments->ranks, "How many ranks share it")->needs(split);
  add_memory_option(command, arguments->device_memory)->needs(split);
  command.footer(
      "Examples:\n  gridfold plan drawdown.gf --device h100 --size n=2^28 --html plan.html\n"
      "  gridfold plan drawdown.gf --device 0 --size n=1000 --json\n"
      "  gridfold plan drawdown.gf --backend cpu --size n=1e8\n"
      "  gridfold plan drawdown.gf --size n=1e6 --policy accelerate --policy 1=fixed:block=256,items=8");
  command.callback([arguments] { plan(*arguments); });
}

void add_emit(CLI::App &app) {
  const auto arguments = std::make_shared<InspectArguments>();
  CLI::App &command = add_inspection(
      app, "emit", "Show a stage of compilation; with no --size, for large inputs", *arguments);
  command.add_option("--as", arguments->stage, "The stage")->required()->check(CLI::IsMember(stages()));
  command.add_option("-o,--output", arguments->output, "Write it to a file")->type_name("FILE");
  command.footer("Examples:\n  gridfold emit drawdown.gf --as fused\n  gridfold emit drawdown.gf --as cubin "
                 "--device h100 --output drawdown.cubin");
  command.callback([arguments] { emit(*arguments); });
}

} // namespace gridfold::tool
