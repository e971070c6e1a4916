#pragma once

#include <gridfold/support/error.h>

#include <fmt/core.h>

#include <utility>

namespace gridfold {

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> format, Args &&...args) {
  throw Error(kind, fmt::format(format, std::forward<Args>(args)...));
}

/// Reports a broken invariant: something that no program or input should be able to cause.
[[noreturn]] void internal_error(const std::string &what);

} // namespace gridfold
