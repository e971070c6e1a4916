// Random well-typed programs that cannot fault, with the sizes, alignments and launches to run them at.
#pragma once

#include "tests/random/choices.h"

#include <gridfold/ir/type.h>

#include <string>

namespace gridfold::test {

struct RandomInput {
  std::string name;
  Type type;
  Shape shape;
  /// Its place after an aligned address, in elements.
  int offset;
};

/// How far an output may be from the interpreter's. With neither, it has the same bits.
struct Tolerance {
  int ulps = 0;
  /// Whether the next output is an `f64` bound for each element's error.
  bool next_is_bound = false;
};

struct RandomCase {
  std::string text;
  std::vector<RandomInput> inputs;
  /// One for each output.
  std::vector<Tolerance> tolerances;
  unsigned data_seed = 0;
  /// 0 for the default policy. Any other picks a valid launch for each kernel.
  unsigned launch_seed = 0;
  /// With 0, or if a length depends on the data, gridfold allocates the outputs.
  int output_offset = 0;
};

/// The first step sets the run up, and each other adds an operation. No input has over `most` elements.
RandomCase generate_case(Choices &choices, std::int64_t most);

Choices random_choices(std::uint64_t seed);

} // namespace gridfold::test
