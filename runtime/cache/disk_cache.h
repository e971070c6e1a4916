#pragma once

#include "codegen/cuda/nvrtc.h"

#include <cstdint>
#include <filesystem>
#include <optional>

namespace gridfold::runtime {

/// Compiled kernels in a folder that any number of processes share without locks: an entry appears whole by a
/// rename, and carries a checksum. Reading and writing never throw; a failure only means compiling again.
class DiskCache {
public:
  /// An empty folder or a cap of 0 switches it off.
  DiskCache(std::filesystem::path folder, std::uint64_t max_bytes);
  static DiskCache from_environment();

  /// A digest of all that shapes the machine code: the source, the skeletons, the options with their
  /// architecture, and NVRTC's version.
  static std::string key_of(const codegen::CompileRequest &request,
                            const std::string &compiler = codegen::compiler_version());

  /// The entry may yet turn out to be damaged.
  bool holds(const std::string &key) const;
  std::optional<codegen::Binary> load(const std::string &key) const;
  /// Returns whether it was written. Now and then it also drops the entries that were used longest ago.
  bool store(const std::string &key, const codegen::Binary &binary) const;

  struct File {
    std::filesystem::path path;
    std::uint64_t bytes;
    std::filesystem::file_time_type used;
    /// False for one that is still being written, or whose writer died.
    bool is_entry;
  };
  /// The cache's own files. The folder may hold others.
  std::vector<File> files() const;

  const std::filesystem::path &folder() const { return folder_; }
  std::uint64_t max_bytes() const { return max_bytes_; }

private:
  std::filesystem::path path_of(const std::string &key) const;
  void prune() const;

  std::filesystem::path folder_;
  std::uint64_t max_bytes_;
};

} // namespace gridfold::runtime
