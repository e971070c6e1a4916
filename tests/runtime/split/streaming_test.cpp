// Limits of memory, sinks, and what ranks do when they do not agree.
#include "runtime/cuda/gpu.h"
#include "runtime/split/spill.h"
#include "support/access.h"
#include "tests/emulator/emulator.h"
#include "tests/emulator/streams.h"
#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"
#include "tests/support/thread_ranks.h"

#include <atomic>
#include <future>

namespace gridfold::test {
namespace {

const std::string doubled_sums = "input xs: f32[n]\nys = map(scanl1(xs, add), y => y * 2)\noutput ys";

/// An emulated device's memory, of which it gives only so much.
struct CappedMemory {
  std::size_t cap;
  std::atomic<std::size_t> used = 0;
  std::atomic<std::size_t> peak = 0;

  Device open() {
    const auto allocate = [this](std::size_t bytes, void *) -> void * {
      CUdeviceptr address = 0;
      if (used + bytes > cap || emulator::driver().cuMemAlloc(&address, bytes) != CUDA_SUCCESS)
        return nullptr;
      peak = std::max(peak.load(), used += bytes);
      return runtime::to_pointer(address);
    };
    const auto release = [this](void *memory, std::size_t bytes, void *) {
      used -= bytes;
      emulator::driver().cuMemFree(runtime::to_address(memory));
    };
    return emulator::open().with_allocator({allocate, release});
  }
};

void check_all_say(const RanksOutcome &outcome, std::string_view part) {
  for (const std::string &error : outcome.errors) {
    CAPTURE(error, part);
    CHECK(error == outcome.errors[0]);
    CHECK(error.find(part) != std::string::npos);
  }
}

} // namespace

TEST_CASE("a run streams to keep within its limit, and refuses what cannot") {
  CappedMemory memory{SIZE_MAX / 2};
  Options options{.device = memory.open(), .quick_start = false, .device_memory = 64 << 10};
  const Executable executable(parse(doubled_sums), options);
  const Array xs = random_fractions(Primitive::F32, 30'000);
  Execution execution = executable.run({xs});
  check_same(execution.outputs(), interpreted(executable.program(), {xs}));
  CHECK(!execution.outputs()[0].device());
  CHECK(memory.peak <= options.device_memory);
  CHECK_ERROR(execution.launch(), InvalidArgument, "was streamed");
  CHECK_ERROR(executable.bind({xs}), OutOfMemory, "the limit is 65536");
  CHECK_ERROR(Executable(parse("input xs: f32[n]\nys = sort(xs)\noutput ys"), options).run({xs}), OutOfMemory,
              "line 2: sort: cannot be split along n");
  CHECK_ERROR(Executable(parse("input xs: f32[n]\nys = reverse(xs)\noutput ys"), options).run({xs}),
              OutOfMemory, "line 2: reverse: needs 120000 bytes whole");
}

TEST_CASE("a limit holds for what is worked out whole too") {
  const Executable executable(parse("input xs: f32[n]\ntop = sum(sort(uniform([100000], 1)))\n"
                                    "ys = map(xs, x => x + top)\noutput ys"),
                              {.backend = Backend::Cpu, .device_memory = 1 << 16});
  CHECK_ERROR(executable.run({random_fractions(Primitive::F32, 9)}), OutOfMemory, "line 2: sum: needs");
}

TEST_CASE("equal sizes are streamed together") {
  const Executable executable(
      parse("input a: f32[n]\ninput b: f32[m]\nys = sum(map(a, b, mul))\noutput ys"),
      {.device = emulator_target().device, .quick_start = false, .device_memory = 64 << 10});
  const Array xs = random_fractions(Primitive::F32, 1 << 15);
  CHECK(size_to_stream(executable, {xs, xs}) == "n,m");
  check_against_interpreter(executable, {xs, xs});
}

TEST_CASE("a run streams by itself when the device is too small") {
  CappedMemory memory{700 << 10};
  const Executable executable(parse("input xs: f64[n]\nys = sum(xs)\noutput ys"),
                              {.device = memory.open(), .quick_start = false});
  const Array xs = random_fractions(Primitive::F64, 140'000);
  check_same(executable.run({xs}).outputs(), interpreted(executable.program(), {xs}));
}

TARGET_TEST("parts that are on the device stay there") {
  const Executable executable(parse(doubled_sums), target.options());
  const Array xs = random_fractions(Primitive::F32, 1000);
  const std::vector<Part> parts =
      run_split(executable, "n", {xs.to_device(target.device.default_stream())}, {.piece = 256});
  CHECK(parts[0].array->device());
  check_same({*parts[0].array}, interpreted(executable.program(), {xs}));
}

TEST_CASE("readers and sinks see only pieces, and kept arrays may go to disk") {
  const Executable executable(
      parse("input xs: f32[n]\nys = stencil_clamp(scanl1(xs, add), [1], (a, b, c) => a + b + c)\noutput ys"),
      {.backend = Backend::Cpu, .device_memory = 1 << 16});
  const Array xs = random_fractions(Primitive::F32, 100'000);
  const Array ys = Array::zeros(Primitive::F32, xs.shape());
  i64 longest = 0;
  const Reader reader{xs.type(), xs.shape(), [&](int, i64 first, i64 count) {
                        longest = std::max(longest, count);
                        return xs.strided({count}, {1}, first);
                      }};
  const Sink sink{.write = [&](const Array &piece, i64 first, i64) {
    longest = std::max(longest, piece.size());
    std::ranges::copy(floats_of(piece), static_cast<float *>(ys.data()) + first);
  }};
  REQUIRE(size_to_stream(executable, {reader}) == "n");
  Progress last{};
  run_split(executable, "n", {reader},
            {.sinks = {sink}, .progress = [&](const Progress &now) { last = now; }});
  check_same({ys}, interpreted(executable.program(), {xs}));
  CHECK(longest * 4 < (1 << 16));
  CHECK((last.pass == 2 && last.done == xs.size()));
  CHECK_ERROR(run_split(executable, "n", {xs}, {.scratch_folder = "/no/such/folder"}), OutOfMemory,
              "/no/such/folder cannot take it");
  CHECK_ERROR(run_split(executable, "n", {xs}, {.sinks = {{xs}}}), InvalidArgument, "overlaps an input");
}

TEST_CASE("a spill gives back any range of slabs that came in any order") {
  using namespace runtime::split;
  const Type type = Type::tuple({Primitive::U8, Primitive::F64});
  const Array whole = random_array(type, {700, 700});
  for (const unsigned axis : {0, 1}) {
    Spill spill(type, whole.shape(), axis, "");
    for (const Range &range : {Range{300, 700}, Range{0, 3}, Range{4, 300}, Range{3, 4}})
      spill.put(slab_of(whole, axis, range), range.first);
    for (const Range &range :
         {Range{0, 700}, Range{4, 300}, Range{5, 9}, Range{2, 301}, Range{300, 300}, Range{700, 700}})
      check_same({spill.read(range)}, {slab_of(whole, axis, range)});
    const Array output = spill.read({0, 3});
    *static_cast<volatile char *>(output.data(0)) = 7;
    CHECK(*static_cast<char *>(output.data(0)) == 7);
  }
}

TEST_CASE("one rank's mistake is the same error on all") {
  const auto attempt = [](const std::string &text_of_one, const std::vector<Source> &inputs_of_one) {
    const std::string text = "input xs: i32[n]\ninput ws: i32[n]\ninput k: i32\nys = sum(map(xs, ws, (x, w) "
                             "=> k / w + x))\noutput ys";
    const Array ones = make_array(Primitive::I32, {9}, [](Primitive, i64) { return 1; });
    const std::vector<Source> inputs{ones, ones, Array::zeros(Primitive::I32, {})};
    return on_ranks(3, [&](const Ranks &ranks) {
      together(ranks, [&] {
        const bool is_odd = ranks.rank == 1;
        const Executable executable(parse(is_odd && !text_of_one.empty() ? text_of_one : text),
                                    on_interpreter);
        run_split(executable, "n", is_odd && !inputs_of_one.empty() ? inputs_of_one : inputs,
                  {.ranks = ranks});
      });
    });
  };
  const auto zeros = [](const Shape &shape) { return Array::zeros(Primitive::I32, shape); };
  CHECK(attempt("", {}).errors == std::vector<std::string>(3));
  check_all_say(attempt("", {zeros({4}), zeros({4}), zeros({})}), "division by zero (on rank 1)");
  check_all_say(attempt("", {zeros({4}), zeros({4})}), "but got 2 (on rank 1)");
  check_all_say(attempt("", {zeros({4}), zeros({5}), zeros({})}), "input ws");
  check_all_say(attempt("", {zeros({4}), zeros({4}), random_array(Primitive::I32, {})}), "input k: is whole");
  check_all_say(attempt("input xs: i32[n]\noutput xs", {}), "rank 1 has another program");
  check_all_say(attempt("input xs: i32[n]\nys = sort(xs)\noutput ys", {}), "sort: cannot be split");
  check_all_say(attempt("output", {}), "(on rank 1)");
}

TEST_CASE("the bytes that ranks exchange for a fold and a scan grow as log n") {
  const Executable executable(
      parse("input n: i64\nxs = generate([n], i => f32(i % 7))\nys = sum(scanl1(xs, add))\noutput ys"),
      {.backend = Backend::Cpu});
  const auto sent = [&](int bits) {
    const Array n = make_array(Primitive::I64, {}, [&](Primitive, i64) { return (i64{1} << bits) - 1; });
    const RanksOutcome outcome =
        on_ranks(3, [&](const Ranks &ranks) { run_split(executable, "n", {n}, {.ranks = ranks}); });
    CHECK(outcome.errors == std::vector<std::string>(3));
    return outcome.most_sent;
  };
  CHECK(sent(24) <= sent(12) + 200);
  // With the caller's own parts, each bit of n may add a block at either end of one, for each of the two.
  const Executable of_parts(parse("input xs: f32[n]\nys = sum(scanl1(xs, add))\noutput ys"),
                            {.backend = Backend::Cpu});
  for (const int bits : {10, 20}) {
    const std::vector<Array> inputs{random_fractions(Primitive::F32, (i64{1} << bits) - 1)};
    const RanksOutcome outcome = on_ranks(3, [&](const Ranks &ranks) {
      run_split(of_parts, "n", parts_of(split_axes(of_parts, "n"), inputs, {{1, 1, 1}}, ranks.rank),
                {.ranks = ranks});
    });
    CHECK(outcome.errors == std::vector<std::string>(3));
    CHECK(outcome.most_sent <= 300 + (80 * static_cast<std::size_t>(bits)));
  }
}

TARGET_TEST("large pageable arrays go through pinned buffers, from several threads at once") {
  const Device device = target.is_emulator ? emulator::open() : target.device;
  if (target.is_emulator)
    detail::Access::impl(device)->host_copier->chunk_bytes = 500;
  const i64 unit = target.is_emulator ? 1000 : 2 << 20;
  std::vector<std::future<std::string>> trips;
  for (const i64 n : {4 * unit, (9 * unit) + 1, (41 * unit) - 1})
    trips.push_back(std::async(std::launch::async, [&device, n] {
      const Array host = make_array(Primitive::U8, {n}, [](Primitive, i64 i) { return (i * i / 7) & 0xff; });
      return first_difference(host.to_device(device.create_stream()).to_host(), host);
    }));
  for (std::future<std::string> &trip : trips)
    CHECK(trip.get().empty());
}

TEST_CASE("a copy through pinned buffers leaves another stream's capture sound, and needs no pinned memory") {
  static runtime::Driver unpinned = emulator::driver();
  unpinned.cuMemHostAlloc = [](auto...) { return CUDA_ERROR_OUT_OF_MEMORY; };
  for (const Device &device : {emulator::open(), emulator::open({}, unpinned)}) {
    detail::Access::impl(device)->host_copier->chunk_bytes = 64;
    const Stream captured = device.create_stream();
    const Stream other = device.create_stream();
    const Array host = random_array(Primitive::I32, {1000});
    emulator::begin_capture(static_cast<CUstream>(captured.native()));
    check_same({host.to_device(other).to_host(other)}, {host});
    CHECK(emulator::end_capture(static_cast<CUstream>(captured.native()))->failure.empty());
  }
}

} // namespace gridfold::test
