#include "codegen/cpu/compiler.h"

#include "codegen/cpu/jit/interface.h"
#include "support/digest.h"
#include "support/error.h"

#include <llvm/ADT/StringRef.h>

#include <dlfcn.h>

#include <filesystem>

namespace gridfold::codegen::cpu {
namespace {

#ifdef __x86_64__
constexpr bool is_x86 = true;
#else
constexpr bool is_x86 = false;
#endif

/// The module lies beside the file that holds this code.
const std::filesystem::path &module_path() {
  static const auto *const path = [] {
    Dl_info own{};
    dladdr(reinterpret_cast<const void *>(&module_path), &own);
    std::error_code ignored;
    return new std::filesystem::path(std::filesystem::canonical(own.dli_fname, ignored).parent_path() /
                                     GRIDFOLD_JIT_FILE);
  }();
  return *path;
}

/// The loader may know this file by a relative path, so that is resolved before the process can change its
/// folder.
[[gnu::constructor]] void find_module() { module_path(); }

const Jit &jit() {
  static const Jit *const loaded = [] {
    void *module = dlopen(module_path().c_str(), RTLD_NOW | RTLD_LOCAL);
    void *entry = module ? dlsym(module, "gridfold_jit") : nullptr;
    if (!entry)
      fail(ErrorKind::Compile,
           "load the cpu back end: {}; install gridfold whole, or ask for the interpreter", dlerror());
    return reinterpret_cast<decltype(&gridfold_jit)>(entry)();
  }();
  return *loaded;
}

template <class Work> auto with_jit(const Work &work) {
  const Jit &loaded = jit();
  try {
    return work(loaded);
  } catch (const std::runtime_error &error) {
    fail(ErrorKind::Compile, "compile for the cpu: {}", error.what());
  }
}

Processor describe_processor(std::string name, std::string features) {
  llvm::SmallVector<llvm::StringRef> list;
  llvm::StringRef(features).split(list, ',');
  const bool has_avx2 = llvm::is_contained(list, "+avx2") && llvm::is_contained(list, "+fma");
  const char variant = has_avx2 ? 'd' : 'b';
  // This marks a Xeon from Sapphire Rapids on. Microcode slows the gathers of older Xeons.
  const bool has_fast_gathers = llvm::is_contained(list, "+avx512fp16");
  return {std::move(name), std::move(features), has_avx2 ? 32 : 16, is_x86 ? variant : '\0',
          has_fast_gathers};
}

} // namespace

const Processor &host_processor(bool is_native) {
  static const auto *const both =
      new std::array{describe_processor(is_x86 ? "x86-64" : "generic", ""),
                     describe_processor(jit().host_name(), jit().host_features())};
  return (*both)[is_native ? 1 : 0];
}

std::string llvm_version() { return jit().version(); }

std::string key_of(const std::string &module, const Processor &processor) {
  return digest({jit().version(), jit().passes(), processor.name, processor.features, module});
}

std::string compile_object(const std::string &module, const Processor &processor) {
  return with_jit(
      [&](const Jit &llvm) { return llvm.compile(module, processor.name, processor.features, true); });
}

std::string compile_assembly(const std::string &module, const Processor &processor) {
  return with_jit(
      [&](const Jit &llvm) { return llvm.compile(module, processor.name, processor.features, false); });
}

std::shared_ptr<const Steps> load_steps(const std::string &object, const Processor &processor,
                                        const std::string &kernel) {
  // Each brings the libraries that it needs itself.
  const char *library = processor.maths_variant != 0 ? "libmvec.so.1" : "libm.so.6";
  return std::static_pointer_cast<const Steps>(
      with_jit([&](const Jit &llvm) { return llvm.load(object, library, kernel); }));
}

} // namespace gridfold::codegen::cpu
