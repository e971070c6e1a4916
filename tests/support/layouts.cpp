#include "tests/support/layouts.h"

#include "ir/shapes.h"
#include "support/access.h"
#include "tests/support/arrays.h"

#include <gridfold/ir/parse.h>

#include <bit>
#include <random>

namespace gridfold::test {
namespace {

std::vector<Array> inputs_at(const Program &program, const Shape &sizes) {
  const ir::Program &source = *detail::Access::impl(program);
  const ir::Shapes shapes(source, sizes);
  std::mt19937_64 random(1);
  std::vector<Array> inputs;
  inputs.reserve(source.inputs.size());
  for (ir::Ref input : source.inputs)
    inputs.push_back(make_array(input->type, shapes.of(input), [&](Primitive leaf, std::int64_t) {
      if (!ir::is_float(leaf))
        return ir::wrap(leaf, static_cast<std::int64_t>(random()));
      return ir::convert(Primitive::F64, leaf,
                         std::bit_cast<ir::Bits>(std::uniform_real_distribution(-1.0, 1.0)(random)));
    }));
  return inputs;
}

} // namespace

void check_layout_cases(const Target &target, const std::string &text, std::size_t kernels,
                        const std::vector<LayoutCase> &cases, Forced forced) {
  const Program program = parse(text);
  const Executable planned(program, target.options());
  const Executable first(program, target.options(force(forced)));
  for (const LayoutCase &each : cases) {
    const Plan plan = first.plan(each.sizes);
    CAPTURE(text, each.sizes, plan);
    if (!target.cpu) {
      CHECK(plan.kernels.size() == kernels);
      CHECK(std::ranges::any_of(plan.kernels, [&](const KernelPlan &kernel) {
        return kernel.layout.find(each.layout) != std::string::npos;
      }));
    }
    const std::vector<Array> inputs = inputs_at(program, each.sizes);
    const std::vector<Array> expected = interpreted(program, inputs);
    check_same(planned.run(inputs).outputs(), expected);
    // Until every kernel has come round to its first layout again.
    for (forced.layout = 0;; ++forced.layout) {
      const Executable other(program, target.options(force(forced)));
      const Plan own = other.plan(each.sizes);
      if (forced.layout > 0 && std::ranges::none_of(own.kernels, [&](const KernelPlan &kernel) {
            return kernel.layout_index == forced.layout;
          }))
        break;
      CAPTURE(own);
      check_same(other.run(inputs).outputs(), expected);
    }
  }
}

} // namespace gridfold::test
