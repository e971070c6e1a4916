// CUDA graphs of kernels, with conditional nodes around some of them. The context must be current for every
// call but a destructor.
#pragma once

#include "runtime/cuda/loans.h"

#include <llvm/ADT/ArrayRef.h>

#include <mutex>
#include <vector>

namespace gridfold::runtime {

/// One launch, and for a decision also what it decides on. A decision's first two arguments get the handles
/// of the conditions that it sets.
struct GraphStep {
  enum class Kind : std::uint8_t {
    Launch,
    If,    ///< Then `first` runs if it holds, and `second` if it fails.
    While, ///< Then `first` runs while it holds. That ends in a launch that decides again.
  };
  Kind kind = Kind::Launch;
  CUfunction function = nullptr;
  unsigned grid = 0;
  unsigned block = 0;
  unsigned shared_bytes = 0;
  /// Its part of a run's arguments.
  std::size_t first_argument = 0;
  std::size_t argument_count = 0;
  std::vector<GraphStep> first = {};
  std::vector<GraphStep> second = {};
};

using GraphArguments = llvm::ArrayRef<std::uint64_t>;

/// Whether this build and the driver both know conditional nodes.
bool has_conditional_nodes(const Driver &driver);

/// Adds the steps to the graph that a queue is capturing. CUDA takes no conditional node in a child graph.
void capture_steps(llvm::ArrayRef<GraphStep> steps, GraphArguments arguments, const Queue &queue);

/// An instantiated graph. It may be dropped, or given other arguments, while its launches are in flight.
class Graph {
public:
  /// The steps must outlive it.
  Graph(llvm::ArrayRef<GraphStep> steps, GraphArguments arguments, QueueRef queue);

  const QueueRef &queue() const { return queue_; }
  /// Updates only the kernels whose own have changed.
  void set_arguments(GraphArguments arguments);
  /// Call this within work that `Loans::enqueue` notes for `loans()`.
  void launch() const;
  const Loans &loans() const { return loans_; }

  struct KernelNode {
    const GraphStep *step;
    CUgraphNode node;
    std::vector<std::uint64_t> arguments;
    /// How many of those are handles.
    std::size_t handles;
  };

private:
  struct Handles {
    std::shared_ptr<CUgraph_st> graph;
    std::shared_ptr<CUgraphExec_st> instance;
  };

  QueueRef queue_;
  /// The driver would wait for the launches before it destroyed the handles, so those outlive this until
  /// then.
  Loans loans_;
  std::shared_ptr<Handles> handles_ = std::make_shared<Handles>();
  std::vector<KernelNode> kernels_;
};

/// Graphs of the same steps that no run is using, since building one takes far longer than updating it.
class GraphPool {
public:
  explicit GraphPool(std::vector<GraphStep> steps) : steps_(std::move(steps)) {}

  llvm::ArrayRef<GraphStep> steps() const { return steps_; }

  /// Launches of one graph wait for each other, so each stays with its queue.
  std::unique_ptr<Graph> take(const QueueRef &queue, GraphArguments arguments);
  void give_back(std::unique_ptr<Graph> graph);

private:
  std::vector<GraphStep> steps_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Graph>> idle_;
};

} // namespace gridfold::runtime
