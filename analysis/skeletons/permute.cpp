// Permute: each element updates a result that an earlier kernel has filled.
#include "analysis/skeletons/entry.h"
#include "analysis/skeletons/irregular.h"
#include "analysis/skeletons/parts.h"

#include <cmath>

namespace gridfold::analysis {

class PermuteSkeleton final : public Description {
public:
  std::string_view name() const override { return "permute"; }
  Skeleton family() const override { return Skeleton::Permute; }
  std::vector<Setting> settings() const override { return {entries, table_bytes, copies, locks, ragged}; }

  Layouts lay_out(const Problem &problem, Instance instance) const override {
    const auto *body = problem.kernel.as<PermuteBody>();
    if (!body)
      return {};
    if (llvm::is_contained(body->atomics, Atomic::Store)) {
      instance.traits.layout = "plain stores";
      irregular::gathers.set(instance.traits,
                             std::min(irregular::gathers.of(instance.traits) + 1, irregular::gathers.most));
      irregular::add_span(instance.traits, problem.shape_of(body->updated),
                          instance.traits.accumulator_bytes);
      return {std::move(instance)};
    }
    const std::int64_t count = ir::element_count(problem.shape_of(body->updated));
    entries.set(instance.traits, std::max<std::int64_t>(count, 1));
    const std::size_t bytes = static_cast<std::size_t>(count) * instance.traits.accumulator_bytes;
    const std::size_t room = problem.device.smem_per_block_optin;
    const bool has_table = count > 0 && bytes <= room && instance.n >= count;
    Layouts layouts;
    if (has_table) {
      layouts.push_back(with_table(instance, bytes, 1));
      if (bytes * warp_size <= room / 2)
        layouts.insert(bytes * warp_size <= small_table_bytes ? layouts.begin() : layouts.end(),
                       with_table(instance, bytes, warp_size));
    }
    const std::int64_t reuse = table_reuse * (bytes > small_table_bytes ? problem.device.sm_count : 1);
    instance.traits.layout = "atomic updates";
    if (!has_table || instance.n < reuse * count)
      layouts.insert(layouts.begin(), std::move(instance));
    else if (instance.n / count <= longest_queue)
      layouts.push_back(std::move(instance));
    return layouts;
  }

  std::size_t shared_bytes(const KernelTraits &kernel, int, int) const override {
    return table_bytes.of<std::size_t>(kernel);
  }

  Demand demand(const Workload &work, const Launch &launch) const override {
    // About 3.5 of a warp's updates at random fall in one bank, and each that waits costs as much as two
    // lines.
    constexpr double bank_conflicts = 7;
    const KernelTraits &kernel = work.kernel;
    const auto n = static_cast<double>(work.n);
    const double count = std::max(entries.of<double>(kernel), 1.0);
    const double words = static_cast<double>(kernel.accumulator_bytes) / 4;
    Demand d = Description::demand(work, launch);
    if (table_bytes.of(kernel) == 0) {
      d.atomics = entries.of(kernel) > 0 ? n * std::ceil(words / 2) : 0;
      d.queued = entries.of(kernel) > 0 ? n / count : 0;
      return d;
    }
    const bool is_by_lane = copies.of(kernel) > 1;
    d.each_tile.lines +=
        d.each_tile.items * std::ceil(words / 2) * (is_by_lane ? 1 : bank_conflicts + (warp_size / count));
    // A warp loads nothing while its updates queue for the table.
    d.each_tile.waits += 2;
    // Each block clears its table, and merges it into the result.
    const double turns = std::ceil(count * copies.of<double>(kernel) / launch.block);
    d.each_block =
        turns *
        Effort{.accesses = 2 * words, .shuffles = is_by_lane ? warp_steps * words : 0, .lines = 2 * words};
    d.each_block.barriers = 2;
    d.atomics = std::min(d.blocks * count, n) * std::ceil(words / 2) / (is_by_lane ? 1 : 8);
    d.queued = d.blocks;
    return d;
  }

  int useful_items(const KernelTraits &kernel) const override { return 4 * kernel.vector_width; }
  std::set<int> weighed_blocks(const Workload &, int) const override { return {128, 256, 512, 1024}; }

  DeviceCode device_code(const Kernel &kernel, const KernelTraits &traits, int items) const override {
    DeviceCode code = chunk_code("permute", kernel, traits, items);
    code.constants.push_back({"has_table", table_bytes.of(traits) > 0});
    code.constants.push_back({"copies", copies.of<int>(traits)});
    return code;
  }

private:
  /// Those of the result, if it is updated by atomics.
  static constexpr Setting entries{"entries", 0, ir::max_elements};
  /// The shared memory for each block's own copy of the result.
  static constexpr Setting table_bytes{"table_bytes"};
  static constexpr Setting copies{"table_copies", 1, warp_size};
  /// Only stored sweeps have this, and keep it when they are saved again.
  static constexpr Setting locks = Setting::flag("locks");

  /// A table that is larger than this leaves an SM few blocks, so they must be large.
  static constexpr std::size_t small_table_bytes = 32 << 10;
  /// A table pays only if the elements are this many times its entries; or if it is large, on each SM.
  static constexpr std::int64_t table_reuse = 4;
  /// With more updates than this for each entry, atomics in device memory are no match for a table.
  static constexpr std::int64_t longest_queue = 2048;

  static Instance with_table(Instance instance, std::size_t bytes, int count) {
    instance.traits.layout = std::string("atomic updates, to a table in each block's shared memory") +
                             (count > 1 ? ", with a copy for each lane" : "");
    copies.set(instance.traits, count);
    table_bytes.set(instance.traits, bytes * count);
    instance.variant += count > 1 ? " tables" : " table";
    return instance;
  }
};

template const Description &description<PermuteSkeleton>();

} // namespace gridfold::analysis
