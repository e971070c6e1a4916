#include "tools/run_in_parts.h"

#include "tools/common.h"
#include "tools/npy_parts.h"

#include <sys/stat.h>

#include <algorithm>
#include <chrono>

namespace gridfold::tool {
namespace {

const Shape &whole_shape(const Source &source) {
  const auto *array = std::get_if<Array>(&source);
  return array ? array->shape() : std::get<Reader>(source).shape;
}

void require_same(const World &world, const std::string &mine, std::string_view subject,
                  std::string_view what) {
  const std::vector<std::string> all = world.all_gather(std::to_string(std::hash<std::string>()(mine)));
  const auto other = std::ranges::find_if(all, [&](const std::string &each) { return each != all[0]; });
  if (other != all.end())
    refuse("{}: rank {} has another {} than rank 0", subject, other - all.begin(), what);
}

Source own_part(const Source &whole, int axis, const World &world) {
  const auto *array = std::get_if<Array>(&whole);
  Shape shape = whole_shape(whole);
  const std::int64_t start = even_start(shape[axis], world.rank(), world.size());
  shape[axis] = even_start(shape[axis], world.rank() + 1, world.size()) - start;
  if (array)
    return shape[axis] == 0 || array->size() == 0
               ? Array::zeros(array->type(), shape)
               : array->strided(shape, array->strides(), start * array->strides()[axis]);
  const auto &reader = std::get<Reader>(whole);
  return Reader{reader.type, shape, [reader, start](int along, std::int64_t first, std::int64_t count) {
                  return reader.read(along, start + first, count);
                }};
}

/// What tells one file from any other on a machine.
std::string identity_of(const std::string &path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? fmt::format("{}:{}", status.st_dev, status.st_ino) : "";
}

/// An output file that rank 0 has begun, as each rank has it open.
class SharedOutput {
public:
  SharedOutput(OutputFile *file, const std::string &path, int axis, const World &world) : path_(path) {
    // On one machine, the others can reach a file that has no name, so a job that is killed leaves nothing.
    std::string name =
        world.all_gather(file ? fmt::format("/proc/{}/fd/{}", getpid(), file->descriptor()) : "")[0];
    const std::vector<std::string> seen = world.all_gather(world.is_one_machine() ? identity_of(name) : "");
    if (world.size() > 1 && (seen[0].empty() || std::ranges::count(seen, seen[0]) != world.size()))
      name = world.all_gather(file ? file->temporary_name() : "")[0];
    descriptor_ =
        file ? fcntl(file->descriptor(), F_DUPFD_CLOEXEC, 0) : open(name.c_str(), O_WRONLY | O_CLOEXEC);
    check(descriptor_ >= 0);
    writer.emplace(descriptor_, path, axis);
  }
  SharedOutput(const SharedOutput &) = delete;
  SharedOutput &operator=(const SharedOutput &) = delete;
  ~SharedOutput() { close(descriptor_); }

  /// A network's file system may only now say that it is full.
  void flush() const { check(fsync(descriptor_) == 0); }

  std::optional<NpyWriter> writer;

private:
  void check(bool succeeded) const {
    if (!succeeded)
      refuse("cannot write {}: {}", path_, std::generic_category().message(errno));
  }

  std::string path_;
  int descriptor_ = -1;
};

/// On a terminal it is one line that changes. In a log, it is a line now and then.
class ProgressLine {
public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine &) = delete;
  ProgressLine &operator=(const ProgressLine &) = delete;
  ~ProgressLine() {
    if (is_terminal_ && is_shown_)
      std::fputs("\r\033[K", stderr);
  }

  void show(const Progress &progress) {
    if (Clock::now() < due_)
      return;
    due_ = Clock::now() + std::chrono::milliseconds(is_terminal_ ? 200 : 10'000);
    is_shown_ = true;
    const std::string line =
        fmt::format("{}gridfold: pass {}, {}% of {} positions{}", is_terminal_ ? "\r" : "", progress.pass,
                    progress.done * 100 / progress.total, progress.total, is_terminal_ ? "\033[K" : "\n");
    std::fputs(line.c_str(), stderr);
  }

private:
  using Clock = std::chrono::steady_clock;

  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  bool is_shown_ = false;
  Clock::time_point due_ = Clock::now() + std::chrono::seconds(1);
};

} // namespace

std::vector<Part> run_in_parts(const PartedRun &run) {
  const World &world = run.world;
  const Program &program = run.executable.program();
  require_same(world, program.str(), "split", "program");
  for (std::size_t i = 0; i < run.inputs.size(); ++i)
    require_same(world, fmt::format("{}", fmt::join(whole_shape(run.inputs[i]), " ")),
                 "input " + program.inputs()[i].name, "shape");
  const SplitAxes axes = split_axes(run.executable, run.size);
  std::vector<Source> inputs = run.inputs;
  for (std::size_t i = 0; world.size() > 1 && i < inputs.size(); ++i)
    if (axes.inputs[i])
      inputs[i] = own_part(run.inputs[i], *axes.inputs[i], world);

  // Rank 0 says which outputs the ranks write in parts. It prints any other, or sends it down its pipe.
  std::string in_parts;
  for (std::size_t i = 0; i < run.files.size(); ++i)
    in_parts += axes.outputs[i] && run.files[i] && !run.files[i]->is_stream() ? 'y' : 'n';
  in_parts = world.all_gather(in_parts)[0];

  ProgressLine line;
  SplitOptions options{
      .ranks = world.ranks(), .sinks = std::vector<Sink>(in_parts.size()), .sharers = run.sharers};
  options.progress = [&](const Progress &progress) {
    if (DeferredInterrupts::is_pending())
      refuse("the run was interrupted");
    if (world.rank() == 0)
      line.show(progress);
  };
  std::vector<std::unique_ptr<SharedOutput>> shared(in_parts.size());
  for (std::size_t i = 0; i < shared.size(); ++i) {
    options.sinks[i].gathers = in_parts[i] == 'n';
    if (options.sinks[i].gathers)
      continue;
    shared[i] = std::make_unique<SharedOutput>(run.files[i].get(), run.paths[i].value_or("an output"),
                                               axes.outputs[i].value_or(0), world);
    options.sinks[i].write = std::bind_front(&NpyWriter::write, &*shared[i]->writer);
  }

  std::vector<Part> parts = run_split(run.executable, run.size, inputs, options);
  const std::vector<Port> ports = program.outputs();
  world.together([&] {
    for (std::size_t i = 0; i < shared.size(); ++i) {
      if (shared[i] && world.rank() == 0)
        shared[i]->writer->write_header(ports[i].type, parts[i].shape);
      if (shared[i])
        shared[i]->flush();
    }
  });
  return parts;
}

} // namespace gridfold::tool
