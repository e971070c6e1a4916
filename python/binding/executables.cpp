#include "python/arrays/calls.h"
#include "python/binding/parts.h"
#include "tools/page.h"

#include <gridfold/runtime/timeline.h>

#include <algorithm>

namespace gridfold::python {
namespace {

using Sizes = std::vector<std::int64_t>;

Backend backend_named(std::string_view name) {
  for (const Backend backend : backends())
    if (name_of(backend) == name)
      return backend;
  refuse("backend: there is none named '{}'; use cuda, cpu or interpreter", name);
}

Stage stage_named(std::string_view name) {
  const std::map<std::string_view, Stage> stages{
      {"ir", Stage::Ir},       {"fused", Stage::Fused}, {"cuda", Stage::Cuda}, {"ptx", Stage::Ptx},
      {"cubin", Stage::Cubin}, {"llvm", Stage::Llvm},   {"asm", Stage::Asm}};
  if (!stages.contains(name))
    refuse("emit: '{}' is not one of ir, fused, cuda, ptx, cubin, llvm and asm", name);
  return stages.at(name);
}

/// Python gets the operands and the result as arrays, and the stream as its address.
Callback callback_of(nb::handle callback, int ordinal) {
  return [function = nb::detail::pyfunc_wrapper(callback.ptr()),
          ordinal](std::span<const Array> operands, const Array &result, const Stream &stream) {
    const nb::gil_scoped_acquire acquired;
    const Lane lane(ordinal, {stream.native()});
    const auto leaves_of = [&](std::span<const Array> arrays) {
      nb::list leaves;
      for (const Array &array : arrays)
        for (std::size_t leaf = 0; leaf < array.type().leaves().size(); ++leaf)
          leaves.append(Tensor{leaf_of(array, leaf, array.type().leaves()[leaf], &lane), lane, true});
      return leaves;
    };
    const nb::list results = leaves_of({&result, 1});
    nb::handle(function.f)(leaves_of(operands),
                           results.size() == 1 ? nb::object(results[0]) : nb::tuple(results),
                           reinterpret_cast<std::uintptr_t>(stream.native()));
  };
}

/// From a `gridfold.Options`.
Options options_of(nb::handle given, std::string_view backend, int ordinal) {
  Options options{.backend = backend_named(backend),
                  .policy = policy_of(given.attr("policy")),
                  .constraints = nb::cast<LaunchConstraints>(given.attr("constraints")),
                  .kernel_policies = policies_of(attribute_as<nb::dict>(given, "kernel_policies")),
                  .quick_start = nb::cast<bool>(given.attr("quick_start")),
                  .cpu = {.threads = nb::cast<int>(given.attr("threads"))},
                  .device_memory = nb::cast<std::size_t>(given.attr("device_memory"))};
  for (const auto &[name, source] : attribute_as<nb::dict>(given, "device_functions"))
    options.device_functions.emplace(nb::cast<std::string>(name), nb::cast<std::string>(source));
  for (const auto &[name, callback] : attribute_as<nb::dict>(given, "callbacks"))
    options.callbacks.emplace(nb::cast<std::string>(name), callback_of(callback, ordinal));
  if (ordinal != host)
    options.device = without_gil([&] { return Device::open(ordinal); });
  return options;
}

/// The charts ask each kernel as a policy would, so they plan the program again.
std::string page_of(const Plan &plan, const Program &program, nb::handle given, const DeviceProfile &device,
                    const Sizes &sizes, const std::string &title, const std::vector<Sweep> &sweeps) {
  Options options = options_of(given, name_of(Backend::Interpreter), host);
  options.kernel_policies.clear();
  const nb::gil_scoped_release released;
  const auto replan = [&](const Policy &policy) {
    options.policy = policy;
    Executable(program, options).plan(device, sizes);
  };
  return tool::render_page(title, tool::study_plan(plan, replan, sweeps));
}

} // namespace

void bind_executables(nb::module_ &module) {
  nb::class_<Executable>(module, "Executable")
      .def(
          "__init__",
          [](Executable *self, const Program &program, nb::handle given, const std::string &backend,
             int ordinal) {
            const Options options = options_of(given, backend, ordinal);
            without_gil([&] { new (self) Executable(program, options); });
          },
          "program"_a, "options"_a, "backend"_a, "ordinal"_a)
      .def("can_capture", &Executable::can_capture, WithoutGil())
      .def("sizes_of",
           [](const Executable &self, nb::handle arguments) {
             const std::vector<Array> inputs = arrays_for(self.program().inputs(), arguments);
             return without_gil([&] { return self.sizes_of(inputs); });
           })
      .def(
          "plan",
          [](const Executable &self, const Sizes &sizes, const std::optional<DeviceProfile> &device) {
            return device ? self.plan(*device, sizes) : self.plan(sizes);
          },
          "sizes"_a, "device"_a.none(), WithoutGil())
      .def("prepare", &Executable::prepare, WithoutGil())
      .def("precompile", &Executable::precompile, WithoutGil())
      .def("output_shapes", &Executable::output_shapes, WithoutGil())
      .def("emit",
           [](const Executable &self, const std::string &stage, const DeviceProfile &device,
              const Sizes &sizes) {
             const std::string text =
                 without_gil([&] { return self.emit(stage_named(stage), device, sizes); });
             return nb::bytes(text.data(), text.size());
           })
      .def("profile", [](const Executable &self, nb::handle arguments) {
        const std::vector<Array> inputs = arrays_for(self.program().inputs(), arguments);
        Timeline timeline = without_gil([&] { return profile_run(self, inputs); });
        timeline.outputs.clear();
        return timeline;
      });
  module.def("page_of", page_of);
}

} // namespace gridfold::python
