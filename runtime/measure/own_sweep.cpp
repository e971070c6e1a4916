#include "runtime/measure/own_sweep.h"

#include "analysis/skeletons/own.h"
#include "codegen/foreign/foreign.h"
#include "runtime/measure/method.h"
#include "runtime/measure/own_arguments.h"
#include "runtime/measure/own_variants.h"
#include "support/digest.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/text.h"

#include <bit>
#include <cmath>

namespace gridfold::runtime {
namespace {

namespace own = analysis::own;

std::string spell_macros(const Macros &macros) {
  return join(macros, [](const auto &macro) { return macro.first + "=" + macro.second; });
}

int most_items_of(const OwnKernel &kernel) { return kernel.items_macro.empty() ? 1 : kernel.max_items; }

/// A user's kernel under one combination of its macros.
class OwnVariant final : public Subject {
public:
  OwnVariant(const OwnKernel &kernel, const Macros &macros, const NamedValues &sizes, OwnArguments &arguments,
             Workbench &bench)
      : kernel_(kernel), macros_(macros), values_(values_of(sizes, macros)), arguments_(arguments),
        bench_(bench), builds_(std::bit_width(static_cast<unsigned>(most_items_of(kernel)))) {
    parallel_for(builds_.size(), [&](std::size_t i) { builds_[i] = build(1 << i); });
    record_.sizes = bench.signature().sizes;
    record_.parameters = macros;
    record_.elements = count_elements();
    describe_code();
    describe_launches();
    const auto spell = [](const auto &setting) {
      return fmt::format("{}={}", setting.first, setting.second);
    };
    record_.code = digest({record_.traits.fingerprint, join(record_.traits.settings, spell),
                           std::to_string(record_.elements), join(kernel.arguments),
                           bench.compilation().lowering().program().str(), bench.digest_of_given_inputs()})
                       .substr(0, 16);
  }

  KernelSweep blank_record() const override { return record_; }

  std::shared_ptr<const analysis::OccupancySource> variant(int, int items) const override {
    return build_for(items).loaded;
  }

  /// A block that its author left out may run off the end of a shared array.
  bool may_run(const Launch &launch) const override {
    const std::vector<int> &blocks = bench_.options().blocks;
    return blocks.empty() || llvm::is_contained(blocks, launch.block);
  }

  TimedRun trial_of(const Launch &launch) override {
    return [this, launch] { return time(launch); };
  }

  bool is_right() override { return arguments_.are_right(); }

private:
  struct Build {
    codegen::ForeignKernel code;
    std::shared_ptr<const LoadedKernel> loaded;
  };

  const Build &build_for(int items) const { return builds_[std::countr_zero(static_cast<unsigned>(items))]; }

  Build build(int items) const {
    std::vector<std::string> options = kernel_.file.options;
    for (const auto &[name, value] : macros_)
      options.push_back(fmt::format("-D{}={}", name, value));
    if (!kernel_.items_macro.empty())
      options.push_back(fmt::format("-D{}={}", kernel_.items_macro, items));
    codegen::ForeignKernel code =
        codegen::build_foreign(kernel_.file.path, kernel_.file.name, options, bench_.profile().architecture);
    arguments_.check(code.kernel.parameter_bytes);
    const KernelAttributes &attributes = code.kernel.attributes;
    auto loaded = std::make_shared<const LoadedKernel>(
        bench_.gpu().context, codegen::Binary{code.cubin, true, attributes.resources}, code.kernel.symbol,
        attributes.required_threads);
    return {std::move(code), std::move(loaded)};
  }

  std::int64_t count_elements() const {
    if (kernel_.elements.empty())
      return arguments_.elements();
    const std::int64_t count = Expression("elements", kernel_.elements, values_).at(values_);
    if (count < 0 || count > ir::max_elements)
      fail(ErrorKind::InvalidArgument, "the elements must be from 0 to {}, but '{}' is {}", ir::max_elements,
           kernel_.elements, count);
    return count;
  }

  void describe_code() {
    KernelTraits &traits = record_.traits;
    traits.algorithm = own::algorithm;
    traits.operations = codegen::plain_name(builds_.front().code.kernel.symbol);
    traits.name = traits.operations + (macros_.empty() ? "" : fmt::format(" [{}]", spell_macros(macros_)));
    // Two variants may compile to the same code, and still launch differently.
    std::vector<std::string_view> parts{traits.name};
    for (const Build &each : builds_)
      parts.emplace_back(each.code.cubin);
    traits.fingerprint = digest(parts).substr(0, 16);
    traits.max_items = most_items_of(kernel_);
    const auto for_each_element = [&](std::size_t bytes) {
      constexpr std::size_t most = 1 << 24;
      return std::min(bytes / static_cast<std::size_t>(std::max<std::int64_t>(record_.elements, 1)), most);
    };
    traits.read_bytes = for_each_element(arguments_.read_bytes());
    traits.written_bytes = for_each_element(arguments_.written_bytes());
  }

