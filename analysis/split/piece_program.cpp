#include "analysis/split/piece_program.h"

#include "analysis/split/contraction.h"
#include "analysis/split/piece_scan.h"
#include "ir/accumulations.h"
#include "ir/formula.h"
#include "ir/shapes.h"
#include "ir/tuples.h"
#include "ir/walk.h"

#include <fmt/core.h>
#include <llvm/Support/SaveAndRestore.h>

namespace gridfold::analysis::split {
namespace {

using Role = Operand::Role;

/// Nodes of the whole program go in, and their images come out.
class PieceBuilder : ir::ArrayForms {
public:
  PieceBuilder(const std::shared_ptr<ir::Module> &owner, const Cuts &cuts, bool fast_math)
      : ArrayForms(*owner), cuts_(cuts), made_{{owner, {}, {}, {}, fast_math}, {}} {}

  PieceProgram piece(const PieceRequest &request) {
    start_ = value_of(input({Role::Start}, Primitive::I64, {}));
    length_ = value_of(input({Role::Length}, Primitive::I64, {}));
    if (made_.program.fast_math)
      made_.program.piece = {length_, value_of(input({Role::Span}, Primitive::I64, {}))};
    depth_ = request.depth;
    const std::vector<Ref> computed = computed_for(request, cuts_);
    for (const Refs &arrays : {Refs(computed.begin(), computed.end()), request.totals})
      for (Ref array : arrays)
        for (const Read &read : cuts_.reads_of(array))
          if (read.extent == Read::Extent::Window)
            halos_[read.array] = read.reach.including(halos_.lookup(read.array));
    for (Ref array : computed) {
      const Written written(module, array);
      Ref image = compute(array);
      pieces_[array] = image;
    }
    Refs outputs;
    for (Ref array : request.totals) {
      const Written written(module, array);
      outputs.push_back(total_of(array));
    }
    for (Ref array : request.arrays)
      outputs.push_back(own(array));
    return finish(outputs);
  }

  PieceProgram combiner(Ref array) {
    const Refs extents{module.make(ir::Size{"count"})};
    const Refs operands{input({Role::First}, array->type, extents),
                        input({Role::Second}, array->type, extents)};
    const Written written(module, array);
    Ref body =
        array->as<ir::Count>() ? function_for(Op::Add, array->type) : scalar(ir::operation_of(array).body);
    return finish(
        {module.make(ir::Map{operands, array->as<ir::Permute>() ? table_join(array, body) : body})});
  }

private:
  /// What is made meanwhile has a node's name and line in messages.
  struct Written {
    Written(ir::Module &module, Ref node)
        : origin(module.origin, node->origin), line(module.line, node->line) {}
    llvm::SaveAndRestore<std::string_view> origin;
    llvm::SaveAndRestore<ir::Line> line;
  };

  ir::Formula formula(Ref node) const { return {&module, node}; }
  Ref value_of(Ref array) const { return module.make(ir::Index{array, {}}); }

  Ref input(const Operand &operand, const Type &type, const Refs &extents) {
    made_.operands.push_back(operand);
    return made_.program.inputs.emplace_back(
        module.make(ir::Input{fmt::format("in{}", made_.operands.size()), type, extents}));
  }

  PieceProgram finish(const Refs &outputs) {
    for (Ref array : outputs)
      made_.program.outputs.push_back({fmt::format("out{}", made_.program.outputs.size()), array});
    made_.program.sizes = ir::find_sizes(made_.program);
    for (Ref size : made_.program.sizes)
      made_.sizes.push_back(sources_.lookup(size));
    return std::move(made_);
  }

  /// Whether every rank can work it out from a few integers.
  bool is_plain(Ref extent) const {
    return !extent->has_loop && llvm::all_of(ir::indexed_arrays(extent), [&](Ref array) {
      return ir::is_integer_input(array) || (array->as<ir::Count>() && cuts_.is_total(array));
    });
  }

  Refs extents_of(Ref array) {
    Refs extents;
    for (Ref extent : array->shape)
      extents.push_back(scalar(extent));
    return extents;
  }

  Refs piece_shape(Ref array) {
    Refs extents = extents_of(array);
    extents[cuts_.of(array)->position] = length_;
    return extents;
  }

  Ref whole(Ref array) {
    if (Ref known = wholes_.lookup(array))
      return known;
    Refs extents;
    for (Ref extent : array->shape) {
      extents.push_back(is_plain(extent) ? scalar(extent)
                                         : module.make(ir::Size{fmt::format("size{}", sources_.size())}));
      sources_[extents.back()] = extent;
    }
    const auto *generate = array->as<ir::Generate>();
    const bool is_fill = generate && !extents.empty() && !generate->body->is_open && !cuts_.of(array) &&
                         llvm::all_of(array->shape, [&](Ref extent) { return is_plain(extent); });
    const Written written(module, array);
    Ref image = is_fill ? module.make(ir::Generate{extents, scalar(generate->body)})
                        : input({Role::Whole, array}, array->type, extents);
    return wholes_[array] = image;
  }

