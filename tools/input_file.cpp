#include "tools/input_file.h"

#include "tools/common.h"

#include <sys/stat.h>

#include <algorithm>
#include <system_error>
#include <utility>

namespace gridfold::tool {
namespace {

constexpr std::size_t input_piece = 1 << 20;

} // namespace

InputFile::InputFile(std::string path) : path_(std::move(path)), file_(std::fopen(path_.c_str(), "rbe")) {
  read_piece();
  struct stat status{};
  is_plain_ = fstat(fileno(file_.get()), &status) == 0 && S_ISREG(status.st_mode);
  known_size_ = is_plain_ ? status.st_size : 0;
}

void InputFile::read_piece() {
  if (file_) {
    const std::size_t size = bytes_.size();
    bytes_.resize(size + input_piece);
    bytes_.resize(size + std::fread(&bytes_[size], 1, input_piece, file_.get()));
  }
  if (!file_ || std::ferror(file_.get()))
    refuse("cannot read {}: {}", path_, std::generic_category().message(errno));
}

std::string InputFile::take(std::size_t most) {
  for (;; read_piece()) {
    if (std::max(known_size_, bytes_.size()) > most)
      refuse("such a file may have at most {} bytes", most);
    if (std::feof(file_.get()))
      return std::move(bytes_);
    bytes_.reserve(known_size_ + input_piece);
  }
}

} // namespace gridfold::tool
