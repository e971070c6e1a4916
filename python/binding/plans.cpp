// Plans and timed runs.
#include "python/binding/parts.h"
#include "tools/timeline_page.h"

#include <sstream>

namespace gridfold::python {
namespace {

template <class Report> std::string printed(const Report &report) {
  return (std::ostringstream() << report).str();
}

void bind_kernel_plans(nb::module_ &module) {
  record<KernelPlan>(module, "KernelPlan")
      .GRIDFOLD_FIELD(KernelPlan, name)
      .GRIDFOLD_FIELD(KernelPlan, operations)
      .GRIDFOLD_FIELD(KernelPlan, layout)
      .GRIDFOLD_FIELD(KernelPlan, when)
      .GRIDFOLD_FIELD(KernelPlan, elements)
      .GRIDFOLD_FIELD(KernelPlan, bytes_moved)
      .GRIDFOLD_FIELD(KernelPlan, block)
      .GRIDFOLD_FIELD(KernelPlan, grid)
      .GRIDFOLD_FIELD(KernelPlan, layout_index)
      .GRIDFOLD_FIELD(KernelPlan, items_per_thread)
      .GRIDFOLD_FIELD(KernelPlan, dynamic_smem)
      .GRIDFOLD_FIELD(KernelPlan, scratch_bytes)
      .GRIDFOLD_FIELD(KernelPlan, resources)
      .GRIDFOLD_FIELD(KernelPlan, occupancy)
      .GRIDFOLD_FIELD(KernelPlan, reason)
      .GRIDFOLD_FIELD(KernelPlan, lines)
      .GRIDFOLD_FIELD(KernelPlan, instructions)
      .GRIDFOLD_FIELD(KernelPlan, modelled_microseconds)
      .GRIDFOLD_FIELD(KernelPlan, threads)
      .GRIDFOLD_FIELD(KernelPlan, chunk)
      .GRIDFOLD_FIELD(KernelPlan, lanes)
      .def_prop_ro("accuracy", [](const KernelPlan &kernel) { return name_of(kernel.elements_accuracy); });
}

} // namespace

void bind_plans(nb::module_ &module) {
  bind_kernel_plans(module);
  nb::class_<Plan>(module, "Plan")
      .GRIDFOLD_FIELD(Plan, device)
      .GRIDFOLD_FIELD(Plan, compiler)
      .GRIDFOLD_FIELD(Plan, kernels)
      .GRIDFOLD_FIELD(Plan, bytes_moved)
      .GRIDFOLD_FIELD(Plan, temporary_bytes)
      .GRIDFOLD_FIELD(Plan, peak_bytes)
      .def("totals", describe_totals)
      .def("to_json", [](const Plan &plan) { return to_json(plan); })
      .def("__str__", printed<Plan>);
  record<TimedKernel>(module, "TimedKernel")
      .GRIDFOLD_FIELD(TimedKernel, plan)
      .GRIDFOLD_FIELD(TimedKernel, launches)
      .GRIDFOLD_FIELD(TimedKernel, microseconds)
      .GRIDFOLD_FIELD(TimedKernel, modelled_microseconds)
      .GRIDFOLD_FIELD(TimedKernel, bytes_moved)
      .GRIDFOLD_FIELD(TimedKernel, bandwidth_share);
  nb::class_<Timeline>(module, "Timeline")
      .GRIDFOLD_FIELD(Timeline, kernels)
      .GRIDFOLD_FIELD(Timeline, microseconds)
      .def("page", [](const Timeline &timeline,
                      std::string_view title) { return tool::render_timeline(title, timeline); })
      .def("to_json", [](const Timeline &timeline) { return to_json(timeline); })
      .def("__str__", printed<Timeline>);
}

} // namespace gridfold::python
