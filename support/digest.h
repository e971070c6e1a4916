#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <string>
#include <string_view>

namespace gridfold {

/// The SHA-256 of the parts and their lengths, as 64 hex digits.
std::string digest(llvm::ArrayRef<std::string_view> parts);

} // namespace gridfold
