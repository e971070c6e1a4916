#include "codegen/cpu/module_writer.h"

#include "analysis/fusion/cost.h"
#include "codegen/cpu/frame.h"
#include "codegen/cpu/step_writer.h"
#include "codegen/cpu/tree_vector.h"
#include "ir/walk.h"
#include "support/error.h"
#include "support/text.h"

#include <map>

namespace gridfold::codegen::cpu {
namespace {

constexpr auto entry_names = std::to_array<std::string_view>(
    {"measure",    "ride",        "element",     "each",       "interior", "box",    "seed",
     "boundary",   "audit",       "combine",     "climb",      "descend",  "leap",   "sheaf",
     "band",       "bundle",      "rake",        "between",    "accrue",   "finish", "side_combine",
     "side_climb", "side_finish", "sums_of_f32", "sums_of_f64"});
static_assert(entry_names.size() == std::tuple_size_v<Steps>);

Piece keeping(const analysis::Code &code, std::size_t column = 0) {
  return {&code, {}, code.results.size(), column};
}

Piece writing(const analysis::Writes &writes) { return {&writes.code, writes.targets}; }

/// The steps of one kernel.
class StepList {
public:
  StepList(const analysis::Kernel &kernel, const Course &course)
      : measures_(measures_of(kernel)),
        fetched_(kernel.as<analysis::ScanBody>() ? streams_of(kernel).early : course.fetched),
        is_across_(course.lane_axis.has_value()) {
    const auto *scan = kernel.as<analysis::ScanBody>();
    const auto rank = static_cast<unsigned>(std::max<std::size_t>(kernel.space.extents.results.size(), 2));
    const std::int64_t direction = scan && scan->reversed ? -1 : 1;
    travel_ = {.position = {direction}, .axis = rank - 1, .direction = direction};
    if (const std::optional<unsigned> lane_axis = course.lane_axis) {
      const Stride far{0, offsetof(Frame, position_step)};
      const Stride rows = *lane_axis + 2 == rank ? Stride{1} : Stride{0, offsetof(Frame, segment_step)};
      travel_ = {.position = far,
                 .segment = rows,
                 .end = far,
                 .axis = *lane_axis,
                 .direction = 1,
                 .row_axis = rank - 1};
    }
    add(Entry::Measure, {{keeping(measures_)}, {}, false});
    StepText ride{{}, {}, false};
    llvm::transform(kernel.riders, std::back_inserter(ride.pieces), writing);
    add(Entry::Ride, std::move(ride));
    has_elements_ = kernel.space.rank() > 0;
    std::visit([&](const auto &body) { add_body(body); }, kernel.body);
  }

  StepList(const StepList &) = delete;
  StepList &operator=(const StepList &) = delete;

  const Travel &travel() const { return travel_; }

  std::map<Entry, StepText> steps;
  /// The types whose running sums it takes in blocks.
  std::map<Entry, Primitive> sums;

private:
  void add(Entry entry, StepText step) {
    if (llvm::any_of(step.roots(), [](ir::Ref root) { return root != nullptr; }))
      steps.emplace(entry, std::move(step));
  }

  void add_operator(Entry entry, const analysis::Code &combine, Travel::Slots slots,
                    bool has_vectors = true) {
    add(entry, {{keeping(combine)}, {.slots = slots}, has_vectors});
  }

  void add_body(const analysis::MapBody &body) {
    add(Entry::Each, {{writing(body.each)}, travel_, has_elements_, fetched_});
    if (body.interior)
      add(Entry::Interior, {{writing(body.interior->each)}, travel_});
  }

  void add_runs(const analysis::Combining &body, bool is_batched = false) {
    add(Entry::Seed, {{keeping(body.seed)}, {}, false});
    add(Entry::Finish,
        {{writing(body.once)}, is_across_ ? travel_ : Travel{.segment = {1}}, is_across_ || is_batched});
    add_operator(Entry::Combine, body.op.combine, Travel::Slots::Combine, is_across_ || is_batched);
    if (!is_across_)
      add_operator(Entry::Climb, body.op.combine, Travel::Slots::Climb);
    if (const auto *segments = std::get_if<analysis::Segments>(&body.runs)) {
      add(Entry::Boundary, {{keeping(segments->boundary)}, {.segment = {1}}});
      add(Entry::Audit, {{{&segments->audit}}, {.segment = {1}}});
    }
  }

  void add_body(const analysis::FoldBody &body) {
    add_runs(body, !std::holds_alternative<analysis::WholeVector>(body.runs));
    add(Entry::Element, {{keeping(body.element), writing(body.each)}, travel_});
  }

