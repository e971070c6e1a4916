// Each array gets the earliest round in which it can be computed. A split array is computed again in each
// pass that reads its own positions, as fusion would have it. It is stored only if it is wanted, or is read
// in some other way.
#include "analysis/split/pass_planner.h"

#include "ir/operators.h"
#include "ir/scope.h"
#include "ir/walk.h"

#include <llvm/ADT/SetVector.h>

#include <map>

namespace gridfold::analysis::split {
namespace {

class PassPlanner {
public:
  PassPlanner(const PassPlanning &planning, Held &held, Steps &steps)
      : splitting_(planning.splitting), cuts_(planning.cuts), has_one_rank_(planning.has_one_rank),
        held_(held), steps_(steps) {}

  void run(llvm::ArrayRef<Ref> wanted) {
    const std::vector<Ref> order = lacking_for(wanted, held_);
    const auto goes = [&](ir::Direction direction) {
      return llvm::any_of(order, [&](Ref array) { return direction_of(array) == direction; });
    };
    is_backward_ = goes(ir::Direction::Right) && !goes(ir::Direction::Left);
    for (Ref array : order)
      place(array);
    for (Ref array : wanted)
      if (cuts_.of(array) && !held_.has(array))
        stored_.insert(array);
    for (Ref array : stored_)
      work_at(levels_[array], array).arrays.push_back(array);
    for (const auto &[number, round] : rounds_)
      for (const Sweep &sweep : round)
        add_pass(sweep);
    Refs wholes(wanted.begin(), wanted.end());
    llvm::erase_if(wholes, [&](Ref array) { return cuts_.of(array).has_value(); });
    make_whole(wholes, nullptr);
  }

private:
  struct Level {
    int round = 0;
    int phase = 0;

    Level next_round() const { return {round + 1, 0}; }
    auto operator<=>(const Level &) const = default;
  };

  struct Work {
    Refs totals;
    Refs arrays;
  };

  /// A round's work along one axis, by phase.
  struct Sweep {
    Ref extent;
    std::map<int, Work> phases = {};
  };

  /// The order in which an operation would have its pieces, if it cares.
  std::optional<ir::Direction> direction_of(Ref array) const {
    if (array->as<ir::Filter>() && cuts_.of(array))
      return ir::Direction::Left;
    const auto *scan = array->as<ir::Scan>();
    return scan && cuts_.runs_across(array) ? std::optional(scan->direction) : std::nullopt;
  }

  Work &work_at(const Level &level, Ref array) {
    Ref lead = cuts_.lead_of(array);
    Ref extent = lead->shape[cuts_.of(lead)->position];
    std::vector<Sweep> &round = rounds_[level.round];
    auto sweep =
        llvm::find_if(round, [&](const Sweep &each) { return as_axis(each.extent) == as_axis(extent); });
    if (sweep == round.end())
      sweep = round.insert(sweep, {extent});
    return sweep->phases[level.phase];
  }

  void place(Ref array) {
    cuts_.check(array);
    Level level;
    for (const Read &read : cuts_.reads_of(array)) {
      const bool is_split = cuts_.of(read.array).has_value();
      if (is_split && read.extent == Read::Extent::Whole)
        readers_.try_emplace(read.array, array);
      if (held_.has(read.array))
        continue;
      const bool is_stored = is_split && (read.extent != Read::Extent::Own || read.array->as<ir::Filter>());
      if (is_stored)
        stored_.insert(read.array);
      const Level ready = levels_[read.array];
      level = std::max(level, is_stored || cuts_.is_total(read.array) ? ready.next_round() : ready);
    }
    const bool is_scan = array->as<ir::Scan>() && cuts_.runs_across(array) && held_.trees.count(array) == 0;
    if (is_scan || cuts_.is_total(array))
      work_at(level, array).totals.push_back(array);
    if (is_scan)
      level = has_one_rank_ && (direction_of(array) == ir::Direction::Right) == is_backward_
                  ? Level{level.round, level.phase + 1}
                  : level.next_round();
    levels_[array] = level;
  }

