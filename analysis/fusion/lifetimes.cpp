#include "analysis/fusion/lifetimes.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/Support/MathExtras.h>

namespace gridfold::analysis {

std::size_t bytes_of(const Leaf &leaf, const ShapeOf &shape_of) {
  return static_cast<std::size_t>(ir::element_count(shape_of(leaf.array))) * size_of(leaf.type());
}

Temporaries::Temporaries(const Schedule &schedule, const ShapeOf &shape_of) {
  constexpr std::size_t cache_line = 128;
  const std::vector<Kernel> &kernels = schedule.kernels;
  llvm::DenseMap<std::pair<Ref, unsigned>, std::size_t> last_use;
  for (std::size_t i = 0; i < kernels.size(); ++i)
    for (const Argument &argument : kernels[i].arguments)
      last_use[{argument.leaf.array, argument.leaf.index}] = i;
  llvm::DenseSet<Ref> outputs;
  for (const ir::Output &output : schedule.program.outputs) {
    outputs.insert(output.array);
    // The host reads this after the run.
    if (const std::optional<ir::CountedExtent> length = counted_length(output.array))
      last_use[{length->count, 0}] = kernels.size();
  }

  struct Live {
    std::size_t end;
    std::size_t last_use;
  };
  std::map<std::size_t, Live> by_start;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    std::erase_if(by_start, [&](const auto &entry) { return entry.second.last_use < i; });
    for (const auto &[role, leaf] : kernels[i].arguments) {
      const std::pair key(leaf.array, leaf.index);
      if (role != Argument::Role::Write || outputs.contains(leaf.array) || offsets.count(key) != 0)
        continue;
      // It takes the first gap that is large enough.
      const std::size_t size = std::max<std::size_t>(bytes_of(leaf, shape_of), 1);
      std::size_t start = 0;
      for (auto next = by_start.begin(); next != by_start.end() && next->first < start + size; ++next)
        start = llvm::alignTo(next->second.end, cache_line);
      by_start[start] = {start + size, last_use[key]};
      offsets[key] = start;
      bytes = std::max(bytes, start + size);
    }
  }
}

} // namespace gridfold::analysis