  void describe_launches() {
    KernelTraits &traits = record_.traits;
    int least = analysis::warp_size;
    int most = own::most_threads;
    if (!kernel_.block_macro.empty())
      least = most = static_cast<int>(values_.at(kernel_.block_macro));
    for (const Build &each : builds_) {
      const KernelAttributes &attributes = each.code.kernel.attributes;
      least = std::clamp(attributes.required_threads, least, own::most_threads + 1);
      most = attributes.max_threads > 0 ? std::min(attributes.max_threads, most) : most;
    }
    own::strides.set(traits, kernel_.strides);
    own::min_block.set(traits, least);
    own::max_block.set(traits, most);
    if (kernel_.smem.empty())
      return;
    NamedValues values = values_;
    values["block"] = values["items"] = 0;
    const Expression smem("smem", kernel_.smem, values);
    for (int items = 1; items <= traits.max_items; items *= 2)
      for (int block = most / analysis::warp_size * analysis::warp_size; block >= least;
           block -= analysis::warp_size) {
        values["block"] = block;
        values["items"] = items;
        const analysis::Setting entry = own::smem(block, items);
        const std::int64_t bytes = smem.at(values);
        if (bytes < 0)
          fail(ErrorKind::InvalidArgument, "the shared memory '{}' is {} bytes for a block of {}",
               kernel_.smem, bytes, block);
        entry.set(traits, std::min(bytes, entry.most));
      }
  }

  double time(const Launch &launch) {
    std::vector<std::uint64_t> words = arguments_.reset();
    std::vector<void *> parameters(words.size());
    llvm::transform(words, parameters.begin(), [](std::uint64_t &word) { return &word; });
    const int items = launch.items_per_thread;
    const auto smem = own::smem(launch.block, items).of<unsigned>(record_.traits);
    CUfunction function = build_for(items).loaded->function();
    const std::string doing =
        fmt::format("run block {}, {} items, grid {}, {} B shared", launch.block, items, launch.grid, smem);
    const Queue &queue = *detail::Access::impl(bench_.stream())->queue;
    const Driver &driver = queue.driver();
    const Current current(queue.context());
    bench_.displace_cache();
    bench_.start_timer();
    driver.check(driver.cuLaunchKernel(function, static_cast<unsigned>(launch.grid), 1, 1,
                                       static_cast<unsigned>(launch.block), 1, 1, smem, queue.handle(),
                                       parameters.data(), nullptr),
                 doing);
    // Any call from here on may be the one that reports the kernel's failure.
    try {
      bench_.stop_timer();
      queue.note_work();
      queue.synchronize();
    } catch (const Error &error) {
      fail(error.kind(), "{}: {}", doing, error.what());
    }
    return bench_.microseconds();
  }

  const OwnKernel &kernel_;
  const Macros &macros_;
  NamedValues values_;
  OwnArguments &arguments_;
  Workbench &bench_;
  /// For 1, 2, 4 and more items.
  std::vector<Build> builds_;
  KernelSweep record_;
};

void check_own_options(const OwnKernel &kernel, const SweepOptions &options) {
  if (kernel.max_items < 1 || kernel.max_items > own::most_items ||
      !std::has_single_bit(static_cast<unsigned>(kernel.max_items)))
    fail(ErrorKind::InvalidArgument, "sweep: the most items must be a power of two up to {}, but are {}",
         own::most_items, kernel.max_items);
  for (const int items : options.items)
    if (items > most_items_of(kernel))
      fail(ErrorKind::InvalidArgument, "sweep: {} items cannot be tried, since {}", items,
           kernel.items_macro.empty() ? "no macro takes them"
                                      : fmt::format("the most items are {}", kernel.max_items));
  if (!kernel.strides && llvm::any_of(options.grids, [](std::int64_t grid) { return grid != 0; }))
    fail(ErrorKind::InvalidArgument, "sweep: grids can be tried only for a kernel that is said to stride");
  for (const double tolerance : {options.tolerance.value_or(0), options.absolute_tolerance})
    if (!std::isfinite(tolerance) || tolerance < 0)
      fail(ErrorKind::InvalidArgument, "sweep: a tolerance must be 0 or more, but is {}", tolerance);
}

} // namespace

bool sweep_own_kernel(Sweep &sweep, const OwnKernel &kernel, Workbench &bench) {
  const SweepOptions &options = bench.options();
  const Lowering &reference = bench.compilation().lowering();
  check_own_options(kernel, options);
  NamedValues sizes;
  const std::vector<std::string> names = reference.program().sizes();
  for (const auto &[name, size] : llvm::zip(names, bench.signature().sizes))
    sizes[name] = size;
  OwnArguments arguments(kernel, bench);
  for (const Macros &macros : variants_of(kernel, sizes, options.blocks)) {
    try {
      if (OwnVariant variant(kernel, macros, sizes, arguments, bench);
          !sweep_subject(sweep, variant, bench.profile(), reference.options().constraints, options))
        return false;
    } catch (const Error &error) {
      if (std::string_view(error.what()).starts_with("sweep: "))
        throw;
      fail(error.kind(), "sweep{}: {}", macros.empty() ? "" : " with " + spell_macros(macros), error.what());
    }
  }
  return true;
}

} // namespace gridfold::runtime
