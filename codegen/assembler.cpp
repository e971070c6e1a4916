#include "codegen/assembler.h"

#include "codegen/nvrtc.h"
#include "support/error.h"
#include "support/file.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>

#include <fstream>

namespace gridfold::codegen {
namespace {

std::string find_ptxas(const std::string &file_name) {
  const std::filesystem::path root = nvrtc_folder() / "..";
  // The second is for a toolkit that keeps its libraries in targets/PLATFORM/lib.
  if (auto beside =
          llvm::sys::findProgramByName("ptxas", {(root / "bin").native(), (root / "../../bin").native()}))
    return *beside;
  if (auto on_path = llvm::sys::findProgramByName("ptxas"))
    return *on_path;
  fail(ErrorKind::Unsupported,
       "assemble {}: this needs ptxas, from the CUDA toolkit or the nvidia-cuda-nvcc wheel; put it on the "
       "PATH, or "
       "give a cubin",
       file_name);
}

/// PTX for "sm_90a" needs that very target.
std::string target_for(const std::string &ptx, int architecture) {
  const std::string plain = fmt::format("sm_{}", architecture);
  return ptx.find(fmt::format(".target {}a", plain)) == std::string::npos ? plain : plain + "a";
}

} // namespace

std::string assemble_ptx(const std::string &ptx, const std::string &file_name, int architecture) {
  const std::string ptxas = find_ptxas(file_name);
  llvm::SmallString<128> made;
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("gridfold", made))
    fail(ErrorKind::Compile, "assemble {}: cannot make a temporary folder: {}", file_name, error.message());
  const std::string folder(made);
  const auto remove = llvm::make_scope_exit([&] {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  });
  const std::string input = folder + "/in.ptx";
  const std::string output = folder + "/out.cubin";
  const std::string log = folder + "/log";
  if (!(std::ofstream(input) << ptx.c_str() << std::flush))
    fail(ErrorKind::Compile, "assemble {}: cannot write {}", file_name, input);

  const llvm::StringRef to_log = log;
  if (llvm::sys::ExecuteAndWait(ptxas, {ptxas, "-arch", target_for(ptx, architecture), input, "-o", output},
                                {}, {llvm::StringRef(), to_log, to_log}) == 0)
    return read_whole_file(output);
  std::string report = read_whole_file(log);
  for (std::size_t at = report.find(input); at != std::string::npos;
       at = report.find(input, at + file_name.size()))
    report.replace(at, input.size(), file_name);
  fail(ErrorKind::Compile, "assemble {}: ptxas refused it for sm_{}\n{}", file_name, architecture, report);
}

} // namespace gridfold::codegen
