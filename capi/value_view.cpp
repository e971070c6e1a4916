#include "capi/value_view.h"

#include "ir/shapes.h"

namespace gridfold::capi {
namespace {

static_assert(GF_BOOL == static_cast<int>(Primitive::Bool) && GF_I64 == static_cast<int>(Primitive::I64) &&
              GF_U64 == static_cast<int>(Primitive::U64) && GF_F64 == static_cast<int>(Primitive::F64));

} // namespace

ValueView::ValueView(Builder &builder, const Value &value,
                     const std::function<gf_value(const Value &)> &number)
    : type_(value.type().str()), field_count_(value.type().fields().size()) {
  for (const Primitive leaf : value.type().leaves())
    leaves_.push_back(static_cast<gf_primitive>(leaf));
  for (int axis = 0; axis < value.rank(); ++axis) {
    const Value extent = builder.extent(value, axis);
    extents_.push_back(number(extent));
    shape_.push_back(std::max(extent.constant().value_or(ir::unknown_extent), ir::unknown_extent));
  }
}

gf_value_view ValueView::view() const {
  return {type_.c_str(),   leaves_.data(),  leaves_.size(), field_count_,
          extents_.size(), extents_.data(), shape_.data()};
}

} // namespace gridfold::capi
