// A graph freezes its addresses, and a round must not write what it is still reading. So a loop's body holds
// two rounds: from one set of arrays to a second, and back. The kernels of the second round leave at once if
// the loop has ended by then, and its arrays are then copied to the first set. An array that is updated in
// place needs no second.
//
//   decide; while { round; round, if the gate is open; decide }; move, if the gate is shut
//
// The gate is the condition that the first round has carried. Only if there is none, or if a fault must be
// able to shut it, is there a decision between the rounds.
#include "runtime/cuda/graph_layout.h"

#include "analysis/skeletons/control_layout.h"
#include "analysis/skeletons/layout.h"
#include "codegen/cuda/control_kernels.h"
#include "runtime/cuda/planning.h"
#include "runtime/slot_homes.h"
#include "support/error.h"
#include "support/log.h"
#include "support/parallel.h"

#include <llvm/Support/MathExtras.h>
#include <llvm/Support/SaveAndRestore.h>

namespace gridfold::runtime {
namespace {

constexpr Word no_word{Word::From::Constant, 0};
/// The two reports of control.cuh start the workspace.
constexpr Word live_faults{Word::From::Workspace, fault_word_offset + sizeof(analysis::FaultReport)};

Word number(std::uint64_t value) { return {Word::From::Constant, value}; }

class GraphLayout {
public:
  using HostStep = analysis::HostStep;
  using Steps = std::vector<GraphStep>;

  GraphLayout(const Staged &staged, const ir::Sizes &sizes, const Gpu &gpu)
      : staged_(staged), gpu_(gpu), shapes_(staged.staging.program, sizes), homes_(staged, shapes_),
        made_(std::make_shared<CudaPrepared>(staged)), scratch_(staged.stages.size()) {}

  std::shared_ptr<CudaPrepared> build() {
    prepare_stages();
    Steps steps;
    add_block(homes_.whole_run(), steps);
    if (made_->can_fault())
      steps.push_back(decide({.ends_run = true}));
    count_outputs();
    made_->plan.temporary_bytes = homes_.bytes();
    if (llvm::any_of(steps, [](const GraphStep &step) { return step.kind != GraphStep::Kind::Launch; }))
      made_->graphs = std::make_unique<GraphPool>(std::move(steps));
    return made_;
  }

  std::vector<SizedStage> reached() const {
    std::vector<SizedStage> found;
    find_stages(staged_.staging.steps, found);
    return found;
  }

private:
  /// As control.cuh has it.
  struct Decision {
    GraphStep::Kind kind = GraphStep::Kind::Launch;
    std::uint64_t handles = 0;
    LeafHome condition = {no_word, no_word};
    Word gate = no_word;
    Word verdict = no_word;
    bool opens = false;
    bool ends_run = false;
  };

  /// The side of a branch that the sizes choose, or null if the data does.
  const std::vector<HostStep> *fixed_side(const HostStep &step) const {
    ir::Bits holds = 0;
    if (!step.fixed_condition ||
        ir::Evaluator(step.fixed_condition, {}, shapes_.environment())({}, holds) != ir::Fault::None)
      return nullptr;
    return holds != 0 ? &step.first : &step.second;
  }

  void find_stages(llvm::ArrayRef<HostStep> steps, std::vector<SizedStage> &found) const {
    for (const HostStep &step : steps) {
      if (step.kind == HostStep::Kind::Run) {
        found.push_back({step.stage, homes_.sizes_of(step.stage)});
      } else if (const std::vector<HostStep> *side = fixed_side(step)) {
        find_stages(*side, found);
      } else {
        find_stages(step.first, found);
        find_stages(step.second, found);
      }
    }
  }

  /// Stages take turns with one piece of temporary memory, and each has scratch of its own.
  void prepare_stages() {
    const std::vector<SizedStage> all = reached();
    parallel_for(all.size(), [&](std::size_t i) {
      Lowering &stage = *staged_.stages[all[i].stage];
      const ir::Sizes &sizes = all[i].sizes;
      stage.signature(sizes); // Checks its shapes.
      made_->stages[all[i].stage] = std::make_shared<const CudaPrepared>(
          schedule_for(stage, sizes, gpu_.context->profile()), sizes, gpu_, stage.options());
    });
    std::size_t &end = made_->workspace_bytes;
    end = made_->can_fault() ? live_faults.value + sizeof(analysis::FaultReport) : 0;
    std::size_t temporary_bytes = 0;
    for (const auto &[stage, sizes] : all) {
      scratch_[stage] = llvm::alignTo(end, 128);
      end = scratch_[stage] + made_->stages[stage]->workspace_bytes;
      temporary_bytes = std::max(temporary_bytes, made_->stages[stage]->plan.temporary_bytes);
    }
    homes_.reserve(temporary_bytes);
  }

  /// `next` is where a round leaves its loop's arrays.
  void add_block(llvm::ArrayRef<HostStep> block, Steps &steps, llvm::ArrayRef<Home> next = {}) {
    homes_.aim(block, next);
    add_steps(block, steps, next);
  }

