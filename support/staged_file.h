// All inline, since the command uses it too, and the library does not export it.
#pragma once

#include <fmt/format.h>

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <random>
#include <system_error>

namespace gridfold {

/// Throws `errno` as a std::system_error unless a system call succeeded.
inline void check_call(bool succeeded) {
  if (!succeeded)
    throw std::system_error(errno, std::generic_category());
}

/// A file that takes its place whole or not at all. It has no name while it is written, so a process that
/// dies leaves nothing, and needs no signal handler for that. It takes a temporary name for the instant of
/// replacing an older file, and from the start on a file system with no unnamed files, such as NFS.
class StagedFile {
public:
  /// The temporary name begins with `stem`, and is in the target's folder.
  StagedFile(const std::filesystem::path &target, std::string_view stem, mode_t mode = 0666)
      : target_(target),
        temporary_(target.parent_path() / fmt::format("{}.{:x}.tmp", stem, std::random_device()())) {
    // Only its link in /proc can give such a file a name.
    if (access("/proc/self/fd", X_OK) == 0)
      descriptor_ = open(target.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    is_named_ = descriptor_ < 0;
    if (is_named_)
      descriptor_ = open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    check_call(descriptor_ >= 0);
  }

  StagedFile(const StagedFile &) = delete;
  StagedFile &operator=(const StagedFile &) = delete;

  ~StagedFile() {
    close(descriptor_);
    if (is_named_)
      unlink(temporary_.c_str());
  }

  int descriptor() const { return descriptor_; }
  bool is_named() const { return is_named_; }

  /// It takes that name now, if it has none.
  const std::filesystem::path &temporary_name() {
    check_call(is_named_ || link_as(temporary_));
    is_named_ = true;
    return temporary_;
  }

  void publish() {
    if (!is_named_) {
      if (link_as(target_))
        return;
      check_call(errno == EEXIST);
    }
    check_call(std::rename(temporary_name().c_str(), target_.c_str()) == 0);
    is_named_ = false;
  }

private:
  bool link_as(const std::filesystem::path &name) const {
    return linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", descriptor_).c_str(), AT_FDCWD, name.c_str(),
                  AT_SYMLINK_FOLLOW) == 0;
  }

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  bool is_named_ = false;
};

} // namespace gridfold