  void add_filter(const analysis::ScanBody &body) {
    Travel flagged = travel_;
    flagged.slots = Travel::Slots::Flags;
    add(Entry::Element, {{keeping(body.element)}, flagged});
    add(Entry::Each,
        {{writing(body.each)}, flagged, true, fetched_, static_cast<unsigned>(body.op.accumulator.size())});
    add(Entry::Finish, {{writing(body.once)}, {}, false});
  }

  void add_body(const analysis::ScanBody &body) {
    const std::vector<Primitive> &leaves = body.op.accumulator;
    if (is_filter(body)) {
      add_filter(body);
      return;
    }
    add_runs(body);
    add(Entry::Element, {{keeping(body.element)}, travel_});
    const std::size_t side_leaves = body.side ? body.side->op.accumulator.size() : 0;
    add(Entry::Each, {{{&body.each.code, body.each.targets, side_leaves, leaves.size()}}, travel_});
    if (is_across_)
      return;
    if (!body.op.nesting.has_only_sums())
      add(Entry::Descend, {{keeping(body.op.combine)}, {.slots = Travel::Slots::Descend}, true, fetched_});
    for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf)
      if (body.op.nesting.sums[leaf])
        sums[leaves[leaf] == Primitive::F32 ? Entry::SumsOfF32 : Entry::SumsOfF64] = leaves[leaf];
    if (!body.side)
      return;
    add_operator(Entry::SideCombine, body.side->op.combine, Travel::Slots::Combine, false);
    add_operator(Entry::SideClimb, body.side->op.combine, Travel::Slots::Climb);
    add(Entry::SideFinish, {{writing(body.side->once)}, {}, false});
  }

  void add_body(const analysis::PermuteBody &body) {
    Piece element = keeping(body.element);
    element.guard = body.destination.results[0];
    add(Entry::Element, {{keeping(body.destination, element.kept), element}, travel_});
    add_operator(Entry::Combine, body.combine, Travel::Slots::Combine);
  }

  void add_body(const analysis::SortBody &body) { add(Entry::Element, {{keeping(body.element)}, travel_}); }

  static void add_body(const analysis::ChainBody &) { internal_error("a chain has no code but its passes'"); }

  analysis::Code measures_;
  std::vector<analysis::Leaf> fetched_;
  bool is_across_;
  bool has_elements_ = true;
  Travel travel_;
};

using DefineStep = llvm::function_ref<void(Entry, llvm::function_ref<void(Assembly &)>)>;

/// Whether all of some writes are of whole vectors.
bool writes_neighbours(const TreeWriter &tree, const analysis::Writes &writes, const Travel &travel) {
  return llvm::all_of(writes.targets, [&](const analysis::Target &target) {
    return target.offset && !target.condition &&
           TreeVector(tree, travel, tree.code.first)
                   .value_of(writes.code.results[*target.offset])
                   .known_step == 1;
  });
}

void add_box(const analysis::Kernel &kernel, const Processor &processor, Travel travel, unsigned tile_axis,
             DefineStep define) {
  const analysis::Writes &each = *each_of(kernel);
  const analysis::Operator none{};
  travel.row_axis = tile_axis;
  travel.row = {0, offsetof(Frame, strip_step)};
  Declarations unused;
  Assembly code(unused);
  const TreeWriter draft{code, kernel, processor, none, leap};
  if (!kernel.as<analysis::MapBody>()->interior && draft.can_unroll({}, each, travel) &&
      RowOperands(draft, each.code, travel, code.first, 1).has_squares())
    define(Entry::Box,
           [&](Assembly &own) { TreeWriter{own, kernel, processor, none, leap}.write_box(each, travel); });
}

void add_tree_steps(const analysis::Kernel &kernel, const Processor &processor, const StepList &list,
                    const Course &course, DefineStep define) {
  // These steps hold several copies of their code, which must stay quick to compile.
  constexpr std::size_t most_nodes = 48;
  const analysis::Combining *body = combining_of(kernel);
  const auto *scan = kernel.as<analysis::ScanBody>();
  if (!body || (scan && is_filter(*scan)))
    return;
  const auto is_small = [](const analysis::Code &code) {
    return is_harmless(code) && ir::scalar_nodes(code.results).size() <= most_nodes;
  };
  const int widest = lanes_of({{keeping(body->op.combine)}, {}}, processor);
  const int lanes = std::clamp(widest, 4, tree_lanes);
  const auto tree = [&](Assembly &code, int width) {
    return TreeWriter{code, kernel, processor, body->op, width};
  };
  for (const auto &sum : list.sums)
    define(sum.first, [&](Assembly &code) { tree(code, lanes).write_running_sums(sum.second); });
  const bool has_segments = std::holds_alternative<analysis::Segments>(body->runs);
  if (!scan && has_segments && widest > 1 && is_harmless(body->op.combine))
    define(Entry::Between,
           [&](Assembly &code) { tree(code, lanes).write_between(!body->seed.results.empty()); });
  // Narrower types do better with all their lanes.
  if (widest > tree_lanes || !is_small(body->op.combine))
    return;

  Declarations unused;
  Assembly scrap(unused);
  const TreeWriter draft = tree(scrap, lanes);
  const Travel &travel = list.travel();
  const bool has_only_sums = body->op.nesting.has_only_sums();
  if (course.lane_axis) {
    const int line = llvm::is_contained(body->op.accumulator, Primitive::F64) ? line_lanes / 2 : line_lanes;
    if (!scan && body->each.targets.empty() && !body->each.code.fault && is_small(body->element))
      define(Entry::Bundle, [&](Assembly &code) { tree(code, lanes).write_bundle(body->element, travel); });
    if (scan && has_only_sums && course.is_long && draft.can_unroll(body->element, body->each, travel) &&
        writes_neighbours(draft, body->each, travel))
      define(Entry::Rake, [&](Assembly &code) { tree(code, line).write_rake(*scan, travel); });
    return;
  }
  if (!scan || has_only_sums)
    define(Entry::Leap, [&](Assembly &code) { tree(code, lanes).write_leap(); });
  // The rest need each run to be one strip.
  if (!course.is_long || has_segments ||
      (!kernel.space.extents.results.empty() && !std::holds_alternative<analysis::Rows>(body->runs)))
    return;
  const bool accrues = scan && has_only_sums && body->op.accumulator.size() == 1 && !scan->side &&
                       draft.can_unroll({}, body->each, travel);
  if (accrues)
    define(Entry::Accrue, [&](Assembly &code) { tree(code, leap).write_accrue(body->each, travel); });
  // Costly operands would gain nothing by it.
  const auto is_slow = [](ir::Ref node) { return analysis::own_cost(node, 0) >= analysis::slow_cost; };
  if ((scan && !accrues) || llvm::any_of(ir::scalar_nodes(body->element.results), is_slow) ||
      !draft.can_unroll(body->element, scan ? analysis::Writes() : body->each, travel))
    return;
  define(Entry::Sheaf, [&](Assembly &code) { tree(code, lanes).write_sheaf(*body, travel); });
  if (course.has_bands)
    define(Entry::Band, [&](Assembly &code) { tree(code, lanes).write_band(body->element, travel); });
}

} // namespace

