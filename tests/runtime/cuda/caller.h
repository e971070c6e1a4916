// A caller with streams and graphs of its own, on the emulator or on a GPU.
#pragma once

#include "runtime/cuda/gpu.h"
#include "support/access.h"
#include "tests/emulator/emulator.h"
#include "tests/emulator/streams.h"
#include "tests/support/arrays.h"
#include "tests/support/targets.h"

#include <gridfold/ir/parse.h>

#include <dlfcn.h>

#include <future>
#include <thread>

#define GRIDFOLD_SYMBOL(name) #name
/// Calls the real driver, and requires success.
#define CUDA(name, ...)                                                                                      \
  REQUIRE(reinterpret_cast<decltype(&(name))>(                                                               \
              dlsym(dlopen("libcuda.so.1", RTLD_NOW), GRIDFOLD_SYMBOL(name)))(__VA_ARGS__) == CUDA_SUCCESS)

namespace gridfold::test {

inline const runtime::Gpu &gpu_of(const Device &device) { return *detail::Access::impl(device); }

/// The target's GPU as a new device, with a pool and kernels of its own. `table` must outlive it.
inline Device reopen(const Target &target, const runtime::Driver &table) {
  return detail::Access::wrap<Device>(std::make_shared<runtime::Gpu>(
      std::make_shared<runtime::Context>(table, 0), gpu_of(target.device).compiler));
}

/// Two kernels, with a temporary and scratch.
inline Program scaled_sums() {
  return parse(
      "input xs: i32[n]\ntotal = fold(xs, 0, add)\nys = scanl1(map(xs, x => x * total), add)\noutput ys");
}

/// Keeps the context current while it lives.
class CallersStream {
public:
  CallersStream(const Target &target, CUstream_flags flags)
      : is_emulator_(target.is_emulator), driver_(gpu_of(target.device).context->driver()) {
    REQUIRE(driver_.cuCtxPushCurrent(gpu_of(target.device).context->handle()) == CUDA_SUCCESS);
    REQUIRE(driver_.cuStreamCreate(&handle_, flags) == CUDA_SUCCESS);
    stream_ = target.device.borrow_stream(handle_);
  }
  CallersStream(const CallersStream &) = delete;
  CallersStream &operator=(const CallersStream &) = delete;
  ~CallersStream() {
    CUcontext popped = nullptr;
    driver_.cuStreamDestroy(handle_);
    driver_.cuCtxPopCurrent(&popped);
  }

  const Stream &operator*() const { return *stream_; }
  CUstream handle() const { return handle_; }

  /// Captures in the strictest mode, and requires a sound graph. The result replays it, and keeps it alive.
  std::function<void()> capture(const std::function<void()> &enqueue) const {
    if (is_emulator_) {
      emulator::begin_capture(handle_);
      CHECK(message_of(enqueue).empty());
      const std::shared_ptr<emulator::Graph> graph = emulator::end_capture(handle_);
      CAPTURE(graph->failure);
      REQUIRE(graph->failure.empty());
      return [this, graph] { REQUIRE(emulator::launch_graph(*graph, handle_) == CUDA_SUCCESS); };
    }
    CUgraph graph = nullptr;
    CUgraphExec made = nullptr;
    CUDA(cuStreamBeginCapture, handle_, CU_STREAM_CAPTURE_MODE_GLOBAL);
    const std::string error = message_of(enqueue);
    CAPTURE(error);
    CHECK(error.empty());
    CUDA(cuStreamEndCapture, handle_, &graph);
    CUDA(cuGraphInstantiate, &made, graph, 0);
    CUDA(cuGraphDestroy, graph);
    const std::shared_ptr<CUgraphExec_st> replay(made,
                                                 [](CUgraphExec old) { CUDA(cuGraphExecDestroy, old); });
    return [this, replay] { CUDA(cuGraphLaunch, replay.get(), handle_); };
  }

private:
  bool is_emulator_;
  const runtime::Driver &driver_;
  CUstream handle_ = nullptr;
  std::optional<Stream> stream_;
};

/// Keeps later work on a stream unfinished while it lives, as the emulator does by itself. A wait for that
/// work gets through after some seconds, so that a test fails and does not hang.
class Gate {
public:
  Gate(const Target &target, CUstream stream) {
    if (target.is_emulator)
      return;
    const CUhostFn block = [](void *future) {
      const std::unique_ptr<std::future<void>> opened(static_cast<std::future<void> *>(future));
      opened->wait_for(std::chrono::seconds(10));
    };
    auto *const future = new std::future<void>(open_.get_future());
    CUDA(cuLaunchHostFunc, stream, block, future);
  }

private:
  std::promise<void> open_;
};

/// A real driver lets go of a graph's objects on a thread of its own, which takes a moment.
inline bool holds_after_trims(const Device &device, const std::function<bool()> &condition) {
  for (int attempt = 0; attempt < 500; ++attempt) {
    device.trim();
    if (condition())
      return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

} // namespace gridfold::test
