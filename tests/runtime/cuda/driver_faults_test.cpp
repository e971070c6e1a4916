// Makes each call of the driver fail in turn, over a tour of all that the runtime does.
#include "runtime/cuda/gpu.h"
#include "support/access.h"
#include "tests/emulator/emulator.h"
#include "tests/emulator/streams.h"
#include "tests/support/arrays.h"
#include "tests/support/cold_device.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <dlpack/dlpack.h>
#include <llvm/ADT/ScopeExit.h>

#include <map>
#include <mutex>
#include <set>

namespace gridfold::test {
namespace {

/// Each call that takes something, and the one that gives it back.
const std::map<std::string, std::string> releases{{"cuDevicePrimaryCtxRetain", "cuDevicePrimaryCtxRelease"},
                                                  {"cuCtxPushCurrent", "cuCtxPopCurrent"},
                                                  {"cuStreamCreate", "cuStreamDestroy"},
                                                  {"cuEventCreate", "cuEventDestroy"},
                                                  {"cuMemPoolCreate", "cuMemPoolDestroy"},
                                                  {"cuMemAllocFromPoolAsync", "cuMemFreeAsync"},
                                                  {"cuMemAlloc", "cuMemFree"},
                                                  {"cuMemHostAlloc", "cuMemFreeHost"},
                                                  {"cuModuleLoadData", "cuModuleUnload"},
                                                  {"cuGraphCreate", "cuGraphDestroy"},
                                                  {"cuGraphInstantiate", "cuGraphExecDestroy"},
                                                  {"cuUserObjectCreate", "cuUserObjectRelease"}};

bool is_release(const std::string &name) {
  return std::ranges::any_of(releases, [&](const auto &pair) { return pair.second == name; });
}

/// Clean-up makes these calls too, and has nobody to tell. The last changes nothing if it fails.
const std::set<std::string> may_go_unreported{
    "cuCtxGetCurrent", "cuCtxPushCurrent",  "cuEventQuery",        "cuEventSynchronize",
    "cuEventRecord",   "cuStreamWaitEvent", "cuStreamIsCapturing", "cuThreadExchangeStreamCaptureMode"};

constexpr int every_call_up_to = 40;

struct Saboteur {
  std::mutex mutex;
  /// The function, and which of its calls from 1 up.
  std::string victim;
  int occurrence = 0;
  CUresult error = CUDA_ERROR_UNKNOWN;
  std::map<std::string, int> calls;
  std::map<std::string, int> effects;

  bool has_pools = true;

  void aim(std::string function, int call) {
    victim = std::move(function);
    occurrence = call;
    calls.clear();
    effects.clear();
  }

