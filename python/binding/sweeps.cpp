// Sweeps, scores and tuning files.
#include "python/arrays/calls.h"
#include "python/binding/parts.h"
#include "tools/page.h"

#include <gridfold/analysis/tuning.h>
#include <gridfold/runtime/measure.h>

#include <algorithm>

namespace gridfold::python {
namespace {

template <class Field> void read_field(nb::handle from, const char *name, Field &field) {
  if (!nb::try_cast(from.attr(name), field))
    refuse("sweep: {} cannot be {}", name, nb::repr(from.attr(name)).c_str());
}

/// From a `gridfold.OwnKernel`.
OwnKernel own_kernel_of(nb::handle given) {
  OwnKernel kernel;
  kernel.file.path = nb::cast<std::string>(attribute_as<nb::str>(given, "path"));
  read_field(given, "name", kernel.file.name);
  read_field(given, "options", kernel.file.options);
  read_field(given, "arguments", kernel.arguments);
  for (const auto &[macro, values] : attribute_as<nb::dict>(given, "parameters"))
    for (const nb::handle value : values)
      kernel.parameters[nb::str(macro).c_str()].emplace_back(nb::str(value).c_str());
  read_field(given, "items_macro", kernel.items_macro);
  read_field(given, "max_items", kernel.max_items);
  read_field(given, "block_macro", kernel.block_macro);
  read_field(given, "strides", kernel.strides);
  read_field(given, "elements", kernel.elements);
  read_field(given, "smem", kernel.smem);
  read_field(given, "where", kernel.where);
  if (given.attr("check").is_none())
    return kernel;
  kernel.check = [given](std::span<const Array> outputs, std::span<const Array> expected) {
    const nb::gil_scoped_acquire acquired;
    const auto copies_of = [](std::span<const Array> arrays) {
      nb::list leaves;
      for (const Array &array : arrays)
        for (std::size_t leaf = 0; leaf < array.type().leaves().size(); ++leaf)
          leaves.append(Tensor{leaf_of(array, leaf, array.type().leaves()[leaf], nullptr)});
      return leaves;
    };
    return static_cast<bool>(nb::bool_(given.attr("check")(copies_of(outputs), copies_of(expected))));
  };
  return kernel;
}

/// From a `gridfold._sweeps.Request`. It measures into a copy, and `progress` gets that after each step, so
/// no other thread sees a sweep that is being written.
Sweep measure_into(Sweep sweep, const Executable &executable, const std::vector<std::int64_t> &sizes,
                   nb::handle request, const nb::callable &progress) {
  SweepOptions options;
  read_field(request, "name", options.program);
  read_field(request, "blocks", options.blocks);
  read_field(request, "items", options.items);
  read_field(request, "grids", options.grids);
  read_field(request, "repeats", options.repeats);
  read_field(request, "tolerance", options.tolerance);
  read_field(request, "absolute_tolerance", options.absolute_tolerance);
  options.policies = policies_of(attribute_as<nb::dict>(request, "policies"));
  const nb::dict inputs(request.attr("inputs"));
  for (const Port &port : executable.program().inputs())
    if (inputs.contains(port.name))
      options.inputs.emplace(port.name, arrays_for({port}, inputs[port.name.c_str()]).at(0));
  options.progress = [&](const KernelSweep &kernel, std::size_t done, std::size_t total) {
    const nb::gil_scoped_acquire acquired;
    return nb::cast<bool>(progress(Sweep(sweep), KernelSweep(kernel), done, total));
  };
  const nb::object own = request.attr("kernel");
  const std::optional<OwnKernel> kernel = own.is_none() ? std::nullopt : std::optional(own_kernel_of(own));
  without_gil([&] {
    return kernel ? measure(sweep, *kernel, executable, sizes, options)
                  : measure(sweep, executable, sizes, options);
  });
  return sweep;
}

void bind_timings(nb::module_ &module) {
  record<Timing>(module, "Timing")
      .GRIDFOLD_FIELD(Timing, block)
      .GRIDFOLD_FIELD(Timing, items_per_thread)
      .GRIDFOLD_FIELD(Timing, grid)
      .GRIDFOLD_FIELD(Timing, microseconds)
      .GRIDFOLD_FIELD(Timing, finalist)
      .GRIDFOLD_FIELD(Timing, correct)
      .GRIDFOLD_FIELD(Timing, layout);
  nb::class_<KernelSweep>(module, "KernelSweep", "One kernel at one size.")
      .GRIDFOLD_FIELD(KernelSweep, program)
      .GRIDFOLD_FIELD(KernelSweep, sizes)
      .GRIDFOLD_FIELD(KernelSweep, traits)
      .GRIDFOLD_FIELD(KernelSweep, elements)
      .GRIDFOLD_FIELD(KernelSweep, resources)
      .GRIDFOLD_FIELD(KernelSweep, timings)
      .GRIDFOLD_FIELD(KernelSweep, picks)
      .GRIDFOLD_FIELD(KernelSweep, complete)
      .GRIDFOLD_FIELD(KernelSweep, parameters)
      .def_prop_ro("best",
                   [](const KernelSweep &kernel) {
                     return kernel.best() ? std::optional(*kernel.best()) : std::nullopt;
                   })
      .def("__repr__", [](const KernelSweep &kernel) {
        return fmt::format("<KernelSweep {} of {} at {}>", kernel.traits.name, kernel.program,
                           kernel.elements);
      });
}

void bind_scores(nb::module_ &module) {
  record<Score::Case>(module, "ScoreCase")
      .GRIDFOLD_FIELD(Score::Case, program)
      .GRIDFOLD_FIELD(Score::Case, kernel)
      .GRIDFOLD_FIELD(Score::Case, elements)
      .GRIDFOLD_FIELD(Score::Case, launch)
      .GRIDFOLD_FIELD(Score::Case, regret)
      .GRIDFOLD_FIELD(Score::Case, note)
      .GRIDFOLD_FIELD(Score::Case, microseconds)
      .GRIDFOLD_FIELD(Score::Case, best_microseconds)
      .GRIDFOLD_FIELD(Score::Case, is_estimate);
  nb::class_<Score>(module, "Score")
      .GRIDFOLD_FIELD(Score, cases)
      .def_prop_ro("geometric_mean", &Score::geometric_mean)
      .def_prop_ro("worst", &Score::worst)
      .def_prop_ro("measured", &Score::measured)
      .def_prop_ro("estimated", &Score::estimated)
      .def_prop_ro("unmeasured", &Score::unmeasured);
}

} // namespace

void bind_sweeps(nb::module_ &module) {
  bind_timings(module);
  bind_scores(module);
  nb::class_<Sweep>(module, "Sweep")
      .def(nb::init<>())
      .def_static("load", &Sweep::load, WithoutGil())
      .GRIDFOLD_FIELD(Sweep, device)
      .GRIDFOLD_FIELD(Sweep, kernels)
      .def("fastest_variants", tool::describe_fastest_variants)
      .def("to_json", [](const Sweep &sweep) { return to_json(sweep); })
      .def("to_csv", to_csv)
      .def("to_t4", to_t4)
      .def(
          "to_tuning",
          [](const Sweep &sweep, const std::optional<std::string> &earlier) {
            Tuning tuning = earlier ? Tuning::load(*earlier) : Tuning();
            tuning.add(sweep);
            return to_json(tuning);
          },
          "earlier"_a.none())
      .def(
          "page",
          [](const Sweep &sweep, const std::string &title) {
            return tool::render_page(title, tool::study_sweep(sweep));
          },
          WithoutGil())
      .def("score",
           [](const Sweep &sweep, nb::handle given, const LaunchConstraints &constraints, bool estimates) {
             const Policy policy = policy_of(given);
             return without_gil([&] {
               return score(sweep, policy, constraints,
                            estimates ? Unmeasured::Estimate : Unmeasured::LeaveOut);
             });
           })
      .def("measure", measure_into);
}

} // namespace gridfold::python
