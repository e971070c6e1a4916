#include "capi/value_view.h"

#include "ir/operations/builder_state.h"
#include "ir/shapes.h"

namespace gridfold::capi {
namespace {

static_assert(GF_BOOL == static_cast<int>(Primitive::Bool) && GF_I64 == static_cast<int>(Primitive::I64) &&
              GF_U64 == static_cast<int>(Primitive::U64) && GF_F64 == static_cast<int>(Primitive::F64));

/// The value of arithmetic on constants. A loop is left for the run, since it might never end.
std::int64_t constant_extent(ir::Ref extent) {
  const bool is_constant = llvm::all_of(ir::scalar_nodes(extent), [](ir::Ref node) {
    return node->as<ir::Constant>() || node->as<ir::Apply>() || node->as<ir::Cast>() ||
           node->as<ir::Tuple>() || node->as<ir::Field>();
  });
  const ir::Environment nothing;
  ir::Bits bits = 0;
  if (!is_constant || ir::Evaluator(extent, {}, nothing)({}, bits) != ir::Fault::None)
    return ir::unknown_extent;
  return std::max(static_cast<std::int64_t>(bits), ir::unknown_extent);
}

} // namespace

ValueView::ValueView(Builder &builder, const Value &value,
                     const std::function<gf_value(const Value &)> &number)
    : type_(value.type().str()), field_count_(value.type().fields().size()) {
  for (const Primitive leaf : value.type().leaves())
    leaves_.push_back(static_cast<gf_primitive>(leaf));
  for (int axis = 0; axis < value.rank(); ++axis) {
    const Value extent = builder.extent(value, axis);
    extents_.push_back(number(extent));
    shape_.push_back(constant_extent(detail::BuilderState::identity(extent)));
  }
}

gf_value_view ValueView::view() const {
  return {type_.c_str(),   leaves_.data(),  leaves_.size(), field_count_,
          extents_.size(), extents_.data(), shape_.data()};
}

} // namespace gridfold::capi
