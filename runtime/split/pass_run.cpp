#include "runtime/split/pass_run.h"

#include "ir/updates.h"
#include "support/error.h"

#include <future>

namespace gridfold::runtime::split {
namespace {

using analysis::split::Store;
using analysis::split::Total;
using Role = Operand::Role;

Array host_integer(std::int64_t value) {
  return host_scalar(Primitive::I64, static_cast<std::uint64_t>(value));
}

class PassRun {
public:
  PassRun(RunState &state, const Pass &pass) : state_(state), pass_(pass) {
    for (const Phase &phase : pass.phases)
      for (ir::Ref array : phase.arrays)
        ir::check_shapes(array, [&](ir::Ref each) { return whole_shape(each); });
    const Bounds given = state.bounds_of(pass.span);
    for (const std::int64_t bound : given)
      bounds_.push_back(round_bound(bound, given.back(), state.compiled.grain));
    if (bounds_ != given)
      home_ = given;
    own_ = part_of(bounds_, state.team.rank());
    for (const Phase &phase : pass.phases) {
      open_windows(phase.tasks[0]);
      for (const Total &total : phase.totals)
        open_totals(total);
      for (const Store &store : phase.stores)
        open_outlet(store);
    }
  }

  void run() {
    ++state_.passes;
    sweep();
    join_totals();
    for (const Phase &phase : pass_.phases)
      for (const Store &store : phase.stores)
        close_outlet(store);
  }

private:
  /// A slot, with the margins that it is read with.
  using WindowKey = std::tuple<Slot, std::optional<Range>, bool>;
  using Loaded = std::map<WindowKey, Array>;

  struct Delivery {
    const Outlet *outlet;
    Array slab;
    std::int64_t place;
  };

  static WindowKey key_of(const Operand &operand, Slot slot) {
    return {slot, operand.halo ? std::optional(Range{operand.halo->low, operand.halo->high}) : std::nullopt,
            operand.halo && operand.halo->wraps};
  }

  /// A filter whose length is still to be counted has its capacity.
  Shape whole_shape(ir::Ref array) const {
    if (const auto found = pass_.wholes.find(array); found != pass_.wholes.end())
      return state_.slots[found->second].whole->shape();
    if (const auto *filter = array->as<ir::Filter>(); filter && pass_.counted.count(filter->length) == 0)
      return whole_shape(filter->flags);
    Shape shape;
    for (ir::Ref extent : array->shape) {
      const auto counted = pass_.counted.find(extent);
      shape.push_back(counted == pass_.counted.end()
                          ? state_.shapes.of_extent(extent)
                          : state_.integer(counted->second.root) + counted->second.offset);
    }
    return shape;
  }

  Shape total_shape(ir::Ref array) const {
    Shape shape = whole_shape(array);
    if (array->as<ir::Scan>())
      shape.pop_back();
    return shape;
  }

  void open_windows(const Task &task) {
    for (const auto &[operand, slot] : llvm::zip(task.operands, task.slots))
      if (const WindowKey key = key_of(operand, slot); operand.role == Role::Piece)
        windows_.try_emplace(key, state_.team, state_.slots[slot].share, bounds_, std::get<1>(key),
                             std::get<2>(key), state_.stream);
  }

  void open_totals(const Total &total) {
    std::vector<Array> wholes;
    for (const auto &[operand, slot] : llvm::zip(total.combiner.operands, total.combiner.slots))
      if (operand.role == Role::Whole)
        wholes.push_back(state_.whole(slot));
    const auto combine = [&state = state_, &total, wholes](const Array &first, const Array &second) {
      std::vector<Array> inputs{first, second};
      llvm::append_range(inputs, wholes);
      return state.call(total.combiner.program, std::move(inputs))[0].to_host(state.stream);
    };
    const Totals::Use fold = total.is_exact ? Totals::Use::Exact : Totals::Use::Fold;
    state_.slots[total.slot] = {
        .tree = std::make_shared<Totals>(total.array->type, ir::element_count(total_shape(total.array)),
                                         bounds_.back(),
                                         total.array->as<ir::Scan>() ? Totals::Use::Scan : fold, combine)};
  }

