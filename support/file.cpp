#include "support/file.h"

#include "support/error.h"

#include <llvm/Support/MemoryBuffer.h>

namespace gridfold {

std::string read_whole_file(const std::string &path) {
  const auto buffer = llvm::MemoryBuffer::getFileAsStream(path);
  if (!buffer)
    fail(ErrorKind::InvalidArgument, "read {}: {}", path, buffer.getError().message());
  return (*buffer)->getBuffer().str();
}

} // namespace gridfold
