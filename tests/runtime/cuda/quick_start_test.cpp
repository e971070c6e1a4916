#include "analysis/launch/stand_in.h"
#include "runtime/cuda/planning.h"
#include "tests/runtime/cuda/watched_driver.h"
#include "tests/support/cold_device.h"
#include "tests/support/programs.h"

#include <fmt/core.h>

#include <bit>
#include <random>

namespace gridfold::test {
namespace {

const std::string running_norm =
    "input x: f32[n]\ny = map(scanl1(map(x, v => v * v), add), v => sqrt(v))\noutput y";

/// Its floats round when they are added.
Array rough_array(const Type &type, const Shape &shape) {
  std::mt19937_64 random(1);
  return make_array(type, shape, [&](Primitive leaf, i64) {
    if (!ir::is_float(leaf))
      return ir::wrap(leaf, static_cast<i64>(random()));
    return ir::convert(Primitive::F64, leaf,
                       std::bit_cast<ir::Bits>(std::uniform_real_distribution(-1.0, 1.0)(random)));
  });
}

/// The program has one input. Each run is repeated, since the second finds the scratch as the first left it.
void check_plain_stand_ins(const Target &target, const std::string &text, const std::vector<Shape> &shapes) {
  const ColdDevice cold(target.device);
  const Program program = parse(text);
  for (const Shape &shape : shapes) {
    CAPTURE(text, shape);
    const std::vector inputs{rough_array(program.inputs()[0].type, shape)};
    const std::vector<Array> expected = interpreted(program, inputs);
    const Executable executable(program, cold.options());
    for (int round = 0; round < 2; ++round)
      check_same(executable.run(inputs).outputs(), expected);
  }
  CAPTURE(text);
  CHECK(cold.compiled_plain() > 0);
  CHECK(cold.compiled() == cold.compiled_plain());
}

/// A program on a cold device, and an input of which it has no launch yet.
struct FirstCall {
  explicit FirstCall(const Target &target, const std::string &text = running_norm)
      : cold(target.device, WatchedDriver::table(target)), executable(parse(text), cold.options()),
        inputs{rough_array(executable.program().inputs()[0].type, {n})
                   .to_device(cold.device().default_stream())} {
    cold.device().default_stream().synchronize();
  }

  std::vector<WatchedDriver::Shape> tuned() const { return WatchedDriver::shapes_of(executable.plan({n})); }
  void check(Execution &execution) const {
    check_same(execution.outputs(), interpreted(executable.program(), inputs));
  }

