#include "tests/files/files.h"
#include "tests/support/arrays.h"
#include "tests/support/targets.h"
#include "tools/json_array.h"

#include <gridfold/ir/parse.h>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

namespace gridfold::test {
namespace {

std::vector<std::filesystem::path> program_files() {
  std::vector<std::filesystem::path> files;
  for (const auto &entry : std::filesystem::directory_iterator(GRIDFOLD_SOURCE_DIR "/tests/programs"))
    if (entry.path().extension() == ".gf")
      files.push_back(entry.path());
  REQUIRE(!files.empty());
  return files;
}

/// The position and the value of the port that "NAME = JSON" names.
std::pair<std::size_t, Array> assignment(const std::vector<Port> &ports, llvm::StringRef text) {
  const auto parts = text.split(" = ");
  const auto port = llvm::find_if(ports, [&](const Port &each) { return each.name == parts.first; });
  REQUIRE(port != ports.end());
  return {port - ports.begin(), tool::read_json_array(parts.second, port->type, port->rank)};
}

void check_comments(const std::string &text, const Options &options) {
  const Executable executable(parse(text), options);
  const Program &program = executable.program();
  std::vector<Array> inputs(program.inputs().size(), Array::zeros(Primitive::Bool, {}));
  int checks = 0;
  for (llvm::StringRef line, rest = text; !rest.empty();) {
    std::tie(line, rest) = rest.split('\n');
    CAPTURE(line.str());
    if (line.consume_front("# given ")) {
      const auto [position, value] = assignment(program.inputs(), line);
      inputs[position] = value;
    } else if (line.consume_front("# expect ")) {
      const auto [position, value] = assignment(program.outputs(), line);
      check_same({executable.run(inputs).outputs()[position]}, {value});
      ++checks;
    } else if (line.consume_front("# error ")) {
      CHECK(message_of([&] { executable.run(inputs).wait(); }).find(line) != std::string::npos);
    } else if (line.consume_front("# kernels ")) {
      CHECK(executable.emit(Stage::Fused, {}).find("\n# " + line.str() + " kernel") != std::string::npos);
      ++checks;
    }
  }
  CHECK(checks >= 2);
}

std::string replaced(llvm::StringRef text, char from, llvm::StringRef to) {
  std::string result;
  for (const char c : text)
    result += c == from ? to.str() : std::string(1, c);
  return result;
}

} // namespace

BACKEND_TEST("each test program does what its comments say") {
  for (const std::filesystem::path &file : program_files()) {
    CAPTURE(file);
    check_comments(read_file(file), {.backend = Backend::Interpreter});
    check_comments(read_file(file), target.options());
  }
}

TEST_CASE("printing and parsing give the same program, before and after optimisation") {
  for (const std::filesystem::path &file : program_files()) {
    CAPTURE(file);
    const Program program = parse_file(file);
    CHECK(parse(program.str()).str() == program.str());
    const std::string fused = Executable(program, {.backend = Backend::Interpreter}).emit(Stage::Fused, {});
    CHECK(fused.starts_with(parse(fused).str()));
  }
}

TEST_CASE("how a file was saved changes nothing") {
  for (const std::filesystem::path &file : program_files()) {
    const std::string text = read_file(file);
    const std::string printed = parse(text).str();
    for (const std::string &variant :
         {"\xef\xbb\xbf" + text, replaced(text, '\n', "\r\n"), replaced(text, '\n', "\r"),
          replaced(text, ' ', "\t"), replaced(text, '\n', " # größer ≥ 北\n\n"),
          printed.substr(0, printed.size() - 1)}) {
      CAPTURE(variant);
      CHECK(parse(variant).str() == printed);
    }
  }
}

} // namespace gridfold::test
