// A call of an Executable, which goes in pieces if it does not fit.
#include "runtime/split/agreement.h"
#include "runtime/split/piece_layout.h"
#include "runtime/split/split_run.h"
#include "support/error.h"

#include <llvm/ADT/StringExtras.h>

namespace gridfold {
namespace runtime::split {
namespace {

/// With less host data than this, streaming cannot be what a run lacks.
constexpr std::size_t least_streamed_bytes = 1 << 20;

/// It has finished by the time that it is made.
class StreamedRun final : public Run {
public:
  StreamedRun(const Executable &executable, const std::string &size, const std::vector<Source> &inputs,
              std::size_t room)
      : backend_(executable.backend()) {
    fault_.guard([&] {
      for (const Part &part : run_in_pieces(executable, size, inputs, {}, room))
        outputs_.push_back(*part.array);
    });
  }

  Backend backend() const override { return backend_; }
  void launch() override {
    fail(ErrorKind::InvalidArgument, "launch: this run did not fit, and so was streamed; call run again");
  }
  void wait() override { fault_.report(); }
  const std::vector<Array> &outputs() override {
    wait();
    return outputs_;
  }

private:
  Backend backend_;
  std::vector<Array> outputs_;
  DeferredFault fault_;
};

ir::Sizes sizes_of_whole(const Executable &executable, const std::vector<Source> &inputs) {
  std::vector<Shape> shapes;
  llvm::transform(inputs, std::back_inserter(shapes), shape_of);
  return sizes_of(executable, inputs, shapes);
}

/// Those that a run would copy or load to where it runs.
std::size_t incoming_bytes(const Place &place, const std::vector<Source> &inputs) {
  std::size_t bytes = 0;
  for (const Source &source : inputs)
    if (const auto *array = std::get_if<Array>(&source); !array || !storage_of(*array).is_on(place))
      bytes += bytes_of(type_of(source), shape_of(source));
  return bytes;
}

/// What a single run would take, without its outputs if it `has_outputs`. It is only a guess where that is
/// far from `room`, to spare the planning.
std::size_t needed_bytes(const Executable &executable, const std::vector<Source> &inputs, std::size_t room,
                         bool has_outputs) {
  const Compilation &compilation = compilation_of(executable);
  const ir::Sizes sizes = sizes_of_whole(executable, inputs);
  const std::vector<Shape> shapes = executable.output_shapes(sizes);
  std::size_t outputs = 0;
  for (const auto &[port, shape] : llvm::zip(compilation.lowering().source().outputs, shapes))
    outputs += llvm::is_contained(shape, ir::unknown_extent) ? 0 : bytes_of(port.array->type, shape);
  const std::size_t incoming = incoming_bytes(compilation.place(), inputs);
  const std::size_t exempt = has_outputs ? outputs : 0;
  const std::size_t least = incoming + outputs - exempt;
  const bool is_clear =
      least > room || (compilation.lowering().options().device_memory == 0 && least < room / 16);
  if (is_clear || executable.backend() == Backend::Interpreter)
    return least;
  return incoming + std::max(executable.plan(sizes).peak_bytes, outputs) - exempt;
}

/// Each size with its value; and then each set of equal ones, since a traced function has its own for each
/// input.
std::vector<std::pair<std::string, std::int64_t>> candidates_of(const Executable &executable,
                                                                const ir::Sizes &sizes) {
  std::vector<std::pair<std::string, std::int64_t>> candidates;
  std::map<std::int64_t, std::vector<std::string>> equals;
  for (const auto &[size, value] : llvm::zip(compilation_of(executable).lowering().source().sizes, sizes)) {
    candidates.emplace_back(ir::size_name(size), value);
    if (size->as<ir::Size>())
      equals[value].push_back(ir::size_name(size));
  }
  for (const auto &[value, names] : equals)
    if (names.size() > 1)
      candidates.emplace_back(llvm::join(names, ","), value);
  return candidates;
}

/// Of those that split and fit, the one that leaves the least whole.
std::string best_size(const Executable &executable, const std::vector<Source> &inputs, std::size_t room,
                      const std::string &complaint) {
  const ir::Sizes sizes = sizes_of_whole(executable, inputs);
  const auto candidates = candidates_of(executable, sizes);
  std::optional<std::pair<std::size_t, std::size_t>> best;
  std::string reasons;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    try {
      const std::shared_ptr<const CompiledSplit> compiled =
          compiled_split(executable, candidates[i].first, true);
      const ir::Shapes shapes(compiled->splitting.program, sizes);
      const Measures measures(*compiled, shapes);
      const bool is_on_gpu = !compilation_of(executable).place().is_host();
      std::pair cost{lay_out_pieces(*compiled, shapes, {room, is_on_gpu, candidates[i].second}).whole_bytes,
                     i};
      for (ir::Ref input : compiled->splitting.program.inputs)
        cost.first += is_on_gpu || measures.cuts().of(input) ? 0 : measures.bytes(input);
      best = std::min(best.value_or(cost), cost);
    } catch (const Error &error) {
      if (error.kind() != ErrorKind::Unsupported && error.kind() != ErrorKind::OutOfMemory)
        throw;
      reasons += fmt::format("; {}", error.what());
    }
  }
  if (!best)
    fail(ErrorKind::OutOfMemory, "{}, and it cannot be streamed{}", complaint, reasons);
  return candidates[best->second].first;
}

/// Empty if a single run fits.
std::optional<std::string> complaint_about(const Executable &executable, const std::vector<Source> &inputs,
                                           bool has_outputs) {
  Compilation &compilation = compilation_of(executable);
  const std::size_t limit = compilation.lowering().options().device_memory;
  Place &place = compilation.place();
  const std::size_t room = limit != 0 ? limit : place.free_bytes() / 8 * (place.is_host() ? 4 : 7);
  const std::size_t needed = needed_bytes(executable, inputs, room, has_outputs);
  if (needed <= room)
    return std::nullopt;
  return fmt::format("run: needs {} bytes, where {} {}", needed,
                     limit != 0 ? "the limit is" : "there is room for", room);
}

void check_limit(const Executable &executable, const std::vector<Array> &inputs, bool has_outputs) {
  if (compilation_of(executable).lowering().options().device_memory == 0)
    return;
  if (const auto complaint = complaint_about(executable, {inputs.begin(), inputs.end()},
                                             has_outputs || compilation_of(executable).place().is_host()))
    fail(ErrorKind::OutOfMemory, "{}; only `run` streams, if it allocates the outputs and is not captured",
         *complaint);
}

std::shared_ptr<Run> streamed(const Executable &executable, const std::vector<Array> &inputs,
                              const std::optional<Stream> &stream, std::size_t room,
                              const std::string &complaint) {
  const std::vector<Source> sources(inputs.begin(), inputs.end());
  const std::string size = best_size(executable, sources, room, complaint);
  compilation_of(executable).place().wait(stream);
  return std::make_shared<StreamedRun>(executable, size, sources, room);
}

std::shared_ptr<Run> run_or_stream(const Executable &executable, const std::vector<Array> &inputs,
                                   const std::vector<Array> &outputs, const std::optional<Stream> &stream) {
  Compilation &compilation = compilation_of(executable);
  Place &place = compilation.place();
  const auto may_stream = [&] { return outputs.empty() && !place.is_capturing(stream); };
  if (const std::size_t limit = compilation.lowering().options().device_memory; limit != 0) {
    if (!may_stream())
      check_limit(executable, inputs, !outputs.empty());
    else if (const auto complaint =
                 complaint_about(executable, {inputs.begin(), inputs.end()}, place.is_host()))
      return streamed(executable, inputs, stream, limit, *complaint);
  }
  std::string complaint;
  try {
    std::shared_ptr<Run> run = compilation.bind(inputs, outputs, stream, Compilation::Loan::OneLaunch);
    run->launch();
    return run;
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::OutOfMemory ||
        incoming_bytes(place, {inputs.begin(), inputs.end()}) < least_streamed_bytes || place.is_host() ||
        !may_stream())
      throw;
    complaint = error.what();
  }
  try {
    return streamed(executable, inputs, stream, room_for(executable, 1), complaint);
  } catch (const Error &error) {
    // The caller's allocator may have far less to give than the device has free.
    const std::size_t fraction = incoming_bytes(place, {inputs.begin(), inputs.end()}) / 4;
    if (error.kind() != ErrorKind::OutOfMemory || fraction >= room_for(executable, 1))
      throw;
    return streamed(executable, inputs, stream, fraction, complaint);
  }
}

} // namespace
} // namespace runtime::split