  void add_steps(llvm::ArrayRef<HostStep> block, Steps &steps, llvm::ArrayRef<Home> next = {}) {
    for (const HostStep &step : block) {
      switch (step.kind) {
      case HostStep::Kind::Run: add_stage(step.stage, steps); break;
      case HostStep::Kind::Start:
      case HostStep::Kind::Assign: add_moves(homes_.hand_over(step.from, step.to, {}), gate_, steps); break;
      case HostStep::Kind::Carry: add_moves(homes_.hand_over(step.from, step.to, next), gate_, steps); break;
      case HostStep::Kind::Branch: add_branch(step, steps); break;
      case HostStep::Kind::Repeat: add_loop(step, steps); break;
      }
    }
  }

  /// A word of a stage, as one of the whole run.
  Word rebased(std::size_t stage, const Word &word) const {
    const analysis::ProgramStage &cut = staged_.staging.stages[stage];
    switch (word.from) {
    case Word::From::Input: return homes_.leaf_of(cut.inputs[word.value], word.leaf).address;
    case Word::From::HostScalar: return homes_.leaf_of(cut.inputs[word.value], word.leaf).bits;
    case Word::From::Output: return homes_.leaf_of(cut.outputs[word.value], word.leaf).address;
    case Word::From::Workspace: return {word.from, scratch_[stage] + word.value};
    case Word::From::Constant:
    case Word::From::Temporaries: break;
    }
    return word;
  }

  void add_stage(std::size_t stage, Steps &steps) {
    // The last stage's fault must be set aside before this one can add its own.
    if (unsettled_)
      steps.push_back(decide({}));
    const CudaPrepared &prepared = *made_->stages[stage];
    homes_.run_stage(stage);
    for (std::size_t i = 0; i < prepared.launches.size(); ++i) {
      PreparedLaunch launch = prepared.launches[i];
      for (Word &word : launch.arguments)
        word = rebased(stage, word);
      // Even a stage that cannot fault must see another's, or a scalar loop in it might never end.
      launch.arguments[fault_argument] = made_->can_fault() ? live_faults : no_word;
      if (prepared.program().is_gated)
        launch.arguments.back() = gate_;
      if (!launch.is_idle(launch.arguments.data()))
        steps.push_back(add_launch(std::move(launch), prepared.plan.kernels[i]));
    }
    std::vector<LeafMove> copies;
    for (const auto &[source, target, bytes] : prepared.argument_map.copies) {
      const Word bits = source.from == Word::From::Input
                            ? rebased(stage, {Word::From::HostScalar, source.value, source.leaf})
                            : no_word;
      copies.push_back({{rebased(stage, source), bits}, rebased(stage, target), bytes});
    }
    add_moves(copies, gate_, steps);
    if (prepared.can_fault()) {
      unsettled_ = stage;
      ++faulting_runs_;
    }
  }

  void add_branch(const HostStep &step, Steps &steps) {
    if (const std::vector<HostStep> *side = fixed_side(step)) {
      add_block(*side, steps);
      return;
    }
    GraphStep branch = decide({.kind = GraphStep::Kind::If,
                               .handles = step.second.empty() ? 1U : 2U,
                               .condition = homes_.leaf_of(step.condition),
                               .gate = gate_});
    const llvm::SaveAndRestore<Word> inside(gate_, no_word);
    add_side(step.first, branch.first);
    if (!step.second.empty())
      add_side(step.second, branch.second);
    steps.push_back(std::move(branch));
  }

  /// It gets at least one launch.
  void add_side(llvm::ArrayRef<HostStep> side, Steps &steps) {
    add_block(side, steps);
    if (unsettled_ || steps.empty())
      steps.push_back(decide({}));
  }

  void add_loop(const HostStep &step, Steps &steps) {
    const std::vector<analysis::Slot> &state = step.second.back().to;
    const std::vector<Home> first = homes_.homes_of(state);
    const std::vector<Home> second = homes_.second_homes(state);
    const auto carried = llvm::find(state, step.condition);
    const Word gate = carried != state.end() ? homes_.address_of(second[carried - state.begin()])
                                             : Word{Word::From::Temporaries, homes_.reserve(1)};
    const auto condition = [&] { return homes_.leaf_of(step.condition); };

    add_test(step, steps);
    GraphStep loop = decide({.kind = GraphStep::Kind::While,
                             .handles = 1,
                             .condition = condition(),
                             .gate = gate_,
                             .verdict = gate,
                             .opens = true});
    const llvm::SaveAndRestore<Word> inside(gate_, no_word);
    const std::size_t faulting_before = faulting_runs_;
    add_block(step.second, loop.first, second);
    add_test(step, loop.first);
    if (carried == state.end() || faulting_runs_ > faulting_before)
      loop.first.push_back(decide({.condition = condition(), .verdict = gate}));
    gate_ = gate;
    add_block(step.second, loop.first, first);
    add_test(step, loop.first);
    loop.first.push_back(decide({.handles = 1, .condition = condition(), .gate = gate}));
    steps.push_back(std::move(loop));
    add_moves(homes_.moves_between(second, first), gate, steps, true);
  }

