#include "codegen/cuda/nvrtc.h"

#include "codegen/cuda/cubin.h"
#include "codegen/cuda/headers.h"
#include "codegen/cuda/nvrtc_library.h"
#include "support/error.h"
#include "support/log.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>

#include <filesystem>
#include <optional>

namespace gridfold::codegen {
namespace {

void check(nvrtcResult result, std::string_view call) {
  if (result != NVRTC_SUCCESS)
    fail(ErrorKind::Compile, "compile: {} failed with {}", call, nvrtc().nvrtcGetErrorString(result));
}

std::string spell_version(std::pair<int, int> version) {
  return fmt::format("NVRTC {}.{}", version.first, version.second);
}

struct Target {
  int architecture;
  bool is_cubin;
};

/// A driver rejects PTX from a newer compiler, so PTX is only for a GPU that NVRTC does not know.
Target target_for(const Nvrtc &compiler, int architecture) {
  const std::vector<int> &known = compiler.architectures;
  const auto above = llvm::upper_bound(known, architecture);
  if (above == known.begin())
    fail(ErrorKind::Compile,
         "compile: with {}, gridfold targets sm_{} and later, and this GPU is sm_{}; use a newer GPU, or the "
         "interpreter",
         compiler_version(), known.front(), architecture);
  return {*std::prev(above), *std::prev(above) == architecture};
}

class NvrtcProgram {
public:
  explicit NvrtcProgram(const CompileRequest &request)
      : NvrtcProgram(request.source, request.name + ".cu", embedded_headers()) {}

  NvrtcProgram(const std::string &source, const std::string &file_name,
               std::span<const EmbeddedFile> headers) {
    std::vector<const char *> names;
    std::vector<const char *> texts;
    for (const EmbeddedFile &header : headers) {
      names.push_back(header.name);
      texts.push_back(header.text);
    }
    check(nvrtc().nvrtcCreateProgram(&program_, source.c_str(), file_name.c_str(),
                                     static_cast<int>(names.size()), texts.data(), names.data()),
          "nvrtcCreateProgram");
  }
  NvrtcProgram(const NvrtcProgram &) = delete;
  NvrtcProgram &operator=(const NvrtcProgram &) = delete;
  ~NvrtcProgram() { find_nvrtc()->nvrtcDestroyProgram(&program_); }

  nvrtcProgram handle() const { return program_; }

  /// Returns the log.
  std::string compile(const std::string &name, const std::vector<std::string> &options) {
    std::vector<const char *> arguments;
    llvm::transform(options, std::back_inserter(arguments),
                    [](const std::string &option) { return option.c_str(); });
    const nvrtcResult result =
        nvrtc().nvrtcCompileProgram(program_, static_cast<int>(arguments.size()), arguments.data());
    std::string log = fetch(nvrtc().nvrtcGetProgramLogSize, nvrtc().nvrtcGetProgramLog);
    if (result != NVRTC_SUCCESS)
      fail(ErrorKind::Compile, "compile {}: {}\n{}", name, nvrtc().nvrtcGetErrorString(result), log.c_str());
    return log;
  }

