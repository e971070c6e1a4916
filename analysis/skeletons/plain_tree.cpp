// A fold or a scan in the least code. It only stands in for another skeleton's kernel while that is compiled.
#include "analysis/skeletons/entry.h"
#include "analysis/skeletons/parts.h"
#include "analysis/skeletons/plain_layout.h"
#include "ir/walk.h"

namespace gridfold::analysis {

class PlainTreeSkeleton final : public Description {
public:
  std::string_view name() const override { return "plain_tree"; }
  Skeleton family() const override { return Skeleton::Scan; }
  std::vector<Setting> settings() const override { return {row_length}; }

  Layouts lay_out(const Problem &problem, Instance instance) const override {
    if (!suits(problem.kernel, instance.traits))
      return {};
    // An array with no elements may still have many rows, or long ones.
    const Shape shape = problem.shape();
    if (std::max({instance.n, row_count(shape), shape.back()}) >= std::int64_t{1} << layout::plain_row_height)
      return {};
    if (runs_of<Rows>(problem.kernel))
      count_rows(instance, shape);
    else
      row_length.set(instance.traits, std::max<std::int64_t>(instance.n, 1));
    return {std::move(instance)};
  }

  std::int64_t tile(const KernelTraits &kernel, int block, int) const override {
    return block * std::min<std::int64_t>(row_length.of(kernel), layout::piece_size);
  }

  std::int64_t tiles(const KernelTraits &kernel, std::int64_t n, int block, int) const override {
    return std::max<std::int64_t>((pieces(kernel, n) + block - 1) / block, 1);
  }

  GridRange valid_grids(const KernelTraits &, std::int64_t tiles) const override { return {tiles, tiles}; }

  /// A row's last piece posts nothing.
  std::size_t scratch_bytes(const KernelTraits &kernel, std::int64_t n, const Launch &) const override {
    return board_bytes(kernel, row_length.of(kernel) > layout::piece_size ? pieces(kernel, n) : 0);
  }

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
    return {.function = "plain_tree",
            .constants = body_constants(kernel, traits, 1, 0),
            .reads_streams = false,
            .writes_streams = false};
  }

private:
  static std::int64_t pieces(const KernelTraits &kernel, std::int64_t n) {
    const std::int64_t length = row_length.of(kernel);
    return n / length * (((length - 1) / layout::piece_size) + 1);
  }

  static bool suits(const Kernel &kernel, const KernelTraits &traits) {
    // A driver has 1 KiB of local memory ready for each thread. More would grow that for the whole context.
    constexpr std::size_t most_local_bytes = 768;
    const Combining *body = combining_of(kernel);
    const auto *scan = kernel.as<ScanBody>();
    // Only the pairs skeleton fuses products into sums. A fold of a vector may write in place, and must then
    // load each element just once.
    if (!body || runs_of<Segments>(kernel) || body->op.may_contract ||
        (scan ? scan->side.has_value() : runs_of<WholeVector>(kernel) && !body->each.targets.empty()) ||
        traits.accumulator_bytes * layout::kept_nodes(scan != nullptr) > most_local_bytes)
      return false;
    // A thread does the work of hundreds, and nothing tells how long these take.
    const auto is_open_ended = [](Ref node) { return node->as<ir::Loop>() || node->as<ir::ForeignScalar>(); };
    return llvm::none_of(all_code(kernel), [&](const Code *code) {
      return llvm::any_of(ir::scalar_nodes(code->roots()), is_open_ended);
    });
  }
};

template const Description &description<PlainTreeSkeleton>();

} // namespace gridfold::analysis
