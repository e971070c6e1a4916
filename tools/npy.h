#pragma once

#include "tools/files.h"
#include "tools/npy_header.h"

#include <gridfold/runtime/array.h>

namespace gridfold::tool {

/// A host array from the bytes of a .npy file, in either byte order and either element order.
Array read_npy(std::string_view file);

/// The same from what follows its header.
Array decode_npy(const NpyHeader &header, std::string_view data);

/// Throws unless that many bytes follow the header. So a damaged shape cannot ask for more memory than the
/// file has.
void check_npy_length(const NpyHeader &header, std::size_t found);

/// Gives the records of some elements to `write`, in order.
void encode_npy(const Array &host, std::size_t first, std::size_t count,
                const std::function<void(std::string_view)> &write);

/// A tuple becomes a structured type with fields f0, f1 and so on.
void write_npy(const Array &host, OutputFile &file);

} // namespace gridfold::tool
