#include "runtime/cuda/graph.h"

#include "support/error.h"

#include <llvm/ADT/STLExtras.h>

namespace gridfold::runtime {

#if GRIDFOLD_HAS_CONDITIONAL_NODES

namespace {

constexpr std::string_view building = "build a graph";

/// `parameter` must outlive the result.
CUDA_KERNEL_NODE_PARAMS parameters_of(const GraphStep &step, void *&parameter) {
  CUDA_KERNEL_NODE_PARAMS parameters{};
  parameters.func = step.function;
  parameters.gridDimX = step.grid;
  parameters.blockDimX = step.block;
  parameters.gridDimY = parameters.gridDimZ = parameters.blockDimY = parameters.blockDimZ = 1;
  parameters.sharedMemBytes = step.shared_bytes;
  parameters.kernelParams = &parameter;
  return parameters;
}

class GraphBuilder {
public:
  using Handles = llvm::SmallVector<CUgraphConditionalHandle, 2>;

  /// The end of a graph: what the next node waits for.
  using Tail = Queue::Capture;

  GraphBuilder(const Context &context, GraphArguments arguments)
      : context_(context), driver_(context.driver()), arguments_(arguments) {}

  /// The last step sets the handles in `closing`.
  void add(llvm::ArrayRef<GraphStep> steps, Tail &tail, const Handles &closing = {}) {
    for (const GraphStep &step : steps) {
      if (step.kind == GraphStep::Kind::Launch) {
        add_kernel(step, tail, &step == &steps.back() ? closing : Handles());
      } else if (step.kind == GraphStep::Kind::While) {
        const Handles handles{new_handle(tail)};
        add_kernel(step, tail, handles);
        Tail body{add_conditional(CU_GRAPH_COND_TYPE_WHILE, handles[0], tail)};
        add(step.first, body, handles);
      } else {
        // A node with both sides needs a later driver.
        Handles handles{new_handle(tail)};
        if (!step.second.empty())
          handles.push_back(new_handle(tail));
        add_kernel(step, tail, handles);
        for (std::size_t side = 0; side < handles.size(); ++side) {
          Tail body{add_conditional(CU_GRAPH_COND_TYPE_IF, handles[side], tail)};
          add(side == 0 ? step.first : step.second, body);
        }
      }
    }
  }

  std::vector<Graph::KernelNode> kernels;

private:
  CUgraphConditionalHandle new_handle(const Tail &tail) const {
    CUgraphConditionalHandle handle = 0;
    driver_.check(driver_.cuGraphConditionalHandleCreate(&handle, tail.graph, context_.handle(), 0, 0),
                  building);
    return handle;
  }

  void add_kernel(const GraphStep &step, Tail &tail, const Handles &handles) {
    Graph::KernelNode kernel{&step, nullptr, arguments_.slice(step.first_argument, step.argument_count),
                             handles.size()};
    llvm::copy(handles, kernel.arguments.begin());
    void *parameter = kernel.arguments.data();
    const CUDA_KERNEL_NODE_PARAMS parameters = parameters_of(step, parameter);
    driver_.check(driver_.cuGraphAddKernelNode(&kernel.node, tail.graph, tail.nodes.data(), tail.nodes.size(),
                                               &parameters),
                  building);
    tail.nodes = {kernel.node};
    kernels.push_back(std::move(kernel));
  }

  /// Returns its body.
  CUgraph add_conditional(CUgraphConditionalNodeType type, CUgraphConditionalHandle handle,
                          Tail &tail) const {
    CUgraphNodeParams parameters{};
    parameters.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
    parameters.conditional.handle = handle;
    parameters.conditional.type = type;
    parameters.conditional.size = 1;
    parameters.conditional.ctx = context_.handle();
    CUgraphNode node = nullptr;
#if CUDA_VERSION >= 13000
    driver_.check(driver_.cuGraphAddNode(&node, tail.graph, tail.nodes.data(), nullptr, 1, &parameters),
                  building);
#else
    driver_.check(driver_.cuGraphAddNode(&node, tail.graph, tail.nodes.data(), 1, &parameters), building);
#endif
    tail.nodes = {node};
    return parameters.conditional.phGraph_out[0];
  }

