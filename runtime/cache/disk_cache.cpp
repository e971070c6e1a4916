#include "runtime/cache/disk_cache.h"

#include "codegen/cuda/headers.h"
#include "support/digest.h"
#include "support/error.h"
#include "support/log.h"
#include "support/staged_file.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>

#include <cstring>

namespace gridfold::runtime {
namespace {

namespace fs = std::filesystem;

// An entry is the hex digest of its key and the rest, then a Preamble, then the image.
// A change of layout needs a new `entry_format`, which changes every key.
constexpr std::string_view entry_format = "gridfold kernel 1";
constexpr std::size_t digest_length = 64;
constexpr std::string_view entry_suffix = ".gfkernel";
constexpr std::uint64_t default_megabytes = 256;

// Listing a full folder takes as long as compiling a kernel. So a store prunes only by chance, on average
// this many times for each cap's worth of entries, and leaves room for eight of those intervals.
constexpr std::uint64_t prunings_per_cap = 128;
constexpr std::uint64_t spare_intervals = 8;

struct Preamble {
  std::uint32_t is_cubin;
  std::int32_t registers;
  std::uint64_t static_smem;
  std::uint64_t local_bytes;
  std::int64_t barriers;
};

fs::path default_folder() {
  if (const fs::path base = environment("XDG_CACHE_HOME"); base.is_absolute())
    return base / "gridfold";
  const fs::path home = environment("HOME");
  return home.empty() ? home : home / ".cache" / "gridfold";
}

void write_whole(int descriptor, llvm::ArrayRef<std::string_view> parts) {
  llvm::raw_fd_ostream stream(descriptor, false);
  for (const std::string_view part : parts)
    stream << part;
  stream.flush();
  const std::error_code error = stream.error();
  stream.clear_error(); // Or its destructor would end the process.
  if (error)
    throw std::system_error(error);
}

} // namespace

DiskCache::DiskCache(fs::path folder, std::uint64_t max_bytes)
    : folder_(max_bytes == 0 ? fs::path() : std::move(folder)), max_bytes_(max_bytes) {}

DiskCache DiskCache::from_environment() {
  const std::string folder = environment("GRIDFOLD_CACHE_DIR");
  const std::string cap = environment("GRIDFOLD_CACHE_MAX_MB");
  std::uint32_t megabytes = default_megabytes;
  if (!cap.empty() && llvm::StringRef(cap).getAsInteger(10, megabytes))
    fail(ErrorKind::InvalidArgument,
         "cache: GRIDFOLD_CACHE_MAX_MB must be a whole number of MiB, or 0 for no cache, but is '{}'", cap);
  return {folder.empty() ? default_folder() : fs::path(folder), std::uint64_t{megabytes} << 20};
}

std::string DiskCache::key_of(const codegen::CompileRequest &request, const std::string &compiler) {
  static const auto *const skeletons = [] {
    std::vector<std::string_view> parts;
    for (const EmbeddedFile &header : codegen::embedded_headers())
      parts.insert(parts.end(), {header.name, header.text});
    return new std::string(digest(parts));
  }();
  return digest({entry_format, compiler, *skeletons, request.name, request.source,
                 std::to_string(request.architecture),
                 llvm::join(codegen::language_options(request.fast_math), " ")});
}

fs::path DiskCache::path_of(const std::string &key) const {
  return folder_ / (key + std::string(entry_suffix));
}

bool DiskCache::holds(const std::string &key) const {
  std::error_code ignored;
  return !folder_.empty() && fs::is_regular_file(path_of(key), ignored);
}

std::optional<codegen::Binary> DiskCache::load(const std::string &key) const {
  if (!holds(key))
    return std::nullopt;
  const fs::path path = path_of(key);
  std::error_code ignored;
  // Read, not mapped: a mapped file that shrinks would kill the process.
  const auto buffer = llvm::MemoryBuffer::getFileAsStream(path.native());
  const llvm::StringRef bytes = buffer ? (*buffer)->getBuffer() : "";
  const llvm::StringRef payload = bytes.substr(digest_length);
  if (payload.size() < sizeof(Preamble) || bytes.take_front(digest_length) != digest({key, payload})) {
    log_line(Topic::Compile,
             [&] { return fmt::format("{} is damaged or unreadable, and will be rebuilt", path.native()); });
    return std::nullopt;
  }
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  Preamble preamble{};
  std::memcpy(&preamble, payload.data(), sizeof preamble);
  return codegen::Binary{
      payload.substr(sizeof preamble).str(),
      preamble.is_cubin != 0,
      {preamble.registers, preamble.static_smem, preamble.local_bytes, static_cast<int>(preamble.barriers)}};
}

bool DiskCache::store(const std::string &key, const codegen::Binary &binary) const {
  if (folder_.empty())
    return false;
  const Resources &resources = binary.resources;
  const Preamble preamble{binary.is_cubin ? 1U : 0U, resources.registers, resources.static_smem,
                          resources.local_bytes, resources.barriers};
  const std::string payload =
      std::string(reinterpret_cast<const char *>(&preamble), sizeof preamble) + binary.image;
  const fs::path path = path_of(key);

  try {
    fs::create_directories(folder_);
    StagedFile file(path, path.filename().native());
    write_whole(file.descriptor(), {digest({key, payload}), payload});
    file.publish();
  } catch (const std::system_error &error) {
    log_line(Topic::Compile, [&] {
      return fmt::format("cannot write to the cache in {}: {}", folder_.native(), error.code().message());
    });
    return false;
  }
  if (std::hash<std::string>()(key) % ((max_bytes_ / prunings_per_cap) + 1) < payload.size())
    prune();
  return true;
}

std::vector<DiskCache::File> DiskCache::files() const {
  std::vector<File> found;
  std::error_code error;
  for (fs::directory_iterator file(folder_, error); !error && file != fs::directory_iterator();
       file.increment(error)) {
    const std::string name = file->path().filename();
    if (name.find(entry_suffix) != digest_length)
      continue;
    // Another process may remove it at any moment.
    std::error_code gone;
    const std::uint64_t bytes = file->file_size(gone);
    if (!gone)
      found.push_back({file->path(), bytes, file->last_write_time(gone), name.ends_with(entry_suffix)});
  }
  return found;
}

// llvm::pruneCache would end the process if the folder's file system could not be measured.
void DiskCache::prune() const {
  std::vector<File> all = files();
  llvm::sort(all, [](const File &a, const File &b) { return a.used > b.used; });
  const auto abandoned = fs::file_time_type::clock::now() - std::chrono::hours(1);
  const std::uint64_t most = max_bytes_ - (max_bytes_ / prunings_per_cap * spare_intervals);
  std::uint64_t kept = 0;
  for (const File &file : all) {
    kept += file.is_entry ? file.bytes : 0;
    if (std::error_code ignored; file.is_entry ? kept > most : file.used < abandoned)
      fs::remove(file.path, ignored);
  }
}

} // namespace gridfold::runtime
