#include "codegen/cuda/emitter.h"

#include "analysis/fusion/cost.h"
#include "analysis/skeletons/geometry.h"
#include "analysis/skeletons/instance.h"
#include "analysis/skeletons/layout.h"
#include "codegen/cuda/code_writer.h"
#include "support/error.h"
#include "support/text.h"

#include <bit>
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

struct Op : OpBase<Args, {has_loops}> {{
{constants}
{accumulators}  struct In {{
{in_packs}  }};
  struct Out {{
{out_packs}  }};
  i64 row = 0;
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

GF_KERNEL {registers}void {name}(GF_ARGUMENTS const Args args) {{
  {entry}
  op.{report}();
}}

}} // namespace gridfold::device::of_{name}
)";

/// The struct that holds an accumulator's leaves, from widest to narrowest, which leaves no gap between them.
class Fields {
public:
  Fields(std::string_view name, std::string_view alias, llvm::ArrayRef<Primitive> leaves)
      : name_(name), alias_(alias), leaves_(leaves), order_(leaves.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    llvm::sort(order_, [&](std::size_t a, std::size_t b) {
      return std::pair(size_of(leaves[b]), a) < std::pair(size_of(leaves[a]), b);
    });
  }

  std::string declare() const {
    const std::size_t alignment = analysis::accumulator_alignment(leaves_);
    const auto field = [&](std::size_t leaf) {
      return fmt::format("    {} leaf{};\n", ir::name_of(leaves_[leaf]), leaf);
    };
    return fmt::format(
        "  struct alignas({0}) {1} {{\n{2}  }};\n  using {3} = Accumulator<{1}>;\n"
        "  static_assert(sizeof({3}) == {4}, \"the planner sized shared memory for another accumulator\");\n",
        alignment, name_, join(order_, field, ""), alias_,
        std::max(analysis::accumulator_bytes(leaves_), alignment));
  }

  /// A statement that returns one, with `spell(leaf)` for each leaf.
  template <class Spell> std::string give(const Spell &spell) const {
    return fmt::format("    return {}{{{}}};\n", name_, join(order_, spell));
  }

private:
  std::string_view name_;
  std::string_view alias_;
  llvm::ArrayRef<Primitive> leaves_;
  std::vector<std::size_t> order_;
};

class Emitter {
public:
  Emitter(const analysis::Kernel &kernel, const KernelTraits &traits)
      : kernel_(kernel), traits_(traits), writer_(kernel), accumulator_("Fields", "Acc", kernel.accumulator),
        side_("SideFields", "Side", kernel.reduction.accumulator) {}

