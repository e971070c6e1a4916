#include "analysis/split/splitting.h"

#include "analysis/fusion/inlining.h"
#include "analysis/split/normal_form.h"
#include "analysis/split/pass_planner.h"
#include "ir/loop_shapes.h"
#include "ir/scope.h"
#include "ir/shapes.h"
#include "ir/walk.h"
#include "support/error.h"
#include "support/overloaded.h"
#include "support/text.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/SaveAndRestore.h>

namespace gridfold::analysis::split {
namespace {

constexpr std::size_t most_programs = 1 << 14;

/// The slots that one step reads, and with `writes` those that it fills too. Those of its inner steps are
/// apart.
std::vector<Slot> slots_of(const Step &step, bool writes) {
  std::vector<Slot> read;
  std::vector<Slot> written;
  const auto add_pass = [&](const Pass &pass) {
    read.push_back(pass.span.root);
    for (const auto &entry : pass.counted)
      read.push_back(entry.second.root);
    for (const auto &entry : pass.wholes)
      read.push_back(entry.second);
    for (const Phase &phase : pass.phases) {
      for (const auto &[operand, slot] : llvm::zip(phase.tasks[0].operands, phase.tasks[0].slots))
        if (operand.node)
          read.push_back(slot);
      for (const Total &total : phase.totals)
        written.push_back(total.slot);
      for (const Store &store : phase.stores) {
        written.push_back(store.slot);
        written.push_back(store.count.value_or(store.slot));
      }
    }
  };
  std::visit(
      Overloaded{
          add_pass,
          [&](const WholeStage &stage) { std::tie(read, written) = std::tie(stage.inputs, stage.outputs); },
          [&](const Gather &gather) {
            read = {gather.from};
            written = {gather.to};
          },
          [&](const Branch &branch) {
            read = {branch.condition, branch.results[0], branch.results[1]};
            written = {branch.result};
          },
          [&](const Repeat &loop) {
            read = loop.initial;
            llvm::append_range(read, loop.next);
            read.push_back(loop.condition);
            written = loop.state;
          },
      },
      step.kind);
  if (writes)
    llvm::append_range(read, written);
  return read;
}

void visit_step(const Step &step, llvm::function_ref<void(const Step &, const std::string &)> visit,
                const std::string &when) {
  const auto within = [&](const Steps &steps, std::string_view place) {
    for_each_step(steps, visit, fmt::format("{}{}{}", when, when.empty() ? "" : ", ", place));
  };
  visit(step, when);
  if (const auto *branch = std::get_if<Branch>(&step.kind)) {
    within(branch->sides[0], "if a cond holds");
    within(branch->sides[1], "if a cond does not hold");
  } else if (const auto *loop = std::get_if<Repeat>(&step.kind)) {
    within(loop->once, "before the first round of a while");
    within(loop->test, "in each round of a while");
    within(loop->round, "in each round of a while");
  }
}

void note_lifetimes(Splitting &splitting) {
  std::vector<Step *> last_users(splitting.slots);
  std::vector<bool> is_read(splitting.slots);
  std::vector<bool> is_made_once(splitting.slots);
  for (Step &outer : splitting.steps) {
    const auto note = [&](const Step &step, const std::string &) {
      for (const Slot slot : slots_of(step, true))
        last_users[slot] = &outer;
      for (const Slot slot : slots_of(step, false))
        is_read[slot] = true;
    };
    visit_step(outer, note, "");
    for (const Slot slot :
         std::holds_alternative<Pass>(outer.kind) ? slots_of(outer, true) : std::vector<Slot>())
      is_made_once[slot] = slot >= splitting.program.inputs.size();
  }
  for (Slot slot = 0; slot < splitting.slots; ++slot)
    if (last_users[slot] && !llvm::is_contained(splitting.outputs, slot))
      last_users[slot]->spent.push_back(slot);
  for (const Slot slot : splitting.outputs)
    splitting.passes_through.push_back(is_made_once[slot] && !is_read[slot] &&
                                       llvm::count(splitting.outputs, slot) == 1);
}

/// The host takes every loop and conditional, since the ranks must meet in each round.
class Splitter {
public:
  Splitter(const ir::Program &program, const std::string &size, bool has_one_rank)
      : splitting_{to_normal_form(program, size), size}, cuts_(size), has_one_rank_(has_one_rank),
        arrays_(ir::arrays_of(splitting_.program)), cheap_(cheap_arrays(arrays_)) {}

