#include "python/arrays/tensor.h"

#include <dlpack/dlpack.h>

#include <cstring>

namespace gridfold::python {
namespace {

using DlpackPair = std::pair<int, int>;

DlpackPair dlpack_device_of(const Tensor &tensor) {
  return tensor.lane ? DlpackPair(kDLCUDA, tensor.lane->ordinal) : DlpackPair(kDLCPU, 0);
}

/// It goes through the caller's current stream, where a graph may have been replayed.
Tensor on_host(const Tensor &tensor) {
  if (!tensor.lane)
    return {tensor.array, std::nullopt, tensor.is_borrowed, tensor.is_read_only};
  const Lane lane = tensor.lane->now();
  tensor.make_ready_on(lane);
  return {without_gil([&] { return tensor.array.to_host(lane.stream); })};
}

Tensor copy_of(const Tensor &tensor, int ordinal) {
  const Array source = on_host(tensor).array;
  if (ordinal != host) {
    const Lane lane(ordinal, {});
    return {without_gil([&] { return source.to_device(lane.stream); }), lane};
  }
  const Array rows = source.to_host();
  if (rows.data() != tensor.array.data())
    return {rows};
  const Array copy = Array::zeros(rows.type(), rows.shape());
  if (rows.size() > 0)
    std::memcpy(copy.data(), rows.data(), rows.size() * size_of(rows.type().primitive()));
  return {copy};
}

nb::object share(const Tensor &tensor, nb::handle stream, bool is_versioned) {
  if (tensor.is_read_only && !is_versioned)
    throw nb::buffer_error("__dlpack__: the array is read-only, which needs a max_version of at least (1, 0)");
  if (!tensor.lane)
    return make_capsule(tensor.array, nullptr, is_versioned);
  // -1 asks for no ordering.
  if (stream.equal(nb::int_(-1)))
    return make_capsule(tensor.array, &*tensor.lane, is_versioned);
  const int ordinal = tensor.lane->ordinal;
  const Lane consumer(ordinal, stream.is_none() ? NamedStream()
                                                : NamedStream::from(from_package(
                                                      "_frameworks", "stream_object")(stream, ordinal)));
  tensor.make_ready_on(consumer);
  return make_capsule(tensor.array, &consumer, is_versioned);
}

nb::object dlpack(const Tensor &tensor, nb::handle stream, std::optional<DlpackPair> max_version,
                  std::optional<DlpackPair> device, std::optional<bool> copy) {
  const bool is_versioned = max_version && max_version->first >= 1;
  const DlpackPair target = device.value_or(dlpack_device_of(tensor));
  if (target == dlpack_device_of(tensor) && copy != true)
    return share(tensor, stream, is_versioned);
  if (copy == false || (target.first != kDLCPU && target.first != kDLCUDA))
    throw nb::buffer_error("__dlpack__: the array is not on that device, and cannot be copied there");
  return share(copy_of(tensor, target.first == kDLCPU ? host : target.second), stream, is_versioned);
}

nb::tuple tuple_of(const Shape &numbers) { return nb::tuple(nb::cast(numbers)); }

nb::object dtype_of(const Tensor &tensor) {
  return from_package("_dtypes", "dtype_of")(tensor.array.type().str());
}

/// What NumPy's array interface and CUDA's have in common.
nb::dict interface_of(const Tensor &tensor) {
  Shape strides = tensor.array.strides();
  for (std::int64_t &stride : strides)
    stride *= static_cast<std::int64_t>(size_of(tensor.array.type().primitive()));
  const void *data = tensor.lane && tensor.array.size() == 0 ? nullptr : tensor.array.data();
  nb::dict interface;
  interface["version"] = 3;
  interface["shape"] = tuple_of(tensor.array.shape());
  interface["strides"] = tuple_of(strides);
  interface["typestr"] = dtype_of(tensor).attr("typestr");
  interface["data"] = nb::make_tuple(reinterpret_cast<std::uintptr_t>(data), tensor.is_read_only);
  return interface;
}

nb::dict cuda_interface(Tensor &tensor) {
  if (!tensor.lane)
    throw nb::attribute_error("an array on the host has no __cuda_array_interface__");
  const Lane lane = tensor.lane->now();
  tensor.make_ready_on(lane);
  tensor.interfaces[lane.name.handle] = make_capsule(tensor.array, &lane, true);
  nb::dict interface = interface_of(tensor);
  interface["stream"] = lane.name.number();
  return interface;
}

Tensor viewed_as(const Tensor &tensor, nb::handle dtype) {
  const Primitive type = type_of(dtype).primitive();
  if (size_of(type) != size_of(tensor.array.type().primitive()))
    refuse("view: {} and {} differ in width", tensor.array.type().str(), Type(type).str());
  return {leaf_of(tensor.array, 0, type, tensor.lane_or_null()), tensor.lane, true, tensor.is_read_only};
}

void wait_for_writers(const Tensor &tensor) {
  if (!tensor.lane)
    return;
  const Lane lane = tensor.lane->now();
  lane.wait_for(*tensor.lane);
  without_gil([&] { lane.stream.synchronize(); });
}

nb::object numpy_of(nb::handle self) { return from_package("_frameworks", "to_numpy")(self); }

/// These look at a copy on the host, as NumPy would.
void bind_conveniences(nb::class_<Tensor> &type) {
  const auto forward = [&](const char *name, const char *rest) {
    // nanobind copies the signature.
    const std::string signature = fmt::format("def {}(self{}", name, rest);
    type.def(
        name, [name](nb::handle self, const nb::args &others) { return numpy_of(self).attr(name)(*others); },
        nb::sig(signature.c_str()));
  };
  forward("item", ") -> bool | int | float");
  forward("tolist", ") -> typing.Any");
  forward("__bool__", ") -> bool");
  forward("__int__", ") -> int");
  forward("__index__", ") -> int");
  forward("__float__", ") -> float");
  forward("__str__", ") -> str");
  forward("__format__", ", format_spec: str, /) -> str");
  forward("__iter__", ") -> typing.Iterator[typing.Any]");
  for (const char *name : {"__getitem__", "__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"})
    forward(name, ", other: typing.Any, /) -> typing.Any");
  type.def("__len__", [](const Tensor &tensor) {
    if (tensor.array.shape().empty())
      throw nb::type_error("an array of rank 0 has no len()");
    return tensor.array.shape()[0];
  });
  type.def("__repr__",
           [](nb::handle self) { return nb::str(from_package("_frameworks", "describe_array")(self)); });
}

} // namespace

void Tensor::make_ready_on(const Lane &user) const {
  if (!is_borrowed || !lane)
    return;
  user.wait_for(*lane);
  user.wait_for(lane->now());
}

void bind_tensors(nb::module_ &module) {
  nb::class_<Tensor> type(module, "Array", nb::is_weak_referenceable(),
                          "A result, on the host or a GPU. Any framework's `from_dlpack` takes it with no copy.");
  type.def_prop_ro(
          "shape", [](const Tensor &tensor) { return tuple_of(tensor.array.shape()); },
          nb::sig("def shape(self) -> tuple[int, ...]"))
      .def_prop_ro("ndim", [](const Tensor &tensor) { return tensor.array.shape().size(); })
      .def_prop_ro("size", [](const Tensor &tensor) { return tensor.array.size(); })
      .def_prop_ro("dtype", dtype_of, nb::sig("def dtype(self) -> gridfold._dtypes.DType"))
      .def_prop_ro("device",
                   [](const Tensor &tensor) {
                     return tensor.lane ? fmt::format("cuda:{}", tensor.lane->ordinal) : "cpu";
                   })
      .def(
          "to_device",
          [](nb::pointer_and_handle<Tensor> self, nb::handle device) {
            const int ordinal = nb::cast<int>(from_package("_frameworks", "ordinal_of")(device));
            const Tensor &tensor = *self.p;
            return ordinal == (tensor.lane ? tensor.lane->ordinal : host) ? nb::borrow(self.h)
                                                                          : nb::cast(copy_of(tensor, ordinal));
          },
          "device"_a, nb::sig("def to_device(self, device: object) -> Array"),
          "This array if it is on that device, such as 'cpu' or 'cuda:1', and otherwise a copy.")
      .def("view", viewed_as, "dtype"_a, "The same memory, as another type of the same width.")
      .def("wait", wait_for_writers, "Waits for the work that writes it.")
      .def("_on_host", on_host)
      .def("_interface", interface_of)
      .def(
          "__array__",
          [](nb::handle self, nb::handle dtype, nb::handle copy) {
            return from_package("_frameworks", "to_numpy")(self, dtype, copy);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none(),
          nb::sig("def __array__(self, dtype: typing.Any = None, copy: bool | None = None) -> typing.Any"))
      .def_prop_ro("__cuda_array_interface__", cuda_interface,
                   nb::sig("def __cuda_array_interface__(self) -> dict[str, typing.Any]"))
      .def("__dlpack__", dlpack, nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
           "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", dlpack_device_of);
  bind_conveniences(type);
}

} // namespace gridfold::python