  std::string fetch(nvrtcResult (*get_size)(nvrtcProgram, std::size_t *),
                    nvrtcResult (*get)(nvrtcProgram, char *)) const {
    std::size_t size = 0;
    check(get_size(program_, &size), "reading a result's size");
    std::string bytes(size, '\0');
    check(get(program_, bytes.data()), "reading a result");
    return bytes;
  }

private:
  nvrtcProgram program_ = nullptr;
};

/// The number just before the first `unit`, as in "32 registers".
std::optional<std::size_t> number_before(llvm::StringRef text, llvm::StringRef unit) {
  const std::size_t end = text.find(unit);
  if (end == llvm::StringRef::npos)
    return std::nullopt;
  const llvm::StringRef before = text.take_front(end);
  std::size_t number = 0;
  if (before.drop_front(before.find_last_not_of("0123456789") + 1).getAsInteger(10, number))
    return std::nullopt;
  return number;
}

void require_machine_code(int architecture) {
  if (!target_for(nvrtc(), architecture).is_cubin)
    fail(ErrorKind::Unsupported, "compile: {} cannot make machine code for sm_{}", compiler_version(),
         architecture);
}

} // namespace

std::vector<std::filesystem::path> toolkit_folders(std::string_view kind) {
  if (!find_nvrtc())
    return {};
  const std::filesystem::path root = find_nvrtc()->folder / "..";
  // The second is for a toolkit that keeps its libraries in targets/PLATFORM/lib.
  std::vector<std::filesystem::path> folders{root / kind, root / "../.." / kind};
  // CUDA 12's wheels have a folder each.
  for (const char *wheel : {"cuda_runtime", "cuda_nvcc", "cuda_cccl"})
    folders.push_back(root / ".." / wheel / kind);
  std::erase_if(folders, [](const std::filesystem::path &folder) {
    std::error_code ignored;
    return !std::filesystem::is_directory(folder, ignored);
  });
  return folders;
}

std::string compiler_version() {
  return find_nvrtc() ? spell_version(find_nvrtc()->version) : "NVRTC (from the cache)";
}

std::vector<std::string> accepted_compilers() {
  if (find_nvrtc())
    return {compiler_version()};
  // The driver was checked against the toolkit's major version, and loads cubins from earlier ones too.
  constexpr int last_minor = 19;
  std::vector<std::string> versions;
  for (int major = toolkit_major(); major >= oldest_nvrtc_major; --major)
    for (int minor = last_minor; minor >= 0; --minor)
      versions.push_back(spell_version({major, minor}));
  return versions;
}

std::vector<std::string> language_options(bool fast_math) {
  std::vector<std::string> options{"-std=c++20", "-default-device", "-fmad=false"};
  if (fast_math)
    options.emplace_back("-DGF_FAST_MATH");
  return options;
}

std::vector<std::string> compiler_options(int architecture, bool fast_math) {
  const Target target = find_nvrtc() ? target_for(*find_nvrtc(), architecture) : Target{architecture, true};
  std::vector<std::string> options = language_options(fast_math);
  options.insert(options.begin(),
                 fmt::format("-arch={}_{}", target.is_cubin ? "sm" : "compute", target.architecture));
  return options;
}

Resources parse_resources(std::string_view log, std::string_view name) {
  // The entry point's report is this heading and two lines. Functions that it calls have their own.
  const std::size_t start = log.find(fmt::format("Function properties for {}\n", name));
  llvm::StringRef report = start == std::string_view::npos ? "" : log.substr(start);
  report = report.take_front(report.find('\n', report.find(" registers")));
  const std::optional<std::size_t> registers = number_before(report, " registers");
  if (!registers)
    fail(ErrorKind::Compile, "compile {}: the compiler's log does not give the kernel's registers:\n{}", name,
         log);
  return {.registers = static_cast<int>(*registers),
          .static_smem = number_before(report, " bytes smem").value_or(0),
          .local_bytes = number_before(report, " bytes stack frame").value_or(0),
          .barriers = static_cast<int>(number_before(report, " barriers").value_or(0))};
}

std::string compile_module(const CompileRequest &request, bool as_cubin) {
  if (as_cubin)
    require_machine_code(request.architecture);
  NvrtcProgram program(request);
  program.compile(request.name, compiler_options(request.architecture, request.fast_math));
  std::string image = as_cubin ? program.fetch(nvrtc().nvrtcGetCUBINSize, nvrtc().nvrtcGetCUBIN)
                               : program.fetch(nvrtc().nvrtcGetPTXSize, nvrtc().nvrtcGetPTX);
  if (!as_cubin && image.ends_with('\0'))
    image.pop_back();
  return image;
}

ForeignModule compile_foreign(const std::string &source, const std::string &path,
                              const std::vector<std::string> &options, int architecture,
                              const std::string &instance) {
  require_machine_code(architecture);
  std::vector<std::string> all = options;
  const auto names_target = [](const std::string &option) {
    return option.starts_with("-arch") || option.starts_with("--gpu-architecture");
  };
  if (llvm::none_of(options, names_target))
    all.push_back(fmt::format("-arch=sm_{}", architecture));
  // This lets a host function that nothing calls through, as long as it parses.
  all.emplace_back("-default-device");
  all.push_back("-I" + std::filesystem::absolute(path).parent_path().native());
  for (const std::filesystem::path &folder : toolkit_folders("include"))
    all.insert(all.end(), {"-I" + folder.native(), "-I" + (folder / "cccl").native()});

  NvrtcProgram program(source, path, {});
  if (!instance.empty())
    check(nvrtc().nvrtcAddNameExpression(program.handle(), instance.c_str()), "nvrtcAddNameExpression");
  try {
    program.compile(path, all);
  } catch (const Error &error) {
    fail(error.kind(),
         "{}NVRTC takes no host code or system header. For those, build it with `nvcc -cubin -arch=sm_{}`, "
         "and give the cubin.",
         error.what(), architecture);
  }
  const char *symbol = "";
  if (!instance.empty())
    check(nvrtc().nvrtcGetLoweredName(program.handle(), instance.c_str(), &symbol), "nvrtcGetLoweredName");
  ForeignModule module{program.fetch(nvrtc().nvrtcGetCUBINSize, nvrtc().nvrtcGetCUBIN), symbol};
  if (module.cubin.empty())
    fail(ErrorKind::InvalidArgument, "compile {}: these options give no machine code", path);
  return module;
}

// For a scan, about 60% of the time is the optimiser's and 25% the assembler's. So it follows the code that a
// kernel instantiates, and trimming the headers gains little.
Binary compile(const CompileRequest &request) {
  const ProfilerRange range("gridfold compile");
  std::vector<std::string> options = compiler_options(request.architecture, request.fast_math);
  options.emplace_back("--ptxas-options=-v");
  // This leaves out declarations that no skeleton uses.
  if (nvrtc().version >= std::pair(12, 4))
    options.emplace_back("-minimal");
  // NVRTC's own cache would answer without the log that the resources come from.
  if (nvrtc().version >= std::pair(12, 9))
    options.emplace_back("--no-cache");
  NvrtcProgram program(request);
  const std::string log = program.compile(request.name, options);
  if (!target_for(nvrtc(), request.architecture).is_cubin)
    return {program.fetch(nvrtc().nvrtcGetPTXSize, nvrtc().nvrtcGetPTX), false, {}};
  Binary binary{program.fetch(nvrtc().nvrtcGetCUBINSize, nvrtc().nvrtcGetCUBIN), true,
                parse_resources(log, request.name)};
  // Older versions leave the barriers out of the log.
  if (log.find(" barriers") == std::string::npos)
    for (const CubinKernel &kernel : read_cubin(binary.image, request.name))
      if (kernel.symbol == request.name)
        binary.resources.barriers = kernel.attributes.resources.barriers;
  return binary;
}

} // namespace gridfold::codegen
