// A device with no memory pools, as some virtual GPUs are.
#include "tests/runtime/cuda/caller.h"
#include "tests/support/programs.h"

#include <map>

namespace gridfold::test {
namespace {

/// The target's own driver, but for its pools. It has 64 MiB in all, as far as the limit on idle memory goes.
Target without_pools(const Target &target) {
  static const runtime::Driver *real = nullptr;
  static std::map<const runtime::Driver *, runtime::Driver> tables;
  real = &gpu_of(target.device).context->driver();
  runtime::Driver &table = tables[real] = *real;
  table.cuDeviceGetAttribute = [](int *out, CUdevice_attribute attribute, CUdevice device) {
    *out = 0;
    return attribute == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED
               ? CUDA_SUCCESS
               : real->cuDeviceGetAttribute(out, attribute, device);
  };
  table.cuMemGetInfo = [](std::size_t *free, std::size_t *total) {
    *free = *total = std::size_t{64} << 20;
    return CUDA_SUCCESS;
  };
  table.cuMemPoolCreate = [](auto...) { return CUDA_ERROR_NOT_SUPPORTED; };
  table.cuMemAllocFromPoolAsync = [](auto...) { return CUDA_ERROR_NOT_SUPPORTED; };
  table.cuMemFreeAsync = [](auto...) { return CUDA_ERROR_NOT_SUPPORTED; };
  return {reopen(target, table), target.is_emulator};
}

} // namespace

TARGET_TEST("a device with no memory pools runs programs and graphs") {
  const Target bare = without_pools(target);
  {
    const CallersStream caller(bare, CU_STREAM_DEFAULT);
    const Executable executable(scaled_sums(), bare.options());
    const Array host = random_array(Primitive::I32, {target.is_emulator ? 300 : 1'000'003});
    const std::vector<Array> expected = interpreted(scaled_sums(), {host});
    for (const Stream &stream : {bare.device.default_stream(), bare.device.create_stream(), *caller})
      check_same(executable.run({host}, {}, stream).outputs(), expected);
    const Array xs = host.to_device(*caller);
    std::optional<Array> ys;
    const auto replay = caller.capture([&] {
      bare.device.trim();
      ys = executable.run({xs}, {}, *caller).outputs()[0];
    });
    replay();
    check_same({ys->to_host(*caller)}, expected);
    CHECK_ERROR(Array::allocate(Primitive::U8, {i64{1} << 40}, *caller), OutOfMemory, "1099511627776 bytes");
  }
  CHECK(holds_after_trims(bare.device, [&] { return bare.device.memory_usage().reserved == 0; }));
}

TARGET_TEST("with no memory pools, a block is reused behind its last use, and few are kept") {
  const Target bare = without_pools(target);
  const CallersStream caller(bare, CU_STREAM_NON_BLOCKING);
  const Stream other = bare.device.create_stream();
  const Executable executable(scaled_sums(), bare.options());
  const Array xs = random_array(Primitive::I32, {300}).to_device(*caller);
  std::optional<Execution> execution = executable.run({xs}, {}, *caller);
  execution->wait();
  const void *const address = execution->outputs()[0].data();
  const runtime::Fence fence(*gpu_of(bare.device).context);
  {
    const Gate gate(target, caller.handle());
    execution->launch();
    execution.reset();
    CHECK(Array::allocate(Primitive::I32, {290}, other).data() == address);
    fence.record(static_cast<CUstream>(other.native()));
    CHECK(!fence.has_passed());
  }
  other.synchronize();
  CHECK((!target.is_emulator || emulator::is_idle(caller.handle())));

  for (i64 mebibytes = 1; mebibytes <= 9; ++mebibytes) {
    Array::allocate(Primitive::U8, {mebibytes << 20}, other);
    other.synchronize();
  }
  const Array last = Array::allocate(Primitive::U8, {1}, other);
  const MemoryUsage usage = bare.device.memory_usage();
  CHECK(usage.reserved > usage.used);
  CHECK(usage.reserved - usage.used <= std::size_t{8} << 20);
}

} // namespace gridfold::test
