#pragma once

#include <utility>

namespace gridfold::detail {

/// The library's way into its public handles, each of which wraps one `impl_`.
struct Access {
  template <class Handle> static const auto &impl(const Handle &handle) { return handle.impl_; }
  template <class Handle, class Impl> static Handle wrap(Impl impl) { return Handle(std::move(impl)); }
};

} // namespace gridfold::detail
