#include "runtime/lowering.h"

#include "analysis/fusion/fusion.h"
#include "analysis/fusion/in_place.h"
#include "analysis/fusion/riders.h"
#include "analysis/stages/fixed_staging.h"
#include "ir/operations/foreign_calls.h"
#include "ir/passes/passes.h"
#include "support/access.h"
#include "support/error.h"
#include "support/text.h"

namespace gridfold::runtime {

using detail::Access;

namespace {

bool has_pass_named(const analysis::Kernel &kernel, const std::string &name) {
  const auto *chain = kernel.as<analysis::ChainBody>();
  return chain &&
         llvm::any_of(chain->passes, [&](const analysis::Kernel &pass) { return pass.name == name; });
}

std::shared_ptr<const ir::Program> with_foreign_code(const ir::Program &written,
                                                     const ir::ForeignCode &code) {
  return std::make_shared<const ir::Program>(
      ir::shorten_chains(ir::has_foreign_calls(written) ? ir::link_foreign_calls(written, code) : written));
}

/// Null if it would be the same as with none.
std::shared_ptr<const ir::Program> with_code_from(const Options &options, const ir::Program &written) {
  ir::ForeignCode code{options.device_functions, {}};
  for (const auto &[name, callback] : options.callbacks) {
    if (!callback)
      fail(ErrorKind::InvalidArgument, "compile: the callback {} is empty", name);
    code.callbacks.insert(name);
  }
  const bool has_code = !code.device_functions.empty() || !code.callbacks.empty();
  return has_code && ir::has_foreign_calls(written) ? with_foreign_code(written, code) : nullptr;
}

ir::SumForm sum_form_for(const Options &options) {
  return options.backend == Backend::Cpu ? ir::SumForm::Floats : ir::SumForm::Digits;
}

analysis::Schedule fuse_stage(const analysis::ProgramStage &stage, analysis::KernelNames &uses,
                              const Options &options) {
  if (analysis::foreign_call_of(stage.program))
    return {stage.program, {}, {}};
  analysis::Schedule schedule = analysis::fuse(stage.program, uses, sum_form_for(options));
  analysis::seat_riders(schedule);
  schedule.per_round = stage.when.per_round;
  return schedule;
}

} // namespace

Lowering::Lowering(Program program, Options options, std::shared_ptr<const analysis::Schedule> schedule)
    : program_(std::move(program)), options_(std::move(options)),
      source_(schedule ? Access::impl(program_) : with_foreign_code(*Access::impl(program_), {})),
      linked_(schedule ? nullptr : with_code_from(options_, *Access::impl(program_))),
      is_staged_(!schedule && analysis::needs_stages(linked_ ? *linked_ : *source_)),
      schedule_(std::move(schedule)) {
  if (!linked_)
    linked_ = source_;
  if (!options_.policy)
    fail(ErrorKind::InvalidArgument, "compile: the policy is empty");
  for (const auto &[kernel, policy] : options_.kernel_policies)
    if (!policy)
      fail(ErrorKind::InvalidArgument, "compile: the policy for kernel {} is empty", kernel);
}

std::shared_ptr<const analysis::Schedule> Lowering::schedule() {
  const std::scoped_lock lock(mutex_);
  if (analysis::KernelNames names; !schedule_)
    schedule_ =
        std::make_shared<const analysis::Schedule>(analysis::fuse(*linked_, names, sum_form_for(options_)));
  return schedule_;
}

Lowering &Lowering::for_gpu() {
  if (options_.backend != Backend::Cpu)
    return *this;
  const std::scoped_lock lock(mutex_);
  if (!for_gpu_) {
    Options options = options_;
    options.backend = Backend::Cuda;
    for_gpu_ = std::make_unique<Lowering>(program_, std::move(options));
  }
  return *for_gpu_;
}

std::shared_ptr<const Staged> Lowering::staged() {
  const std::scoped_lock lock(mutex_);
  if (staged_ || !is_staged_)
    return staged_;
  Staged made{analysis::split_into_stages(*linked_), {}};
  made.is_fixed = analysis::has_fixed_layout(made.staging);
  analysis::KernelNames uses;
  std::vector<std::shared_ptr<const analysis::Schedule>> schedules;
  std::vector<const analysis::Schedule *> all;
  all.reserve(made.staging.stages.size());
  for (const analysis::ProgramStage &stage : made.staging.stages)
    all.push_back(
        schedules.emplace_back(std::make_shared<const analysis::Schedule>(fuse_stage(stage, uses, options_)))
            .get());
  made.updates = analysis::find_carried_updates(
      made.staging, [&](std::size_t stage, std::size_t input, std::size_t output) {
        return analysis::can_overwrite(*all[stage], input, output);
      });
  // Policies name a GPU's kernels.
  const Options no_policies;
  const std::vector<const Policy *> policies =
      policies_of(all, options_.backend == Backend::Cpu ? no_policies : options_);
  auto policy = policies.begin();
  for (const auto &[stage, schedule] : llvm::zip(made.staging.stages, schedules)) {
    Options options = options_;
    std::erase_if(options.kernel_policies, [&kernels = schedule->kernels](const auto &given) {
      return llvm::none_of(
          kernels, [&](const analysis::Kernel &kernel) { return has_pass_named(kernel, given.first); });
    });
    for (const analysis::Kernel &kernel : schedule->kernels)
      options.kernel_policies[kernel.name] = **policy++;
    made.stages.push_back(
        std::make_shared<Lowering>(Access::wrap<Program>(std::make_shared<const ir::Program>(stage.program)),
                                   std::move(options), schedule));
  }
  return staged_ = std::make_shared<const Staged>(std::move(made));
}

std::shared_ptr<const Signature> Lowering::signature(const ir::Sizes &sizes) {
  return signatures_.get(sizes, [&] {
    auto signature = std::make_shared<const Signature>(*source_, sizes);
    // A fallback need not read all of its call's operands.
    if (linked_ != source_)
      ir::Shapes(*linked_, sizes).check(*linked_);
    return signature;
  });
}

std::vector<const Policy *> policies_of(llvm::ArrayRef<const analysis::Schedule *> schedules,
                                        const Options &options) {
  std::vector<const analysis::Kernel *> kernels;
  for (const analysis::Schedule *schedule : schedules)
    llvm::append_range(kernels, llvm::make_pointer_range(schedule->kernels));
  std::vector<const Policy *> policies(kernels.size(), &options.policy);
  for (const auto &given : options.kernel_policies) {
    const std::string &key = given.first;
    std::size_t i = 0;
    while (i < kernels.size() && key != kernels[i]->name && key != std::to_string(i))
      ++i;
    // Other sizes may part a chain, or keep it whole.
    const auto is_related = [&](const analysis::Kernel *kernel) {
      return (!key.empty() && kernel->chain == key) || has_pass_named(*kernel, key);
    };
    if (i == kernels.size() && llvm::any_of(kernels, is_related))
      continue;
    if (i == kernels.size())
      fail(ErrorKind::InvalidArgument, "plan: a policy is given for kernel '{}', but the program has {}: {}",
           key, count_of(kernels.size(), "kernel"),
           join(kernels, [](const analysis::Kernel *kernel) { return kernel->name; }));
    if (policies[i] != &options.policy)
      fail(ErrorKind::InvalidArgument, "plan: kernel {} has two policies, by its name and by its number",
           key);
    policies[i] = &given.second;
  }
  for (const auto &[kernel, policy] : llvm::zip(kernels, policies))
    if (const auto found = options.kernel_policies.find(kernel->chain);
        policy == &options.policy && found != options.kernel_policies.end())
      policy = &found->second;
  return policies;
}

} // namespace gridfold::runtime
