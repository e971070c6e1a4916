#include "tests/emulator/scheduler.h"

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

namespace gridfold::emulator {
namespace {

namespace context = boost::context;

constexpr int warp_size = 32;
constexpr unsigned char poison = 0xa5;
constexpr std::size_t shared_guard_bytes = 4096;
constexpr int max_resident_threads = 8192;
/// Thread switches with nothing but polling, after which a launch counts as hung.
constexpr std::int64_t patience = 20'000'000;

/// Mapping a stack for each thread would cost more than running it. Launches never overlap, so they share
/// these.
struct RecycledStack {
  static std::vector<context::stack_context> &spare() {
    static std::vector<context::stack_context> stacks;
    return stacks;
  }

  static context::stack_context allocate() {
    if (spare().empty())
      return context::protected_fixedsize_stack(512 << 10).allocate();
    const context::stack_context stack = spare().back();
    spare().pop_back();
    return stack;
  }

  static void deallocate(context::stack_context &stack) { spare().push_back(stack); }
};

enum class State : std::uint8_t { Ready, AtExchange, AtBarrier, Done };

struct Copy {
  void *target;
  const void *source;
  unsigned bytes;
};

struct Thread {
  context::fiber fiber;
  State state = State::Ready;
  int barrier = 0;
  std::vector<Copy> copies;
};

struct Block;

struct Cluster {
  std::vector<std::weak_ptr<Block>> blocks;
  int arrived = 0;
};

struct Block {
  std::shared_ptr<Cluster> cluster;
  std::int64_t index = 0;
  std::vector<Thread> threads;
  /// Its planned bytes, and then a guard.
  std::vector<unsigned char> shared;
  std::array<int, 16> arrived{};
  int running = 0;
};

struct Warp {
  std::shared_ptr<Block> block;
  int first_thread;
  /// A slow warp is passed over most of the time.
  bool slow;
  /// One exchange's words stay readable while the next one's come in.
  std::array<std::array<unsigned, warp_size>, 2> words{};
  int round = 0;
  int arrived = 0;
  int running = warp_size;
};

class Scheduler final : public Machine {
public:
  Scheduler(const KernelLaunch &launch, std::uint64_t seed)
      : launch_(launch), random_(seed), waiting_(launch.grid / launch.cluster) {
    block_size = launch.block;
    grid_size = launch.grid;
    shared_bytes = launch.shared_bytes;
    std::iota(waiting_.rbegin(), waiting_.rend(), 0);
    if (random_() % 2 == 0)
      std::shuffle(waiting_.begin(), waiting_.end(), random_);
    constexpr std::array residencies{1, 2, 3, 7, 40, 100};
    residency_ = std::min(residencies[random_() % residencies.size()], max_resident_threads / launch.block);
  }

  std::string run() {
    while (failure_.empty()) {
      while (resident_ < residency_ && !waiting_.empty())
        start_cluster();
      if (warps_.empty())
        break;
      const std::size_t pick = random_() % warps_.size();
      if (!warps_[pick]->slow || random_() % 16 == 0)
        run_warp(*warps_[pick]);
      if (warps_[pick]->running == 0) {
        warps_[pick] = std::move(warps_.back());
        warps_.pop_back();
      }
      if (++idle_ > patience)
        failure_ = "deadlock: every thread is waiting at a barrier or polling";
    }
    return failure_;
  }

  const unsigned *exchange(unsigned word) override {
    Warp &warp = *warp_;
    auto &words = warp.words[warp.round % 2];
    words[thread % warp_size] = word;
    current().state = State::AtExchange;
    if (warp.running != warp_size)
      stop("a warp operation is missing lanes that have exited");
    if (++warp.arrived == warp_size) {
      warp.arrived = 0;
      ++warp.round;
      for (int lane = 0; lane < warp_size; ++lane)
        warp.block->threads[warp.first_thread + lane].state = State::Ready;
    }
    suspend();
    return words.data();
  }

  void barrier(int id, int threads) override {
    Block &owner = *warp_->block;
    idle_ = 0;
    current().state = State::AtBarrier;
    current().barrier = id;
    if (++owner.arrived.at(id) == threads) {
      owner.arrived.at(id) = 0;
      for (Thread &other : owner.threads)
        if (other.state == State::AtBarrier && other.barrier == id)
          other.state = State::Ready;
    }
    suspend();
  }

  void cluster_barrier() override {
    constexpr int id = -1;
    Cluster &cluster = *warp_->block->cluster;
    idle_ = 0;
    current().state = State::AtBarrier;
    current().barrier = id;
    if (++cluster.arrived == launch_.cluster * launch_.block) {
      cluster.arrived = 0;
      for (const std::weak_ptr<Block> &each : cluster.blocks)
        for (Thread &other : each.lock()->threads)
          other.state = State::Ready;
    }
    suspend();
  }