  /// A call that gives something back still does so, as when the driver reports an earlier kernel's failure.
  CUresult call(const std::string &name, const std::function<CUresult()> &real) {
    std::unique_lock lock(mutex);
    const bool fails = ++calls[name] == occurrence && name == victim;
    if (fails && !is_release(name))
      return error;
    lock.unlock();
    const CUresult result = real();
    lock.lock();
    effects[name] += result == CUDA_SUCCESS ? 1 : 0;
    return fails ? error : result;
  }
};

Saboteur &saboteur() {
  static Saboteur instance;
  return instance;
}

const runtime::Driver &small_driver() {
  static const runtime::Driver table = [] {
    runtime::Driver driver = emulator::driver();
    driver.cuDeviceGetAttribute = [](int *out, CUdevice_attribute attribute, CUdevice device) {
      if (attribute == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) {
        *out = saboteur().has_pools ? 1 : 0;
        return CUDA_SUCCESS;
      }
      // A sweep displaces the L2 cache.
      *out = 16;
      return attribute == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE
                 ? CUDA_SUCCESS
                 : emulator::driver().cuDeviceGetAttribute(out, attribute, device);
    };
    return driver;
  }();
  return table;
}

const runtime::Driver &sabotaged_driver() {
  static const runtime::Driver table = [] {
    runtime::Driver driver;
#define GRIDFOLD_SABOTAGE(name)                                                                              \
  driver.name = [](auto... arguments) {                                                                      \
    return saboteur().call(#name, [&] { return small_driver().name(arguments...); });                        \
  };
    GRIDFOLD_DRIVER_FUNCTIONS(GRIDFOLD_SABOTAGE)
    GRIDFOLD_GRAPH_FUNCTIONS(GRIDFOLD_SABOTAGE)
#undef GRIDFOLD_SABOTAGE
    return driver;
  }();
  return table;
}

class Tour {
public:
  /// Returns the errors that its steps threw.
  int run() {
    step([&] { device_ = emulator::open({}, sabotaged_driver()); });
    step([&] { own_ = device_->create_stream(); });
    step([&] { borrowed_ = device_->borrow_stream(own_->native()); });
    step([&] { xs_ = host_.to_device(*own_); });
    run_program(
        "ys = scanl1(map(xs, x => x / (sum(xs) | 1)), add)\nzs = filter(ys, y => y > 0)\noutput zs, xs");
    run_program("ys = while([xs], v => extent(v, 0) > 3, v => [filter(reverse(v), x => false)])\noutput ys");
    run_graph();
    change_kernels();
    share_memory();
    capture(compiled("ys = map(xs, x => x + 1)\noutput ys"));
    query_kernels();
    step([&] { device_->trim(); });
    step([&] { device_->memory_usage(); });
    use_no_pools();
    copy_through_pinned_buffers();
    return errors_;
  }

private:
  /// A step that fails must say so in a typed error, and then work on the same objects.
  void step(const std::function<void()> &action) {
    try {
      action();
    } catch (const Error &error) {
      CAPTURE(error.what());
      CHECK(error.kind() ==
            (saboteur().error == CUDA_ERROR_OUT_OF_MEMORY ? ErrorKind::OutOfMemory : ErrorKind::Driver));
      ++errors_;
      action();
    }
  }

  Executable compiled(const std::string &text) const {
    return Executable(parse("input xs: i32[n]\n" + text), {.device = device_, .policy = force({64, 1})});
  }

  void run_program(const std::string &text) {
    const Executable executable = compiled(text);
    std::optional<Execution> execution;
    step([&] { execution = executable.bind({*xs_}, {}, borrowed_); });
    step([&] { execution->launch(); });
    step([&] { execution->wait(); });
    step([&] { check_same(execution->outputs(), interpreted(executable.program(), {host_})); });
  }

  void share_memory() {
    step([&] {
      const auto tensor = [](DLManagedTensor *held) { held->deleter(held); };
      const std::unique_ptr<DLManagedTensor, decltype(tensor)> shared(to_dlpack(*xs_, 0, borrowed_));
      check_same({Array::borrow_device(Primitive::I32, host_.shape(), {shared->dl_tensor.data}, *device_)},
                 {host_});
    });
  }

  /// The second run updates the graph that the first has left.
  void run_graph() {
    const Executable executable =
        compiled("ys, k = while([xs, 0], (v, i) => i < 2, (v, i) => [map(v, x => x + 1), i + 1])\noutput ys");
    const std::vector<Array> expected = interpreted(executable.program(), {host_});
    for (const Array &xs : {*xs_, host_})
      step([&] { check_same(executable.run({xs}, {}, borrowed_).outputs(), expected); });
    if (GRIDFOLD_HAS_CONDITIONAL_NODES)
      capture(executable);
  }

  /// From a stand-in to the tuned kernel, and on to two of its contenders.
  void change_kernels() {
    std::optional<ColdDevice> cold;
    step([&] { cold.emplace(*device_); });
    const Executable executable(parse("input xs: i32[n]\nys = map(xs, x => x + 1)\noutput ys"),
                                cold->options(autotune_policy()));
    std::optional<Execution> execution;
    step([&] { execution = executable.run({*xs_}); });
    cold->let_compile();
    step([&] { execution->wait(); });
    step([&] { executable.prepare({host_.size()}); });
    for (int launch = 0; launch < 3; ++launch)
      step([&] { execution->launch(); });
    step([&] { execution->wait(); });
    step([&] { check_same(execution->outputs(), interpreted(executable.program(), {host_})); });
  }

  /// A capture that has failed is begun again.
  void capture(const Executable &executable) {
    std::optional<Execution> execution;
    step([&] { execution = executable.bind({*xs_}, {}, borrowed_); });
    auto *const stream = static_cast<CUstream>(own_->native());
    step([&] {
      emulator::begin_capture(stream);
      const auto end = llvm::make_scope_exit([&] { emulator::end_capture(stream); });
      execution->launch();
    });
  }

  void use_no_pools() {
    std::optional<Device> device;
    saboteur().has_pools = false;
    step([&] { device = emulator::open({}, sabotaged_driver()); });
    saboteur().has_pools = true;
    for (int use = 0; use < 2; ++use)
      step([&] { check_same({host_.to_device(device->default_stream())}, {host_}); });
  }

  void copy_through_pinned_buffers() {
    detail::Access::impl(*device_)->host_copier->chunk_bytes = 32;
    step([&] { check_same({host_.to_device(*own_)}, {host_}); });
  }

  void query_kernels() {
    const runtime::Gpu &gpu = *detail::Access::impl(*device_);
    step([&] { runtime::Context(sabotaged_driver(), gpu.context->handle()); });
    const Executable executable = compiled("ys = map(xs, x => x + 1)\noutput ys");
    step([&] {
      Sweep sweep;
      measure(sweep, executable, {5}, {.blocks = {32}, .items = {1}, .grids = {0}, .repeats = 1});
    });
    const std::string source = executable.emit(Stage::Cuda, DeviceProfile::named("h100"), {5});
    step([&] {
      CudaKernel kernel =
          CudaKernel::from_function(gpu.load({"gridfold_map", source, 90, false})->function(), *device_);
      kernel.set_cache_preference(CachePreference::Shared);
      const BestBlock best = kernel.best_block();
      CHECK(best.block > 0);
    });
  }

  Array host_ = random_array(Primitive::I32, {70});
  std::optional<Device> device_;
  std::optional<Stream> own_;
  std::optional<Stream> borrowed_;
  std::optional<Array> xs_;
  int errors_ = 0;
};

int errors_when_failing(const std::string &function, int occurrence) {
  saboteur().aim(function, occurrence);
  const int errors = Tour().run();
  // A failed exchange leaves the thread's mode relaxed, which would blind later tests.
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  emulator::driver().cuThreadExchangeStreamCaptureMode(&mode);
  for (const auto &[take, give] : releases) {
    CAPTURE(take);
    CHECK(saboteur().effects[take] == saboteur().effects[give]);
  }
  return errors;
}

} // namespace

TEST_CASE("a failing driver call gives a typed error, leaks nothing, and leaves all usable") {
  saboteur().error = CUDA_ERROR_UNKNOWN;
  REQUIRE(errors_when_failing("", 0) == 0);
  std::map<std::string, int> calls = saboteur().calls;
  // These two only describe another call's failure.
  CHECK(calls.size() + 2 == sizeof(runtime::Driver) / sizeof(void *));
  for (const auto &[function, count] : calls) {
    // A sweep repeats a few calls thousands of times, so beyond the first ones this takes ever longer steps.
    for (int occurrence = 1; occurrence <= count; occurrence += 1 + (occurrence / every_call_up_to)) {
      CAPTURE(function, occurrence);
      const int errors = errors_when_failing(function, occurrence);
      CHECK(errors <= 1);
      // A graph is updated only where an address has changed, so a tour may make fewer calls than the first.
      if (saboteur().calls[function] < occurrence)
        break;
      CHECK((errors == 1 || is_release(function) || may_go_unreported.contains(function)));
    }
  }
}

TEST_CASE("opening a device starts the driver's allocator, keeps nothing, and works if it is full") {
  saboteur().aim("", 0);
  const Device device = emulator::open({}, sabotaged_driver());
  CHECK(saboteur().effects["cuMemAllocFromPoolAsync"] == 1);
  CHECK(saboteur().effects["cuMemFreeAsync"] == 1);
  CHECK(device.memory_usage().reserved == 0);
  static runtime::Driver full = emulator::driver();
  full.cuMemAllocFromPoolAsync = [](auto...) { return CUDA_ERROR_OUT_OF_MEMORY; };
  CHECK(emulator::open({}, full).profile().architecture == 90);
}

TEST_CASE("an allocation that runs out of memory trims the pool and tries again") {
  const Device device = emulator::open({}, sabotaged_driver());
  saboteur().error = CUDA_ERROR_OUT_OF_MEMORY;
  saboteur().aim("cuMemAllocFromPoolAsync", 1);
  CHECK(Array::allocate(Primitive::U8, {100}, device.default_stream()).size() == 100);
  CHECK(saboteur().calls["cuMemPoolTrimTo"] == 1);
  CHECK_ERROR(Array::allocate(Primitive::U8, {i64{1} << 34}, device.default_stream()), OutOfMemory,
              "asked for 17179869184 bytes", "free of 8589934592");
}

} // namespace gridfold::test
