#include "codegen/cpu/step_writer.h"

#include "codegen/cpu/element_writer.h"
#include "codegen/cpu/vector_writer.h"
#include "ir/scope.h"
#include "ir/walk.h"

namespace gridfold::codegen::cpu {
namespace {

using ValueOf = llvm::function_ref<Lanes(ir::Ref)>;

void store_results(LaneWriter &lanes, const StepText &step, ValueOf value) {
  for (const Piece &piece : step.pieces) {
    std::vector<Lanes> results;
    for (ir::Ref result : piece.code->results)
      results.push_back(value(result));
    for (const analysis::Target &target : piece.targets)
      lanes.write(target, *piece.code, results);
    for (std::size_t i = 0, first = results.size() - piece.kept; i < piece.kept; ++i)
      lanes.keep(piece.column + i, piece.code->results[first + i]->type.primitive(), results[first + i]);
  }
  for (unsigned leaf = 0; leaf < step.tallies; ++leaf)
    lanes.count_flags(leaf);
}

void write_vectors(Assembly &code, LaneWriter &lanes, const StepText &step, const std::string &at_fault) {
  lanes.fetch_ahead(step.fetched, lanes.lanes());
  VectorWriter vectors(code, lanes, at_fault);
  vectors.write(step.roots());
  const auto value = [&](ir::Ref node) { return vectors.value(node); };
  for (const Piece &piece : step.pieces) {
    if (!piece.code->fault)
      continue;
    Register faults = code.compare("ne", lanes.spread(value(piece.code->fault)), 0);
    if (piece.guard)
      faults = code.binary("and", faults, code.compare("sge", lanes.spread(value(piece.guard)), 0));
    code.jump_if(code.any(faults), at_fault);
  }
  store_results(lanes, step, value);
}

} // namespace

ir::Refs StepText::roots() const {
  ir::Refs all;
  for (const Piece &piece : pieces)
    all.append(piece.code->roots());
  return all;
}

int lanes_of(const StepText &step, const Processor &processor) {
  // Beyond this, two copies of the code would be too slow to compile.
  constexpr std::size_t most_nodes = 4096;
  const ir::Refs roots = step.roots();
  const std::vector<ir::Ref> nodes = ir::scalar_nodes(roots);
  const auto suits = [](const Piece &piece) {
    return piece.guard ? llvm::none_of(piece.code->roots(), ir::has_loop) : suits_vectors(*piece.code);
  };
  if (!step.has_vectors || nodes.size() > most_nodes || !llvm::all_of(step.pieces, suits))
    return 1;
  // Most 64-bit integers are indices, which stay out of vectors. Other wide values take two registers.
  std::size_t widest = 1;
  for (ir::Ref node : nodes)
    if (node->type.is_tuple())
      widest = sizeof(std::int64_t);
    else if (node->type != Primitive::I64 || node->as<ir::Load>() || llvm::is_contained(roots, node))
      widest = std::max(widest, size_of(node->type.primitive()));
  return processor.vector_bytes / static_cast<int>(std::min<std::size_t>(widest, 4));
}

void write_step(Assembly &code, const StepText &step, const analysis::Kernel &kernel,
                const Processor &processor) {
  const Register done = code.variable(integer(64));
  const auto write_pass = [&](int width, const std::string &after, const auto &write_body) {
    const std::string top = code.label();
    code.enter(top);
    const Register element = code.load(integer(64), 1, done);
    const Register next = code.binary("add", element, width);
    code.jump_if(code.compare("sgt", next, code.count), after);
    LaneWriter lanes(code, kernel, processor, step.travel, width, element);
    write_body(lanes, [&] {
      code.store(next, done);
      code.jump(top);
    });
    code.start(after);
  };
  if (const int width = lanes_of(step, processor); width > 1) {
    const std::string rest = code.label();
    write_pass(width, rest, [&](LaneWriter &lanes, const auto &repeat) {
      write_vectors(code, lanes, step, rest);
      repeat();
    });
  }
  write_pass(1, code.label(), [&](LaneWriter &lanes, const auto &repeat) {
    ElementWriter element(code, lanes);
    for (const Piece &piece : step.pieces)
      element.write(*piece.code, piece.guard);
    store_results(lanes, step, [&](ir::Ref node) { return element.value(node); });
    repeat();
    element.finish();
  });
}

} // namespace gridfold::codegen::cpu
