#include "runtime/outlook.h"

#include "ir/text/printer.h"
#include "ir/walk.h"
#include "runtime/kernel_cache.h"
#include "support/text.h"

#include <fmt/core.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>

#include <map>

namespace gridfold::runtime {
namespace {

/// The program itself, or one of its stages.
struct Part {
  Compilation *compilation;
  std::string when = {};
  /// If sizes were given.
  std::optional<ir::Shapes> shapes = std::nullopt;
};

/// Of any array in a part that has sizes.
double most_elements(const Part &part) {
  double most = 0;
  for (ir::Ref array : ir::arrays_of(part.compilation->schedule()->program)) {
    double count = 1;
    for (const std::int64_t extent : part.shapes.value().of(array))
      count *= static_cast<double>(extent);
    most = std::max(most, count);
  }
  return most;
}

std::vector<Part> parts_of(Compilation &whole, const std::optional<ir::Sizes> &sizes) {
  if (sizes)
    whole.signature(*sizes); // Checks the program as written.
  const std::shared_ptr<const Staged> staged = whole.staged();
  if (!staged)
    return {
        {&whole, "", sizes ? std::optional(ir::Shapes(whole.schedule()->program, *sizes)) : std::nullopt}};
  std::vector<Part> parts;
  for (const auto &[stage, compilation] : llvm::zip(staged->staging.stages, staged->stages))
    parts.push_back({compilation.get(), stage.when});
  if (!sizes)
    return parts;

  const ir::Shapes known(staged->staging.program, *sizes);
  const std::int64_t largest = sizes->empty() ? 1 : std::ranges::max(*sizes);
  for (const auto &[stage, part] : llvm::zip(staged->staging.stages, parts)) {
    // A guess that makes an array larger than any device's memory is no use.
    for (std::int64_t guess = largest; !part.shapes || (guess > 0 && most_elements(part) > 0x1p36);
         guess /= 2) {
      ir::Sizes values;
      for (ir::Ref size : stage.sizes) {
        const std::int64_t value = known.of_extent(size);
        values.push_back(value == ir::unknown_extent && size->type == Primitive::I64 ? guess : value);
      }
      part.shapes.emplace(part.compilation->schedule()->program, values);
    }
    if (!llvm::all_of(stage.sizes, ir::is_fixed))
      part.when += part.when.empty() ? "at a guessed size" : ", at a guessed size";
  }
  // Such a stage would fail if it were reached, and it need not be.
  std::erase_if(
      parts, [](const Part &part) { return !part.when.empty() && most_elements(part) > ir::max_elements; });
  return parts;
}

Plan plan_part(const Part &part, const analysis::ShapeOf &shape_of, const DeviceProfile &device,
               const Resolve &resolve) {
  return plan_schedule(*part.compilation->schedule(), shape_of, device, part.compilation->options(), resolve)
      .plan;
}

std::string list_schedule(const analysis::Schedule &schedule) {
  using Role = analysis::Argument::Role;
  const llvm::DenseMap<ir::Ref, std::string> names = ir::array_names(schedule.program);
  const auto list = [&](llvm::ArrayRef<ir::Ref> arrays) {
    return arrays.empty() ? "nothing" : join(arrays, [&](ir::Ref array) { return names.lookup(array); });
  };
  std::string text =
      fmt::format("{}\n# {}\n", ir::print(schedule.program), count_of(schedule.kernels.size(), "kernel"));
  for (const analysis::Kernel &kernel : schedule.kernels) {
    const auto arrays_with = [&](Role role) {
      llvm::SetVector<ir::Ref> arrays;
      for (const analysis::Argument &argument : kernel.arguments)
        if (argument.role == role)
          arrays.insert(argument.leaf.array);
      return list(arrays.getArrayRef());
    };
    text += fmt::format("# {}: reads {}; computes {}; writes {}\n", kernel.traits.name,
                        arrays_with(Role::Read), list(kernel.computed), arrays_with(Role::Write));
  }
  return text;
}

} // namespace

Plan plan_program(Compilation &compilation, const ir::Sizes &sizes, const DeviceProfile &device,
                  const Resolve &resolve) {
  Plan whole{device.name,
             codegen::compiler_version(),
             codegen::compiler_options(device.architecture, compilation.source().fast_math),
             -1,
             {}};
  for (const Part &part : parts_of(compilation, sizes)) {
    Plan plan = plan_part(part, analysis::shapes_from(*part.shapes), device, resolve);
    for (KernelPlan &kernel : plan.kernels)
      whole.kernels.emplace_back(std::move(kernel)).when = part.when;
    whole.bytes_moved += plan.bytes_moved;
    whole.temporary_bytes = std::max(whole.temporary_bytes, plan.temporary_bytes);
    // A stage's outputs are kept to the end of the run, but its temporaries are not.
    whole.peak_bytes += plan.peak_bytes - plan.temporary_bytes;
  }
  whole.peak_bytes += whole.temporary_bytes;
  return whole;
}

std::string list_fused(Compilation &compilation) {
  const std::vector<Part> parts = parts_of(compilation, std::nullopt);
  if (!compilation.staged())
    return list_schedule(*compilation.schedule());
  // Each stage is a program of its own. They follow the whole as comments, so that this too can be parsed.
  std::string text = ir::print(compilation.source());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    text += fmt::format("\n# stage {} of {}{}{}\n", i + 1, parts.size(), parts[i].when.empty() ? "" : ", ",
                        parts[i].when);
    const std::string stage = list_schedule(*parts[i].compilation->schedule());
    for (const llvm::StringRef line : llvm::split(stage, '\n'))
      if (!line.empty())
        text += "#   " + line.str() + "\n";
  }
  return text;
}

