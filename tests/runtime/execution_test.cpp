#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <future>
#include <numeric>

namespace gridfold::test {
namespace {

auto running_sum(const Options &options) {
  return compile([](Vector<i32> xs) { return scanl1(xs, plus); }, options);
}

std::vector<i32> counting(int n, int step) {
  std::vector<i32> values(n, step);
  std::partial_sum(values.begin(), values.end(), values.begin());
  return values;
}

} // namespace

TEST_CASE("with no GPU, a program runs on the cpu and says so") {
  const auto run = running_sum({});
  auto result = run(upload(std::vector{1, 2, 3}));
  CHECK(result.get() == std::vector{1, 3, 6});
  CHECK(result.backend() == (Device::count() > 0 ? Backend::Cuda : Backend::Cpu));
  CHECK(run.plan(DeviceProfile::named("h100"), {1000}).kernels.at(0).resources.registers > 0);
  if (Device::count() == 0)
    CHECK_ERROR(running_sum({.backend = Backend::Cuda}), Driver, "open device 0");
}

TEST_CASE("wrong inputs are named, with what was expected and what came") {
  Builder b;
  const Value n = b.size("n");
  b.input("values", Primitive::F32, {n});
  b.output("offsets",
           b.input("offsets", Primitive::I64, {b.apply(Op::Add, {n, b.integer(Primitive::I64, 1)})}));
  const Executable executable(b.finish(), on_interpreter);
  const Array values = Array::zeros(Primitive::F32, {3});
  CHECK_NOTHROW(executable.run({values, Array::zeros(Primitive::I64, {4})}));
  CHECK_ERROR(executable.run({values}), InvalidArgument, "2 inputs (values, offsets)", "got 1");
  CHECK_ERROR(executable.run({values, values}), InvalidArgument, "input offsets", "expected i64",
              "got f32[3]");
  CHECK_ERROR(executable.run({values, Array::zeros(Primitive::I64, {2, 2})}), InvalidShape, "rank 1",
              "i64[2, 2]");
  CHECK_ERROR(executable.run({values, Array::zeros(Primitive::I64, {3})}), InvalidShape, "input offsets",
              "i64[4]", "n = 3", "got i64[3]");
}

TARGET_TEST("a bound run can be launched again on new data") {
  const Stream stream = target.device.create_stream();
  const Array xs = Array::allocate(Primitive::I32, {3000}, stream);
  const auto fill =
      compile([](Scalar<i32> k) { return generate(3000, [&](auto) { return k; }); }, target.options());
  Execution scan = running_sum(target.options()).bind({xs}, {}, stream);
  for (const ir::Bits step : {1, 5, 2}) {
    fill.run({make_array(Primitive::I32, {}, [&](auto...) { return step; })}, {xs});
    scan.launch();
    CHECK(Buffer<i32>(scan.outputs()[0]).to_vector() == counting(3000, static_cast<int>(step)));
  }
}

TARGET_TEST("results pass between streams in order, and outlive them") {
  const int n = target.is_emulator ? 1000 : 20'000'000;
  const auto scan = running_sum(target.options());
  const auto differences = compile(
      [](Vector<i32> xs) {
        return generate(xs.size(), [&](auto i) { return xs[i] - select(i > 0, xs[i - 1], 0); });
      },
      target.options());
  const std::vector<i32> values = counting(n, 1);
  Buffer<i32> data = upload(values, target.device.create_stream());
  for (int round = 0; round < 8; ++round)
    data =
        differences.on(target.device.create_stream(), scan.on(target.device.create_stream(), data).buffer())
            .buffer();
  CHECK((data.to_vector() == values));
}

TARGET_TEST("one program serves many threads and streams at once") {
  const auto scan = running_sum(target.options());
  const int n = target.is_emulator ? 2000 : 300'000;
  const int rounds = target.is_emulator ? 4 : 100;
  std::vector<std::future<int>> threads;
  threads.reserve(8);
  for (int step = 1; step <= 8; ++step)
    threads.push_back(std::async(std::launch::async, [&, step] {
      const Stream stream = target.device.create_stream();
      int right = 0;
      for (int round = 0; round < rounds; ++round) {
        const int size = n + (round % 3);
        right += scan.on(stream, std::vector(size, step)).get() == counting(size, step) ? 1 : 0;
      }
      return right;
    }));
  for (std::future<int> &thread : threads)
    CHECK(thread.get() == rounds);
}

TARGET_TEST("the caller's outputs are checked") {
  const auto scan = running_sum(target.options());
  const Array xs = upload(counting(8, 1), target.device.default_stream()).array();
  const auto part = [&](int first) {
    return Array::borrow_device(Primitive::I32, {4}, {static_cast<i32 *>(xs.data()) + first}, target.device);
  };
  CHECK(Buffer<i32>(scan.run({part(0)}, {part(4)}).outputs()[0]).to_vector() == std::vector{1, 3, 6, 10});
  CHECK_ERROR(scan.run({part(0)}, {part(3)}), InvalidArgument, "output out0", "overlaps input arg0");
  CHECK_ERROR(scan.run({part(0)}, {xs}), InvalidShape, "output out0", "i32[4]", "i32[8]");
  CHECK_ERROR(scan.run({xs}, {Array::zeros(Primitive::I32, {8})}), InvalidArgument, "must be on the device");
  CHECK_ERROR(Array::borrow_device(Primitive::I32, {1}, {static_cast<char *>(xs.data()) + 1}, target.device),
              InvalidArgument, "multiple of 4");
}

TARGET_TEST("memory goes back to the pool, and running out of it is survivable") {
  const Stream stream = target.device.default_stream();
  const auto used = [&] {
    target.device.trim();
    return target.device.memory_usage().used;
  };
  const std::size_t before = used();
  {
    const auto scan = running_sum(target.options());
    CHECK_ERROR(Array::allocate(Primitive::U8, {i64{1} << 40}, stream), OutOfMemory, "1099511627776 bytes",
                "free");
    auto result = scan(counting(5000, 1));
    CHECK(result.get()[2] == 6);
    CHECK(used() >= before + (2 * sizeof(i32) * 5000));
  }
  CHECK(used() == before);
}

} // namespace gridfold::test