  std::size_t add_program(ir::Program program) {
    splitting_.programs.push_back(std::move(program));
    return splitting_.programs.size() - 1;
  }

  /// All their totals and split operands must be held.
  void make_whole(llvm::ArrayRef<Ref> nodes, Ref reader) {
    const auto is_made = [&](Ref node) { return held_.wholes.count(node) != 0; };
    for (Ref array : ir::postorder(nodes, [&](Ref each) {
           return is_made(each) || cuts_.of(each) ? Refs() : ir::arrays_read_by(each);
         }))
      if (!is_made(array) && cuts_.of(array)) {
        const Slot slot = held_.wholes[array] = splitting_.slots++;
        steps_.push_back({Gather{array, readers_.count(array) != 0 ? readers_[array] : reader,
                                 held_.parts.find(array)->second, slot}});
      }
    llvm::SetVector<Ref> lacking;
    for (Ref node : nodes)
      if (!is_made(node))
        lacking.insert(node);
    if (lacking.empty())
      return;
    ProgramStage stage = cut_stage(lacking.getArrayRef(), held_.wholes, splitting_.program);
    for (Ref array : lacking)
      stage.outputs.push_back(held_.wholes[array] = splitting_.slots++);
    steps_.push_back({WholeStage{add_program(std::move(stage.program)),
                                 stage.inputs,
                                 stage.outputs,
                                 {lacking.begin(), lacking.end()},
                                 stage.sizes}});
  }

  Task task_for(PieceProgram made) {
    return {add_program(std::move(made.program)), std::move(made.operands), {}, made.sizes};
  }

  /// The whole array that a total starts from, or null.
  Ref initial_of(Ref array) const {
    ir::Module &module = *splitting_.program.module;
    if (const auto *permute = array->as<ir::Permute>())
      return permute->defaults;
    Ref seed = array->as<ir::Count>() ? module.int64(0) : ir::operation_of(array).seed;
    return seed && !array->as<ir::Scan>() ? module.make(ir::Generate{array->shape, seed}) : nullptr;
  }

  Total total_for(Ref array) {
    const bool fast_math = splitting_.program.fast_math;
    const bool is_exact =
        array->as<ir::Permute>() || (!array->as<ir::Scan>() && ir::nesting_of(array).is_exact());
    return {array, splitting_.slots++, {}, task_for(make_combiner(array, cuts_, fast_math)), is_exact};
  }

  Phase phase_for(const Work &work) {
    const auto is_stored = [&](Ref array) { return held_.parts.count(array) != 0; };
    PieceRequest request{work.totals, work.arrays, is_stored, 0};
    Phase phase{{}, {}, {}, computed_for(request, cuts_)};
    llvm::append_range(phase.arrays, work.totals);
    for (const std::int64_t depth : sum_depths) {
      request.depth = depth;
      phase.tasks.push_back(task_for(make_piece_program(request, cuts_, splitting_.program.fast_math)));
      if (llvm::none_of(phase.tasks[0].operands,
                        [](const Operand &operand) { return operand.role == Operand::Role::Totals; }))
        break;
    }
    for (Ref array : work.totals)
      phase.totals.push_back(total_for(array));
    for (Ref array : work.arrays)
      phase.stores.push_back({array, splitting_.slots++, cuts_.of(array)->position, {}});
    return phase;
  }

  static std::vector<Task *> tasks_of(Pass &pass) {
    std::vector<Task *> tasks;
    for (Phase &phase : pass.phases) {
      for (Task &task : phase.tasks)
        tasks.push_back(&task);
      for (Total &total : phase.totals)
        tasks.push_back(&total.combiner);
    }
    return tasks;
  }

  Span span_of(const Axis &axis) const {
    Ref root = axis.root->as<ir::Size>() ? axis.root : axis.root->as<ir::Index>()->array;
    return {held_.wholes.find(root)->second, axis.offset};
  }