  unsigned char *shared_of(int rank) override {
    const std::shared_ptr<Block> other = warp_->block->cluster->blocks.at(rank).lock();
    if (!other || other->running == 0)
      stop("an access to the shared memory of a block that has ended");
    return other->shared.data();
  }

  void start_copy(void *target, const void *source, unsigned bytes) override {
    check_access(source, bytes);
    check_shared(target, bytes);
    // The hardware may write it at any time from now on.
    std::memset(target, poison, bytes);
    current().copies.push_back({target, source, bytes});
  }

  void finish_copies() override {
    for (const Copy &copy : std::exchange(current().copies, {}))
      std::memcpy(copy.target, copy.source, copy.bytes);
  }

  void check_shared(const void *address, unsigned bytes) override {
    const std::uintptr_t offset =
        reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(shared);
    if (offset % bytes != 0 || offset >= shared_bytes || offset + bytes > shared_bytes)
      stop(fmt::format("an access of {} bytes at {} in {} bytes of shared memory", bytes, offset,
                       shared_bytes));
  }

  void yield(bool polling) override {
    if (!polling)
      idle_ = 0;
    suspend();
  }

  void check_access(const void *address, unsigned bytes) override {
    idle_ = 0;
    if (reinterpret_cast<std::uintptr_t>(address) % bytes != 0)
      stop(fmt::format("a misaligned access of {} bytes", bytes));
    if (!launch_.is_allocated(address, bytes))
      stop(fmt::format("an access of {} bytes outside every allocation", bytes));
  }

private:
  Thread &current() { return warp_->block->threads[thread]; }
  void suspend() { scheduler_ = std::move(scheduler_).resume(); }

  /// The thread is never resumed.
  void stop(const std::string &what) {
    failure_ = fmt::format("{}, in thread {} of block {}", what, thread, block);
    suspend();
  }

  void start_cluster() {
    const auto cluster = std::make_shared<Cluster>();
    for (int rank = 0; rank < launch_.cluster; ++rank)
      start_block((waiting_.back() * launch_.cluster) + rank, cluster);
    waiting_.pop_back();
  }

  void start_block(std::int64_t index, const std::shared_ptr<Cluster> &cluster) {
    auto started = std::make_shared<Block>();
    started->index = index;
    started->cluster = cluster;
    cluster->blocks.emplace_back(started);
    started->shared.assign(launch_.shared_bytes + shared_guard_bytes, poison);
    started->running = launch_.block;
    started->threads.resize(launch_.block);
    for (Thread &each : started->threads)
      each.fiber = context::fiber(std::allocator_arg, RecycledStack(), [this](context::fiber &&from) {
        scheduler_ = std::move(from);
        launch_.entry(this, launch_.arguments);
        return std::move(scheduler_);
      });
    for (int first = 0; first < launch_.block; first += warp_size)
      warps_.push_back(std::make_unique<Warp>(Warp{started, first, random_() % 8 == 0}));
    ++resident_;
  }

  /// Gives each ready lane some turns, in a scrambled order.
  void run_warp(Warp &warp) {
    warp_ = &warp;
    block = warp.block->index;
    shared = warp.block->shared.data();
    const auto scramble = static_cast<int>(random_() % warp_size);
    bool any_ran = true;
    for (auto turns = 1 + (random_() % 24); turns > 0 && any_ran; --turns) {
      any_ran = false;
      for (int lane = 0; lane < warp_size && failure_.empty(); ++lane) {
        thread = warp.first_thread + (lane ^ scramble);
        if (current().state != State::Ready)
          continue;
        any_ran = true;
        ++idle_;
        current().fiber = std::move(current().fiber).resume();
        if (!current().fiber)
          retire_thread();
      }
    }
  }

  void retire_thread() {
    idle_ = 0;
    current().state = State::Done;
    --warp_->running;
    if (warp_->arrived > 0)
      failure_ = fmt::format("thread {} of block {} exited while its warp waited for it", thread, block);
    Block &owner = *warp_->block;
    if (--owner.running > 0)
      return;
    --resident_;
    if (!std::all_of(owner.shared.end() - shared_guard_bytes, owner.shared.end(),
                     [](unsigned char byte) { return byte == poison; }))
      failure_ =
          fmt::format("block {} wrote beyond its {} bytes of shared memory", block, launch_.shared_bytes);
  }

  const KernelLaunch &launch_;
  std::mt19937_64 random_;
  std::vector<std::int64_t> waiting_;
  std::vector<std::unique_ptr<Warp>> warps_;
  int residency_ = 1;
  int resident_ = 0;
  Warp *warp_ = nullptr;
  /// The way back from the running fiber.
  context::fiber scheduler_;
  std::int64_t idle_ = 0;
  std::string failure_;
};

} // namespace

std::string run_launch(const KernelLaunch &launch, std::uint64_t seed) {
  return Scheduler(launch, seed).run();
}

} // namespace gridfold::emulator
