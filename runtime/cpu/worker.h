// One launch of a kernel, and one thread's way to its steps.
#pragma once

#include "analysis/fusion/fault_codes.h"
#include "codegen/cpu/frame.h"
#include "runtime/cpu/columns.h"
#include "runtime/cpu/layout.h"
#include "runtime/cpu/threads.h"

#include <mutex>

namespace gridfold::runtime::cpu {

using codegen::cpu::Entry;
using Extents = llvm::SmallVector<std::int64_t, ir::max_rank>;

inline std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// It keeps the greatest code, and of several such the least index, whichever thread comes first.
struct FaultLog : codegen::cpu::Alarm {
  std::mutex mutex;
  analysis::FaultReport report = {};
};

/// A kernel, ready to run.
struct Compiled {
  Layout layout;
  /// A chain has only its passes'.
  std::shared_ptr<const codegen::cpu::Steps> steps = nullptr;
  std::vector<Compiled> passes = {};
  /// How many elements its code takes at once.
  int lanes = 1;
};

struct Job {
  const analysis::Kernel &kernel;
  const Compiled &code;
  const std::uint64_t *arguments;
  const Team &team;
  FaultLog &faults;
  std::int64_t size;
  /// Those of its coordinates, if it has any.
  Extents extents = {};
  /// How many rows or segments there are, or elements to update; and the length of a row.
  std::int64_t runs = 1;
  std::int64_t length = 0;
  int threads = 1;
  /// A pass of a chain takes only some of its rows at a time.
  std::int64_t first_run = 0;
  /// As the Frame has it.
  std::uint64_t streamed = 0;
  const Layout &layout = code.layout;

  codegen::cpu::Step step(Entry entry) const {
    return code.steps ? (*code.steps)[static_cast<std::size_t>(entry)] : nullptr;
  }
  bool has(Entry entry) const { return step(entry) != nullptr; }
  /// Enough for each thread to take several, which evens out their loads.
  std::int64_t tasks() const { return threads == 1 ? 1 : std::int64_t{16} * threads; }
  /// The place of one of its arguments, and its memory.
  std::size_t number_of(const analysis::Leaf &leaf) const;
  void *memory_of(const analysis::Leaf &leaf) const;
  /// Whether it writes over what it reads. If not, it does no harm to work out an element twice.
  bool is_in_place() const;
};

/// Works out the rest of a job that has the size which the host knows. It is to keep `reread` in the cache.
void measure(Job &job, llvm::ArrayRef<analysis::Leaf> reread = {});

class Worker : public codegen::cpu::Frame {
public:
  explicit Worker(const Job &launch);

  /// It does nothing if the kernel has no such step.
  void call(Entry entry, const Columns &values, std::int64_t count, std::int64_t first = 0,
            std::int64_t second = 0, std::int64_t result = 0) {
    columns = values.starts();
    if (const codegen::cpu::Step step = job.step(entry))
      step(this, count, first, second, result);
  }

  /// Takes a position and its coordinates.
  void go_to(std::int64_t start) {
    for_strips(start, 1, [](std::int64_t, std::int64_t) {});
  }

  /// Goes through so many elements from `start` on, in the order of travel. It takes each strip's position
  /// and coordinates, and calls `visit` with how many elements came before it, and how many it has.
  template <class Visit> void for_strips(std::int64_t start, std::int64_t count, const Visit &visit) {
    for (std::int64_t done = 0; done < count;) {
      position = is_reversed ? start - done : start + done;
      const std::int64_t strip = job.extents.empty() ? count : std::min(count - done, start_strip(done == 0));
      visit(done, strip);
      done += strip;
      ahead += strip;
    }
  }

  /// Calls a step for each of those strips. Each element's second slot follows its first.
  void walk(Entry entry, const Columns &values, std::int64_t start, std::int64_t count, std::int64_t first,
            std::int64_t result);

  const Job &job;
  const bool is_reversed;

private:
  /// Finds the position's coordinates, and returns how many elements its row has left. Unless it is the
  /// first, the last strip has just ended a row.
  std::int64_t start_strip(bool is_first);
  static void note(Frame *frame, std::uint32_t code, std::int64_t index, std::int64_t extent);

  /// The best that this thread has reported. Every element may fault, and nearly all of them need no lock.
  analysis::FaultReport noted_ = {};
};

} // namespace gridfold::runtime::cpu
