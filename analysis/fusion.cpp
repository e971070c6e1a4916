#include "analysis/fusion.h"

#include "analysis/flatten.h"
#include "analysis/grouping.h"
#include "analysis/kernel_interface.h"
#include "ir/passes/passes.h"
#include "ir/walk.h"
#include "support/error.h"
#include "support/log.h"
#include "support/text.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringMap.h>

#include <functional>
#include <optional>

namespace gridfold::analysis {
namespace {

using Demand = llvm::DenseSet<std::pair<Ref, unsigned>>;

/// Where in a kernel code runs.
enum class Phase : std::uint8_t { Element, Each, Once };

class KernelBuilder {
public:
  KernelBuilder(Schedule &schedule, const Grouping &grouping, unsigned index)
      : grouping_(grouping), index_(index), leader_(grouping.groups[index].leader),
        combines_(leader_->as<ir::Fold>() || leader_->as<ir::Scan>()),
        domain_(combines_ ? ir::operation_of(leader_).arrays[0] : leader_), flattener_(schedule, domain_) {}

  /// Null if nothing in the group is demanded.
  std::optional<Kernel> build(const Demand &demand) {
    const std::vector<Leaf> each = demanded(demand, Timing::Once);
    const std::vector<Leaf> once = demanded(demand, Timing::Each);
    if (each.empty() && once.empty())
      return std::nullopt;
    kernel_.domain = domain_;
    if (const auto *scan = leader_->as<ir::Scan>())
      kernel_.reversed = scan->direction == ir::Direction::Right;
    if (combines_)
      build_combining();
    kernel_.each = writes(each, Phase::Each);
    kernel_.once = writes(once, Phase::Once);
    kernel_.computed.assign(worked_on_.begin(), worked_on_.end());
    name_kernel();
    describe_interface(kernel_);
    return std::move(kernel_);
  }

private:
  std::vector<Leaf> demanded(const Demand &demand, Timing except) const {
    std::vector<Leaf> leaves;
    for (Ref member : grouping_.groups[index_].members)
      for (unsigned leaf = 0; leaf < member->type.leaves().size(); ++leaf)
        if (demand.contains({member, leaf}) && grouping_.places.find(member)->second.timing != except)
          leaves.push_back({member, leaf});
    return leaves;
  }

  void build_combining() {
    if (domain_->rank() > 1)
      fail(ErrorKind::Unsupported,
           "{}: the array has rank {}, and the CUDA back end folds and scans only rank 1; the interpreter "
           "takes any rank",
           ir::operation_name(leader_->kind), domain_->rank());
    const ir::Operation operation = ir::operation_of(leader_);
    const auto *fold = leader_->as<ir::Fold>();
    kernel_.traits.skeleton = fold ? Skeleton::Fold : Skeleton::Scan;
    kernel_.accumulator.assign(leader_->type.leaves().begin(), leader_->type.leaves().end());
    kernel_.element = flattener_.code(evaluate(domain_, Phase::Element)[domain_]);
    if (operation.seed)
      kernel_.seed = flattener_.code(seed());

    const Terms first = flattener_.accumulator(Side::First, leader_->type);
    const Terms second = flattener_.accumulator(Side::Second, leader_->type);
    const Code forward = flattener_.code(flattener_.call(leader_, operation.body, {first, second}));
    const Code backward = flattener_.code(flattener_.call(leader_, operation.body, {second, first}));
    kernel_.combine = kernel_.reversed ? backward : forward;
    // Operands are kept in one canonical order, so an operator that is the same code both ways round
    // commutes.
    kernel_.traits.commutes = (fold && fold->commutes) || forward.roots() == backward.roots();
    worked_on_.insert(leader_);
  }

  Terms seed() { return flattener_.call(leader_, ir::operation_of(leader_).seed, {}); }

  /// Whether this kernel computes an array, rather than loading it.
  bool computes(Ref array) const {
    const auto place = grouping_.places.find(array);
    return place == grouping_.places.end() ? !array->as<ir::Input>() : place->second.group == index_;
  }

  /// The value of one of the kernel's own fold or scan results.
  Terms running_value(Ref array, Phase phase) {
    const auto *scan = array->as<ir::Scan>();
    const bool ends_with_seed = scan && scan->form == ir::ScanForm::Full && kernel_.reversed;
    if (phase == Phase::Once && ends_with_seed)
      return seed();
    const bool is_after = phase == Phase::Each && (ends_with_seed || scan->form == ir::ScanForm::Inclusive);
    return flattener_.accumulator(is_after ? Side::Second : Side::First, array->type);
  }

