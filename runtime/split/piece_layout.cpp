#include "runtime/split/piece_layout.h"

#include "runtime/split/totals.h"
#include "support/error.h"

#include <llvm/ADT/DenseSet.h>

#include <bit>

namespace gridfold::runtime::split {
namespace {

/// What a piece reads and writes. On a GPU, its copies should outlast the steps between pieces many times. On
/// the CPU, it should stay in the cache from one phase to the next.
constexpr double usual_gpu_bytes = 512 << 20;
constexpr double usual_cpu_bytes = 16 << 20;
/// A permute counts the values of a piece in 31 bits.
constexpr double longest_piece = 1 << 30;

std::int64_t power_of_two_in(double positions) {
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp(positions, 1.0, longest_piece))));
}

class PieceSizer {
public:
  PieceSizer(const CompiledSplit &compiled, const ir::Shapes &shapes, const Room &room)
      : compiled_(compiled), measures_(compiled, shapes), room_(room) {
    // Rounding may move both of its ends.
    room_.part += compiled.grain - 1;
  }

  PieceLayout run() {
    for (ir::Ref input : compiled_.splitting.program.inputs)
      if (measures_.cuts().of(input))
        stored_ += part_bytes(input);
      else if (room_.is_on_gpu)
        note_whole(measures_.bytes(input), input);
    for_each_step(compiled_.splitting.steps,
                  [&](const Step &step, const std::string &when) { survey(step, !when.empty()); });
    if (layout_.whole_bytes >= room_.bytes)
      fail(ErrorKind::OutOfMemory,
           "{}: needs {} bytes whole, when the run is split along {}; all that is whole takes {}, and there "
           "is room for {}",
           ir::fault_place(largest_), largest_bytes_, measures_.cuts().size(), layout_.whole_bytes,
           room_.bytes);
    free_ = static_cast<double>(room_.bytes - layout_.whole_bytes);
    layout_.is_resident =
        room_.is_on_gpu && (room_.has_device_inputs || (reads_again_ && stored_ <= free_ * 3 / 4));
    if (layout_.is_resident)
      free_ -= std::min(stored_, free_ * 3 / 4);

    std::int64_t for_scans = power_of_two_in(longest_piece);
    for (const Pass *pass : passes_) {
      layout_.lengths[pass] = length_for(*pass);
      for_scans = std::min(for_scans, pass->has_scans ? layout_.lengths[pass] : for_scans);
    }
    for (const Pass *pass : passes_)
      if (pass->has_scans)
        layout_.lengths[pass] = for_scans;
    return std::move(layout_);
  }

private:
  double each(ir::Ref array) const { return static_cast<double>(measures_.bytes_each(array)); }
  double part_bytes(ir::Ref array) const { return each(array) * static_cast<double>(room_.part); }

  void note_whole(std::size_t bytes, ir::Ref operation) {
    layout_.whole_bytes += bytes;
    if (!largest_ || bytes > largest_bytes_)
      std::tie(largest_, largest_bytes_) = std::pair(operation, bytes);
  }

  void survey(const Step &step, bool is_nested) {
    if (const auto *gather = std::get_if<analysis::split::Gather>(&step.kind))
      note_whole(measures_.bytes(gather->array), gather->reader ? gather->reader : gather->array);
    if (const auto *stage = std::get_if<analysis::split::WholeStage>(&step.kind)) {
      for (ir::Ref array : stage->arrays)
        note_whole(measures_.bytes(array), array);
      // These are gone before the next piece comes, but are counted as if they stayed.
      note_whole(static_cast<std::size_t>(
                     temporaries(stage->program, stage->sizes, 0, static_cast<double>(room_.bytes))),
                 stage->arrays.back());
    }
    const auto *pass = std::get_if<Pass>(&step.kind);
    if (!pass)
      return;
    reads_again_ |= is_nested || !passes_.empty();
    passes_.push_back(pass);
    for (const Phase &phase : pass->phases) {
      // Two to combine, and their result.
      for (const analysis::split::Total &total : phase.totals)
        note_whole(3 * measures_.total_bytes(total.array), total.array);
      for (const analysis::split::Store &store : phase.stores)
        stored_ += part_bytes(store.array) * (is_nested ? 2 : 1);
    }
  }

