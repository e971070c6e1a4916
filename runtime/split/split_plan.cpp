#include "runtime/split/piece_layout.h"
#include "runtime/split/share.h"
#include "runtime/split/totals.h"
#include "support/error.h"
#include "support/text.h"

#include <gridfold/runtime/split.h>

#include <llvm/ADT/SetVector.h>
#include <nlohmann/json.hpp>

#include <ostream>

namespace gridfold {
namespace runtime::split {
namespace {

using Crossings = std::vector<SplitPlan::Crossing>;

class SplitReport {
public:
  SplitReport(const CompiledSplit &compiled, const ir::Sizes &sizes, Room room, int ranks)
      : shapes_(compiled.splitting.program, sizes), measures_(compiled, shapes_),
        plan_{compiled.splitting.size_name, ranks}, grain_(compiled.grain) {
    for (const auto &[size, value] : llvm::zip(compiled.splitting.program.sizes, sizes))
      if (measures_.cuts().is_size(size))
        room.part = most_of(value, [](const Range &part) { return part.length(); });
    layout_ = lay_out_pieces(compiled, shapes_, room);
    for_each_step(compiled.splitting.steps, [&](const Step &step, const std::string &when) {
      if (const auto *pass = std::get_if<Pass>(&step.kind))
        add_pass(*pass, when);
      if (const auto *gather = std::get_if<analysis::split::Gather>(&step.kind)) {
        ir::Ref extent = gather->array->shape[measures_.cuts().of(gather->array)->position];
        const std::int64_t part =
            most_of(measures_.extent(extent), [](const Range &own) { return own.length(); });
        plan_.crossings.push_back({"an all-gather of " + ir::operation_name(gather->array),
                                   part * measures_.bytes_each(gather->array)});
      }
    });
  }

  const SplitPlan &plan() const { return plan_; }

private:
  using Measure = llvm::function_ref<std::int64_t(const Range &)>;

  /// Over the ranks' even parts.
  std::int64_t most_given(std::int64_t extent, Measure measure) const {
    std::int64_t most = 0;
    for (int rank = 0; extent > 0 && rank < plan_.ranks; ++rank)
      most = std::max(
          most, measure({even_start(extent, rank, plan_.ranks), even_start(extent, rank + 1, plan_.ranks)}));
    return most;
  }

  Range rounded(const Range &part, std::int64_t extent) const {
    return {round_bound(part.first, extent, grain_), round_bound(part.end, extent, grain_)};
  }

  /// Over the parts that they work on.
  std::int64_t most_of(std::int64_t extent, Measure measure) const {
    return most_given(extent, [&](const Range &part) { return measure(rounded(part, extent)); });
  }

  void add_pass(const Pass &pass, const std::string &when) {
    const std::int64_t extent = measures_.extent(pass.extent);
    const std::int64_t longest = layout_.lengths.at(&pass);
    SplitPlan::Pass entry{
        "",
        when,
        extent,
        std::min(longest, most_of(extent, [](const Range &part) { return part.length(); })),
        most_of(extent,
                [&](const Range &part) { return std::ssize(pieces_of(pass, part, extent, longest)); }),
        std::exchange(plan_.crossings, {})};
    const std::int64_t blocks = most_of(
        extent, [&](const Range &part) { return std::ssize(blocks_of(part, extent, 2 * ir::max_elements)); });
    const std::int64_t moved = most_given(extent, [&](const Range &part) {
      return part.length() - part.within(rounded(part, extent)).length();
    });
    std::vector<std::string> names;
    for (const Phase &phase : pass.phases) {
      for (ir::Ref array : phase.arrays)
        if (const std::string name = ir::operation_name(array); !llvm::is_contained(names, name))
          names.push_back(name);
      for (const Operand &operand : phase.tasks[0].operands)
        if (operand.halo)
          entry.crossings.push_back(
              {"a halo of " + ir::operation_name(operand.node),
               (operand.halo->high - operand.halo->low) * measures_.bytes_each(operand.node)});
        else if (operand.role == Operand::Role::Piece && operand.node->as<ir::Input>() && moved > 0)
          entry.crossings.push_back(
              {fmt::format("the ends of {}, to a multiple of {}", ir::operation_name(operand.node), grain_),
               moved * measures_.bytes_each(operand.node)});
      for (const analysis::split::Total &total : phase.totals)
        entry.crossings.push_back(
            {(total.array->as<ir::Permute>() ? "a table of " : "the totals of ") +
                 ir::operation_name(total.array),
             (total.is_exact ? 1 : blocks) * (measures_.total_bytes(total.array) + sizeof(Range))});
    }
    entry.operations = join(names);
    plan_.passes.push_back(std::move(entry));
  }