  /// The part of `source` that lies `shift` further along the axis that splits `like`.
  Ref shifted(Ref source, Ref like, Ref shift) {
    Refs indices = coordinates_of(module, like->rank());
    Ref &index = indices[cuts_.of(like)->position];
    index = module.apply(Op::Add, {index, shift});
    return module.make(ir::Generate{piece_shape(like), module.make(ir::Index{source, indices})});
  }

  /// A stored array's piece, with its halo.
  Ref window(Ref array) {
    if (Ref known = windows_.lookup(array))
      return known;
    const std::optional<Reach> halo = halos_.count(array) != 0 ? std::optional(halos_[array]) : std::nullopt;
    Refs extents = piece_shape(array);
    if (halo)
      extents[cuts_.of(array)->position] = (formula(length_) + (halo->high - halo->low)).node;
    Ref image = input({Role::Piece, array, halo}, array->type, extents);
    return windows_[array] = image;
  }

  Ref own(Ref array) {
    if (Ref known = pieces_.lookup(array))
      return known;
    return halos_.count(array) != 0 ? shifted(window(array), array, module.int64(-halos_[array].low))
                                    : window(array);
  }

  /// An operand that has the shape of the operation's lead.
  Ref lined_up(Ref array, Ref operand) {
    return cuts_.read_of(array, operand).extent == Read::Extent::Own
               ? own(operand)
               : shifted(whole(operand), cuts_.lead_of(array), start_);
  }

  Ref element(Ref generate, const ir::Index &site, Refs indices) {
    const Read read = cuts_.read_at(generate, site);
    if (read.extent == Read::Extent::Whole)
      return module.make(ir::Index{whole(site.array), indices});
    const Refs given = indices;
    const unsigned position = cuts_.of(site.array)->position;
    const ir::Formula local =
        formula(module.make(ir::Parameter{Primitive::I64, cuts_.of(generate)->position}));
    const ir::Formula moved = read.reach.low == read.reach.high ? local + read.reach.low
                                                                : formula(given[position]) - formula(start_);
    const bool has_halo = halos_.count(site.array) != 0;
    indices[position] = has_halo ? (moved - halos_[site.array].low).node : local.node;
    Ref value = module.make(ir::Index{has_halo ? window(site.array) : own(site.array), indices});
    if (read.extent == Read::Extent::Own || read.reach.wraps)
      return value;
    // A halo goes on beyond the ends. An array that is never stored raises the fault there.
    const Refs extents = extents_of(site.array);
    Ref nothing = module.make(ir::Generate{extents, zero_of(value->type)});
    return select(is_below(given[position], extents[position]), value,
                  module.make(ir::Index{nothing, given}));
  }

  /// `generate` is given for the function of a split one.
  Ref scalar(Ref root, Ref generate = nullptr) {
    llvm::DenseMap<Ref, Ref> open;
    const auto image = [&](Ref node) { return (node->is_open ? open : closed_).lookup(node); };
    const auto operands = [&](Ref node) {
      Refs scalars = image(node) ? Refs() : node->operands;
      llvm::erase_if(scalars, [](Ref operand) { return operand->is_array; });
      return scalars;
    };
    for (Ref node : ir::postorder(root, operands)) {
      if (image(node))
        continue;
      const llvm::SaveAndRestore<ir::Line> line(module.line, node->line);
      Ref made = nullptr;
      if (const auto *site = node->as<ir::Index>()) {
        Refs indices;
        llvm::transform(site->indices, std::back_inserter(indices), image);
        made = element(generate, *site, indices);
      } else {
        made = node->as<ir::Size>() ? value_of(whole(node))
                                    : module.make(ir::replace_operands(node->kind, image));
      }
      if (const auto *own = node->as<ir::Parameter>();
          own && generate && own->index == cuts_.of(generate)->position)
        made = module.apply(Op::Add, {made, start_});
      if (!node->is_open)
        sources_.try_emplace(made, node);
      (node->is_open ? open : closed_)[node] = made;
    }
    return image(root);
  }

  /// The same operation, on the pieces of its operands.
  ir::Kind on_pieces(Ref array) {
    ir::Kind kind = array->kind;
    Ref offsets = ir::operation_of(array).offsets;
    std::visit([](auto &op) { set_offsets(op, nullptr); }, kind);
    kind = ir::replace_operands(
        kind, [&](Ref operand) { return operand->is_array ? lined_up(array, operand) : scalar(operand); });
    std::visit([&](auto &op) { set_offsets(op, offsets ? whole(offsets) : nullptr); }, kind);
    return kind;
  }

  static void set_offsets(auto &op, [[maybe_unused]] Ref offsets) {
    if constexpr (requires { op.offsets; })
      op.offsets = offsets;
  }

