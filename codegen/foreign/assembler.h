#pragma once

#include <string>

namespace gridfold::codegen {

/// Makes a cubin from PTX with no driver, by running the toolkit's ptxas. nvJitLink would need no process,
/// but it compiles for linking, which can take more registers than the driver does for the same PTX.
std::string assemble_ptx(const std::string &ptx, const std::string &file_name, int architecture);

} // namespace gridfold::codegen
