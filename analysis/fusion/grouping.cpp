#include "analysis/fusion/grouping.h"

#include "analysis/fusion/inlining.h"
#include "analysis/fusion/transposes.h"
#include "ir/operators.h"
#include "ir/passes/lower_sorts.h"
#include "ir/walk.h"

#include <llvm/ADT/SetVector.h>

#include <map>
#include <optional>

namespace gridfold::analysis {
namespace {

using ir::Ref;
using ir::Refs;

/// More folds and scans join a kernel only while their running values come to no more than this.
constexpr std::size_t max_accumulator_bytes = 64;
/// How many of the kernels that read an array are tried as its siblings' hosts.
constexpr std::size_t remembered_readers = 8;

/// Whether its kernel takes in only what is inlined into it.
bool keeps_apart(Ref array) { return array->as<ir::Permute>() || array->as<ir::Sort>(); }

/// How a fold, a scan or a filter goes through its operand.
struct Traversal {
  Refs shape;
  Ref offsets;
  bool scans;
  ir::Direction direction = ir::Direction::Left;
  /// A fold or a filter can go with either kind.
  std::optional<bool> seeded = std::nullopt;

  bool is_flat() const { return shape.size() == 1 && !offsets; }
};

/// What two can do in one pass, if they can. They run over equally many elements.
std::optional<Traversal> merged(const Traversal &a, const Traversal &b) {
  const bool are_flat = a.is_flat() && b.is_flat();
  if (!are_flat && (a.shape != b.shape || a.offsets != b.offsets || a.scans != b.scans))
    return std::nullopt;
  if (!a.scans || !b.scans)
    return a.scans ? a : b;
  if (a.direction != b.direction || (a.seeded && b.seeded && a.seeded != b.seeded))
    return std::nullopt;
  return a.seeded ? a : b;
}

std::optional<Timing> joint_timing(std::optional<Timing> a, std::optional<Timing> b) {
  if (a && b && std::min(a, b) == Timing::Early && std::max(a, b) == Timing::Each)
    return Timing::Each;
  return a == b ? a : std::nullopt;
}

/// The pairs of a scan and a fold where a map takes the scan's elements and the fold's result. Apart, that
/// map can join the scan, which saves more than one pass for the two would.
llvm::DenseSet<std::pair<Ref, Ref>> pairs_to_keep_apart(llvm::ArrayRef<Ref> arrays) {
  constexpr std::size_t remembered = 4;
  llvm::DenseMap<Ref, Refs> origins;
  llvm::DenseSet<std::pair<Ref, Ref>> pairs;
  for (Ref array : arrays) {
    Refs own;
    const auto inherit = [&](Ref source, bool scans_too) {
      for (Ref origin : origins.lookup(source))
        if ((scans_too || origin->as<ir::Fold>()) && own.size() < remembered &&
            !llvm::is_contained(own, origin))
          own.push_back(origin);
    };
    if (array->as<ir::Scan>() || array->as<ir::Fold>()) {
      own.push_back(array);
    } else if (is_elementwise(array)) {
      for (Ref operand : ir::operation_of(array).arrays)
        inherit(operand, true);
      for (Ref source : indexed_by(array))
        inherit(source, false);
    }
    for (Ref scan : own)
      for (Ref fold : own)
        if (scan->as<ir::Scan>() && scan->rank() > 0 && fold->as<ir::Fold>())
          pairs.insert({scan, fold});
    origins[array] = own;
  }
  return pairs;
}

class Grouper {
public:
  explicit Grouper(const ir::Program &program)
      : arrays_(ir::arrays_of(program)), leaders_(pass_leaders(arrays_)),
        restoring_(restoring_transposes(arrays_)), inlined_(inlined_arrays(program, arrays_, restoring_)),
        apart_(pairs_to_keep_apart(arrays_)),
        grouping_{{}, llvm::DenseMap<Ref, Place>(), EqualExtents(program)} {
    for (Ref array : arrays_)
      if (array->as<ir::Filter>())
        filtered_.insert(leaders_.lookup(array));
  }