  std::string emit(int items) const {
    std::vector<Leaf> streams = kernel_.element_streams;
    llvm::append_range(streams, kernel_.each_streams);
    std::vector<Leaf> outputs;
    for (const analysis::Target &target : kernel_.each.targets)
      if (!target.offset)
        outputs.push_back(target.leaf);
    const std::string skeleton =
        fmt::format("{}{}", is_segmented() ? "segmented_" : "", name_of(traits_.skeleton));
    const std::string_view wrapper = traits_.skeleton == Skeleton::Fold ? "SegmentedFold<Op> op{{{{{args}}}}}"
                                                                        : "SegmentedScan<Op> op{{{{args}}}}";
    const std::string code = functions();
    const std::optional<int> registers = analysis::register_budget(kernel_, traits_, items);
    return fmt::format(
        fmt::runtime(source_template), fmt::arg("has_loops", writer_.has_loops()),
        fmt::arg("registers", registers ? fmt::format("GF_REGISTERS({}) ", *registers) : ""),
        fmt::arg("report", writer_.notes_indices() ? "report_with_index" : "report"),
        fmt::arg("skeleton", skeleton), fmt::arg("name", traits_.name),
        fmt::arg("entry", fmt::format("{};\n  {}(op);", is_segmented() ? wrapper : "Op op{{args}}",
                                      traits_.skeleton == Skeleton::Rows ? "by_rows" : skeleton)),
        fmt::arg("arguments",
                 lines(kernel_.arguments, [&](const Argument &argument) { return declare(argument); })),
        fmt::arg("constants", constants(items)),
        fmt::arg("accumulators", accumulator_.declare() + (reduces() ? side_.declare() : "")),
        fmt::arg("in_packs", packs(streams)), fmt::arg("out_packs", packs(outputs)),
        fmt::arg("scalars", scalars()), fmt::arg("element_streams", visits(kernel_.element_streams)),
        fmt::arg("each_streams", visits(kernel_.each_streams)), fmt::arg("outputs", visits(outputs)),
        fmt::arg("input_misalignment", misalignment(streams)),
        fmt::arg("output_misalignment", misalignment(outputs)), fmt::arg("functions", code));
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

  bool is_segmented() const { return kernel_.offsets != nullptr; }
  bool is_by_row() const { return kernel_.has_segments() && !is_segmented(); }
  bool reduces() const { return !kernel_.reduction.accumulator.empty(); }

  std::string constants(int items) const {
    std::string text;
    const auto add = [&]<class T>(std::string_view name, T value) {
      text += fmt::format("  static constexpr {} {} = {};\n", std::is_same_v<T, bool> ? "bool" : "int", name,
                          value);
    };
    const int width = std::min(items, traits_.vector_width);
    add("rows", items / width);
    add("width", width);
    add("seeded", !kernel_.seed.results.empty());
    add("commutes", kernel_.traits.commutes);
    add("reversed", kernel_.reversed);
    add("finishes", !kernel_.once.targets.empty());
    add("scans", kernel_.traits.skeleton == Skeleton::Scan);
    add("has_sums", kernel_.nesting.has_sums());
    add("only_sums", kernel_.nesting.has_only_sums());
    add("rounds", kernel_.nesting.rounds);
    add("by_row", is_by_row());
    add("team", traits_.row_threads);
    if (!kernel_.size.results.empty() && !is_by_row())
      add("resized", true);
    if (kernel_.traits.skeleton == Skeleton::Fold && !kernel_.each.targets.empty())
      add("emits", true);
    if (traits_.counts)
      add("counts", true);
    if (traits_.totals_ahead)
      add("totals_ahead", true);
    if (reduces()) {
      add("reduces", true);
      add("reduction_commutes", kernel_.reduction.commutes);
    }
    if (is_segmented())
      add("mark_bytes", traits_.mark_bytes);
    if (traits_.skeleton == Skeleton::Rows) {
      // Less than a warp takes only rows of at most two whole packs for each member.
      const auto most_steps = static_cast<unsigned>(std::max(2 * traits_.vector_width / items, 1));
      add("step_heights", traits_.row_threads == layout::warp_size
                              ? layout::warp_size
                              : static_cast<int>(std::bit_width(most_steps)));
    }
    if (kernel_.updated) {
      add("locks", traits_.locks);
      add("has_table", traits_.table_bytes > 0);
    }
    return text;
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

  static std::string function(std::string_view signature, std::string_view body, bool is_inline = true) {
    return fmt::format("\n  {} {} {{\n{}  }}\n", is_inline ? "GF_INLINE" : "GF_OUTLINE", signature, body);
  }

  /// Each of these is empty if there is no such code.
  std::string returning(const Fields &fields, std::string_view signature, const Code &code) const {
    if (code.results.empty())
      return "";
    const CodeWriter::Body body = writer_.write(code);
    // A skeleton combines in dozens of places, and a copy of a large operator in each is slow to compile.
    constexpr int max_inline_cost = 128;
    const bool is_operator = &code == &kernel_.combine || &code == &kernel_.reduction.combine;
    return function(signature,
                    body.statements + fields.give([&](std::size_t leaf) { return body.results[leaf]; }),
                    !is_operator || analysis::cost_of(code.roots()) <= max_inline_cost);
  }

  std::string returning_number(std::string_view signature, const Code &code) const {
    if (code.results.empty())
      return "";
    const CodeWriter::Body body = writer_.write(code);
    return function(signature, fmt::format("{}    return {};\n", body.statements, body.results[0]));
  }

  std::string checking(std::string_view signature, const Code &code) const {
    return code.fault ? function(signature, writer_.write(code).statements) : "";
  }

  CodeWriter::Body writing(const analysis::Writes &writes) const {
    CodeWriter::Body body = writer_.write(writes.code);
    for (const auto &[leaf, value, offset, condition] : writes.targets) {
      const std::string name = writer_.name_of(leaf);
      if (condition)
        body.statements += fmt::format("    if ({})\n  ", body.results[*condition]);
      body.statements += offset ? fmt::format("    write(args.{}, {}, {});\n", name, body.results[*offset],
                                              body.results[value])
                                : fmt::format("    out.{}.set(slot, {});\n", name, body.results[value]);
    }
    return body;
  }

  std::string emit_function() const {
    CodeWriter::Body body = writing(kernel_.each);
    const std::size_t first = body.results.size() - kernel_.reduction.accumulator.size();
    if (reduces())
      body.statements += side_.give([&](std::size_t leaf) { return body.results[first + leaf]; });
    return function(
        fmt::format("{} emit(Out &out, const In &in, int slot, i64 index, i64 segment, const Acc &first, "
                    "const Acc &second)",
                    reduces() ? "Side" : "void"),
        body.statements);
  }

  std::string permute_functions() const {
    std::string visits;
    for (unsigned leaf = 0; leaf < kernel_.accumulator.size(); ++leaf)
      visits += fmt::format("    visit(a.leaf{0}, b.leaf{0}, args.{1}, Update<Atomic::{2}>());\n", leaf,
                            writer_.name_of({kernel_.updated, leaf}),
                            name_of(traits_.locks ? analysis::Atomic::Store : kernel_.atomics[leaf]));
    return fmt::format("\n  template <class Visit> GF_INLINE void leaves(Acc &a, Acc &b, Visit visit) const "
                       "{{\n{}  }}\n",
                       visits) +
           returning_number("i64 updated_count() const", kernel_.updated_count) +
           returning_number("i64 destination(const In &in, int slot, i64 index)", kernel_.destination);
  }

  std::string sum_leaves() const {
    std::string visits;
    for (std::size_t leaf = 0; leaf < kernel_.accumulator.size(); ++leaf)
      if (kernel_.nesting.sums[leaf])
        visits += fmt::format("    visit(a.leaf{0}, b.leaf{0});\n", leaf);
    return fmt::format("\n  template <class Visit> static GF_INLINE void sum_leaves(Fields &a, const Fields "
                       "&b, Visit visit) {{\n{}  }}\n",
                       visits);
  }

  std::string functions() const {
    std::string text = emit_function() + returning_number("i64 size() const", kernel_.size);
    if (kernel_.accumulator.empty())
      return text;
    text += returning(accumulator_, "Acc element(const In &in, int slot, i64 index, i64 segment)",
                      kernel_.element);
    text += returning(accumulator_, "Acc combine(const Acc &first, const Acc &second)", kernel_.combine);
    if (kernel_.updated)
      return text + permute_functions();
    text += returning(accumulator_, "Acc seed()", kernel_.seed);
    text += function("void finish(const Acc &first, bool any, i64 segment, i64 end)",
                     writing(kernel_.once).statements);
    // Choosing between whole structs would take their addresses, and push them out of registers.
    text += function("static Acc choose(bool which, const Acc &a, const Acc &b)",
                     accumulator_.give([](std::size_t leaf) {
                       return fmt::format("op_select(which, a.leaf{0}, b.leaf{0})", leaf);
                     }));
    if (kernel_.nesting.has_sums())
      text += sum_leaves();
    if (reduces())
      text +=
          returning(side_, "Side reduce(const Side &first, const Side &second)", kernel_.reduction.combine) +
          function("void finish_reduction(const Side &first, bool any)",
                   writing(kernel_.reduction.once).statements);
    return text + returning_number("i64 segments() const", kernel_.segments) +
           returning_number("i64 row_length() const", kernel_.row_length) +
           returning_number("i64 boundary(i64 segment)", kernel_.boundary) +
           checking("void audit(i64 segment)", kernel_.audit);
  }

  const analysis::Kernel &kernel_;
  const KernelTraits &traits_;
  CodeWriter writer_;
  Fields accumulator_;
  Fields side_;
};

} // namespace

std::string emit_source(const analysis::Kernel &kernel, const KernelTraits &traits, int items_per_thread) {
  // Fusion makes no such kernel, but one function may be that large. NVRTC would take many minutes.
  constexpr std::size_t max_nodes = 1 << 16;
  for (const Code *code : kernel.all_code())
    if (const std::size_t nodes = ir::scalar_nodes(code->roots()).size(); nodes > max_nodes)
      fail(ErrorKind::Unsupported,
           "{}: a function has {} scalar nodes, and a kernel takes at most {}; split it over several maps",
           traits.operations, nodes, max_nodes);
  return Emitter(kernel, traits).emit(items_per_thread);
}

} // namespace gridfold::codegen
