#include "runtime/split/spill.h"

#include "runtime/host_memory.h"
#include "support/error.h"
#include "support/log.h"

#include <llvm/Support/MathExtras.h>
#include <llvm/Support/raw_ostream.h>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace gridfold::runtime::split {

Spill::Spill(Type type, Shape shape, unsigned axis, const std::string &folder)
    : type_(std::move(type)), shape_(std::move(shape)), axis_(axis),
      folder_(folder.empty() ? environment("TMPDIR") : folder) {
  if (folder_.empty())
    folder_ = "/var/tmp";
  std::string name = folder_ + "/.gridfold.XXXXXX";
  file_ = mkostemp(name.data(), O_CLOEXEC);
  check({file_ < 0 ? errno : 0, std::generic_category()});
  unlink(name.c_str());
}

Spill::~Spill() { close(file_); }

void Spill::check(std::error_code error) const {
  if (error)
    fail(ErrorKind::OutOfMemory,
         "split: an array of up to {} bytes does not fit the memory, and {} cannot take it: {}",
         bytes_of(type_, shape_), folder_, error.message());
}

void Spill::put(const Array &slab, std::int64_t first) {
  const Storage &storage = storage_of(slab);
  const std::vector<std::size_t> offsets = ir::leaf_offsets(type_, slab.shape());
  llvm::raw_fd_ostream stream(file_, false, true);
  for (std::size_t leaf = 0; leaf < storage.leaves.size(); ++leaf) {
    stream.seek(bytes_ + offsets[leaf]);
    stream.write(static_cast<const char *>(storage.leaves[leaf]), storage.leaf_bytes(leaf));
  }
  const std::error_code error = stream.error();
  stream.clear_error();
  check(error);
  const Range positions{first, first + slab.shape()[axis_]};
  entries_.emplace(positions.end, Entry{positions, bytes_});
  bytes_ += llvm::alignTo(offsets.back(), cache_line);
}

Array Spill::mapped(const Entry &entry) const {
  const Shape shape = with_extent(shape_, axis_, entry.positions.length());
  const std::vector<std::size_t> offsets = ir::leaf_offsets(type_, shape);
  const std::size_t slack = entry.offset % sysconf(_SC_PAGESIZE);
  const std::size_t bytes = slack + offsets.back();
  // It may be handed out as an output, which the caller may change.
  void *start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_,
                     static_cast<off_t>(entry.offset - slack));
  if (start == MAP_FAILED)
    fail(ErrorKind::OutOfMemory, "split: the host has no room to map {} bytes", bytes);
  return array_in({static_cast<char *>(start) + slack, [=](void *) { munmap(start, bytes); }}, type_, shape,
                  offsets);
}

Array Spill::read(const Range &range) const {
  const auto part_of = [&](const Entry &entry) {
    return slab_of(mapped(entry), axis_, range.within(entry.positions).moved(-entry.positions.first));
  };
  auto next = entries_.upper_bound(range.first);
  if (next != entries_.end() && range.end <= next->first)
    return part_of(next->second);
  Array joined = host_place()->allocate(type_, with_extent(shape_, axis_, range.length()), std::nullopt);
  for (; next != entries_.end() && next->second.positions.first < range.end; ++next)
    put_slab(part_of(next->second), joined, axis_,
             std::max<std::int64_t>(next->second.positions.first - range.first, 0), std::nullopt);
  return joined;
}

} // namespace gridfold::runtime::split