  Grouping run() {
    for (Ref array : arrays_)
      if (!array->as<ir::Input>() && !inlined_.contains(array))
        place(array);
    return in_dependency_order();
  }

private:
  struct Group {
    std::vector<Ref> members;
    std::optional<Traversal> traversal;
    Footprint footprint;
    std::size_t accumulator_bytes = 0;
    std::size_t size = 0;
    llvm::SetVector<unsigned> needs;
  };

  /// What an array reads, through all that is inlined into it.
  struct Sources {
    /// For each kernel, the one timing at which the array could take those values directly.
    std::map<unsigned, std::optional<Timing>> groups;
    /// The stored arrays that it reads at its own position.
    Refs streams;
    Footprint footprint;
    /// Of its own code, and of all that is inlined at its own position.
    std::size_t size = 0;
  };

  Sources sources_of(Ref array, llvm::ArrayRef<Ref> operands) const {
    Sources sources;
    sources.size = code_size(ir::operation_of(array));
    const auto note = [&](Ref source, bool direct) {
      sources.footprint.add(source, direct);
      const auto found = grouping_.places.find(source);
      if (found == grouping_.places.end())
        return;
      const auto *map = source->as<ir::Map>();
      const Place &place = found->second;
      const bool is_at_hand = direct && place.timing != Timing::Scattered && !(map && map->is_barrier);
      const auto entry = sources.groups.try_emplace(place.group, place.timing).first;
      entry->second = is_at_hand ? joint_timing(entry->second, place.timing) : std::nullopt;
    };
    Refs indexed = indexed_by(array);
    if (restoring_.contains(array) && !operands.empty())
      llvm::erase_value(indexed, operands.front());
    for (Ref node : ir::postorder(operands, [&](Ref each) {
           return inlined_.contains(each) ? ir::operation_of(each).arrays : Refs();
         })) {
      if (inlined_.contains(node)) {
        indexed.append(indexed_by(node));
        sources.size += code_size(ir::operation_of(node));
      } else {
        note(node, true);
        sources.streams.push_back(node);
      }
    }
    const auto all_reads = [&](Ref node) {
      Refs reads;
      if (inlined_.contains(node)) {
        reads = ir::operation_of(node).arrays;
        reads.append(indexed_by(node));
      }
      return reads;
    };
    // A scalar can take other scalars from its own kernel.
    const bool is_scalar = array->as<ir::Generate>() && array->rank() == 0 &&
                           llvm::none_of(indexed, [&](Ref each) { return inlined_.contains(each); });
    for (Ref node : ir::postorder(indexed, all_reads))
      if (!inlined_.contains(node))
        note(node, is_scalar && node->rank() == 0);
    return sources;
  }

  std::optional<Traversal> traversal_of(Ref array) const {
    if (is_elementwise(array))
      return std::nullopt;
    const ir::Operation operation = ir::operation_of(array);
    const Refs &shape = operation.arrays[0]->shape;
    if (const auto *scan = array->as<ir::Scan>())
      return Traversal{shape, scan->offsets, true, scan->direction, scan->seed != nullptr};
    return Traversal{shape, operation.offsets, filtered_.contains(leaders_.lookup(array))};
  }

  /// `operands` is when its kernel has those.
  Timing timing_of(Ref array, Timing operands) const {
    if (array->as<ir::Filter>() || keeps_apart(array))
      return Timing::Scattered;
    const std::optional<Traversal> traversal = traversal_of(array);
    if (!traversal)
      return operands;
    const auto *scan = array->as<ir::Scan>();
    if (!scan || scan->form == ir::ScanForm::Total)
      return traversal->scans ? Timing::Once : Timing::Folded;
    if (scan->form != ir::ScanForm::Full)
      return Timing::Each;
    return traversal->is_flat() ? Timing::EachAndOnce : Timing::Scattered;
  }

