// Kernels that gridfold did not generate.
#pragma once

#include "codegen/cuda/cubin.h"

namespace gridfold::codegen {

struct ForeignKernel {
  std::string cubin;
  CubinKernel kernel;
};

/// As in "ns::scale<float>": with no result type and no parameters.
std::string plain_name(const std::string &symbol);

/// The kernel called `name` in a cubin, PTX or CUDA source file, as machine code for an architecture. An
/// empty name stands for the file's only kernel. `options` are NVRTC's.
ForeignKernel build_foreign(const std::string &path, const std::string &name,
                            const std::vector<std::string> &options, int architecture);

} // namespace gridfold::codegen
