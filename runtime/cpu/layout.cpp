#include "runtime/cpu/layout.h"

#include "analysis/fusion/cost.h"
#include "codegen/cpu/module_writer.h"
#include "codegen/cpu/tree_writer.h"
#include "ir/walk.h"
#include "runtime/cpu/threads.h"

#include <bit>

namespace gridfold::runtime::cpu {
namespace {

/// A shorter axis fills no vector.
constexpr std::int64_t least_lanes = 8;
/// Up to this length, the upper levels of a row's tree would take longer than its elements.
constexpr std::int64_t longest_short_row = 48;

/// For each axis, how many of the kernel's accesses are contiguous along it. One that ignores the last axis
/// is read once for a strip along that, and does not count.
std::vector<int> contiguous_accesses(const analysis::Kernel &kernel, std::size_t rank) {
  std::vector<int> counts(rank);
  if (!kernel.space.extents.results.empty())
    for (const auto &entry : kernel.accesses)
      if (const std::optional<unsigned> axis = entry.second.contiguous_axis();
          axis && (entry.second.axes() >> (rank - 1)) != 0)
        ++counts[*axis];
  return counts;
}

/// Of those before the last that can fill a vector, the one with the most such accesses, and then the latest.
std::optional<unsigned> best_other_axis(const Shape &shape, const std::vector<int> &accesses) {
  std::optional<unsigned> best;
  for (unsigned axis = 0; axis + 1 < shape.size(); ++axis)
    if (shape[axis] >= least_lanes && (!best || accesses[axis] >= accesses[*best]))
      best = axis;
  return best;
}

Layout lay_out_map(const analysis::Kernel &kernel, const analysis::ShapeOf &shape_of) {
  Layout plain{.name = "strips", .reason = "lanes follow the order of the result"};
  if (kernel.space.extents.results.empty())
    return plain;
  const Shape shape = shape_of(kernel.space.indexed);
  const std::vector<int> accesses = contiguous_accesses(kernel, shape.size());
  const std::optional<unsigned> other = best_other_axis(shape, accesses);
  if (other && shape.back() < least_lanes)
    return {.lane_axis = other,
            .name = "strips across rows",
            .reason = "its rows are too short to fill a vector"};
  if (other && accesses[*other] > 0)
    return {
        .tile_axis = other, .name = "tiles", .reason = "it reads along one axis and writes along another"};
  return plain;
}

/// Whether a fold pairs what it reads along the last axis with what it reads along another, and has so many
/// rows there that a band of them shares each read.
bool folds_all_pairs(const analysis::Kernel &kernel, const Shape &shape, unsigned other) {
  constexpr std::int64_t least_rows = 64;
  const unsigned both = (1U << other) | (1U << (shape.size() - 1));
  const auto *fold = kernel.as<analysis::FoldBody>();
  return fold && fold->each.targets.empty() && kernel.chain.empty() && shape[other] >= least_rows &&
         !kernel.space.extents.results.empty() &&
         llvm::all_of(analysis::loads_of(&fold->element), [&](const ir::Load *load) {
           const analysis::Access *access = load->offset ? kernel.access_at(load->offset) : nullptr;
           return access ? (access->axes() & both) != both : !load->offset;
         });
}

Layout lay_out_rows(const analysis::Kernel &kernel, const analysis::ShapeOf &shape_of) {
  Shape shape = shape_of(kernel.space.domain);
  if (kernel.space.extents.results.empty())
    shape = {ir::element_count({shape.begin(), shape.end() - 1}), shape.back()};
  const std::vector<int> accesses = contiguous_accesses(kernel, shape.size());
  const std::optional<unsigned> other = best_other_axis(shape, accesses);
  if (other && accesses[*other] >= std::max(accesses.back(), 1))
    return {.lane_axis = other, .name = "a row in each lane", .reason = "neighbouring rows read neighbours"};
  if (other && shape.back() <= longest_short_row)
    return {.lane_axis = other, .name = "a row in each lane", .reason = "its rows are short"};
  if (other && folds_all_pairs(kernel, shape, *other))
    return {.lane_axis = other, .name = "a row in each lane", .reason = "neighbouring rows read the same"};
  return {.name = "trees of chunks", .reason = "threads share out its rows, or the chunks of a long one"};
}

bool reads_segment(const analysis::FoldBody &fold) {
  ir::Refs roots = fold.element.roots();
  roots.append(fold.each.code.roots());
  return llvm::any_of(ir::scalar_nodes(roots),
                      [](ir::Ref node) { return analysis::is_formal(node, ir::Formal::Role::Segment); });
}

/// Each row of a band is a stream from memory, and a short one ends before the processor has found it. Longer
/// rows than these are read in several places by themselves. Costly operands would only compile more slowly.
bool suits_bands(const analysis::Kernel &kernel, const analysis::ShapeOf &shape_of, const Layout &layout) {
  constexpr int most_cost = 6;
  const auto *fold = kernel.as<analysis::FoldBody>();
  if (!fold || !analysis::runs_of<analysis::Rows>(kernel) || kernel.space.extents.results.size() < 2)
    return false;
  const std::int64_t length = shape_of(kernel.space.domain).back();
  return fold->each.targets.empty() && kernel.chain.empty() && !layout.reads_segment &&
         layout.cost <= most_cost && length >= layout.chunk / 2 && length <= 2 * layout.chunk;
}

/// For each chunk of a long scan, a thread waits for lines from the caches of all the others.
bool has_busy_ledger(const analysis::Kernel &kernel, const analysis::ShapeOf &shape_of,
                     const CpuOptions &options) {
  constexpr std::int64_t least_elements = 1 << 22;
  return kernel.as<analysis::ScanBody>() && analysis::runs_of<analysis::WholeVector>(kernel) &&
         team_size(options.threads) > 1 && ir::element_count(shape_of(kernel.space.domain)) >= least_elements;
}

bool filters(const analysis::Kernel &kernel) {
  const auto *scan = kernel.as<analysis::ScanBody>();
  return scan && codegen::cpu::is_filter(*scan);
}

Layout lay_out_body(const analysis::Kernel &kernel, const analysis::ShapeOf &shape_of) {
  if (filters(kernel))
    return {.name = "packed chunks", .reason = "it counts a chunk's flags, and then moves what they keep"};
  if (kernel.as<analysis::MapBody>())
    return lay_out_map(kernel, shape_of);
  if (analysis::runs_of<analysis::Rows>(kernel))
    return lay_out_rows(kernel, shape_of);
  if (analysis::runs_of<analysis::Segments>(kernel))
    return {.name = "trees of chunks",
            .reason = "threads share out its segments, or the chunks of a long one"};
  if (combining_of(kernel))
    return {.name = "trees of chunks", .reason = "a chunk stays in the cache while its tree is built"};
  if (kernel.as<analysis::ChainBody>())
    return {.name = "rows in the cache", .reason = "a thread takes a few rows through all of its passes"};
  if (kernel.as<analysis::SortBody>())
    return {.name = "radix sort",
            .reason = "it parts its keys by their leading bits, until each part fits the cache"};
  return {.name = "updates", .reason = "a thread has a table of its own, or a range of a large result"};
}

} // namespace

int Layout::threads_for(std::int64_t elements, int most) const {
  // A thread takes about as long to wake as so many chunks of cheap elements take to run.
  constexpr double least_chunks = 16;
  // When they are awake, the first helper costs as much, but each further one costs less.
  constexpr double further_chunks = 4;
  const double chunks =
      static_cast<double>(elements) * std::max(1.0, cost / 16.0) / static_cast<double>(chunk);
  const double each = finds_threads_awake && chunks >= 2 * least_chunks ? further_chunks : least_chunks;
  return static_cast<int>(std::clamp<double>(chunks / each, 1, most));
}

Layout lay_out(const analysis::Kernel &kernel, const analysis::ShapeOf &shape_of, const CpuOptions &options) {
  // With the upper levels of its tree, this fills a first-level cache.
  constexpr std::size_t chunk_bytes = 16 << 10;
  Layout layout = lay_out_body(kernel, shape_of);
  const std::size_t element_bytes =
      std::max<std::size_t>(filters(kernel) ? 0 : ir::packed_size(accumulator_of(kernel)), 4);
  layout.chunk = options.chunk > 0
                     ? options.chunk
                     : std::max<std::int64_t>(least_chunk, std::bit_floor(chunk_bytes / element_bytes));
  if (options.chunk == 0 && has_busy_ledger(kernel, shape_of, options))
    layout.chunk *= 4;
  // A count that is not known yet is 0.
  const std::int64_t elements = ir::element_count(shape_of(kernel.space.domain));
  layout.is_long = elements == 0 || elements >= layout.chunk;
  if (const auto *fold = kernel.as<analysis::FoldBody>()) {
    layout.is_harmless = codegen::cpu::is_harmless(fold->op.combine);
    layout.reads_segment = reads_segment(*fold);
    llvm::append_range(layout.streams, streams_of(kernel).early);
  }
  if (kernel.as<analysis::PermuteBody>()) {
    const analysis::Streams streams = streams_of(kernel);
    llvm::append_range(layout.streams, llvm::concat<const analysis::Leaf>(streams.early, streams.late));
    layout.is_native = options.is_native;
  }
  std::vector<const analysis::Code *> code = element_code(kernel);
  if (const analysis::Combining *body = combining_of(kernel))
    code.push_back(&body->op.combine);
  for (const analysis::Code *each : code)
    layout.cost += analysis::cost_of(each->roots());
  if (kernel.as<analysis::SortBody>())
    layout.cost += 4 * analysis::slow_cost;
  if (const auto *chain = kernel.as<analysis::ChainBody>())
    for (const analysis::Kernel &pass : chain->passes)
      layout.cost += lay_out(pass, shape_of, options).cost;
  layout.has_bands = suits_bands(kernel, shape_of, layout);
  return layout;
}

bool must_part(const analysis::Kernel &chain, const analysis::ShapeOf &shape_of, const CpuOptions &options,
               int threads) {
  const Shape shape = shape_of(chain.space.domain);
  const std::int64_t elements = ir::element_count(shape);
  if (elements == 0)
    return true;
  const int wanted = lay_out(chain, shape_of, options).threads_for(elements, threads);
  return (wanted > 1 && elements / shape.back() < 2 * wanted) ||
         llvm::any_of(chain.as<analysis::ChainBody>()->passes, [&](const analysis::Kernel &pass) {
           const Layout layout = lay_out_body(pass, shape_of);
           return layout.lane_axis || layout.tile_axis;
         });
}

} // namespace gridfold::runtime::cpu