  /// Whether any of the other sources waits for `host`, directly or not.
  bool is_upstream(unsigned host, const Sources &sources) const {
    llvm::SetVector<unsigned> found;
    for (const auto &[group, timing] : sources.groups)
      if (group != host)
        found.insert(group);
    for (std::size_t i = 0; i < found.size() && found.count(host) == 0; ++i)
      found.insert(groups_[found[i]].needs.begin(), groups_[found[i]].needs.end());
    return found.count(host) != 0;
  }

  /// A kernel that is no source has an array's streams from the start.
  static std::optional<Timing> timing_in(unsigned host, const Sources &sources) {
    const auto found = sources.groups.find(host);
    return found == sources.groups.end() ? Timing::Early : found->second;
  }

  bool has_leader_in(Ref array, unsigned host) const {
    const auto leader = grouping_.places.find(leaders_.lookup(array));
    return leader != grouping_.places.end() && leader->second.group == host;
  }

  /// What an array adds to a kernel's running values.
  std::size_t accumulator_bytes(Ref array, unsigned host) const {
    if (is_elementwise(array) || has_leader_in(array, host))
      return 0;
    Footprint value;
    value.add(array, true);
    return array->as<ir::Filter>() ? sizeof(std::int64_t) : value.bytes();
  }

  bool must_stay_out_of(Ref array, const Group &group) const {
    return llvm::any_of(group.members, [&](Ref member) {
      return apart_.contains({array, member}) || apart_.contains({member, array});
    });
  }

  /// A sort carries the values of all its members.
  static bool has_room_for(Ref sort, const Group &group) {
    std::size_t bytes = ir::packed_size(sort->type.leaves());
    for (Ref member : group.members)
      bytes += ir::packed_size(member->type.leaves());
    return bytes <= ir::max_sort_value_bytes;
  }

  bool can_join(Ref array, unsigned host, const Sources &sources) const {
    const Group &group = groups_[host];
    const std::optional<Timing> timing = timing_in(host, sources);
    if (array->as<ir::Sort>())
      return timing == Timing::Early && has_leader_in(array, host) && has_room_for(array, group) &&
             !is_upstream(host, sources);
    if (!timing || keeps_apart(array) || keeps_apart(group.members.front()))
      return false;
    if (group.size + sources.size > max_kernel_size && !has_leader_in(array, host))
      return false;
    if (const std::optional<Traversal> traversal = traversal_of(array)) {
      // What is scanned must be there from the start. What a filter moves need not be.
      const auto *filter = array->as<ir::Filter>();
      const std::optional<Timing> combined =
          filter ? timing_in(host, sources_of(array, filter->flags)) : timing;
      // The n + 1 values of a full scan do not lie on the tree of its n elements.
      const bool is_timely = traversal->scans ? combined == Timing::Early && timing <= Timing::Each
                                              : timing <= Timing::Each || (timing == Timing::EachAndOnce &&
                                                                           ir::nesting_of(array).is_exact());
      const std::size_t more = accumulator_bytes(array, host);
      if (!is_timely || (timing == Timing::Early && must_stay_out_of(array, group)) ||
          (group.traversal && (!merged(*group.traversal, *traversal) ||
                               (more > 0 && group.accumulator_bytes + more > max_accumulator_bytes))))
        return false;
    }
    Footprint together = group.footprint;
    together.add(sources.footprint);
    return (together.bytes() <= 2 * Footprint::limit ||
            (together.bytes() == group.footprint.bytes() && group.members.size() == 1)) &&
           !is_upstream(host, sources);
  }

  std::optional<unsigned> host_for(Ref array, const Sources &sources) const {
    llvm::SetVector<unsigned> candidates;
    if (const auto leader = grouping_.places.find(leaders_.lookup(array)); leader != grouping_.places.end())
      candidates.insert(leader->second.group);
    for (const auto &[group, timing] : llvm::reverse(sources.groups))
      candidates.insert(group);
    for (Ref stream : sources.streams)
      if (const auto readers = readers_.find(stream); readers != readers_.end())
        candidates.insert(readers->second.rbegin(), readers->second.rend());
    const auto found =
        llvm::find_if(candidates, [&](unsigned host) { return can_join(array, host, sources); });
    return found == candidates.end() ? std::nullopt : std::optional(*found);
  }

