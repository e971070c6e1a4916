#include "runtime/dlpack/dlpack.h"
#include "runtime/dlpack/gpu_tensors.h"
#include "tests/runtime/cuda/caller.h"
#include "tests/support/programs.h"

#include <cstring>

namespace gridfold::test {
namespace {

using runtime::VersionedTensor;

/// A producer's tensor over a vector of i32, which counts the calls of its deleter.
struct Lender {
  explicit Lender(const Array &array) : memory(array), shape(array.shape()) {
    tensor.manager_ctx = this;
    tensor.deleter = [](VersionedTensor *self) {
      Lender &lender = *static_cast<Lender *>(self->manager_ctx);
      ++lender.deleted;
      lender.on_delete();
    };
    tensor.dl_tensor = {
        array.data(), {array.device() ? kDLCUDA : kDLCPU, 0}, 1, {kDLInt, 32, 1}, shape.data(), nullptr, 0};
  }
  Lender(const Lender &) = delete;
  Lender &operator=(const Lender &) = delete;

  Array lend(const std::optional<Device> &device = std::nullopt) {
    return from_dlpack_versioned(tensor.handle(), device);
  }

  Array memory;
  Shape shape;
  VersionedTensor tensor;
  int deleted = 0;
  std::function<void()> on_delete = [] {};
};

std::uint64_t flags_of(const Array &array) {
  VersionedTensor *const tensor = VersionedTensor::from(to_dlpack_versioned(array));
  const std::uint64_t flags = tensor->flags;
  CHECK(tensor->major_version == 1);
  tensor->deleter(tensor);
  return flags;
}

} // namespace

TARGET_TEST("DLPack tensors go out and come in with no copy") {
  for (const Primitive type : all_primitives) {
    const Array host = random_array(type, {3, 5});
    for (const Array &array : {host, host.to_device(target.device.default_stream())}) {
      DLManagedTensor *tensor = to_dlpack(array);
      CHECK(tensor->dl_tensor.device.device_type == (array.device() ? kDLCUDA : kDLCPU));
      CHECK(tensor->dl_tensor.strides[0] == 5);
      for (const Array &back : {from_dlpack(tensor, target.device),
                                from_dlpack_versioned(to_dlpack_versioned(array), target.device)}) {
        CHECK(back.data() == array.data());
        check_same({back}, {host});
      }
    }
  }
}

TEST_CASE("an imported tensor is deleted once, and a refused one not at all") {
  int deleted = 0;
  std::vector<float> values{1, 2, 3, 4, 5};
  Shape shape{1, 2, 2};
  Shape strides{99, 1, 2};
  DLManagedTensor tensor{
      {values.data(), {kDLCPU, 0}, 3, {kDLFloat, 32, 1}, shape.data(), strides.data(), sizeof(float)},
      &deleted,
      [](DLManagedTensor *self) { ++*static_cast<int *>(self->manager_ctx); }};
  tensor.dl_tensor.dtype.lanes = 4;
  CHECK_ERROR(from_dlpack(&tensor), Unsupported, "4 lanes");
  CHECK(deleted == 0);
  tensor.dl_tensor.dtype.lanes = 1;
  CHECK(Buffer<float, 3>(from_dlpack(&tensor)).to_vector() == std::vector<float>{2, 4, 3, 5});
  CHECK(deleted == 1);
}

TEST_CASE("another major version of DLPack is refused unread, and a later minor one is taken") {
  Lender lender(random_array(Primitive::I32, {3}));
  const DLTensor view = std::exchange(lender.tensor.dl_tensor, {});
  lender.tensor.major_version = 2;
  lender.tensor.minor_version = 77;
  CHECK_ERROR(lender.lend(), Unsupported, "DLPack 2.77", "reads 1.x");
  CHECK_ERROR(from_dlpack_versioned(nullptr), InvalidArgument, "null");
  CHECK(lender.deleted == 0);
  lender.tensor.major_version = 1;
  lender.tensor.dl_tensor = view;
  check_same({lender.lend()}, {lender.memory});
  CHECK(lender.deleted == 1);
}

TARGET_TEST("a read-only tensor is an input and no output, and stays read-only") {
  const Array host = random_array(Primitive::I32, {300});
  for (const bool on_device : {false, true}) {
    const Executable executable(scaled_sums(), on_device ? target.options() : on_interpreter);
    Lender lender(on_device ? host.to_device(target.device.default_stream()) : host);
    lender.tensor.flags = VersionedTensor::read_only;
    const Array xs = lender.lend(target.device);
    const std::vector<Array> outputs = executable.run({xs}).outputs();
    check_same(outputs, interpreted(scaled_sums(), {host}));
    CHECK_ERROR(executable.run(outputs, {xs}), InvalidArgument, "output ys", "read-only");
    CHECK_ERROR(to_dlpack(xs), Unsupported, "read-only", "to_dlpack_versioned");
    CHECK(flags_of(xs) == VersionedTensor::read_only);
    CHECK(flags_of(outputs[0]) == 0);
    // The lender must outlive the work on its tensor.
    target.device.trim();
  }
}

TARGET_TEST("a tensor's deleter waits for the kernels that use it, and nothing else waits") {
  const CallersStream caller(target, CU_STREAM_NON_BLOCKING);
  const Executable executable(scaled_sums(), target.options());
  const Array host = random_array(Primitive::I32, {300});
  for (const Stream &stream : {target.device.default_stream(), target.device.create_stream(), *caller}) {
    Lender input(host.to_device(stream));
    Lender output(Array::allocate(Primitive::I32, {300}, stream));
    executable.run({input.lend(target.device)}, {output.lend(target.device)}, stream).wait();
    CHECK((input.deleted == 1 && output.deleted == 1));
    {
      const Gate gate(target, static_cast<CUstream>(stream.native()));
      executable.run({input.lend(target.device)}, {output.lend(target.device)}, stream);
      executable.run({input.memory}, {output.memory}, stream);
      CHECK((input.deleted == 1 && output.deleted == 1));
    }
    stream.synchronize();
    CHECK((input.deleted == 2 && output.deleted == 2));
    check_same({output.memory}, interpreted(scaled_sums(), {host}));
  }
}

TARGET_TEST("a tensor's deleter waits for a graph that uses it") {
  const CallersStream caller(target, CU_STREAM_DEFAULT);
  const Executable executable(scaled_sums(), target.options());
  Lender input(random_array(Primitive::I32, {300}).to_device(*caller));
  {
    const auto replay = caller.capture([&] { executable.run({input.lend(target.device)}, {}, *caller); });
    replay();
    (*caller).synchronize();
    target.device.trim();
    CHECK(input.deleted == 0);
  }
  REQUIRE(holds_after_trims(target.device, [&] { return input.deleted == 1; }));
}

TEST_CASE("a tensor's deleter waits after a failed launch, a staged run and a second consumer") {
  static int launches_left = 0;
  static runtime::Driver table = emulator::driver();
  table.cuLaunchKernel = [](auto... arguments) {
    return launches_left-- == 0 ? CUDA_ERROR_UNKNOWN : emulator::driver().cuLaunchKernel(arguments...);
  };
  const Target target{emulator::open({}, table), true};
  const CallersStream caller(target, CU_STREAM_NON_BLOCKING);
  const auto check_waits = [&](const std::function<void(const Array &)> &use) {
    Lender lender(random_array(Primitive::I32, {300}).to_device(*caller));
    lender.on_delete = [&] { CHECK(emulator::is_idle(caller.handle())); };
    use(lender.lend(target.device));
    CHECK(lender.deleted == 0);
    (*caller).synchronize();
    REQUIRE(lender.deleted == 1);
  };
  const Executable sums(scaled_sums(), target.options());
  launches_left = 1;
  check_waits([&](const Array &xs) { CHECK_ERROR(sums.run({xs}, {}, *caller), Driver, "launch"); });

  const Executable staged(
      parse("input xs: i32[n]\n"
            "ys, k = while([xs, 0], (v, i) => i < 2, (v, i) => [map(v, x => x + 1), i + 1])\noutput ys, xs"),
      target.options());
  const Array other = random_array(Primitive::I32, {300});
  const Array spare = Array::allocate(Primitive::I32, {300}, *caller);
  check_waits([&](const Array &xs) { staged.run({xs}, {}, *caller); });
  check_waits([&](const Array &ys) { staged.run({other}, {ys, spare}, *caller); });

  check_waits([&](const Array &xs) {
    DLManagedTensor *const tensor = to_dlpack(xs, 0, *caller);
    table.cuMemsetD8Async(runtime::to_address(tensor->dl_tensor.data), 0, 4, caller.handle());
    tensor->deleter(tensor);
  });
}

TEST_CASE("a managed tensor belongs to the GPU that allocated it, and serves any") {
  static int is_managed = 0;
  static runtime::Driver table = emulator::driver();
  table.cuPointerGetAttributes = [](unsigned count, CUpointer_attribute *asked, void **out, CUdeviceptr) {
    const std::map<CUpointer_attribute, int> answers{{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_MEMORYTYPE_DEVICE},
                                                     {CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 3},
                                                     {CU_POINTER_ATTRIBUTE_IS_MANAGED, is_managed}};
    for (unsigned i = 0; i < count; ++i)
      *static_cast<int *>(out[i]) = answers.at(asked[i]);
    return CUDA_SUCCESS;
  };
  const Device device = emulator::open({}, table);
  Lender lender(Array::allocate(Primitive::I32, {4}, device.default_stream()));
  CHECK(runtime::ordinal_of(lender.tensor.dl_tensor, &table) == 0);
  CHECK_ERROR(lender.lend(device), InvalidArgument, "not memory of device 0");
  is_managed = 1;
  lender.tensor.dl_tensor.device.device_type = kDLCUDAManaged;
  CHECK(runtime::ordinal_of(lender.tensor.dl_tensor, &table) == 3);
  CHECK(lender.lend(device).device().has_value());
}

TEST_CASE("a pinned tensor is on the host") {
  Lender lender(random_array(Primitive::I32, {4}));
  lender.tensor.dl_tensor.device.device_type = kDLCUDAHost;
  CHECK(!lender.lend(emulator_target().device).device());
}

GPU_TEST("managed and pinned tensors run") {
  const Target target = gpu_target();
  const CallersStream caller(target, CU_STREAM_NON_BLOCKING);
  const Array host = random_array(Primitive::I32, {300});
  CUdeviceptr managed = 0;
  void *pinned = nullptr;
  CUDA(cuMemAllocManaged, &managed, 300 * sizeof(i32), CU_MEM_ATTACH_GLOBAL);
  CUDA(cuMemAllocHost, &pinned, 300 * sizeof(i32));
  for (void *memory : {runtime::to_pointer(managed), pinned}) {
    Lender lender(host);
    lender.tensor.dl_tensor.data = std::memcpy(memory, host.data(), 300 * sizeof(i32));
    lender.tensor.dl_tensor.device.device_type = memory == pinned ? kDLCUDAHost : kDLCUDAManaged;
    const Array xs = std::async(std::launch::async, [&] { return lender.lend(); }).get();
    CHECK(xs.device().has_value() == (memory != pinned));
    check_same(Executable(scaled_sums(), target.options()).run({xs}).outputs(),
               interpreted(scaled_sums(), {host}));
    target.device.trim();
  }
  CUDA(cuMemFree, managed);
  CUDA(cuMemFreeHost, pinned);
}

} // namespace gridfold::test
