#include "analysis/fusion/fault_codes.h"

#include "ir/walk.h"
#include "support/error.h"

#include <bit>
#include <limits>

namespace gridfold::analysis {

// Each node's id stands for a range of codes, which an operation takes from the top.
std::uint32_t add_fault(Schedule &schedule, Ref operation, Ref site, ir::Fault fault) {
  // Ranges are of one width in all but large programs, so that like programs have like kernels.
  unsigned last_id = 1 << 12;
  for (const ir::Output &output : schedule.program.outputs)
    last_id = std::max(last_id, output.array->id);
  constexpr std::uint32_t greatest = std::numeric_limits<std::uint32_t>::max();
  const std::uint32_t width = greatest / std::bit_ceil(last_id);
  const std::uint32_t top = greatest - ((operation->id - 1) * width);
  const auto lowest = schedule.faults.upper_bound(top - width);
  const std::uint32_t code = lowest == schedule.faults.end() || lowest->first > top ? top : lowest->first - 1;
  if (code == top - width)
    fail(ErrorKind::Unsupported,
         "{}: the function indexes or divides in too many places for so large a program; split it over "
         "several maps",
         ir::operation_name(operation));
  schedule.faults.try_emplace(code, ir::fault_heading(operation, site, fault));
  return code;
}

std::string describe_fault(const Schedule &schedule, const FaultReport &report, const ir::Sizes &sizes) {
  Refs roots;
  for (const Kernel &kernel : schedule.kernels)
    for (const Code *code : all_code(kernel))
      roots.append(code->roots());
  for (const Kernel &kernel : schedule.kernels)
    if (const auto *map = kernel.as<MapBody>(); map && map->interior)
      roots.append(map->interior->each.code.roots());
  const std::string &heading = schedule.faults.at(report.code);
  for (Ref node : ir::scalar_nodes(roots))
    if (const auto *check = node->as<ir::OutOfRange>(); check && check->code == report.code)
      return heading +
             ir::spell_bad_index({check->array->rank(), check->axis, report.index,
                                  check->extent
                                      ? report.extent
                                      : ir::Shapes(schedule.program, sizes).of(check->array)[check->axis]});
  return heading;
}

} // namespace gridfold::analysis
