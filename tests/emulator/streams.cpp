#include "tests/emulator/streams.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>

// NOLINTNEXTLINE(readability-identifier-naming): the driver's opaque type.
struct CUuserObject_st {
  std::shared_ptr<void> object;
};

namespace gridfold::emulator {
namespace {

/// Counts one stream's pieces of work.
struct Counter {
  std::uint64_t enqueued = 0;
  std::uint64_t finished = 0;
};

/// A vector clock: how much of each stream's work comes before some point.
class Clock {
public:
  void tick(const std::shared_ptr<Counter> &counter) { counts_[counter] = ++counter->enqueued; }

  void merge(const Clock &other) {
    for (const auto &[counter, count] : other.counts_)
      counts_[counter] = std::max(counts_[counter], count);
    std::erase_if(counts_, is_finished);
  }

  bool has_passed() const { return std::ranges::all_of(counts_, is_finished); }

  void finish() const {
    for (const auto &[counter, count] : counts_)
      counter->finished = std::max(counter->finished, count);
  }

private:
  using Counts = std::map<std::shared_ptr<Counter>, std::uint64_t>;
  static bool is_finished(const Counts::value_type &entry) { return entry.first->finished >= entry.second; }

  Counts counts_;
};

struct StreamState {
  bool is_blocking = false;
  std::shared_ptr<Counter> counter = std::make_shared<Counter>();
  Clock clock = {};
  std::unique_ptr<Graph> capture = nullptr;
  /// The node that the next captured work would wait for.
  CUgraphNode tail = nullptr;
};

/// A copy to or from pinned memory, which the bus may make at any time until the host has waited for it.
struct PinnedCopy {
  Clock done;
  void *host;
  /// What an upload took, which must still be there at the end. A download delivers it only then.
  std::string bytes;
  bool is_upload;
};

struct Streams {
  /// The calls as they were before the rules.
  runtime::Driver plain;
  std::recursive_mutex mutex;
  StreamState legacy;
  std::map<CUstream, StreamState> others;
  std::map<CUevent, Clock> events;
  std::vector<PinnedCopy> copies;

  Streams() { others[CU_STREAM_PER_THREAD].is_blocking = true; }

