#include "runtime/cuda/gpu.h"

#include "runtime/cache/background.h"
#include "runtime/cuda/loans.h"
#include "support/error.h"
#include "support/log.h"

namespace gridfold::runtime {

using detail::Access;

namespace {

/// The driver takes 10 ms to set up stream-ordered memory, at the first allocation from any pool. That
/// belongs to opening a device, and not to some program's first call. A pool of its own leaves nothing
/// reserved.
void start_allocator(const std::shared_ptr<const Context> &context) {
  const Current current(*context);
  const auto heap = std::make_shared<Heap>(context, make_pool(context));
  try {
    const Allocation first(heap, 1, heap->side_queue());
  } catch (const Error &error) {
    // A full device is still of use with the caller's allocator.
    if (error.kind() != ErrorKind::OutOfMemory)
      throw;
  }
}

/// For what must happen now, and so cannot be part of a graph.
void check_usable(const Queue &queue, std::string_view operation) {
  queue.check_thread();
  if (queue.is_capturing())
    fail(ErrorKind::Unsupported, "{}: the stream is being captured in a graph; do this before the capture",
         operation);
}

} // namespace

Gpu::Gpu(std::shared_ptr<const Context> owner, Compiler compile, IsCompiled is_ready)
    : Place(owner->handle()), context(std::move(owner)),
      heap(std::make_shared<Heap>(context, make_pool(context))),
      default_queue(std::make_shared<Queue>(context, Queue::Kind::Default)),
      host_copier(std::make_shared<HostCopier>(context)), compiler(std::move(compile)),
      is_compiled(std::move(is_ready)), kernels(std::make_shared<decltype(kernels)::element_type>(1024)),
      orders(std::make_shared<decltype(orders)::element_type>(1024)) {
  start_allocator(context);
}

std::shared_ptr<const LoadedKernel> Gpu::load(const codegen::CompileRequest &request) const {
  return kernels->get(request, [&] {
    return std::make_shared<const LoadedKernel>(context, *compiler(request), request.name);
  });
}

bool Gpu::lacks(const codegen::CompileRequest &request) const {
  if (!is_compiled || kernels->find(request))
    return false;
  const std::shared_ptr<const Backorder> ordered = orders->find(request);
  return !(ordered && ordered->is_done) && !is_compiled(request);
}

std::shared_ptr<Backorder> Gpu::order(const codegen::CompileRequest &request) const {
  return orders->get(request, [&] {
    auto ordered = std::make_shared<Backorder>();
    run_in_background([ordered, request, compile = compiler] {
      try {
        compile(request);
      } catch (const std::exception &error) {
        log_line(Topic::Compile, [&] { return fmt::format("in the background: {}", error.what()); });
      }
      ordered->is_done = true;
    });
    return ordered;
  });
}

bool can_load(const Backorders &orders, const Queue &queue) {
  return llvm::all_of(orders,
                      [](const std::shared_ptr<Backorder> &order) { return order->is_done.load(); }) &&
         queue.is_idle();
}

Stream make_stream(std::shared_ptr<Gpu> gpu, QueueRef queue) {
  return Access::wrap<Stream>(std::make_shared<const GpuStream>(GpuStream{std::move(gpu), std::move(queue)}));
}

const QueueRef &Gpu::queue_of(const std::optional<Stream> &stream) const {
  return stream ? Access::impl(*stream)->queue : default_queue;
}

const QueueRef &Gpu::checked_queue(const std::optional<Stream> &stream, std::string_view operation) const {
  if (stream && !accepts(*stream))
    fail(ErrorKind::InvalidArgument, "{}: the stream belongs to another device or context than the array",
         operation);
  return queue_of(stream);
}

std::optional<Device> Gpu::device() { return Access::wrap<Device>(shared_from_this()); }

bool Gpu::accepts(const Stream &stream) const { return shares_memory(*Access::impl(stream)->gpu); }

std::optional<Stream> Gpu::own_stream(const std::optional<Stream> &stream) {
  return make_stream(shared_from_this(), queue_of(stream));
}

bool Gpu::is_capturing(const std::optional<Stream> &stream) const {
  const Current current(*context);
  return queue_of(stream)->is_capturing();
}

void Gpu::wait(const std::optional<Stream> &stream) {
  const Current current(*context);
  queue_of(stream)->synchronize();
  heap->collect();
}

std::size_t Gpu::free_bytes() {
  const Current current(*context);
  const MemoryUsage usage = heap->source().usage();
  return device_memory(context->driver()).first + (usage.reserved - std::min(usage.reserved, usage.used));
}

Array Gpu::allocate(const Type &type, const Shape &shape, const std::optional<Stream> &stream) {
  return allocate_on(queue_of(stream), type, shape);
}

Array Gpu::upload(const Array &host, const std::optional<Stream> &stream) {
  return upload_on(queue_of(stream), storage_of(host));
}

Array Gpu::allocate_on(const QueueRef &queue, const Type &type, const Shape &shape) {
  const Current current(*context);
  std::vector<std::size_t> offsets = ir::leaf_offsets(type, shape);
  check_usable(*queue, "allocate");
  auto allocation = std::make_shared<Allocation>(heap, offsets.back(), queue);
  offsets.pop_back();
  std::vector<void *> leaves;
  leaves.reserve(offsets.size());
  for (const std::size_t offset : offsets)
    leaves.push_back(to_pointer(allocation->address() + offset));
  return array_from({type, shape, ir::element_count(shape), std::move(leaves), nullptr, shared_from_this(),
                     std::move(allocation)});
}

Array Gpu::upload_on(const QueueRef &queue, const Storage &host) {
  const Current current(*context);
  Array array = allocate_on(queue, host.type, host.shape);
  Loans loans(queue);
  loans.add(host.owner);
  loans.enqueue([&] {
    for (std::size_t leaf = 0; host.count > 0 && leaf < host.leaves.size(); ++leaf)
      host_copier->to_device(to_address(array.data(leaf)), host.leaves[leaf], host.leaf_bytes(leaf), *queue);
  });
  // A copy from pinned memory would otherwise still be reading it.
  queue->synchronize();
  return array;
}

Array Gpu::download(const Array &array, const std::optional<Stream> &stream) {
  Array host = host_place()->allocate(array.type(), array.shape(), std::nullopt);
  download(array, host, stream);
  return host;
}

void Gpu::download(const Array &array, const Array &host, const std::optional<Stream> &stream) {
  const Storage &source = storage_of(array);
  Allocation *const allocation = allocation_of(source);
  const Current current(*context);
  QueueRef queue = checked_queue(stream, "to_host");
  if (allocation && !stream) {
    const QueueRef writer = allocation->last_writer();
    queue = writer->is_borrowed() ? heap->side_queue() : writer;
  }
  const Queue &copier = stream ? *queue : queue->stand_in();
  check_usable(copier, "to_host");
  if (allocation)
    allocation->will_read(queue);

  for (std::size_t leaf = 0; source.count > 0 && leaf < source.leaves.size(); ++leaf)
    host_copier->to_host(host.data(leaf), to_address(source.leaves[leaf]), source.leaf_bytes(leaf), copier);
  copier.synchronize();
  heap->collect();
}

void Gpu::copy(const Array &from, const Array &to, const std::optional<Stream> &stream) {
  const Current current(*context);
  const Storage &source = storage_of(from);
  const Storage &target = storage_of(to);
  const QueueRef &queue = queue_of(stream);
  if (source.allocation)
    allocation_of(source)->will_read(queue);
  if (target.allocation)
    allocation_of(target)->will_write(queue);
  Loans loans(queue);
  loans.add(source.owner);
  loans.add(target.owner);
  loans.enqueue([&] {
    for (std::size_t leaf = 0; target.count > 0 && leaf < target.leaves.size(); ++leaf)
      queue->driver().check(queue->driver().cuMemcpyDtoDAsync(to_address(target.leaves[leaf]),
                                                              to_address(source.leaves[leaf]),
                                                              target.leaf_bytes(leaf), queue->handle()),
                            "copy an output");
  });
}

} // namespace gridfold::runtime
