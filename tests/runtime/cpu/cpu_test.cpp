// What is the CPU back end's own. The suite and the random programs check its results.
#include "codegen/cpu/compiler.h"
#include "ir/host_array.h"
#include "runtime/cpu/quota.h"
#include "runtime/cpu/threads.h"
#include "runtime/host_memory.h"
#include "tests/files/files.h"
#include "tests/support/arrays.h"
#include "tests/support/layouts.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <llvm/Support/SaveAndRestore.h>

#include <gridfold/ir/parse.h>
#include <gridfold/runtime/timeline.h>

#include <fmt/core.h>

#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <future>
#include <numeric>
#include <random>
#include <set>

#ifdef __SSE2__
#include <pmmintrin.h>
#endif

namespace gridfold::test {
namespace {

Options on_cpu(CpuOptions cpu = {}) { return {.backend = Backend::Cpu, .cpu = cpu}; }

Program shares_of_sum() {
  return parse("input x: f32[n]\nall = sum(x)\ny = map(scanl1(x, add), v => v / all)\noutput y");
}

} // namespace

TEST_CASE("the caller's floating-point modes change no result, and are left as they were", "[cpu]") {
  const std::string text = "input x: f32[n]\ny = map(x, v => v * (f32(1e-38) / 3))\nz = scanl1(y, add)\n"
                           "bins = permute(fill([3], f32(0)), generate([n], i => i % 3), y, add)\n"
                           "output y, z, bins";
  const std::vector inputs{random_fractions(Primitive::F32, 300'000)};
  const std::vector<Array> expected = interpreted(parse(text), inputs);
  for (const Options &options : {on_interpreter, on_cpu({.threads = 1}), on_cpu({.threads = 5})}) {
    const auto [outputs, rounding] = std::async(std::launch::async, [&] {
                                       std::fesetround(FE_UPWARD);
#ifdef __SSE2__
                                       _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
                                       const Program printed = parse(parse(text).str());
                                       std::vector<Array> results =
                                           Executable(printed, options).run(inputs).outputs();
                                       return std::pair(std::move(results), std::fegetround());
                                     }).get();
    CAPTURE(options.cpu.threads);
    check_same(outputs, expected);
    CHECK(rounding == FE_UPWARD);
  }
}

TEST_CASE("a run on the cpu reads its inputs where they are, and a bound one has a copy", "[cpu]") {
  for (const char *value : {"map(x, v => v + 1)", "cond(sum(x) > 0, map(x, v => v + 1), x)"}) {
    const Executable executable(parse(fmt::format("input x: i32[n]\ny = {}\noutput y", value)), on_cpu());
    std::vector<i32> values{1, 2, 3};
    const Array x = Array::borrow_host(Primitive::I32, {3}, {values.data()});
    Execution bound = executable.bind({x});
    Execution once = executable.run({x});
    values[0] = 7;
    bound.launch();
    bound.launch();
    CHECK_ERROR(once.launch(), InvalidArgument, "use bind");
    for (Execution *execution : {&bound, &once})
      CHECK(Buffer<i32>(execution->outputs()[0]).to_vector() == std::vector{2, 3, 4});

    Execution in_place = executable.run({x}, {x});
    in_place.launch();
    CHECK(values == std::vector{9, 4, 5});
  }
}

TEST_CASE("the cpu takes a foreign call's fallback, whatever code is given", "[cpu]") {
  Options options = on_cpu();
  options.device_functions["twice"] = "no code";
  options.callbacks["same"] = [](std::span<const Array>, const Array &, const Stream &) {
    FAIL("it was called");
  };
  const Program program = parse("input x: i32[n]\ny = map(x, v => foreign(twice, [v], v * 2))\n"
                                "z = foreign(same, [y], reverse(y))\noutput z");
  check_against_interpreter(Executable(program, options), {random_array(Primitive::I32, {99})});
}

TEST_CASE("the cpu's plan gives threads, chunks and lanes, and small arrays take one thread", "[cpu]") {
  const Executable executable(shares_of_sum(), on_cpu({.threads = 5, .is_native = false}));
  for (const KernelPlan &kernel : executable.plan({1 << 21}).kernels)
    CHECK(std::tuple(kernel.threads, kernel.chunk, kernel.lanes) == std::tuple(5, 4096, 4));
  const Plan small = executable.plan({1000});
  REQUIRE(small.kernels.size() == 2);
  CHECK(small.kernels[1].threads == 1);
  CHECK(small.kernels[1].bytes_moved == 8004);
  CHECK((std::ostringstream() << small).str().find("1 thread, chunks of 4096 elements") != std::string::npos);
  CHECK_ERROR(Executable(shares_of_sum(), on_cpu({.threads = -1})), InvalidArgument, "threads", "-1");
  CHECK_ERROR(Executable(shares_of_sum(), on_cpu({.chunk = 96})), InvalidArgument, "power of two", "96");
}

TEST_CASE("the cpu lays a kernel out by its accesses", "[cpu]") {
  const auto layout_of = [](std::string_view value, const Shape &sizes) {
    const std::string text = fmt::format("input a: f32[r, c]\ny = {}\noutput y", value);
    check_layout_cases(cpu_target(true), text, 1, {{sizes, ""}});
    return Executable(parse(text), on_cpu()).plan(sizes).kernels.at(0).layout;
  };
  CHECK(layout_of("transpose(a)", {131, 200}) == "tiles");
  CHECK(layout_of("generate([r, c], (i, j) => a[i, j] * a[i, 0])", {131, 200}) == "strips");
  CHECK(layout_of("stencil_clamp(a, [1, 0], (x, y, z) => x - y * z)", {9001, 3}) == "strips across rows");
  CHECK(layout_of("generate([r, c], (i, j) => a[i, j] / sum(a)[i])", {300, 201}) == "rows in the cache");
  CHECK(layout_of("sum(generate([r, c], (i, j) => a[i, j] - maximum(a)[i]))", {300, 201}) ==
        "rows in the cache");
  CHECK(layout_of("sum(a)", {300, 201}) == "trees of chunks");
  CHECK(layout_of("scanr(a, 1, add)", {3001, 21}) == "a row in each lane");
  CHECK(layout_of("fold(a, 0.5, add, 0)", {9001, 19}) == "a row in each lane");
}

TEST_CASE("an approximate function's value does not depend on its lane, or on its neighbours", "[cpu]") {
  for (const Primitive type : {Primitive::F32, Primitive::F64}) {
    const Program program = parse(fmt::format(
        "input x: {}[n]\ny = map(x, v => (exp(v), log(v), sin(v), cos(v), tan(v), tanh(v), erf(v), erfc(v), "
        "asinh(v), pow(v, v), atan2(v, 3), hypot(v, 3)))\noutput y",
        ir::name_of(type)));
    // One element in five is of any size at all, which sends its vector down the slow path.
    const Array near = random_fractions(type, 4000);
    std::mt19937_64 random(1);
    const Array x = make_array(type, {4000}, [&](Primitive, i64 i) {
      return i % 5 == 0 ? random() >> (64 - ir::bit_width(type))
                        : ir::read_bits(type, static_cast<const char *>(near.data()) + (i * size_of(type)));
    });
    for (const bool is_native : {true, false}) {
      const Executable executable(program, on_cpu({.is_native = is_native}));
      const Array together = executable.run({x}).outputs()[0];
      std::string differences;
      for (i64 i = 0; i < x.size(); ++i)
        differences += first_difference(executable.run({x.strided({1}, {1}, i)}).outputs()[0],
                                        together.strided({1}, {1}, i));
      CHECK(differences.empty());
    }
  }
}

TEST_CASE("a gather instruction gives what a load for each lane does", "[cpu]") {
  // LLVM compiles either for any processor.
  auto &processor = const_cast<codegen::cpu::Processor &>(codegen::cpu::host_processor(true));
  for (const Primitive type : {Primitive::F32, Primitive::F64, Primitive::I32})
    for (const bool gathers : {true, false}) {
      const llvm::SaveAndRestore<bool> chosen(processor.has_fast_gathers, gathers);
      const Executable executable(
          parse(fmt::format(
              "input x: {}[n]\ninput at: u16[n]\n"
              "y = map(at, i => i64(i) < n ? x[i64(i)] : x[i64(i) % n])\n"
              "ends = generate([n + 1], i => min(i * i / 900, n))\n"
              "s = fold_seg(zip(y, map(at, i => u8(i))), ends, (0, 0), (a, b) => (a.0 + b.0, a.1 ^ b.1))\n"
              "output y\noutput s",
              ir::name_of(type))),
          on_cpu());
      check_against_interpreter(executable,
                                {random_array(type, {9001}), random_array(Primitive::U16, {9001})});
      CHECK((executable.emit(Stage::Llvm, DeviceProfile::named("h100"), {9001}).find("masked.gather") !=
             std::string::npos) == gathers);
    }
}

TEST_CASE("outputs that go past the cache are whole, however they are aligned", "[cpu]") {
  constexpr i64 rows = 2048;
  constexpr i64 cols = 4112;
  std::vector<u32> values(rows * cols);
  std::iota(values.begin(), values.end(), 0);
  const Array x = Array::borrow_host(Primitive::U32, {rows, cols}, {values.data()});
  const auto check = [&](std::string_view value, const Shape &shape, u32 (*expected)(u32 i, u32 j)) {
    const Executable executable(parse(fmt::format("input x: u32[r, c]\ny = {}\noutput y", value)),
                                on_cpu({.threads = 3}));
    const std::shared_ptr<void> memory = runtime::host_memory((values.size() + 1) * sizeof(u32));
    for (const int offset : {0, 1}) {
      u32 *next = static_cast<u32 *>(memory.get()) + offset;
      executable.run({x}, {Array::borrow_host(Primitive::U32, shape, {next})}).wait();
      i64 wrong = 0;
      for (u32 i = 0, height = static_cast<u32>(shape[0]), width = static_cast<u32>(shape[1]); i < height;
           ++i)
        for (u32 j = 0; j < width; ++j)
          wrong += *next++ != expected(i, j) ? 1 : 0;
      CHECK(wrong == 0);
    }
  };
  check("transpose(x)", {cols, rows}, [](u32 i, u32 j) { return (j * u32{cols}) + i; });
  check("stencil_clamp(x, [0, 1], (a, _, b) => b - a)", {rows, cols},
        [](u32, u32 j) { return j == 0 || j == cols - 1 ? 1U : 2U; });
  check("scanl1(x, add)", {rows, cols},
        [](u32 i, u32 j) { return ((j + 1) * i * u32{cols}) + (j * (j + 1) / 2); });
  check("generate([r, c], (i, j) => maximum(x)[i] - x[i, j])", {rows, cols},
        [](u32, u32 j) { return u32{cols} - 1 - j; });
}

TEST_CASE("a large block of the host's is used again once it is dropped, and not before", "[cpu]") {
  std::shared_ptr<void> first = runtime::host_memory(9'000'000);
  const void *address = first.get();
  CHECK(runtime::host_memory(9'000'000).get() != address);
  first.reset();
  CHECK(runtime::host_memory(9'000'001).get() == address);
  CHECK_ERROR(runtime::host_memory(~std::size_t{0} - 9), OutOfMemory, "no room");
}

TEST_CASE("loops that every element needs run in vectors, however long each lane takes", "[cpu]") {
  const auto lanes_of = [](std::string_view value) {
    const Executable executable(parse(fmt::format("input x: u32[n]\ny = {}\noutput y", value)),
                                on_cpu({.is_native = false}));
    check_against_interpreter(executable, {make_array(Primitive::U32, {37}, [](Primitive, i64 i) {
                                return static_cast<ir::Bits>(i == 21 ? 70'000 : i * i);
                              })});
    return executable.plan({37}).kernels.back().lanes;
  };
  constexpr std::string_view sum_below = "loop((v, u32(0)), ((i, _)) => i > 0, ((i, s)) => (i - 1, s + i)).1";
  CHECK(lanes_of(fmt::format("map(x, v => {})", sum_below)) == 4);
  CHECK(lanes_of(fmt::format("map(x, v => v > 99 ? {} : 0)", sum_below)) == 1);
  CHECK(lanes_of("searchsorted(sort(x), x)") == 4);
}

TEST_CASE("threads share the merge of two rising runs, and keep the order of equals", "[cpu]") {
  const Executable executable(parse("input x: i32[n]\ny = argsort(x)\noutput y"),
                              on_cpu({.threads = 7, .chunk = 64}));
  for (const i64 run : {1, 2500, 4286, 5000, 9999, 10'000})
    check_against_interpreter(executable, {make_array(Primitive::I32, {10'000}, [&](Primitive, i64 i) {
                                return static_cast<ir::Bits>((i < run ? i + 9 : i - run) / 3);
                              })});
}

TEST_CASE("many callers share the cpu's threads", "[cpu]") {
  const Executable executable(shares_of_sum(), on_cpu({.threads = 3, .chunk = 64}));
  const std::vector inputs{random_fractions(Primitive::F32, 50'001)};
  const Array expected = interpreted(executable.program(), inputs)[0];
  std::mutex mutex;
  std::set<std::thread::id> threads;
  std::vector<std::future<std::string>> callers(8);
  for (std::future<std::string> &caller : callers)
    caller = std::async(std::launch::async, [&] {
      std::string differences;
      for (int run = 0; run < 10; ++run) {
        differences += first_difference(executable.run(inputs).outputs()[0], expected);
        runtime::cpu::Team(3).for_each(3, 1000, [&](std::int64_t) {
          const std::scoped_lock lock(mutex);
          threads.insert(std::this_thread::get_id());
        });
      }
      return differences;
    });
  for (std::future<std::string> &caller : callers)
    CHECK(caller.get().empty());
  // No test asks for more than 7.
  CHECK(std::ssize(threads) <
        std::ssize(callers) + std::max<int>(7, static_cast<int>(std::thread::hardware_concurrency())));
}

TEST_CASE("the child of a fork compiles and runs on the cpu", "[cpu]") {
  const Options options = on_cpu({.threads = 3, .chunk = 64});
  const Executable executable(shares_of_sum(), options);
  const std::vector inputs{random_fractions(Primitive::F32, 50'001)};
  const Array expected = executable.run(inputs).outputs()[0];
  const Program fresh = parse("input x: f32[n]\ny = sort(map(x, v => v * 0.625))\noutput y");
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const std::string differences =
        first_difference(executable.run(inputs).outputs()[0], expected) +
        first_difference(Executable(fresh, options).run(inputs).outputs()[0], interpreted(fresh, inputs)[0]);
    _exit(differences.empty() ? 0 : 1);
  }
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
}

TEST_CASE("the least quota of a group and those above it counts, rounded up", "[cpu]") {
  const TemporaryFolder root;
  const auto quota = [&] { return runtime::cpu::quota_of_cores(root / "cgroup", root.path()); };
  CHECK(!quota());
  std::filesystem::create_directories(root / "outer/inner");
  write_file(root / "cgroup", "1:name=other:/elsewhere\n0::/outer/inner\n");
  write_file(root / "outer/inner/cpu.max", "max 100000\n");
  CHECK(!quota());
  write_file(root / "cpu.max", "800000 100000\n");
  CHECK(quota() == 8);
  write_file(root / "outer/cpu.max", "250000 100000\n");
  CHECK(quota() == 3);
}

TEST_CASE("a profile on the cpu counts each round's launches", "[cpu]") {
  const Program program =
      parse("input x: i32[n]\ny = while([x], v => fold(v, 0, max) < 5, v => [map(v, e => e + 1)])\noutput y");
  const std::vector inputs{Array::zeros(Primitive::I32, {1000})};
  const Timeline timeline = profile_run(Executable(program, on_cpu()), inputs);
  check_same(timeline.outputs, interpreted(program, inputs));
  CHECK(timeline.device.name == "cpu");
  CHECK(std::ranges::max(timeline.kernels, {}, &TimedKernel::launches).launches == 5);
}

} // namespace gridfold::test
