#include "codegen/foreign/assembler.h"

#include "codegen/cuda/nvrtc.h"
#include "support/error.h"
#include "support/file.h"

#include <llvm/Support/Program.h>

#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace gridfold::codegen {
namespace {

std::string find_ptxas(const std::string &file_name) {
  for (const std::filesystem::path &folder : toolkit_folders("bin"))
    if (auto beside = llvm::sys::findProgramByName("ptxas", {folder.native()}))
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

/// It is in no folder, so a process that is killed leaves nothing behind.
class UnnamedFile {
public:
  UnnamedFile() : descriptor_(memfd_create("gridfold", MFD_CLOEXEC)) {
    if (descriptor_ < 0)
      fail(ErrorKind::Compile, "assemble: cannot make a file for ptxas: {}",
           std::generic_category().message(errno));
  }
  UnnamedFile(const UnnamedFile &) = delete;
  UnnamedFile &operator=(const UnnamedFile &) = delete;
  ~UnnamedFile() { close(descriptor_); }

  std::string path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

private:
  int descriptor_;
};

} // namespace

std::string assemble_ptx(const std::string &ptx, const std::string &file_name, int architecture) {
  const std::string ptxas = find_ptxas(file_name);
  const UnnamedFile source;
  const UnnamedFile cubin;
  const UnnamedFile log;
  if (!(std::ofstream(source.path()) << ptx.c_str() << std::flush))
    fail(ErrorKind::Compile, "assemble {}: cannot write {}", file_name, source.path());

  // They are ptxas's standard streams.
  const std::string input = "/proc/self/fd/0";
  if (llvm::sys::ExecuteAndWait(
          ptxas, {ptxas, "-arch", target_for(ptx, architecture), input, "-o", "/proc/self/fd/1"}, {},
          {llvm::StringRef(source.path()), llvm::StringRef(cubin.path()), llvm::StringRef(log.path())}) == 0)
    return read_whole_file(cubin.path());
  std::string report = read_whole_file(log.path());
  for (std::size_t at = report.find(input); at != std::string::npos;
       at = report.find(input, at + file_name.size()))
    report.replace(at, input.size(), file_name);
  fail(ErrorKind::Compile, "assemble {}: ptxas refused it for sm_{}\n{}", file_name, architecture, report);
}

} // namespace gridfold::codegen
