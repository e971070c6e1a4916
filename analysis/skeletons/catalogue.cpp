#include "analysis/skeletons/catalogue.h"

#include "analysis/fusion/chains.h"
#include "analysis/skeletons/irregular.h"
#include "analysis/skeletons/parts.h"
#include "support/digest.h"
#include "support/error.h"

std::string_view gridfold::name_of(Skeleton skeleton) {
  switch (skeleton) {
  case Skeleton::Map: return "map";
  case Skeleton::Fold: return "fold";
  case Skeleton::Scan: return "scan";
  case Skeleton::Rows: return "rows";
  case Skeleton::Permute: return "permute";
  }
  fail(ErrorKind::InvalidArgument, "name_of: {} is not a skeleton", static_cast<int>(skeleton));
}

namespace gridfold::analysis {

// clang-format off
constexpr std::array catalogue{
    description<class OwnSkeleton>,
    description<class SortSkeleton>,
    description<class PermuteSkeleton>,
    description<class SegmentedFoldSkeleton>,
    description<class SegmentedScanSkeleton>,
    description<class ChainSkeleton>,
    description<class PairsSkeleton>,
    description<class ColumnFoldSkeleton>,
    description<class ColumnScanSkeleton>,
    description<class RowsSkeleton>,
    description<class FoldSkeleton>,
    description<class ScanSkeleton>,
    description<class TileSkeleton>,
    description<class MapSkeleton>,
    // Those above leave these nothing. analysis/launch/stand_in.cpp asks them by name.
    description<class PlainMapSkeleton>,
    description<class PlainTreeSkeleton>,
    description<class PlainSegmentsSkeleton>,
};
// clang-format on

llvm::ArrayRef<const Description *> all_skeletons() {
  static const auto all = std::apply([](auto... each) { return std::array{&each()...}; }, catalogue);
  return all;
}

const Description *skeleton_named(std::string_view name) {
  const auto *found =
      llvm::find_if(all_skeletons(), [&](const Description *each) { return each->name() == name; });
  return found == all_skeletons().end() ? nullptr : *found;
}

const Description &skeleton_of(const KernelTraits &traits) {
  const Description *found =
      skeleton_named(traits.algorithm.empty() ? gridfold::name_of(traits.skeleton) : traits.algorithm);
  if (!found)
    fail(ErrorKind::InvalidArgument, "{}: there is no skeleton named '{}'", traits.operations,
         traits.algorithm);
  return *found;
}

Instantiator::Instantiator(const Kernel &kernel)
    : kernel_(kernel), streams_(streams_of(kernel)), basic_(basic_traits(kernel, streams_)),
      scattered_(irregular::describe(kernel, basic_)) {
  constexpr std::size_t max_parameter_bytes = 32764;
  if (const std::size_t bytes = 8 * (fixed_arguments + kernel.arguments.size()); bytes > max_parameter_bytes)
    fail(ErrorKind::InvalidLaunch,
         "{}: the kernel touches so many arrays that it needs {} bytes of parameters, and the limit is {}",
         kernel.operations, bytes, max_parameter_bytes);
}

Layouts Instantiator::at(const ShapeOf &shape_of, const DeviceProfile &device) const {
  const Problem problem{kernel_, streams_, shape_of, device};
  Instance basic{basic_, ir::element_count(problem.shape())};
  if (Ref rowed = runs_of<Rows>(kernel_) ? kernel_.space.domain : kernel_.space.indexed;
      rowed && rowed->rank() > 1)
    ragged.set(basic.traits, shape_of(rowed).back() % basic_.vector_width != 0);
  for (const Leaf &leaf : scattered_)
    irregular::add_span(basic.traits, shape_of(leaf.array), size_of(leaf.type()));
  Layouts all;
  for (const Description *skeleton : all_skeletons()) {
    Layouts own = skeleton->lay_out(problem, basic);
    if (own.empty())
      continue;
    for (auto &[traits, n, variant, code, rival] : own) {
      traits.algorithm = skeleton->name();
      traits.skeleton = skeleton->family();
      traits.least_block = skeleton->least_block();
      if (!traits.layout.empty())
        traits.fingerprint = digest({traits.fingerprint, gridfold::name_of(traits.skeleton), variant})
                                 .substr(0, traits.fingerprint.size());
    }
    const bool leads = !all.empty() && all.back().rival == Instance::Rival::Leads;
    all.insert(leads ? all.begin() : all.end(), own.begin(), own.end());
    if (own.back().rival == Instance::Rival::None)
      break;
  }
  return all;
}

Layouts layouts_of(const Kernel &kernel, const ShapeOf &shape_of, const DeviceProfile &device) {
  Layouts layouts = Instantiator(kernel).at(shape_of, device);
  if (layouts.empty())
    internal_error("no skeleton takes this kernel");
  return layouts;
}

std::shared_ptr<const Schedule> fit_schedule(std::shared_ptr<const Schedule> schedule,
                                             const ShapeOf &shape_of, const DeviceProfile &device) {
  return part_chains(std::move(schedule),
                     [&](const Kernel &chain) { return Instantiator(chain).at(shape_of, device).empty(); });
}

} // namespace gridfold::analysis
