#pragma once

#include "capi/handles.h"

namespace gridfold::capi {

/// What a `gf_value_view` points into.
class ValueView {
public:
  /// `number` gives an extent its `gf_value`.
  ValueView(Builder &builder, const Value &value, const std::function<gf_value(const Value &)> &number);

  gf_value_view view() const;

private:
  std::string type_;
  std::size_t field_count_;
  std::vector<gf_primitive> leaves_;
  std::vector<gf_value> extents_;
  Shape shape_;
};

} // namespace gridfold::capi