  /// The bytes of a piece's inputs and outputs.
  double traffic(const Pass &pass, std::int64_t length) const {
    double bytes = 0;
    llvm::DenseSet<ir::Ref> loaded;
    for (const Phase &phase : pass.phases) {
      for (const Operand &operand : phase.tasks[0].operands)
        if (operand.role == Operand::Role::Piece && loaded.insert(operand.node).second)
          bytes += each(operand.node) *
                   static_cast<double>(length + (operand.halo ? operand.halo->high - operand.halo->low : 0));
      for (const analysis::split::Store &store : phase.stores)
        bytes += each(store.array) * static_cast<double>(length);
    }
    return bytes;
  }

  /// What a program takes beside its inputs and outputs. Asking the planner may compile kernels, so that
  /// waits until a rough bound is not enough.
  double temporaries(std::size_t number, const ir::Refs &extents, std::int64_t length,
                     double available) const {
    constexpr double most_growth = 16;
    constexpr double most_scratch = 1 << 20;
    const ir::Program &program = compiled_.splitting.programs[number];
    const Executable &executable = compiled_.executables[number];
    ir::Sizes sizes;
    for (ir::Ref size : extents)
      sizes.push_back(size ? measures_.extent(size) : length);
    try {
      const ir::Shapes shapes(program, sizes);
      const auto bytes = [&](ir::Ref array) {
        Shape shape = shapes.of(array);
        std::ranges::replace(shape, ir::unknown_extent, 1);
        return static_cast<double>(bytes_of(array->type, shape));
      };
      double unfused = 0;
      double outputs = 0;
      for (ir::Ref array : ir::arrays_of(program))
        unfused +=
            array->as<ir::Input>() || (array->as<ir::Generate>() && !array->as<ir::Generate>()->body->is_open)
                ? 0
                : bytes(array);
      for (const ir::Output &output : program.outputs)
        outputs += bytes(output.array);
      if ((unfused * most_growth) + most_scratch <= available ||
          (!room_.profile && executable.backend() == Backend::Interpreter))
        return unfused;
      const Plan plan = room_.profile ? executable.plan(*room_.profile, sizes) : executable.plan(sizes);
      return std::max(static_cast<double>(plan.peak_bytes) - outputs, 0.0);
    } catch (const Error &error) {
      // The run may never reach it, or do so at other sizes.
      if (error.kind() != ErrorKind::InvalidShape && error.kind() != ErrorKind::Fault)
        throw;
      return 0;
    }
  }

  std::int64_t length_for(const Pass &pass) const {
    double usual = room_.is_on_gpu ? usual_gpu_bytes : usual_cpu_bytes;
    // Each piece also makes and joins its totals.
    for (const Phase &phase : pass.phases)
      for (const analysis::split::Total &total : phase.totals)
        usual = std::max(usual, 16.0 * static_cast<double>(measures_.total_bytes(total.array)));
    const double per_position = std::max(traffic(pass, 1) - traffic(pass, 0), 1.0);
    std::int64_t length = power_of_two_in(layout_.is_resident ? longest_piece : usual / per_position);
    if (room_.piece > 0)
      length = power_of_two_in(static_cast<double>(room_.piece));
    for (;;) {
      length = std::max(length, compiled_.grain);
      const std::int64_t used =
          std::clamp<std::int64_t>(std::min(room_.part, measures_.extent(pass.extent)), 1, length);
      // One piece arrives and one leaves while another is computed. A resident one is copied only at an edge.
      double needed = traffic(pass, used) * (layout_.is_resident ? 1 : 2);
      double most = 0;
      for (const Phase &phase : pass.phases)
        most = std::max(most, needed <= free_ ? temporaries(phase.tasks[0].program, phase.tasks[0].sizes,
                                                            used, free_ - needed)
                                              : 0);
      needed += most;
      if (needed <= free_)
        return length;
      if (used <= compiled_.grain)
        fail(ErrorKind::OutOfMemory, "{}: needs {:.0f} bytes at {} along {}, and there is room for {:.0f}",
             ir::fault_place(pass.phases.back().arrays.back()), needed,
             used == 1 ? "one position" : fmt::format("the {} positions that fast math keeps together", used),
             measures_.cuts().size(), free_);
      length = power_of_two_in(
          std::min(static_cast<double>(used) * free_ / needed, static_cast<double>(used - 1)));
    }
  }