  void add_test(const HostStep &loop, Steps &steps) {
    homes_.aim_test(loop.first);
    add_steps(loop.first, steps);
  }

  GraphStep decide(const Decision &decision) {
    const Word faults = made_->can_fault() ? Word{Word::From::Workspace, fault_word_offset} : no_word;
    GraphStep step = add_control(
        codegen::decision_kernel(gpu_.context->profile().architecture), 1, layout::warp_size,
        {no_word, no_word, number(decision.handles), decision.condition.address, decision.condition.bits,
         decision.gate, decision.verdict, number(decision.opens ? 1 : 0), faults,
         number(std::exchange(unsettled_, std::nullopt).value_or(0)), number(decision.ends_run ? 1 : 0)});
    step.kind = decision.kind;
    return step;
  }

  void add_moves(llvm::ArrayRef<LeafMove> moves, const Word &gate, Steps &steps, bool if_shut = false) {
    constexpr int block = 256;
    constexpr std::size_t bytes_per_block = 16 * block;
    constexpr std::size_t blocks_per_sm = 32;
    const DeviceProfile &device = gpu_.context->profile();
    while (!moves.empty()) {
      const llvm::ArrayRef<LeafMove> batch = moves.take_front(layout::max_moves);
      moves = moves.drop_front(batch.size());
      std::vector<Word> arguments{gate, number(if_shut ? 1 : 0)};
      std::size_t most = 1;
      for (const LeafMove &move : batch) {
        arguments.insert(arguments.end(), {move.from.address, move.from.bits, move.to, number(move.bytes)});
        most = std::max(most, move.bytes);
      }
      arguments.insert(arguments.end(), 4 * (layout::max_moves - batch.size()), no_word);
      const std::size_t grid =
          std::min<std::size_t>(llvm::divideCeil(most, bytes_per_block), blocks_per_sm * device.sm_count);
      steps.push_back(
          add_control(codegen::moving_kernel(device.architecture), grid, block, std::move(arguments)));
    }
  }

  GraphStep add_control(const codegen::CompileRequest &request, std::size_t grid, int block,
                        std::vector<Word> arguments) {
    KernelPlan plan;
    plan.name = request.name;
    plan.grid = static_cast<std::int64_t>(grid);
    plan.block = block;
    return add_launch({gpu_.load(request), std::move(arguments)}, plan);
  }

  GraphStep add_launch(PreparedLaunch launch, const KernelPlan &plan) {
    GraphStep step{.function = launch.kernel->function(),
                   .grid = static_cast<unsigned>(plan.grid),
                   .block = static_cast<unsigned>(plan.block),
                   .shared_bytes = static_cast<unsigned>(plan.dynamic_smem),
                   .first_argument = argument_count_,
                   .argument_count = launch.arguments.size()};
    argument_count_ += launch.arguments.size();
    made_->launches.push_back(std::move(launch));
    made_->plan.kernels.push_back(plan);
    return step;
  }

  /// Only the last stage may have such an output, so its count is still there when the host reads it.
  void count_outputs() {
    const analysis::Staging &staging = staged_.staging;
    if (staging.steps.back().kind != HostStep::Kind::Run)
      return;
    const std::size_t last = staging.steps.back().stage;
    for (const CountedOutput &counted : made_->stages[last]->argument_map.counted_outputs)
      for (std::size_t i = 0; i < staging.outputs.size(); ++i)
        if (staging.outputs[i] == staging.stages[last].outputs[counted.output])
          made_->argument_map.counted_outputs.push_back({i, rebased(last, counted.count), counted.extra});
  }

  const Staged &staged_;
  const Gpu &gpu_;
  ir::Shapes shapes_;
  SlotHomes homes_;
  std::shared_ptr<CudaPrepared> made_;
  /// Where each stage's workspace starts.
  std::vector<std::size_t> scratch_;
  std::size_t argument_count_ = 0;
  /// What the launches that are being added must find set.
  Word gate_ = no_word;
  /// The stage that may have faulted since the last decision.
  std::optional<std::size_t> unsettled_;
  std::size_t faulting_runs_ = 0;
};

} // namespace

std::vector<SizedStage> stages_in_graph(const Staged &staged, const ir::Sizes &sizes, const Gpu &gpu) {
  return GraphLayout(staged, sizes, gpu).reached();
}

std::shared_ptr<CudaPrepared> lay_out_graph(const Staged &staged, const ir::Sizes &sizes, const Gpu &gpu) {
  try {
    return GraphLayout(staged, sizes, gpu).build();
  } catch (const Error &error) {
    if (!is_stages_own(error))
      throw;
    log_line(Topic::Launch, [&] { return fmt::format("the host will take the stages: {}", error.what()); });
    return nullptr;
  }
}

} // namespace gridfold::runtime