  /// The output that a store can go straight to. The other ranks' counts say where a filter's part lies.
  std::optional<std::size_t> direct_output(const Store &store) const {
    const analysis::split::Splitting &splitting = state_.compiled.splitting;
    const std::size_t output = llvm::find(splitting.outputs, store.slot) - splitting.outputs.begin();
    if (output >= state_.options.sinks.size() || !splitting.passes_through[output] ||
        state_.layout.is_resident || home_)
      return std::nullopt;
    const Sink &sink = state_.options.sinks[output];
    const bool is_direct =
        store.count ? !sink.array && sink.write && state_.team.size() == 1 : sink.array || sink.write;
    return is_direct && !sink.gathers ? std::optional(output) : std::nullopt;
  }

  void open_outlet(const Store &store) {
    state_.slots[store.slot] = {};
    const Shape shape = with_extent(whole_shape(store.array), store.position, own_.length());
    Outlet outlet{.axis = store.position, .first = own_.first, .bound = bounds_.back()};
    if (const std::optional<std::size_t> output = direct_output(store)) {
      outlet.sink = &state_.options.sinks[*output];
      check_sink(*outlet.sink, state_.compiled.splitting.program.outputs[*output].name, store.array->type,
                 shape);
      outlet.memory = outlet.sink->array;
    } else if (state_.options.sinks.empty() && !state_.layout.is_resident &&
               llvm::is_contained(state_.compiled.splitting.outputs, store.slot)) {
      outlet.memory = host_place()->allocate(store.array->type, shape, std::nullopt);
    } else {
      outlet = state_.make_room(store.array->type, shape, store.position);
    }
    outlets_.emplace(store.slot, std::move(outlet));
  }

  /// On a GPU, each piece arrives while the one before it is computed, and leaves during the next.
  void sweep() {
    std::vector<Range> pieces = pieces_of(pass_, own_, bounds_.back(), state_.layout.lengths.at(&pass_));
    if (pass_.is_backward)
      std::ranges::reverse(pieces);
    const bool overlaps = !state_.place.is_host() && !state_.layout.is_resident && pieces.size() > 1;
    const std::launch manner = overlaps ? std::launch::async : std::launch::deferred;
    const std::optional<Stream> &inbound = overlaps ? state_.inbound : state_.stream;
    const std::optional<Stream> &outbound = overlaps ? state_.outbound : state_.stream;
    const auto load = [&](const Range &piece) {
      Loaded loaded;
      for (const auto &[key, window] : windows_)
        loaded.emplace(key, moved_to(state_.place, window.read(piece, inbound), inbound));
      return loaded;
    };
    const auto deliver = [&](std::vector<Delivery> deliveries) {
      for (const Delivery &delivery : deliveries)
        delivery.outlet->put(delivery.slab, delivery.place, outbound);
    };
    std::future<Loaded> arriving;
    std::future<void> leaving;
    std::int64_t done = 0;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      std::vector<Delivery> deliveries;
      {
        const Loaded loaded = i == 0 ? load(pieces[0]) : arriving.get();
        if (i + 1 < pieces.size())
          arriving = std::async(manner, load, pieces[i + 1]);
        for (const Phase &phase : pass_.phases)
          take(phase, pieces[i], loaded, deliveries);
      }
      if (leaving.valid())
        leaving.get();
      if (overlaps)
        leaving = std::async(manner, deliver, std::move(deliveries));
      else
        deliver(std::move(deliveries));
      done += pieces[i].length();
      if (state_.options.progress)
        state_.options.progress({state_.passes, done, own_.length()});
    }
    if (leaving.valid())
      leaving.get();
  }

