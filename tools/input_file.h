#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace gridfold::tool {

/// A file or a pipe. Its start can be judged before the rest, which may be huge or endless, is read.
class InputFile {
public:
  explicit InputFile(std::string path);

  /// The first MiB.
  std::string_view start() const { return bytes_; }

  /// Whether it can be opened again, and read in any order.
  bool is_plain() const { return is_plain_; }

  /// Whether there is more than its start.
  bool is_long() const { return known_size_ > bytes_.size(); }

  /// Takes all of its bytes, and refuses more than `most`.
  std::string take(std::size_t most = SIZE_MAX);

private:
  struct Close {
    void operator()(std::FILE *file) const { std::fclose(file); }
  };

  void read_piece();

  std::string path_;
  std::unique_ptr<std::FILE, Close> file_;
  bool is_plain_ = false;
  std::size_t known_size_ = 0;
  std::string bytes_;
};

} // namespace gridfold::tool
