#include "codegen/foreign/foreign.h"

#include "codegen/cuda/nvrtc.h"
#include "codegen/foreign/assembler.h"
#include "support/error.h"
#include "support/file.h"
#include "support/text.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Demangle/Demangle.h>

namespace gridfold::codegen {
namespace {

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

CubinKernel choose(const std::vector<CubinKernel> &kernels, const std::string &name,
                   const std::string &path) {
  if (kernels.empty())
    fail(ErrorKind::InvalidArgument,
         "{}: has no kernel; for a template, name an instance such as scale<float>", path);
  std::vector<CubinKernel> matches;
  for (const CubinKernel &kernel : kernels) {
    if (kernel.symbol == name)
      return kernel;
    if (name.empty() || without_spaces(plain_name(kernel.symbol)) == without_spaces(name))
      matches.push_back(kernel);
  }
  if (matches.size() == 1)
    return matches.front();
  const auto spell = [](const CubinKernel &kernel) {
    const std::string plain = plain_name(kernel.symbol);
    return plain == kernel.symbol ? plain : fmt::format("{} ({})", plain, kernel.symbol);
  };
  if (matches.empty())
    fail(ErrorKind::InvalidArgument, "{}: has no kernel named '{}'; it has {}", path, name,
         join(kernels, spell));
  fail(ErrorKind::InvalidArgument, "{}: name one of its kernels: {}", path, join(matches, spell));
}

} // namespace

std::string plain_name(const std::string &symbol) {
  llvm::ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(symbol.c_str()))
    return symbol;
  const std::unique_ptr<char, decltype(&std::free)> name(demangler.getFunctionName(nullptr, nullptr),
                                                         std::free);
  return name ? name.get() : symbol;
}

ForeignKernel build_foreign(const std::string &path, const std::string &name,
                            const std::vector<std::string> &options, int architecture) {
  std::string bytes = read_whole_file(path);
  if (constexpr std::string_view byte_order_mark = "\xef\xbb\xbf"; bytes.starts_with(byte_order_mark))
    bytes.erase(0, byte_order_mark.size());
  const bool is_built = is_cubin(bytes);
  const bool is_ptx =
      !is_built && (path.ends_with(".ptx") || bytes.find("\n.target sm_") != std::string::npos);
  if (!is_built && (path.ends_with(".cubin") || bytes.find('\0') < bytes.find_last_not_of('\0')))
    fail(ErrorKind::InvalidArgument, "{}: is not a cubin, nor PTX or CUDA source in UTF-8", path);
  if ((is_built || is_ptx) && !options.empty())
    fail(ErrorKind::InvalidArgument, "{}: is compiled already, so it takes no compiler options", path);

  std::string symbol = name;
  if (is_ptx) {
    bytes = assemble_ptx(bytes, path, architecture);
  } else if (!is_built) {
    // Only naming a template's instance makes the compiler emit it.
    const bool is_instance = name.find('<') != std::string::npos;
    ForeignModule module = compile_foreign(bytes, path, options, architecture, is_instance ? name : "");
    bytes = std::move(module.cubin);
    symbol = is_instance ? module.symbol : name;
  }
  CubinKernel kernel = choose(read_cubin(bytes, path), symbol, path);
  // Machine code runs on later GPUs of the same major version, unless it is specific to its own.
  const int built = kernel.attributes.binary_version;
  if (kernel.is_architecture_specific ? built != architecture
                                      : built / 10 != architecture / 10 || built > architecture)
    fail(ErrorKind::InvalidArgument, "{}: is for sm_{}{}, and does not run on sm_{}", path, built,
         kernel.is_architecture_specific ? "a" : "", architecture);
  return {std::move(bytes), std::move(kernel)};
}

} // namespace gridfold::codegen
