#include "analysis/skeletons/probes.h"

#include "analysis/skeletons/parts.h"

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

/// For each of three or more extents that the code tells apart. It steps over each skeleton's thresholds.
std::vector<std::int64_t> coarse_ladder() {
  return {0,
          1,
          2,
          4,
          8,
          9,
          16,
          17,
          32,
          33,
          64,
          129,
          256,
          1024,
          1025,
          4096,
          4097,
          1 << 15,
          (1 << 15) + 1,
          1 << 20,
          (1 << 20) + 1,
          1 << 26};
}

/// The free extents take these values, from the last one back. The last value serves any more of them.
Shape shape_with(Ref array, std::array<std::int64_t, 4> values) {
  Shape shape(array->rank());
  std::size_t taken = 0;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const auto *constant = array->shape[axis]->as<ir::Constant>();
    shape[axis] = constant ? std::max<std::int64_t>(static_cast<std::int64_t>(constant->bits), 0)
                           : values.at(std::min(taken++, values.size() - 1));
  }
  return shape;
}

/// Three things can vary: the last extent of what it runs over, the one before that, and either the rest of
/// those or the size of its second domain.
std::array<std::vector<std::int64_t>, 3> ladders_for(const Kernel &kernel, Ref shaped, bool is_of_chain) {
  Ref other = second_domain(kernel);
  const auto free = llvm::count_if(shaped->shape, is_free);
  const bool has_rows =
      is_of_chain || kernel.as<SortBody>() || (combining_of(kernel) && !runs_of<WholeVector>(kernel));
  const std::array varies{free > 0, free > 1 && (has_rows || kernel.space.indexed),
                          other ? llvm::any_of(other->shape, is_free) : free > 2 && kernel.space.indexed};
  const auto axes = static_cast<int>(llvm::count(varies, true));
  std::array<std::vector<std::int64_t>, 3> ladders;
  for (std::size_t axis = 0; axis < ladders.size(); ++axis) {
    if (!varies.at(axis))
      ladders.at(axis) = {1};
    else if (is_of_chain) // Each size of cluster takes only a narrow range of lengths.
      ladders.at(axis) = axis == 0 ? ladder_for(1) : std::vector<std::int64_t>{0, 1, 64, 4096};
    else
      ladders.at(axis) = axes == 3 && kernel.space.indexed && !other ? coarse_ladder() : ladder_for(axes);
  }
  return ladders;
}

/// Null if an array would be too large.
ShapeOf shapes_for(const Kernel &kernel, Ref shaped, std::int64_t last, std::int64_t outer,
                   std::int64_t others) {
  constexpr auto most = static_cast<double>(std::int64_t{1} << last_octave);
  Ref other = second_domain(kernel);
  Ref domain = kernel.space.domain;
  Shape shape =
      shape_with(shaped, {last, outer, other ? 1 : others, other ? 1 : std::min<std::int64_t>(others, 16)});
  Shape second = other ? shape_with(other, {others, 1, 1, 1}) : Shape();
  // The rows share the offsets, so their product is the segments.
  Shape rows = shape;
  if (runs_of<Segments>(kernel))
    rows.back() = second[0];
  if (span_of({last, outer}) > most ||
      std::max({span_of(shape), span_of(rows), span_of(second)}) > static_cast<double>(ir::max_elements))
    return nullptr;
  return [=](Ref array) -> Shape {
    if (array == other && array != domain)
      return second;
    if (array->rank() == shape.size())
      return shape;
    Shape flat(array->rank(), 1);
    flat.back() = ir::element_count(shape);
    return flat;
  };
}

} // namespace

std::string source_key(const Instance &instance) {
  const KernelTraits &traits = instance.traits;
  return traits.fingerprint + traits.layout + instance.code + (ragged.of<bool>(traits) ? " ragged" : "");
}

std::vector<std::vector<Layouts>> probe_layouts(const Kernel &kernel, const DeviceProfile &device,
                                                const Kernel *chain) {
  Ref domain = kernel.space.domain;
  Ref shaped =
      kernel.space.indexed && kernel.space.indexed->rank() > domain->rank() ? kernel.space.indexed : domain;
  const Instantiator instantiator(kernel);
  const std::optional<Instantiator> whole = chain ? std::optional<Instantiator>(*chain) : std::nullopt;
  std::map<std::string, std::vector<Layouts>> layouts;
  std::map<std::int64_t, std::vector<KernelTraits>> seen;
  const auto probe = [&](std::int64_t last, std::int64_t outer, std::int64_t others) {
    const ShapeOf shape_of = shapes_for(kernel, shaped, last, outer, others);
    if (!shape_of)
      return;
    if (whole && !whole->at(shape_of, device).empty())
      return;
    Layouts found = instantiator.at(shape_of, device);
    if (found.empty() || llvm::is_contained(seen[found.front().n], found.front().traits))
      return;
    seen[found.front().n].push_back(found.front().traits);
    layouts[source_key(found.front())].push_back(std::move(found));
  };
  const auto [lasts, outers, rest] = ladders_for(kernel, shaped, chain || kernel.as<ChainBody>());
  for (const std::int64_t last : lasts)
    for (const std::int64_t outer : outers)
      for (const std::int64_t others : rest)
        probe(last, outer, others);

  std::vector<std::vector<Layouts>> lists;
  lists.reserve(layouts.size());
  for (auto &[key, instances] : layouts)
    lists.push_back(std::move(instances));
  return lists;
}

} // namespace gridfold::analysis