bool is_filter(const analysis::ScanBody &body) {
  return body.counts && !body.side && !body.reversed &&
         std::holds_alternative<analysis::WholeVector>(body.runs);
}

analysis::Code measures_of(const analysis::Kernel &kernel) {
  analysis::Code all{kernel.space.size.results};
  all.results.append(kernel.space.extents.results);
  const auto *sort = kernel.as<analysis::SortBody>();
  if (const auto *rows = sort && sort->rows ? &*sort->rows : analysis::runs_of<analysis::Rows>(kernel))
    all.results.append({rows->count.results[0], rows->length.results[0]});
  else if (const auto *segments = analysis::runs_of<analysis::Segments>(kernel))
    all.results.append({segments->count.results[0], segments->row_length.results[0]});
  else if (const auto *permute = kernel.as<analysis::PermuteBody>())
    all.results.append(permute->updated_count.results);
  return all;
}

int ModuleWriter::add(const analysis::Kernel &kernel, const Course &course) {
  const StepList list(kernel, course);
  std::array<std::string, entry_names.size()> table;
  table.fill("ptr null");
  const auto define = [&](Entry entry, llvm::function_ref<void(Assembly &)> write) {
    const auto number = static_cast<std::size_t>(entry);
    const std::string name = fmt::format("{}.{}", kernel.name, entry_names[number]);
    Assembly code(declarations_);
    write(code);
    definitions_ += code.define(name);
    table[number] = "ptr @" + name;
  };
  for (const auto &step : list.steps)
    define(step.first, [&](Assembly &code) { write_step(code, step.second, kernel, processor_); });
  add_tree_steps(kernel, processor_, list, course, define);
  if (course.tile_axis && course.is_long)
    add_box(kernel, processor_, list.travel(), *course.tile_axis, define);
  definitions_ += fmt::format("@{} = constant [{} x ptr] [{}]\n\n", kernel.name, table.size(), join(table));

  for (const Entry entry : {Entry::Element, Entry::Interior, Entry::Each})
    if (const auto found = list.steps.find(entry); found != list.steps.end())
      return lanes_of(found->second, processor_);
  return 1;
}

std::string ModuleWriter::text() const { return definitions_ + join(declarations_, std::identity(), ""); }

} // namespace gridfold::codegen::cpu
