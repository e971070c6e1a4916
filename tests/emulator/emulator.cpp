#include "tests/emulator/emulator.h"

#include "runtime/cache/kernel_cache.h"
#include "runtime/cuda/gpu.h"
#include "support/access.h"
#include "support/digest.h"
#include "support/log.h"
#include "support/memo.h"
#include "tests/emulator/graphs.h"
#include "tests/emulator/scheduler.h"
#include "tests/emulator/streams.h"

#include <fmt/core.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include <dlfcn.h>

#include <array>
#include <cstring>
#include <map>
#include <mutex>
#include <sstream>

// The driver's opaque types.
// NOLINTBEGIN(readability-identifier-naming)
struct CUctx_st {};
struct CUstream_st {};
struct CUevent_st {
  double microseconds = 0;
};
struct CUmemPoolHandle_st {
  std::size_t used = 0;
};
struct CUfunc_st {
  gridfold::emulator::Entry entry = nullptr;
  gridfold::KernelAttributes attributes;
  int cluster = 1;
  std::size_t parameter_bytes = 0;
};
struct CUmod_st {
  CUfunc_st function;
};
// NOLINTEND(readability-identifier-naming)

namespace gridfold::emulator {
namespace {

using runtime::to_address;
using runtime::to_pointer;

constexpr std::size_t total_memory = std::size_t{8} << 30;
constexpr std::align_val_t alignment{256};

struct Block {
  std::size_t bytes;
  CUmemoryPool pool;
};

struct State {
  const DeviceProfile profile = DeviceProfile::named("h100");
  std::mutex mutex;
  std::map<CUdeviceptr, Block> memory;
  std::size_t used = 0;
  /// The sizes of the runs of pinned host memory.
  std::map<CUdeviceptr, std::size_t> pinned;
  /// For plain allocations.
  CUmemPoolHandle_st no_pool;
  std::uint64_t seed = 1;
  double microseconds = 0;
  std::string last_failure;
};

State &state() {
  static auto *const instance = new State();
  return *instance;
}

/// It has no destructor, because static objects call the driver after a thread's own have been destroyed.
struct ContextStack {
  std::array<CUcontext, 8> contexts{};
  std::size_t depth = 0;

  CUcontext top() const { return contexts.at(depth); }
};

ContextStack &context_stack() {
  static thread_local ContextStack stack;
  return stack;
}

bool is_allocated(const void *pointer, std::size_t bytes) {
  const auto after = state().memory.upper_bound(to_address(pointer));
  return after != state().memory.begin() &&
         to_address(pointer) + bytes <= std::prev(after)->first + std::prev(after)->second.bytes;
}

bool is_pinned(CUdeviceptr address) {
  const auto after = state().pinned.upper_bound(address);
  return after != state().pinned.begin() && address < std::prev(after)->first + std::prev(after)->second;
}

/// Runs `action` as a call that needs a current context.
template <class Action> CUresult in_context(const Action &action) {
  const std::scoped_lock lock(state().mutex);
  if (!context_stack().top())
    return CUDA_ERROR_INVALID_CONTEXT;
  if constexpr (std::is_void_v<decltype(action())>) {
    action();
    return CUDA_SUCCESS;
  } else {
    return action();
  }
}

template <class T> CUresult answer(T *out, std::type_identity_t<T> value) {
  *out = value;
  return CUDA_SUCCESS;
}

template <class... A> CUresult succeed(A...) { return CUDA_SUCCESS; }
template <class... A> CUresult succeed_in_context(A...) {
  return in_context([] {});
}
template <class T, class... A> CUresult create(T **handle, A...) {
  return in_context([&] { *handle = new T(); });
}
template <class T> CUresult destroy(T *handle) {
  return in_context([&] { delete handle; });
}

CUresult get_attribute(int *out, CUdevice_attribute attribute, CUdevice) {
  const DeviceProfile &profile = state().profile;
  constexpr int bus_bits = 5120;
  const std::map<CUdevice_attribute, std::int64_t> values{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, profile.architecture / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, profile.architecture % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, profile.sm_count},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, profile.max_threads_per_block},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, profile.max_threads_per_sm},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, profile.max_blocks_per_sm},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, profile.registers_per_block},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, profile.registers_per_sm},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, profile.smem_per_block},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, profile.smem_per_block_optin},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, profile.smem_per_sm},
      {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, profile.reserved_smem_per_block},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, profile.l2_bytes},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, profile.max_grid},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, bus_bits},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, profile.bandwidth / (250 * bus_bits)},
      {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1'980'000},
      {CU_DEVICE_ATTRIBUTE_TCC_DRIVER, 0},
      {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 1},
  };
  return answer(out, static_cast<int>(values.at(attribute)));
}

