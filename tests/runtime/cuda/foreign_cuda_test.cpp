// gridfold beside a caller that uses the driver itself: its streams, its graphs and its contexts.
#include "tests/runtime/cuda/caller.h"
#include "tests/support/programs.h"

#include <bit>
#include <cstring>
#include <numeric>

namespace gridfold::test {
namespace {

/// The caller's side: the primary context, current, and a stream in it.
struct Caller {
  Caller() {
    CUcontext context = nullptr;
    CUDA(cuDevicePrimaryCtxRetain, &context, 0);
    CUDA(cuCtxSetCurrent, context);
    CUDA(cuStreamCreate, &handle, CU_STREAM_NON_BLOCKING);
    stream = target.device.borrow_stream(handle);
  }

  Array allocate(i64 n) const {
    CUdeviceptr address = 0;
    CUDA(cuMemAlloc, &address, n * sizeof(i32));
    return Array::borrow_device(Primitive::I32, {n}, {std::bit_cast<void *>(address)}, target.device);
  }

  void write(const Array &device, const Array &host) const {
    CUDA(cuMemcpyHtoDAsync, std::bit_cast<CUdeviceptr>(device.data()), host.data(), host.size() * sizeof(i32),
         handle);
  }

  /// Captures in the strictest mode, in which any stray allocation or wait would spoil the graph.
  CUgraphExec capture(const std::function<void()> &enqueue) const {
    CUgraph graph = nullptr;
    CUgraphExec replay = nullptr;
    CUDA(cuStreamBeginCapture, handle, CU_STREAM_CAPTURE_MODE_GLOBAL);
    enqueue();
    CUDA(cuStreamEndCapture, handle, &graph);
    CUDA(cuGraphInstantiate, &replay, graph, 0);
    CUDA(cuGraphDestroy, graph);
    return replay;
  }

