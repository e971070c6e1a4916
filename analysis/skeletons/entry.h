// A skeleton's own file includes this, and ends by instantiating `description`. So the catalogue needs only
// its name.
#pragma once

#include "analysis/skeletons/description.h"

namespace gridfold::analysis {

template <class Derived> const Description &description() {
  static const auto *const object = new Derived();
  return *object;
}

} // namespace gridfold::analysis
