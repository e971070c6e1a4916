#include "tools/commands.h"
#include "tools/common.h"

#include <gridfold/version.h>

#include <iostream>

namespace {

constexpr int bad_input = 1;
constexpr int bad_usage = 2;

int dispatch(int argc, char **argv) {
  using namespace gridfold::tool;
  CLI::App app("Runs, plans and inspects array programs in gridfold's text format, and studies the launches "
               "of any CUDA kernel.",
               "gridfold");
  app.set_version_flag("--version", std::string("gridfold ") + gridfold::version());
  app.require_subcommand(0, 1);
  for (const auto add : {add_run, add_plan, add_emit, add_occupancy, add_sweep, add_tune, add_score,
                         add_calibrate, add_devices, add_cache})
    add(app);
  // CLI11 would read a number with a leading zero as octal.
  for (CLI::App *command : app.get_subcommands(nullptr))
    for (CLI::Option *option : command->get_options())
      if (const std::string type = option->get_type_name();
          type.find("INT") != std::string::npos || type == "N")
        option->transform([](const std::string &number) {
          return number.find_first_not_of("0123456789") != std::string::npos || number.empty()
                     ? number
                     : number.substr(std::min(number.find_first_not_of('0'), number.size() - 1));
        });
  app.footer("Examples:\n  gridfold run drawdown.gf --input 'prices=[100, 120, 90]'\n  gridfold plan "
             "drawdown.gf --device h100 --size n=2^28\n"
             "  gridfold run --help\n\nThe exit status is 0, 1 for bad input or a launch that cannot fit, or "
             "2 for bad usage.");
  if (argc > 1 && argv[1][0] != '-' &&
      app.get_subcommands([&](CLI::App *command) { return command->get_name() == argv[1]; }).empty())
    throw UsageError(fmt::format("there is no command named '{}'", argv[1]));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? 0 : bad_usage;
  }
  if (!app.get_subcommands().empty())
    return 0;
  std::cerr << app.help();
  return bad_usage;
}

} // namespace

int main(int argc, char **argv) try {
  return dispatch(argc, argv);
} catch (const gridfold::tool::UsageError &error) {
  std::cerr << "gridfold: " << error.what() << "\nRun with --help for more information.\n";
  return bad_usage;
} catch (const std::bad_alloc &) {
  std::cerr << "gridfold: the host is out of memory\n";
  return bad_input;
} catch (const std::exception &error) {
  // An editor looks for "file:line:column" at the very start of a line.
  const bool is_located = std::string_view(error.what()).ends_with('^');
  std::cerr << fmt::format("{}{}\n", is_located ? "" : "gridfold: ", error.what());
  return bad_input;
}