  Ref compute(Ref array) {
    if (const auto *generate = array->as<ir::Generate>())
      return module.make(
          ir::Generate{piece_shape(array), scalar(generate->body, array), generate->reads_once});
    if (const auto *reshape = array->as<ir::Reshape>())
      return module.make(ir::Reshape{own(reshape->array), piece_shape(array)});
    if (const auto *filter = array->as<ir::Filter>()) {
      Ref flags = own(filter->flags);
      return module.make(
          ir::Filter{lined_up(array, filter->array), flags, value_of(module.make(ir::Count{flags}))});
    }
    if (!cuts_.runs_across(array))
      return module.make(on_pieces(array));
    const auto carry = [&](Carry which, const Refs &extents) {
      constexpr std::array roles{Role::Prefix, Role::Last, Role::Totals};
      return input({roles[static_cast<std::size_t>(which)], array}, array->type, extents);
    };
    return continue_scan(module, scan_piece(array), depth_, carry);
  }

  ScanPiece scan_piece(Ref array) {
    return {std::get<ir::Scan>(on_pieces(array)), start_, scalar(array->shape.back())};
  }

  Ref total_of(Ref array) {
    if (array->as<ir::Scan>()) {
      ScanPiece piece = scan_piece(array);
      // A scan never contracts, so its totals must not.
      if (made_.program.fast_math)
        piece.scan.array = with_products_hidden(module, piece.scan.array);
      return scan_total(module, piece);
    }
    if (const auto *permute = array->as<ir::Permute>()) {
      Ref body = scalar(permute->body);
      Refs identities;
      for (const auto &[op, type] : llvm::zip(table_operations(array, body), array->type.leaves()))
        identities.push_back(ir::identity_of(module, op.value_or(Op::Add), type));
      Ref empty =
          module.make(ir::Generate{extents_of(array), ir::join_leaves(module, array->type, identities)});
      return module.make(ir::Permute{empty, lined_up(array, permute->indices),
                                     lined_up(array, permute->values), body, permute->is_unique});
    }
    ir::Kind kind = on_pieces(array);
    if (auto *fold = std::get_if<ir::Fold>(&kind); fold && fold->offsets)
      fold->offsets = offsets_within(module, fold->offsets, start_, length_);
    else if (fold)
      fold->seed = nullptr;
    return module.make(kind);
  }

  /// What a permute does to each leaf, if anything.
  std::vector<std::optional<Op>> table_operations(Ref array, Ref body) const {
    Ref none = module.make(ir::Generate{{module.int64(0)}, zero_of(array->type)});
    std::vector<std::optional<Op>> operations;
    bool is_exact = true;
    for (const ir::LeafAccumulation &leaf : ir::accumulations_of(module, {none, none, none, body})) {
      operations.push_back(leaf.op);
      is_exact &= !leaf.op || !ir::is_float(leaf.term->type.primitive());
    }
    if (operations.empty() || !is_exact)
      cuts_.refuse(array, "the pieces' tables cannot be joined by its function");
    return operations;
  }

  Ref table_join(Ref array, Ref body) const {
    Refs leaves = leaves_of(module.make(ir::Parameter{array->type, 0}));
    const Refs later = leaves_of(module.make(ir::Parameter{array->type, 1}));
    for (const auto &[leaf, other, op] : llvm::zip(leaves, later, table_operations(array, body)))
      leaf = op ? module.apply(*op, {leaf, other}) : leaf;
    return ir::join_leaves(module, array->type, leaves);
  }

  const Cuts &cuts_;
  PieceProgram made_;
  Ref start_ = nullptr;
  Ref length_ = nullptr;
  std::int64_t depth_ = 0;
  /// Each takes in the piece itself.
  llvm::DenseMap<Ref, Reach> halos_;
  llvm::DenseMap<Ref, Ref> pieces_;
  llvm::DenseMap<Ref, Ref> windows_;
  llvm::DenseMap<Ref, Ref> wholes_;
  llvm::DenseMap<Ref, Ref> closed_;
  /// From an image back to the scalar of the whole program.
  llvm::DenseMap<Ref, Ref> sources_;
};

} // namespace

std::vector<Ref> computed_for(const PieceRequest &request, const Cuts &cuts) {
  const auto unstored = [&](Ref array) {
    Refs operands;
    for (const Read &read : cuts.reads_of(array))
      if (read.extent == Read::Extent::Own && !request.is_stored(read.array))
        operands.push_back(read.array);
    return operands;
  };
  Refs roots = request.arrays;
  for (Ref array : request.totals)
    roots.append(unstored(array));
  return ir::postorder(roots, unstored);
}

PieceProgram make_piece_program(const PieceRequest &request, const Cuts &cuts, bool fast_math) {
  return PieceBuilder(std::make_shared<ir::Module>(), cuts, fast_math).piece(request);
}

PieceProgram make_combiner(Ref array, const Cuts &cuts, bool fast_math) {
  return PieceBuilder(std::make_shared<ir::Module>(), cuts, fast_math).combiner(array);
}

} // namespace gridfold::analysis::split
