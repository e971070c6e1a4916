#include "runtime/parts.h"

#include "analysis/fusion/shape_of.h"
#include "ir/walk.h"

#include <fmt/core.h>

namespace gridfold::runtime {
namespace {

/// A guess that makes an array larger than any device's memory is no use.
constexpr double most_guessed_elements = 0x1p36;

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
  ir::Sizes values;
  std::vector<std::size_t> open;
  for (ir::Ref size : stage.sizes) {
    values.push_back(known.of_extent(size));
    if (size->type != Primitive::I64 || (values.back() != ir::unknown_extent && ir::is_fixed(size)))
      continue;
    open.push_back(values.size() - 1);
    if (values.back() == ir::unknown_extent)
      values.back() = largest;
  }
  for (std::int64_t cap = ir::max_elements; cap > 0; cap /= 2) {
    const ir::Sizes tried = values;
    for (const std::size_t i : open)
      values[i] = std::min(values[i], cap);
    if (part.shapes && values == tried)
      continue;
    const ir::Program &program = part.schedule->program;
    llvm::DenseSet<ir::Ref> guesses;
    for (const std::size_t i : open)
      guesses.insert(program.sizes[i]);
    part.guessed = arrays_sized_by(program, guesses);
    const ir::Shapes &shapes = part.shapes.emplace(program, values);
    if (llvm::all_of(part.guessed, [&](ir::Ref array) {
          return analysis::span_of(shapes.of(array)) <= most_guessed_elements;
        }))
      break;
  }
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

} // namespace

bool Part::is_too_large(ir::Ref array) const {
  return analysis::span_of(analysis::shapes_from(shapes.value())(array)) >
         static_cast<double>(ir::max_elements);
}

analysis::ShapeOf Part::shape_of() const {
  return [this](ir::Ref array) {
    Shape shape = analysis::shapes_from(shapes.value())(array);
    if (is_too_large(array))
      while (analysis::span_of(shape) > most_guessed_elements)
        *std::ranges::max_element(shape) /= 2;
    return shape;
  };
}

std::vector<Part> parts_of(Lowering &whole, const std::optional<ir::Sizes> &sizes) {
  const std::shared_ptr<const Signature> checked = sizes ? whole.signature(*sizes) : nullptr;
  const std::shared_ptr<const Staged> staged = whole.staged();
  if (!staged && !sizes)
    return {{&whole, whole.schedule()}};
  if (!staged) {
    const std::shared_ptr<const analysis::Schedule> schedule = whole.schedule();
    return {{&whole, schedule, {}, ir::Shapes(schedule->program, *sizes)}};
  }
  std::vector<Part> parts;
  for (const auto &[stage, lowering] : llvm::zip(staged->staging.stages, staged->stages))
    parts.push_back({lowering.get(), lowering->schedule(), stage.when});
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

Plan join_plans(Plan whole, const std::vector<Part> &parts,
                llvm::function_ref<Plan(const Part &)> plan_part) {
  for (const Part &part : parts) {
    Plan plan = plan_part(part);
    for (const auto &[planned, kernel] : llvm::zip(plan.kernels, part.schedule->kernels)) {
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

} // namespace gridfold::runtime
