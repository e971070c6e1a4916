#include "analysis/fusion/inlining.h"

#include "analysis/fusion/cost.h"
#include "ir/primitive.h"
#include "ir/scope.h"

#include <llvm/ADT/MapVector.h>

#include <map>

namespace gridfold::analysis {
namespace {

using ir::Ref;
using ir::Refs;

/// Inlining at an index recurses, so it stops at this depth.
constexpr int max_index_depth = 32;

bool can_inline(Ref array) {
  const auto *map = array->as<ir::Map>();
  return is_elementwise(array) && !(map && map->is_barrier);
}

/// An array once for each place in a function that indexes it. Scalars do not count.
Refs index_sites(Ref array) {
  Refs sites;
  const ir::Operation operation = ir::operation_of(array);
  for (Ref node : ir::scalar_nodes({operation.body, operation.seed}))
    if (const auto *index = node->as<ir::Index>(); index && !index->indices.empty())
      sites.push_back(index->array);
  return sites;
}

/// The array that a generate only rearranges, reading no element twice; or null.
Ref rearranged_by(Ref array) {
  const auto *generate = array->as<ir::Generate>();
  const auto *read = generate ? generate->body->as<ir::Index>() : nullptr;
  if (!read)
    return nullptr;
  std::size_t axes = 0;
  for (Ref index : read->indices) {
    // Each index is one of the generate's own, moved or mirrored; or is fixed.
    while (index->is_open && !index->as<ir::Parameter>()) {
      const auto *apply = index->as<ir::Apply>();
      if (!apply || (apply->op != Op::Add && apply->op != Op::Sub) ||
          apply->operands[0]->is_open == apply->operands[1]->is_open)
        return nullptr;
      index = apply->operands[apply->operands[0]->is_open ? 0 : 1];
    }
    if (const auto *parameter = index->as<ir::Parameter>())
      axes |= std::size_t{1} << parameter->index;
  }
  return axes + 1 == std::size_t{1} << array->rank() ? read->array : nullptr;
}

/// How many stored arrays a cheap one would read for each of its elements.
std::size_t reads_behind(Ref array, const llvm::DenseSet<Ref> &cheap) {
  const auto sources = [&](Ref each) {
    Refs all;
    if (cheap.contains(each)) {
      all = ir::operation_of(each).arrays;
      all.append(index_sites(each));
    }
    return all;
  };
  return llvm::count_if(ir::postorder(array, sources), [&](Ref each) { return !cheap.contains(each); });
}

/// The arrays that would repeat no costly work if they were inlined.
llvm::DenseSet<Ref> worth_inlining(const ir::Program &program, llvm::ArrayRef<Ref> arrays,
                                   llvm::DenseSet<Ref> needs_storage) {
  for (const ir::Output &output : program.outputs)
    needs_storage.insert(output.array);
  const llvm::DenseSet<Ref> cheap = cheap_arrays(arrays);
  const llvm::DenseMap<Ref, Ref> leaders = pass_leaders(arrays);

  // The array at whose positions an array's elements are computed, or null once there are several.
  llvm::DenseMap<Ref, Ref> consumers;
  const auto note = [&](Ref array, Ref consumer) {
    if (const auto [entry, added] = consumers.try_emplace(array, consumer); entry->second != consumer)
      entry->second = nullptr;
  };
  llvm::DenseSet<Ref> inlined;
  for (Ref array : llvm::reverse(arrays)) {
    Ref consumer = leaders.count(array) != 0 ? leaders.lookup(array) : array;
    if (can_inline(array) && !needs_storage.contains(array) &&
        (consumers.lookup(array) || cheap.contains(array))) {
      inlined.insert(array);
      consumer = consumers.lookup(array);
    }
    for (Ref operand : ir::operation_of(array).arrays)
      note(operand, consumer);
    // Segments tend to gather each element many times, as a sparse matrix does, and each read is a scattered
    // one.
    const bool gathers_often = array->as<ir::Map>() && consumer && ir::operation_of(consumer).offsets;
    for (Ref indexed : indexed_by(array)) {
      if (indexed->rank() == 0 || (gathers_often && reads_behind(indexed, cheap) > 1))
        needs_storage.insert(indexed);
      const auto *generate = array->as<ir::Generate>();
      const bool is_read_once = (generate && generate->reads_once) || indexed == rearranged_by(array);
      note(indexed, consumer && is_read_once ? array : nullptr);
    }
  }
  return inlined;
}

/// Takes arrays out of `inlined` where they would make a kernel too large, or could make it hang.
class Splitter {
public:
  explicit Splitter(llvm::DenseSet<Ref> &inlined) : inlined_(inlined) {}