  Splitting run() {
    const ir::Program &program = splitting_.program;
    Held held;
    for (Ref input : program.inputs) {
      splitting_.input_cuts.push_back(cuts_.of(input));
      hold(input, splitting_.slots++, held);
    }
    for (Ref size : program.sizes) {
      const auto *index = size->as<ir::Index>();
      const Slot slot = index ? held.wholes[index->array] : (held.wholes[size] = splitting_.slots++);
      if (cuts_.is_size(size))
        splitting_.size = slot;
    }
    if (llvm::none_of(arrays_, [&](Ref array) { return cuts_.of(array).has_value(); }))
      fail(ErrorKind::Unsupported, "split: no array has the extent {0}, or {0} plus a constant",
           cuts_.size());
    Refs outputs;
    for (const ir::Output &output : program.outputs) {
      outputs.push_back(output.array);
      splitting_.output_cuts.push_back(cuts_.of(output.array));
    }
    splitting_.outputs = produce(outputs, held, splitting_.steps);
    note_lifetimes(splitting_);
    return std::move(splitting_);
  }

private:
  void hold(Ref array, Slot slot, Held &held) const {
    (cuts_.of(array) ? held.parts : held.wholes)[array] = slot;
  }

  Ref as_array(Ref scalar) const {
    const auto *index = scalar->as<ir::Index>();
    return index && index->indices.empty() ? index->array
                                           : splitting_.program.module->make(ir::Generate{{}, scalar});
  }

  std::vector<Slot> produce(llvm::ArrayRef<Ref> wanted, Held &held, Steps &steps) {
    const llvm::SaveAndRestore<int> deeper(depth_, depth_ + 1);
    if (depth_ > ir::max_waiting || splitting_.programs.size() > most_programs)
      fail(ErrorKind::Unsupported,
           "cond or while: too many of these wait for one another to split them along {}", cuts_.size());
    for (Ref array : lacking_for(wanted, held)) {
      if (array->as<ir::Cond>() && !held.has(array))
        branch(array, held, steps);
      else if (array->as<ir::While>() && !held.has(array))
        repeat(array, held, steps);
    }
    plan_passes({splitting_, cuts_, has_one_rank_}, wanted, held, steps);
    std::vector<Slot> slots;
    slots.reserve(wanted.size());
    for (Ref array : wanted)
      slots.push_back((cuts_.of(array) ? held.parts : held.wholes).find(array)->second);
    return slots;
  }

  void require_alike(Ref operation, Ref array, Ref other) const {
    if (cuts_.of(array) != cuts_.of(other))
      cuts_.refuse(operation, "an array may turn out to have another length along that axis");
    if (cuts_.of(array) && !llvm::all_of(array->shape, [&](Ref extent) {
          return cuts_.axis_of(extent) || (ir::is_fixed(extent) && !extent->has_loop);
        }))
      cuts_.refuse(operation, "another extent of an array depends on the data");
  }

  void branch(Ref array, Held &held, Steps &steps) {
    const ir::Cond &cond = *array->as<ir::Cond>();
    const std::array sides{cond.taken, cond.otherwise};
    // What is costly and needed on both sides is planned once.
    const std::vector<Ref> other = lacking_for(cond.otherwise, held);
    const llvm::DenseSet<Ref> on_other_side(other.begin(), other.end());
    Refs before = cuts_.of(array) ? ir::indexed_arrays(array->shape) : Refs();
    llvm::copy_if(lacking_for(cond.taken, held), std::back_inserter(before), [&](Ref each) {
      return on_other_side.contains(each) && (ir::is_control(each) || cuts_.is_total(each));
    });
    before.push_back(as_array(cond.condition));
    Branch step{};
    step.condition = produce(before, held, steps).back();
    step.result = splitting_.slots++;
    for (std::size_t side = 0; side < sides.size(); ++side) {
      require_alike(array, array, sides[side]);
      Held inner = held;
      step.results[side] = produce(sides[side], inner, step.sides[side])[0];
    }
    hold(array, step.result, held);
    steps.push_back({std::move(step)});
  }

