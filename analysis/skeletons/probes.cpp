#include "analysis/skeletons/probes.h"

#include <map>
#include <utility>

namespace gridfold::analysis {
namespace {

/// No layout and no launch changes beyond 2 to this power of elements.
constexpr int last_octave = 36;
/// A threshold on an extent is mostly a power of two, and below 2 to this power.
constexpr int last_edge_octave = 16;

/// The values that each of `axes` extents takes. The fewer the axes, the closer the rungs can be.
std::vector<std::int64_t> ladder_for(int axes) {
  const int rungs = std::array{1, 16, 2, 1}.at(axes);
  std::vector<std::int64_t> ladder{0};
  for (int octave = 0; octave <= last_octave; ++octave) {
    const std::int64_t base = std::int64_t{1} << octave;
    ladder.push_back(base);
    if (axes < 3 && octave <= last_edge_octave)
      ladder.push_back(base + 1);
    // These are ragged, since a last chunk that is not full costs more.
    for (int rung = 1; rung < rungs; ++rung)
      ladder.push_back(base + (base * rung / rungs) - 1);
  }
  llvm::sort(ladder);
  ladder.erase(std::unique(ladder.begin(), ladder.end()), ladder.end());
  return ladder;
}

bool is_free(Ref extent) { return !extent->as<ir::Constant>(); }

/// The last free extent is `last`, the one before it `outer`, and any others 1.
Shape shape_with(Ref array, std::int64_t last, std::int64_t outer) {
  Shape shape(array->rank());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const auto *constant = array->shape[axis]->as<ir::Constant>();
    shape[axis] = constant ? std::max<std::int64_t>(static_cast<std::int64_t>(constant->bits), 0)
                           : std::exchange(last, std::exchange(outer, 1));
  }
  return shape;
}

} // namespace

double span_of(const Shape &shape) {
  double count = 1;
  for (const std::int64_t extent : shape)
    count *= static_cast<double>(std::max<std::int64_t>(extent, 1));
  return count;
}

std::vector<std::vector<Instance>> probe_layouts(const Kernel &kernel, const DeviceProfile &device) {
  // Three things can vary: the last extent of what it runs over, the number of its rows if it has rows, and
  // the size of its offsets or of what it updates.
  Ref other = second_domain(kernel);
  const auto free = llvm::count_if(kernel.space.domain->shape, is_free);
  const std::array varies{free > 0, free > 1 && combining_of(kernel) && !runs_of<WholeVector>(kernel),
                          other && llvm::any_of(other->shape, is_free)};
  const std::vector<std::int64_t> ladder = ladder_for(static_cast<int>(llvm::count(varies, true)));
  const auto values = [&](std::size_t axis) { return varies[axis] ? ladder : std::vector<std::int64_t>{1}; };

  constexpr auto most = static_cast<double>(std::int64_t{1} << last_octave);
  std::map<std::string, std::vector<Instance>> layouts;
  std::map<std::int64_t, std::vector<KernelTraits>> seen;
  const Instantiator instantiator(kernel);
  const auto probe = [&](std::int64_t last, std::int64_t outer, std::int64_t others) {
    const ShapeOf shape_of = [&](Ref array) {
      return array == kernel.space.domain ? shape_with(array, last, outer) : shape_with(array, others, 1);
    };
    // The rows share the offsets, so their product is the segments.
    Shape rows = shape_of(kernel.space.domain);
    if (runs_of<Segments>(kernel))
      rows.back() = shape_of(other)[0];
    if (span_of({last, outer}) > most ||
        std::max({span_of(shape_of(kernel.space.domain)), span_of(rows),
                  other ? span_of(shape_of(other)) : 0}) > static_cast<double>(ir::max_elements))
      return;
    Instance instance = instantiator.at(shape_of, device);
    if (std::vector<KernelTraits> &alike = seen[instance.n]; !llvm::is_contained(alike, instance.traits)) {
      alike.push_back(instance.traits);
      const std::string key = instance.traits.fingerprint + instance.traits.layout;
      layouts[key].push_back(std::move(instance));
    }
  };
  for (const std::int64_t last : values(0))
    for (const std::int64_t outer : values(1))
      for (const std::int64_t others : values(2))
        probe(last, outer, others);

  std::vector<std::vector<Instance>> lists;
  lists.reserve(layouts.size());
  for (auto &[key, instances] : layouts)
    lists.push_back(std::move(instances));
  return lists;
}

} // namespace gridfold::analysis