  const Context &context_;
  const Driver &driver_;
  GraphArguments arguments_;
};

} // namespace

bool has_conditional_nodes(const Driver &driver) {
  int version = 0;
  driver.check(driver.cuDriverGetVersion(&version), "ask for the driver's version");
#define GRIDFOLD_IS_THERE(name) &&driver.name
  return version >= 12040 GRIDFOLD_GRAPH_FUNCTIONS(GRIDFOLD_IS_THERE);
#undef GRIDFOLD_IS_THERE
}

void capture_steps(llvm::ArrayRef<GraphStep> steps, GraphArguments arguments, const Queue &queue) {
  const Driver &driver = queue.driver();
  GraphBuilder::Tail tail = queue.capture();
  GraphBuilder(queue.context(), arguments).add(steps, tail);
#if CUDA_VERSION >= 13000
  driver.check(driver.cuStreamUpdateCaptureDependencies(queue.handle(), tail.nodes.data(), nullptr, 1,
                                                        CU_STREAM_SET_CAPTURE_DEPENDENCIES),
               "capture");
#else
  driver.check(driver.cuStreamUpdateCaptureDependencies(queue.handle(), tail.nodes.data(), 1,
                                                        CU_STREAM_SET_CAPTURE_DEPENDENCIES),
               "capture");
#endif
}

Graph::Graph(llvm::ArrayRef<GraphStep> steps, GraphArguments arguments, QueueRef queue)
    : queue_(std::move(queue)), loans_(queue_) {
  loans_.add(handles_);
  const Driver &driver = queue_->driver();
  const ContextRef home = queue_->context();
  GraphBuilder::Tail tail{nullptr};
  driver.check(driver.cuGraphCreate(&tail.graph, 0), building);
  handles_->graph.reset(tail.graph, [home](CUgraph graph) {
    home.clean_up([graph](const Driver &calls) { calls.cuGraphDestroy(graph); });
  });
  GraphBuilder builder(queue_->context(), arguments);
  builder.add(steps, tail);
  kernels_ = std::move(builder.kernels);
  CUgraphExec instance = nullptr;
  driver.check(driver.cuGraphInstantiate(&instance, tail.graph, 0), building);
  handles_->instance.reset(instance, [home](CUgraphExec made) {
    home.clean_up([made](const Driver &calls) { calls.cuGraphExecDestroy(made); });
  });
}

void Graph::set_arguments(GraphArguments arguments) {
  const Driver &driver = queue_->driver();
  for (KernelNode &kernel : kernels_) {
    const GraphArguments given =
        arguments.slice(kernel.step->first_argument, kernel.step->argument_count).drop_front(kernel.handles);
    if (given == GraphArguments(kernel.arguments).drop_front(kernel.handles))
      continue;
    llvm::copy(given, kernel.arguments.data() + kernel.handles);
    void *parameter = kernel.arguments.data();
    const CUDA_KERNEL_NODE_PARAMS parameters = parameters_of(*kernel.step, parameter);
    driver.check(driver.cuGraphExecKernelNodeSetParams(handles_->instance.get(), kernel.node, &parameters),
                 "update a graph");
  }
}

void Graph::launch() const {
  const Driver &driver = queue_->driver();
  driver.check(driver.cuGraphLaunch(handles_->instance.get(), queue_->handle()), "launch a graph");
}

#else

bool has_conditional_nodes(const Driver &) { return false; }

[[noreturn]] static void refuse_graphs() { internal_error("this build has no conditional nodes"); }

void capture_steps(llvm::ArrayRef<GraphStep>, GraphArguments, const Queue &) { refuse_graphs(); }
Graph::Graph(llvm::ArrayRef<GraphStep>, GraphArguments, QueueRef queue) : loans_(std::move(queue)) {
  refuse_graphs();
}
void Graph::set_arguments(GraphArguments) { refuse_graphs(); }
void Graph::launch() const { refuse_graphs(); }

#endif

std::unique_ptr<Graph> GraphPool::take(const QueueRef &queue, GraphArguments arguments) {
  std::unique_ptr<Graph> graph;
  {
    const std::scoped_lock lock(mutex_);
    const auto found =
        llvm::find_if(idle_, [&](const std::unique_ptr<Graph> &idle) { return idle->queue() == queue; });
    if (found != idle_.end()) {
      graph = std::move(*found);
      idle_.erase(found);
    }
  }
  if (!graph)
    return std::make_unique<Graph>(steps_, arguments, queue);
  graph->set_arguments(arguments);
  return graph;
}

void GraphPool::give_back(std::unique_ptr<Graph> graph) {
  constexpr std::size_t max_idle = 16;
  const std::scoped_lock lock(mutex_);
  if (idle_.size() == max_idle)
    idle_.erase(idle_.begin());
  idle_.push_back(std::move(graph));
}

} // namespace gridfold::runtime
