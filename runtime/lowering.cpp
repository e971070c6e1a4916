#include "runtime/lowering.h"

#include "analysis/fusion/fusion.h"
#include "ir/passes/passes.h"
#include "support/access.h"
#include "support/error.h"
#include "support/text.h"

namespace gridfold::runtime {

using detail::Access;

Lowering::Lowering(Program program, Options options, std::shared_ptr<const analysis::Schedule> schedule)
    : program_(std::move(program)), options_(std::move(options)),
      source_(schedule ? Access::impl(program_)
                       : std::make_shared<const ir::Program>(ir::shorten_chains(*Access::impl(program_)))),

      is_staged_(!schedule && analysis::needs_stages(*source_)), schedule_(std::move(schedule)) {
  if (!options_.policy)
    fail(ErrorKind::InvalidArgument, "compile: the policy is empty");
  for (const auto &[kernel, policy] : options_.kernel_policies)
    if (!policy)
      fail(ErrorKind::InvalidArgument, "compile: the policy for kernel {} is empty", kernel);
}

std::shared_ptr<const analysis::Schedule> Lowering::schedule() {
  const std::scoped_lock lock(mutex_);
  if (analysis::KernelNames names; !schedule_)
    schedule_ = std::make_shared<const analysis::Schedule>(analysis::fuse(*source_, names));
  return schedule_;
}

std::shared_ptr<const analysis::Schedule> Lowering::schedule_for(const ir::Sizes &) { return schedule(); }

std::shared_ptr<const Staged> Lowering::staged() {
  const std::scoped_lock lock(mutex_);
  if (staged_ || !is_staged_)
    return staged_;
  Staged made{analysis::split_into_stages(*source_), {}};
  analysis::KernelNames uses;
  std::vector<std::shared_ptr<const analysis::Schedule>> schedules;
  std::vector<std::string> names;
  for (const analysis::ProgramStage &stage : made.staging.stages) {
    schedules.push_back(std::make_shared<const analysis::Schedule>(analysis::fuse(stage.program, uses)));
    llvm::append_range(names, kernel_names(*schedules.back()));
  }
  const std::vector<const Policy *> policies = policies_of(names, options_);
  auto policy = policies.begin();
  for (const auto &[stage, schedule] : llvm::zip(made.staging.stages, schedules)) {
    Options options = options_;
    options.kernel_policies.clear();
    for (const std::string &name : kernel_names(*schedule))
      options.kernel_policies[name] = **policy++;
    made.stages.push_back(
        std::make_shared<Lowering>(Access::wrap<Program>(std::make_shared<const ir::Program>(stage.program)),
                                   std::move(options), schedule));
  }
  return staged_ = std::make_shared<const Staged>(std::move(made));
}

std::shared_ptr<const Signature> Lowering::signature(const ir::Sizes &sizes) {
  return signatures_.get(sizes, [&] { return std::make_shared<const Signature>(*source_, sizes); });
}

std::vector<std::string> kernel_names(const analysis::Schedule &schedule) {
  std::vector<std::string> names;
  names.reserve(schedule.kernels.size());
  for (const analysis::Kernel &kernel : schedule.kernels)
    names.push_back(kernel.name);
  return names;
}

std::vector<const Policy *> policies_of(const std::vector<std::string> &kernels, const Options &options) {
  std::vector<const Policy *> policies(kernels.size(), &options.policy);
  for (const auto &[key, policy] : options.kernel_policies) {
    std::size_t i = 0;
    while (i < kernels.size() && key != kernels[i] && key != std::to_string(i))
      ++i;
    if (i == kernels.size())
      fail(ErrorKind::InvalidArgument, "plan: a policy is given for kernel '{}', but the program has {}: {}",
           key, count_of(kernels.size(), "kernel"), join(kernels));
    if (policies[i] != &options.policy)
      fail(ErrorKind::InvalidArgument, "plan: kernel {} has two policies, by its name and by its number",
           key);
    policies[i] = &policy;
  }
  return policies;
}

} // namespace gridfold::runtime