  /// Makes the whole arrays that a pass reads, and finds the slots of all its operands.
  void supply(Pass &pass) {
    Refs wholes;
    for (const Task *task : tasks_of(pass))
      for (const Operand &operand : task->operands)
        if (operand.role == Operand::Role::Whole)
          wholes.push_back(operand.node);
    for (const Phase &phase : pass.phases)
      for (const Total &total : phase.totals)
        if (Ref initial = initial_of(total.array))
          wholes.push_back(initial);
    make_whole(wholes, pass.phases[0].arrays.back());
    for (Ref node : wholes)
      pass.wholes[node] = held_.wholes[node];
    for (Phase &phase : pass.phases)
      for (Total &total : phase.totals)
        if (total.array->as<ir::Scan>())
          held_.trees[total.array] = total.slot;
        else if (Ref initial = initial_of(total.array))
          total.initial = held_.wholes[initial];
    for (Task *task : tasks_of(pass))
      for (const Operand &operand : task->operands) {
        const Known &carried = operand.role == Operand::Role::Piece ? held_.parts : held_.trees;
        task->slots.push_back(
            (operand.role == Operand::Role::Whole ? held_.wholes : carried).lookup(operand.node));
      }
  }

  void note_extents(Pass &pass, Ref array) const {
    const ir::Operation operation = ir::operation_of(array);
    Refs involved = operation.arrays;
    involved.append({array, operation.offsets ? operation.offsets : array});
    for (Ref each : involved)
      for (Ref extent : each->shape)
        if (const std::optional<Axis> axis = cuts_.axis_of(extent);
            axis && !cuts_.is_size(axis->root) && held_.has(axis->root->as<ir::Index>()->array))
          pass.counted[extent] = span_of(*axis);
  }

  void add_pass(const Sweep &sweep) {
    Pass pass{span_of(as_axis(sweep.extent)), sweep.extent};
    pass.is_backward = is_backward_;
    for (const auto &[number, work] : sweep.phases)
      pass.phases.push_back(phase_for(work));
    supply(pass);
    for (const Phase &phase : pass.phases)
      for (Ref array : phase.arrays) {
        note_extents(pass, array);
        pass.has_scans |= array->as<ir::Scan>() && cuts_.runs_across(array);
      }
    pass.needs_blocks = pass.has_scans;
    for (const Phase &phase : pass.phases)
      for (const Total &total : phase.totals) {
        pass.needs_blocks |= !total.is_exact;
        if (!total.array->as<ir::Scan>())
          held_.wholes[total.array] = total.slot;
      }
    for (Phase &phase : pass.phases)
      for (Store &store : phase.stores) {
        held_.parts[store.array] = store.slot;
        if (store.array->as<ir::Filter>())
          store.count = span_of(cuts_.of(store.array)->axis).root;
      }
    steps_.push_back({std::move(pass)});
  }

  Splitting &splitting_;
  const Cuts &cuts_;
  bool has_one_rank_;
  Held &held_;
  Steps &steps_;
  bool is_backward_ = false;
  llvm::DenseMap<Ref, Level> levels_;
  /// The first operation that reads all of each split array.
  llvm::DenseMap<Ref, Ref> readers_;
  llvm::SetVector<Ref> stored_;
  std::map<int, std::vector<Sweep>> rounds_;
};

} // namespace

std::vector<Ref> lacking_for(llvm::ArrayRef<Ref> roots, const Held &held) {
  std::vector<Ref> order =
      ir::postorder(roots, [&](Ref array) { return held.has(array) ? Refs() : ir::surely_read_by(array); });
  std::erase_if(order, [&](Ref array) { return held.has(array); });
  return order;
}

void plan_passes(const PassPlanning &planning, llvm::ArrayRef<Ref> wanted, Held &held, Steps &steps) {
  PassPlanner(planning, held, steps).run(wanted);
}

} // namespace gridfold::analysis::split