  const CompiledSplit &compiled_;
  Measures measures_;
  Room room_;
  PieceLayout layout_;
  std::vector<const Pass *> passes_;
  /// This rank's part of every array that is kept.
  double stored_ = 0;
  double free_ = 0;
  bool reads_again_ = false;
  ir::Ref largest_ = nullptr;
  std::size_t largest_bytes_ = 0;
};

} // namespace

Measures::Measures(const CompiledSplit &compiled, const ir::Shapes &shapes)
    : shapes_(shapes), cuts_(compiled.splitting.size_name) {
  for (ir::Ref size : compiled.splitting.program.sizes)
    if (cuts_.is_size(size))
      size_ = shapes.of_extent(size);
}

std::int64_t Measures::extent(ir::Ref scalar) const {
  const std::int64_t known = shapes_.of_extent(scalar);
  if (known >= 0)
    return known;
  return cuts_.axis_of(scalar) ? std::max<std::int64_t>(size_, 0) : 1;
}

Shape Measures::shape_of(ir::Ref array) const {
  Shape shape;
  for (ir::Ref each : array->shape)
    shape.push_back(extent(each));
  return shape;
}

std::size_t Measures::bytes(ir::Ref array) const { return bytes_of(array->type, shape_of(array)); }

std::size_t Measures::bytes_each(ir::Ref array) const {
  return bytes_of(array->type, with_extent(shape_of(array), cuts_.of(array)->position, 1));
}

std::size_t Measures::total_bytes(ir::Ref array) const {
  return array->as<ir::Scan>() ? bytes_each(array) : bytes(array);
}

std::size_t room_for(const Executable &executable, int sharers) {
  Compilation &compilation = compilation_of(executable);
  if (const std::size_t limit = compilation.lowering().options().device_memory; limit != 0)
    return limit;
  Place &place = compilation.place();
  return place.free_bytes() / std::max(sharers, 1) / 4 * (place.is_host() ? 2 : 3);
}

PieceLayout lay_out_pieces(const CompiledSplit &compiled, const ir::Shapes &shapes, const Room &room) {
  return PieceSizer(compiled, shapes, room).run();
}

std::vector<Range> pieces_of(const Pass &pass, const Range &part, std::int64_t extent, std::int64_t longest) {
  if (pass.needs_blocks)
    return blocks_of(part, extent, longest);
  // A piece with a halo from elsewhere is put together in a copy, so those are kept short.
  Range margins;
  for (const Operand &operand : pass.phases[0].tasks[0].operands)
    if (operand.halo)
      margins = {std::min(margins.first, operand.halo->low), std::max(margins.end, operand.halo->high)};
  const bool has_middle = part.length() > 2 * margins.length();
  const Range middle = has_middle ? Range{part.first - margins.first, part.end - margins.end} : part;
  std::vector<Range> pieces;
  for (const Range &stretch : {Range{part.first, middle.first}, middle, Range{middle.end, part.end}})
    for (std::int64_t first = stretch.first; first < stretch.end; first += longest)
      pieces.push_back(Range{first, first + longest}.within(stretch));
  return pieces;
}

} // namespace gridfold::runtime::split
