#include "runtime/cpu/worker.h"

#include "codegen/cpu/module_writer.h"
#include "ir/arithmetic.h"
#include "runtime/host_memory.h"

#include <bit>

namespace gridfold::runtime::cpu {

std::size_t Job::number_of(const analysis::Leaf &leaf) const {
  return std::ranges::find(kernel.arguments, leaf, &analysis::Argument::leaf) - kernel.arguments.begin();
}

void *Job::memory_of(const analysis::Leaf &leaf) const {
  return std::bit_cast<void *>(arguments[number_of(leaf)]);
}

bool Job::is_in_place() const {
  using enum analysis::Argument::Role;
  const std::vector<analysis::Argument> &all = kernel.arguments;
  for (std::size_t written = 0; written < all.size(); ++written)
    for (std::size_t read = 0; all[written].role == Write && read < all.size(); ++read)
      if (all[read].role == Read && arguments[read] == arguments[written])
        return true;
  return false;
}

namespace {

void measure_space(Job &job) {
  job.length = job.size;
  if (!job.has(Entry::Measure))
    return;
  const analysis::Space &space = job.kernel.space;
  llvm::SmallVector<std::int64_t, 16> values(codegen::cpu::measures_of(job.kernel).results.size());
  Columns columns;
  for (std::int64_t &value : values)
    columns.add(&value, sizeof value);
  Worker(job).call(Entry::Measure, columns, 1);

  const std::int64_t *next = values.begin();
  const auto take = [&](std::int64_t &measure, bool is_there) {
    if (is_there)
      measure = *next++;
  };
  take(job.size, !space.size.results.empty());
  job.extents.resize(space.extents.results.size());
  for (std::int64_t &extent : job.extents)
    take(extent, true);
  take(job.runs, next != values.end());
  job.length = job.size;
  take(job.length, next != values.end());
}

/// Whether strips write whole cache lines of an array that no cache would keep. A store that goes past the
/// cache then saves reading the line first.
bool is_worth_streaming(const Job &job, const analysis::Leaf &leaf) {
  constexpr std::int64_t least_bytes = 32 << 20;
  constexpr std::int64_t long_strip = 1024;
  constexpr std::int64_t shortest_part = 16;
  const auto bytes = static_cast<std::int64_t>(size_of(leaf.type()));
  if (job.size < least_bytes / bytes || analysis::runs_of<analysis::Segments>(job.kernel))
    return false;
  const Extents extents = job.extents.empty() ? Extents{job.runs, job.length} : job.extents;
  const std::int64_t strip = extents[job.layout.lane_axis.value_or(extents.size() - 1)];
  const bool has_whole_lines = strip % shortest_part == 0 && shortest_part * bytes % cache_line == 0 &&
                               reinterpret_cast<std::uintptr_t>(job.memory_of(leaf)) % cache_line == 0;
  return has_whole_lines || (strip >= long_strip && !job.layout.tile_axis && !job.layout.lane_axis);
}

} // namespace

void measure(Job &job, llvm::ArrayRef<analysis::Leaf> reread) {
  measure_space(job);
  const analysis::Writes *each = each_of(job.kernel);
  if (!each)
    return;
  for (const analysis::Target &target : each->targets)
    if (const std::size_t number = job.number_of(target.leaf);
        number < 64 && !llvm::is_contained(reread, target.leaf) && is_worth_streaming(job, target.leaf))
      job.streamed |= std::uint64_t{1} << number;
}

Worker::Worker(const Job &launch)
    : job(launch),
      is_reversed(job.kernel.as<analysis::ScanBody>() && job.kernel.as<analysis::ScanBody>()->reversed) {
  arguments = job.arguments;
  alarm = &job.faults;
  streamed = job.streamed;
  note_fault = note;
  compute = [](std::uint32_t op, std::uint32_t type, ir::Bits operand) {
    return ir::compute(static_cast<Op>(op), static_cast<Primitive>(type), operand);
  };
}

void Worker::note(Frame *frame, std::uint32_t code, std::int64_t index, std::int64_t extent) {
  auto &worker = static_cast<Worker &>(*frame);
  FaultLog &log = worker.job.faults;
  const auto prevails = [&](const analysis::FaultReport &standing) {
    return code > standing.code || (code == standing.code && static_cast<std::uint64_t>(index) <
                                                                 static_cast<std::uint64_t>(standing.index));
  };
  if (!prevails(worker.noted_) || log.has_given_up != 0)
    return;
  worker.noted_ = {code, 0, code, index, extent, 0};
  const std::scoped_lock lock(log.mutex);
  if (prevails(log.report))
    log.report = worker.noted_;
  log.has_fault = 1;
}

std::int64_t Worker::start_strip(bool is_first) {
  const Extents &extents = job.extents;
  const std::size_t last = extents.size() - 1;
  if (is_first || is_reversed) {
    std::int64_t rest = position;
    for (std::size_t axis = last; axis > 0; --axis) {
      coordinates[axis] = rest % extents[axis];
      rest /= extents[axis];
    }
    coordinates[0] = rest;
  } else {
    coordinates[last] = extents[last];
    for (std::size_t axis = last; axis > 0 && coordinates[axis] == extents[axis]; --axis) {
      coordinates[axis] = 0;
      ++coordinates[axis - 1];
    }
  }
  return is_reversed ? coordinates[last] + 1 : extents[last] - coordinates[last];
}

void Worker::walk(Entry entry, const Columns &values, std::int64_t start, std::int64_t count,
                  std::int64_t first, std::int64_t result) {
  for_strips(start, count, [&](std::int64_t done, std::int64_t strip) {
    call(entry, values, strip, first + done, first + done + 1, result + done);
  });
}

} // namespace gridfold::runtime::cpu
