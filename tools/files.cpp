#include "tools/files.h"

#include "tools/common.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <memory>
#include <random>
#include <utility>

namespace gridfold::tool {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

} // namespace

std::string read_file(const std::string &path, std::string_view start) {
  const auto close = [](std::FILE *file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"));
  constexpr std::size_t piece = 1 << 20;
  std::string bytes;
  while (file && !std::feof(file.get()) && !std::ferror(file.get())) {
    const std::size_t size = bytes.size();
    bytes.resize(size + piece);
    bytes.resize(size + std::fread(&bytes[size], 1, piece, file.get()));
    if (!bytes.starts_with(start))
      break;
    if (struct stat status{}; size == 0 && fstat(fileno(file.get()), &status) == 0)
      bytes.reserve(status.st_size + piece);
  }
  if (!file || std::ferror(file.get()))
    refuse("cannot read {}: {}", path, last_error());
  return bytes;
}

bool has_content(const std::string &path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && !std::filesystem::is_empty(path, ignored);
}

void check_page(const std::string &path) {
  if (path.ends_with(".json") || (has_content(path) && read_file(path, "{").starts_with('{')))
    throw UsageError(fmt::format("--html writes a page, which would replace the JSON of {}", path));
}

void check_distinct(const std::string &output, const std::vector<std::string> &others) {
  const auto resolved = [](const std::string &path) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  };
  for (const std::string &other : others)
    if (!output.empty() && !resolved(output).empty() && resolved(output) == resolved(other))
      throw UsageError(fmt::format("writing {} would replace a file that this command needs", output));
}

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)), target_(path_) {
  struct stat old{};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    check(descriptor_ >= 0);
    return;
  }
  check(!exists || access(path_.c_str(), W_OK) == 0);
  std::error_code error;
  target_ = std::filesystem::weakly_canonical(std::filesystem::absolute(path_, error), error);
  if (error)
    refuse("cannot write {}: {}", path_, error.message());
  // This is only a trial. The work before the first write may be long, and a signal then must leave nothing
  // behind.
  ensure_open();
  discard();
}

AtomicFile::~AtomicFile() { discard(); }

void AtomicFile::ensure_open() {
  if (descriptor_ >= 0)
    return;
  std::string name = target_.parent_path() / fmt::format(".gridfold-{:x}.tmp", std::random_device()());
  descriptor_ = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  check(descriptor_ >= 0);
  temporary_ = std::move(name);
  if (struct stat old{}; stat(target_.c_str(), &old) == 0)
    fchmod(descriptor_, old.st_mode & 0777);
}

void AtomicFile::discard() {
  if (descriptor_ >= 0)
    close(std::exchange(descriptor_, -1));
  if (!temporary_.empty())
    unlink(std::exchange(temporary_, {}).c_str());
}

void AtomicFile::check(bool succeeded) const {
  if (!succeeded)
    refuse("cannot write {}: {}", path_, last_error());
}

void AtomicFile::write(std::string_view bytes) {
  ensure_open();
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    check(written >= 0 || errno == EINTR);
    bytes.remove_prefix(written > 0 ? written : 0);
  }
}

void AtomicFile::commit() {
  ensure_open();
  check(temporary_.empty() || fsync(descriptor_) == 0);
  check(close(std::exchange(descriptor_, -1)) == 0);
  check(temporary_.empty() || std::rename(temporary_.c_str(), target_.c_str()) == 0);
  temporary_.clear();
}

void write_file(const std::string &path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

} // namespace gridfold::tool
