// Folds and scans in the least code. They only stand in for another skeleton's kernel while that is compiled.
#include "analysis/skeletons/entry.h"
#include "analysis/skeletons/parts.h"
#include "analysis/skeletons/plain_layout.h"
#include "ir/walk.h"

namespace gridfold::analysis {

/// A thread has one job, and may wait for those before it.
class PlainJobs : public Description {
public:
  Skeleton family() const override { return Skeleton::Scan; }

  std::int64_t tiles(const KernelTraits &kernel, std::int64_t n, int block, int) const override {
    return std::max<std::int64_t>((jobs(kernel, n) + block - 1) / block, 1);
  }

  GridRange valid_grids(const KernelTraits &, std::int64_t tiles) const override { return {tiles, tiles}; }

  std::string_view fitted_as() const override { return "map"; }
  Demand demand(const Workload &work, const Launch &launch) const override {
    Demand d = streaming_demand(work, launch, launch.grid);
    d.each_tile = static_cast<double>(tile(work.kernel, 1, 1)) * step_effort(work.kernel, 1);
    return d;
  }
  std::set<int> weighed_blocks(const Workload &, int) const override { return {128}; }
  bool suits_block(const KernelTraits &, int) const override { return false; }
  std::set<std::int64_t> weighed_grids(const Workload &work, int block, int items, int) const override {
    return {tiles(work.kernel, work.n, block, items)};
  }

  DeviceCode device_code(const Kernel &kernel, const KernelTraits &traits, int) const override {
    return {.function = std::string(name()),
            .constants = body_constants(kernel, traits, 1, 0),
            // Such a fold may write in place, and must then load each element just once.
            .reads_streams = kernel.as<FoldBody>() && !each_of(kernel)->targets.empty(),
            .writes_streams = false};
  }

protected:
  virtual std::int64_t jobs(const KernelTraits &kernel, std::int64_t n) const = 0;

  static bool suits(const Problem &problem, const Instance &instance, bool spans_row) {
    // A driver has 1 KiB of local memory ready for each thread. More would grow that for the whole context.
    constexpr std::size_t most_local_bytes = 768;
    // An array with no elements may still have many rows, or long ones.
    const Shape shape = problem.shape();
    if (instance.traits.accumulator_bytes * layout::kept_nodes(spans_row) > most_local_bytes ||
        std::max({instance.n, row_count(shape), shape.back()}) >= std::int64_t{1} << layout::plain_row_height)
      return false;
    // A thread does the work of hundreds, and nothing tells how long these take.
    const auto is_open_ended = [](Ref node) { return node->as<ir::Loop>() || node->as<ir::ForeignScalar>(); };
    return llvm::none_of(all_code(problem.kernel), [&](const Code *code) {
      return llvm::any_of(ir::scalar_nodes(code->roots()), is_open_ended);
    });
  }
};

class PlainTreeSkeleton final : public PlainJobs {
public:
  std::string_view name() const override { return "plain_tree"; }
  std::vector<Setting> settings() const override { return {row_length}; }

  Layouts lay_out(const Problem &problem, Instance instance) const override {
    const Kernel &kernel = problem.kernel;
    const Combining *body = combining_of(kernel);
    const auto *scan = kernel.as<ScanBody>();
    // Only the pairs skeleton fuses products into sums.
    if (!body || runs_of<Segments>(kernel) || may_contract(kernel) || (scan && scan->side) ||
        !suits(problem, instance, scan != nullptr))
      return {};
    if (runs_of<Rows>(kernel))
      count_rows(instance, problem.shape());
    else
      row_length.set(instance.traits, std::max<std::int64_t>(instance.n, 1));
    return {std::move(instance)};
  }

  std::int64_t tile(const KernelTraits &kernel, int block, int) const override {
    return block * std::min<std::int64_t>(row_length.of(kernel), layout::piece_size);
  }

  /// A row's last piece posts nothing.
  std::size_t scratch_bytes(const KernelTraits &kernel, std::int64_t n, const Launch &) const override {
    return board_bytes(kernel, row_length.of(kernel) > layout::piece_size ? jobs(kernel, n) : 0);
  }

private:
  std::int64_t jobs(const KernelTraits &kernel, std::int64_t n) const override {
    const std::int64_t length = row_length.of(kernel);
    return n / length * (((length - 1) / layout::piece_size) + 1);
  }
};

class PlainSegmentsSkeleton final : public PlainJobs {
public:
  std::string_view name() const override { return "plain_segments"; }
  std::vector<Setting> settings() const override { return {segments}; }

  Layouts lay_out(const Problem &problem, Instance instance) const override {
    // It may compute an element twice.
    const auto *body = problem.kernel.as<FoldBody>();
    if (!body || !runs_of<Segments>(problem.kernel) || !body->each.targets.empty())
      return {};
    segments.set(instance.traits, count_segments(problem, instance));
    return suits(problem, instance, true) ? Layouts{std::move(instance)} : Layouts();
  }

  std::size_t scratch_bytes(const KernelTraits &kernel, std::int64_t n, const Launch &) const override {
    return board_bytes(kernel, posts(n));
  }

  DeviceCode device_code(const Kernel &kernel, const KernelTraits &traits, int items) const override {
    DeviceCode code = PlainJobs::device_code(kernel, traits, items);
    code.declaration = "WithOffsets<Op> op{{{args}}}";
    return code;
  }

private:
  static constexpr Setting segments{"segments", 0, ir::max_elements};

  static std::int64_t posts(std::int64_t n) {
    return layout::first_post(static_cast<unsigned>(n), layout::plain_levels);
  }
  std::int64_t jobs(const KernelTraits &kernel, std::int64_t n) const override {
    return posts(n) + segments.of(kernel);
  }
};

template const Description &description<PlainTreeSkeleton>();
template const Description &description<PlainSegmentsSkeleton>();

} // namespace gridfold::analysis
