#include <gridfold/analysis/plan.h>

#include "support/error.h"
#include "support/json.h"
#include "support/text.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <functional>
#include <ostream>

namespace gridfold {
namespace {

Json kernel_json(const KernelPlan &kernel) {
  Json limiters = Json::array();
  for (const Limiter limiter : kernel.occupancy.limiters)
    limiters.push_back(name_of(limiter));
  return {{"name", kernel.name},
          {"operations", kernel.operations},
          {"layout", kernel.layout},
          {"layout_index", kernel.layout_index},
          {"when", kernel.when},
          {"per_round", kernel.per_round},
          {"conditional", kernel.conditional},
          {"elements", kernel.elements},
          {"elements_accuracy", name_of(kernel.elements_accuracy)},
          {"bytes_moved", kernel.bytes_moved},
          {"bytes_accuracy", name_of(kernel.bytes_accuracy)},
          {"block", kernel.block},
          {"grid", kernel.grid},
          {"items_per_thread", kernel.items_per_thread},
          {"threads", kernel.threads},
          {"chunk", kernel.chunk},
          {"lanes", kernel.lanes},
          {"dynamic_smem", kernel.dynamic_smem},
          {"static_smem", kernel.resources.static_smem},
          {"scratch_bytes", kernel.scratch_bytes},
          {"registers", kernel.resources.registers},
          {"local_bytes", kernel.resources.local_bytes},
          {"active_blocks", kernel.occupancy.active_blocks},
          {"occupancy", kernel.occupancy.fraction},
          {"limiters", limiters},
          {"lines", kernel.lines},
          {"instructions", kernel.instructions},
          {"modelled_microseconds", or_null(kernel.modelled_microseconds)},
          {"reason", kernel.reason}};
}

std::string_view hedge(Accuracy accuracy) {
  if (accuracy == Accuracy::Guess)
    return "a guessed ";
  return accuracy == Accuracy::UpperBound ? "at most " : "";
}

} // namespace

std::string_view name_of(Accuracy accuracy) {
  switch (accuracy) {
  case Accuracy::Exact: return "exact";
  case Accuracy::UpperBound: return "upper_bound";
  case Accuracy::Guess: return "guess";
  }
  fail(ErrorKind::InvalidArgument, "name_of: {} is not an accuracy", static_cast<int>(accuracy));
}

std::string describe_work(const KernelPlan &kernel) {
  // A guess has its say in `when`.
  return fmt::format("{}{}{}{}", kernel.elements_accuracy == Accuracy::UpperBound ? "at most " : "",
                     count_of(kernel.elements, "element"), kernel.when.empty() ? "" : ", ", kernel.when);
}

std::vector<std::string> describe_totals(const Plan &plan) {
  std::vector<std::string> lines{
      fmt::format("moves {}{} B; needs {}{} B at its peak beside its inputs, {} B of that temporary",
                  hedge(plan.bytes_accuracy), plan.bytes_moved,
                  plan.bytes_accuracy == Accuracy::Guess ? hedge(Accuracy::Guess) : "", plan.peak_bytes,
                  plan.temporary_bytes)};
  std::vector<std::string> counted;
  std::string parts =
      fmt::format("{} B move once", plan.bytes_moved - plan.bytes_per_round - plan.bytes_conditional);
  if (std::ranges::any_of(plan.kernels, &KernelPlan::per_round)) {
    counted.emplace_back("one round of each while");
    parts += fmt::format(", {} B per round", plan.bytes_per_round);
  }
  if (std::ranges::any_of(plan.kernels, &KernelPlan::conditional))
    counted.emplace_back("every conditional kernel, taken or not");
  if (plan.bytes_conditional > 0)
    parts += fmt::format(", {} B conditionally", plan.bytes_conditional);
  if (!counted.empty())
    lines.push_back(fmt::format("that counts {}: {}", join(counted, std::identity(), " and "), parts));
  return lines;
}

std::string to_json(const Plan &plan) {
  Json kernels = Json::array();
  for (const KernelPlan &kernel : plan.kernels)
    kernels.push_back(kernel_json(kernel));
  const Json json{{"device", plan.device},
                  {"compiler", plan.compiler},
                  {"compiler_options", plan.compiler_options},
                  {"carve_out", plan.carve_out},
                  {"bytes_moved", plan.bytes_moved},
                  {"bytes_per_round", plan.bytes_per_round},
                  {"bytes_conditional", plan.bytes_conditional},
                  {"bytes_accuracy", name_of(plan.bytes_accuracy)},
                  {"temporary_bytes", plan.temporary_bytes},
                  {"peak_bytes", plan.peak_bytes},
                  {"kernels", kernels}};
  // A profile's name and a policy's reason are the user's, and may be in any encoding.
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

std::ostream &operator<<(std::ostream &stream, const Plan &plan) {
  stream << fmt::format("plan for {}: {}\n", plan.device, count_of(plan.kernels.size(), "kernel"));
  const bool is_on_cpu = plan.compiler.starts_with("LLVM");
  const std::string carve_out =
      plan.carve_out < 0 ? "left to the driver" : fmt::format("{}%", plan.carve_out);
  stream << fmt::format("  compiled by {} with {}{}\n", plan.compiler,
                        join(plan.compiler_options, std::identity(), " "),
                        is_on_cpu ? "" : "; carve-out " + carve_out);
  for (const std::string &line : describe_totals(plan))
    stream << "  " << line << '\n';
  for (const KernelPlan &kernel : plan.kernels) {
    const Resources &resources = kernel.resources;
    const Occupancy &occupancy = kernel.occupancy;
    const std::string limiters = join(occupancy.limiters, [](Limiter limiter) { return name_of(limiter); });
    stream << fmt::format("kernel {} ({}) over {}\n", kernel.name, kernel.operations, describe_work(kernel))
           << (kernel.layout.empty() ? "" : fmt::format("  layout     {}\n", kernel.layout));
    if (is_on_cpu) {
      stream << fmt::format(
          "  launch     {}, chunks of {} elements, {}\n  memory     moves {}{} B\n  reason     {}\n",
          count_of(kernel.threads, "thread"), kernel.chunk, count_of(kernel.lanes, "lane"),
          hedge(kernel.bytes_accuracy), kernel.bytes_moved, kernel.reason);
      continue;
    }
    stream << fmt::format("  launch     block {}, grid {}, {} per thread\n", kernel.block, kernel.grid,
                          count_of(kernel.items_per_thread, "item"))
           << fmt::format("  memory     {} B dynamic and {} B static shared, {} B scratch; moves {}{} B\n",
                          kernel.dynamic_smem, resources.static_smem, kernel.scratch_bytes,
                          hedge(kernel.bytes_accuracy), kernel.bytes_moved)
           << fmt::format("  registers  {} per thread, {} B local\n", resources.registers,
                          resources.local_bytes)
           << fmt::format("  occupancy  {:.0f}%, {} per SM, limited by {}\n", 100 * occupancy.fraction,
                          count_of(occupancy.active_blocks, "block"),
                          limiters.empty() ? "an unknown resource" : limiters)
           << fmt::format("  reason     {}\n", kernel.reason);
  }
  return stream;
}

} // namespace gridfold
