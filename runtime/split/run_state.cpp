#include "runtime/split/run_state.h"

#include "support/error.h"

namespace gridfold::runtime::split {

void Outlet::put(const Array &slab, std::int64_t place, const std::optional<Stream> &stream) const {
  if (memory)
    put_slab(slab, *memory, axis, place, stream);
  else if (slab.size() > 0 && spill)
    spill->put(slab.to_host(stream), place);
  else if (slab.size() > 0)
    sink->write(slab.to_host(stream), first + place, bound);
}

std::optional<Source> Outlet::source(const Type &type, const Shape &shape) const {
  if (sink)
    return std::nullopt;
  if (memory)
    return trimmed(*memory, shape);
  return Reader{type, shape, [kept = spill](int, std::int64_t start, std::int64_t count) {
                  return kept->read({start, start + count});
                }};
}

void check_sink(const Sink &sink, const std::string &output, const Type &type, const Shape &shape) {
  if (!sink.array)
    return;
  const Storage &given = storage_of(*sink.array);
  if (!given.is_on_host() || !given.strides.empty() || given.is_read_only)
    fail(ErrorKind::InvalidArgument, "output {}: a sink's array must be row-major, writable and on the host",
         output);
  if (given.type != type || given.shape != shape)
    fail(ErrorKind::InvalidShape, "output {}: this rank's part is {}{}, but its sink has {}{}", output,
         type.str(), ir::spell_shape(shape), given.type.str(), ir::spell_shape(given.shape));
}

RunState::RunState(const CompiledSplit &split, Team &ranks, const SplitOptions &given, Place &where,
                   const ir::Sizes &sizes)
    : compiled(split), team(ranks), options(given), place(where), shapes(split.splitting.program, sizes),
      slots(split.splitting.slots) {
  if (const std::optional<Device> device = place.device())
    for (std::optional<Stream> *each : {&stream, &inbound, &outbound})
      *each = device->create_stream();
}

std::vector<Array> RunState::call(std::size_t program, std::vector<Array> inputs,
                                  const std::vector<Array> &outputs) const {
  // Up to here, the interpreter is done sooner than a device would get the inputs.
  constexpr std::int64_t most_interpreted = 256;
  const auto light = compiled.interpreted.find(program);
  // All its arrays but scalars have one shape, so one small input bounds the outputs too.
  const bool is_interpreted =
      light != compiled.interpreted.end() && outputs.empty() &&
      (light->second.program().outputs()[0].rank == 0 || (!inputs.empty() && !inputs[0].shape().empty())) &&
      llvm::all_of(inputs, [](const Array &input) {
        return input.size() <= most_interpreted && storage_of(input).is_on_host();
      });
  const Executable &executable = is_interpreted ? light->second : compiled.executables[program];
  const std::shared_ptr<Run> run =
      compilation_of(executable).bind(std::move(inputs), outputs, stream, Compilation::Loan::WholeRun);
  run->launch();
  run->wait();
  return run->outputs();
}

const Array &RunState::whole(Slot slot) {
  Array &array = slots[slot].whole.value();
  return array = array.shape().empty() ? array.to_host(stream) : moved_to(place, array, stream);
}

std::int64_t RunState::integer(Slot slot) {
  const Primitive type = whole(slot).type().primitive();
  return ir::as_int64(type, ir::read_bits(type, whole(slot).data()));
}

Bounds RunState::bounds_of(const analysis::split::Span &span) {
  const std::map<std::int64_t, Bounds> &known = slots[span.root].bounds;
  if (const auto found = known.find(span.offset); found != known.end())
    return found->second;
  Bounds bounds = known.at(0);
  const std::int64_t extent = bounds.back() + span.offset;
  for (std::int64_t &bound : bounds)
    bound = std::min(bound, extent);
  bounds.back() = extent;
  return bounds;
}

Outlet RunState::make_room(const Type &type, const Shape &shape, unsigned axis) {
  if (layout.is_resident && has_whole_slabs(shape, axis))
    return {axis, place.allocate(type, shape, stream)};
  std::erase_if(host_parts, [](const auto &part) { return part.first.expired(); });
  const std::size_t bytes = bytes_of(type, shape);
  std::size_t needed = bytes;
  for (const auto &part : host_parts)
    needed += part.second;
  if (needed > host_room)
    return {.axis = axis, .spill = std::make_shared<Spill>(type, shape, axis, options.scratch_folder)};
  const Array array = host_place()->allocate(type, shape, std::nullopt);
  host_parts.emplace_back(storage_of(array).owner, bytes);
  return {axis, array};
}

Array RunState::gather(const Share &share) {
  const Range all{0, share.bounds.back()};
  if (team.size() == 1)
    return share.read(all);
  return fetch(team, share, false, [&](int) { return std::vector{all}; }, stream)[0];
}

} // namespace gridfold::runtime::split
