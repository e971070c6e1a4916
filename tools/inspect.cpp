// The commands that show a program without running it: plan and emit.
#include "tools/arguments.h"
#include "tools/commands.h"
#include "tools/common.h"
#include "tools/files.h"

#include <gridfold/ir/parse.h>
#include <gridfold/runtime/executable.h>

#include <unistd.h>

#include <map>
#include <sstream>

namespace gridfold::tool {
namespace {

struct InspectArguments {
  std::string file;
  std::string device;
  std::vector<std::string> sizes;
  std::string policy = "throughput";
  std::string stage;
  std::string output;
  bool json = false;
};

const std::map<std::string, Stage> &stages() {
  static const std::map<std::string, Stage> all{{"ir", Stage::Ir},
                                                {"fused", Stage::Fused},
                                                {"cuda", Stage::Cuda},
                                                {"ptx", Stage::Ptx},
                                                {"cubin", Stage::Cubin}};
  return all;
}

Program read_program(InspectArguments &arguments) {
  find_file(arguments.file, {&arguments.sizes});
  return parse_file(arguments.file);
}

void plan(InspectArguments &arguments) {
  const Program program = read_program(arguments);
  const std::vector<std::int64_t> sizes = read_sizes(program, arguments.sizes);
  const Target target(arguments.device);
  const Executable executable(
      program, {.backend = target.gpu ? Backend::Cuda : Backend::Interpreter, .device = target.gpu});
  const Plan planned = target.gpu ? executable.plan(sizes) : executable.plan(target.profile, sizes);
  print(arguments.json ? to_json(planned) + "\n" : (std::ostringstream() << planned).str());
}

void emit(InspectArguments &arguments) {
  const Stage stage = stages().at(arguments.stage);
  if (stage == Stage::Cubin && arguments.output.empty() && !arguments.json && isatty(STDOUT_FILENO) != 0)
    throw UsageError("a cubin is binary; write it to a file with --output");
  const Program program = read_program(arguments);
  const std::vector<std::int64_t> sizes =
      arguments.sizes.empty() ? std::vector<std::int64_t>() : read_sizes(program, arguments.sizes);
  const bool needs_device = stage != Stage::Ir && stage != Stage::Fused;
  const DeviceProfile profile =
      needs_device || !arguments.device.empty() ? Target(arguments.device).profile : DeviceProfile();
  const std::string bytes =
      Executable(program, {.backend = Backend::Interpreter}).emit(stage, profile, sizes);

  std::string entry;
  if (!arguments.output.empty()) {
    AtomicFile file(arguments.output);
    file.write(bytes);
    file.commit();
    entry = "\"file\": " + json_string(arguments.output);
  } else if (!arguments.json) {
    print(bytes);
  } else if (stage == Stage::Cubin) {
    entry = fmt::format("\"hex\": \"{:02x}\"",
                        fmt::join(std::vector<unsigned char>(bytes.begin(), bytes.end()), ""));
  } else {
    entry = "\"text\": " + json_string(bytes);
  }
  if (arguments.json)
    print(fmt::format("{{\"stage\": \"{}\", {}}}\n", arguments.stage, entry));
}

CLI::App &add_inspection(CLI::App &app, const std::string &name, const std::string &summary,
                         InspectArguments &arguments) {
  CLI::App &command = *app.add_subcommand(name, summary);
  command.add_option("file", arguments.file, "A .gf program");
  command.add_option("--device", arguments.device, device_help);
  command.add_option("--size", arguments.sizes, "A size, such as n=1000000 or n=2^28")
      ->type_name("NAME=N")
      ->delimiter(',');
  command.add_option("--policy", arguments.policy, "The launch policy")->check(CLI::IsMember({"throughput"}));
  command.add_flag("--json", arguments.json, "Print JSON");
  return command;
}

} // namespace

void add_plan(CLI::App &app) {
  const auto arguments = std::make_shared<InspectArguments>();
  CLI::App &command =
      add_inspection(app, "plan", "Show each kernel's launch, and why; a profile needs no GPU", *arguments);
  command.footer("Examples:\n  gridfold plan drawdown.gf --device h100 --size n=2^28\n  gridfold plan "
                 "drawdown.gf --device 0 --size n=1000 --json");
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
