#include "tests/support/laboratory.h"

#include "codegen/cuda/cubin.h"

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>

#include <elf.h>

#include <cstring>
#include <map>
#include <mutex>

namespace gridfold::test {
namespace {

constexpr std::string_view copy_mark = "// A copy for the emulator\n";

/// The little of CUDA that the tests' kernels use, and then an entry point that takes a word for each
/// parameter.
constexpr std::string_view host_kernel = R"(#include "platform.cuh"
namespace gridfold::device::of_own {{
struct Extent {{ unsigned x; }};
#define __global__
#define __launch_bounds__(threads)
#define __syncthreads sync_block
#define threadIdx Extent{{unsigned(thread_index())}}
#define blockIdx Extent{{unsigned(block_index())}}
#define blockDim Extent{{unsigned(block_size())}}
#define gridDim Extent{{unsigned(grid_size())}}
template <class T> void atomicAdd(T *address, T value) {{ atomically(address) += value; }}
{}
struct Args {{ u64 words[{}]; }};
template <class... A> struct Call {{
  Call(void (*kernel)(A...), A... values) {{ kernel(values...); }}
}};
template <class... A> void call(void (*kernel)(A...), const u64 *word) {{ Call<A...>{{kernel, *(A *)word++...}}; }}
}}
static void own(const gridfold::device::of_own::Args &args) {{
  gridfold::device::of_own::call(gridfold::device::of_own::{}, args.words);
}}
)";

/// How many parameters each loaded function of a user's has.
struct OwnFunctions {
  std::mutex mutex;
  std::map<CUfunction, std::size_t> parameters;
};

OwnFunctions &own_functions() {
  static auto *const instance = new OwnFunctions();
  return *instance;
}

std::string_view whole_cubin(const void *image) {
  Elf64_Ehdr header{};
  std::memcpy(&header, image, sizeof header);
  return {static_cast<const char *>(image), std::max(header.e_shoff + (header.e_shnum * sizeof(Elf64_Shdr)),
                                                     header.e_phoff + (header.e_phnum * sizeof(Elf64_Phdr)))};
}

CUresult load_any_module(CUmodule *module, const void *image) {
  std::string text = static_cast<const char *>(image);
  std::size_t parameters = 0;
  if (codegen::is_cubin(text)) {
    const std::string_view cubin = whole_cubin(image);
    const codegen::CubinKernel kernel = codegen::read_cubin(cubin, "image").at(0);
    const std::string_view copy = cubin.substr(cubin.find(copy_mark));
    const std::string source =
        llvm::Regex(R"(extern __shared__ ([a-z]+) ([a-z]+)\[\];)")
            .sub(R"(\1 *\2 = (\1 *)shared_memory();)", copy.substr(0, copy.find('\0')));
    const Resources &used = kernel.attributes.resources;
    parameters = kernel.parameter_bytes.size();
    text = fmt::format(
        "{} {} {} {} 1 {}", used.registers, used.static_smem, used.local_bytes, used.barriers,
        emulator::build_for_host({"own", fmt::format(host_kernel, source, parameters, kernel.symbol)}, {}));
  }
  const CUresult result = emulator::driver().cuModuleLoadData(module, text.c_str());
  CUfunction function = nullptr;
  if (result == CUDA_SUCCESS &&
      emulator::driver().cuModuleGetFunction(&function, *module, "") == CUDA_SUCCESS) {
    const std::scoped_lock lock(own_functions().mutex);
    own_functions().parameters[function] = parameters;
  }
  return result;
}

CUresult launch_any_kernel(CUfunction function, unsigned grid, unsigned, unsigned, unsigned block, unsigned,
                           unsigned, unsigned shared_bytes, CUstream stream, void **parameters, void **) {
  std::vector<std::uint64_t> words;
  {
    const std::scoped_lock lock(own_functions().mutex);
    for (std::size_t i = 0; i < own_functions().parameters.at(function); ++i)
      words.push_back(*static_cast<const std::uint64_t *>(parameters[i]));
  }
  void *packed = words.empty() ? parameters[0] : words.data();
  return emulator::driver().cuLaunchKernel(function, grid, 1, 1, block, 1, 1, shared_bytes, stream, &packed,
                                           nullptr);
}

} // namespace

Device small_emulator(const emulator::Mutation &mutation) {
  static const runtime::Driver table = [] {
    runtime::Driver changed = emulator::driver();
    changed.cuDeviceGetAttribute = [](int *out, CUdevice_attribute attribute, CUdevice device) {
      *out = 16;
      return attribute == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE
                 ? CUDA_SUCCESS
                 : emulator::driver().cuDeviceGetAttribute(out, attribute, device);
    };
    changed.cuModuleLoadData = load_any_module;
    changed.cuLaunchKernel = launch_any_kernel;
    return changed;
  }();
  return emulator::open(mutation, table);
}

std::string emulable(const std::string &source) {
  return fmt::format(R"cuda({1}
#define QUOTED(text) #text
#define DEFINED(name) "#define " #name " " QUOTED(name) "\n"
__device__ char copy[] = R"({0})" DEFINED(ITEMS) DEFINED(ADDERS) DEFINED(BLOCK) R"copy({1})copy";
)cuda",
                     copy_mark, source);
}

} // namespace gridfold::test
