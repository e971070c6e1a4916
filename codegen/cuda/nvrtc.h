#pragma once

#include <gridfold/analysis/occupancy.h>

#include <filesystem>
#include <string>
#include <vector>

namespace gridfold::codegen {

/// All that decides a kernel's machine code, besides the compiler and the embedded headers.
struct CompileRequest {
  /// The entry point.
  std::string name;
  std::string source;
  int architecture = 0;
  bool fast_math = false;

  auto operator<=>(const CompileRequest &) const = default;
};

struct Binary {
  /// A cubin, or PTX for a GPU that is newer than NVRTC.
  std::string image;
  /// False for PTX, whose resources only the driver can tell.
  bool is_cubin = true;
  Resources resources;
};

/// As in "NVRTC 13.0". Like the next three, it also answers on a machine with no NVRTC.
std::string compiler_version();

/// The versions whose cached kernels will do, best first: the machine's own, or with none, any that the
/// driver can load.
std::vector<std::string> accepted_compilers();

/// The options that affect the machine code, apart from the target.
std::vector<std::string> language_options(bool fast_math);

/// The same, after the target. Throws if NVRTC cannot target the architecture.
std::vector<std::string> compiler_options(int architecture, bool fast_math);

Binary compile(const CompileRequest &request);

/// Source with any number of entry points, as a cubin or as PTX text.
std::string compile_module(const CompileRequest &request, bool as_cubin);

struct ForeignModule {
  std::string cubin;
  /// The symbol of `instance`, if one was given.
  std::string symbol;
};

/// A user's own CUDA source, which may include files beside `path` and the toolkit's headers.
ForeignModule compile_foreign(const std::string &source, const std::string &path,
                              const std::vector<std::string> &options, int architecture,
                              const std::string &instance);

/// The "bin" or "include" folders of the toolkit that NVRTC belongs to.
std::vector<std::filesystem::path> toolkit_folders(std::string_view kind);

/// Reads an entry point's resources from the log of `ptxas -v`.
Resources parse_resources(std::string_view log, std::string_view name);

} // namespace gridfold::codegen
