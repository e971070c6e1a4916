#include "ir/shapes.h"

#include "ir/walk.h"
#include "support/error.h"
#include "support/text.h"

#include <llvm/ADT/DenseSet.h>

namespace gridfold::ir {
namespace {

void require_same(Ref array, llvm::ArrayRef<Ref> operands, llvm::function_ref<Shape(Ref)> shape_of) {
  const Shape first = shape_of(operands[0]);
  for (Ref operand : operands.drop_front())
    if (const Shape other = shape_of(operand); other != first)
      fail(ErrorKind::InvalidShape, "{}: the arrays have different shapes, {} and {}", fault_place(array, nullptr),
           spell_shape(first), spell_shape(other));
}

void check_offsets(Ref array, const Shape &elements, std::int64_t offsets) {
  if (offsets == 0 || (offsets == 1 && elements.back() > 0))
    fail(ErrorKind::InvalidShape, "{}: {} cannot run from 0 to {}; m segments take m + 1 offsets",
         fault_place(array, nullptr), count_of(offsets, "offset"), elements.back());
}

std::vector<Ref> surely_computed(const Program &program) {
  return postorder(roots_of(program), surely_read_by);
}

} // namespace

bool is_fixed(Ref extent) { return llvm::all_of(indexed_arrays(extent), is_integer_input); }

std::optional<CountedExtent> as_counted(Ref extent) {
  std::int64_t extra = 0;
  for (const auto *sum = extent->as<Apply>(); sum; sum = extent->as<Apply>()) {
    const auto *constant = sum->op == Op::Add ? sum->operands[1]->as<Constant>() : nullptr;
    if (!constant || constant->bits > static_cast<Bits>(max_elements - extra))
      return std::nullopt;
    extra += static_cast<std::int64_t>(constant->bits);
    extent = sum->operands[0];
  }
  const auto *index = extent->as<Index>();
  return index && index->array->as<Count>() ? std::optional(CountedExtent{index->array, extra})
                                            : std::nullopt;
}

void check_shapes(Ref array, llvm::function_ref<Shape(Ref)> shape_of) {
  const Operation operation = operation_of(array);
  if (operation.offsets)
    check_offsets(array, shape_of(operation.arrays[0]), shape_of(operation.offsets)[0]);
  const Shape shape = shape_of(array);
  const std::int64_t count = element_count(shape, operation_name(array));
  if (array->as<Map>() || array->as<Filter>() || array->as<Sort>())
    require_same(array, operation.arrays, shape_of);
  if (const auto *permute = array->as<Permute>())
    require_same(array, {permute->indices, permute->values}, shape_of);
  if (const auto *reshape = array->as<Reshape>(); reshape && element_count(shape_of(reshape->array)) != count)
    fail(ErrorKind::InvalidShape, "{}: {} and {} hold different numbers of elements", fault_place(array, nullptr),
         spell_shape(shape_of(reshape->array)), spell_shape(shape));
  if (const auto *fold = array->as<Fold>();
      fold && !fold->seed && shape_of(fold->array).back() == 0 && count > 0)
    fail(ErrorKind::InvalidShape, "{}: there is nothing to fold in shape {}; use fold, which has a seed",
         fault_place(array, nullptr), spell_shape(shape_of(fold->array)));
}

Shapes::Shapes(const Program &program, const Sizes &sizes) {
  if (sizes.size() != program.sizes.size())
    fail(ErrorKind::InvalidArgument, "sizes: the program has {} ({}), but got {}",
         count_of(program.sizes.size(), "size"), join(program.sizes, size_name), sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Primitive type = program.sizes[i]->type.primitive();
    const Bits bits = wrap(type, static_cast<Bits>(sizes[i]));
    if (as_int64(type, bits) != sizes[i])
      fail(ErrorKind::InvalidArgument, "sizes: {} is {}, which cannot hold {}", size_name(program.sizes[i]),
           name_of(type), sizes[i]);
    environment_.sizes[program.sizes[i]] = bits;
    extents_[program.sizes[i]] = sizes[i];
  }
  for (const auto &[size, value] : program.derived_sizes) {
    Bits bits = 0;
    Evaluator(value, {}, environment_)({}, bits);
    environment_.sizes[size] = bits;
    extents_[size] = static_cast<std::int64_t>(bits);
  }
  // A loop in an extent that only a cond's side or a while's step needs might never end.
  llvm::DenseSet<Ref> sure;
  for (Ref array : surely_computed(program))
    sure.insert(array->shape.begin(), array->shape.end());
  for (Ref array : arrays_of(program)) {
    for (Ref extent : array->shape) {
      if (extents_.count(extent) != 0)
        continue;
      std::int64_t value = unknown_extent;
      if (const std::optional<CountedExtent> counted = as_counted(extent)) {
        const std::int64_t capacity = of(counted->count->as<Count>()->flags)[0];
        value = capacity == unknown_extent ? capacity : capacity + counted->extra;
      } else if (Bits bits = 0; is_fixed(extent) && (!extent->has_loop || sure.contains(extent))) {
        if (Evaluator evaluator(extent, {}, environment_); evaluator({}, bits) != Fault::None)
          faults_[extent] = evaluator.failure();
        else
          value = static_cast<std::int64_t>(bits);
      }
      extents_[extent] = value;
    }
  }
}

void Shapes::check(const Program &program) const {
  llvm::DenseMap<Ref, bool> fixed;
  const auto has_fixed_shape = [&](Ref array) {
    return !array || llvm::all_of(array->shape, [&](Ref extent) {
      const auto found = fixed.find(extent);
      return (found != fixed.end() ? found : fixed.try_emplace(extent, is_fixed(extent)).first)->second;
    });
  };
  for (Ref array : surely_computed(program)) {
    for (Ref extent : array->shape)
      if (const auto found = faults_.find(extent); found != faults_.end())
        fail(ErrorKind::Fault, "{} in an extent", fault_message(array, found->second));
    const Operation operation = operation_of(array);
    if (has_fixed_shape(array) && has_fixed_shape(operation.offsets) &&
        llvm::all_of(operation.arrays, has_fixed_shape))
      check_shapes(array, [&](Ref each) { return of(each); });
    else if (const auto *filter = array->as<Filter>();
             filter && llvm::all_of(operation.arrays, has_fixed_shape))
      require_same(array, operation.arrays, [&](Ref each) { return of(each); });
  }
}

std::int64_t Shapes::of_extent(Ref extent) const {
  const auto found = extents_.find(extent);
  return found == extents_.end() ? unknown_extent : found->second;
}

Shape Shapes::of(Ref array) const {
  Shape shape;
  for (Ref extent : array->shape)
    shape.push_back(of_extent(extent));
  return shape;
}

} // namespace gridfold::ir
