// The list of skeletons, and the layouts that they offer a kernel at its shapes.
#pragma once

#include "analysis/skeletons/description.h"

namespace gridfold::analysis {

/// In the order in which they are offered a kernel.
llvm::ArrayRef<const Description *> all_skeletons();

/// Null if there is none.
const Description *skeleton_named(std::string_view name);

const Description &skeleton_of(const KernelTraits &traits);

/// Every kernel's first arguments are its element count, its tile count, its scratch and the fault word. Each
/// argument takes 8 bytes.
constexpr std::size_t fixed_arguments = 4;

/// Lays one kernel out at any shapes. The kernel must outlive it.
class Instantiator {
public:
  explicit Instantiator(const Kernel &kernel);

  /// Those of the first skeleton that applies, and of its rival. Only a chain may have none.
  Layouts at(const ShapeOf &shape_of, const DeviceProfile &device) const;

private:
  const Kernel &kernel_;
  Streams streams_;
  KernelTraits basic_;
  /// What it reads at scattered places.
  std::vector<Leaf> scattered_;
};

/// The schedule for these shapes: a chain that no skeleton takes gives way to its passes.
std::shared_ptr<const Schedule> fit_schedule(std::shared_ptr<const Schedule> schedule,
                                             const ShapeOf &shape_of, const DeviceProfile &device);

/// Of a kernel of such a schedule.
Layouts layouts_of(const Kernel &kernel, const ShapeOf &shape_of, const DeviceProfile &device);

} // namespace gridfold::analysis
