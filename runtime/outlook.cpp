#include "runtime/outlook.h"

#include "analysis/skeletons/probes.h"
#include "ir/text/printer.h"
#include "ir/walk.h"
#include "support/text.h"

#include <fmt/core.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>

namespace gridfold::runtime {
namespace {

/// A guess that makes an array larger than any device's memory is no use.
constexpr double most_guessed_elements = 0x1p36;

/// The program itself, or one of its stages.
struct Part {
  Compilation *compilation;
  analysis::Occasion when = {};
  /// If sizes were given.
  std::optional<ir::Shapes> shapes = std::nullopt;
  /// The arrays whose shapes rest on a guess.
  llvm::DenseSet<ir::Ref> guessed = llvm::DenseSet<ir::Ref>();

  bool is_too_large(ir::Ref array) const {
    return analysis::span_of(analysis::shapes_from(shapes.value())(array)) >
           static_cast<double>(ir::max_elements);
  }

  /// A stage with an array beyond the limit would fail if it were reached, and it need not be. Its kernels
  /// are planned for a smaller one, so that each keeps its place.
  analysis::ShapeOf shape_of() const {
    return [this](ir::Ref array) {
      Shape shape = analysis::shapes_from(shapes.value())(array);
      if (is_too_large(array))
        while (analysis::span_of(shape) > most_guessed_elements)
          *std::ranges::max_element(shape) /= 2;
      return shape;
    };
  }
};

/// The arrays with an extent that reads one of `sizes`, or that counts within such an array.
llvm::DenseSet<ir::Ref> arrays_sized_by(const ir::Program &program, const llvm::DenseSet<ir::Ref> &sizes) {
  llvm::DenseSet<ir::Ref> arrays;
  for (ir::Ref array : ir::arrays_of(program)) {
    if (llvm::any_of(ir::scalar_nodes(array->shape), [&](ir::Ref node) {
          const auto *index = node->as<ir::Index>();
          const auto *count = index ? index->array->as<ir::Count>() : nullptr;
          return sizes.contains(node) || (count && arrays.contains(count->flags));
        }))
      arrays.insert(array);
  }
  return arrays;
}

/// A size that only a run can tell is taken to be its capacity if it is counted, and otherwise `largest`.
/// Such guesses are then cut down until they are of use.
void size_stage(Part &part, const analysis::ProgramStage &stage, const ir::Shapes &known,
                std::int64_t largest) {
  const std::shared_ptr<const analysis::Schedule> schedule = part.compilation->schedule();
  const ir::Program &program = schedule->program;
  ir::Sizes values;
  llvm::DenseSet<ir::Ref> open;
  for (const auto &[own, size] : llvm::zip(program.sizes, stage.sizes)) {
    values.push_back(known.of_extent(size));
    if (size->type != Primitive::I64 || (values.back() != ir::unknown_extent && ir::is_fixed(size)))
      continue;
    open.insert(own);
    if (values.back() == ir::unknown_extent)
      values.back() = largest;
  }
  part.guessed = arrays_sized_by(program, open);
  for (std::int64_t cap = ir::max_elements; cap > 0; cap /= 2) {
    const ir::Sizes tried = values;
    for (const auto &[own, value] : llvm::zip(program.sizes, values))
      if (open.contains(own))
        value = std::min(value, cap);
    if (part.shapes && values == tried)
      continue;
    const ir::Shapes &shapes = part.shapes.emplace(program, values);
    if (llvm::all_of(part.guessed, [&](ir::Ref array) {
          return analysis::span_of(shapes.of(array)) <= most_guessed_elements;
        }))
      break;
  }
}

std::vector<Part> parts_of(Compilation &whole, const std::optional<ir::Sizes> &sizes) {
  const std::shared_ptr<const Signature> checked = sizes ? whole.signature(*sizes) : nullptr;
  const std::shared_ptr<const Staged> staged = whole.staged();
  if (!staged)
    return {
        {&whole, {}, sizes ? std::optional(ir::Shapes(whole.schedule()->program, *sizes)) : std::nullopt}};
  std::vector<Part> parts;
  for (const auto &[stage, compilation] : llvm::zip(staged->staging.stages, staged->stages))
    parts.push_back({compilation.get(), stage.when});
  if (!sizes)
    return parts;

  const ir::Shapes known(staged->staging.program, *sizes);
  // A program may have no sizes, and still have inputs.
  std::int64_t largest = 1;
  for (const Shape &shape : checked->inputs)
    for (const std::int64_t extent : shape)
      largest = std::max(largest, extent);
  for (const std::int64_t size : *sizes)
    largest = std::max(largest, size);
  for (const auto &[stage, part] : llvm::zip(staged->staging.stages, parts))
    size_stage(part, stage, known, largest);
  return parts;
}

Plan plan_part(const Part &part, const analysis::ShapeOf &shape_of, const DeviceProfile &device,
               const Resolve &resolve) {
  return plan_schedule(*part.compilation->schedule(), shape_of, device, part.compilation->options(), resolve)
      .plan;
}

/// Says when a part's kernel runs, and which of its figures are guesses.
void mark_kernel(KernelPlan &planned, const analysis::Kernel &kernel, const Part &part) {
  bool is_too_large = false;
  const auto mark_guess = [&](ir::Ref array, Accuracy &accuracy) {
    const bool is_shrunk = array && part.is_too_large(array);
    is_too_large |= is_shrunk;
    if (is_shrunk || (array && part.guessed.contains(array)))
      accuracy = Accuracy::Guess;
  };
  mark_guess(kernel.space.domain, planned.elements_accuracy);
  if (const auto *segments = analysis::runs_of<analysis::Segments>(kernel))
    mark_guess(segments->offsets, planned.elements_accuracy);
  for (const analysis::Argument &argument : kernel.arguments)
    mark_guess(argument.leaf.array, planned.bytes_accuracy);
  planned.per_round = part.when.per_round;
  planned.conditional = part.when.conditional;
  planned.when = part.when.words;
  if (std::max(planned.elements_accuracy, planned.bytes_accuracy) == Accuracy::Guess)
    planned.when += fmt::format("{}at a guessed size{}", planned.when.empty() ? "" : ", ",
                                is_too_large ? ", since its own is too large to run" : "");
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
    text += fmt::format("# {}: reads {}; computes {}; writes {}\n", kernel.name, arrays_with(Role::Read),
                        list(kernel.computed), arrays_with(Role::Write));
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
    Plan plan = plan_part(part, part.shape_of(), device, resolve);
    for (const auto &[planned, kernel] : llvm::zip(plan.kernels, part.compilation->schedule()->kernels)) {
      mark_kernel(planned, kernel, part);
      // A guessed layout takes other scratch, even where the same bytes move.
      whole.bytes_accuracy =
          std::max(whole.bytes_accuracy,
                   planned.elements_accuracy == Accuracy::Guess ? Accuracy::Guess : planned.bytes_accuracy);
      whole.kernels.push_back(std::move(planned));
    }
    whole.bytes_moved += plan.bytes_moved;
    if (part.when.per_round)
      whole.bytes_per_round += plan.bytes_moved;
    else if (part.when.conditional)
      whole.bytes_conditional += plan.bytes_moved;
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
    text += fmt::format("\n# stage {} of {}{}{}\n", i + 1, parts.size(),
                        parts[i].when.words.empty() ? "" : ", ", parts[i].when.words);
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
        sizes ? part.shape_of() : analysis::uniform_shapes(1 << 28, schedule.kernels);
    const Plan plan = plan_part(part, shape_of, device, resolve_offline(device));
    for (const auto &[kernel, planned] : llvm::zip(schedule.kernels, plan.kernels))
      module.source += (module.source.empty() ? "" : "\n") +
                       request_for(schedule, kernel, analysis::instantiate(kernel, shape_of, device).traits,
                                   planned.items_per_thread, device)
                           .source;
  }
  return stage == Stage::Cuda ? module.source : codegen::compile_module(module, stage == Stage::Cubin);
}

} // namespace gridfold::runtime