  static ir::Direction direction_of(const Operand &operand) {
    return operand.node->as<ir::Scan>()->direction;
  }
  static std::int64_t entry_of(const Range &piece, const Operand &operand) {
    return direction_of(operand) == ir::Direction::Left ? piece.first : piece.end;
  }

  /// What a scan takes from the pieces before this one. It ignores the zeros that stand for nothing.
  Array carry(const Operand &operand, Totals &tree, const Range &piece, std::int64_t depth) const {
    const Type &type = operand.node->type;
    Shape shape = total_shape(operand.node);
    const ir::Direction direction = direction_of(operand);
    const std::vector<Array> blocks = tree.blocks_before(entry_of(piece, operand), direction);
    if (operand.role == Role::Prefix && !blocks.empty())
      return trimmed(tree.prefix_at(entry_of(piece, operand), direction), shape);
    const bool is_left = direction == ir::Direction::Left;
    if (operand.role == Role::Last && (!is_left || (piece.end & (piece.end - 1)) <= piece.first))
      return trimmed(tree.prefix_at(is_left ? piece.end : piece.first, direction), shape);
    if (operand.role != Role::Totals)
      return Array::zeros(type, shape);
    const std::int64_t rows = ir::element_count(shape);
    const Array totals = Array::zeros(type, {depth * rows});
    const ir::HostArray view = storage_of(totals).host_view();
    for (std::size_t leaf = 0; leaf < view.leaves.size(); ++leaf)
      for (std::int64_t i = std::ssize(blocks) * rows; ir::is_float(type.leaves()[leaf]) && i < totals.size();
           ++i)
        view.set(leaf, i, ir::negative_zero(type.leaves()[leaf]));
    for (std::int64_t i = 0; i < std::ssize(blocks); ++i)
      put_slab(blocks[i], totals, 0, i * rows, std::nullopt);
    shape.insert(shape.begin(), depth);
    return trimmed(totals, shape);
  }

  std::size_t variant_for(const Phase &phase, const Range &piece) const {
    std::size_t variant = 0;
    for (const auto &[operand, slot] : llvm::zip(phase.tasks[0].operands, phase.tasks[0].slots))
      while (operand.role == Role::Totals &&
             std::ssize(state_.slots[slot].tree->blocks_before(
                 entry_of(piece, operand), direction_of(operand))) > analysis::split::sum_depths.at(variant))
        ++variant;
    return variant;
  }

  std::optional<std::int64_t> position_for(Role role, const Range &piece) const {
    switch (role) {
    case Role::Start: return piece.first;
    case Role::Length: return piece.length();
    // A single run lays a filter's result out by its capacity.
    case Role::Span: return std::max(state_.shapes.of_extent(pass_.extent), bounds_.back());
    default: return std::nullopt;
    }
  }

  void take(const Phase &phase, const Range &piece, const Loaded &loaded, std::vector<Delivery> &deliveries) {
    const std::size_t variant = variant_for(phase, piece);
    const Task &task = phase.tasks[variant];
    std::vector<Array> inputs;
    for (const auto &[operand, slot] : llvm::zip(task.operands, task.slots)) {
      if (const std::optional<std::int64_t> position = position_for(operand.role, piece))
        inputs.push_back(host_integer(*position));
      else if (operand.role == Role::Whole)
        inputs.push_back(state_.whole(slot));
      else if (operand.role == Role::Piece)
        inputs.push_back(loaded.at(key_of(operand, slot)));
      else
        inputs.push_back(
            carry(operand, *state_.slots[slot].tree, piece, analysis::split::sum_depths[variant]));
    }
    std::vector<Array> outputs;
    outputs.reserve(phase.totals.size() + phase.stores.size());
    for (const Total &total : phase.totals)
      outputs.push_back(state_.place.allocate(total.array->type, total_shape(total.array), state_.stream));
    const Range local = piece.moved(-own_.first);
    for (const Store &store : phase.stores)
      outputs.push_back(
          is_written_in_place(store)
              ? slab_of(*outlets_.at(store.slot).memory, store.position, local)
              : state_.place.allocate(store.array->type,
                                      with_extent(whole_shape(store.array), store.position, piece.length()),
                                      state_.stream));
    outputs = state_.call(task.program, std::move(inputs), outputs);

    auto output = outputs.begin();
    for (const Total &total : phase.totals)
      state_.slots[total.slot].tree->add(piece, output++->to_host(state_.stream));
    for (const Store &store : phase.stores) {
      const Array &slab = *output++;
      if (!is_written_in_place(store))
        deliveries.push_back({&outlets_.at(store.slot), slab, store.count ? kept_[store.slot] : local.first});
      kept_[store.slot] += slab.shape()[store.position];
    }
  }

