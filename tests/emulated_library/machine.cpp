// Gives a copy of the library one GPU, which is the emulator, and gives a test in Python what a framework
// would do with streams and graphs. The linker takes these members of Device in place of the library's own.
#include "runtime/cuda/gpu.h"
#include "support/access.h"
#include "tests/emulator/emulator.h"
#include "tests/emulator/streams.h"
#include "tests/support/laboratory.h"

using namespace gridfold;

int Device::count() { return 1; }

Device Device::open(int) {
  static const auto *const device = new Device(test::small_emulator());
  return *device;
}

namespace {

runtime::Current in_context() { return runtime::Current(*detail::Access::impl(Device::open())->context); }

} // namespace

extern "C" {

CUstream gf_emulated_create_stream() {
  const runtime::Current current = in_context();
  CUstream stream = nullptr;
  emulator::driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
  return stream;
}

void gf_emulated_destroy_stream(CUstream stream) {
  const runtime::Current current = in_context();
  emulator::driver().cuStreamDestroy(stream);
}

void gf_emulated_synchronize(CUstream stream) {
  const runtime::Current current = in_context();
  emulator::driver().cuStreamSynchronize(stream);
}

bool gf_emulated_is_idle(CUstream stream) { return emulator::is_idle(stream); }

/// The emulator's memory is the host's, so Python can read and write it.
CUdeviceptr gf_emulated_allocate(std::size_t bytes) {
  const runtime::Current current = in_context();
  CUdeviceptr address = 0;
  emulator::driver().cuMemAlloc(&address, bytes);
  return address;
}

/// Work of a framework's own.
void gf_emulated_clear(CUdeviceptr address, std::size_t bytes, CUstream stream) {
  const runtime::Current current = in_context();
  emulator::driver().cuMemsetD8Async(address, 0, bytes, stream);
}

void gf_emulated_begin_capture(CUstream stream) {
  const runtime::Current current = in_context();
  emulator::begin_capture(stream);
}

/// Null if a rule of capture was broken.
emulator::Graph *gf_emulated_end_capture(CUstream stream) {
  const runtime::Current current = in_context();
  std::unique_ptr<emulator::Graph> graph = emulator::end_capture(stream);
  return graph->failure.empty() ? graph.release() : nullptr;
}

bool gf_emulated_replay(const emulator::Graph *graph, CUstream stream) {
  const runtime::Current current = in_context();
  return emulator::launch_graph(*graph, stream) == CUDA_SUCCESS;
}

void gf_emulated_destroy_graph(const emulator::Graph *graph) { delete graph; }
}
