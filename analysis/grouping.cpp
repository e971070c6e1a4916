#include "analysis/grouping.h"

#include "analysis/cost.h"
#include "ir/walk.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>

#include <map>
#include <optional>

namespace gridfold::analysis {
namespace {

using ir::Ref;
using ir::Refs;

bool is_elementwise(Ref array) { return array->as<ir::Map>() || array->as<ir::Generate>(); }

Refs indexed_by(Ref array) {
  const ir::Operation operation = ir::operation_of(array);
  return ir::indexed_arrays({operation.body, operation.seed});
}

/// Scans that differ only in their form share one pass. Maps each scan to the first of its kin.
llvm::DenseMap<Ref, Ref> first_scans(llvm::ArrayRef<Ref> arrays) {
  std::map<std::tuple<Ref, Ref, Ref, ir::Direction>, Ref> by_operands;
  llvm::DenseMap<Ref, Ref> first;
  for (Ref array : arrays)
    if (const auto *scan = array->as<ir::Scan>())
      first[array] = by_operands.try_emplace({scan->array, scan->seed, scan->body, scan->direction}, array)
                         .first->second;
  return first;
}

/// The maps that are cheaper to compute twice than to write and read back, counting all the maps behind them.
llvm::DenseSet<Ref> cheap_maps(llvm::ArrayRef<Ref> arrays) {
  constexpr int max_cost = 24;
  constexpr int max_reads = 2;
  struct Price {
    int cost;
    int reads;
  };
  llvm::DenseMap<Ref, Price> prices;
  llvm::DenseSet<Ref> cheap;
  for (Ref array : arrays) {
    if (!is_elementwise(array))
      continue;
    const ir::Operation operation = ir::operation_of(array);
    Price price{cost_of(operation.body), 0};
    for (Ref operand : operation.arrays) {
      // If this map is repeated, a costly operand has several consumers, and so is stored.
      const Price behind = cheap.contains(operand) ? prices[operand] : Price{0, 1};
      price = {price.cost + behind.cost, price.reads + behind.reads};
    }
    prices[array] = price;
    if (price.cost <= max_cost && price.reads <= max_reads)
      cheap.insert(array);
  }
  return cheap;
}

/// The maps that need no place of their own: no output, never indexed, and with one consumer or cheap.
llvm::DenseSet<Ref> inlined_maps(const ir::Program &program, llvm::ArrayRef<Ref> arrays,
                                 const llvm::DenseMap<Ref, Ref> &first_scan) {
  llvm::DenseSet<Ref> needs_storage;
  for (const ir::Output &output : program.outputs)
    needs_storage.insert(output.array);
  const llvm::DenseSet<Ref> cheap = cheap_maps(arrays);

  // The placed array that an array's elements flow into, or null once there are several.
  llvm::DenseMap<Ref, Ref> consumers;
  llvm::DenseSet<Ref> inlined;
  for (Ref array : llvm::reverse(arrays)) {
    Ref consumer = array->as<ir::Scan>() ? first_scan.lookup(array) : array;
    if (is_elementwise(array) && !needs_storage.contains(array) &&
        (consumers.lookup(array) || cheap.contains(array))) {
      inlined.insert(array);
      consumer = consumers.lookup(array);
    }
    for (Ref operand : ir::operation_of(array).arrays)
      if (const auto [entry, added] = consumers.try_emplace(operand, consumer); entry->second != consumer)
        entry->second = nullptr;
    for (Ref indexed : indexed_by(array))
      needs_storage.insert(indexed);
  }
  return inlined;
}

Timing timing_of_leader(Ref array) {
  const auto *scan = array->as<ir::Scan>();
  if (array->as<ir::Fold>() || (scan && scan->form == ir::ScanForm::Total))
    return Timing::Once;
  return scan && scan->form == ir::ScanForm::Full ? Timing::EachAndOnce : Timing::Each;
}

class Grouper {
public:
  explicit Grouper(const ir::Program &program)
      : arrays_(ir::arrays_of(program)), first_scan_(first_scans(arrays_)),
        inlined_(inlined_maps(program, arrays_, first_scan_)) {}

