#pragma once

#include "runtime/cuda/host_copier.h"
#include "runtime/cuda/loaded_kernel.h"
#include "runtime/cuda/memory.h"
#include "runtime/storage.h"
#include "support/memo.h"

#include <functional>

namespace gridfold::runtime {

/// Makes an image that a driver can load.
using Compiler = std::function<std::shared_ptr<const codegen::Binary>(const codegen::CompileRequest &)>;

/// Whether a Compiler has its answer ready.
using IsCompiled = std::function<bool(const codegen::CompileRequest &)>;

/// A variant that is being compiled in the background.
struct Backorder {
  /// Also if that failed. Loading it then tries again, and reports why.
  std::atomic<bool> is_done = false;
  /// What its stand-ins have taken on the device so far, at a guess.
  std::atomic<double> microseconds_spent = 0;
};

using Backorders = std::vector<std::shared_ptr<Backorder>>;

/// Whether loading them now would hold up no work on the queue, which must not be in capture. A driver may
/// wait for the device as it loads a module.
bool can_load(const Backorders &orders, const Queue &queue);

/// What a Device is. A copy with another heap shares the rest.
struct Gpu final : Place, std::enable_shared_from_this<Gpu> {
  Gpu(std::shared_ptr<const Context> owner, Compiler compile, IsCompiled is_ready = nullptr);

  std::shared_ptr<const LoadedKernel> load(const codegen::CompileRequest &request) const;
  /// Whether that would have to wait for the compiler.
  bool lacks(const codegen::CompileRequest &request) const;
  /// Has it compiled in the background, once. That thread never calls the driver.
  std::shared_ptr<Backorder> order(const codegen::CompileRequest &request) const;

  /// That of the given stream, or else of the default one.
  const QueueRef &queue_of(const std::optional<Stream> &stream) const;
  /// The same, for an array's operation, which is refused if the stream is in another context.
  const QueueRef &checked_queue(const std::optional<Stream> &stream, std::string_view operation) const;
  Array allocate_on(const QueueRef &queue, const Type &type, const Shape &shape);
  Array upload_on(const QueueRef &queue, const Storage &host);

  std::optional<Device> device() override;
  bool accepts(const Stream &stream) const override;
  std::optional<Stream> own_stream(const std::optional<Stream> &stream) override;
  bool is_capturing(const std::optional<Stream> &stream) const override;
  void wait(const std::optional<Stream> &stream) override;
  std::size_t free_bytes() override;
  Array allocate(const Type &type, const Shape &shape, const std::optional<Stream> &stream) override;
  Array upload(const Array &host, const std::optional<Stream> &stream) override;
  Array download(const Array &array, const std::optional<Stream> &stream) override;
  void download(const Array &array, const Array &host, const std::optional<Stream> &stream) override;
  void copy(const Array &from, const Array &to, const std::optional<Stream> &stream) override;

  std::shared_ptr<const Context> context;
  std::shared_ptr<Heap> heap;
  QueueRef default_queue;
  std::shared_ptr<HostCopier> host_copier;
  Compiler compiler;
  /// With none, nothing is left to the background.
  IsCompiled is_compiled;
  std::shared_ptr<Memo<codegen::CompileRequest, const LoadedKernel>> kernels;
  std::shared_ptr<Memo<codegen::CompileRequest, Backorder>> orders;
};

/// What a Stream is.
struct GpuStream {
  std::shared_ptr<Gpu> gpu;
  QueueRef queue;
};

Stream make_stream(std::shared_ptr<Gpu> gpu, QueueRef queue);

/// Null unless the array is on a GPU, in memory from our own pool.
inline Allocation *allocation_of(const Storage &array) {
  return static_cast<Allocation *>(array.allocation.get());
}

} // namespace gridfold::runtime
