// The parts of the extension that mirror the library's headers.
#pragma once

#include "python/arrays/interpreter.h"

#include <gridfold/analysis/policy.h>

namespace gridfold::python {

/// From a spelling such as "fixed:block=256", a built-in policy, or a Python function.
Policy policy_of(nb::handle policy);
std::map<std::string, Policy> policies_of(const nb::dict &policies);

/// An attribute, converted as Python's `str` or `dict` would. Made straight from an attribute, those types
/// take it as it is, whatever it is.
template <class Type> Type attribute_as(nb::handle from, const char *name) {
  const nb::object value = from.attr(name);
  return nb::cast<Type>(
      nb::module_::import_("builtins").attr(std::is_same_v<Type, nb::str> ? "str" : "dict")(value));
}

/// Gives a class a `repr` that lists its fields, and `==`.
template <class Struct> nb::class_<Struct> record(nb::handle scope, const char *name) {
  nb::class_<Struct> type(scope, name);
  type.def("__repr__",
           [](nb::handle self) { return nb::str(from_package("_tables", "describe_record")(self)); });
  if constexpr (std::equality_comparable<Struct>)
    type.def(
        "__eq__",
        [](const Struct &self, nb::handle other) {
          return nb::isinstance<Struct>(other) && self == nb::cast<const Struct &>(other);
        },
        nb::arg().none());
  return type;
}

/// A field, under its own name. Its value is a copy, which stays good whatever becomes of its struct.
#define GRIDFOLD_FIELD(Struct, name) def_prop_ro(#name, [](const Struct &self) { return self.name; })

void bind_occupancy(nb::module_ &module);
void bind_policies(nb::module_ &module);
void bind_builder(nb::module_ &module);
void bind_plans(nb::module_ &module);
void bind_executables(nb::module_ &module);
void bind_sweeps(nb::module_ &module);

} // namespace gridfold::python
