#include <gridfold/ir/type.h>

#include "ir/primitive.h"
#include "support/error.h"
#include "support/text.h"

#include <algorithm>

namespace gridfold {

namespace {
constexpr std::size_t max_leaves = 4096;
// Code may recurse on a type, because its depth is bounded.
constexpr int max_depth = 32;
} // namespace

struct Type::Tuple {
  std::vector<Type> fields;
  std::vector<Primitive> leaves;
  std::string spelling;
  int depth = 1;
};

Type Type::tuple(std::vector<Type> fields) {
  if (fields.size() < 2)
    fail(ErrorKind::InvalidProgram, "tuple: needs at least 2 fields, but got {}", fields.size());
  auto tuple = std::make_shared<Tuple>();
  for (const Type &field : fields) {
    const auto leaves = field.leaves();
    tuple->leaves.insert(tuple->leaves.end(), leaves.begin(), leaves.end());
    if (tuple->leaves.size() > max_leaves)
      fail(ErrorKind::InvalidProgram, "tuple: holds more than {} primitive values", max_leaves);
    if (field.is_tuple())
      tuple->depth = std::max(tuple->depth, field.tuple_->depth + 1);
  }
  if (tuple->depth > max_depth)
    fail(ErrorKind::InvalidProgram, "tuple: nests more than {} deep", max_depth);
  tuple->spelling = fmt::format("({})", join(fields, [](const Type &field) { return field.str(); }));
  tuple->fields = std::move(fields);
  Type type(Primitive::Bool);
  type.tuple_ = std::move(tuple);
  return type;
}

Primitive Type::primitive() const {
  if (tuple_)
    fail(ErrorKind::InvalidArgument, "primitive: {} is a tuple", str());
  return primitive_;
}

std::span<const Type> Type::fields() const {
  return tuple_ ? std::span<const Type>(tuple_->fields) : std::span<const Type>();
}

std::span<const Primitive> Type::leaves() const {
  if (tuple_)
    return tuple_->leaves;
  size_of(primitive_); // Throws for a value outside the enumeration.
  // A primitive's leaf lives in a table, so that the span outlives a temporary type.
  return {&ir::all_primitives[static_cast<std::size_t>(primitive_)], 1};
}

std::string Type::str() const { return tuple_ ? tuple_->spelling : std::string(ir::name_of(primitive_)); }

bool Type::operator==(const Type &other) const {
  if (tuple_ && other.tuple_)
    return tuple_ == other.tuple_ || tuple_->spelling == other.tuple_->spelling;
  return !tuple_ && !other.tuple_ && primitive_ == other.primitive_;
}

} // namespace gridfold
