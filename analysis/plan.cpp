#include <gridfold/analysis/plan.h>

#include "support/text.h"

#include <fmt/core.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/raw_ostream.h>

#include <functional>
#include <ostream>

namespace gridfold {
namespace {

/// A profile's name and a policy's reason are the user's, and may be in any encoding.
std::string as_utf8(const std::string &text) {
  return llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text);
}

void write_kernel(llvm::json::OStream &json, const KernelPlan &kernel) {
  const auto bytes = [&](llvm::StringRef key, std::size_t count) {
    json.attribute(key, static_cast<std::int64_t>(count));
  };
  json.attribute("name", kernel.name);
  json.attribute("operations", kernel.operations);
  json.attribute("elements", kernel.elements);
  json.attribute("block", kernel.block);
  json.attribute("grid", kernel.grid);
  json.attribute("items_per_thread", kernel.items_per_thread);
  bytes("dynamic_smem", kernel.dynamic_smem);
  bytes("static_smem", kernel.resources.static_smem);
  bytes("scratch_bytes", kernel.scratch_bytes);
  json.attribute("registers", kernel.resources.registers);
  bytes("local_bytes", kernel.resources.local_bytes);
  json.attribute("active_blocks", kernel.occupancy.active_blocks);
  json.attributeBegin("occupancy");
  json.rawValue(fmt::format("{}", kernel.occupancy.fraction)); // LLVM would print it in the process's locale.
  json.attributeEnd();
  json.attributeArray("limiters", [&] {
    for (const Limiter limiter : kernel.occupancy.limiters)
      json.value(std::string(name_of(limiter)));
  });
  json.attribute("reason", as_utf8(kernel.reason));
}

} // namespace

std::string to_json(const Plan &plan) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::json::OStream json(stream, 2);
  json.object([&] {
    json.attribute("device", as_utf8(plan.device));
    json.attribute("compiler", plan.compiler);
    json.attribute("compiler_options", llvm::json::Array(plan.compiler_options));
    json.attribute("carve_out", plan.carve_out);
    json.attributeArray("kernels", [&] {
      for (const KernelPlan &kernel : plan.kernels)
        json.object([&] { write_kernel(json, kernel); });
    });
  });
  return text;
}

std::ostream &operator<<(std::ostream &stream, const Plan &plan) {
  stream << fmt::format("plan for {}: {}\n", plan.device, count_of(plan.kernels.size(), "kernel"));
  stream << fmt::format("  compiled by {} with {}; carve-out {}\n", plan.compiler,
                        join(plan.compiler_options, std::identity(), " "),
                        plan.carve_out < 0 ? "left to the driver" : fmt::format("{}%", plan.carve_out));
  for (const KernelPlan &kernel : plan.kernels) {
    const Resources &resources = kernel.resources;
    const Occupancy &occupancy = kernel.occupancy;
    const std::string limiters = join(occupancy.limiters, [](Limiter limiter) { return name_of(limiter); });
    stream << fmt::format("kernel {} ({}) over {}\n", kernel.name, kernel.operations,
                          count_of(kernel.elements, "element"))
           << fmt::format("  launch     block {}, grid {}, {} per thread\n", kernel.block, kernel.grid,
                          count_of(kernel.items_per_thread, "item"))
           << fmt::format("  memory     {} B dynamic and {} B static shared, {} B scratch\n",
                          kernel.dynamic_smem, resources.static_smem, kernel.scratch_bytes)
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
