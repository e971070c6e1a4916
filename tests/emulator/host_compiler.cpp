#include "tests/emulator/host_compiler.h"

#include "codegen/cuda/headers.h"
#include "support/digest.h"
#include "tests/files/files.h"

#include <fmt/core.h>
#include <llvm/Support/Program.h>

#include <map>
#include <stdexcept>

namespace gridfold::emulator {

namespace fs = std::filesystem;

std::string build_for_host(const codegen::CompileRequest &request, const Mutation &mutation) {
  std::map<std::string, std::string> files;
  for (const EmbeddedFile &header : codegen::embedded_headers())
    files[header.name] = header.text;
  for (const char *name : {"platform.cuh", "machine.h", "special_functions.cuh"})
    files[name] = test::read_file(fs::path(GRIDFOLD_SOURCE_DIR) / "tests/emulator" / name);
  files["kernel.cpp"] = "#include \"special_functions.cuh\"\n" + request.source +
                        fmt::format(R"(
extern "C" __attribute__((visibility("default")))
void gridfold_entry(gridfold::emulator::Machine *machine, const void *arguments) {{
  gridfold::device::machine = machine;
  using namespace gridfold::device::of_{0};
  {0}(*static_cast<const Args *>(arguments));
}}
extern "C" __attribute__((visibility("default")))
const unsigned long gridfold_parameter_bytes = sizeof(gridfold::device::of_{0}::Args);
)",
                                    request.name);
  if (!mutation.header.empty()) {
    std::string &text = files.at(mutation.header);
    text.replace(text.find(mutation.from), mutation.from.size(), mutation.to);
  }

  std::string all;
  for (const auto &[name, text] : files)
    all += text;
  const fs::path cache = fs::path(GRIDFOLD_BINARY_DIR) / "emulator-cache";
  const fs::path object = cache / (digest({all}) + ".so");
  if (fs::exists(object))
    return object;

  const test::TemporaryFolder folder(cache);
  for (const auto &[name, text] : files)
    test::write_file(folder / name, text);
  const std::string source = folder / "kernel.cpp";
  const std::string built = folder / "kernel.so";
  // The process already has the C and C++ libraries, and linking them would take a tenth of the time.
  if (llvm::sys::ExecuteAndWait(GRIDFOLD_CXX, {GRIDFOLD_CXX, "-std=c++20", "-O0", "-w", "-shared", "-fPIC",
                                               "-nodefaultlibs", "-fvisibility=hidden", "-ffp-contract=off",
                                               source, "-lgcc", "-o", built}) != 0)
    throw std::runtime_error("the host compiler refused this kernel:\n" + request.source);
  fs::rename(built, object);
  return object;
}

} // namespace gridfold::emulator