  /// The kernel of the scan whose result a transposition can write as it comes.
  std::optional<unsigned> scan_for(Ref array, const Sources &sources) const {
    // The values of a full scan are scattered, but it can scatter them anywhere.
    if (Ref source = as_transposition(array)->source; source->as<ir::Scan>())
      return is_upstream(grouping_.places.lookup(source).group, sources)
                 ? std::nullopt
                 : std::optional(grouping_.places.lookup(source).group);
    for (const auto &[group, timing] : llvm::reverse(sources.groups))
      if (timing == Timing::Each && can_join(array, group, sources))
        return group;
    return std::nullopt;
  }

  void place(Ref array) {
    if (restoring_.contains(array)) {
      const Sources sources = sources_of(array, as_transposition(array)->source);
      if (const std::optional<unsigned> host = scan_for(array, sources)) {
        add_to(*host, array, sources, Timing::Scattered);
        return;
      }
    }
    const Sources sources = sources_of(array, ir::operation_of(array).arrays);
    const unsigned host = host_for(array, sources).value_or(static_cast<unsigned>(groups_.size()));
    if (host == groups_.size())
      groups_.emplace_back();
    add_to(host, array, sources, *timing_in(host, sources));
  }

  /// `operands` is when the kernel has those.
  void add_to(unsigned host, Ref array, const Sources &sources, Timing operands) {
    Group &group = groups_[host];
    if (const std::optional<Traversal> traversal = traversal_of(array))
      group.traversal = group.traversal ? merged(*group.traversal, *traversal) : traversal;
    group.accumulator_bytes += accumulator_bytes(array, host);
    group.size += sources.size;
    group.footprint.add(sources.footprint);
    group.footprint.add(array, true);
    group.members.push_back(array);
    grouping_.places[array] = {host, timing_of(array, operands)};
    for (const auto &[source, timing] : sources.groups)
      if (source != host)
        group.needs.insert(source);
    // What a kernel reads only with its totals has another length than what it runs over.
    if (operands > Timing::Each || keeps_apart(array))
      return;
    for (Ref stream : sources.streams) {
      llvm::SmallVector<unsigned> &readers = readers_[stream];
      if (!llvm::is_contained(readers, host))
        readers.push_back(host);
      if (readers.size() > remembered_readers)
        readers.erase(readers.begin());
    }
  }

  /// An array that joins an old kernel can make it wait for a newer one.
  Grouping in_dependency_order() {
    const auto group_of = [&](Ref member) -> Group & {
      return groups_[grouping_.places.find(member)->second.group];
    };
    Refs firsts;
    for (const Group &group : groups_)
      firsts.push_back(group.members.front());
    const auto needed = [&](Ref first) {
      Refs others;
      for (const unsigned group : group_of(first).needs)
        others.push_back(firsts[group]);
      return others;
    };
    Grouping ordered{{}, llvm::DenseMap<Ref, Place>(), grouping_.equal_extents};
    for (Ref first : ir::postorder(firsts, needed)) {
      const auto position = static_cast<unsigned>(ordered.groups.size());
      for (Ref member : ordered.groups.emplace_back(std::move(group_of(first).members)))
        ordered.places[member] = {position, grouping_.places[member].timing};
    }
    return ordered;
  }

  std::vector<Ref> arrays_;
  llvm::DenseMap<Ref, Ref> leaders_;
  llvm::DenseSet<Ref> restoring_;
  llvm::DenseSet<Ref> inlined_;
  llvm::DenseSet<std::pair<Ref, Ref>> apart_;
  /// The leader of each pass that has a filter in it. A count alone is only a fold.
  llvm::DenseSet<Ref> filtered_;
  Grouping grouping_;
  std::vector<Group> groups_;
  /// The kernels that read a stored array at their own positions.
  llvm::DenseMap<Ref, llvm::SmallVector<unsigned>> readers_;
};

} // namespace

Grouping group_into_kernels(const ir::Program &program) { return Grouper(program).run(); }

} // namespace gridfold::analysis
