#include "codegen/cuda/op_writer.h"

#include "analysis/fusion/cost.h"
#include "codegen/cuda/fields.h"
#include "support/error.h"
#include "support/overloaded.h"

namespace gridfold::codegen {
namespace {

using analysis::Argument;
using analysis::Code;
using analysis::DeviceCode;
using analysis::Leaf;

class OpWriter {
public:
  OpWriter(const analysis::Kernel &kernel, const DeviceCode &device, const CodeWriter &writer,
           const analysis::ChainBody *chain)
      : kernel_(kernel), device_(device), writer_(writer), chain_(chain),
        accumulator_("Fields", "Acc", accumulator_of(kernel)), side_folds_(side_folds_of(kernel)),
        side_("SideFields", "Side", side_folds_ ? side_folds_->op.accumulator : std::vector<Primitive>()) {
    sources_.has_streams = device.reads_streams;
    for (const auto &operand : llvm::enumerate(device.operands))
      for (const auto &[load, arguments] : operand.value().reads)
        sources_.operands[load] = fmt::format("in.o{}.get(slot{})", operand.index(), arguments);
  }

  std::string members() const {
    const analysis::Streams streams = device_.reads_streams ? streams_of(kernel_) : analysis::Streams();
    std::vector<Leaf> inputs = streams.early;
    llvm::append_range(inputs, streams.late);
    const std::vector<Leaf> packed = packed_outputs();
    const auto coordinates = static_cast<int>(kernel_.space.extents.results.size());
    std::vector<DeviceCode::Constant> constants = device_.constants;
    // A pass must hide what the one before it has set.
    if (chain_ || kernel_.space.indexed)
      constants.insert(constants.end(),
                       {{"coordinates", coordinates}, {"has_operands", !device_.operands.empty()}});
    if (chain_)
      constants.push_back({"keeps", !kept_of(packed).empty()});
    return fmt::format(
               "{}\n{}  struct In{} {{\n{}{}{}  }};\n  struct Out {{\n{}  }};\n", lines(constants, define),
               accumulator_.declare() + (side_folds_ ? side_.declare() : ""), chain_ ? " : Held" : "",
               chain_ ? "" : packs(inputs), coordinates > 0 ? "    i64 at[width][coordinates];\n" : "",
               operand_members(), packs(packed)) +
           (chain_ ? keeping(kept_of(packed)) : own_state() + aligned("inputs", inputs)) +
           visitor("element_streams", "In", streams.early) + visitor("each_streams", "In", streams.late) +
           visitor("outputs", "Out", packed) + aligned("outputs", packed) + indexing_functions() +
           std::visit([&](const auto &body) { return functions(body); }, kernel_.body);
  }

  std::string shared_by_passes() const {
    const analysis::ChainBody &chain = *kernel_.as<analysis::ChainBody>();
    const std::vector<Leaf> inputs = inputs_of(chain);
    const auto declare = [&](const Leaf &leaf) {
      return fmt::format("  {} {}_value = {{}};\n", ir::name_of(leaf.type()), writer_.name_of(leaf));
    };
    const auto with_array = [&](const Leaf &leaf) {
      return fmt::format("    visit(packs.{0}, args.{0}, {1}U);\n", writer_.name_of(leaf),
                         bytes_before(chain, leaf));
    };
    return fmt::format("{}\n{}  struct Held {{\n{}  }};\n  using In = Held;\n  struct Out {{}};\n  bool "
                       "leads = false;\n",
                       lines(device_.constants, define), accumulator_.declare(), packs(held_by(chain))) +
           lines(chain.row_values, declare) + own_state() + aligned("inputs", inputs) +
           visitor("element_streams", "In", inputs) + visitor("each_streams", "In", {}) +
           visiting("held_inputs", "Held", lines(inputs, with_array)) +
           held_visitor("held_packs", chain, held_by(chain)) +
           returning_number("i64 size() const", kernel_.space.size) +
           run_functions(*combining_of(chain.passes[0]));
  }

private:
  using IsPacked = llvm::function_ref<bool(const analysis::Target &)>;

  template <class Range, class Line> static std::string lines(const Range &range, const Line &line) {
    return join(range, line, "");
  }

  static const analysis::SideFolds *side_folds_of(const analysis::Kernel &kernel) {
    const auto *scan = kernel.as<analysis::ScanBody>();
    return scan && scan->side ? &*scan->side : nullptr;
  }

  static std::string define(const DeviceCode::Constant &constant) {
    return std::visit(
        [&](const auto &value) {
          return fmt::format("  static constexpr auto {} = {};\n", constant.name, value);
        },
        constant.value);
  }

  // Packs, and the functions that visit them.

  bool is_packed(const analysis::Writes &each, const analysis::Target &target) const {
    return target.offset ? each.code.results[*target.offset] == device_.packed_offset
                         : device_.writes_streams;
  }

