// A thread takes a few rows through all of a chain's passes, while the rows are in its cache. What one pass
// hands to the next lies in the thread's own memory, and each pass is told an address at which those rows
// would fall there. A later pass that maps an input has the next rows of that fetched.
#include "runtime/cpu/skeletons.h"

#include <deque>

namespace gridfold::runtime::cpu {
namespace {

class ChainHand {
public:
  explicit ChainHand(const Job &job) : body_(*job.kernel.as<analysis::ChainBody>()) {
    for (const auto &[kernel, code] : llvm::zip(body_.passes, job.code.passes)) {
      std::vector<std::uint64_t> &words = arguments_.emplace_back();
      for (const analysis::Argument &argument : kernel.arguments)
        words.push_back(is_argument(job, argument.leaf)
                            ? reinterpret_cast<std::uintptr_t>(job.memory_of(argument.leaf))
                            : 0);
      measure(passes_.emplace_back(Job{kernel, code, words.data(), job.team, job.faults, job.size}),
              body_.kept);
    }
    length_ = passes_.front().length;
    block_ = std::clamp<std::int64_t>(2 * job.layout.chunk / length_, 1, job.size / length_);
    for (const analysis::Leaf &leaf : body_.kept)
      hold(job, leaf, length_);
    for (const analysis::Leaf &leaf : body_.row_values)
      hold(job, leaf, 1);
  }

  /// Takes the rows that start among those positions.
  void run(std::int64_t from, std::int64_t to) {
    const std::int64_t end = divide_up(to, length_);
    for (std::int64_t row = divide_up(from, length_); row < end; row += block_)
      run_block(row, std::min(block_, end - row));
  }

private:
  struct Held {
    Columns memory;
    std::int64_t row_slots;
    std::vector<std::uint64_t *> uses = {};
  };

  static bool is_argument(const Job &job, const analysis::Leaf &leaf) {
    return std::ranges::count(job.kernel.arguments, leaf, &analysis::Argument::leaf) > 0;
  }

  void hold(const Job &job, const analysis::Leaf &leaf, std::int64_t row_slots) {
    if (is_argument(job, leaf))
      return;
    Held &held = held_.emplace_back(Held{{leaf.type(), block_ * row_slots}, row_slots});
    for (std::size_t pass = 0; pass < arguments_.size(); ++pass)
      for (std::size_t i = 0; i < arguments_[pass].size(); ++i)
        if (body_.passes[pass].arguments[i].leaf == leaf)
          held.uses.push_back(&arguments_[pass][i]);
  }

  void run_block(std::int64_t first, std::int64_t rows) {
    for (const Held &held : held_)
      for (std::uint64_t *word : held.uses)
        *word = reinterpret_cast<std::uintptr_t>(held.memory.at(0)) -
                (first * held.row_slots * held.memory.bytes_of(0));
    for (Job &pass : passes_) {
      pass.first_run = first;
      pass.runs = rows;
      if (pass.kernel.as<analysis::FoldBody>())
        run_fold(pass);
      else if (pass.kernel.as<analysis::ScanBody>())
        run_scan(pass);
      else
        run_map_pass(pass, first * length_, rows * length_);
    }
  }

  static void run_map_pass(const Job &pass, std::int64_t start, std::int64_t count) {
    Worker worker(pass);
    worker.ahead = start + count;
    worker.walk(Entry::Each, {}, start, count, 0, 0);
  }

  const analysis::ChainBody &body_;
  std::deque<std::vector<std::uint64_t>> arguments_;
  std::vector<Job> passes_;
  std::vector<Held> held_;
  std::int64_t length_ = 0;
  /// How many rows it takes at a time.
  std::int64_t block_ = 0;
};

} // namespace

void run_chain(const Job &job) {
  const std::int64_t each = divide_up(job.size, job.tasks());
  job.team.spread(job.threads, divide_up(job.size, each), [&](Tickets &tickets) {
    ChainHand hand(job);
    for (std::int64_t task = 0; tickets.take(task);)
      hand.run(task * each, std::min(job.size, (task + 1) * each));
  });
}

} // namespace gridfold::runtime::cpu