  /// The arrays that must be evaluated before `array`.
  Refs prerequisites(Ref array) const {
    if (!computes(array) || array->as<ir::Fold>() || array->as<ir::Scan>())
      return {};
    const ir::Operation operation = ir::operation_of(array);
    Refs arrays = operation.arrays;
    for (Ref indexed : ir::indexed_arrays(operation.body))
      if (computes(indexed))
        arrays.push_back(indexed);
    return arrays;
  }

  /// The elements of `arrays`, and of all that they are made from, at the phase's position.
  llvm::DenseMap<Ref, Terms> evaluate(llvm::ArrayRef<Ref> arrays, Phase phase) {
    Ref position =
        phase == Phase::Once && !arrays.empty() ? flattener_.extent(domain_, 0) : flattener_.position();
    llvm::DenseMap<Ref, Terms> values;
    for (Ref array : ir::postorder(arrays, [&](Ref node) { return prerequisites(node); })) {
      if (!computes(array)) {
        values[array] = flattener_.load(array, position);
        continue;
      }
      Terms value;
      if (const auto *generate = array->as<ir::Generate>()) {
        value = flattener_.call(array, generate->body, flattener_.indices_at(array, position));
      } else if (const auto *map = array->as<ir::Map>()) {
        llvm::SmallVector<Terms> arguments;
        for (Ref operand : map->arrays)
          arguments.push_back(values[operand]);
        value = flattener_.call(array, map->body, arguments);
      } else {
        value = running_value(array, phase);
      }
      if (array->rank() == 0)
        flattener_.provide(array, value);
      values[array] = std::move(value);
      worked_on_.insert(array);
    }
    return values;
  }

  Writes writes(const std::vector<Leaf> &targets, Phase phase) {
    Refs arrays;
    for (const Leaf &target : targets)
      arrays.push_back(target.array);
    llvm::DenseMap<Ref, Terms> values = evaluate(arrays, phase);
    Terms terms;
    for (const Leaf &target : targets)
      terms.push_back(values[target.array][target.index]);
    return {targets, flattener_.code(terms)};
  }

  /// Names come from the operations alone, so nothing that a user wrote can become code.
  void name_kernel() {
    constexpr std::size_t max_names = 6;
    std::vector<std::string> names;
    for (Ref array : worked_on_)
      if (std::string name = ir::operation_name(array->kind); names.empty() || names.back() != name)
        names.push_back(std::move(name));
    if (names.size() > max_names)
      names = {names.front(), "etc", combines_ ? ir::operation_name(leader_->kind) : names.back()};
    kernel_.traits.operations = join(names);
    kernel_.traits.name = "gridfold_" + join(names, std::identity(), "_");
  }

  const Grouping &grouping_;
  unsigned index_;
  Ref leader_;
  bool combines_;
  Ref domain_;
  Flattener flattener_;
  llvm::SetVector<Ref> worked_on_;
  Kernel kernel_;
};

} // namespace

Schedule fuse(const ir::Program &program) {
  Schedule schedule{ir::optimize(program), {}, {}};
  const Grouping grouping = group_into_kernels(schedule.program);

  Demand demand;
  for (const ir::Output &output : schedule.program.outputs)
    for (unsigned leaf = 0; leaf < output.array->type.leaves().size(); ++leaf)
      demand.insert({output.array, leaf});
  for (auto index = static_cast<unsigned>(grouping.groups.size()); index-- > 0;) {
    std::optional<Kernel> kernel = KernelBuilder(schedule, grouping, index).build(demand);
    if (!kernel)
      continue;
    for (const Argument &argument : kernel->arguments)
      if (argument.role == Argument::Role::Read)
        demand.insert({argument.leaf.array, argument.leaf.index});
    schedule.kernels.push_back(std::move(*kernel));
  }
  std::reverse(schedule.kernels.begin(), schedule.kernels.end());

  // Profiles and error messages must tell a program's kernels apart.
  llvm::StringMap<int> uses;
  for (Kernel &kernel : schedule.kernels)
    if (const int use = ++uses[kernel.traits.name]; use > 1)
      kernel.traits.name += fmt::format("_{}", use);
  log(Topic::Passes, [&] {
    return fmt::format("fusion: {} ({})", count_of(schedule.kernels.size(), "kernel"),
                       join(schedule.kernels, [](const Kernel &kernel) { return kernel.traits.name; }));
  });
  return schedule;
}

} // namespace gridfold::analysis