  ir::Shapes shapes_;
  Measures measures_;
  PieceLayout layout_;
  SplitPlan plan_;
  std::int64_t grain_;
};

void print_crossings(std::ostream &stream, const Crossings &crossings) {
  for (const SplitPlan::Crossing &crossing : crossings)
    stream << fmt::format("  crosses: {}, {} from a rank\n", crossing.what, count_of(crossing.bytes, "byte"));
}

nlohmann::ordered_json json_of(const Crossings &crossings) {
  auto all = nlohmann::ordered_json::array();
  for (const SplitPlan::Crossing &crossing : crossings)
    all.push_back({{"what", crossing.what}, {"bytes", crossing.bytes}});
  return all;
}

} // namespace
} // namespace runtime::split

SplitPlan plan_split(const Executable &executable, const std::string &size,
                     const std::vector<std::int64_t> &sizes, int ranks,
                     const std::optional<DeviceProfile> &profile) {
  using namespace runtime::split;
  constexpr int most_ranks = 1 << 20;
  // A profile does not say how much memory its device has.
  constexpr std::size_t assumed_room = std::size_t{16} << 30;
  if (ranks < 1 || ranks > most_ranks)
    fail(ErrorKind::InvalidArgument, "plan: the ranks must number from 1 to {}, but are {}", most_ranks,
         ranks);
  runtime::Compilation &compilation = compilation_of(executable);
  compilation.lowering().signature(sizes);
  const bool is_assumed = profile && compilation.lowering().options().device_memory == 0;
  const Room room{.bytes = is_assumed ? assumed_room : room_for(executable, 1),
                  .is_on_gpu = profile || !compilation.place().is_host(),
                  .part = 0,
                  .profile = profile};
  const auto compiled = compiled_split(executable, size, ranks == 1);
  check_merged_sizes(*compiled, sizes);
  return SplitReport(*compiled, sizes, room, ranks).plan();
}

std::ostream &operator<<(std::ostream &stream, const SplitPlan &plan) {
  stream << fmt::format("split along {} on {}: {} pass{}\n", plan.size, count_of(plan.ranks, "rank"),
                        plan.passes.size(), plan.passes.size() == 1 ? "" : "es");
  int number = 0;
  for (const SplitPlan::Pass &pass : plan.passes) {
    stream << fmt::format("pass {}: {}{}\n  {}; a rank has up to {} of up to {}\n", ++number, pass.operations,
                          pass.when.empty() ? "" : " (" + pass.when + ")", count_of(pass.extent, "position"),
                          count_of(pass.pieces, "piece"), pass.piece);
    runtime::split::print_crossings(stream, pass.crossings);
  }
  if (!plan.crossings.empty())
    stream << "after the passes:\n";
  runtime::split::print_crossings(stream, plan.crossings);
  return stream;
}

std::string to_json(const SplitPlan &plan) {
  using runtime::split::json_of;
  auto passes = nlohmann::ordered_json::array();
  for (const SplitPlan::Pass &pass : plan.passes)
    passes.push_back({{"operations", pass.operations},
                      {"when", pass.when},
                      {"extent", pass.extent},
                      {"piece", pass.piece},
                      {"pieces", pass.pieces},
                      {"crossings", json_of(pass.crossings)}});
  return nlohmann::ordered_json{
      {"split", plan.size}, {"ranks", plan.ranks}, {"passes", passes}, {"crossings", json_of(plan.crossings)}}
      .dump(2);
}

} // namespace gridfold
