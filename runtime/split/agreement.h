// The start of a split run: the ranks show that they have one program, and inputs that fit together.
#pragma once

#include "runtime/split/compiled_split.h"
#include "runtime/split/share.h"

namespace gridfold::runtime::split {

struct AgreedInputs {
  /// Each array is row-major, and each whole input is an array.
  std::vector<Source> sources = {};
  /// With all the ranks' parts together.
  std::vector<Shape> shapes = {};
  /// How the inputs share each axis, by the constant that it has more than the size.
  std::map<std::int64_t, Bounds> bounds = {};
  ir::Sizes sizes = {};
};

AgreedInputs agree_on_inputs(const Executable &executable, const CompiledSplit &compiled, Team &team,
                             const std::vector<Source> &inputs, const std::vector<Sink> &sinks);

/// Checks the inputs against the program, by their types and by these shapes. It reads only scalars.
ir::Sizes sizes_of(const Executable &executable, const std::vector<Source> &inputs,
                   const std::vector<Shape> &shapes);

} // namespace gridfold::runtime::split
