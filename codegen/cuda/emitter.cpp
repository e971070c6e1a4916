#include "codegen/cuda/emitter.h"

#include "analysis/fusion/cost.h"
#include "analysis/skeletons/catalogue.h"
#include "analysis/skeletons/parts.h"
#include "codegen/cuda/code_writer.h"
#include "support/error.h"
#include "support/overloaded.h"
#include "support/text.h"

#include <numeric>

namespace gridfold::codegen {
namespace {

using analysis::Argument;
using analysis::Code;
using analysis::DeviceCode;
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
  {declaration};
  {function}(op);
  op.{report}();
}}

}} // namespace gridfold::device::of_{name}
)";

/// The struct that holds an accumulator's leaves, from widest to narrowest, which leaves no gap between them.
class Fields {
public:
  Fields(std::string_view name, std::string_view alias, std::vector<Primitive> leaves)
      : name_(name), alias_(alias), leaves_(std::move(leaves)), order_(leaves_.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    llvm::sort(order_, [&](std::size_t a, std::size_t b) {
      return std::pair(size_of(leaves_[b]), a) < std::pair(size_of(leaves_[a]), b);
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
  std::vector<Primitive> leaves_;
  std::vector<std::size_t> order_;
};

class Emitter {
public:
  explicit Emitter(const analysis::Kernel &kernel)
      : kernel_(kernel), writer_(kernel), accumulator_("Fields", "Acc", accumulator_of(kernel)),
        side_folds_(side_folds_of(kernel)),
        side_("SideFields", "Side", side_folds_ ? side_folds_->op.accumulator : std::vector<Primitive>()) {}

  std::string emit(std::string_view skeleton, const DeviceCode &device) const {
    const auto [early, late] = streams_of(kernel_);
    std::vector<Leaf> streams = early;
    llvm::append_range(streams, late);
    std::vector<Leaf> outputs;
    if (const analysis::Writes *each = each_of(kernel_))
      for (const analysis::Target &target : each->targets)
        if (!target.offset)
          outputs.push_back(target.leaf);
    const std::string code = std::visit([&](const auto &body) { return functions(body); }, kernel_.body);
    return fmt::format(
        fmt::runtime(source_template), fmt::arg("has_loops", writer_.has_loops()),
        fmt::arg("registers", device.registers ? fmt::format("GF_REGISTERS({}) ", *device.registers) : ""),
        fmt::arg("report", writer_.notes_indices() ? "report_with_index" : "report"),
        fmt::arg("skeleton", skeleton), fmt::arg("name", kernel_.name),
        fmt::arg("declaration", device.declaration), fmt::arg("function", device.function),
        fmt::arg("arguments",
                 lines(kernel_.arguments, [&](const Argument &argument) { return declare(argument); })),
        fmt::arg("constants", lines(device.constants, define)),
        fmt::arg("accumulators", accumulator_.declare() + (side_folds_ ? side_.declare() : "")),
        fmt::arg("in_packs", packs(streams)), fmt::arg("out_packs", packs(outputs)),
        fmt::arg("scalars", scalars()), fmt::arg("element_streams", visits(early)),
        fmt::arg("each_streams", visits(late)), fmt::arg("outputs", visits(outputs)),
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

  static const analysis::SideFolds *side_folds_of(const analysis::Kernel &kernel) {
    const auto *scan = kernel.as<analysis::ScanBody>();
    return scan && scan->side ? &*scan->side : nullptr;
  }

  static std::string define(const DeviceCode::Constant &constant) {
    return std::visit(
        [&]<class T>(T value) {
          return fmt::format("  static constexpr {} {} = {};\n", std::is_same_v<T, bool> ? "bool" : "int",
                             constant.name, value);
        },
        constant.value);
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
  std::string returning(const Fields &fields, std::string_view signature, const Code &code,
                        bool is_inline = true) const {
    if (code.results.empty())
      return "";
    const CodeWriter::Body body = writer_.write(code);
    return function(signature,
                    body.statements + fields.give([&](std::size_t leaf) { return body.results[leaf]; }),
                    is_inline);
  }

  /// A skeleton combines in dozens of places, and a copy of a large operator in each is slow to compile.
  std::string combining(const Fields &fields, std::string_view signature, const Code &code) const {
    constexpr int max_inline_cost = 128;
    return returning(fields, signature, code, analysis::cost_of(code.roots()) <= max_inline_cost);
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

  /// What every kernel has.
  std::string common_functions(const analysis::Writes &each) const {
    CodeWriter::Body body = writing(each);
    if (side_folds_) {
      const std::size_t first = body.results.size() - side_folds_->op.accumulator.size();
      body.statements += side_.give([&](std::size_t leaf) { return body.results[first + leaf]; });
    }
    return function(fmt::format(
                        "{} emit(Out &out, const In &in, int slot, i64 index, i64 segment, const Acc &first, "
                        "const Acc &second)",
                        side_folds_ ? "Side" : "void"),
                    body.statements) +
           returning_number("i64 size() const", kernel_.space.size);
  }

  std::string operator_functions(const Code &element, const Code &combine) const {
    return returning(accumulator_, "Acc element(const In &in, int slot, i64 index, i64 segment)", element) +
           combining(accumulator_, "Acc combine(const Acc &first, const Acc &second)", combine);
  }

  static std::string sum_leaves(const ir::Nesting &nesting) {
    std::string visits;
    for (std::size_t leaf = 0; leaf < nesting.sums.size(); ++leaf)
      if (nesting.sums[leaf])
        visits += fmt::format("    visit(a.leaf{0}, b.leaf{0});\n", leaf);
    return fmt::format("\n  template <class Visit> static GF_INLINE void sum_leaves(Fields &a, const Fields "
                       "&b, Visit visit) {{\n{}  }}\n",
                       visits);
  }

  std::string run_functions(const analysis::Combining &body) const {
    const auto counting = [&](const Code &count, const Code &row_length) {
      return returning_number("i64 segments() const", count) +
             returning_number("i64 row_length() const", row_length);
    };
    return std::visit(
        Overloaded{[](const analysis::WholeVector &) { return std::string(); },
                   [&](const analysis::Rows &rows) { return counting(rows.count, rows.length); },
                   [&](const analysis::Segments &all) {
                     return counting(all.count, all.row_length) +
                            returning_number("i64 boundary(i64 segment)", all.boundary) +
                            checking("void audit(i64 segment)", all.audit);
                   }},
        body.runs);
  }

  std::string functions(const analysis::MapBody &body) const { return common_functions(body.each); }

  std::string functions(const analysis::Combining &body) const {
    std::string text = common_functions(body.each) + operator_functions(body.element, body.op.combine);
    text += returning(accumulator_, "Acc seed()", body.seed);
    text += function("void finish(const Acc &first, bool any, i64 segment, i64 end)",
                     writing(body.once).statements);
    // Choosing between whole structs would take their addresses, and push them out of registers.
    text += function("static Acc choose(bool which, const Acc &a, const Acc &b)",
                     accumulator_.give([](std::size_t leaf) {
                       return fmt::format("op_select(which, a.leaf{0}, b.leaf{0})", leaf);
                     }));
    if (body.op.nesting.has_sums())
      text += sum_leaves(body.op.nesting);
    if (side_folds_)
      text +=
          combining(side_, "Side reduce(const Side &first, const Side &second)", side_folds_->op.combine) +
          function("void finish_reduction(const Side &first, bool any)",
                   writing(side_folds_->once).statements);
    return text + run_functions(body);
  }

  std::string functions(const analysis::PermuteBody &body) const {
    std::string visits;
    for (unsigned leaf = 0; leaf < body.updated->type.leaves().size(); ++leaf)
      visits += fmt::format("    visit(a.leaf{0}, b.leaf{0}, args.{1}, Update<Atomic::{2}>());\n", leaf,
                            writer_.name_of({body.updated, leaf}),
                            name_of(body.needs_locks() ? analysis::Atomic::Store : body.atomics[leaf]));
    return common_functions({}) + operator_functions(body.element, body.combine) +
           fmt::format("\n  template <class Visit> GF_INLINE void leaves(Acc &a, Acc &b, Visit visit) const "
                       "{{\n{}  }}\n",
                       visits) +
           returning_number("i64 updated_count() const", body.updated_count) +
           returning_number("i64 destination(const In &in, int slot, i64 index)", body.destination);
  }

  const analysis::Kernel &kernel_;
  CodeWriter writer_;
  Fields accumulator_;
  /// Null unless it is a scan that folds on the side.
  const analysis::SideFolds *side_folds_;
  Fields side_;
};

} // namespace

std::string emit_source(const analysis::Kernel &kernel, const KernelTraits &traits, int items_per_thread) {
  // Fusion makes no such kernel, but one function may be that large. NVRTC would take many minutes.
  constexpr std::size_t max_nodes = 1 << 16;
  for (const Code *code : all_code(kernel))
    if (const std::size_t nodes = ir::scalar_nodes(code->roots()).size(); nodes > max_nodes)
      fail(ErrorKind::Unsupported,
           "{}: a function has {} scalar nodes, and a kernel takes at most {}; split it over several maps",
           traits.operations, nodes, max_nodes);
  const analysis::Description &skeleton = analysis::skeleton_of(traits);
  return Emitter(kernel).emit(skeleton.name(), skeleton.device_code(kernel, traits, items_per_thread));
}

} // namespace gridfold::codegen
