#include "support/file.h"

#include "support/error.h"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace gridfold {

std::string read_whole_file(const std::string &path, std::size_t max_bytes) {
  const auto close = [](std::FILE *file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  constexpr std::size_t piece = 1 << 16;
  std::string bytes;
  while (file && !std::feof(file.get()) && !std::ferror(file.get())) {
    const std::size_t size = bytes.size();
    bytes.resize(size + piece);
    bytes.resize(size + std::fread(&bytes[size], 1, piece, file.get()));
    if (bytes.size() > max_bytes)
      fail(ErrorKind::InvalidArgument, "read {}: such a file may have at most {} bytes", path, max_bytes);
  }
  if (!file || std::ferror(file.get()))
    fail(ErrorKind::InvalidArgument, "read {}: {}", path, std::generic_category().message(errno));
  return bytes;
}

} // namespace gridfold