void add_device_calls(runtime::Driver &table) {
  table.cuInit = succeed;
  table.cuDriverGetVersion = [](int *version) { return answer(version, CUDA_VERSION); };
  table.cuGetErrorName = [](CUresult, const char **name) { return answer(name, nullptr); };
  table.cuGetErrorString = [](CUresult result, const char **text) {
    return answer(text,
                  result == CUDA_ERROR_LAUNCH_FAILED ? state().last_failure.c_str() : "the emulator refused");
  };
  table.cuDeviceGetCount = [](int *count) { return answer(count, 1); };
  table.cuDeviceGet = [](CUdevice *device, int ordinal) { return answer(device, ordinal); };
  table.cuDeviceGetName = [](char *name, int size, CUdevice) {
    std::strncpy(name, "emulator", size);
    return CUDA_SUCCESS;
  };
  table.cuDeviceGetAttribute = get_attribute;
  table.cuDevicePrimaryCtxRetain = [](CUcontext *context, CUdevice) {
    static CUctx_st primary;
    return answer(context, &primary);
  };
  table.cuDevicePrimaryCtxRelease = succeed;
  table.cuCtxGetCurrent = [](CUcontext *context) { return answer(context, context_stack().top()); };
  table.cuCtxPushCurrent = [](CUcontext context) {
    context_stack().contexts.at(++context_stack().depth) = context;
    return CUDA_SUCCESS;
  };
  table.cuCtxPopCurrent = [](CUcontext *) { return in_context([] { --context_stack().depth; }); };
  table.cuCtxGetDevice = [](CUdevice *device) { return answer(device, 0); };
}

void add_stream_calls(runtime::Driver &table) {
  table.cuStreamCreate = create;
  table.cuStreamDestroy = destroy;
  table.cuStreamSynchronize = succeed_in_context;
  table.cuStreamWaitEvent = succeed_in_context;
  table.cuEventCreate = create;
  table.cuEventDestroy = destroy;
  table.cuEventRecord = [](CUevent event, CUstream) {
    return in_context([&] { event->microseconds = state().microseconds; });
  };
  table.cuEventElapsedTime = [](float *milliseconds, CUevent start, CUevent stop) {
    return answer(milliseconds, static_cast<float>((stop->microseconds - start->microseconds) / 1000));
  };
  table.cuStreamGetCtx = [](CUstream, CUcontext *context) { return answer(context, context_stack().top()); };
}

CUresult allocate(CUdeviceptr *address, std::size_t bytes, CUmemoryPool pool, CUstream) {
  return in_context([&] {
    if (bytes > total_memory - state().used)
      return CUDA_ERROR_OUT_OF_MEMORY;
    *address = to_address(std::memset(::operator new(bytes, alignment), 0xcd, bytes));
    state().memory[*address] = {bytes, pool};
    state().used += bytes;
    pool->used += bytes;
    return CUDA_SUCCESS;
  });
}

CUresult release(CUdeviceptr address, CUstream) {
  return in_context([&] {
    const Block block = state().memory.at(address);
    state().used -= block.bytes;
    block.pool->used -= block.bytes;
    state().memory.erase(address);
    ::operator delete(to_pointer(address), alignment);
  });
}

/// Runs `action` if each of the device addresses has that many bytes behind it.
template <class Action>
CUresult transfer(std::initializer_list<CUdeviceptr> addresses, std::size_t bytes, const Action &action) {
  return in_context([&] {
    if (!llvm::all_of(addresses,
                      [&](CUdeviceptr address) { return is_allocated(to_pointer(address), bytes); }))
      return CUDA_ERROR_INVALID_VALUE;
    action();
    return CUDA_SUCCESS;
  });
}

