#include "codegen/emitter.h"

#include "codegen/code_writer.h"
#include "support/error.h"
#include "support/text.h"

#include <numeric>

namespace gridfold::codegen {
namespace {

using analysis::Argument;
using analysis::Code;
using analysis::Leaf;

/// skeletons/kernel.cuh says what the skeletons expect of this.
constexpr std::string_view source_template = R"(#include "kernel.cuh"
#include "{skeleton}.cuh"

namespace gridfold::device::of_{name} {{

struct Args {{
  i64 n;
  i64 tiles;
  u64 *scratch;
  u32 *fault;
{arguments}}};

struct Op : OpBase<Args> {{
  static constexpr int rows = {rows};
  static constexpr int width = {width};
  static constexpr bool seeded = {seeded};
  static constexpr bool commutes = {commutes};
  static constexpr bool reversed = {reversed};
  static constexpr bool finishes = {finishes};

  struct alignas({accumulator_alignment}) Fields {{
{accumulator}  }};
  using Acc = AccumulatorOf<Fields>::Type;
  static_assert(sizeof(Acc) == {accumulator_bytes}, "the planner sized shared memory for another accumulator");
  struct In {{
{in_packs}  }};
  struct Out {{
{out_packs}  }};
{scalars}
  template <class Visit> GF_INLINE void element_streams(In &packs, Visit visit) const {{
{element_streams}  }}
  template <class Visit> GF_INLINE void each_streams(In &packs, Visit visit) const {{
{each_streams}  }}
  template <class Visit> GF_INLINE void outputs(Out &packs, Visit visit) const {{
{outputs}  }}
  GF_INLINE bool inputs_aligned() const {{ return ({input_misalignment}) == 0; }}
  GF_INLINE bool outputs_aligned() const {{ return ({output_misalignment}) == 0; }}
{functions}}};

GF_KERNEL void {name}(GF_ARGUMENTS const Args args) {{
  Op op{{{{args}}}};
  {skeleton}(op);
  op.report();
}}

}} // namespace gridfold::device::of_{name}
)";

class Emitter {
public:
  explicit Emitter(const analysis::Kernel &kernel)
      : kernel_(kernel), writer_(kernel), fields_(kernel.accumulator.size()) {
    std::iota(fields_.begin(), fields_.end(), 0);
    llvm::sort(fields_, [&](std::size_t a, std::size_t b) {
      return std::pair(size_of(kernel.accumulator[b]), a) < std::pair(size_of(kernel.accumulator[a]), b);
    });
  }

  std::string emit(int items) const {
    const KernelTraits &traits = kernel_.traits;
    const int width = std::min(items, traits.vector_width);
    std::vector<Leaf> streams = kernel_.element_streams;
    llvm::append_range(streams, kernel_.each_streams);
    const std::size_t alignment = !fields_.empty() && size_of(kernel_.accumulator[fields_[0]]) == 8 ? 8 : 4;
    return fmt::format(
        fmt::runtime(source_template), fmt::arg("skeleton", name_of(traits.skeleton)),
        fmt::arg("name", traits.name),
        fmt::arg("arguments",
                 lines(kernel_.arguments, [&](const Argument &argument) { return declare(argument); })),
        fmt::arg("rows", items / width), fmt::arg("width", width),
        fmt::arg("seeded", !kernel_.seed.results.empty()), fmt::arg("commutes", traits.commutes),
        fmt::arg("reversed", kernel_.reversed), fmt::arg("finishes", !kernel_.once.targets.empty()),
        fmt::arg("accumulator", accumulator()), fmt::arg("accumulator_alignment", alignment),
        fmt::arg("accumulator_bytes", std::max(traits.accumulator_bytes, alignment)),
        fmt::arg("in_packs", packs(streams)), fmt::arg("out_packs", packs(kernel_.each.targets)),
        fmt::arg("scalars", scalars()), fmt::arg("element_streams", visits(kernel_.element_streams)),
        fmt::arg("each_streams", visits(kernel_.each_streams)),
        fmt::arg("outputs", visits(kernel_.each.targets)),
        fmt::arg("input_misalignment", misalignment(streams)),
        fmt::arg("output_misalignment", misalignment(kernel_.each.targets)),
        fmt::arg("functions", functions()));
  }

private:
  template <class Range, class Line> static std::string lines(const Range &range, const Line &line) {
    return join(range, line, "");
  }

  std::string declare(const Argument &argument) const {
    const std::string name = writer_.name_of(argument.leaf);
    const std::string_view type = ir::name_of(argument.leaf.type());
    switch (argument.role) {
    case Argument::Role::Size: return fmt::format("  i64 {};\n", name);
    case Argument::Role::Read: return fmt::format("  const {} *{};\n", type, name);
    case Argument::Role::Value: return fmt::format("  u64 {}_bits;\n", name);
    case Argument::Role::Write: return fmt::format("  {} *{};\n", type, name);
    }
    internal_error("unknown argument role");
  }

