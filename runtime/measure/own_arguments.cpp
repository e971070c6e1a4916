#include "runtime/measure/own_arguments.h"

#include "support/error.h"
#include "support/text.h"

#include <llvm/ADT/StringRef.h>

namespace gridfold::runtime {
namespace {

constexpr std::int64_t guard_bytes = 64 << 10;

std::optional<std::size_t> port_named(const std::vector<Port> &ports, llvm::StringRef name) {
  const auto found = std::ranges::find(ports, name.str(), &Port::name);
  return found == ports.end() ? std::nullopt : std::optional<std::size_t>(found - ports.begin());
}

} // namespace

std::size_t OwnArguments::Argument::bytes() const {
  std::size_t each = 0;
  for (const Primitive leaf : type.leaves())
    each += size_of(leaf);
  return each * static_cast<std::size_t>(ir::element_count(shape));
}

OwnArguments::OwnArguments(const OwnKernel &kernel, Workbench &bench) : kernel_(kernel), bench_(bench) {
  for (const std::string &text : kernel.arguments)
    arguments_.push_back(argument_named(text));
  const std::vector<Port> outputs = bench.compilation().lowering().program().outputs();
  for (std::size_t i = 0; i < outputs.size(); ++i)
    if (const auto uses = std::ranges::count(arguments_, std::optional(i), &Argument::output); uses != 1)
      fail(ErrorKind::InvalidArgument,
           "sweep: the reference's output {} must be one of the arguments, but is {} of them",
           outputs[i].name, uses);
}

OwnArguments::Argument OwnArguments::argument_named(const std::string &text) const {
  const Program &program = bench_.compilation().lowering().program();
  const Signature &signature = bench_.signature();
  const std::vector<Port> inputs = program.inputs();
  const std::vector<Port> outputs = program.outputs();
  const std::vector<std::string> sizes = program.sizes();
  const llvm::StringRef name = llvm::StringRef(text).split('=').first.trim();
  const llvm::StringRef start = llvm::StringRef(text).split('=').second.trim();
  if (const std::optional<std::size_t> output = port_named(outputs, name)) {
    Argument argument{name.str(), outputs[*output].type, signature.outputs[*output],
                      port_named(inputs, start), output};
    if (llvm::is_contained(argument.shape, ir::unknown_extent))
      fail(ErrorKind::InvalidArgument, "sweep: argument {}: only a run can tell its shape", text);
    if (start == "0")
      argument.filling = 0;
    else if (!start.empty() && (!argument.input || inputs[*argument.input].type != argument.type ||
                                signature.inputs[*argument.input] != argument.shape))
      fail(ErrorKind::InvalidArgument,
           "sweep: argument {}: an output starts as 0, or as an input of its own type and shape", text);
    return argument;
  }
  if (const std::optional<std::size_t> input = port_named(inputs, name); input && start.empty())
    return {name.str(), inputs[*input].type, signature.inputs[*input], input};
  if (const auto size = llvm::find(sizes, name); size != sizes.end() && start.empty())
    return {.name = name.str(),
            .type = Primitive::I64,
            .shape = {},
            .size = signature.sizes[size - sizes.begin()]};
  const auto spell = [](const Port &port) { return port.name; };
  fail(ErrorKind::InvalidArgument,
       "sweep: argument '{}' is none of the reference's inputs ({}), sizes ({}) or outputs ({}); only an "
       "output takes a start",
       text, join(inputs, spell), join(sizes), join(outputs, spell));
}

void OwnArguments::check(std::span<const std::size_t> parameters) const {
  std::vector<std::pair<const Argument *, Primitive>> leaves;
  for (const Argument &argument : arguments_)
    for (const Primitive leaf : argument.type.leaves())
      leaves.emplace_back(&argument, leaf);
  if (leaves.size() != parameters.size())
    fail(ErrorKind::InvalidArgument, "the kernel has {}, but the arguments make {}",
         count_of(parameters.size(), "parameter"), leaves.size());
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    const Argument &argument = *leaves[i].first;
    const Primitive leaf = leaves[i].second;
    if (argument.size && parameters[i] == sizeof(std::int32_t)) {
      if (!std::in_range<std::int32_t>(*argument.size))
        fail(ErrorKind::InvalidArgument, "parameter {} has 4 bytes, which do not hold {} = {}", i + 1,
             argument.name, *argument.size);
    } else if (parameters[i] != (argument.is_pointer() ? sizeof(CUdeviceptr) : size_of(leaf))) {
      fail(ErrorKind::InvalidArgument, "parameter {} has {}, but its argument {} is {}", i + 1,
           count_of(parameters[i], "byte"), argument.name,
           argument.is_pointer() ? "a pointer" : fmt::format("of type {}", ir::name_of(leaf)));
    }
  }
}