  bool is_packed_total(const analysis::Writes &once, const analysis::Target &target) const {
    return device_.packs_totals && device_.writes_streams &&
           analysis::is_formal(once.code.results[*target.offset], analysis::Formal::Role::Segment);
  }

  std::vector<Leaf> packed_outputs() const {
    std::vector<Leaf> leaves;
    if (const analysis::Writes *each = each_of(kernel_))
      for (const analysis::Target &target : each->targets)
        if (is_packed(*each, target))
          leaves.push_back(target.leaf);
    if (const analysis::Combining *body = combining_of(kernel_))
      for (const analysis::Target &target : body->once.targets)
        if (is_packed_total(body->once, target))
          leaves.push_back(target.leaf);
    return leaves;
  }

  std::string packs(llvm::ArrayRef<Leaf> leaves) const {
    return lines(leaves, [&](const Leaf &leaf) {
      return fmt::format("    Pack<{}, width> {};\n", ir::name_of(leaf.type()), writer_.name_of(leaf));
    });
  }

  static std::string visiting(std::string_view name, std::string_view holder, std::string_view visits) {
    return fmt::format(
        "  template <class Visit> GF_INLINE void {}({} &packs, Visit visit) const {{\n{}  }}\n", name, holder,
        visits);
  }

  /// Of those of the leaves that are in memory.
  std::string visitor(std::string_view name, std::string_view holder, llvm::ArrayRef<Leaf> leaves) const {
    return visiting(name, holder, lines(leaves, [&](const Leaf &leaf) {
                      const bool is_handed_on =
                          chain_ && holder == "In" && llvm::is_contained(chain_->kept, leaf);
                      return writer_.is_argument(leaf) && !is_handed_on
                                 ? fmt::format("    visit(packs.{0}, args.{0});\n", writer_.name_of(leaf))
                                 : "";
                    }));
  }

  std::string aligned(std::string_view name, llvm::ArrayRef<Leaf> leaves) const {
    const auto term = [&](const Leaf &leaf) {
      return writer_.is_argument(leaf) ? fmt::format(" | misalignment<width>(args.{})", writer_.name_of(leaf))
                                       : "";
    };
    return fmt::format("  GF_INLINE bool {}_aligned() const {{ return (0{}) == 0; }}\n", name,
                       lines(leaves, term));
  }

  /// Each rank-0 array is read once, when the kernel starts.
  std::string own_state() const {
    return "  i64 row = 0;\n" + lines(kernel_.arguments, [&](const Argument &argument) -> std::string {
             const Leaf &leaf = argument.leaf;
             if (argument.role != Argument::Role::Read || leaf.array->rank() != 0)
               return "";
             const std::string name = writer_.name_of(leaf);
             const std::string_view type = ir::name_of(leaf.type());
             if (leaf.array->as<ir::Input>())
               return fmt::format(
                   "  const {0} {1}_value = args.{1} ? read(args.{1}, 0) : from_bits<{0}>(args.{1}_bits);\n",
                   type, name);
             return fmt::format("  const {0} {1}_value = read(args.{1}, 0);\n", type, name);
           });
  }

  // What a chain's passes hand on.

  static std::vector<Leaf> held_by(const analysis::ChainBody &chain) {
    std::vector<Leaf> held = inputs_of(chain);
    llvm::append_range(held, chain.kept);
    return held;
  }

  static std::size_t bytes_before(const analysis::ChainBody &chain, const Leaf &leaf) {
    const std::vector<Leaf> held = held_by(chain);
    return std::accumulate(held.begin(), llvm::find(held, leaf), std::size_t{0},
                           [](std::size_t bytes, const Leaf &each) { return bytes + size_of(each.type()); });
  }

  std::string held_visitor(std::string_view name, const analysis::ChainBody &chain,
                           llvm::ArrayRef<Leaf> leaves) const {
    return visiting(name, "Held", lines(leaves, [&](const Leaf &leaf) {
                      return fmt::format("    visit(packs.{}, {}U);\n", writer_.name_of(leaf),
                                         bytes_before(chain, leaf));
                    }));
  }

  std::vector<Leaf> kept_of(std::vector<Leaf> leaves) const {
    std::erase_if(leaves, [&](const Leaf &leaf) { return !llvm::is_contained(chain_->kept, leaf); });
    return leaves;
  }

  std::string keeping(llvm::ArrayRef<Leaf> kept) const {
    const auto copy = [&](const Leaf &leaf) {
      return fmt::format("    in.{0} = out.{0};\n", writer_.name_of(leaf));
    };
    return function("void keep(const Out &out, Held &in) const", lines(kept, copy)) +
           held_visitor("kept_packs", *chain_, kept);
  }

  // Coordinates and operands.

