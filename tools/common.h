// What the command's files share. They use only the library's public headers.
#pragma once

#include <gridfold/ir/type.h>
#include <gridfold/support/error.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gridfold::tool {

/// Bad input: exit status 1.
template <class... Args> [[noreturn]] void refuse(fmt::format_string<Args...> format, Args &&...args) {
  throw Error(ErrorKind::InvalidArgument, fmt::format(format, std::forward<Args>(args)...));
}

/// Bad usage: exit status 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// As in "f32[3, 4]", or "f32" at rank 0.
inline std::string describe(const Type &type, const Shape &shape) {
  return shape.empty() ? type.str() : fmt::format("{}[{}]", type.str(), fmt::join(shape, ", "));
}

} // namespace gridfold::tool
