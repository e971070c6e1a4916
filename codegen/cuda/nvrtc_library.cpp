#include "codegen/cuda/nvrtc_library.h"

#include "support/error.h"
#include "support/log.h"

#include <cuda.h>

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <span>
#include <variant>

namespace gridfold::codegen {
namespace {

/// The skeletons need threads that are scheduled independently.
constexpr int oldest_architecture = 70;

/// Where the loader looks on this code's behalf. dlopen covers these by itself, unless a sanitizer or a
/// profiler wraps it: the loader then takes the wrapper for the caller, and ignores our run path.
std::vector<std::filesystem::path> own_search_path() {
  Dl_info info{};
  void *self = nullptr;
  Dl_serinfo sizes{};
  if (dladdr1(reinterpret_cast<void *>(&own_search_path), &info, &self, RTLD_DL_LINKMAP) == 0 ||
      dlinfo(self, RTLD_DI_SERINFOSIZE, &sizes) != 0)
    return {};
  // The list goes on past the end of its struct.
  std::vector<Dl_serinfo> list((sizes.dls_size / sizeof sizes) + 1, sizes);
  if (dlinfo(self, RTLD_DI_SERINFO, list.data()) != 0)
    return {};
  std::vector<std::filesystem::path> folders;
  for (const Dl_serpath &entry : std::span(&list.front().dls_serpath[0], sizes.dls_cnt))
    folders.emplace_back(entry.dls_name);
  return folders;
}

std::vector<std::filesystem::path> nvrtc_candidates() {
  if (const std::string named = environment("GRIDFOLD_NVRTC"); !named.empty())
    return {named};
  const std::string name = fmt::format("libnvrtc.so.{}", toolkit_major());
  std::vector<std::filesystem::path> files{name};
  for (const std::filesystem::path &folder : own_search_path())
    files.push_back(folder / name);
  for (const std::filesystem::path root :
       {environment("CUDA_HOME"), environment("CUDA_PATH"), std::string("/usr/local/cuda")})
    if (!root.empty())
      files.insert(files.end(), {root / "lib64" / name, root / "lib" / name});
  return files;
}

std::atomic<bool> &has_shut_down() {
  static std::atomic<bool> flag = false;
  return flag;
}

/// The table, or why there is none.
using LoadedNvrtc = std::variant<Nvrtc, std::string>;

LoadedNvrtc read_table(void *library, const std::filesystem::path &file) {
  Nvrtc table;
  bool is_whole = true;
#define GRIDFOLD_LOOK_UP(name)                                                                               \
  table.name = reinterpret_cast<decltype(table.name)>(dlsym(library, #name));                                \
  is_whole &= table.name != nullptr;
  GRIDFOLD_NVRTC_FUNCTIONS(GRIDFOLD_LOOK_UP)
#undef GRIDFOLD_LOOK_UP
  auto &[major, minor] = table.version;
  if (!is_whole || table.nvrtcVersion(&major, &minor) != NVRTC_SUCCESS || major < oldest_nvrtc_major)
    return fmt::format("{} is not NVRTC {}.0 or later", file.native(), oldest_nvrtc_major);

  int count = 0;
  table.nvrtcGetNumSupportedArchs(&count);
  table.architectures.resize(static_cast<std::size_t>(count));
  table.nvrtcGetSupportedArchs(table.architectures.data());
  std::erase_if(table.architectures, [](int architecture) { return architecture < oldest_architecture; });
  if (table.architectures.empty())
    return fmt::format("{} targets no architecture", file.native());

  // Static objects that are older than NVRTC are destroyed after its own, when compiling would crash.
  std::atexit([] { has_shut_down() = true; });
  if (Dl_info info{}; dladdr(reinterpret_cast<void *>(table.nvrtcVersion), &info) != 0)
    table.folder = std::filesystem::absolute(info.dli_fname).parent_path();
  // NVRTC opens its library of built-ins by name alone, and in NVIDIA's wheels nothing tells the loader where
  // that is. Loading it first makes the name resolve. If this fails, NVRTC's own search still runs.
  dlopen((table.folder / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor)).c_str(),
         RTLD_LAZY | RTLD_LOCAL);
  return table;
}

LoadedNvrtc load_nvrtc() {
  std::string first_reason;
  for (const std::filesystem::path &file : nvrtc_candidates()) {
    // Never closed: any thread may compile at any time.
    if (void *library = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL))
      return read_table(library, file);
    if (first_reason.empty())
      first_reason = dlerror();
  }
  return first_reason;
}

const LoadedNvrtc &loaded_nvrtc() {
  // Never destroyed, so that a static object's destructor may still run a program.
  static const auto *const loaded = new LoadedNvrtc(load_nvrtc());
  return *loaded;
}

} // namespace

int toolkit_major() { return CUDA_VERSION / 1000; }

const Nvrtc *find_nvrtc() { return std::get_if<Nvrtc>(&loaded_nvrtc()); }

std::string why_no_nvrtc() {
  return fmt::format("NVRTC cannot be loaded ({}). Install CUDA {}'s NVRTC where the loader finds it, or set "
                     "GRIDFOLD_NVRTC to the library's path",
                     std::get<std::string>(loaded_nvrtc()), toolkit_major());
}

const Nvrtc &nvrtc() {
  if (has_shut_down())
    fail(ErrorKind::Compile, "compile: NVRTC has shut down, because the process is exiting");
  if (!find_nvrtc())
    fail(ErrorKind::Compile, "compile: {}", why_no_nvrtc());
  return *find_nvrtc();
}

} // namespace gridfold::codegen