  Grouping run() {
    for (Ref array : arrays_)
      if (!array->as<ir::Input>() && !inlined_.contains(array))
        place(array);
    return in_dependency_order();
  }

private:
  /// For each kernel that an array reads from, the one timing at which it could take those values directly.
  using Sources = std::map<unsigned, std::optional<Timing>>;

  Sources sources_of(Ref array) const {
    Sources sources;
    const auto note = [&](Ref source, bool direct) {
      const auto found = grouping_.places.find(source);
      if (found == grouping_.places.end())
        return;
      const auto [entry, added] = sources.try_emplace(found->second.group, found->second.timing);
      if (!direct || entry->second != found->second.timing)
        entry->second = std::nullopt;
    };
    const auto inside = [&](Ref node) { return node == array || inlined_.contains(node); };
    for (Ref node : ir::postorder(
             array, [&](Ref node) { return inside(node) ? ir::operation_of(node).arrays : Refs{}; })) {
      if (!inside(node)) {
        note(node, true);
        continue;
      }
      for (Ref indexed : indexed_by(node))
        note(indexed, array->rank() == 0 && indexed->rank() == 0);
    }
    return sources;
  }

  /// The kernels that the given ones wait for, directly or not.
  llvm::DenseSet<unsigned> upstream_of(const Sources &sources) const {
    llvm::SetVector<unsigned> found;
    for (const auto &[group, timing] : sources)
      found.insert(needs_[group].begin(), needs_[group].end());
    for (std::size_t i = 0; i < found.size(); ++i) {
      const auto &needs = needs_[found[i]];
      found.insert(needs.begin(), needs.end());
    }
    return {found.begin(), found.end()};
  }

  /// A kernel that a map can join: it has the map's operands at the right time, and no other source waits for
  /// it.
  std::optional<Place> host_for(const Sources &sources) const {
    const llvm::DenseSet<unsigned> upstream =
        sources.size() > 1 ? upstream_of(sources) : llvm::DenseSet<unsigned>();
    for (const auto &[group, timing] : llvm::reverse(sources))
      if (timing && !upstream.contains(group))
        return Place{group, *timing};
    return std::nullopt;
  }

  void place(Ref array) {
    const Sources sources = sources_of(array);
    std::optional<Place> host = is_elementwise(array) ? host_for(sources) : std::nullopt;
    if (Ref kin = first_scan_.lookup(array); kin && kin != array)
      host = Place{grouping_.places[kin].group, timing_of_leader(array)};
    if (!host) {
      host = Place{static_cast<unsigned>(grouping_.groups.size()), timing_of_leader(array)};
      grouping_.groups.push_back({array, {}});
      needs_.emplace_back();
    }
    grouping_.places[array] = *host;
    grouping_.groups[host->group].members.push_back(array);
    for (const auto &[group, timing] : sources)
      if (group != host->group)
        needs_[host->group].insert(group);
  }

  /// A map that joins an old kernel can make it wait for a newer one.
  Grouping in_dependency_order() {
    const auto group_of = [&](Ref leader) { return grouping_.places.find(leader)->second.group; };
    Refs leaders;
    for (const Group &group : grouping_.groups)
      leaders.push_back(group.leader);
    const auto needed_leaders = [&](Ref leader) {
      Refs needed;
      for (const unsigned group : needs_[group_of(leader)])
        needed.push_back(leaders[group]);
      return needed;
    };
    Grouping ordered;
    for (Ref leader : ir::postorder(leaders, needed_leaders)) {
      const auto position = static_cast<unsigned>(ordered.groups.size());
      ordered.groups.push_back(std::move(grouping_.groups[group_of(leader)]));
      for (Ref member : ordered.groups.back().members)
        ordered.places[member] = {position, grouping_.places[member].timing};
    }
    return ordered;
  }

  std::vector<Ref> arrays_;
  llvm::DenseMap<Ref, Ref> first_scan_;
  llvm::DenseSet<Ref> inlined_;
  Grouping grouping_;
  std::vector<llvm::SetVector<unsigned>> needs_;
};

} // namespace

Grouping group_into_kernels(const ir::Program &program) { return Grouper(program).run(); }

} // namespace gridfold::analysis