  Target target = gpu_target();
  CUstream handle = nullptr;
  std::optional<Stream> stream;
};

Program two_scans() { return parse("input xs: i32[n]\nys = scanr1(scanl1(xs, add), bit_xor)\noutput ys"); }

} // namespace

GPU_TEST("a captured scan is right on 100 replays with changing input") {
  const Caller caller;
  constexpr i64 n = 5'000'011;
  const Array xs = caller.allocate(n);
  const Array ys = caller.allocate(n);
  std::optional<Executable> executable(std::in_place, two_scans(), caller.target.options());
  executable->run({xs}, {ys}, caller.stream).wait();
  // The graph alone keeps the run, its scratch and its kernels alive.
  CUgraphExec replay = caller.capture([&] { executable->run({xs}, {ys}, caller.stream); });
  executable.reset();
  const Array host = random_array(Primitive::I32, {n});
  const std::span values(static_cast<u32 *>(host.data()), n);
  for (u32 round = 0; round < 100; ++round) {
    for (u32 &value : values)
      value = value * 2654435761U + round;
    caller.write(xs, host);
    CUDA(cuGraphLaunch, replay, caller.handle);
    std::vector<u32> expected(n);
    std::inclusive_scan(values.begin(), values.end(), expected.begin());
    std::inclusive_scan(expected.rbegin(), expected.rend(), expected.rbegin(), std::bit_xor());
    CHECK(std::memcmp(ys.to_host(caller.stream).data(), expected.data(), n * sizeof(u32)) == 0);
    caller.target.device.trim();
  }
  const std::size_t held = caller.target.device.memory_usage().used;
  CUDA(cuGraphExecDestroy, replay);
  const Device &device = caller.target.device;
  CHECK(holds_after_trims(device, [&] { return device.memory_usage().used <= held - (n * sizeof(i32)); }));
}

GPU_TEST("opening a device does not spoil a capture") {
  const Caller caller;
  CUgraphExec replay = caller.capture([] { CHECK(Device::from_context().memory_usage().reserved == 0); });
  CUDA(cuGraphExecDestroy, replay);
}

GPU_TEST("a replayed graph reports its faults") {
  const Caller caller;
  const Array xs = caller.allocate(3);
  const Executable executable(parse("input xs: i32[n]\ny = fold(map(xs, x => 60 / x), 0, add)\noutput y"),
                              caller.target.options());
  Execution execution = executable.bind({xs}, {}, caller.stream);
  CUgraphExec replay = caller.capture([&] { execution.launch(); });
  const auto divide_by = [&](i32 divisor) {
    caller.write(xs, Buffer<i32>(std::vector{1, divisor, 6}, {3}).array());
    CUDA(cuGraphLaunch, replay, caller.handle);
  };
  const auto total = [&] { return Buffer<i32, 0>(execution.outputs()[0]).to_vector()[0]; };
  divide_by(2);
  CHECK(total() == 100);
  divide_by(0);
  CHECK_ERROR(execution.wait(), Fault, "map: integer division by zero");
  CHECK_ERROR(total(), Fault, "map: integer division by zero");
  divide_by(3);
  execution.wait();
  CHECK(total() == 90);
  CUDA(cuGraphExecDestroy, replay);
}

GPU_TEST("what cannot be captured is refused, and leaves the capture sound") {
  const Caller caller;
  const Array xs = caller.allocate(10);
  const Executable scans(two_scans(), caller.target.options());
  const auto iota =
      compile([](Scalar<i64> n) { return generate(n, [](auto i) { return i; }); }, caller.target.options());
  std::optional<Array> older = Array::allocate(Primitive::I32, {10}, *caller.stream);
  CUgraphExec replay = caller.capture([&] {
    CHECK_ERROR(iota.on(caller.stream, 5), Unsupported, "capture", "input arg0");
    CHECK_ERROR(scans.run({Array::zeros(Primitive::I32, {10})}, {}, caller.stream), Unsupported, "input xs",
                "on the host");
    CHECK_ERROR(scans.run({xs}, {}, caller.stream).wait(), Unsupported, "being captured");
    older.reset();
  });
  CUDA(cuGraphLaunch, replay, caller.handle);
  CUDA(cuStreamSynchronize, caller.handle);
  CUDA(cuGraphExecDestroy, replay);
}

GPU_TEST("an array that is dropped while its own stream is captured is released afterwards") {
  Caller caller;
  const Device &device = caller.target.device;
  const Stream own = device.create_stream();
  caller.handle = static_cast<CUstream>(own.native());
  device.trim();
  const std::size_t before = device.memory_usage().used;
  std::optional<Array> array = Array::allocate(Primitive::I32, {1 << 20}, own);
  CUDA(cuGraphExecDestroy, caller.capture([&] { array.reset(); }));
  CHECK(device.memory_usage().used > before);
  device.trim();
  CHECK(device.memory_usage().used <= before);
}

GPU_TEST("arrays and runs outlive the caller's stream") {
  const Caller caller;
  const Array xs = random_array(Primitive::I32, {1'000'000});
  Execution execution = Executable(two_scans(), caller.target.options()).run({xs}, {}, caller.stream);
  CUDA(cuStreamDestroy, caller.handle);
  check_same(execution.outputs(), interpreted(two_scans(), {xs}));
}

GPU_TEST("the same program runs in two contexts, and leaves the current one alone") {
  const Caller caller;
  CUcontext other = nullptr;
#if CUDA_VERSION >= 13000
  CUDA(cuCtxCreate, &other, nullptr, 0, 0);
#else
  CUDA(cuCtxCreate, &other, 0, 0);
#endif
  {
    const Device device = Device::from_context();
    const Array xs = random_array(Primitive::I32, {100'000});
    const Executable there(two_scans(), {.device = device});
    check_against_interpreter(there, {xs});
    check_against_interpreter(Executable(two_scans(), caller.target.options()), {xs});
    CUcontext current = nullptr;
    CUDA(cuCtxGetCurrent, &current);
    CHECK(current == other);
    CHECK_ERROR(there.run({xs}, {}, caller.stream), InvalidArgument, "another device or context");
    CHECK_ERROR(there.run({xs.to_device(*caller.stream)}), InvalidArgument, "input xs", "another context");
    CHECK_ERROR(device.borrow_stream(caller.handle), InvalidArgument, "another device or context");
  }
  CUDA(cuCtxDestroy, other);
}

} // namespace gridfold::test
