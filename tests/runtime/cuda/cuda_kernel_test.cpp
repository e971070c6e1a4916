#include "codegen/cuda/nvrtc.h"
#include "codegen/foreign/foreign.h"
#include "runtime/cuda/gpu.h"
#include "support/access.h"
#include "tests/emulator/emulator.h"
#include "tests/files/files.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

namespace gridfold::test {
namespace {

const std::string source_path = GRIDFOLD_SOURCE_DIR "/tests/runtime/cuda/data/foreign.cu";
const std::vector<std::string> kernel_names{"twice", "bounded", "barriers", "local", "tiles::heavy<40>"};

/// foreign.cu as a cubin and as PTX.
struct Built {
  explicit Built(int architecture) {
    const std::string source = read_file(source_path);
    write_file(cubin, codegen::compile_foreign(source, source_path, {}, architecture, "").cubin);
    const std::string alone = "#define STAGED 1000\n" + source.substr(source.find("__constant__"));
    write_file(ptx, codegen::compile_module({"foreign", alone, 75}, false));
  }

  TemporaryFolder folder;
  std::string cubin = folder / "foreign.cubin";
  std::string ptx = folder / "foreign.ptx";
};

KernelAttributes attributes_of(const KernelFile &file, const DeviceProfile &device = h100) {
  return CudaKernel::from_file(file, device).attributes();
}

void check_same_answers(const CudaKernel &live, const CudaKernel &offline) {
  int differences = 0;
  for (int block = 1; block <= 1056; block += block < 70 ? 1 : 13)
    for (const std::size_t smem : {0, 1, 7000, 20000, 45152, 45153, 49152, 49153, 100000, 232448, 232449})
      if (const Residency wanted = live.residency(block, smem), got = offline.residency(block, smem);
          wanted != got && ++differences < 4) {
        CAPTURE(block, smem, wanted.device_blocks, got.device_blocks);
        CHECK(wanted == got);
      }
  CHECK(differences == 0);
  for (const double per_thread : {0.0, 0.125, 16.0, 100.0, 700.0, 8000.0})
    for (const int limit : {0, 1, 100, 256, 4096}) {
      CAPTURE(per_thread, limit);
      CHECK(live.best_block(SharedBytes{per_thread, 64}, limit) ==
            offline.best_block(SharedBytes{per_thread, 64}, limit));
    }
}

/// Under each setting in turn.
void check_same_kernel(CudaKernel live, CudaKernel offline) {
  const auto set = [&](const auto &change) {
    change(live);
    change(offline);
    CAPTURE(live.attributes().carve_out, live.attributes().cache_preference);
    check_same_answers(live, offline);
  };
  check_same_answers(live, offline);
  for (const CachePreference preference :
       {CachePreference::L1, CachePreference::Equal, CachePreference::Shared})
    set([&](CudaKernel &kernel) { kernel.set_cache_preference(preference); });
  for (const int percent : {0, 30, 100})
    set([&](CudaKernel &kernel) { kernel.set_carve_out(percent); });
  set([](CudaKernel &kernel) { kernel.set_max_dynamic_smem(20000); });
  CHECK(live.attributes().max_dynamic_smem == 20000);
  CHECK(live.attributes().carve_out == 100);
}

/// The kernel that gridfold loads for a scan, which takes three barriers.
std::shared_ptr<const runtime::LoadedKernel> load_scan(const Device &device) {
  const Executable executable(program_of([](Vector<u8> xs) { return scanl1(xs, plus); }),
                              {.backend = Backend::Interpreter, .policy = fixed_policy(64, 1)});
  return detail::Access::impl(device)->load({"gridfold_scanl1",
                                             executable.emit(Stage::Cuda, device.profile(), {100}),
                                             device.profile().architecture});
}

} // namespace

TEST_CASE("a file's attributes are read with no GPU") {
  for (const char *name : {"t4", "h100", "rtx5090"}) {
    const DeviceProfile device = DeviceProfile::named(name);
    const Built built(device.architecture);
    for (const std::string &path : {source_path, built.cubin, built.ptx}) {
      CAPTURE(name, path);
      const KernelAttributes bounded = attributes_of({path, "bounded"}, device);
      CHECK(bounded.resources.static_smem == 4000);
      CHECK(bounded.constant_bytes == 400);
      CHECK(bounded.max_threads == 192);
      CHECK(bounded.max_dynamic_smem == device.smem_per_block_optin - 4000);
      CHECK(bounded.binary_version == device.architecture);
      CHECK(bounded.ptx_version == (path == built.ptx ? 75 : device.architecture));
    }
    CHECK(attributes_of({built.cubin, "barriers"}, device).resources.barriers == 8);
    CHECK(attributes_of({built.cubin, "local"}, device).resources.local_bytes == 2000);
    const KernelAttributes heavy = attributes_of({built.cubin, "tiles::heavy<40>"}, device);
    CHECK(heavy.resources.registers > 80);
    CHECK(heavy.resources.static_smem == 0);
    CHECK(heavy.max_threads == 65536 / ((heavy.resources.registers + 7) / 8 * 8) / 128 * 128);
  }
}

TEST_CASE("a generated kernel's cubin agrees with its compiler's log") {
  const TemporaryFolder folder;
  const Executable executable(program_of([](Vector<u32> xs) { return scanl1(map(xs, to_affine), compose); }),
                              on_interpreter);
  for (const std::string &name : DeviceProfile::names()) {
    const DeviceProfile device = DeviceProfile::named(name);
    write_file(folder / "scan.cubin", executable.emit(Stage::Cubin, device, {1000}));
    CHECK(attributes_of({folder / "scan.cubin"}, device).resources ==
          executable.plan(device, {1000}).kernels[0].resources);
  }
}

TEST_CASE("source takes options, and names a template's instance") {
  CHECK(attributes_of({source_path, "bounded", {"-DSTAGED=256"}}).resources.static_smem == 1024);
  CHECK(attributes_of({source_path, "tiles::heavy<4>"}).resources.registers < 64);
  CHECK(attributes_of({source_path, "tiles::heavy<40>", {"--maxrregcount=40"}}).resources.local_bytes > 0);
  CHECK(attributes_of({source_path, "_ZN5tiles10overloadedEPi"}).resources.registers > 0);
}

TEST_CASE("launch bounds cap the block") {
  const CudaKernel kernel = CudaKernel::from_file({source_path, "bounded"}, h100);
  CHECK(kernel.residency(192).occupancy.active_blocks == 10);
  CHECK(kernel.residency(193).occupancy == Occupancy{0, 0, {Limiter::BlockSize}});
  CHECK(kernel.residency(192).why_not.empty());
  CHECK(kernel.residency(193).why_not == "a block of 193 threads exceeds the kernel's launch bounds of 192");
  CHECK(kernel.best_block().block == 128);
  CHECK(kernel.best_block(SharedBytes{}, 1024).block == 128);
  CHECK_ERROR(kernel.bounds({.min_block = 256}), InvalidLaunch, "launch bounds of 192");
}

TEST_CASE("a file that will not do says why") {
  const Built built(90);
  const auto with = [&](const char *name, std::string_view bytes) {
    write_file(built.folder / name, bytes);
    return KernelFile{built.folder / name};
  };
  CHECK_ERROR(attributes_of({built.folder / "none.cu"}), InvalidArgument, "none.cu", "No such file");
  CHECK_ERROR(attributes_of({built.cubin}), InvalidArgument, "name one", "twice", "tiles::heavy<40>");
  CHECK_ERROR(attributes_of({built.cubin, "thrice"}), InvalidArgument, "'thrice'", "twice");
  CHECK_ERROR(attributes_of({built.cubin, "tiles::overloaded"}), InvalidArgument, "_ZN5tiles10overloadedEPf");
  CHECK_ERROR(attributes_of({built.cubin, "twice"}, DeviceProfile::named("a100")), InvalidArgument, "sm_90",
              "sm_80");
  CHECK_ERROR(attributes_of({built.cubin, "twice", {"-DA"}}), InvalidArgument, "no compiler options");
  CHECK_ERROR(attributes_of(with("bad.cu", "__global__ void f() { oops; }")), Compile, "bad.cu", "oops");
  CHECK_ERROR(attributes_of(with("empty.cu", "")), InvalidArgument, "has no kernel");
  CHECK_ERROR(attributes_of(with("bad.ptx", ".version 8.0\n.target sm_75\noops")), Compile, "bad.ptx");
  CHECK_ERROR(attributes_of(with("text.cubin", "hello")), InvalidArgument, "not a cubin");
  CHECK_ERROR(attributes_of({"/proc/self/exe"}), InvalidArgument, "not a 64-bit cubin");
  CHECK_ERROR(CudaKernel::from_function(nullptr, emulator_target().device), InvalidArgument, "null");
}

TEST_CASE("a damaged cubin is read or refused, and a truncated one is refused") {
  const Built built(90);
  const std::string whole = read_file(built.cubin);
  const std::string path = built.folder / "damaged.cubin";
  for (std::size_t at = 4; at < whole.size(); at += 37) {
    CAPTURE(at);
    write_file(path, whole.substr(0, at));
    CHECK_ERROR(attributes_of({path, "bounded"}), InvalidArgument, "truncated");
    std::string flipped = whole;
    flipped[at] = static_cast<char>(~flipped[at]);
    write_file(path, flipped);
    const std::string message = message_of([&] { attributes_of({path, "bounded"}); });
    CHECK((message.empty() || message.starts_with(path)));
  }
}

TARGET_TEST("a borrowed function gives a profile's answers") {
  // A device of its own, since this changes the settings of a kernel that others share.
  const auto scan = load_scan(
      target.is_emulator ? emulator::open()
                         : Device::from_context(detail::Access::impl(target.device)->context->handle()));
  const CudaKernel live = CudaKernel::from_function(scan->function(), target.device);
  CHECK(live.native() == scan->function());
  CHECK(live.attributes() == scan->attributes());
  check_same_kernel(live, CudaKernel::from_resources(scan->attributes().resources, target.device.profile()));
}

GPU_TEST("a file's kernels give the driver's answers offline") {
  const Device device = gpu_target().device;
  const Built built(device.profile().architecture);
  std::vector<KernelFile> files{{source_path, "local", {"-Xptxas=-dlcm=ca"}}};
  for (const std::string &path : {source_path, built.cubin, built.ptx})
    for (const std::string &name : kernel_names)
      files.push_back({path, name});
  for (const KernelFile &file : files) {
    CAPTURE(file.path, file.name);
    const CudaKernel live = CudaKernel::from_file(file, device);
    const CudaKernel offline = CudaKernel::from_file(file, device.profile());
    CHECK(live.attributes() == offline.attributes());
    CHECK(CudaKernel::from_function(live.native(), device).residency(1).occupancy ==
          offline.residency(1).occupancy);
    check_same_kernel(live, offline);
  }
}

GPU_TEST("PTX gives the resources that the driver compiles it to") {
  const Device device = gpu_target().device;
  const Built built(device.profile().architecture);
  for (const char *name : {"twice", "bounded", "local", "_ZN5tiles5heavyILi40EEEvPdi"}) {
    const KernelAttributes offline = attributes_of({built.ptx, name}, device.profile());
    const runtime::LoadedKernel live(detail::Access::impl(device)->context,
                                     {read_file(built.ptx), false, offline.resources}, name);
    CAPTURE(name, offline.resources.registers, live.attributes().resources.registers);
    CHECK(live.attributes() == offline);
  }
}

GPU_TEST("a launch from bounds runs, with 48 KiB of dynamic shared memory or more") {
  const Device device = gpu_target().device;
  const CudaKernel kernel = CudaKernel::from_file({source_path, "twice"}, device);
  const LaunchBounds bounds = kernel.bounds({.smem = {.per_thread = 0.5, .per_block = 49152}});
  const Stream stream = device.create_stream();
  std::vector<float> ones(100'001, 1);
  const Array array = Array::borrow_host(Primitive::F32, {std::ssize(ones)}, {ones.data()}).to_device(stream);

  const runtime::Context &context = *detail::Access::impl(device)->context;
  const runtime::Current current(context);
  void *data = array.data();
  for (long long n : {0, 100'000}) {
    const KernelLaunch launch = bounds.launch(n, {.block = 100, .max_blocks = 7, .stream = stream.native()});
    std::array<void *, 2> arguments{static_cast<void *>(&data), &n};
    CHECK(context.driver().cuLaunchKernel(static_cast<CUfunction>(kernel.native()), launch.grid, 1, 1,
                                          launch.block, 1, 1, static_cast<unsigned>(launch.dynamic_smem),
                                          static_cast<CUstream>(launch.stream), arguments.data(),
                                          nullptr) == CUDA_SUCCESS);
  }
  const Array result = array.to_host(stream);
  const std::span values(static_cast<const float *>(result.data()), ones.size());
  CHECK(std::ranges::count(values, 2.0F) == 100'000);
  CHECK(values.back() == 1);
}

GPU_TEST("48 KiB of dynamic shared memory launches beside static shared memory") {
  const Device device = gpu_target().device;
  const CudaKernel kernel = CudaKernel::from_file({source_path, "bounded"}, device);
  REQUIRE(kernel.attributes().resources.static_smem > 0);
  const KernelLaunch launch = kernel.bounds({.smem = {.per_block = 49152}}).launch(1);
  CHECK(launch.dynamic_smem == 49152);
  const Array array = Array::zeros(Primitive::F32, {launch.block}).to_device(device.default_stream());

  const runtime::Context &context = *detail::Access::impl(device)->context;
  const runtime::Current current(context);
  void *data = array.data();
  int index = 0;
  std::array<void *, 2> arguments{static_cast<void *>(&data), &index};
  CHECK(context.driver().cuLaunchKernel(static_cast<CUfunction>(kernel.native()), launch.grid, 1, 1,
                                        launch.block, 1, 1, 49152, nullptr, arguments.data(),
                                        nullptr) == CUDA_SUCCESS);
  CHECK_NOTHROW(device.default_stream().synchronize());
}

TEST_CASE("a cubin gives the sizes of a kernel's parameters") {
  const TemporaryFolder folder;
  write_file(folder / "k.cu",
             "__global__ void k(char c, double *p, short s, float4 v) { *p = c + s + v.x; }");
  for (const int architecture : {75, 90})
    CHECK(codegen::build_foreign(folder / "k.cu", "", {}, architecture).kernel.parameter_bytes ==
          std::vector<std::size_t>{1, 8, 2, 16});
}

} // namespace gridfold::test
