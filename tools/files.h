#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace gridfold::tool {

/// Reads to the end, so a pipe works too. Of a file that does not begin with `start`, which may be huge or
/// endless, it reads only a first piece.
std::string read_file(const std::string &path, std::string_view start = "");

/// Whether it is a plain file with something in it.
bool has_content(const std::string &path);

/// A page must not replace any of the JSON files, which may hold hours of measuring.
void check_page(const std::string &path);

/// It is bad usage to write over a file that the same command needs. An empty `output` is none.
void check_distinct(const std::string &output, const std::vector<std::string> &others);

/// A file that appears whole or not at all. What was at its path stays until `commit`.
class AtomicFile {
public:
  /// Fails now if the file cannot be written, before any work is spent on it.
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile &) = delete;
  AtomicFile &operator=(const AtomicFile &) = delete;
  ~AtomicFile();

  /// The path with its links followed.
  const std::filesystem::path &target() const { return target_; }

  void write(std::string_view bytes);
  void commit();

private:
  void ensure_open();
  void discard();
  void check(bool succeeded) const;

  std::string path_;
  std::filesystem::path target_;
  /// Empty until the first write, and for a pipe or a device, which cannot be replaced and so is written
  /// directly.
  std::string temporary_;
  int descriptor_ = -1;
};

/// Writes one through an AtomicFile.
void write_file(const std::string &path, std::string_view bytes);

} // namespace gridfold::tool
