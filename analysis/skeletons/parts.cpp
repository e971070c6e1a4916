#include "analysis/skeletons/parts.h"

#include "analysis/fusion/cost.h"
#include "analysis/fusion/fingerprint.h"
#include "analysis/skeletons/operands.h"

#include <llvm/Support/MathExtras.h>

#include <bit>
#include <cmath>

namespace gridfold::analysis {
namespace {

/// Calls `read` or `written` with the size of each leaf that moves at every position.
template <class Read, class Written>
void for_each_moved(const Kernel &kernel, const Streams &streams, const Read &read, const Written &written) {
  for (const Leaf &leaf : llvm::concat<const Leaf>(streams.early, streams.late))
    read(size_of(leaf.type()));
  if (const Writes *each = each_of(kernel))
    for (const Target &target : each->targets)
      written(size_of(target.leaf.type()));
}

bool is_broadcast(const Read &run, const Kernel &kernel) {
  return run.access->axes() + 1 != 1U << coordinate_count(kernel);
}

void estimate_costs(KernelTraits &traits, const Kernel &kernel) {
  if (const auto *map = kernel.as<MapBody>()) {
    traits.element_cost = cost_of(map->each.code.roots());
  } else if (const auto *permute = kernel.as<PermuteBody>()) {
    traits.element_cost = cost_of(permute->element.roots()) + cost_of(permute->destination.roots());
    traits.combine_cost = cost_of(permute->combine.roots());
  } else if (const auto *sort = kernel.as<SortBody>()) {
    traits.element_cost = cost_of(sort->element.roots());
  } else if (const Combining *body = combining_of(kernel)) {
    traits.element_cost = cost_of(body->element.roots());
    traits.combine_cost = cost_of(body->op.combine.roots());
    traits.output_cost = cost_of(body->each.code.roots());
  }
  if (const auto *scan = kernel.as<ScanBody>(); scan && scan->side)
    traits.output_cost += cost_of(scan->side->op.combine.roots());
}

} // namespace

std::size_t accumulator_alignment(std::span<const Primitive> leaves) {
  return std::ranges::any_of(leaves, [](Primitive leaf) { return size_of(leaf) == 8; }) ? 8 : 4;
}

std::size_t accumulator_bytes(std::span<const Primitive> leaves) {
  return llvm::alignTo(ir::packed_size(leaves), accumulator_alignment(leaves));
}

KernelTraits basic_traits(const Kernel &kernel, const Streams &streams) {
  KernelTraits traits;
  traits.name = kernel.name;
  traits.operations = kernel.operations;
  traits.fingerprint = fingerprint_of(kernel);
  for_each_moved(
      kernel, streams, [&](std::size_t bytes) { traits.read_bytes += bytes; },
      [&](std::size_t bytes) { traits.written_bytes += bytes; });
  for (const Read &run : runs_along(kernel, coordinate_count(kernel) - 1))
    traits.read_bytes += is_broadcast(run, kernel) ? 0 : run.bytes();
  count_broadcasts(traits, kernel);
  traits.accumulator_bytes = accumulator_bytes(accumulator_of(kernel));
  traits.commutes = combining_of(kernel) && combining_of(kernel)->op.commutes();
  estimate_costs(traits, kernel);
  limit_items(traits, kernel, streams, {});
  return traits;
}

void count_broadcasts(KernelTraits &traits, const Kernel &kernel) {
  for (const Read &run : runs_along(kernel, coordinate_count(kernel) - 1))
    if (is_broadcast(run, kernel))
      broadcast_bytes.set(traits, broadcast_bytes.of<std::size_t>(traits) + run.bytes());
}

void limit_items(KernelTraits &traits, const Kernel &kernel, const Streams &streams,
                 const ItemLimits &limits) {
  // A thread's items live in registers, of which it has 1,020 bytes.
  constexpr std::size_t max_thread_bytes = 512;
  // The widest stream sets the width, so that a warp's accesses to every stream are contiguous.
  std::size_t widest = 0;
  const auto widen = [&](std::size_t bytes) { widest = std::max(widest, bytes); };
  for_each_moved(kernel, streams, widen, widen);
  for (const Read &run : runs_along(kernel, coordinate_count(kernel) - 1))
    widen(run.bytes());
  const std::size_t width = std::max<std::size_t>(limits.access_bytes / (widest == 0 ? 4 : widest), 1);
  const std::size_t fitting =
      std::bit_floor(max_thread_bytes / std::max(traits.read_bytes, limits.held_bytes));
  traits.max_items = static_cast<int>(
      std::clamp<std::size_t>(fitting, 1, std::min(width * limits.most_rows, limits.most_items)));
  traits.vector_width = std::min(static_cast<int>(width), traits.max_items);
}

std::vector<DeviceCode::Constant> operator_constants(const Kernel &kernel) {
  const Combining none;
  const Combining &body = combining_of(kernel) ? *combining_of(kernel) : none;
  const auto *scan = kernel.as<ScanBody>();
  return {{"seeded", !body.seed.results.empty()},
          {"commutes", body.op.commutes()},
          {"reversed", scan && scan->reversed},
          {"finishes", !body.once.targets.empty()},
          {"scans", scan != nullptr},
          {"emits", kernel.as<FoldBody>() && !body.each.targets.empty()},
          {"has_sums", body.op.nesting.has_sums()},
          {"only_sums", body.op.nesting.has_only_sums()},
          {"rounds", body.op.nesting.rounds}};
}

std::vector<DeviceCode::Constant> body_constants(const Kernel &kernel, const KernelTraits &traits, int items,
                                                 int team) {
  const bool is_by_row = runs_of<Rows>(kernel) != nullptr;
  const int width = std::min(items, traits.vector_width);
  std::vector<DeviceCode::Constant> constants{
      {"rows", items / width}, {"width", width}, {"by_row", is_by_row}, {"team", team}};
  llvm::append_range(constants, operator_constants(kernel));
  if (!kernel.space.size.results.empty() && !is_by_row)
    constants.push_back({"resized", true});
  return constants;
}

DeviceCode chunk_code(std::string function, const Kernel &kernel, const KernelTraits &traits, int items,
                      int team) {
  DeviceCode code{.function = std::move(function),
                  .constants = body_constants(kernel, traits, items, team),
                  .operands = run_operands(runs_along(kernel, coordinate_count(kernel) - 1))};
  if (ragged.of<bool>(traits) && (team == 0 || team >= least_shifting_team))
    code.constants.push_back({"ragged", true});
  if (!ragged.of<bool>(traits) && runs_of<Rows>(kernel))
    code.constants.push_back({"whole_packs", true});
  if (team > 0)
    code.constants.push_back(
        harmless_constant(kernel, element_code(kernel), code, 1U << (kernel.space.rank() - 1)));
  return code;
}

std::optional<int> register_budget(const Kernel &kernel, int items, int least) {
  constexpr int light_cost = 24;
  constexpr int own_registers = 24;
  const Combining &body = *combining_of(kernel);
  const auto *scan = kernel.as<ScanBody>();
  const KernelTraits traits = basic_traits(kernel, streams_of(kernel));
  const std::size_t side_bytes = scan && scan->side ? accumulator_bytes(scan->side->op.accumulator) : 0;
  const auto holds_more = [](Ref node) {
    return node->as<ir::Load>() || is_formal(node, Formal::Role::First);
  };
  if (!body.op.nesting.has_sums() || std::max(traits.accumulator_bytes, side_bytes) != sizeof(float) ||
      (scan && scan->reversed) || broadcast_bytes.of(traits) > 0 ||
      traits.element_cost + traits.output_cost > light_cost ||
      llvm::any_of(ir::scalar_nodes(body.each.code.roots()), holds_more))
    return std::nullopt;
  // A thread has its items, and as many again for their segments.
  const auto item_bytes = static_cast<int>(std::max(traits.read_bytes, traits.accumulator_bytes));
  const int held = items * item_bytes / 4 * (runs_of<Segments>(kernel) ? 2 : 1);
  return std::clamp(own_registers + held, least, max_thread_registers);
}

std::size_t board_bytes(const KernelTraits &kernel, std::int64_t slots) {
  return static_cast<std::size_t>(
      layout::scratch_bytes(slots, static_cast<unsigned>(kernel.accumulator_bytes)));
}

Demand streaming_demand(const Workload &work, const Launch &launch, std::int64_t tiles) {
  const KernelTraits &kernel = work.kernel;
  const auto n = static_cast<double>(work.n);
  return {.blocks = static_cast<double>(std::min(launch.grid, tiles)),
          .tiles = static_cast<double>(tiles),
          .warps = static_cast<double>(launch.block) / warp_size,
          .read_bytes = n * static_cast<double>(kernel.read_bytes),
          .written_bytes = n * static_cast<double>(kernel.written_bytes),
          .held_bytes =
              launch.items_per_thread * static_cast<double>(kernel.read_bytes + kernel.written_bytes)};
}

Effort step_effort(const KernelTraits &kernel, int items) {
  const auto bytes = static_cast<double>(
      traffic_of(kernel.read_bytes + broadcast_bytes.of<std::size_t>(kernel), kernel.written_bytes));
  const double accesses =
      packs_in(kernel, items) * std::ceil(bytes * kernel.vector_width / layout::copy_bytes);
  return {.own = 1.0 * items * (kernel.element_cost + kernel.combine_cost + kernel.output_cost),
          .items = 1.0 * items,
          .accesses = accesses,
          .waits = 1,
          .lines = std::max(accesses, items * warp_size * bytes / line_bytes)};
}

double loaded_bytes(const KernelTraits &kernel, int items, std::size_t item_bytes) {
  // A ragged pack is put together from two.
  constexpr double shifting = 1.4;
  return items * (static_cast<double>(item_bytes) + (broadcast_bytes.of<double>(kernel) / 2)) *
         (ragged.of<bool>(kernel) ? shifting : 1);
}

Effort operator*(double count, const Effort &effort) {
  return {count * effort.own,      count * effort.items, count * effort.accesses, count * effort.shuffles,
          count * effort.barriers, count * effort.waits, count * effort.meetings, count * effort.lines};
}

void add_shuffles(Effort &effort, const KernelTraits &kernel, double count) {
  effort.shuffles += count * static_cast<double>(kernel.accumulator_bytes) / 4;
  effort.own += count * kernel.combine_cost;
}

double partial_rows(const KernelTraits &kernel, std::int64_t length, int items) {
  return std::ceil(static_cast<double>(length % (std::int64_t{warp_size} * items)) /
                   (warp_size * std::min(items, kernel.vector_width)));
}

std::int64_t row_count(const Shape &shape) { return ir::element_count({shape.begin(), shape.end() - 1}); }

void count_rows(Instance &instance, const Shape &shape) {
  row_length.set(instance.traits, std::max<std::int64_t>(shape.back(), 1));
  instance.n = row_count(shape) * row_length.of(instance.traits);
}

void give_rows_blocks(const Problem &problem, Instance &instance) {
  if (!runs_of<Rows>(problem.kernel))
    return;
  count_rows(instance, problem.shape());
  instance.traits.layout = "blocks for each row";
}

std::int64_t rows_in(const KernelTraits &kernel, std::int64_t n) {
  const std::int64_t length = row_length.of(kernel);
  return length == 1 ? 1 : std::max<std::int64_t>(n / length, 1);
}

std::int64_t count_segments(const Problem &problem, Instance &instance) {
  // What finding an element's segment adds to it, and what their flags add to the operator, in instructions.
  constexpr int segment_cost = 12;
  constexpr int flag_cost = 2;
  // More items than this take too many registers.
  constexpr int most_items = 16;
  KernelTraits &traits = instance.traits;
  traits.commutes = false;
  traits.element_cost += segment_cost;
  traits.combine_cost += flag_cost;
  traits.max_items = std::min({traits.max_items, 4 * traits.vector_width, most_items});
  traits.layout = "segments, in one pass over all their elements";
  const std::int64_t each_row =
      std::max<std::int64_t>(problem.shape_of(second_domain(problem.kernel))[0] - 1, 0);
  const std::int64_t segments = ir::element_count({row_count(problem.shape()), each_row});
  instance.n = std::max(instance.n, segments);
  return segments;
}

std::size_t with_marks(const KernelTraits &kernel, std::size_t own_bytes, std::int64_t tile) {
  return layout::marks_offset(static_cast<unsigned>(own_bytes)) +
         static_cast<std::size_t>(mark_bytes.of(kernel) * tile) + layout::mark_line_bytes;
}

PairTiles pair_tiles(const Kernel &kernel) {
  constexpr std::size_t widest_accumulator = 32;
  const auto *body = kernel.as<FoldBody>();
  if (!body || !runs_of<Rows>(kernel) || !kernel.space.indexed || !body->each.targets.empty() ||
      accumulator_bytes(body->op.accumulator) > widest_accumulator)
    return {};
  const std::vector<Read> reads = reads_in(kernel, element_code(kernel));
  const auto none_spans = [&](std::size_t count) {
    const std::size_t rank = kernel.space.rank();
    const unsigned axes = count <= rank ? ((1U << count) - 1) << (rank - count) : 0;
    return axes != 0 && llvm::none_of(reads, [&](const Read &read) {
             return read.access && (read.access->axes() & axes) == axes;
           });
  };
  return {none_spans(3), none_spans(2)};
}

} // namespace gridfold::analysis