  bool is_written_in_place(const Store &store) const {
    const std::optional<Array> &memory = outlets_.at(store.slot).memory;
    return !store.count && memory && storage_of(*memory).is_on(state_.place) &&
           has_whole_slabs(memory->shape(), store.position);
  }

  void join_totals() {
    std::vector<const Total *> totals;
    for (const Phase &phase : pass_.phases)
      llvm::append_range(totals, llvm::make_pointer_range(phase.totals));
    if (totals.empty())
      return;
    std::string mine;
    for (const Total *total : totals) {
      const Totals &tree = *state_.slots[total->slot].tree;
      if (total->array->as<ir::Count>())
        append_bytes(tree.total().value_or(host_integer(0)), mine);
      if (state_.team.size() > 1)
        tree.write(mine);
    }
    const std::vector<std::string> all = state_.team.gather(mine);
    std::vector<std::string_view> unread(all.begin(), all.end());
    for (const Total *total : totals) {
      Holding &holding = state_.slots[total->slot];
      Bounds counts{0};
      for (std::string_view &bytes : unread) {
        if (total->array->as<ir::Count>())
          counts.push_back(counts.back() +
                           *static_cast<std::int64_t *>(take_array(Primitive::I64, {}, bytes).data()));
        if (state_.team.size() > 1)
          holding.tree->read(bytes);
      }
      holding.tree->join();
      if (!total->array->as<ir::Scan>())
        holding = {.whole = result_of(*total, *holding.tree), .bounds = {{0, counts}}};
    }
  }

  Array result_of(const Total &total, const Totals &tree) const {
    const Shape shape = total_shape(total.array);
    if (total.initial)
      return trimmed(tree.total_from(state_.whole(*total.initial)), shape);
    // With no seed, only an array that has no rows may have had no piece.
    const std::optional<Array> result = tree.total();
    return result ? trimmed(*result, shape) : Array::zeros(total.array->type, shape);
  }

  void close_outlet(const Store &store) {
    const Bounds bounds = store.count ? state_.bounds_of({*store.count, 0}) : bounds_;
    const Range own = part_of(bounds, state_.team.rank());
    const Shape shape = with_extent(whole_shape(store.array), store.position, bounds.back());
    const std::optional<Source> source =
        outlets_.at(store.slot).source(store.array->type, with_extent(shape, store.position, own.length()));
    state_.slots[store.slot].share = std::make_shared<Share>(Share{
        store.array->type, shape, store.position, bounds, own, source, store.count ? std::nullopt : home_});
  }

  RunState &state_;
  const Pass &pass_;
  Bounds bounds_;
  /// The same before they were rounded, if that moved any.
  std::optional<Bounds> home_;
  Range own_;
  std::map<WindowKey, Window> windows_;
  std::map<Slot, Outlet> outlets_;
  /// How many positions each store has so far.
  std::map<Slot, std::int64_t> kept_;
};

} // namespace

void run_pass(RunState &state, const Pass &pass) { PassRun(state, pass).run(); }

} // namespace gridfold::runtime::split