  /// A stream that has been destroyed throws.
  StreamState &at(CUstream handle) {
    return !handle || handle == CU_STREAM_LEGACY ? legacy : others.at(handle);
  }
};

Streams &streams() {
  static auto *const instance = new Streams();
  return *instance;
}

const runtime::Driver &plain() { return streams().plain; }
std::unique_lock<std::recursive_mutex> lock_streams() { return std::unique_lock(streams().mutex); }

CUstreamCaptureMode &capture_mode() {
  static thread_local CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  return mode;
}

CUresult spoil(Graph &capture, const std::string &why, CUresult error) {
  if (capture.failure.empty())
    capture.failure = why;
  return error;
}

/// A call that is no part of any stream's capture fails every capture, unless its thread's mode is relaxed.
CUresult check_mode(const std::string &call) {
  const auto lock = lock_streams();
  CUresult result = CUDA_SUCCESS;
  for (auto &[handle, stream] : streams().others)
    if (stream.capture && capture_mode() != CU_STREAM_CAPTURE_MODE_RELAXED)
      result = spoil(*stream.capture, call + " in the global mode", CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  return result;
}

/// Orders a call between the legacy stream and the blocking ones.
CUresult order_implicitly(const std::string &call, StreamState &stream) {
  if (stream.is_blocking)
    stream.clock.merge(streams().legacy.clock);
  if (&stream != &streams().legacy)
    return CUDA_SUCCESS;
  CUresult result = CUDA_SUCCESS;
  for (auto &[handle, other] : streams().others) {
    if (other.is_blocking && other.capture)
      result = spoil(*other.capture, call + " on the legacy stream", CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    else if (other.is_blocking)
      stream.clock.merge(other.clock);
  }
  return result;
}

/// For a call on a stream that gridfold must never make part of a graph. CUDA refuses some of them. It would
/// take the others, and tie the graph to an event, an allocation or a host address that does not last.
CUresult outside_capture(const std::string &call, CUstream handle,
                         const std::function<CUresult(StreamState &)> &action) {
  const auto lock = lock_streams();
  StreamState &stream = streams().at(handle);
  if (stream.capture)
    return spoil(*stream.capture, call + " on the captured stream", CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  const CUresult ordered = order_implicitly(call, stream);
  return ordered != CUDA_SUCCESS ? ordered : action(stream);
}

CUresult run_now(const std::string &call, CUstream handle, const std::function<CUresult()> &work) {
  return outside_capture(call, handle, [&](StreamState &stream) {
    stream.clock.tick(stream.counter);
    return work();
  });
}

CUresult run_or_capture(const std::string &call, CUstream handle, const std::function<CUresult()> &work) {
  const auto lock = lock_streams();
  StreamState &stream = streams().at(handle);
  if (!stream.capture)
    return run_now(call, handle, work);
  if (stream.tail != stream.capture->last())
    return spoil(*stream.capture, call + " beside earlier nodes", CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  stream.tail = stream.capture->add(work);
  return CUDA_SUCCESS;
}

/// Call this when the host has waited for something.
CUresult end_pinned_copies() {
  CUresult result = CUDA_SUCCESS;
  std::erase_if(streams().copies, [&](const PinnedCopy &copy) {
    if (!copy.done.has_passed())
      return false;
    if (!copy.is_upload)
      std::memcpy(copy.host, copy.bytes.data(), copy.bytes.size());
    else if (std::memcmp(copy.host, copy.bytes.data(), copy.bytes.size()) != 0)
      result = CUDA_ERROR_ILLEGAL_STATE;
    return true;
  });
  return result;
}

CUresult copy_with_host(const std::string &call, CUstream handle, void *host, std::size_t bytes,
                        bool is_upload, const std::function<CUresult()> &work) {
  return run_now(call, handle, [&] {
    const CUresult result = work();
    if (result != CUDA_SUCCESS || plain().facts_of(host).type != CU_MEMORYTYPE_HOST)
      return result;
    streams().copies.push_back(
        {streams().at(handle).clock, host, {static_cast<char *>(host), bytes}, is_upload});
    if (!is_upload)
      std::memset(host, 0xcd, bytes);
    return result;
  });
}

void add_ordering(runtime::Driver &table) {
  table.cuStreamCreate = [](CUstream *stream, unsigned flags) {
    const auto lock = lock_streams();
    const CUresult result = plain().cuStreamCreate(stream, flags);
    if (result == CUDA_SUCCESS)
      streams().others[*stream].is_blocking = flags != CU_STREAM_NON_BLOCKING;
    return result;
  };
  table.cuStreamDestroy = [](CUstream stream) {
    const auto lock = lock_streams();
    streams().others.erase(stream);
    return plain().cuStreamDestroy(stream);
  };
  table.cuStreamSynchronize = [](CUstream handle) {
    return outside_capture("cuStreamSynchronize", handle, [&](StreamState &stream) {
      stream.clock.finish();
      const CUresult ended = end_pinned_copies();
      return ended != CUDA_SUCCESS ? ended : plain().cuStreamSynchronize(handle);
    });
  };
  table.cuStreamQuery = [](CUstream handle) {
    return outside_capture("cuStreamQuery", handle, [](const StreamState &stream) {
      return stream.clock.has_passed() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
    });
  };
  table.cuEventRecord = [](CUevent event, CUstream handle) {
    return outside_capture("cuEventRecord", handle, [&](StreamState &stream) {
      streams().events[event] = stream.clock;
      return plain().cuEventRecord(event, handle);
    });
  };
  table.cuStreamWaitEvent = [](CUstream handle, CUevent event, unsigned flags) {
    return outside_capture("cuStreamWaitEvent", handle, [&](StreamState &stream) {
      stream.clock.merge(streams().events[event]);
      return plain().cuStreamWaitEvent(handle, event, flags);
    });
  };
  table.cuEventQuery = [](CUevent event) {
    const auto lock = lock_streams();
    return streams().events[event].has_passed() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
  };
  table.cuEventSynchronize = [](CUevent event) {
    const auto lock = lock_streams();
    streams().events[event].finish();
    return end_pinned_copies();
  };
  table.cuEventDestroy = [](CUevent event) {
    const auto lock = lock_streams();
    streams().events.erase(event);
    return plain().cuEventDestroy(event);
  };
}

void add_work(runtime::Driver &table) {
  // The stream is the last argument of each.
#define GRIDFOLD_ON_STREAM(name, run)                                                                        \
  table.name = [](auto... arguments) {                                                                       \
    return run(#name, std::get<CUstream>(std::tuple(arguments...)),                                          \
               [=] { return plain().name(arguments...); });                                                  \
  }
  GRIDFOLD_ON_STREAM(cuMemAllocFromPoolAsync, run_now);
  GRIDFOLD_ON_STREAM(cuMemFreeAsync, run_now);
  GRIDFOLD_ON_STREAM(cuMemcpyDtoDAsync, run_or_capture);
  GRIDFOLD_ON_STREAM(cuMemsetD8Async, run_or_capture);
#if GRIDFOLD_HAS_CONDITIONAL_NODES
  GRIDFOLD_ON_STREAM(cuGraphLaunch, run_now);
#endif
#undef GRIDFOLD_ON_STREAM
  table.cuMemcpyHtoDAsync = [](CUdeviceptr to, const void *from, std::size_t bytes, CUstream stream) {
    return copy_with_host("cuMemcpyHtoDAsync", stream, const_cast<void *>(from), bytes, true,
                          [=] { return plain().cuMemcpyHtoDAsync(to, from, bytes, stream); });
  };
  table.cuMemcpyDtoHAsync = [](void *to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
    return copy_with_host("cuMemcpyDtoHAsync", stream, to, bytes, false,
                          [=] { return plain().cuMemcpyDtoHAsync(to, from, bytes, stream); });
  };
  table.cuLaunchKernel = [](CUfunction function, unsigned grid, unsigned, unsigned, unsigned block, unsigned,
                            unsigned, unsigned shared_bytes, CUstream stream, void **parameters, void **) {
    // The parameter's size is not known here, so it is not copied. A graph keeps the run that holds it.
    return run_or_capture("cuLaunchKernel", stream, [=, parameter = parameters[0]]() mutable {
      return plain().cuLaunchKernel(function, grid, 1, 1, block, 1, 1, shared_bytes, stream, &parameter,
                                    nullptr);
    });
  };
}

void add_capture(runtime::Driver &table) {
  table.cuThreadExchangeStreamCaptureMode = [](CUstreamCaptureMode *mode) {
    std::swap(*mode, capture_mode());
    return CUDA_SUCCESS;
  };
  table.cuStreamIsCapturing = [](CUstream handle, CUstreamCaptureStatus *status) {
    const auto lock = lock_streams();
    const StreamState &stream = streams().at(handle);
    const auto bars_legacy = [](const auto &other) {
      return other.second.is_blocking && other.second.capture;
    };
    if (&stream == &streams().legacy && std::ranges::any_of(streams().others, bars_legacy))
      return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    *status = stream.capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
  };
  table.cuStreamGetCaptureInfo = [](CUstream handle, CUstreamCaptureStatus *, cuuint64_t *, CUgraph *graph,
                                    const CUgraphNode **nodes, auto... rest) {
    const auto lock = lock_streams();
    const StreamState &stream = streams().at(handle);
    *graph = reinterpret_cast<CUgraph>(stream.capture.get());
    if (nodes) {
      *nodes = &stream.tail;
      *std::get<std::size_t *>(std::tuple(rest...)) = stream.tail ? 1 : 0;
    }
    return CUDA_SUCCESS;
  };
#if GRIDFOLD_HAS_CONDITIONAL_NODES
  table.cuStreamUpdateCaptureDependencies = [](CUstream handle, CUgraphNode *nodes, auto...) {
    const auto lock = lock_streams();
    StreamState &stream = streams().at(handle);
    stream.tail = nodes[0];
    return stream.capture ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE;
  };
#endif
  table.cuUserObjectCreate = [](CUuserObject *made, void *object, CUhostFn release, unsigned, unsigned) {
    *made = new CUuserObject_st{{object, release}};
    return CUDA_SUCCESS;
  };
  table.cuGraphRetainUserObject = [](CUgraph graph, CUuserObject user, unsigned, unsigned) {
    const auto lock = lock_streams();
    reinterpret_cast<Graph *>(graph)->user_objects.push_back(user->object);
    return CUDA_SUCCESS;
  };
  table.cuUserObjectRelease = [](CUuserObject user, unsigned) {
    delete user;
    return CUDA_SUCCESS;
  };
}

/// For the calls that CUDA counts as potentially unsafe.
void add_mode_checks(runtime::Driver &table) {
  static const runtime::Driver unchecked = table;
#define GRIDFOLD_UNSAFE(name)                                                                                \
  table.name = [](auto... arguments) {                                                                       \
    const CUresult allowed = check_mode(#name);                                                              \
    return allowed != CUDA_SUCCESS ? allowed : unchecked.name(arguments...);                                 \
  }
  GRIDFOLD_UNSAFE(cuStreamSynchronize);
  GRIDFOLD_UNSAFE(cuStreamQuery);
  GRIDFOLD_UNSAFE(cuEventQuery);
  GRIDFOLD_UNSAFE(cuEventSynchronize);
  GRIDFOLD_UNSAFE(cuMemAlloc);
  GRIDFOLD_UNSAFE(cuMemFree);
  GRIDFOLD_UNSAFE(cuMemHostAlloc);
  GRIDFOLD_UNSAFE(cuMemFreeHost);
  GRIDFOLD_UNSAFE(cuMemAllocFromPoolAsync);
  GRIDFOLD_UNSAFE(cuMemFreeAsync);
  GRIDFOLD_UNSAFE(cuMemPoolCreate);
  GRIDFOLD_UNSAFE(cuMemPoolDestroy);
  GRIDFOLD_UNSAFE(cuMemPoolTrimTo);
  GRIDFOLD_UNSAFE(cuMemPoolGetAttribute);
  GRIDFOLD_UNSAFE(cuMemPoolSetAttribute);
  GRIDFOLD_UNSAFE(cuModuleLoadData);
  GRIDFOLD_UNSAFE(cuModuleUnload);
#undef GRIDFOLD_UNSAFE
}

} // namespace

void add_stream_rules(runtime::Driver &table) {
  streams().plain = table;
  add_ordering(table);
  add_work(table);
  add_capture(table);
  add_mode_checks(table);
}

void begin_capture(CUstream stream) {
  const auto lock = lock_streams();
  streams().at(stream).capture = std::make_unique<Graph>();
  streams().at(stream).tail = nullptr;
}

std::unique_ptr<Graph> end_capture(CUstream stream) {
  const auto lock = lock_streams();
  StreamState &state = streams().at(stream);
  if (state.tail != state.capture->last() || !state.capture->is_complete())
    spoil(*state.capture, "a node or a condition is left over", CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  return std::move(state.capture);
}

CUresult launch_graph(const Graph &graph, CUstream stream) {
  return run_now("cuGraphLaunch", stream, [&] { return graph.run(); });
}

bool is_idle(CUstream stream) {
  const auto lock = lock_streams();
  return streams().at(stream).clock.has_passed();
}

} // namespace gridfold::emulator
