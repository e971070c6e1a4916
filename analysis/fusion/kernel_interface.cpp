#include "analysis/fusion/kernel_interface.h"

#include "analysis/fusion/cost.h"
#include "analysis/fusion/fingerprint.h"
#include "analysis/skeletons/geometry.h"
#include "ir/walk.h"
#include "support/error.h"

#include <llvm/ADT/DenseSet.h>

#include <bit>

namespace gridfold::analysis {
namespace {

using Role = Argument::Role;
using LeafSet = llvm::DenseSet<std::pair<Ref, unsigned>>;

constexpr std::size_t max_parameter_bytes = 32764;
constexpr std::size_t access_bytes = 16;
/// The ordered fold of a chunk needs a lane for each row; more than this gains nothing.
constexpr std::size_t max_rows = 16;
/// With narrow accesses, the elements that a warp's store keeps are neighbours. More rows make up for that.
constexpr std::size_t counted_access_bytes = 4;
constexpr std::size_t counted_rows = 32;
/// A thread's items live in registers, of which it has 1,020 bytes.
constexpr std::size_t max_thread_bytes = 512;

void collect_arguments(Kernel &kernel) {
  Refs roots;
  for (const Code *code : kernel.all_code())
    roots.append(code->roots());
  LeafSet seen;
  for (Ref node : ir::scalar_nodes(roots)) {
    if (node->as<ir::Size>())
      kernel.arguments.push_back({Role::Size, {node, 0}});
    const auto *load = node->as<ir::Load>();
    if (!load || !seen.insert({load->array, load->leaf}).second)
      continue;
    kernel.arguments.push_back({Role::Read, {load->array, load->leaf}});
    if (load->array->rank() == 0 && load->array->as<ir::Input>())
      kernel.arguments.push_back({Role::Value, {load->array, load->leaf}});
  }
  std::vector<Leaf> written;
  for (const Writes *writes : {&kernel.each, &kernel.once, &kernel.reduction.once})
    for (const Target &target : writes->targets)
      written.push_back(target.leaf);
  for (unsigned leaf = 0; kernel.updated && leaf < kernel.accumulator.size(); ++leaf)
    written.push_back({kernel.updated, leaf});
  for (const Leaf &leaf : written)
    if (seen.insert({leaf.array, leaf.index}).second)
      kernel.arguments.push_back({Role::Write, leaf});

  const std::size_t bytes = 8 * (fixed_arguments + kernel.arguments.size());
  if (bytes > max_parameter_bytes)
    fail(ErrorKind::InvalidLaunch,
         "{}: the kernel touches so many arrays that it needs {} bytes of parameters, and the limit is {}",
         kernel.traits.operations, bytes, max_parameter_bytes);
}

std::vector<Leaf> new_streams(const Code &code, LeafSet &seen) {
  std::vector<Leaf> streams;
  for (Ref node : ir::scalar_nodes(code.roots()))
    if (const auto *load = node->as<ir::Load>();
        load && is_stream(*load) && seen.insert({load->array, load->leaf}).second)
      streams.push_back({load->array, load->leaf});
  return streams;
}

void measure(Kernel &kernel) {
  KernelTraits &traits = kernel.traits;
  std::size_t widest = 0;
  const auto bytes_of = [&](llvm::ArrayRef<Leaf> leaves) {
    std::size_t bytes = 0;
    for (const Leaf &leaf : leaves) {
      bytes += size_of(leaf.type());
      widest = std::max(widest, size_of(leaf.type()));
    }
    return bytes;
  };
  traits.read_bytes = bytes_of(kernel.element_streams) + bytes_of(kernel.each_streams);
  for (const Target &target : kernel.each.targets)
    traits.written_bytes += bytes_of(target.leaf);
  traits.accumulator_bytes = accumulator_bytes(kernel.accumulator);
  traits.reduction_bytes = accumulator_bytes(kernel.reduction.accumulator);
  traits.locks = kernel.updated && kernel.atomics.empty();
  traits.element_cost =
      cost_of((traits.skeleton == Skeleton::Map ? kernel.each.code : kernel.element).roots());
  if (traits.skeleton != Skeleton::Map)
    traits.output_cost = cost_of(kernel.each.code.roots()) + cost_of(kernel.reduction.combine.roots());
  traits.combine_cost = cost_of(kernel.combine.roots());

  // The widest stream sets the width, so that a warp's accesses to every stream are contiguous.
  const std::size_t width = std::max<std::size_t>(
      (traits.counts ? counted_access_bytes : access_bytes) / (widest == 0 ? 4 : widest), 1);
  const bool holds_totals = traits.skeleton == Skeleton::Scan && !traits.counts;
  const std::size_t held =
      std::max({traits.read_bytes, holds_totals ? traits.accumulator_bytes : 0, std::size_t{1}});
  traits.max_items = static_cast<int>(
      std::clamp(std::bit_floor(max_thread_bytes / held), std::size_t{1},
                 traits.counts ? std::min<std::size_t>(width, 2) * counted_rows : width * max_rows));
  traits.vector_width = std::min(static_cast<int>(width), traits.max_items);
}

} // namespace

void describe_interface(Kernel &kernel) {
  collect_arguments(kernel);
  LeafSet streamed;
  kernel.element_streams = new_streams(kernel.element, streamed);
  kernel.each_streams = new_streams(kernel.updated ? kernel.destination : kernel.each.code, streamed);
  measure(kernel);
  kernel.traits.fingerprint = fingerprint_of(kernel);
}

} // namespace gridfold::analysis