  void visit(Ref array) {
    const ir::Operation operation = ir::operation_of(array);
    const Refs indexed = indexed_by(array);
    // An index may be out of range, and a loop that starts from nonsense may not end.
    for (Ref source : indexed)
      if (const Reach &reach = reaches_[source]; reach.has_loop || reach.depth >= max_index_depth)
        inlined_.erase(source);

    Refs largest = operation.arrays;
    largest.append(indexed);
    const Copies copies = copies_in(array, largest);
    shed_code(copies);
    llvm::erase_if(largest, [&](Ref source) { return !inlined_.contains(source); });
    llvm::sort(largest,
               [&](Ref a, Ref b) { return std::pair(bytes_of(a), a->id) < std::pair(bytes_of(b), b->id); });
    Reach reach = gather(operation, indexed, copies);
    for (; reach.footprint.bytes() > Footprint::limit && !largest.empty(); largest.pop_back()) {
      Footprint stored;
      stored.add(largest.back(), true);
      if (stored.bytes() >= bytes_of(largest.back()))
        continue;
      inlined_.erase(largest.back());
      reach = gather(operation, indexed, copies);
    }
    if (inlined_.contains(array))
      reaches_[array] = std::move(reach);
  }

private:
  /// All that comes along with an inlined array.
  struct Reach {
    Footprint footprint;
    int depth = 0;
    /// What it reaches by two ways counts twice.
    std::size_t size = 0;
    bool has_loop = false;
  };

  std::size_t bytes_of(Ref array) const { return reaches_.find(array)->second.footprint.bytes(); }

  /// How many times an operation's code would hold each of its sources'.
  using Copies = llvm::MapVector<Ref, std::size_t>;

  static Copies copies_in(Ref array, llvm::ArrayRef<Ref> sources) {
    Copies copies;
    for (const Refs &reads : {ir::operation_of(array).arrays, index_sites(array)})
      for (Ref source : reads)
        ++copies[source];
    for (Ref source : sources)
      copies.insert({source, 1});
    return copies;
  }

  /// Keeps the smallest sources, for as long as they fit together.
  void shed_code(const Copies &copies) {
    std::vector<std::pair<std::size_t, Ref>> sizes;
    for (const auto &[source, count] : copies)
      if (inlined_.contains(source))
        sizes.emplace_back(count * reaches_[source].size, source);
    llvm::sort(sizes, [](const auto &a, const auto &b) {
      return std::pair(a.first, a.second->id) < std::pair(b.first, b.second->id);
    });
    std::size_t total = 0;
    for (const auto &[size, source] : sizes)
      if (total += size; total > max_kernel_size || reaches_[source].size > max_kernel_size / 2)
        inlined_.erase(source);
  }

  Reach gather(const ir::Operation &operation, llvm::ArrayRef<Ref> indexed, const Copies &copies) const {
    Reach reach;
    reach.has_loop = ir::has_loop(operation.body);
    reach.size = code_size(operation);
    const auto add = [&](Ref source, bool is_streamed) {
      if (!inlined_.contains(source)) {
        reach.footprint.add(source, is_streamed);
        return;
      }
      const Reach &behind = reaches_.find(source)->second;
      reach.footprint.add(behind.footprint);
      reach.depth = std::max(reach.depth, behind.depth + (is_streamed ? 0 : 1));
      reach.has_loop |= behind.has_loop;
    };
    for (Ref source : operation.arrays)
      add(source, true);
    for (Ref source : indexed)
      add(source, false);
    for (const auto &[source, count] : copies)
      if (inlined_.contains(source))
        reach.size += count * reaches_.find(source)->second.size;
    return reach;
  }

