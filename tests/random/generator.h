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
  /// Its place after an aligned address, in elements, in the runs that are not aligned.
  int offset;
};

struct RandomCase {
  std::string text;
  std::vector<RandomInput> inputs;
  /// How far each output may be from the interpreter's. It is 0 unless it is an approximate function's.
  std::vector<int> ulps;
  unsigned data_seed = 0;
  /// It picks three valid launches for each kernel. With 0, the first is the default policy's.
  unsigned launch_seed = 0;
  /// With 0, or if a length depends on the data, gridfold allocates the outputs.
  int output_offset = 0;
};

/// The first step sets the run up, and each other adds an operation. No input has over `most` elements.
RandomCase generate_case(Choices &choices, std::int64_t most);

Choices random_choices(std::uint64_t seed);

} // namespace gridfold::test