  /// Another loop at this depth may enclose this one's use, and the two share nodes.
  static void add_outside(const Held &from, unsigned depth, Held &to) {
    for (const auto kind : {&Held::wholes, &Held::parts, &Held::trees})
      for (const auto &entry : from.*kind)
        if (!ir::is_within(entry.first, depth))
          (to.*kind).insert(entry);
  }

  /// The first costly arrays under `roots` that are the same in every round.
  Refs invariants(llvm::ArrayRef<Ref> roots, const Held &inner, unsigned depth) const {
    const auto is_wanted = [&](Ref array) {
      return !inner.has(array) && !ir::is_within(array, depth) && !cheap_.contains(array);
    };
    Refs found;
    llvm::copy_if(ir::postorder(roots,
                                [&](Ref each) {
                                  return inner.has(each) || is_wanted(each) ? Refs()
                                                                            : ir::surely_read_by(each);
                                }),
                  std::back_inserter(found), is_wanted);
    return found;
  }

  /// The slot of one of a loop's arrays, or of an extent that varies.
  Slot slot_in(Repeat &step, unsigned index, unsigned axis) {
    if (axis == ir::whole_array)
      return step.state[index];
    step.varying[index] |= 1U << axis;
    return step.extents.emplace_back(VaryingExtent{index, axis, splitting_.slots++}).slot;
  }

  void repeat(Ref array, Held &held, Steps &steps) {
    const ir::While &loop = *array->as<ir::While>();
    Repeat step;
    step.initial = produce(loop.initial, held, steps);
    for (std::size_t i = 0; i < loop.initial.size(); ++i) {
      require_alike(array, loop.initial[i], loop.step[i]);
      step.state.push_back(splitting_.slots++);
      step.varying.push_back(ir::varying_axes(loop, i));
    }
    const auto hold_part = [&](Ref node, const auto &part, Held &holder) {
      if (part.axis == ir::whole_array)
        require_alike(array, node, loop.initial[part.index]);
      hold(node, slot_in(step, part.index, part.axis), holder);
    };
    Held inner;
    for (Ref node : ir::array_scope(ir::roots_of(loop), &loop))
      if (const auto *state = node->as<ir::State>())
        hold_part(node, *state, inner);

    add_outside(held, loop.depth, inner);
    produce(invariants(ir::indexed_arrays(loop.condition), inner, loop.depth), held, steps);
    add_outside(held, loop.depth, inner);
    step.condition = produce(as_array(loop.condition), inner, step.test)[0];
    Held entered = held;
    produce(invariants(loop.step, inner, loop.depth), entered, step.once);
    add_outside(entered, loop.depth, inner);
    step.next = produce(loop.step, inner, step.round);
    for (Ref node : arrays_)
      if (const auto *result = node->as<ir::While>(); result && result->is_same_loop(loop))
        hold_part(node, *result, held);
    steps.push_back({std::move(step)});
  }

  Splitting splitting_;
  Cuts cuts_;
  bool has_one_rank_;
  std::vector<Ref> arrays_;
  llvm::DenseSet<Ref> cheap_;
  int depth_ = 0;
};

} // namespace

Splitting split_along(const ir::Program &program, const std::string &size, bool has_one_rank) {
  llvm::SmallVector<llvm::StringRef> names;
  llvm::StringRef(size).split(names, ',');
  for (const llvm::StringRef name : names)
    if (llvm::none_of(program.sizes, [&](Ref each) {
          return ir::size_name(each) == name && (names.size() == 1 || each->as<ir::Size>());
        }))
      fail(ErrorKind::InvalidArgument, "split: the program has no size named '{}'{}; it has {}", name.str(),
           names.size() == 1 ? "" : " that an input's extent gives",
           program.sizes.empty() ? "none" : join(program.sizes, ir::size_name));
  const ir::Program merged = ir::rewrite(program, [&](ir::Module &module, ir::Kind kind) {
    if (auto *named = std::get_if<ir::Size>(&kind); named && llvm::is_contained(names, named->name))
      named->name = names[0].str();
    return module.make(std::move(kind));
  });
  return Splitter(merged, names[0].str(), has_one_rank).run();
}

void for_each_step(const Steps &steps, llvm::function_ref<void(const Step &, const std::string &)> visit,
                   const std::string &when) {
  for (const Step &step : steps)
    visit_step(step, visit, when);
}

} // namespace gridfold::analysis::split
