#include "runtime/measure/workbench.h"

#include "support/digest.h"
#include "support/error.h"

#include <gridfold/ir/parse.h>

#include <bit>

namespace gridfold::runtime {

using detail::Access;

namespace {

/// Positive floats keep sums from cancelling, and suit `log` and `sqrt`. Small positive integers can be
/// divided by and indexed with. The hash is SplitMix64's.
std::string random_program(Primitive type) {
  const std::string_view integer = type == Primitive::Bool ? "c >> 63" : "(c >> 32) % 100 + 1";
  return fmt::format(R"(input n: i64
input seed: u64
values = generate([n], i => let a = (u64(i) + seed) * 0x9e3779b97f4a7c15 in
                            let b = (a ^ (a >> 30)) * 0xbf58476d1ce4e5b9 in
                            let c = (b ^ (b >> 27)) * 0x94d049bb133111eb in {}({}))
output values)",
                     ir::name_of(type), ir::is_float(type) ? "f32((c >> 40) + 1) * 0x1p-24" : integer);
}

/// Whether two arrays differ anywhere. Where y is infinite, the excess is NaN, so x must equal it.
std::string difference_program(Primitive type) {
  constexpr std::string_view is_far =
      " && !(isnan(x) && isnan(y)) && !(abs(f64(x) - f64(y)) - relative * abs(f64(y)) <= absolute)";
  return fmt::format(R"(input a: {0}[n]
input b: {0}[n]
input relative: f64
input absolute: f64
differs = fold(map(a, b, (x, y) => u32(x != y{1})), 0, max)
output differs)",
                     ir::name_of(type), ir::is_float(type) ? is_far : "");
}

/// A read leaves no dirty line for the timed kernel to write back.
constexpr const char *displacing_program = "input a: u32[n]\nall = fold(a, 0, bit_or)\noutput all";
constexpr std::int64_t displaced_caches = 3;

std::string digest_of(const std::map<std::string, Array> &inputs) {
  std::string all;
  for (const auto &[name, input] : inputs) {
    const Array host = input.to_host();
    for (std::size_t leaf = 0; leaf < host.type().leaves().size(); ++leaf)
      all += digest({name, {static_cast<const char *>(host.data(leaf)), storage_of(host).leaf_bytes(leaf)}});
  }
  return all;
}

} // namespace

Workbench::Workbench(Compilation &compilation, const ir::Sizes &sizes, const SweepOptions &options)
    : compilation_(compilation), options_(options), signature_(compilation.lowering().signature(sizes)),
      device_(compilation.place().device().value()), stream_(device_.create_stream()),
      inputs_digest_(digest_of(options.inputs)), start_(*gpu().context), stop_(*gpu().context) {}

const std::vector<Array> &Workbench::inputs() {
  if (inputs_)
    return *inputs_;
  const ir::Program &program = compilation_.lowering().source();
  std::vector<Array> made;
  made.reserve(program.inputs.size());
  for (std::size_t i = 0; i < program.inputs.size(); ++i)
    made.push_back(make_input(i));
  if (SizeReader(program)(made, stream_) != signature_->sizes)
    fail(ErrorKind::InvalidArgument, "sweep: the inputs do not have the sizes that were given");
  check_arrays(program, *signature_, made, {});
  return inputs_.emplace(std::move(made));
}

std::vector<Array> Workbench::outputs_of(Run &run) {
  try {
    run.launch();
    run.wait();
    return run.outputs();
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::Fault)
      throw;
    fail(ErrorKind::Fault, "sweep: {}; give inputs that the program can run on", error.what());
  }
}

const Executable &Workbench::helper(const std::string &text) {
  if (!helpers_.contains(text))
    helpers_.emplace(
        text, Executable(parse(text), {.backend = Backend::Cuda, .device = device_, .quick_start = false}));
  return helpers_.at(text);
}

Array Workbench::leaf_of(const Array &array, std::size_t leaf, std::int64_t count) const {
  return Array::borrow_device(array.type().leaves()[leaf], {count}, {array.data(leaf)}, device_);
}

Array Workbench::random_array(const Type &type, const Shape &shape) {
  Array array = Array::allocate(type, shape, stream_);
  for (std::size_t leaf = 0; leaf < type.leaves().size(); ++leaf)
    helper(random_program(type.leaves()[leaf]))
        .run({host_scalar(Primitive::I64, array.size()), host_scalar(Primitive::U64, ++seed_ << 48)},
             {leaf_of(array, leaf, array.size())}, stream_);
  return array;
}

Array Workbench::make_input(std::size_t index) {
  const ir::Program &program = compilation_.lowering().source();
  const ir::Input &input = *program.inputs[index]->as<ir::Input>();
  const Shape &shape = signature_->inputs[index];
  // A scalar goes by value, as it does from most callers.
  const auto placed = [&](const Array &array) {
    return shape.empty() ? array.to_host() : array.to_device(stream_);
  };
  if (const auto given = options_.inputs.find(input.name); given != options_.inputs.end())
    return placed(storage_of(given->second).strides.empty() ? given->second : given->second.to_host());
  for (std::size_t i = 0; i < program.sizes.size(); ++i)
    if (ir::size_name(program.sizes[i]) == input.name)
      return host_scalar(input.type.primitive(), signature_->sizes[i]);
  return placed(random_array(input.type, shape));
}

void Workbench::displace_cache() {
  if (!displacer_) {
    const auto words = displaced_caches * static_cast<std::int64_t>(profile().l2_bytes / 4);
    const Executable &displacing = helper(displacing_program);
    displacing.prepare({words});
    displacer_ = displacing.bind({random_array(Primitive::U32, {words})}, {}, stream_);
  }
  displacer_->launch();
}

void Workbench::start_timer() const { start_.record(Access::impl(stream_)->queue->handle()); }
void Workbench::stop_timer() const { stop_.record(Access::impl(stream_)->queue->handle()); }

double Workbench::microseconds() const {
  const Current current(*gpu().context);
  return stop_.microseconds_since(start_);
}

void Workbench::fill(const Array &array, unsigned char byte) const {
  const Queue &queue = *Access::impl(stream_)->queue;
  const Current current(queue.context());
  const Storage &storage = storage_of(array);
  for (std::size_t leaf = 0; storage.count > 0 && leaf < storage.leaves.size(); ++leaf)
    queue.driver().check(queue.driver().cuMemsetD8Async(to_address(storage.leaves[leaf]), byte,
                                                        storage.leaf_bytes(leaf), queue.handle()),
                         "fill an array");
  queue.note_work();
}

bool Workbench::starts_with(const Array &array, const Array &wanted,
                            const std::function<Tolerance(Primitive)> &tolerance) {
  const auto real = [](double value) {
    return host_scalar(Primitive::F64, std::bit_cast<std::uint64_t>(value));
  };
  for (std::size_t leaf = 0; leaf < wanted.type().leaves().size(); ++leaf) {
    const Primitive type = wanted.type().leaves()[leaf];
    const auto [relative, absolute] = tolerance ? tolerance(type) : Tolerance();
    const Array differs = helper(difference_program(type))
                              .run({leaf_of(array, leaf, wanted.size()), leaf_of(wanted, leaf, wanted.size()),
                                    real(relative), real(absolute)},
                                   {}, stream_)
                              .outputs()[0]
                              .to_host();
    if (*static_cast<const std::uint32_t *>(differs.data()) != 0)
      return false;
  }
  return true;
}

} // namespace gridfold::runtime