std::int64_t OwnArguments::elements() const {
  std::int64_t most = 0;
  for (const Argument &argument : arguments_)
    if (argument.is_pointer())
      most = std::max(most, ir::element_count(argument.shape));
  return most;
}

std::size_t OwnArguments::read_bytes() const {
  std::size_t bytes = 0;
  for (const Argument &argument : arguments_)
    bytes += argument.input && argument.is_pointer() ? argument.bytes() : 0;
  return bytes;
}

std::size_t OwnArguments::written_bytes() const {
  std::size_t bytes = 0;
  for (const Argument &argument : arguments_)
    bytes += argument.output ? argument.bytes() : 0;
  return bytes;
}

void OwnArguments::allocate() {
  const Stream &stream = bench_.stream();
  expected_ = Workbench::outputs_of(*bench_.compilation().bind(bench_.inputs(), {}, stream));
  whole_guard_ = Array::allocate(Primitive::U8, {guard_bytes}, stream);
  bench_.fill(*whole_guard_, Workbench::nonsense);
  for (Argument &argument : arguments_) {
    if (!argument.is_pointer())
      continue;
    std::vector<void *> leaves;
    for (const Primitive leaf : argument.type.leaves()) {
      const std::int64_t bytes = ir::element_count(argument.shape) * static_cast<std::int64_t>(size_of(leaf));
      leaves.push_back(
          memory_.emplace_back(Array::allocate(Primitive::U8, {bytes + guard_bytes}, stream)).data());
      guards_.push_back(Array::borrow_device(Primitive::U8, {guard_bytes},
                                             {static_cast<char *>(leaves.back()) + bytes}, stream.device()));
    }
    argument.array = Array::borrow_device(argument.type, argument.shape, leaves, stream.device());
  }
}

std::vector<std::uint64_t> OwnArguments::reset() {
  if (!expected_)
    allocate();
  for (const Array &guard : guards_)
    bench_.fill(guard, Workbench::nonsense);
  std::vector<std::uint64_t> words;
  for (const Argument &argument : arguments_) {
    const Array *input = argument.input ? &bench_.inputs()[*argument.input] : nullptr;
    if (argument.array && input)
      bench_.gpu().copy(input->to_device(bench_.stream()), *argument.array, bench_.stream());
    else if (argument.array)
      bench_.fill(*argument.array, argument.filling);
    for (std::size_t leaf = 0; leaf < argument.type.leaves().size(); ++leaf)
      if (argument.array)
        words.push_back(to_address(argument.array->data(leaf)));
      else
        words.push_back(input ? ir::read_bits(argument.type.leaves()[leaf], input->data(leaf))
                              : static_cast<std::uint64_t>(*argument.size));
  }
  return words;
}

Tolerance OwnArguments::tolerance_for(Primitive type) const {
  const double usual = type == Primitive::F64 ? 1e-10 : (type == Primitive::F32 ? 1e-4 : 1e-2);
  return {bench_.options().tolerance.value_or(usual), bench_.options().absolute_tolerance};
}

bool OwnArguments::are_right() {
  if (!llvm::all_of(guards_, [&](const Array &guard) { return bench_.starts_with(guard, *whole_guard_); }))
    return false;
  std::vector<Array> outputs = *expected_;
  for (const Argument &argument : arguments_)
    if (argument.output)
      outputs[*argument.output] = *argument.array;
  if (!kernel_.check)
    return std::ranges::equal(outputs, *expected_, [&](const Array &output, const Array &wanted) {
      return bench_.starts_with(output, wanted, [&](Primitive type) { return tolerance_for(type); });
    });
  std::vector<Array> expected = *expected_;
  for (Array &array : llvm::concat<Array>(outputs, expected))
    array = array.to_host(bench_.stream());
  return kernel_.check(outputs, expected);
}

} // namespace gridfold::runtime
