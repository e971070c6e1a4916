// Long chains cost what their data does. The work is counted, never timed.
#include "ir/interpreter/interpreter.h"
#include "ir/walk.h"
#include "runtime/lowering.h"
#include "runtime/storage.h"
#include "support/access.h"
#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <fmt/core.h>

namespace gridfold::test {
namespace {

/// In `link`, {0} is the array so far and {1} the link's number.
Program chain_program(std::string_view opening, std::string_view link, int links) {
  std::string text(opening);
  for (int i = 1; i <= links; ++i)
    text += fmt::format("\na{} = {}", i, fmt::format(fmt::runtime(link), fmt::format("a{}", i - 1), i));
  return parse(fmt::format("{}\noutput a{}", text, links));
}

constexpr std::string_view vector_opening = "input a0: i64[n]\ninput k: i64";
constexpr std::string_view matrix_opening = "input a0: i64[n, m]\ninput k: i64";

struct ChainWork {
  /// The nodes that a walk over each array's functions and extents meets.
  double walked = 0;
  /// The elements of all the arrays, which the interpreter makes one by one.
  double elements = 0;
};

ChainWork work_in(const Program &chain) {
  const runtime::Lowering lowering(chain, on_interpreter);
  const ir::Program &program = lowering.source();
  const ir::Shapes shapes(program, ir::Sizes(program.sizes.size(), 2));
  ChainWork work;
  for (ir::Ref array : ir::arrays_of(program)) {
    ir::Refs scalars = array->shape;
    scalars.push_back(ir::operation_of(array).body);
    work.walked += static_cast<double>(ir::scalar_nodes(scalars).size());
    work.elements += static_cast<double>(ir::element_count(shapes.of(array)));
  }
  return work;
}

Array counting_array(const Shape &shape) {
  return make_array(Primitive::I64, shape,
                    [](Primitive, i64 offset) { return static_cast<ir::Bits>(offset); });
}

/// Checks a run against the program just as it was written, with no chain shortened.
void check_as_written(const Program &chain, const Shape &shape) {
  const std::vector<Array> inputs{counting_array(shape), counting_array({})};
  const std::shared_ptr<const ir::Program> written = detail::Access::impl(chain);
  ir::Sizes sizes = shape;
  sizes.resize(written->sizes.size());
  std::vector<ir::HostArray> views;
  views.reserve(inputs.size());
  for (const Array &input : inputs)
    views.push_back(runtime::storage_of(input).host_view());
  const ir::HostArray expected = ir::interpret(*written, ir::Shapes(*written, sizes), views)[0];
  check_same(interpreted(chain, inputs), {make_array(Primitive::I64, expected.shape, [&](Primitive, i64 at) {
               return expected.get(0, at);
             })});
}

} // namespace

TEST_CASE("a chain of concatenations copies each element a few times") {
  const auto [opening, link] = GENERATE(table<std::string_view, std::string_view>({
      {vector_opening, "concatenate({0}, fill([n], {1}))"},
      {vector_opening, "concatenate(fill([k + 1], {1}), {0})"},
      {vector_opening, "concatenate(concatenate(a0, {0}), fill([3], {1}))"},
      {matrix_opening, "concatenate({0}, fill([n, 2], {1}))"},
      {matrix_opening, "concatenate(fill([2, m], {1}), {0}, 0)"},
  }));
  CAPTURE(link);
  const ChainWork small = work_in(chain_program(opening, link, 270));
  const ChainWork large = work_in(chain_program(opening, link, 1080));
  CHECK(large.walked < 4.5 * small.walked);
  CHECK(large.elements < 4.5 * small.elements);
  check_as_written(chain_program(opening, link, 48), opening == vector_opening ? Shape{3} : Shape{3, 2});
}

TEST_CASE("a long sum of sizes is worked out once") {
  const std::string_view link = GENERATE("reverse(concatenate({0}, a0))",
                                         "slice(concatenate(a0, {0}), 1, extent({0}, 0) + (k + 2) / 2)",
                                         "generate([extent({0}, 0) + {1} % 2], i => {0}[i / 2] + 1)");
  CAPTURE(link);
  CHECK(work_in(chain_program(vector_opening, link, 400)).walked <
        4.5 * work_in(chain_program(vector_opening, link, 100)).walked);
  const Program chain = chain_program(vector_opening, link, 70);
  check_as_written(chain, {3});
  const Program listed = parse(Executable(chain, on_interpreter).emit(Stage::Fused, {}));
  const std::vector<Array> inputs{counting_array({3}), counting_array({})};
  check_same(interpreted(listed, inputs), interpreted(chain, inputs));
}

TEST_CASE("the interpreter works out a long sum of counts once for an array, not for each element") {
  const auto steps_for_each_element = [](int links) {
    const Program chain = chain_program(vector_opening, "concatenate({0}, filter(a0, x => x != {1}))", links);
    ir::Ref last = detail::Access::impl(chain)->outputs[0].array;
    const ir::Operation operation = ir::operation_of(last);
    ir::Environment environment;
    for (ir::Ref size : detail::Access::impl(chain)->sizes)
      environment.sizes[size] = 1;
    for (ir::Ref array : ir::indexed_arrays(operation.body))
      environment.arrays.try_emplace(array, ir::HostArray::allocate(array->type, Shape(array->rank(), 1)));
    return ir::Evaluator(operation.body, operation.parameters, environment).steps_per_call();
  };
  CHECK(steps_for_each_element(100) == steps_for_each_element(1));
}

TEST_CASE("a chain of concatenations takes a kernel for every sixteen pieces") {
  const std::string listing =
      Executable(chain_program(vector_opening, "concatenate({0}, fill([n], {1}))", 255), on_interpreter)
          .emit(Stage::Fused, {});
  CHECK(listing.find("\n# 17 kernels") != std::string::npos);
}

TEST_CASE("a shortened chain keeps its checks, its faults and its shared links") {
  std::string text = "input a0: i64[n, m]\ninput odd: i64[p, q]";
  for (int i = 1; i <= 40; ++i)
    text += fmt::format("\na{} = concatenate({}, a{})", i, i == 20 ? "odd" : "a0", i - 1);
  const Program both = parse(text + "\noutput a40, a30");
  CHECK_ERROR(interpreted(both, {counting_array({2, 2}), counting_array({3, 2})}), InvalidShape,
              "concatenate", "different shapes");
  const std::vector<Array> outputs = interpreted(both, {counting_array({2, 2}), counting_array({2, 5})});
  CHECK(outputs[0].shape() == Shape{2, 85});
  CHECK(outputs[1].shape() == Shape{2, 65});

  std::string sum = "n";
  for (int i = 0; i < 50; ++i)
    sum += " + n";
  const auto divided = [&](std::string_view guard) {
    return interpreted(
        parse(fmt::format("input a: i64[n]\ny = {} ? ({}) / (n - 2) : 7\noutput y", guard, sum)),
        {counting_array({2})});
  };
  CHECK(Buffer<i64, 0>(divided("n != 2")[0]).to_vector()[0] == 7);
  CHECK_ERROR(divided("n == 2"), Fault, "division by zero");
}

TARGET_TEST("kernels take long sums of sizes from the host") {
  std::string sum = "n";
  for (int i = 0; i < 50; ++i)
    sum += i % 2 == 0 ? " + n" : " + k";
  const std::vector<Array> inputs{counting_array({3}), detail::copy_to_array(std::array{i64{2}}, {})};
  const std::string opening =
      fmt::format("{}\nlong = generate([{}], i => i + ({}))\n", vector_opening, sum, sum);
  for (const std::string rest : {"output long", "y = cond(k > 1, reverse(long), a0)\noutput y"}) {
    const Executable executable(parse(opening + rest), target.options());
    check_against_interpreter(executable, inputs);
    CHECK(executable.run(inputs).outputs()[0].shape() == Shape{128});
  }
  check_against_interpreter(
      Executable(chain_program(vector_opening, "concatenate({0}, fill([n], {1}))", 17), target.options()),
      inputs);
}

} // namespace gridfold::test
