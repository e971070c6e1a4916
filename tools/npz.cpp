#include "tools/npz.h"

#include "tools/npy.h"
#include "tools/npy_header.h"

#include <zip.h>

#include <algorithm>
#include <filesystem>
#include <memory>

namespace gridfold::tool {
namespace {

// Deflate packs zeros a thousand to one, so a high ratio is suspect only in a large member.
constexpr std::uint64_t most_bytes_at_any_ratio = 1 << 30;
constexpr std::uint64_t most_ratio = 100;

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

[[noreturn]] void refuse_archive(std::string_view reason) {
  refuse("the archive cannot be read: {}", reason);
}

Archive open_archive(const std::string &path) {
  Archive archive(zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard);
  if (!archive)
    refuse("it is damaged, truncated, or not a zip archive as numpy.savez writes");
  return archive;
}

std::string_view without_ending(std::string_view name) {
  return name.substr(0, name.size() - (name.ends_with(".npy") ? 4 : 0));
}

zip_uint64_t find_member(zip_t *archive, const Selection &selection) {
  std::vector<std::string> names(zip_get_num_entries(archive, 0));
  for (std::size_t i = 0; i < names.size(); ++i)
    if (const char *name = zip_get_name(archive, i, 0))
      names[i] = without_ending(name);
  if (!selection.part && names.size() == 1)
    return 0;
  // Of two with one name, NumPy gives the later too.
  for (std::size_t i = names.size(); i-- > 0;)
    if (names[i] == selection.name() || names[i] == without_ending(selection.name()))
      return i;
  selection.refuse_among("member", names);
}

/// The size that it claims to have, if that is within the limit.
std::uint64_t checked_size(zip_t *archive, zip_uint64_t member, std::uint64_t archive_bytes) {
  zip_stat_t status{};
  if (zip_stat_index(archive, member, 0, &status) != 0)
    refuse_archive(zip_strerror(archive));
  const std::uint64_t packed = std::min(status.comp_size, archive_bytes);
  if (status.size > std::max(most_bytes_at_any_ratio, most_ratio * packed))
    refuse("its member would unpack from {} to {} bytes, and one above {} bytes may grow at most {} times; "
           "save it with numpy.save or numpy.savez",
           packed, status.size, most_bytes_at_any_ratio, most_ratio);
  return status.size;
}

/// The buffer grows only as bytes come, and no further than the size, so a false one costs nothing.
std::string unpack(zip_t *archive, zip_uint64_t member, std::uint64_t size) {
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t *)> file(zip_fopen_index(archive, member, 0),
                                                                zip_fclose);
  if (!file)
    refuse_archive(zip_strerror(archive));
  constexpr std::size_t piece = 1 << 16;
  std::string bytes;
  // The read that finds the end compares the checksum.
  for (zip_int64_t count = 1; count > 0 && bytes.size() <= size;) {
    const std::size_t before = bytes.size();
    bytes.resize(before + piece);
    count = zip_fread(file.get(), &bytes[before], piece);
    if (count < 0)
      refuse_archive(zip_file_strerror(file.get()));
    bytes.resize(before + count);
    if (!bytes.starts_with(npy_magic))
      refuse("its member is not a .npy file");
  }
  if (bytes.size() != size)
    refuse_archive("its member does not have the size that it states");
  return bytes;
}

} // namespace

Array read_npz(const std::string &path, const Selection &selection) {
  const Archive archive = open_archive(path);
  const zip_uint64_t member = find_member(archive.get(), selection);
  const std::uint64_t size = checked_size(archive.get(), member, std::filesystem::file_size(path));
  return read_npy(unpack(archive.get(), member, size));
}

} // namespace gridfold::tool