  std::string operand_members() const {
    return lines(llvm::enumerate(device_.operands), [](const auto &operand) {
      return fmt::format("    {} o{};\n", operand.value().type, operand.index());
    });
  }

  /// An expression for a value that needs no more than a place in the space.
  std::string lambda(std::string_view parameters, ir::Ref value) const {
    const CodeWriter::Body body = writer_.write({{value}}, {});
    return fmt::format("[&]({}) {{\n{}    return {};\n    }}", parameters, body.statements, body.results[0]);
  }

  std::string indexing_functions() const {
    std::string text;
    if (const Code &extents = kernel_.space.extents; !extents.results.empty()) {
      const CodeWriter::Body body = writer_.write(extents, {});
      std::string choice;
      for (std::size_t axis = 0; axis + 1 < body.results.size(); ++axis)
        choice += fmt::format("axis == {} ? {} : ", axis, body.results[axis]);
      text += function("i64 extent(int axis) const",
                       fmt::format("{}    return {}{};\n", body.statements, choice, body.results.back()));
    } else if (!device_.operands.empty()) {
      text += function("i64 extent(int) const", "    return size();\n");
    }
    const auto visit = [&](const auto &each) {
      const DeviceCode::Operand &operand = each.value();
      return fmt::format("    visit(packs.o{}, args.{}, {}, {});\n", each.index(),
                         writer_.name_of(operand.leaf),
                         operand.count ? lambda("", operand.count) + "()" : "size()",
                         lambda("const auto &in, int slot, i64 index", operand.offset));
    };
    if (kernel_.space.indexed)
      text += visiting("operands", "In", lines(llvm::enumerate(device_.operands), visit));
    if (device_.packed_offset)
      text += returning_number("i64 output_offset(const In &in, int slot) const", {{device_.packed_offset}});
    return text;
  }

  // The kernel's own functions.

  static std::string function(std::string_view signature, std::string_view body, bool is_inline = true) {
    return fmt::format("\n  {} {} {{\n{}  }}\n", is_inline ? "GF_INLINE" : "GF_OUTLINE", signature, body);
  }

  /// Each of these is empty if there is no such code.
  std::string returning(const Fields &fields, std::string_view signature, const Code &code,
                        bool is_inline = true) const {
    if (code.results.empty())
      return "";
    const CodeWriter::Body body = writer_.write(code, sources_);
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
    const CodeWriter::Body body = writer_.write(code, sources_);
    return function(signature, fmt::format("{}    return {};\n", body.statements, body.results[0]));
  }

  std::string checking(std::string_view signature, const Code &code) const {
    return code.fault ? function(signature, writer_.write(code, sources_).statements) : "";
  }

  CodeWriter::Body writing(const analysis::Writes &writes, const CodeWriter::Sources &sources,
                           IsPacked goes_in_pack) const {
    CodeWriter::Body body = writer_.write(writes.code, sources);
    for (const analysis::Target &target : writes.targets) {
      const std::string name = writer_.name_of(target.leaf);
      const std::string &value = body.results[target.value];
      if (writer_.is_row_value(target.leaf))
        body.statements += fmt::format("    {}_value = {};\n", name, value);
      if (goes_in_pack(target)) {
        body.statements += fmt::format("    out.{}.set(slot, {});\n", name, value);
      } else if (writer_.is_argument(target.leaf)) {
        // In a chain, every thread of a row has a fold's total.
        const bool is_shared =
            chain_ && kernel_.as<analysis::FoldBody>() && &writes == &combining_of(kernel_)->once;
        if (target.condition || is_shared)
          body.statements +=
              fmt::format("    if ({})\n  ", is_shared ? "leads" : body.results[*target.condition]);
        body.statements += fmt::format("    write(args.{}, {}, {});\n", name,
                                       target.offset ? body.results[*target.offset] : "index", value);
      }
    }
    return body;
  }

  /// What every kernel has.
  std::string common_functions(const analysis::Writes &each) const {
    CodeWriter::Body body =
        writing(each, sources_, [&](const analysis::Target &target) { return is_packed(each, target); });
    if (side_folds_) {
      const std::size_t first = body.results.size() - side_folds_->op.accumulator.size();
      body.statements += side_.give([&](std::size_t leaf) { return body.results[first + leaf]; });
    }
    return function(fmt::format(
                        "{} emit(Out &out, const In &in, int slot, i64 index, i64 segment, const Acc &first, "
                        "const Acc &second)",
                        side_folds_ ? "Side" : "void"),
                    body.statements) +
           (chain_ ? "" : returning_number("i64 size() const", kernel_.space.size));
  }

  std::string finish_function(const analysis::Writes &once) const {
    return function(fmt::format("void finish({}const Acc &first, bool any, i64 segment, i64 end)",
                                device_.packs_totals ? "Out &out, int slot, " : ""),
                    writing(once, {}, [&](const analysis::Target &target) {
                      return is_packed_total(once, target);
                    }).statements);
  }