  static constexpr i64 n = 5000;
  ColdDevice cold;
  Executable executable;
  std::vector<Array> inputs;
};

} // namespace

TARGET_TEST("a plain fold or scan of a vector has the interpreter's bits") {
  std::vector<Shape> sizes{{0}, {1}, {2}, {255}, {256}, {257}, {1024}, {1800}, {40'001}};
  if (!target.is_emulator)
    sizes.insert(sizes.end(), {{1 << 20}, {3'000'017}});
  for (const std::string body : {
           "y = scanl1(x, add)\noutput y",
           "y = scanr(x, 0.5, add)\noutput y",
           "y, t = scanl_total(x, 0.25, (a, b) => a + b * 0.5)\noutput y, t",
           "y = prescanr(map(x, v => (v, v)), (1, 2), ((a, b), (c, d)) => (a + c, b * 0.75 + d))\noutput y",
           "y = fold(x, 3, add)\noutput y",
           "y = fold(x, 1, (a, b) => a * 0.5 + b)\noutput y",
           "y = map(x, v => v * 3)\nt = sum(y)\noutput y, t",
           "y = filter(x, v => v > 0)\noutput y",
           "y = sum(filter(x, v => v > 0))\noutput y",
       })
    check_plain_stand_ins(target, "input x: f32[n]\n" + body, sizes);
}

TARGET_TEST("plain skeletons stand in for rows, columns, pairs, tiles and chains") {
  const std::vector<Shape> shapes{{0, 5}, {3, 0}, {1, 1}, {300, 1}, {70, 33}, {5, 700}, {600, 3}};
  for (const std::string body : {
           "y = sum(x)",
           "y = sum(x, 0)",
           "y = scanl(x, 1, add)",
           "y = scanr1(x, (a, b) => a * 0.5 + b, 0)",
           "y = sum(generate([r, r, c], (i, j, k) => x[i, k] * x[j, k]))",
           "y = transpose(x)",
           "s = map(x, replicate(sum(x), c, 1), sub)\ny = map(s, replicate(sum(map(s, abs)), c, 1), mul)",
           "y = stencil_clamp(x, [1, 0], (a, b, c) => a + 3 * b + c)",
       })
    check_plain_stand_ins(target, "input x: f32[r, c]\n" + body + "\noutput y", shapes);
}

TARGET_TEST("a plain fold may write over its input") {
  const Program program =
      parse("input x: f32[n]\ny = map(x, v => v + 1)\nz = map(x, neg)\nt = sum(x)\noutput y, z, t");
  const ColdDevice cold(target.device);
  const Stream stream = cold.device().default_stream();
  const Array start = rough_array(Primitive::F32, {3000});
  const Array x = start.to_device(stream);
  const std::vector outputs{x, Array::allocate(Primitive::F32, {3000}, stream),
                            Array::allocate(Primitive::F32, {}, stream)};
  check_same(Executable(program, cold.options()).run({x}, outputs).outputs(), interpreted(program, {start}));
  CHECK(cold.compiled() == cold.compiled_plain());
}

TARGET_TEST("plain skeletons stand in for segmented folds") {
  const auto as_array = [](const std::vector<i64> &values) {
    return make_array(Primitive::I64, {std::ssize(values)}, [&](Primitive, i64 i) { return values[i]; });
  };
  std::vector<std::vector<i64>> cuts{
      {0, 0}, {0, 1}, {0, 0, 3, 3, 255, 256, 512, 513, 2000, 2000}, {0, 7, 140'001, 140'300}};
  if (!target.is_emulator)
    cuts.push_back({0, 300, 40'000'001, 40'000'002});
  for (const std::string fold :
       {"fold_seg(x, offsets, 0.5, add)", "fold_seg(x, offsets, 1, (a, b) => a * 0.5 + b)",
        "fold_seg(generate([2, n], (i, j) => x[j] + f32(i)), offsets, 0, add)"}) {
    const Program program = parse("input x: f32[n]\ninput offsets: i64[m]\ny = " + fold + "\noutput y");
    const ColdDevice cold(target.device);
    const Executable executable(program, cold.options());
    for (const std::vector<i64> &offsets : cuts) {
      CAPTURE(fold, offsets);
      const std::vector<Array> inputs{rough_array(Primitive::F32, {offsets.back()}), as_array(offsets)};
      const std::vector<Array> expected = Executable(program, target.options()).run(inputs).outputs();
      for (int round = 0; round < 2; ++round)
        check_same(executable.run(inputs).outputs(), {expected[0].to_host()});
    }
    for (const std::vector<i64> &bad :
         {std::vector<i64>{1, 900}, {0, 899}, {0, 700, 600, 900}, {0, 1 << 30, 900}, {0, -5, 900}})
      check_error([&] { executable.run({rough_array(Primitive::F32, {900}), as_array(bad)}).wait(); },
                  ErrorKind::Fault, {"offsets"});
    CHECK(cold.compiled() == cold.compiled_plain());
  }
}

TARGET_TEST("a stand-in has the tuned kernel's bits, also in approximate functions and under fast math") {
  for (const std::string mode : {"", "option fast_math\n"})
    for (const std::string body : {
             "y = map(x, v => sin(v) * exp(v) + v / 3 + pow(abs(v), 1.5))",
             "y = scanl1(map(x, v => tanh(v) * v), add)",
             "y = sum(generate([r, r, c], (i, j, k) => x[i, k] * x[j, k]))",
             "y = map(x, replicate(sum(map(x, exp)), c, 1), (v, t) => exp(v) / t)",
             "y = sort(x)",
         }) {
      const Program program = parse(fmt::format("{}input x: f32[r, c]\n{}\noutput y", mode, body));
      CAPTURE(program.str());
      const ColdDevice cold(target.device);
      const std::vector inputs{rough_array(Primitive::F32, {40, 300})};
      const Array first = Executable(program, cold.options()).run(inputs).outputs()[0].to_host();
      check_same(Executable(program, target.options()).run(inputs).outputs(), {first});
    }
}

TARGET_TEST("a bound run changes to the tuned kernel once that is compiled and its stream is idle") {
  FirstCall call(target);
  const CallersStream stream({call.cold.device(), target.is_emulator}, CU_STREAM_NON_BLOCKING);
  Execution execution = call.executable.bind(call.inputs, {}, *stream);
  const auto launch = [&] { return WatchedDriver::during([&] { execution.launch(); }); };
  const auto quick = launch().launches;
  call.check(execution);
  CHECK(call.cold.compiled() == 1);
  CHECK(call.cold.compiled_plain() == 1);
  {
    const Gate gate(target, stream.handle());
    CHECK(launch().launches == quick);
    CHECK(WatchedDriver::during([&] { call.cold.let_compile(); }).loads == 0);
    CHECK(call.cold.compiled() == 2);
    const WatchedDriver::Seen busy = launch();
    CHECK(busy.launches == quick);
    CHECK(busy.loads + busy.waits == 0);
  }
  execution.wait();
  const WatchedDriver::Seen idle = launch();
  CHECK(idle.waits == 0);
  CHECK(idle.launches != quick);
  CHECK(idle.launches == call.tuned());
  call.check(execution);
  CHECK(WatchedDriver::during([&] { call.executable.run(call.inputs); }).launches == idle.launches);
  CHECK(call.cold.compiled() == 2);
}

TARGET_TEST("a chain's passes give way to the chain, in a run whose output is its input") {
  const Program program = parse("input x: i32[r, c]\ns = map(x, replicate(maximum(x), c, 1), sub)\n"
                                "y = map(s, replicate(sum(map(s, abs)), c, 1), add)\noutput y");
  const ColdDevice cold(target.device, WatchedDriver::table(target));
  const Executable executable(program, cold.options());
  const Array start = rough_array(Primitive::I32, {9, 500});
  const Array x = start.to_device(cold.device().default_stream());
  Execution execution = executable.bind({x}, {x});
  CHECK(WatchedDriver::during([&] { execution.launch(); }).launches.size() == 3);
  executable.prepare({9, 500});
  CHECK(WatchedDriver::during([&] { execution.launch(); }).launches.size() == 1);
  check_same(execution.outputs(), interpreted(program, interpreted(program, {start})));
}

TEST_CASE("a run that has no memory for its stand-ins waits for the tuned kernels") {
  const Target target = emulator_target();
  static runtime::Driver table;
  table = emulator::driver();
  const ColdDevice cold(target.device, &table);
  const Stream stream = cold.device().default_stream();
  const Program program = parse("input x: i32[r, c]\ny = map(x, replicate(sum(x), c, 1), sub)\noutput y");
  const Array x = rough_array(Primitive::I32, {9, 500}).to_device(stream);
  const Array y = Array::allocate(Primitive::I32, {9, 500}, stream);
  table.cuMemAllocFromPoolAsync = [](auto...) { return CUDA_ERROR_OUT_OF_MEMORY; };
  check_same(Executable(program, cold.options()).run({x}, {y}).outputs(), interpreted(program, {x}));
  CHECK(cold.compiled_plain() == 2);
  CHECK(cold.compiled() == 3);
}

TARGET_TEST("a fault under a stand-in is reported after the kernels have changed") {
  const ColdDevice cold(target.device);
  const Executable executable(parse("input x: i32[n]\ny = scanl1(map(x, v => 6 / v), add)\noutput y"),
                              cold.options());
  const Stream stream = cold.device().default_stream();
  const Array x = Array::zeros(Primitive::I32, {3}).to_device(stream);
  Execution execution = executable.run({x});
  executable.prepare({3});
  Executable(parse("input x: i32[n]\ny = map(x, v => v + 2)\noutput y"), cold.options()).run({x}, {x});
  execution.launch();
  check_error([&] { execution.wait(); }, ErrorKind::Fault, {"zero"});
  execution.launch();
  CHECK(Buffer<i32>(execution.outputs()[0]).to_vector() == std::vector{3, 6, 9});
}

TARGET_TEST("a capture gets the tuned kernel, also from a run that began with a stand-in") {
  for (const bool is_bound_before : {false, true}) {
    const FirstCall call(target);
    const CallersStream stream({call.cold.device(), target.is_emulator}, CU_STREAM_NON_BLOCKING);
    const Array y = Array::allocate(Primitive::F32, {FirstCall::n}, *stream);
    std::optional<Execution> execution;
    if (is_bound_before)
      execution = call.executable.run(call.inputs, {y}, *stream);
    std::function<void()> replay;
    const WatchedDriver::Seen seen = WatchedDriver::during([&] {
      replay = stream.capture([&] {
        if (!execution)
          execution = call.executable.bind(call.inputs, {y}, *stream);
        execution->launch();
      });
    });
    CHECK(call.cold.compiled_plain() == (is_bound_before ? 1 : 0));
    CHECK(seen.launches == call.tuned());
    replay();
    execution->wait();
    call.check(*execution);
  }
}

TEST_CASE("nothing stands in after a plan, for a variant that is cached, or against the caller's wish") {
  const Target target = emulator_target();
  const Program program = parse(running_norm);
  const std::vector inputs{rough_array(Primitive::F32, {100})};
  const ColdDevice cold(target.device);
  Options options = cold.options();
  SECTION("prepare") { Executable(program, options).prepare({100}); }
  SECTION("plan") { Executable(program, options).plan({100}); }
  SECTION("a policy") { options.policy = fixed_policy(64, 2); }
  SECTION("a kernel's policy") { options.kernel_policies["0"] = accelerate_policy; }
  SECTION("the option") { options.quick_start = false; }
  check_against_interpreter(Executable(program, options), inputs);
  CHECK(cold.compiled() == 1);
  CHECK(cold.compiled_plain() == 0);
}

TEST_CASE("a stand-in keeps to the constraints") {
  const Target target = emulator_target();
  const ColdDevice cold(target.device, WatchedDriver::table(target));
  Options options = cold.options();
  options.constraints = {.min_block = 320, .max_block = 384};
  const WatchedDriver::Seen seen = WatchedDriver::during([&] {
    check_against_interpreter(Executable(parse(running_norm), options), {rough_array(Primitive::F32, {999})});
  });
  CHECK(cold.compiled_plain() == 1);
  CHECK(seen.launches == std::vector<WatchedDriver::Shape>{{384, 1}});
}

TEST_CASE("the stages of a program that the host takes have stand-ins, until it is prepared") {
  const ColdDevice cold(emulator_target().device);
  const Executable executable(parse("input a: i32[n]\nk = filter(a, x => x > 0)\nc = extent(k, 0)\n"
                                    "b = generate([c, c], (i, j) => k[i] * k[j])\noutput b"),
                              cold.options());
  check_against_interpreter(executable, {random_array(Primitive::I32, {30})});
  const std::size_t plain = cold.compiled_plain();
  CHECK(plain == cold.compiled());
  executable.prepare({30});
  check_against_interpreter(executable, {random_array(Primitive::I32, {30})});
  CHECK(cold.compiled() >= 2 * plain);
  CHECK(cold.compiled_plain() == plain);
}

TEST_CASE("stand-ins wait for the compiler only once they have queued up their allowance") {
  static runtime::Driver table;
  table = emulator::driver();
  const ColdDevice cold(emulator_target().device, &table);
  const Executable executable(parse(running_norm), cold.options());
  const std::vector inputs{rough_array(Primitive::F32, {100})};
  Execution execution = executable.bind(inputs);
  table.cuStreamQuery = [](CUstream) { return CUDA_ERROR_NOT_READY; };
  // No launch is charged less than 10 us.
  int launches = 0;
  for (; launches <= analysis::stand_in_allowance_microseconds / 10 && cold.compiled() == 1; ++launches)
    execution.launch();
  CHECK(launches > 2);
  CHECK(cold.compiled() == 2);
  table = emulator::driver();
  check_same(execution.outputs(), interpreted(executable.program(), inputs));

  const ColdDevice idle(emulator_target().device);
  execution = Executable(executable.program(), idle.options()).bind(inputs);
  for (int launch = 0; launch <= launches; ++launch) {
    execution.wait();
    execution.launch();
  }
  CHECK(idle.compiled() == 1);
}

TARGET_TEST("the host takes a loop through its stand-ins, until the device can take the tuned kernels") {
  const Program program = parse(
      "input x: f32[n]\ninput k: i32\ny, _ = while([x, i32(0)], (_, t) => t < k, (u, t) =>\n"
      "  [map(scanl1(u, add), v => v / f32(6 / (5 - t))), t + 1])\nz = filter(y, v => v > 0)\noutput y, z");
  ColdDevice cold(target.device);
  const Executable executable(program, cold.options());
  const auto inputs = [](i32 rounds) {
    return std::vector{rough_array(Primitive::F32, {700}),
                       make_array(Primitive::I32, {}, [&](Primitive, i64) { return rounds; })};
  };
  const std::vector<Array> expected = interpreted(program, inputs(3));
  const CallersStream stream({cold.device(), target.is_emulator}, CU_STREAM_NON_BLOCKING);
  Execution first = executable.run(inputs(3), {}, *stream);
  check_same(first.outputs(), expected);
  Execution faulty = executable.run(inputs(9), {}, *stream);
  CHECK(cold.compiled() == cold.compiled_plain());

  SECTION("a later call") {
    cold.let_compile();
    check_same(executable.run(inputs(3), {}, *stream).outputs(), expected);
    const std::size_t compiled = cold.compiled();
    executable.prepare({700});
    CHECK(cold.compiled() == compiled);
  }
  SECTION("a second launch, which can be captured") {
    const Array y = first.outputs()[0];
    stream.capture([&] { first.launch(); })();
    first.wait();
    CHECK(first.outputs()[0].data() == y.data());
    check_same(first.outputs(), expected);
    faulty.launch();
  }
  check_error([&] { faulty.wait(); }, ErrorKind::Fault, {"zero"});
}

TEST_CASE("a launch too long for the allowance gets no stand-in") {
  runtime::Lowering lowering(parse(running_norm), on_interpreter);
  const auto has_stand_in = [&](i64 n) {
    const analysis::Kernel &kernel = lowering.schedule()->kernels[0];
    const ir::Shapes shapes(lowering.schedule()->program, {n});
    const analysis::ShapeOf shape_of = analysis::shapes_from(shapes);
    return !analysis::stand_ins_for(kernel, analysis::layouts_of(kernel, shape_of, h100).front(), 32,
                                    shape_of, h100)
                .empty();
  };
  CHECK(has_stand_in(i64{1} << 26));
  CHECK(!has_stand_in((i64{1} << 31) - 1));
  CHECK(!has_stand_in(i64{1} << 33));
}

TEST_CASE("a failure in the background is reported by a later call, which may try again") {
  FirstCall call(emulator_target());
  Execution execution = call.executable.run(call.inputs);
  execution.wait();
  call.cold.set_broken(true);
  call.cold.let_compile();
  check_error([&] { execution.launch(); }, ErrorKind::Compile, {"the compiler is broken"});
  call.cold.set_broken(false);
  const WatchedDriver::Seen seen = WatchedDriver::during([&] { execution.launch(); });
  CHECK(seen.launches == call.tuned());
  call.check(execution);
}

TARGET_TEST("threads go on running while the kernels change") {
  FirstCall call(target);
  const Array expected = interpreted(call.executable.program(), call.inputs)[0];
  std::atomic<bool> is_compiled = false;
  const auto repeat = [&] {
    const Stream stream = call.cold.device().create_stream();
    std::string differences;
    for (int left = 3; left > 0; left -= is_compiled ? 1 : 0)
      differences += first_difference(call.executable.run(call.inputs, {}, stream).outputs()[0], expected);
    return differences;
  };
  call.executable.bind(call.inputs);
  std::array threads{std::async(std::launch::async, repeat), std::async(std::launch::async, repeat)};
  call.cold.let_compile();
  is_compiled = true;
  for (std::future<std::string> &thread : threads)
    CHECK(thread.get().empty());
}

} // namespace gridfold::test