void add_memory_calls(runtime::Driver &table) {
  table.cuMemGetInfo = [](std::size_t *free, std::size_t *total) {
    *total = total_memory;
    return in_context([&] { *free = total_memory - state().used; });
  };
  table.cuMemPoolCreate = create;
  table.cuMemPoolDestroy = destroy;
  table.cuMemPoolTrimTo = succeed_in_context;
  table.cuMemPoolSetAttribute = succeed_in_context;
  table.cuMemPoolGetAttribute = [](CUmemoryPool pool, CUmemPool_attribute, void *bytes) {
    return in_context([&] { *static_cast<cuuint64_t *>(bytes) = pool->used; });
  };
  table.cuMemHostAlloc = [](void **memory, std::size_t bytes, unsigned) {
    return in_context([&] {
      *memory = std::memset(::operator new(bytes, alignment), 0xcd, bytes);
      state().pinned[to_address(*memory)] = bytes;
    });
  };
  table.cuMemFreeHost = [](void *memory) {
    return in_context([&] {
      state().pinned.erase(to_address(memory));
      ::operator delete(memory, alignment);
    });
  };
  table.cuPointerGetAttributes = [](unsigned count, CUpointer_attribute *asked, void **out,
                                    CUdeviceptr address) {
    const std::scoped_lock lock(state().mutex);
    int type = is_pinned(address) ? CU_MEMORYTYPE_HOST : 0;
    if (is_allocated(to_pointer(address), 1))
      type = CU_MEMORYTYPE_DEVICE;
    // It is on device 0, and is not managed.
    for (unsigned i = 0; i < count; ++i)
      *static_cast<int *>(out[i]) = asked[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE ? type : 0;
    return CUDA_SUCCESS;
  };
  table.cuMemAllocFromPoolAsync = allocate;
  table.cuMemFreeAsync = release;
  table.cuMemAlloc = [](CUdeviceptr *address, std::size_t bytes) {
    return allocate(address, bytes, &state().no_pool, nullptr);
  };
  table.cuMemFree = [](CUdeviceptr address) { return release(address, nullptr); };
  table.cuMemcpyHtoDAsync = [](CUdeviceptr to, const void *from, std::size_t bytes, CUstream) {
    return transfer({to}, bytes, [&] { std::memcpy(to_pointer(to), from, bytes); });
  };
  table.cuMemcpyDtoHAsync = [](void *to, CUdeviceptr from, std::size_t bytes, CUstream) {
    return transfer({from}, bytes, [&] { std::memcpy(to, to_pointer(from), bytes); });
  };
  table.cuMemcpyDtoDAsync = [](CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream) {
    return transfer({to, from}, bytes, [&] { std::memcpy(to_pointer(to), to_pointer(from), bytes); });
  };
  table.cuMemsetD8Async = [](CUdeviceptr to, unsigned char byte, std::size_t bytes, CUstream) {
    return transfer({to}, bytes, [&] { std::memset(to_pointer(to), byte, bytes); });
  };
}

analysis::OccupancyCalculator calculator(CUfunction function) {
  return {state().profile, function->attributes};
}

/// An image is the kernel's resources, its cluster size, and then the path of its shared object.
CUresult load_module(CUmodule *module, const void *image) {
  return in_context([&] {
    std::istringstream text(static_cast<const char *>(image));
    Resources resources;
    std::string path;
    int cluster = 1;
    std::getline(text >> resources.registers >> resources.static_smem >> resources.local_bytes >>
                     resources.barriers >> cluster >> std::ws,
                 path);
    void *object = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!object)
      return CUDA_ERROR_INVALID_IMAGE;
    KernelAttributes attributes = analysis::OccupancyCalculator(state().profile, resources).attributes();
    attributes.max_dynamic_smem = state().profile.smem_per_block - resources.static_smem;
    return answer(
        module, new CUmod_st{{reinterpret_cast<Entry>(dlsym(object, "gridfold_entry")), attributes, cluster,
                              *static_cast<const std::size_t *>(dlsym(object, "gridfold_parameter_bytes"))}});
  });
}

CUresult launch_kernel(CUfunction function, unsigned grid, unsigned, unsigned, unsigned block, unsigned,
                       unsigned, unsigned shared_bytes, CUstream, void **parameters, void **) {
  return in_context([&] {
    if (grid == 0 || grid % function->cluster != 0 ||
        calculator(function).occupancy(static_cast<int>(block), shared_bytes).active_blocks == 0)
      return CUDA_ERROR_INVALID_VALUE;
    state().microseconds += launch_microseconds(static_cast<int>(block), grid);
    const std::uint64_t seed = state().seed++;
    const std::string failure = run_launch({function->entry, parameters[0], grid, static_cast<int>(block),
                                            shared_bytes, function->cluster, is_allocated},
                                           seed);
    if (failure.empty())
      return CUDA_SUCCESS;
    state().last_failure = fmt::format("{}, with schedule {}", failure, seed);
    return CUDA_ERROR_LAUNCH_FAILED;
  });
}

