#include "runtime/kernel_cache.h"

#include "support/memo.h"

namespace gridfold::runtime {

std::shared_ptr<const codegen::Binary> cached_binary(const codegen::CompileRequest &request) {
  // Never destroyed, so that a static object's destructor may still run a program.
  static auto *const binaries = new Memo<codegen::CompileRequest, const codegen::Binary>(1024);
  return binaries->get(request,
                       [&] { return std::make_shared<const codegen::Binary>(codegen::compile(request)); });
}

} // namespace gridfold::runtime