std::string list_kernels(Compilation &compilation, const std::optional<ir::Sizes> &sizes,
                         const DeviceProfile &device, Stage stage) {
  codegen::CompileRequest module{"gridfold_program", "", device.architecture, compilation.source().fast_math};
  for (const Part &part : parts_of(compilation, sizes)) {
    const analysis::Schedule &schedule = *part.compilation->schedule();
    const analysis::ShapeOf shape_of =
        sizes ? analysis::shapes_from(*part.shapes) : analysis::uniform_shapes(1 << 28, schedule.kernels);
    const Plan plan = plan_part(part, shape_of, device, resolve_offline(device));
    for (const auto &[kernel, planned] : llvm::zip(schedule.kernels, plan.kernels))
      module.source += (module.source.empty() ? "" : "\n") +
                       request_for(schedule, kernel, analysis::instantiate(kernel, shape_of, device).traits,
                                   planned.items_per_thread, device)
                           .source;
  }
  return stage == Stage::Cuda ? module.source : codegen::compile_module(module, stage == Stage::Cubin);
}

void precompile(Compilation &compilation, const DeviceProfile &device) {
  for (const Part &part : parts_of(compilation, std::nullopt)) {
    const analysis::Schedule &schedule = *part.compilation->schedule();
    // A policy picks its variant by size, so this offers it every order of magnitude, round and ragged. Sizes
    // in between may get any variant in between.
    std::map<std::pair<std::size_t, std::string>, int> least_items;
    for (int step = 0; step < 2 * 33; ++step) {
      const analysis::ShapeOf shape_of = analysis::uniform_shapes(
          (std::int64_t{step % 2 == 0 ? 1 : 3} << (step / 2)) - (step % 2), schedule.kernels);
      const Plan plan = plan_part(part, shape_of, device, resolve_offline(device));
      for (std::size_t i = 0; i < plan.kernels.size(); ++i) {
        const int picked = plan.kernels[i].items_per_thread;
        int &least = least_items.try_emplace({i, plan.kernels[i].layout}, picked).first->second;
        least = std::min(least, picked);
        const KernelTraits traits = analysis::instantiate(schedule.kernels[i], shape_of, device).traits;
        for (int items = least; items < picked; items *= 2)
          cached_binary(request_for(schedule, schedule.kernels[i], traits, items, device));
      }
    }
  }
}

} // namespace gridfold::runtime
