#include "tools/npy_parts.h"

#include "tools/common.h"
#include "tools/npy.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <numeric>
#include <utility>

namespace gridfold::tool {
namespace {

std::int64_t product_of(Shape::const_iterator first, Shape::const_iterator last) {
  return std::accumulate(first, last, std::int64_t{1}, std::multiplies());
}

/// A kernel may be reading the mapping, so there is no way to throw.
void report_lost_page(int) {
  constexpr std::string_view message =
      "gridfold: a mapped file, such as a .npy input, became shorter or unreadable during the run\n";
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, message.data(), message.size());
  _exit(1);
}

class MappedNpy {
public:
  MappedNpy(std::string path, NpyHeader header)
      : path_(std::move(path)), header_(std::move(header)),
        descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
    check(descriptor_ >= 0);
  }
  MappedNpy(const MappedNpy &) = delete;
  MappedNpy &operator=(const MappedNpy &) = delete;
  ~MappedNpy() { close(descriptor_); }

  std::size_t data_bytes() const {
    struct stat status{};
    check(fstat(descriptor_, &status) == 0);
    return status.st_size - std::min<std::size_t>(status.st_size, header_.data_offset);
  }

  Array read(int axis, std::int64_t first, std::int64_t count) const {
    // It may have changed since the last piece.
    check_npy_length(header_, data_bytes());
    NpyHeader part = header_;
    part.shape[axis] = count;
    if (std::ranges::count(part.shape, 0) > 0)
      return Array::zeros(part.type, part.shape);
    const Shape &shape = header_.shape;
    std::int64_t runs = product_of(shape.begin(), shape.begin() + axis);
    std::int64_t inner = product_of(shape.begin() + axis + 1, shape.end());
    if (header_.fortran_order)
      std::swap(runs, inner);
    const std::size_t unit = inner * header_.record_bytes;
    if (count == shape[axis])
      count *= std::exchange(runs, 1);
    const std::size_t run_bytes = count * unit;
    if (runs > 1)
      return decode_npy(part, joined(first * unit, runs, run_bytes, shape[axis] * unit));
    const std::shared_ptr<char> mapped = map(first * unit, run_bytes, true);
    const bool is_ours = !part.type.is_tuple() && !part.leaves[0].big_endian &&
                         (!part.fortran_order || shape.size() == 1) &&
                         part.data_offset % part.record_bytes == 0;
    return is_ours ? Array::borrow_host(part.type, part.shape, {mapped.get()}, mapped)
                   : decode_npy(part, {mapped.get(), run_bytes});
  }

private:
  void check(bool succeeded) const {
    if (!succeeded)
      refuse("cannot read {}: {}", path_, std::generic_category().message(errno));
  }

  /// The runs may span the whole file, so only a few are mapped at a time.
  std::string joined(std::size_t offset, std::size_t runs, std::size_t run_bytes, std::size_t stride) const {
    constexpr std::size_t most_spanned = 16 << 20;
    const std::size_t together = (most_spanned / stride) + 1;
    std::string bytes;
    bytes.reserve(runs * run_bytes);
    for (std::size_t first = 0; first < runs; first += together) {
      const std::size_t count = std::min(together, runs - first);
      const std::shared_ptr<char> mapped =
          map(offset + (first * stride), ((count - 1) * stride) + run_bytes, count == 1);
      for (std::size_t run = 0; run < count; ++run)
        bytes.append(mapped.get() + (run * stride), run_bytes);
    }
    return bytes;
  }

  std::shared_ptr<char> map(std::size_t offset, std::size_t bytes, bool is_all_read) const {
    constexpr std::size_t most_read_ahead = 1 << 30;
    offset += header_.data_offset;
    const std::size_t slack = offset % sysconf(_SC_PAGESIZE);
    const int flags = MAP_SHARED | (is_all_read && bytes <= most_read_ahead ? MAP_POPULATE : 0);
    void *start =
        mmap(nullptr, bytes + slack, PROT_READ, flags, descriptor_, static_cast<off_t>(offset - slack));
    check(start != MAP_FAILED);
    return {static_cast<char *>(start) + slack, [=](char *) { munmap(start, bytes + slack); }};
  }

  std::string path_;
  NpyHeader header_;
  int descriptor_;
};

} // namespace

Reader npy_reader(const std::string &path, const NpyHeader &header) {
  const auto file = std::make_shared<const MappedNpy>(path, header);
  check_npy_length(header, file->data_bytes());
  std::signal(SIGBUS, report_lost_page);
  return {header.type, header.shape, [file](int axis, std::int64_t first, std::int64_t count) {
            return file->read(axis, first, count);
          }};
}

void NpyWriter::write_at(std::size_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno != EINTR)
      refuse("cannot write {}: {}", name_, std::generic_category().message(errno));
    offset += std::max<ssize_t>(written, 0);
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

void NpyWriter::write(const Array &piece, std::int64_t first, std::int64_t bound) {
  Shape shape = piece.shape();
  const std::int64_t inner = product_of(shape.begin() + axis_ + 1, shape.end());
  const std::int64_t run = std::exchange(shape[axis_], bound) * inner;
  header_bytes_ = make_npy_header(piece.type(), shape).size();
  std::size_t record_bytes = 0;
  for (const Primitive leaf : piece.type().leaves())
    record_bytes += size_of(leaf);
  for (std::int64_t row = 0; row * run < piece.size(); ++row) {
    std::size_t offset = header_bytes_ + (((row * bound) + first) * inner * record_bytes);
    encode_npy(piece, row * run, run, [&](std::string_view bytes) {
      write_at(offset, bytes);
      offset += bytes.size();
    });
  }
}

void NpyWriter::write_header(const Type &type, const Shape &shape) const {
  write_at(0, make_npy_header(type, shape, header_bytes_));
}

} // namespace gridfold::tool
