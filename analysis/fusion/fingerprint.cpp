#include "analysis/fusion/fingerprint.h"

#include "ir/op_table.h"
#include "ir/walk.h"
#include "support/digest.h"
#include "support/overloaded.h"
#include "support/text.h"

#include <fmt/core.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/Support/xxhash.h>

namespace gridfold::analysis {

namespace {

/// A hash of each node's own structure. The age of nodes depends on the rest of the program, and it orders
/// the operands that commute, so neither may count. Nor does which array or size a node reads.
using Hashes = llvm::DenseMap<Ref, std::uint64_t>;

/// Version 1 of the tuning files stores hashes of these numbers.
unsigned number_of(const Formal &formal) {
  constexpr unsigned segment = 1 << 20;
  switch (formal.role) {
  case Formal::Role::Position: return 0;
  case Formal::Role::Coordinate: return (2 * segment) + formal.which;
  case Formal::Role::First: return (2 * formal.which) + 1;
  case Formal::Role::Second: return (2 * formal.which) + 2;
  case Formal::Role::Segment: return segment;
  case Formal::Role::Any: return segment + 1;
  case Formal::Role::End: break;
  }
  return segment + 2;
}

std::uint64_t hash_of(Ref node, const Hashes &earlier) {
  const auto details =
      Overloaded{[](const ir::Constant &constant) { return fmt::format("constant {}", constant.bits); },
                 [](const Formal &formal) { return fmt::format("parameter {}", number_of(formal)); },
                 [](const ir::Apply &apply) { return std::string(ir::info(apply.op).name); },
                 [](const ir::Cast &cast) { return std::string(cast.bitwise ? "bitcast" : "cast"); },
                 [](const ir::Field &field) { return fmt::format("field {}", field.index); },
                 [](const ir::Load &load) { return fmt::format("load {} {}", load.leaf, load.guarded); },
                 [](const ir::ForeignScalar &call) { return digest({call.name, call.source}); },
                 [](const auto &) { return std::string(); }};
  llvm::SmallVector<std::uint64_t, 3> operands;
  for (Ref operand : node->operands)
    operands.push_back(earlier.lookup(operand));
  if (const auto *apply = node->as<ir::Apply>(); apply && ir::info(apply->op).has(ir::OpInfo::Commutative))
    llvm::sort(operands);
  std::string text = fmt::format("{} {}", node->type.str(), std::visit(details, node->kind));
  for (const std::uint64_t operand : operands)
    text += fmt::format(" {:x}", operand);
  return llvm::xxHash64(text);
}

std::string heading(std::string_view body, bool is_reversed = false, bool is_symmetric = false) {
  return fmt::format("{} {} {}", body, is_reversed, is_symmetric);
}

} // namespace

std::string fingerprint_of(const Kernel &kernel) {
  std::string text = std::visit(
      Overloaded{[](const MapBody &) { return heading("map"); },
                 [](const ChainBody &chain) { return join(chain.passes, fingerprint_of); },
                 [](const FoldBody &fold) { return heading("fold", false, fold.op.is_symmetric); },
                 [](const ScanBody &scan) { return heading("scan", scan.reversed, scan.op.is_symmetric); },
                 [](const SortBody &sort) {
                   return heading("sort") + join(sort.cargo, [](const SortBody::Cargo &each) {
                            return fmt::format("{} {}", each.is_key, each.is_wanted);
                          });
                 },
                 [](const PermuteBody &permute) {
                   return heading("permute") +
                          join(permute.atomics, [](Atomic atomic) { return name_of(atomic); }, "");
                 }},
      kernel.body);
  for (const Code *code : all_code(kernel)) {
    if (code->results.empty())
      continue;
    Hashes hashes;
    for (Ref node : ir::scalar_nodes(code->results))
      hashes.try_emplace(node, hash_of(node, hashes));
    // The count tells a value that is used twice from two that are alike.
    text += fmt::format("\n{} nodes give", hashes.size());
    for (Ref result : code->results)
      text += fmt::format(" {:x}", hashes.lookup(result));
  }
  return digest({text}).substr(0, 16);
}

} // namespace gridfold::analysis