  std::string operator_functions(const Code &element, const Code &combine) const {
    return returning(accumulator_, "Acc element(const In &in, int slot, i64 index, i64 segment)", element) +
           combining(accumulator_, "Acc combine(const Acc &first, const Acc &second)", combine);
  }

  std::string add_element(const Code &element) const {
    Code factors{{}, element.fault};
    std::vector<std::size_t> firsts;
    for (ir::Ref term : element.results) {
      firsts.push_back(factors.results.size());
      factors.results.append(ir::is_product(term) ? term->operands : ir::Refs{term});
    }
    const CodeWriter::Body body = writer_.write(factors, sources_);
    return function("Acc add_element(const Acc &sum, const In &in, int slot, i64 index, i64 segment)",
                    body.statements + accumulator_.give([&](std::size_t leaf) {
                      const std::string *factor = &body.results[firsts[leaf]];
                      return ir::is_product(element.results[leaf])
                                 ? fmt::format("fma{}({}, {}, sum.leaf{})",
                                               element.results[leaf]->type == Primitive::F32 ? "f" : "",
                                               factor[0], factor[1], leaf)
                                 : fmt::format("sum.leaf{} + {}", leaf, factor[0]);
                    }));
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

  std::string functions(const analysis::MapBody &body) const {
    if (!device_.takes_interior)
      return common_functions(body.each);
    const auto is_never = [](const analysis::Target &) { return false; };
    return common_functions(body.interior->each) + "\n  template <class Place>" +
           function("void emit_border(const Place &in, int slot, i64 index)",
                    writing(body.each, {}, is_never).statements);
  }

  static std::string functions(const analysis::ChainBody &) { internal_error("a chain is no pass"); }

  std::string functions(const analysis::Combining &body) const {
    std::string text = common_functions(body.each) + operator_functions(body.element, body.op.combine);
    if (device_.contracts)
      text += add_element(body.element);
    text += returning(accumulator_, "Acc seed()", body.seed);
    text += finish_function(body.once);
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
                   writing(side_folds_->once, sources_, [](const analysis::Target &) {
                     return false;
                   }).statements);
    return chain_ ? text : text + run_functions(body);
  }

  std::string functions(const analysis::SortBody &body) const {
    std::string visits;
    for (std::size_t leaf = body.cargo.size(); leaf-- > 0;) {
      const analysis::SortBody::Cargo &cargo = body.cargo[leaf];
      visits += fmt::format("    visit(a.leaf{0}, b.leaf{0}, Cargo<{1}, {2}, {3}>(), args.{4}, args.{5});\n",
                            leaf, cargo.is_key, cargo.is_wanted, cargo.is_place, writer_.name_of(cargo.home),
                            writer_.name_of(cargo.spare));
    }
    const analysis::Rows rows = body.rows.value_or(analysis::Rows());
    return common_functions({}) + operator_functions(body.element, {}) + leaves_function(visits) +
           returning_number("i64 segments() const", rows.count) +
           returning_number("i64 row_length() const", rows.length) +
           returning_number("i64 longest()", body.longest);
  }

  static std::string leaves_function(std::string_view visits) {
    return "\n  template <class Visit>" + function("void leaves(Acc &a, Acc &b, Visit visit) const", visits);
  }

  std::string functions(const analysis::PermuteBody &body) const {
    std::string visits;
    for (unsigned leaf = 0; leaf < body.updated->type.leaves().size(); ++leaf)
      visits += fmt::format("    visit(a.leaf{0}, b.leaf{0}, args.{1}, Update<Atomic::{2}>());\n", leaf,
                            writer_.name_of({body.updated, leaf}), name_of(body.atomics[leaf]));
    return common_functions({}) + operator_functions(body.element, body.combine) + leaves_function(visits) +
           returning_number("i64 updated_count() const", body.updated_count) +
           returning_number("i64 destination(const In &in, int slot, i64 index)", body.destination);
  }

  const analysis::Kernel &kernel_;
  const DeviceCode &device_;
  const CodeWriter &writer_;
  const analysis::ChainBody *chain_;
  CodeWriter::Sources sources_;
  Fields accumulator_;
  /// Null unless it is a scan that folds on the side.
  const analysis::SideFolds *side_folds_;
  Fields side_;
};

} // namespace

std::string op_members(const analysis::Kernel &kernel, const DeviceCode &device, const CodeWriter &writer,
                       const analysis::ChainBody *chain) {
  return OpWriter(kernel, device, writer, chain).members();
}

std::string chain_members(const analysis::Kernel &kernel, const DeviceCode &device,
                          const CodeWriter &writer) {
  return OpWriter(kernel, device, writer, nullptr).shared_by_passes();
}

} // namespace gridfold::codegen