CUresult get_function_attribute(int *out, CUfunction_attribute attribute, CUfunction function) {
  const KernelAttributes &known = function->attributes;
  const std::map<CUfunction_attribute, std::int64_t> values{
      {CU_FUNC_ATTRIBUTE_NUM_REGS, known.resources.registers},
      {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, known.resources.static_smem},
      {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, known.resources.local_bytes},
      {CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, known.constant_bytes},
      {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, known.max_threads},
      {CU_FUNC_ATTRIBUTE_PTX_VERSION, known.ptx_version},
      {CU_FUNC_ATTRIBUTE_BINARY_VERSION, known.binary_version},
      {CU_FUNC_ATTRIBUTE_CACHE_MODE_CA, known.cache_mode_ca},
      {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, known.max_dynamic_smem},
      {CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, known.carve_out},
  };
  return answer(out, static_cast<int>(values.at(attribute)));
}

void add_kernel_calls(runtime::Driver &table) {
  table.cuModuleLoadData = load_module;
  table.cuModuleUnload = destroy;
  table.cuModuleGetFunction = [](CUfunction *function, CUmodule module, const char *) {
    return answer(function, &module->function);
  };
  table.cuFuncGetAttribute = get_function_attribute;
  table.cuFuncSetAttribute = [](CUfunction function, CUfunction_attribute attribute, int value) {
    return attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
               ? answer(&function->attributes.max_dynamic_smem, value)
               : answer(&function->attributes.carve_out, value);
  };
  table.cuFuncSetCacheConfig = [](CUfunction function, CUfunc_cache preference) {
    return answer(&function->attributes.cache_preference, static_cast<CachePreference>(preference));
  };
  table.cuOccupancyMaxActiveBlocksPerMultiprocessor = [](int *blocks, CUfunction function, int block,
                                                         std::size_t smem) {
    return answer(blocks, calculator(function).occupancy(block, smem).active_blocks);
  };
  table.cuOccupancyMaxPotentialBlockSize = [](int *min_grid, int *block, CUfunction function,
                                              CUoccupancyB2DSize smem, std::size_t, int limit) {
    const BestBlock best = calculator(function).best_block(smem, limit);
    *min_grid = best.min_grid;
    return answer(block, best.block);
  };
  table.cuLaunchKernel = launch_kernel;
}

std::shared_ptr<const codegen::Binary> build_image(const codegen::CompileRequest &request,
                                                   const Mutation &mutation) {
  // The host compiler takes some code that NVRTC does not. Two of the sixteen digits make one kernel in
  // eight.
  if (const std::string seed = environment("GRIDFOLD_NVRTC_SAMPLE");
      !seed.empty() && digest({seed, request.source}).front() < '2')
    runtime::cached_binary(request);
  constexpr Resources assumed{.registers = 64, .barriers = 4};
  const Resources resources =
      environment("GRIDFOLD_ASSUME_RESOURCES").empty() ? runtime::cached_binary(request)->resources : assumed;
  const llvm::StringRef declared = llvm::StringRef(request.source).split("GF_CLUSTER(").second;
  const std::string cluster = declared.empty() ? "1" : declared.split(')').first.str();
  const std::string image =
      fmt::format("{} {} {} {} {} {}", resources.registers, resources.static_smem, resources.local_bytes,
                  resources.barriers, cluster, build_for_host(request, mutation));
  return std::make_shared<const codegen::Binary>(codegen::Binary{image, true, resources});
}

} // namespace

const runtime::Driver &driver() {
  static const runtime::Driver table = [] {
    runtime::Driver filled;
    add_device_calls(filled);
    add_stream_calls(filled);
    add_memory_calls(filled);
    add_kernel_calls(filled);
    add_graph_calls(filled, [](CUfunction function) { return function->parameter_bytes; });
    add_stream_rules(filled);
    return filled;
  }();
  return table;
}

Device open(const Mutation &mutation, const runtime::Driver &table) {
  const auto compile = [mutation](const codegen::CompileRequest &request) {
    // Some tests open thousands of devices for the same few kernels.
    static Memo<std::pair<codegen::CompileRequest, Mutation>, const codegen::Binary> built(64);
    return built.get({request, mutation}, [&] { return build_image(request, mutation); });
  };
  return detail::Access::wrap<Device>(
      std::make_shared<runtime::Gpu>(std::make_shared<runtime::Context>(table, 0), compile));
}

void seed_schedules(std::uint64_t seed) {
  const std::scoped_lock lock(state().mutex);
  state().seed = seed;
}

} // namespace gridfold::emulator