std::optional<std::string> size_to_stream(const Executable &executable, const std::vector<Source> &inputs) {
  using namespace runtime::split;
  const std::optional<std::string> complaint = complaint_about(executable, inputs, false);
  try {
    return complaint ? std::optional(best_size(executable, inputs, room_for(executable, 1), *complaint))
                     : std::nullopt;
  } catch (const Error &error) {
    // The room was a cautious figure, so a single run may still get through.
    const runtime::Compilation &compilation = compilation_of(executable);
    if (error.kind() != ErrorKind::OutOfMemory || compilation.lowering().options().device_memory != 0 ||
        (!compilation.place().is_host() &&
         incoming_bytes(compilation.place(), inputs) > compilation.place().free_bytes()))
      throw;
    return std::nullopt;
  }
}

Execution Executable::bind(const std::vector<Array> &inputs, const std::vector<Array> &outputs,
                           const std::optional<Stream> &stream) const {
  runtime::split::check_limit(*this, inputs, !outputs.empty());
  return detail::Access::wrap<Execution>(impl_->bind(inputs, outputs, stream));
}

Execution Executable::run(const std::vector<Array> &inputs, const std::vector<Array> &outputs,
                          const std::optional<Stream> &stream) const {
  return detail::Access::wrap<Execution>(runtime::split::run_or_stream(*this, inputs, outputs, stream));
}

} // namespace gridfold
