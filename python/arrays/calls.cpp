#include "python/arrays/calls.h"

#include <gridfold/runtime/executable.h>

#include <mutex>

namespace gridfold::python {
namespace {

/// What serves the calls that have one key.
struct Variant {
  Variant(Executable program, int gpu, nb::tuple closure, nb::object shaper)
      : executable(std::move(program)), inputs(executable.program().inputs()),
        outputs(executable.program().outputs()), ordinal(gpu), captured(std::move(closure)),
        rebuild(std::move(shaper)) {}

  Executable executable;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  int ordinal;
  /// The arrays that a traced function closes over, which follow its arguments.
  nb::tuple captured;
  /// From a list of the outputs' leaves to what the call returns. It is None for a lone array.
  nb::object rebuild;
};

/// What it takes to give a run's outputs to its caller.
struct Delivery {
  nb::object rebuild;
  std::optional<Lane> lane;
  /// The caller's own outputs, if any.
  std::vector<std::pair<nb::object, Shape>> given = {};

  nb::object leaf(const Array &output, std::size_t index, std::size_t place) const {
    // A counted length may have turned out shorter than the caller's array.
    if (place < given.size() && given[place].second == output.shape())
      return given[place].first;
    // A run that was streamed leaves its outputs on the host.
    const std::optional<Lane> own = output.device() ? lane : std::nullopt;
    if (!output.type().is_tuple() && given.empty())
      return nb::cast(Tensor{output, own});
    return nb::cast(
        Tensor{leaf_of(output, index, output.type().leaves()[index], own ? &*own : nullptr), own, true});
  }

  nb::object operator()(const std::vector<Array> &outputs) const {
    if (rebuild.is_none())
      return leaf(outputs[0], 0, 0);
    nb::list leaves;
    for (const Array &output : outputs)
      for (std::size_t index = 0; index < output.type().leaves().size(); ++index)
        leaves.append(leaf(output, index, leaves.size()));
    return rebuild(leaves);
  }
};

/// A call that has been launched, and not looked at.
class Run {
public:
  Run(Execution execution, Delivery delivery)
      : execution_(std::move(execution)), delivery_(std::move(delivery)) {}

  void wait() {
    const nb::gil_scoped_release released;
    const std::scoped_lock lock(*mutex_);
    execution_.wait();
  }

  nb::object outputs() {
    return delivery_(without_gil([this] {
      const std::scoped_lock lock(*mutex_);
      return execution_.outputs();
    }));
  }

private:
  Execution execution_;
  Delivery delivery_;
  std::unique_ptr<std::mutex> mutex_ = std::make_unique<std::mutex>();
};

/// For each leaf: its object, an `Array` of it, and whether it is weak.
nb::list described(const Operands &operands) {
  nb::list leaves;
  for (const Operands::Leaf &leaf : operands.leaves()) {
    const Imported &imported = *leaf.imported;
    const std::optional<Lane> lane = imported.ordinal == host ? std::nullopt : operands.lane();
    leaves.append(nb::make_tuple(
        leaf.object,
        leaf.tensor ? leaf.object : nb::cast(Tensor{imported.array, lane, true, imported.is_read_only}),
        leaf.is_weak));
  }
  return leaves;
}

Operands kept_operands(nb::handle tree) {
  Operands operands;
  operands.add(tree);
  operands.settle(nb::none(), host, Manner::Start);
  return operands;
}

nb::object launch(const Variant &variant, const Operands &operands, bool only_starts) {
  std::vector<Array> inputs = operands.arrays(false, variant.inputs);
  const std::vector<Array> outputs = operands.arrays(true, variant.outputs);
  const std::optional<Lane> &lane = operands.lane();
  Delivery delivery{variant.rebuild, variant.ordinal == host ? std::nullopt : lane};
  for (const Operands::Leaf &leaf : operands.leaves())
    if (leaf.is_output)
      delivery.given.emplace_back(leaf.object, leaf.imported->array.shape());

  const auto run = [&] {
    if (variant.ordinal != host)
      return variant.executable.run(inputs, outputs, lane->stream);
    for (Array &input : inputs)
      if (lane && input.device())
        input = input.to_host(lane->stream);
    return variant.executable.run(inputs, outputs);
  };
  if (only_starts) {
    Run started(without_gil(run), std::move(delivery));
    operands.finish();
    return nb::cast(std::move(started));
  }
  const std::vector<Array> results = without_gil([&] { return std::vector(run().outputs()); });
  operands.finish();
  return delivery(results);
}

/// `variants` is the function's cache, which its `_specialise` fills. `ordinal` is a GPU that it asks for.
nb::object call(nb::handle function, nb::handle variants, nb::handle arguments, nb::handle out,
                nb::handle stream, int ordinal, Manner manner) {
  const auto gather = [&](nb::handle captured) {
    Operands operands;
    operands.add(arguments);
    if (captured)
      operands.add(captured);
    if (!out.is_none())
      operands.add(out, true);
    return operands;
  };
  Operands operands = gather({});
  if (operands.is_traced())
    return function.attr("_inline")(arguments, out);
  operands.settle(stream, ordinal, manner);

  const nb::object key = operands.key();
  nb::object found = nb::borrow(PyDict_GetItemWithError(variants.ptr(), key.ptr()));
  if (PyErr_Occurred())
    throw nb::python_error();
  if (!found)
    found = function.attr("_specialise")(key, arguments, out, described(operands),
                                         operands.lane() ? operands.lane()->ordinal : host);
  const auto &variant = nb::cast<const Variant &>(found);
  if (!variant.captured.empty()) {
    operands = gather(variant.captured);
    operands.settle(stream, variant.ordinal, manner);
  }
  return launch(variant, operands, manner == Manner::Start);
}

} // namespace

std::vector<Array> arrays_for(const std::vector<Port> &ports, nb::handle arguments) {
  const Operands operands = kept_operands(arguments);
  // Those who take these work on streams of their own.
  if (operands.lane())
    without_gil([&] { operands.lane()->stream.synchronize(); });
  return operands.arrays(false, ports);
}

void bind_calls(nb::module_ &module) {
  nb::enum_<Manner>(module, "Manner")
      .value("CALL", Manner::Call)
      .value("START", Manner::Start)
      .value("OPERATOR", Manner::Operator);
  nb::class_<Variant>(module, "Variant")
      .def(nb::init<Executable, int, nb::tuple, nb::object>(), "executable"_a, "ordinal"_a, "captured"_a,
           "rebuild"_a.none(),
           nb::sig("def __init__(self, executable: Executable, ordinal: int, captured: tuple[object, ...], "
                   "rebuild: object) -> None"));
  nb::class_<Run>(module, "Run", "A call that has been launched. It holds its arrays and its temporaries.")
      .def("wait", &Run::wait, "Waits for its stream, and raises a fault from the launch or from any replay.")
      .def("outputs", &Run::outputs, nb::sig("def outputs(self) -> typing.Any"),
           "What the call would have returned.");
  module.def("call", call, "function"_a, "variants"_a, "arguments"_a, "out"_a.none(), "stream"_a.none(),
             "ordinal"_a, "manner"_a);
  module.def(
      "leaves_of", [](nb::handle tree) { return described(kept_operands(tree)); }, "tree"_a.none(),
      nb::sig("def leaves_of(tree: object) -> list[tuple[object, Array, bool]]"));
}

} // namespace gridfold::python
