#include "tests/fuzz/readers.h"

#include <cstdint>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size) {
  gridfold::fuzz::GRIDFOLD_READER({reinterpret_cast<const char *>(data), size});
  return 0;
}
