#include "python/binding/parts.h"

#include <gridfold/ir/builder.h>

namespace gridfold::python {
namespace {

using Values = std::vector<Value>;

/// The builder calls it at once, so the GIL is still held.
template <class Result = Value> auto spread(const nb::callable &function) {
  return [&function](std::span<const Value> parameters) {
    const nb::object result = function(*nb::cast(Values(parameters.begin(), parameters.end())));
    std::optional<Result> value;
    if (!nb::try_cast(result, value) || !value)
      throw Error(ErrorKind::InvalidProgram,
                  fmt::format("function: must give {}, but gave {}",
                              std::is_same_v<Result, Value> ? "a Value" : "a list of Values",
                              nb::type_name(result.type()).c_str()));
    return *value;
  };
}

Commutes commutes_if(bool is_declared) { return is_declared ? Commutes::Yes : Commutes::Unknown; }

Value constant_of(Builder &builder, nb::handle number, nb::handle dtype) {
  const Primitive type = type_of(dtype).primitive();
  if (PyBool_Check(number.ptr()))
    return builder.cast(type, builder.boolean(number.is(Py_True)));
  if (std::int64_t value = 0; nb::try_cast(number, value, false))
    return builder.integer(type, value);
  if (std::uint64_t value = 0; nb::try_cast(number, value, false))
    return builder.unsigned_integer(type, value);
  if (double value = 0; nb::try_cast(number, value))
    return builder.real(type, value);
  throw Error(ErrorKind::InvalidProgram,
              fmt::format("constant: {} is not a number that fits a type", nb::repr(number).c_str()));
}

void bind_programs(nb::module_ &module) {
  record<Port>(module, "Port")
      .GRIDFOLD_FIELD(Port, name)
      .def_prop_ro("type", [](const Port &port) { return port.type.str(); })
      .GRIDFOLD_FIELD(Port, rank);
  nb::class_<Program>(module, "Program", "A verified program. `str` gives its text.")
      .def_prop_ro("inputs", &Program::inputs)
      .def_prop_ro("outputs", &Program::outputs)
      .def_prop_ro("sizes", &Program::sizes, "The names of the values that fix every extent.")
      .def("__str__", &Program::str);
  module.def(
      "parse", [](const std::string &text, const std::string &name) { return parse(text, name); }, "text"_a,
      "file_name"_a = "<text>", WithoutGil());
  module.def("parse_file", parse_file, "path"_a, WithoutGil());
  nb::class_<Value>(module, "Value", "A scalar or an array in a builder's program.")
      .def_prop_ro("type", [](const Value &value) { return value.type().str(); })
      .def_prop_ro("rank", &Value::rank)
      .def_prop_ro("identity", [](const Value &value) { return reinterpret_cast<std::uintptr_t>(value.identity()); })
      .def_prop_ro("constant", &Value::constant)
      .def_prop_ro("depends_on_data", &Value::depends_on_data)
      .def("__repr__",
           [](const Value &value) { return fmt::format("<Value {} of rank {}>", value.type().str(), value.rank()); });
}

void bind_folds_and_scans(nb::class_<Builder> &type) {
  type.def(
      "fold",
      [](Builder &b, const Value &array, const Value &seed, const nb::callable &f, int axis, bool commutes) {
        return b.fold(array, seed, spread(f), commutes_if(commutes), axis);
      },
      "array"_a, "seed"_a, "f"_a, "axis"_a = -1, "commutes"_a = false);
  type.def(
      "fold1",
      [](Builder &b, const Value &array, const nb::callable &f, int axis, bool commutes) {
        return b.fold1(array, spread(f), commutes_if(commutes), axis);
      },
      "array"_a, "f"_a, "axis"_a = -1, "commutes"_a = false);
  const auto seeded = [&](const char *name, auto scan) {
    type.def(
        name,
        [scan](Builder &b, const Value &array, const Value &seed, const nb::callable &f, int axis) {
          return (b.*scan)(array, seed, spread(f), axis);
        },
        "array"_a, "seed"_a, "f"_a, "axis"_a = -1);
  };
  seeded("scanl", &Builder::scanl);
  seeded("scanr", &Builder::scanr);
  seeded("prescanl", &Builder::prescanl);
  seeded("prescanr", &Builder::prescanr);
  seeded("postscanl", &Builder::postscanl);
  seeded("postscanr", &Builder::postscanr);
  seeded("scanl_total", &Builder::scanl_total);
  seeded("scanr_total", &Builder::scanr_total);
  for (const auto &row : {std::pair("scanl1", &Builder::scanl1), std::pair("scanr1", &Builder::scanr1)})
    type.def(
        row.first,
        [scan = row.second](Builder &b, const Value &array, const nb::callable &f, int axis) {
          return (b.*scan)(array, spread(f), axis);
        },
        "array"_a, "f"_a, "axis"_a = -1);
}

} // namespace

void bind_builder(nb::module_ &module) {
  bind_programs(module);
  nb::class_<Builder> type(module, "Builder",
                           "Builds a program, as `gf::Builder` does. A function takes a `Value` for each parameter.");
  type.def(nb::init<>())
      .def("size", &Builder::size, "name"_a)
      .def(
          "input",
          [](Builder &b, const std::string &name, nb::handle element, const Values &extents) {
            return b.input(name, type_of(element), extents);
          },
          "name"_a, "type"_a, "extents"_a = nb::tuple())
      .def("output", &Builder::output, "name"_a, "value"_a)
      .def("allow_fast_math", &Builder::allow_fast_math)
      .def("set_line", &Builder::set_line, "line"_a)
      .def("finish", &Builder::finish)
      .def("constant", constant_of, "value"_a, "type"_a)
      .def(
          "apply",
          [](Builder &b, std::string_view op, const Values &operands) { return b.apply(parse_op(op), operands); },
          "op"_a, "operands"_a)
      .def(
          "cast", [](Builder &b, nb::handle to, const Value &x) { return b.cast(type_of(to).primitive(), x); },
          "to"_a, "value"_a)
      .def(
          "bitcast",
          [](Builder &b, nb::handle to, const Value &x) { return b.bitcast(type_of(to).primitive(), x); }, "to"_a,
          "value"_a)
      .def("pack", &Builder::tuple, "fields"_a, "A tuple.")
      .def("field", &Builder::field, "value"_a, "index"_a)
      .def("index", &Builder::index, "array"_a, "indices"_a)
      .def("extent", &Builder::extent, "array"_a, "axis"_a)
      .def(
          "generate",
          [](Builder &b, const Values &extents, const nb::callable &f) { return b.generate(extents, spread(f)); },
          "extents"_a, "f"_a)
      .def(
          "map", [](Builder &b, const Values &arrays, const nb::callable &f) { return b.map(arrays, spread(f)); },
          "arrays"_a, "f"_a)
      .def(
          "loop",
          [](Builder &b, const Value &initial, const nb::callable &condition, const nb::callable &step) {
            return b.loop(initial, spread(condition), spread(step));
          },
          "initial"_a, "condition"_a, "step"_a)
      .def(
          "while_loop",
          [](Builder &b, const Values &initial, const nb::callable &condition, const nb::callable &step) {
            return b.while_loop(initial, spread(condition), spread<Values>(step));
          },
          "initial"_a, "condition"_a, "step"_a)
      .def("cond", &Builder::cond, "condition"_a, "taken"_a, "otherwise"_a)
      .def("foreign", &Builder::foreign, "name"_a, "operands"_a, "fallback"_a)
      .def(
          "call",
          [](Builder &b, std::string_view operation, const Values &operands,
             const std::vector<nb::callable> &functions) {
            std::vector<Function> spreads;
            spreads.reserve(functions.size());
            for (const nb::callable &f : functions)
              spreads.emplace_back(spread(f));
            return b.call(operation, operands, spreads);
          },
          "operation"_a, "operands"_a, "functions"_a = nb::tuple());
  bind_folds_and_scans(type);
}

} // namespace gridfold::python
