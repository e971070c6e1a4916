#include "analysis/fusion/chains.h"

#include "analysis/fusion/elements.h"
#include "ir/walk.h"

#include <llvm/ADT/DenseSet.h>

namespace gridfold::analysis {
namespace {

using LeafKey = std::pair<Ref, unsigned>;

/// Each pass is code of its own to compile, and each byte of an element takes room on the chip.
constexpr std::size_t most_passes = 8;
constexpr std::size_t most_chained_bytes = 64;

LeafKey key_for(const Leaf &leaf) { return {leaf.array, leaf.index}; }

void add_once(std::vector<Leaf> &leaves, const Leaf &leaf) {
  if (!llvm::is_contained(leaves, leaf))
    leaves.push_back(leaf);
}

std::size_t size_of_all(llvm::ArrayRef<Leaf> leaves) {
  std::size_t bytes = 0;
  for (const Leaf &leaf : leaves)
    bytes += size_of(leaf.type());
  return bytes;
}

class Chainer {
public:
  Chainer(Schedule &schedule, const EqualExtents &extents) : schedule_(schedule), extents_(extents) {}

  void run() {
    for (Kernel &kernel : schedule_.kernels)
      place(std::move(kernel));
    schedule_.kernels.clear();
    for (const ir::Output &output : schedule_.program.outputs)
      for (unsigned leaf = 0; leaf < output.array->type.leaves().size(); ++leaf)
        needed_elsewhere_.insert({output.array, leaf});
    for (ChainBody &chain : chains_)
      schedule_.kernels.push_back(chain.passes.size() == 1 ? std::move(chain.passes[0])
                                                           : kernel_of(std::move(chain)));
  }

private:
  bool can_be_pass(const Kernel &kernel) const {
    const Space &space = kernel.space;
    const bool is_map = kernel.as<MapBody>() && space.rank() > 1 &&
                        (!space.indexed || extents_.are_equal(space.indexed->shape, space.domain->shape));
    return (is_map || runs_of<Rows>(kernel)) &&
           ir::packed_size(accumulator_of(kernel)) <= most_chained_bytes &&
           llvm::all_of(space.domain->shape, ir::is_fixed);
  }

  /// Notes how a chain would hold a leaf that one of its passes writes, and returns whether it can.
  static bool hand_on(ChainBody &chain, const ir::Load &load, const Space &reader) {
    const Leaf leaf{load.array, load.leaf};
    const auto target_in = [&](const Writes &writes) {
      const auto found =
          llvm::find_if(writes.targets, [&](const Target &target) { return target.leaf == leaf; });
      return found == writes.targets.end() ? nullptr : &*found;
    };
    for (const Kernel &pass : chain.passes) {
      if (const Target *each = target_in(*each_of(pass))) {
        add_once(chain.kept, leaf);
        return !each->offset && is_stream(load);
      }
      if (const auto *fold = pass.as<FoldBody>(); fold && target_in(fold->once)) {
        add_once(chain.row_values, leaf);
        return load.offset && !load.guarded &&
               (load.offset == reader.row || is_formal(load.offset, Formal::Role::Segment));
      }
    }
    return false;
  }

  bool try_to_join(std::size_t host, const Kernel &kernel) {
    const std::vector<Kernel> &passes = chains_[host].passes;
    if (passes.size() == most_passes || !can_be_pass(passes[0]) || !can_be_pass(kernel) ||
        !extents_.are_equal(passes[0].space.domain->shape, kernel.space.domain->shape) ||
        (passes.size() == 1 && !runs_of<Rows>(passes[0])))
      return false;
    ChainBody joined = chains_[host];
    for (const ir::Load *load : loads_of(all_code(kernel))) {
      const auto writer = writers_.find({load->array, load->leaf});
      if (writer != writers_.end() && writer->second == host && !hand_on(joined, *load, kernel.space))
        return false;
    }
    joined.passes.push_back(kernel);
    if (size_of_all(joined.kept) + size_of_all(inputs_of(joined)) > most_chained_bytes)
      return false;
    chains_[host] = std::move(joined);
    return true;
  }

  /// It can move up to the last kernel that it needs.
  void place(Kernel kernel) {
    const std::vector<Argument> arguments = kernel.arguments;
    std::optional<std::size_t> host;
    for (const Argument &argument : arguments)
      if (const auto writer = writers_.find(key_for(argument.leaf)); writer != writers_.end())
        host = std::max(host.value_or(0), writer->second);
    if (!host || !try_to_join(*host, kernel)) {
      host = chains_.size();
      chains_.emplace_back().passes.push_back(std::move(kernel));
    }
    for (const auto &[role, leaf] : arguments)
      if (role == Argument::Role::Write)
        writers_[key_for(leaf)] = *host;
      else if (const auto writer = writers_.find(key_for(leaf));
               writer != writers_.end() && writer->second != *host)
        needed_elsewhere_.insert(key_for(leaf));
  }

  Kernel kernel_of(ChainBody chain) const {
    Kernel kernel;
    kernel.space = {chain.passes[0].space.domain, chain.passes[0].space.size};
    llvm::DenseSet<std::pair<LeafKey, unsigned>> seen;
    for (const Kernel &pass : chain.passes) {
      llvm::append_range(kernel.computed, pass.computed);
      for (const Argument &argument : pass.arguments) {
        const Leaf &leaf = argument.leaf;
        const bool is_held =
            llvm::is_contained(chain.kept, leaf) || llvm::is_contained(chain.row_values, leaf);
        const bool leaves =
            argument.role == Argument::Role::Write && needed_elsewhere_.contains(key_for(leaf));
        if ((!is_held || leaves) && seen.insert({key_for(leaf), static_cast<unsigned>(argument.role)}).second)
          kernel.arguments.push_back(argument);
      }
    }
    name_after_computed(kernel);
    kernel.body = std::move(chain);
    return kernel;
  }

  Schedule &schedule_;
  const EqualExtents &extents_;
  /// Each kernel starts as a chain of one.
  std::vector<ChainBody> chains_;
  llvm::DenseMap<LeafKey, std::size_t> writers_;
  llvm::DenseSet<LeafKey> needed_elsewhere_;
};

} // namespace

void chain_rows(Schedule &schedule, const EqualExtents &extents) { Chainer(schedule, extents).run(); }

std::shared_ptr<const Schedule> part_chains(std::shared_ptr<const Schedule> schedule,
                                            llvm::function_ref<bool(const Kernel &)> must_part) {
  std::vector<bool> parts;
  parts.reserve(schedule->kernels.size());
  for (const Kernel &kernel : schedule->kernels)
    parts.push_back(kernel.as<ChainBody>() && must_part(kernel));
  if (!llvm::is_contained(parts, true))
    return schedule;
  Schedule parted{schedule->program, {}, schedule->faults, schedule->per_round};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Kernel &kernel = schedule->kernels[i];
    llvm::append_range(parted.kernels,
                       parts[i] ? llvm::ArrayRef<Kernel>(kernel.as<ChainBody>()->passes) : kernel);
  }
  return std::make_shared<const Schedule>(std::move(parted));
}

} // namespace gridfold::analysis
