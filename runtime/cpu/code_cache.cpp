#include "runtime/cpu/code_cache.h"

#include "codegen/cpu/compiler.h"
#include "runtime/cache/disk_cache.h"
#include "support/log.h"
#include "support/memo.h"

#include <fmt/core.h>

#include <chrono>

namespace gridfold::runtime::cpu {

std::shared_ptr<const codegen::cpu::Steps> cached_steps(const std::string &kernel, const std::string &module,
                                                        const codegen::cpu::Processor &processor) {
  // Never destroyed, so that a static object's destructor may still run a program.
  static auto *const loaded = new Memo<std::pair<std::string, std::string>, const codegen::cpu::Steps>(512);
  return loaded->get({processor.name + processor.features, module}, [&] {
    const auto start = std::chrono::steady_clock::now();
    const DiskCache disk = DiskCache::from_environment();
    const std::string key = codegen::cpu::key_of(module, processor);
    std::optional<codegen::Binary> object = disk.load(key);
    const bool was_cached = object.has_value();
    if (!was_cached) {
      object = {codegen::cpu::compile_object(module, processor), false, {}};
      disk.store(key, *object);
    }
    std::shared_ptr<const codegen::cpu::Steps> steps =
        codegen::cpu::load_steps(object->image, processor, kernel);
    log_line(Topic::Compile, [&] {
      const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
      return fmt::format("{} for {}: {} in {:.1f} ms", kernel, processor.name,
                         was_cached ? "read from the disk cache" : "compiled by LLVM", time.count());
    });
    return steps;
  });
}

} // namespace gridfold::runtime::cpu
