#include "tools/files.h"

#include "tools/common.h"
#include "tools/input_file.h"

#include <linux/magic.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <charconv>
#include <utility>

namespace gridfold::tool {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view temporary_stem = ".gridfold";

using Status = std::optional<struct stat>;

Status status_of(const fs::path &path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? Status(status) : std::nullopt;
}

Status status_of(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 ? Status(status) : std::nullopt;
}

/// A terminal or /dev/null stores nothing, so any number of things may share it.
bool is_same_file(const Status &a, const Status &b) {
  return a && b && a->st_dev == b->st_dev && a->st_ino == b->st_ino && !S_ISCHR(a->st_mode);
}

/// The links in such a folder stand for open files. What they read as is only a description.
bool lists_descriptors(const fs::path &folder) {
  struct statfs system{};
  return folder.filename() == "fd" && statfs(folder.c_str(), &system) == 0 &&
         system.f_type == PROC_SUPER_MAGIC;
}

std::optional<int> own_descriptor(const fs::path &link) {
  std::error_code ignored;
  const fs::path folder = link.parent_path();
  const std::string name = link.filename();
  int number = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), number);
  const bool is_own = folder == fs::canonical("/proc/self/fd", ignored) ||
                      folder == fs::canonical("/proc/thread-self/fd", ignored);
  return is_own && error == std::errc() && *end == '\0' ? std::optional(number) : std::nullopt;
}

void require(bool holds, std::errc otherwise) {
  if (!holds)
    throw std::system_error(std::make_error_code(otherwise));
}

/// Only root may give a file away, but its owner may keep it in a group of theirs.
void copy_permissions(const struct stat &old, int descriptor) {
  const bool keeps_owner = fchown(descriptor, old.st_uid, old.st_gid) == 0;
  [[maybe_unused]] const bool keeps_group = keeps_owner || fchown(descriptor, -1, old.st_gid) == 0;
  fchmod(descriptor, old.st_mode & (keeps_owner ? ALLPERMS : ACCESSPERMS));
}

} // namespace

Destination::Destination(const std::string &name) try : path(fs::absolute(name)) {
  // This finds a cycle of links, and one that the kernel forbids following.
  const Status status = status_of(path);
  check_call(status || errno == ENOENT);
  is_stream = status && !S_ISREG(status->st_mode);
  while (true) {
    path = fs::canonical(path.parent_path()) / path.filename();
    if (lists_descriptors(path.parent_path())) {
      descriptor = own_descriptor(path);
      is_stream = true;
      break;
    }
    if (!fs::is_symlink(path))
      break;
    path = path.parent_path() / fs::read_symlink(path);
  }
} catch (const std::system_error &error) {
  refuse("cannot write {}: {}", name, error.code().message());
}

bool has_content(const std::string &path) {
  const Status status = status_of(path);
  return status && status->st_size > 0 && !Destination(path).is_stream;
}

void check_page(const std::string &path) {
  if (path.ends_with(".json") || (has_content(path) && InputFile(path).start().starts_with('{')))
    throw UsageError(fmt::format("--html writes a page, which would replace the JSON of {}", path));
}

void check_outputs(const std::vector<std::string> &outputs, const std::vector<std::string> &inputs) {
  std::vector<fs::path> earlier;
  for (const std::string &output : outputs) {
    if (output.empty())
      continue;
    const Destination destination(output);
    const Status status = status_of(output);
    // What is read from a pipe is gone already, so writing to it loses nothing.
    const bool stores = status && (S_ISREG(status->st_mode) || S_ISBLK(status->st_mode));
    for (const std::string &input : inputs)
      if (stores && is_same_file(status, status_of(input)))
        throw UsageError(fmt::format("writing {} would replace {}, which this command reads", output, input));
    for (const fs::path &other : earlier)
      if (status ? is_same_file(status, status_of(other)) : destination.path == other)
        throw UsageError(fmt::format("two outputs would both be written to {}", output));
    for (const int printed : {STDOUT_FILENO, STDERR_FILENO})
      if (!destination.is_stream && is_same_file(status, status_of(printed)))
        throw UsageError(
            fmt::format("writing {} would replace the file that this command prints to; to add to "
                        "it, write to /dev/fd/{}",
                        output, printed));
    earlier.push_back(destination.path);
  }
}

