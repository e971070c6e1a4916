// Writing files, so that nothing is lost.
#pragma once

#include "support/staged_file.h"
#include "tools/interrupts.h"

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gridfold::tool {

/// Where a path leads, with its links followed, even to a file that is not there yet.
struct Destination {
  explicit Destination(const std::string &name);

  std::filesystem::path path;
  /// One of this process's own, for a path such as /dev/stdout or /dev/fd/3.
  std::optional<int> descriptor;
  /// A descriptor, a pipe or a device: it is written to, and never replaced.
  bool is_stream = false;
};

/// Whether writing there would replace a file with something in it.
bool has_content(const std::string &path);

/// A page must not replace any of the JSON files, which may hold hours of measuring.
void check_page(const std::string &path);

/// It is bad usage to write to a file that the same command reads, or to write two things to one, under any
/// of its names. An empty path is none.
void check_outputs(const std::vector<std::string> &outputs, const std::vector<std::string> &inputs);

/// A file appears whole or not at all, and what was at its path stays until `commit`. A stream gets each
/// write at once.
class OutputFile {
public:
  /// Fails now if it cannot be written, before any work is spent on it.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile &) = delete;
  OutputFile &operator=(const OutputFile &) = delete;
  ~OutputFile();

  bool is_stream() const { return destination_.is_stream; }

  void write(std::string_view bytes);
  // For a file that is written out of order. Neither is for a stream.
  int descriptor();
  /// By which other machines can open it until `commit`.
  std::string temporary_name();
  /// If this was standard output, what the command prints afterwards goes to standard error.
  void commit();

private:
  void check_writable() const;
  void defer_interrupts();
  int open_once();
  template <class Action> void attempt(const Action &action) const;

  std::string path_;
  Destination destination_;
  /// It outlives the staged file, whose temporary name must be gone before a signal acts.
  std::optional<DeferredInterrupts> interrupts_;
  std::optional<StagedFile> staged_;
  int stream_ = -1;
};

/// Writes one through an OutputFile.
void write_file(const std::string &path, std::string_view bytes);

} // namespace gridfold::tool
