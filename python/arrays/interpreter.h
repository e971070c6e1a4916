// What all of the extension shares: nanobind, and the way to the package's own modules.
#pragma once

#include <gridfold/ir/parse.h>
#include <gridfold/support/error.h>

#include <fmt/format.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace gridfold::python {

namespace nb = nanobind;
using namespace nb::literals;

/// For a function that may compile or wait. A policy takes the GIL while the library holds a lock, so no
/// call that plans may keep it.
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

template <class Work> auto without_gil(const Work &work) {
  const nb::gil_scoped_release released;
  return work();
}

inline nb::object from_package(const char *module, const char *name) {
  return nb::module_::import_(fmt::format("gridfold.{}", module).c_str()).attr(name);
}

/// From a dtype of any framework, or a type as text spells it.
inline Type type_of(nb::handle type) {
  return parse_type(nb::cast<std::string>(from_package("_dtypes", "spelling_of")(type)));
}

template <class... Args> [[noreturn]] void refuse(fmt::format_string<Args...> format, Args &&...args) {
  throw Error(ErrorKind::InvalidArgument, fmt::format(format, std::forward<Args>(args)...));
}

} // namespace gridfold::python
