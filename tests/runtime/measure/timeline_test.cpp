#include "tests/emulator/emulator.h"
#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"
#include "tools/timeline_page.h"

#include <gridfold/runtime/timeline.h>

#include <llvm/ADT/STLExtras.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <sstream>

namespace gridfold::test {
namespace {

constexpr const char *shares = R"(input xs: f32[n]
squares = map(xs, x => x * x)
total = sum(squares)

ys = map(xs, x => x / total)
output ys)";

bool is_near(double got, double wanted) { return std::abs(got - wanted) <= 1e-6 * wanted; }

std::size_t occurrences(const std::string &text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

} // namespace

TARGET_TEST("a profile gives each kernel's time, model, bytes and lines, and the run's outputs") {
  const Executable executable(parse(shares), target.options());
  const std::vector inputs{random_array(Primitive::F32, {5000})};
  const Timeline timeline = profile_run(executable, inputs);
  check_same(timeline.outputs, interpreted(executable.program(), inputs));
  REQUIRE(timeline.kernels.size() == 2);
  REQUIRE(timeline.launches.size() == 2);
  CHECK(timeline.kernels[0].plan.lines == std::vector{2, 3});
  CHECK(timeline.kernels[1].plan.lines == std::vector{5});
  CHECK(timeline.kernels[1].bytes_moved == 40'004);
  CHECK(timeline.launches[1].start_microseconds == timeline.kernels[0].microseconds);
  const Plan plan = executable.plan({5000});
  for (const auto &[planned, timed] : llvm::zip(plan.kernels, timeline.kernels)) {
    CHECK(timed.plan == planned);
    CHECK(timed.modelled_microseconds.value_or(0) > 0);
    CHECK(is_near(timed.bandwidth_share.value_or(0) * static_cast<double>(timeline.device.bandwidth),
                  timed.bytes_moved / timed.microseconds * 1e6));
    if (target.is_emulator)
      CHECK(is_near(timed.microseconds, emulator::launch_microseconds(planned.block, planned.grid)));
  }
  CHECK(occurrences((std::ostringstream() << timeline).str(), "  2-3\n") == 1);
  CHECK(nlohmann::json::parse(to_json(timeline))["kernels"][1]["lines"] == std::vector{5});
}

TARGET_TEST("a profile counts every round of a loop, and lists the first") {
  const Program program = parse(R"(input xs: i32[n]
    input rounds: i32
    ys, left = while([xs, rounds], (a, k) => k > 0, (a, k) => [scanl1(a, add), k - 1])
    output ys)");
  constexpr int rounds = 2100;
  const std::vector inputs{random_array(Primitive::I32, {3}),
                           make_array(Primitive::I32, {}, [](Primitive, i64) { return rounds; })};
  const Timeline timeline = profile_run(Executable(program, target.options()), inputs);
  check_same(timeline.outputs, interpreted(program, inputs));
  const auto scan = std::ranges::find_if(timeline.kernels, [](const TimedKernel &kernel) {
    return kernel.plan.operations.find("scan") != std::string::npos;
  });
  REQUIRE(scan != timeline.kernels.end());
  CHECK(scan->launches == rounds);
  CHECK(timeline.launches.size() == Timeline::most_launches);
  CHECK(timeline.microseconds >= scan->microseconds);
}

TARGET_TEST("a profile times a foreign call") {
  Options options = target.options();
  options.callbacks["twice"] = [library = Executable(parse("input a: i32[n]\nb = map(a, a, add)\noutput b"),
                                                     options)](std::span<const Array> operands,
                                                               const Array &result, const Stream &stream) {
    library.run({operands[0]}, {result}, stream);
  };
  const Program program = parse("input a: i32[n]\nb = foreign(twice, [a], map(a, x => 2 * x))\noutput b");
  const Timeline timeline = profile_run(Executable(program, options), {random_array(Primitive::I32, {100})});
  REQUIRE(timeline.kernels.size() == 1);
  CHECK(timeline.kernels[0].plan.name == "foreign twice");
  CHECK(timeline.kernels[0].plan.lines == std::vector{2});
  CHECK(timeline.kernels[0].microseconds > 0);
}

TEST_CASE("a profile needs a GPU, and throws a fault") {
  const Program program = parse("input xs: i32[n]\nys = map(xs, x => 1 / x)\noutput ys");
  const std::vector inputs{make_array(Primitive::I32, {4}, [](Primitive, i64 i) { return i; })};
  const Executable interpreter(program, {.backend = Backend::Interpreter});
  const Executable emulated(program, {.device = emulator::open()});
  CHECK_ERROR(profile_run(interpreter, inputs), InvalidArgument, "no kernels to time");
  CHECK_ERROR(profile_run(emulated, inputs), Fault, "division by zero");
}

TEST_CASE("a profile's page has a bar for each launch and a point for each kernel, and keeps names as text") {
  Timeline timeline = profile_run(Executable(parse(shares), {.device = emulator::open()}),
                                  {random_array(Primitive::F32, {5000})});
  timeline.device.name = timeline.kernels[0].plan.name = "<script>";
  const std::string page = tool::render_timeline("<script>", timeline);
  CHECK(occurrences(page, "<script") == 0);
  CHECK(occurrences(page, "<rect") == 2);
  CHECK(occurrences(page, "<circle") == 2);
  CHECK(occurrences(page, "nan\"") == 0);
  CHECK(occurrences(tool::render_timeline("empty", {}), "0 launches") == 1);
}

} // namespace gridfold::test
