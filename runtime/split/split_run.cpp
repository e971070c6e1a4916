#include "runtime/split/split_run.h"

#include "ir/loop_shapes.h"
#include "runtime/split/agreement.h"
#include "runtime/split/pass_run.h"
#include "support/error.h"
#include "support/overloaded.h"

namespace gridfold {
namespace runtime::split {
namespace {

using analysis::split::Branch;
using analysis::split::Gather;
using analysis::split::Repeat;
using analysis::split::WholeStage;

bool is_on_device(const Source &source) {
  const auto *array = std::get_if<Array>(&source);
  return array && !storage_of(*array).is_on_host();
}

class SplitRun {
public:
  SplitRun(const Executable &executable, const CompiledSplit &compiled, Team &team,
           const SplitOptions &options, const AgreedInputs &inputs, std::size_t room)
      : splitting_(compiled.splitting), inputs_(inputs),
        state_(compiled, team, options, compilation_of(executable).place(), inputs.sizes) {
    if (!options.sinks.empty() && options.sinks.size() != splitting_.outputs.size())
      fail(ErrorKind::InvalidArgument, "split: the program has {} outputs, but got {} sinks",
           splitting_.outputs.size(), options.sinks.size());
    hold_inputs();
    Room limits{room != 0 ? room : room_for(executable, options.sharers), !state_.place.is_host(), 0,
                options.piece};
    for (const auto &entry : state_.slots[splitting_.size].bounds)
      limits.part = std::max(limits.part, part_of(entry.second, team.rank()).length());
    for (const auto &[source, cut] : llvm::zip(inputs.sources, splitting_.input_cuts))
      limits.has_device_inputs |= cut && is_on_device(source);
    state_.layout = lay_out_pieces(compiled, state_.shapes, limits);
    state_.host_room =
        limits.is_on_gpu ? host_place()->free_bytes() / 2 / std::max(options.sharers, 1) : limits.bytes;
    for (std::size_t i = 0; state_.layout.is_resident && i < inputs.sources.size(); ++i)
      move_to_device(state_.slots[i].share);
  }

  std::vector<Part> run() {
    take(splitting_.steps);
    std::vector<Part> parts;
    parts.reserve(splitting_.outputs.size());
    for (std::size_t i = 0; i < splitting_.outputs.size(); ++i)
      parts.push_back(output(i));
    state_.place.wait(state_.stream);
    return parts;
  }

private:
  void hold_inputs() {
    const ir::Program &program = splitting_.program;
    Slot slot = 0;
    for (const auto &[source, cut, shape] :
         llvm::zip(inputs_.sources, splitting_.input_cuts, inputs_.shapes)) {
      if (cut) {
        const Bounds &bounds = inputs_.bounds.at(cut->axis.offset);
        state_.slots[slot].share = std::make_shared<Share>(Share{
            type_of(source), shape, cut->position, bounds, part_of(bounds, state_.team.rank()), source});
      } else {
        state_.slots[slot].whole = std::get<Array>(source);
      }
      ++slot;
    }
    for (const auto &[size, value] : llvm::zip(program.sizes, inputs_.sizes))
      if (size->as<ir::Size>())
        state_.slots[slot++].whole = host_scalar(Primitive::I64, static_cast<std::uint64_t>(value));
    std::map<std::int64_t, Bounds> &bounds = state_.slots[splitting_.size].bounds = inputs_.bounds;
    if (bounds.contains(0))
      return;
    // A size below 0 is an error only where an array has it.
    const std::int64_t extent = state_.integer(splitting_.size);
    for (int rank = 0; rank < state_.team.size(); ++rank)
      bounds[0].push_back(even_start(std::max<std::int64_t>(extent, 0), rank, state_.team.size()));
    bounds[0].push_back(extent);
  }

  void copy(const Share &share, const Outlet &outlet) const {
    for (const Range &range : share.portions())
      outlet.put(share.read(range), range.first - share.own.first, state_.stream);
  }

  void move_to_device(std::shared_ptr<const Share> &share) {
    if (!share || is_on_device(*share->source) || !has_whole_slabs(share->shape, share->axis))
      return;
    Share moved = *share;
    const Outlet outlet = state_.make_room(share->type, shape_of(*share->source), share->axis);
    copy(*share, outlet);
    moved.source = outlet.source(share->type, shape_of(*share->source));
    share = std::make_shared<Share>(std::move(moved));
  }

  bool holds(Slot condition) {
    const bool value = ir::read_bits(Primitive::Bool, state_.whole(condition).data()) != 0;
    state_.team.note(value ? 1 : 0);
    return value;
  }

  void take(const analysis::split::Steps &steps) {
    for (const Step &step : steps) {
      std::visit(Overloaded{
                     [&](const WholeStage &stage) { work_out(stage); },
                     [&](const Pass &pass) { run_pass(state_, pass); },
                     [&](const Gather &gather) {
                       state_.slots[gather.to] = {.whole = state_.gather(*state_.slots[gather.from].share)};
                     },
                     [&](const Branch &branch) {
                       const std::size_t side = holds(branch.condition) ? 0 : 1;
                       take(branch.sides[side]);
                       state_.slots[branch.result] = state_.slots[branch.results[side]];
                     },
                     [&](const Repeat &loop) { repeat(loop); },
                 },
                 step.kind);
      for (const Slot slot : step.spent)
        state_.slots[slot] = {};
    }
  }