  llvm::DenseSet<Ref> &inlined_;
  llvm::DenseMap<Ref, Reach> reaches_;
};

} // namespace

bool is_elementwise(Ref array) {
  return array->as<ir::Map>() || array->as<ir::Generate>() || array->as<ir::Reshape>();
}

std::size_t code_size(const ir::Operation &operation) {
  return ir::scalar_nodes({operation.body, operation.seed}).size();
}

Refs indexed_by(Ref array) {
  const ir::Operation operation = ir::operation_of(array);
  Refs arrays = ir::indexed_arrays({operation.body, operation.seed});
  if (operation.offsets)
    arrays.push_back(operation.offsets);
  // A filter works its own length out.
  Refs extents = array->as<ir::Filter>() ? Refs() : array->shape;
  for (const Refs &sources : {operation.arrays, arrays})
    for (Ref source : sources)
      extents.append(source->shape);
  arrays.append(ir::indexed_arrays(extents));
  return arrays;
}

llvm::DenseSet<Ref> cheap_arrays(llvm::ArrayRef<Ref> arrays) {
  constexpr int max_cost = 24;
  constexpr int max_reads = 2;
  constexpr int regular_index_cost = 3;
  struct Price {
    int cost;
    int reads;
    std::size_t bytes;
  };
  const auto element_bytes = [](Ref array) { return ir::packed_size(array->type.leaves()); };
  llvm::DenseMap<Ref, Price> prices;
  llvm::DenseSet<Ref> cheap;
  for (Ref array : arrays) {
    if (!can_inline(array))
      continue;
    const ir::Operation operation = ir::operation_of(array);
    // A map can only index by its data, which scatters its reads.
    Price price{array->as<ir::Map>() ? cost_of(operation.body) : cost_of(operation.body, regular_index_cost),
                0, 0};
    for (const Refs &sources : {operation.arrays, index_sites(array)})
      for (Ref source : sources) {
        // If this array is repeated, a costly source has several consumers, and so is stored.
        const Price behind = cheap.contains(source) ? prices[source] : Price{0, 1, element_bytes(source)};
        price = {price.cost + behind.cost, price.reads + behind.reads, price.bytes + behind.bytes};
      }
    prices[array] = price;
    // Reading it back would take no fewer bytes than a map of many small arrays does.
    const bool gathers_fields = array->as<ir::Map>() && price.bytes <= element_bytes(array);
    if (price.cost <= max_cost && (price.reads <= max_reads || gathers_fields))
      cheap.insert(array);
  }
  return cheap;
}

llvm::DenseMap<Ref, Ref> pass_leaders(llvm::ArrayRef<Ref> arrays) {
  std::map<std::tuple<Ref, Ref, Ref, Ref, ir::Direction>, Ref> by_operands;
  std::map<std::pair<Ref, bool>, Ref> sorts;
  llvm::DenseMap<Ref, Ref> first;
  for (Ref array : arrays) {
    if (const auto *scan = array->as<ir::Scan>())
      first[array] =
          by_operands
              .try_emplace({scan->array, scan->offsets, scan->seed, scan->body, scan->direction}, array)
              .first->second;
    else if (const auto *sort = array->as<ir::Sort>())
      first[array] = sorts.try_emplace({sort->keys, sort->has_starts}, array).first->second;
    else if (array->as<ir::Count>() || array->as<ir::Filter>())
      first[array] = by_operands
                         .try_emplace({ir::operation_of(array).arrays.back(), nullptr, nullptr, nullptr,
                                       ir::Direction::Left},
                                      array)
                         .first->second;
  }
  return first;
}

void Footprint::add(Ref array, bool is_streamed) {
  if (arrays_.insert({array, is_streamed}).second)
    for (const Primitive leaf : array->type.leaves())
      bytes_ += is_streamed ? size_of(leaf) : 1;
}

void Footprint::add(const Footprint &other) {
  for (const auto &[array, is_streamed] : other.arrays_)
    add(array, is_streamed != 0);
}

llvm::DenseSet<Ref> inlined_arrays(const ir::Program &program, llvm::ArrayRef<Ref> arrays,
                                   const llvm::DenseSet<Ref> &stored) {
  llvm::DenseSet<Ref> inlined = worth_inlining(program, arrays, stored);
  Splitter splitter(inlined);
  for (Ref array : arrays)
    splitter.visit(array);
  return inlined;
}

} // namespace gridfold::analysis