template <class Action> void OutputFile::attempt(const Action &action) const {
  try {
    action();
  } catch (const std::system_error &error) {
    refuse("cannot write {}: {}", path_, error.code().message());
  }
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)), destination_(path_) {
  attempt([&] { check_writable(); });
}

OutputFile::~OutputFile() {
  if (stream_ >= 0)
    close(stream_);
}

// This leaves a FIFO unopened, since its reader would take the close for the end.
void OutputFile::check_writable() const {
  if (const std::optional<int> descriptor = destination_.descriptor) {
    // One that closes on exec was not inherited: it is a library's own.
    require(fcntl(*descriptor, F_GETFD) == 0 && (fcntl(*descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY,
            std::errc::bad_file_descriptor);
    return;
  }
  require(!fs::is_directory(destination_.path), std::errc::is_a_directory);
  check_call(access(destination_.path.c_str(), W_OK) == 0 || (errno == ENOENT && !is_stream()));
  if (!is_stream()) {
    const DeferredInterrupts interrupts;
    const StagedFile trial(destination_.path, temporary_stem);
  }
}

void OutputFile::defer_interrupts() {
  if (!interrupts_)
    interrupts_.emplace();
}

int OutputFile::open_once() {
  require(!DeferredInterrupts::is_pending(), std::errc::interrupted);
  if (is_stream()) {
    // A duplicate shares its offset with the shell's other commands. Another process's file can only be
    // opened anew.
    if (stream_ < 0)
      stream_ = destination_.descriptor ? fcntl(*destination_.descriptor, F_DUPFD_CLOEXEC, 0)
                                        : open(destination_.path.c_str(),
                                               O_WRONLY | O_CLOEXEC | O_NOCTTY |
                                                   (fs::is_regular_file(destination_.path) ? O_APPEND : 0));
    check_call(stream_ >= 0);
    return stream_;
  }
  if (!staged_) {
    const Status old = status_of(destination_.path);
    defer_interrupts();
    staged_.emplace(destination_.path, temporary_stem, old ? 0600 : 0666);
    if (old)
      copy_permissions(*old, staged_->descriptor());
  }
  return staged_->descriptor();
}

void OutputFile::write(std::string_view bytes) {
  // An interrupt waits for no more than one piece.
  constexpr std::size_t piece = 1 << 22;
  attempt([&] {
    while (!bytes.empty()) {
      const int descriptor = open_once();
      const ssize_t written = ::write(descriptor, bytes.data(), std::min(bytes.size(), piece));
      check_call(written >= 0 || errno == EINTR || errno == EAGAIN);
      if (written >= 0)
        bytes.remove_prefix(written);
      else if (pollfd room{descriptor, POLLOUT, 0}; errno == EAGAIN)
        poll(&room, 1, -1);
    }
  });
}

int OutputFile::descriptor() {
  attempt([&] { open_once(); });
  // It may be open for hours, and with no name there is nothing to clean up.
  if (!staged_->is_named())
    interrupts_.reset();
  return staged_->descriptor();
}

std::string OutputFile::temporary_name() {
  std::string name;
  descriptor();
  defer_interrupts();
  attempt([&] { name = staged_->temporary_name(); });
  return name;
}

void OutputFile::commit() {
  attempt([&] {
    // A file that is fully written goes in place even under an interrupt, so that it agrees with its fellows.
    const int descriptor = staged_ ? staged_->descriptor() : open_once();
    if (staged_) {
      defer_interrupts();
      check_call(fsync(descriptor) == 0);
      staged_->publish();
      return;
    }
    // Under mpirun, standard output is a terminal, wherever it leads.
    if (destination_.descriptor == STDOUT_FILENO ||
        is_same_file(status_of(descriptor), status_of(STDOUT_FILENO)))
      dup2(STDERR_FILENO, STDOUT_FILENO);
    check_call(close(std::exchange(stream_, -1)) == 0);
  });
}

void write_file(const std::string &path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

} // namespace gridfold::tool
