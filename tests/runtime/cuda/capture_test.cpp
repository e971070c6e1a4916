// Nothing that gridfold does may fail a graph capture, its caller's or another thread's.
#include "tests/runtime/cuda/caller.h"
#include "tests/support/programs.h"

#include <dlpack/dlpack.h>

namespace gridfold::test {
namespace {

void on_another_thread(const std::function<void()> &action) { std::async(std::launch::async, action).get(); }

/// Does all that needs no stream named, with arrays and runs that were last on the default stream.
void tour_beside_capture(const Target &target, CUstream_flags flags, bool on_this_thread) {
  const CallersStream caller(target, flags);
  const runtime::Driver &driver = gpu_of(target.device).context->driver();
  const Array host = random_array(Primitive::I32, {300});
  const std::vector<Array> expected = interpreted(scaled_sums(), {host});
  const Executable executable(scaled_sums(), target.options());
  const Stream other = target.device.create_stream();
  std::optional<Array> xs = host.to_device(target.device.default_stream());
  std::optional<Execution> earlier = executable.run({*xs});
  std::vector<Array> seen;
  const auto tour = [&] {
    seen.push_back(earlier->outputs()[0].to_host());
    seen.push_back(
        Array::borrow_device(Primitive::I32, {300}, {earlier->outputs()[0].data()}, target.device).to_host());
    seen.push_back(executable.run({*xs}, {}, other).outputs()[0].to_host());
    seen.push_back(from_dlpack(to_dlpack(earlier->outputs()[0]), target.device).to_host());
    earlier.reset();
    xs.reset();
    target.device.trim();
    target.device.memory_usage();
    // This opens a device, loads kernels, and then unloads them and closes it.
    const Device device = reopen(target, driver);
    seen.push_back(Executable(scaled_sums(), {.device = device})
                       .run({host}, {}, device.create_stream())
                       .outputs()[0]
                       .to_host());
    CHECK_ERROR(Array::allocate(Primitive::U8, {i64{1} << 40}, other), OutOfMemory, "asked for");
  };
  caller.capture([&] { on_this_thread ? tour() : on_another_thread(tour); });
  CHECK(seen.size() == 5);
  for (const Array &array : seen)
    check_same({array}, expected);
}

} // namespace

TARGET_TEST("a capture survives all that gridfold does beside it") {
  for (const CUstream_flags flags : {CU_STREAM_DEFAULT, CU_STREAM_NON_BLOCKING})
    for (const bool on_this_thread : {true, false}) {
      CAPTURE(flags, on_this_thread);
      tour_beside_capture(target, flags, on_this_thread);
    }
}

TARGET_TEST("a blocking stream captures a cold run on arrays from the default stream") {
  const CallersStream caller(target, CU_STREAM_DEFAULT);
  const Device device = reopen(target, gpu_of(target.device).context->driver());
  const Array host = random_array(Primitive::I32, {300});
  std::optional<Array> xs = host.to_device(device.default_stream());
  std::optional<Array> ys;
  {
    const auto replay = caller.capture([&] {
      ys = Executable(scaled_sums(), {.device = device}).run({*xs}, {}, *caller).outputs()[0];
      xs.reset();
    });
    replay();
    replay();
    check_same({ys->to_host(*caller)}, interpreted(scaled_sums(), {host}));
  }
  ys.reset();
  CHECK(holds_after_trims(device, [&] { return device.memory_usage().used == 0; }));
}

TARGET_TEST("the default stream is refused while a blocking stream is captured") {
  const CallersStream caller(target, CU_STREAM_DEFAULT);
  const Stream legacy = target.device.default_stream();
  const Array host = random_array(Primitive::I32, {300});
  const Array xs = host.to_device(legacy);
  const Executable executable(scaled_sums(), target.options());
  Execution execution = executable.run({xs});
  const std::vector<std::function<void()>> uses{
      [&] { executable.run({xs}); }, [&] { execution.launch(); },     [&] { execution.wait(); },
      [&] { legacy.synchronize(); }, [&] { host.to_device(legacy); }, [&] { xs.to_host(legacy); }};
  caller.capture([&] {
    for (const std::function<void()> &use : uses)
      CHECK_ERROR(use(), Unsupported, "default stream", "blocking stream is being captured");
  });
  check_same(execution.outputs(), interpreted(scaled_sums(), {host}));
}

TARGET_TEST("other streams wait for the default stream's work, during a capture too") {
  const CallersStream caller(target, CU_STREAM_DEFAULT);
  const runtime::Context &context = *gpu_of(target.device).context;
  const Executable executable(scaled_sums(), target.options());
  const Stream reader = target.device.create_stream();
  const Array xs = random_array(Primitive::I32, {300}).to_device(reader);
  for (const bool in_capture : {false, true}) {
    Execution first = executable.bind({xs});
    Execution second = executable.bind(first.outputs(), {}, reader);
    first.launch();
    second.launch();
    target.device.trim();
    const runtime::Fence fence(context);
    const auto read = [&] {
      second.launch();
      const runtime::Current relaxed(context);
      fence.record(static_cast<CUstream>(reader.native()));
      // Time for a GPU to get there, if nothing holds it back.
      std::this_thread::sleep_for(std::chrono::milliseconds(target.is_emulator ? 0 : 200));
      CHECK(!fence.has_passed());
    };
    {
      const Gate gate(target, nullptr);
      first.launch();
      if (in_capture)
        caller.capture(read);
      else
        read();
    }
    second.wait();
    CHECK((!target.is_emulator || emulator::is_idle(nullptr)));
  }
}

TARGET_TEST("a tensor for a capturing stream is ready, and lives as long as the graph") {
  const CallersStream caller(target, CU_STREAM_DEFAULT);
  const runtime::Driver &driver = gpu_of(target.device).context->driver();
  const Device device = reopen(target, driver);
  const Array host = random_array(Primitive::I32, {300});
  const Array copy = Array::allocate(Primitive::I32, {300}, *caller);
  for (const Stream &writer : {device.default_stream(), device.create_stream(), *caller})
    for (const bool is_shared_first : {false, true}) {
      std::optional<Array> ys =
          Executable(scaled_sums(), {.device = device}).run({host}, {}, writer).outputs()[0];
      DLManagedTensor *tensor = is_shared_first ? to_dlpack(*ys, 0, *caller) : nullptr;
      {
        const auto replay = caller.capture([&] {
          tensor = tensor ? tensor : to_dlpack(*ys, 0, *caller);
          CHECK(driver.cuMemcpyDtoDAsync(runtime::to_address(copy.data()),
                                         runtime::to_address(tensor->dl_tensor.data), 300 * sizeof(i32),
                                         caller.handle()) == CUDA_SUCCESS);
          tensor->deleter(tensor);
          ys.reset();
        });
        if (target.is_emulator && !is_shared_first && writer.native() != caller.handle())
          CHECK(emulator::is_idle(static_cast<CUstream>(writer.native())));
        device.trim();
        CHECK(device.memory_usage().used > 0);
        replay();
        check_same({copy.to_host(*caller)}, interpreted(scaled_sums(), {host}));
      }
      CHECK(holds_after_trims(device, [&] { return device.memory_usage().used == 0; }));
    }
}

TEST_CASE("no stream joins a capture by waiting for an array") {
  const Target target = emulator_target();
  const Executable executable(scaled_sums(), target.options());
  const Stream writer = target.device.create_stream();
  const Array xs = random_array(Primitive::I32, {300}).to_device(writer);
  emulator::begin_capture(static_cast<CUstream>(writer.native()));
  CHECK_ERROR(executable.run({xs}), Unsupported, "another stream", "captured");
  CHECK_ERROR(to_dlpack(xs), Unsupported, "another stream", "captured");
  target.device.trim();
  CHECK(emulator::end_capture(static_cast<CUstream>(writer.native()))->failure.empty());
  check_same(executable.run({xs}).outputs(), interpreted(scaled_sums(), {xs}));
}

TEST_CASE("a capture records no copy of a length or a fault to the host") {
  const Target target = emulator_target();
  const CallersStream caller(target, CU_STREAM_NON_BLOCKING);
  for (const std::string operation : {"filter(xs, x => x > 0)", "map(xs, x => 1 / (x | 1))"}) {
    const Executable executable(parse("input xs: i32[n]\nys = " + operation + "\noutput ys"),
                                target.options());
    Execution execution = executable.run({random_array(Primitive::I32, {100})}, {}, *caller);
    caller.capture([&] { CHECK_ERROR(execution.outputs(), Unsupported, "being captured"); });
    CHECK(execution.outputs().size() == 1);
  }
}

TEST_CASE("a kernel is unloaded only after its launches have finished") {
  static CUstream watched = nullptr;
  static int unloaded = 0;
  static runtime::Driver table = emulator::driver();
  table.cuModuleUnload = [](CUmodule module) {
    CHECK(emulator::is_idle(watched));
    ++unloaded;
    return emulator::driver().cuModuleUnload(module);
  };
  const Target target{emulator::open({}, table), true};
  const Stream own = target.device.create_stream();
  watched = static_cast<CUstream>(own.native());
  const Array xs = random_array(Primitive::I32, {300}).to_device(own);
  {
    const Executable executable(scaled_sums(), {.device = reopen(target, table)});
    executable.run({xs}, {}, target.device.borrow_stream(watched));
    // Until this ends, a stream of gridfold's own cannot be waited for.
    emulator::begin_capture(watched);
  }
  CHECK(emulator::end_capture(watched)->failure.empty());
  CHECK(unloaded == 0);
  target.device.trim();
  CHECK(unloaded == 2);
}

TEST_CASE("the emulator fails a capture for each rule that is broken") {
  const Target target = emulator_target();
  const CallersStream caller(target, CU_STREAM_DEFAULT);
  const runtime::Context &context = *gpu_of(target.device).context;
  const runtime::Fence fence(context);
  const auto failure_from = [&](const std::function<void()> &action) {
    emulator::begin_capture(caller.handle());
    message_of(action);
    return emulator::end_capture(caller.handle())->failure;
  };
  CHECK(failure_from([&] { fence.record(nullptr); }) == "cuEventRecord on the legacy stream");
  CHECK(failure_from([&] { fence.hold_back(caller.handle()); }) ==
        "cuStreamWaitEvent on the captured stream");
  CHECK(failure_from([&] { on_another_thread([&] { fence.has_passed(); }); }) ==
        "cuEventQuery in the global mode");
}

} // namespace gridfold::test