  std::string accumulator() const {
    return lines(fields_, [&](std::size_t leaf) {
      return fmt::format("    {} leaf{};\n", ir::name_of(kernel_.accumulator[leaf]), leaf);
    });
  }

  std::string packs(llvm::ArrayRef<Leaf> leaves) const {
    return lines(leaves, [&](const Leaf &leaf) {
      return fmt::format("    Pack<{}, width> {};\n", ir::name_of(leaf.type()), writer_.name_of(leaf));
    });
  }

  std::string visits(llvm::ArrayRef<Leaf> leaves) const {
    return lines(leaves, [&](const Leaf &leaf) {
      return fmt::format("    visit(packs.{0}, args.{0});\n", writer_.name_of(leaf));
    });
  }

  std::string misalignment(llvm::ArrayRef<Leaf> leaves) const {
    const auto term = [&](const Leaf &leaf) {
      return fmt::format("misalignment<width>(args.{})", writer_.name_of(leaf));
    };
    return leaves.empty() ? "0" : join(leaves, term, " | ");
  }

  /// Each rank-0 array is read once, when the kernel starts.
  std::string scalars() const {
    return lines(kernel_.arguments, [&](const Argument &argument) -> std::string {
      const Leaf &leaf = argument.leaf;
      if (argument.role != Argument::Role::Read || leaf.array->rank() != 0)
        return "";
      const std::string name = writer_.name_of(leaf);
      const std::string_view type = ir::name_of(leaf.type());
      if (leaf.array->as<ir::Input>())
        return fmt::format(
            "  const {0} {1}_value = args.{1} ? read(args.{1}, 0) : from_bits<{0}>(args.{1}_bits);\n", type,
            name);
      return fmt::format("  const {0} {1}_value = read(args.{1}, 0);\n", type, name);
    });
  }

  std::string returning_accumulator(std::string_view signature, const Code &code) const {
    const CodeWriter::Body body = writer_.write(code);
    return fmt::format("\n  {} {{\n{}    return Fields{{{}}};\n  }}\n", signature, body.statements,
                       join(fields_, [&](std::size_t leaf) { return body.results[leaf]; }));
  }

  template <class Store>
  std::string writing(std::string_view signature, const analysis::Writes &writes, const Store &store) const {
    CodeWriter::Body body = writer_.write(writes.code);
    for (std::size_t i = 0; i < writes.targets.size(); ++i)
      body.statements += fmt::format("    {};\n", store(writes.targets[i], body.results[i]));
    return fmt::format("\n  GF_INLINE void {} {{\n{}  }}\n", signature, body.statements);
  }

  std::string functions() const {
    std::string text =
        writing("emit(Out &out, const In &in, int slot, i64 index, const Acc &first, const Acc &second)",
                kernel_.each, [&](const Leaf &leaf, const std::string &value) {
                  return fmt::format("out.{}.set(slot, {})", writer_.name_of(leaf), value);
                });
    if (kernel_.accumulator.empty())
      return text;
    text +=
        writing("finish(const Acc &first)", kernel_.once, [&](const Leaf &leaf, const std::string &value) {
          return fmt::format("write(args.{}, {}, {})", writer_.name_of(leaf),
                             leaf.array->rank() == 0 ? "0" : "args.n", value);
        });
    text +=
        returning_accumulator("GF_INLINE Acc element(const In &in, int slot, i64 index)", kernel_.element);
    // A skeleton combines in dozens of places, and a copy of a large operator in each is slow to compile.
    constexpr int max_inline_cost = 128;
    const bool is_large = kernel_.traits.combine_cost > max_inline_cost;
    text += returning_accumulator(fmt::format("{} Acc combine(const Acc &first, const Acc &second)",
                                              is_large ? "GF_OUTLINE" : "GF_INLINE"),
                                  kernel_.combine);
    if (!kernel_.seed.results.empty())
      text += returning_accumulator("GF_INLINE Acc seed()", kernel_.seed);
    // Choosing between whole structs would take their addresses, and push them out of registers.
    return text + fmt::format("\n  static GF_INLINE Acc choose(bool which, const Acc &a, const Acc &b) {{\n  "
                              "  return Fields{{{}}};\n  }}\n",
                              join(fields_, [](std::size_t leaf) {
                                return fmt::format("op_select(which, a.leaf{0}, b.leaf{0})", leaf);
                              }));
  }

  const analysis::Kernel &kernel_;
  CodeWriter writer_;
  /// The accumulator's leaves from widest to narrowest, which leaves no gap between them.
  std::vector<std::size_t> fields_;
};

} // namespace

std::string emit_source(const analysis::Kernel &kernel, int items_per_thread) {
  return Emitter(kernel).emit(items_per_thread);
}

} // namespace gridfold::codegen
