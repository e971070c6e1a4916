// Folds and scans of many rows, or of short ones. A team of up to a warp takes each row from end to end.
#include "analysis/skeletons/entry.h"
#include "analysis/skeletons/parts.h"
#include "support/text.h"

#include <bit>

namespace gridfold::analysis {

class RowsSkeleton final : public Description {
public:
  std::string_view name() const override { return "rows"; }
  Skeleton family() const override { return Skeleton::Rows; }
  std::vector<Setting> settings() const override { return {row_length, team, member_packs, ragged}; }

  Layouts lay_out(const Problem &problem, Instance instance) const override {
    if (!runs_of<Rows>(problem.kernel))
      return {};
    KernelTraits &traits = instance.traits;
    if (problem.kernel.as<ScanBody>())
      limit_items(traits, problem.kernel, problem.streams, {.held_bytes = traits.accumulator_bytes});
    const Shape shape = problem.shape();
    const std::int64_t rows = row_count(shape);
    const std::int64_t packs = (shape.back() + traits.vector_width - 1) / traits.vector_width;
    const std::int64_t sms = problem.device.sm_count;
    const bool is_long = rows > 0 && packs > few_steps * warp_size;
    if (is_long && (shape.back() > layout::max_chunks || (rows < sms && packs > many_steps * warp_size)))
      return {};
    // A warp should be done in a few steps, unless there are rows enough to keep the device busy anyway.
    if (is_long && rows < busy_warps * sms)
      instance.rival = Instance::Rival::Leads;
    else if (rows > 0 && 2 * packs >= few_steps * warp_size && (rows < (is_long ? 8 : 1) * busy_warps * sms))
      instance.rival = Instance::Rival::Follows;
    count_rows(instance, shape);

    Layouts layouts;
    for (const std::int64_t each : {2, 1, 4}) {
      const std::uint64_t threads =
          std::bit_ceil<std::uint64_t>(std::min<std::int64_t>((packs + each - 1) / each, warp_size));
      if (llvm::any_of(layouts, [&](const Instance &other) { return team.of<std::uint64_t>(other.traits) == threads; }))
        continue;
      Instance &own = layouts.emplace_back(instance);
      team.set(own.traits, threads);
      member_packs.set(own.traits, std::max<std::int64_t>(each, 2));
      own.traits.layout = count_of(threads, "thread") + " for each row";
      own.variant = std::to_string(threads) + (each > 2 ? " long" : "");
    }
    return layouts;
  }

  std::int64_t tile(const KernelTraits &kernel, int block, int) const override {
    return block / threads_of(kernel, block) * row_length.of(kernel);
  }

  std::variant<const CostModel *, Rule> cost(const Workload &work) const override {
    const KernelTraits &kernel = work.kernel;
    const std::int64_t length = row_length.of(kernel);
    // Whole blocks must be large if the rows are few.
    const int block = team.of(kernel) == 0 && work.n / length < 4 * work.device.sm_count ? 1024 : 256;
    const int threads = threads_of(kernel, block);
    const std::uint64_t whole_row = std::bit_ceil<std::uint64_t>((length + threads - 1) / threads);
    // A long row of one stream wants more loads in flight. A scan of more than a word runs short of
    // registers.
    const bool is_wide_scan = kernel.written_bytes > 0 && kernel.accumulator_bytes > sizeof(float);
    constexpr std::int64_t long_row = 4096;
    int packs = length >= long_row && kernel.vector_width * kernel.read_bytes <= 16 ? 8 : 4;
    if (is_wide_scan && team.of(kernel) == warp_size)
      packs = 2;
    return Rule{block, static_cast<int>(std::min<std::uint64_t>(packs * kernel.vector_width, whole_row))};
  }

  DeviceCode device_code(const Kernel &kernel, const KernelTraits &traits, int items) const override {
    const int threads = team.of<int>(traits);
    DeviceCode code = chunk_code("by_rows", kernel, traits, items, threads);
    const auto most_steps = static_cast<unsigned>(std::max(member_packs.of<int>(traits) * traits.vector_width / items, 1));
    code.constants.push_back(
        {"step_heights", threads == warp_size ? warp_size : static_cast<int>(std::bit_width(most_steps))});
    return code;
  }

private:
  /// The threads that share a row. In a stored sweep it may be 0, for a whole block.
  static constexpr Setting team{"row_threads", 0, warp_size};
  /// The most that a member has of a row, if the team is less than a warp.
  static constexpr Setting member_packs{"member_packs", 2, 4};

  /// Of a warp, along one row.
  static constexpr std::int64_t few_steps = 8;
  static constexpr std::int64_t many_steps = 64;
  /// On each SM.
  static constexpr std::int64_t busy_warps = 16;

  static int threads_of(const KernelTraits &kernel, int block) {
    return team.of(kernel) == 0 ? block : team.of<int>(kernel);
  }
};

template const Description &description<RowsSkeleton>();

} // namespace gridfold::analysis
