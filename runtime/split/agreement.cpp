#include "runtime/split/agreement.h"

#include "support/error.h"

#include <llvm/Support/xxhash.h>

namespace gridfold::runtime::split {
namespace {

const std::string &name_of_input(const CompiledSplit &compiled, std::size_t i) {
  return compiled.splitting.program.inputs[i]->as<ir::Input>()->name;
}

Array all_of_source(const Source &source) {
  const auto *reader = std::get_if<Reader>(&source);
  return reader ? reader->read(0, 0, reader->shape.empty() ? 1 : reader->shape[0]) : std::get<Array>(source);
}

/// Only the host cuts across rows, or follows strides.
Source usable(const Source &source, const std::optional<Cut> &cut, const Place &place) {
  if (cut && std::holds_alternative<Reader>(source))
    return source;
  const Array array = all_of_source(source);
  const Storage &storage = storage_of(array);
  const bool can_stay = storage.strides.empty() && storage.is_on(place) &&
                        (!cut || has_whole_slabs(storage.shape, cut->position));
  return can_stay ? array : array.to_host();
}

std::uint64_t hash_of(const Array &array) {
  const Array host = array.to_host();
  const Storage &storage = storage_of(host);
  std::uint64_t hash = 0;
  for (std::size_t leaf = 0; storage.count > 0 && leaf < storage.leaves.size(); ++leaf)
    hash = (hash * 31) + llvm::xxHash64(llvm::StringRef(static_cast<const char *>(storage.leaves[leaf]),
                                                        storage.leaf_bytes(leaf)));
  return hash;
}

/// A sink is written while the inputs are still being read.
void check_overlaps(const CompiledSplit &compiled, const std::vector<Source> &inputs,
                    const std::vector<Sink> &sinks) {
  std::vector<Array> earlier;
  for (const Source &source : inputs)
    if (const auto *array = std::get_if<Array>(&source))
      earlier.push_back(*array);
  const auto overlap = [](const Storage &a, const Storage &b) {
    for (std::size_t i = 0; a.count > 0 && i < a.leaves.size(); ++i)
      for (std::size_t j = 0; b.count > 0 && j < b.leaves.size(); ++j)
        if (const auto first = std::bit_cast<std::uintptr_t>(a.leaves[i]),
            second = std::bit_cast<std::uintptr_t>(b.leaves[j]);
            first < second + b.leaf_bytes(j) && second < first + a.leaf_bytes(i))
          return true;
    return false;
  };
  for (const auto &[sink, output] : llvm::zip(sinks, compiled.splitting.program.outputs)) {
    if (!sink.array)
      continue;
    for (const Array &other : earlier)
      if (overlap(storage_of(*sink.array), storage_of(other)))
        fail(ErrorKind::InvalidArgument, "output {}: its sink overlaps an input, or another sink",
             output.name);
    earlier.push_back(*sink.array);
  }
}

/// For each input its shape, and then a hash of it if it is whole.
std::string summary_of(const std::vector<Source> &sources, const std::vector<std::optional<Cut>> &cuts,
                       bool hashes) {
  std::vector<std::int64_t> words;
  for (const auto &[source, cut] : llvm::zip(sources, cuts)) {
    llvm::append_range(words, shape_of(source));
    words.push_back(hashes && !cut ? static_cast<std::int64_t>(hash_of(std::get<Array>(source))) : 0);
  }
  return {reinterpret_cast<const char *>(words.data()), words.size() * sizeof words[0]};
}

/// Takes an input's words off the front of each rank's summary.
Bounds compare_input(const CompiledSplit &compiled, std::size_t i, std::vector<std::string_view> &summaries) {
  const std::optional<Cut> &cut = compiled.splitting.input_cuts[i];
  Bounds bounds{0};
  Shape first;
  for (std::size_t rank = 0; rank < summaries.size(); ++rank) {
    Shape words(compiled.splitting.program.inputs[i]->rank() + 1);
    summaries[rank].remove_prefix(
        summaries[rank].copy(reinterpret_cast<char *>(words.data()), words.size() * 8));
    if (cut)
      bounds.push_back(bounds.back() + std::exchange(words[cut->position], 0));
    if (rank == 0)
      first = words;
    if (words != first)
      fail(ErrorKind::InvalidShape, "input {}: {}, but rank {} and rank 0 differ", name_of_input(compiled, i),
           cut ? "its parts must have the same extents on every other axis"
               : "is whole, so all must give the same",
           rank);
  }
  return bounds;
}

} // namespace

ir::Sizes sizes_of(const Executable &executable, const std::vector<Source> &inputs,
                   const std::vector<Shape> &shapes) {
  static char unread = 0;
  std::vector<Array> stand_ins;
  for (const auto &[source, shape] : llvm::zip(inputs, shapes))
    stand_ins.push_back(
        shape.empty() ? all_of_source(source)
                      : Array::borrow_host(type_of(source), shape,
                                           std::vector<void *>(type_of(source).leaves().size(), &unread)));
  Lowering &lowering = compilation_of(executable).lowering();
  ir::Sizes sizes = SizeReader(lowering.source())(stand_ins, std::nullopt);
  check_arrays(lowering.source(), *lowering.signature(sizes), stand_ins, {});
  return sizes;
}

AgreedInputs agree_on_inputs(const Executable &executable, const CompiledSplit &compiled, Team &team,
                             const std::vector<Source> &inputs, const std::vector<Sink> &sinks) {
  const std::vector<std::string> digests = team.gather(compiled.digest);
  if (const auto other = llvm::find_if(digests, [&](const std::string &each) { return each != digests[0]; });
      other != digests.end())
    fail(ErrorKind::InvalidArgument,
         "split: rank {} has another program, size to split or back end than rank 0",
         other - digests.begin());
  const std::vector<std::optional<Cut>> &cuts = compiled.splitting.input_cuts;
  AgreedInputs agreed;
  for (const Source &source : inputs)
    agreed.shapes.push_back(shape_of(source));
  // This says what is wrong with their number, their types or their ranks.
  const std::vector<Port> ports = executable.program().inputs();
  if (!std::ranges::equal(inputs, ports, [](const Source &source, const Port &port) {
        return type_of(source) == port.type && std::ssize(shape_of(source)) == port.rank;
      }))
    sizes_of(executable, inputs, agreed.shapes);

  Place &place = compilation_of(executable).place();
  for (const auto &[source, cut] : llvm::zip(inputs, cuts)) {
    if (const auto *array = std::get_if<Array>(&source); array && !storage_of(*array).allocation)
      storage_of(*array).place->wait(std::nullopt);
    agreed.sources.push_back(usable(source, cut, place));
  }
  check_overlaps(compiled, agreed.sources, sinks);
  const std::vector<std::string> all = team.gather(summary_of(agreed.sources, cuts, team.size() > 1));
  std::vector<std::string_view> summaries(all.begin(), all.end());
  std::vector<Bounds> bounds;
  for (std::size_t i = 0; i < cuts.size(); ++i) {
    bounds.push_back(compare_input(compiled, i, summaries));
    if (cuts[i])
      agreed.shapes[i][cuts[i]->position] = bounds[i].back();
  }
  agreed.sizes = sizes_of(executable, agreed.sources, agreed.shapes);
  check_merged_sizes(compiled, agreed.sizes);
  for (std::size_t i = 0; i < cuts.size(); ++i)
    if (cuts[i] && agreed.bounds.try_emplace(cuts[i]->axis.offset, bounds[i]).first->second != bounds[i])
      fail(ErrorKind::InvalidShape,
           "input {}: on each rank, inputs of one extent must have parts of one length",
           name_of_input(compiled, i));
  return agreed;
}

} // namespace gridfold::runtime::split