  void work_out(const WholeStage &stage) {
    std::vector<Array> inputs;
    inputs.reserve(stage.inputs.size());
    for (const Slot slot : stage.inputs)
      inputs.push_back(state_.whole(slot));
    const std::vector<Array> outputs = state_.call(stage.program, std::move(inputs));
    for (const auto &[array, slot] : llvm::zip(outputs, stage.outputs))
      state_.slots[slot] = {.whole = array};
  }

  static const Shape &held_shape(const Holding &holding) {
    return holding.share ? holding.share->shape : holding.whole->shape();
  }

  void hand_over(const Repeat &loop, const std::vector<Slot> &from, bool checks_shapes) {
    std::vector<Holding> next;
    next.reserve(from.size());
    for (const Slot slot : from)
      next.push_back(state_.slots[slot]);
    for (std::size_t i = 0; i < next.size(); ++i) {
      if (checks_shapes)
        ir::check_round(held_shape(state_.slots[loop.state[i]]), held_shape(next[i]), loop.varying[i]);
      state_.slots[loop.state[i]] = next[i];
    }
    for (const auto &[index, axis, slot] : loop.extents)
      state_.slots[slot] = {
          .whole = host_scalar(Primitive::I64, static_cast<std::uint64_t>(held_shape(next[index])[axis]))};
  }

  void repeat(const Repeat &loop) {
    hand_over(loop, loop.initial, false);
    bool is_first = true;
    for (take(loop.test); holds(loop.condition); take(loop.test)) {
      if (std::exchange(is_first, false))
        take(loop.once);
      take(loop.round);
      hand_over(loop, loop.next, true);
    }
  }

  /// Where the caller gets it, and in no input's memory.
  Array handed_out(const Array &array) const {
    Array given = llvm::any_of(inputs_.sources, is_on_device) ? array : array.to_host(state_.stream);
    const auto is_it = [&](const Source &source) {
      return std::holds_alternative<Array>(source) && is_same_memory(std::get<Array>(source), given);
    };
    if (llvm::none_of(inputs_.sources, is_it))
      return given;
    Place &place = *storage_of(given).place;
    Array copy = place.allocate(given.type(), given.shape(), state_.stream);
    place.copy(given, copy, state_.stream);
    return copy;
  }

  /// All ranks must call it at once.
  Share sent_home(const std::shared_ptr<const Share> &share) {
    if (!share->home)
      return *share;
    const Bounds &home = *share->home;
    const Window window(state_.team, share, home, std::nullopt, false, state_.stream);
    const Range own = part_of(home, state_.team.rank());
    const Shape shape = with_extent(share->shape, share->axis, own.length());
    const Outlet outlet = state_.make_room(share->type, shape, share->axis);
    const Share moved{share->type, share->shape, share->axis, home, own, outlet.source(share->type, shape)};
    for (const Range &range : moved.portions())
      outlet.put(window.read(range, state_.stream), range.first - own.first, state_.stream);
    return moved;
  }

  Part output(std::size_t number) {
    const Holding &holding = state_.slots[splitting_.outputs[number]];
    if (!holding.share)
      return {handed_out(*holding.whole), holding.whole->shape()};
    const Sink sink = state_.options.sinks.empty() ? Sink() : state_.options.sinks[number];
    state_.team.note(sink.gathers ? 1 : 0);
    if (sink.gathers)
      return {handed_out(state_.gather(*holding.share)), holding.share->shape};
    const Share share = sent_home(holding.share);
    Part part{std::nullopt, share.shape, share.own.first};
    if (!sink.array && !sink.write) {
      part.array = handed_out(share.read(share.own));
    } else if (share.source) {
      check_sink(sink, splitting_.program.outputs[number].name, share.type, shape_of(*share.source));
      copy(share, {share.axis, sink.array, nullptr, &sink, share.own.first, share.bounds.back()});
    }
    return part;
  }

  const analysis::split::Splitting &splitting_;
  const AgreedInputs &inputs_;
  RunState state_;
};

} // namespace

std::vector<Part> run_in_pieces(const Executable &executable, const std::string &size,
                                const std::vector<Source> &inputs, const SplitOptions &options,
                                std::size_t room) {
  Team team(options.ranks);
  std::vector<Part> parts;
  team.together([&] {
    const std::shared_ptr<const CompiledSplit> compiled = compiled_split(executable, size, team.size() == 1);
    const AgreedInputs agreed = agree_on_inputs(executable, *compiled, team, inputs, options.sinks);
    parts = SplitRun(executable, *compiled, team, options, agreed, room).run();
  });
  return parts;
}

} // namespace runtime::split

std::vector<Part> run_split(const Executable &executable, const std::string &size,
                            const std::vector<Source> &inputs, const SplitOptions &options) {
  return runtime::split::run_in_pieces(executable, size, inputs, options, 0);
}

} // namespace gridfold
