// A program against the C++ API of version 0.1. It runs on a GPU if there is one.
#include <gridfold/gridfold.h>

#include <iostream>
#include <source_location>

namespace gf = gridfold;

namespace {

void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (!holds)
    throw std::runtime_error("the check on line " + std::to_string(where.line()) + " failed");
}

using Ints = std::vector<int>;
using Longs = std::vector<std::int64_t>;

void typed_pipelines() {
  const auto pipeline =
      gf::compile([](gf::Vector<int> xs, gf::Vector<std::int64_t> at, gf::Scalar<int> limit) {
        const auto pairs = gf::map(xs, [&](auto x) { return gf::tuple(x, gf::select(x > limit, 1, 0)); });
        const auto over = gf::map(pairs, [](auto pair) { return gf::get<1>(pair); });
        return std::tuple(gf::fold(over, 0, gf::commutative(gf::plus)), gf::scanl(xs, 0, gf::max),
                          gf::fold_seg(xs, at, 0, gf::plus),
                          gf::filter(gf::reverse(xs), [&](auto x) { return x <= limit; }), gf::argmax(xs),
                          gf::generate(xs.size(), [&](auto i) { return gf::cast<float>(xs[i]) / 2; }));
      });
  auto result = pipeline(gf::upload(Ints{3, 1, 4, 2}), Longs{0, 1, 4}, 2);
  expect(result.get() == std::tuple(2, Ints{0, 3, 3, 4, 4}, Ints{3, 7}, Ints{2, 1}, std::int64_t{2},
                                    std::vector{1.5F, 0.5F, 2.0F, 1.0F}));
  expect(result.buffer<1>().shape() == gf::Shape{5} && result.backend() == pipeline.backend());

  const auto rows = gf::compile([](gf::Matrix<int> m) { return gf::sum(gf::transpose(m)); },
                                {.backend = gf::Backend::Interpreter});
  expect(rows(gf::Buffer<int, 2>(Ints{1, 2, 3, 4}, {2, 2})).get() == Ints{4, 6});
}

void built_programs() {
  gf::Builder b;
  const gf::Value xs = b.input("xs", gf::Primitive::I32, {b.size("n")});
  const gf::Value shares = b.map({b.call("reverse", {xs})[0]}, [&](std::span<const gf::Value> x) {
    return b.apply(gf::parse_op("quot"), {b.integer(gf::Primitive::I32, 12), x[0]});
  });
  b.output("sums", b.scanl1(shares, [&](auto x) { return b.apply(gf::Op::Add, {x[0], x[1]}); }));
  const gf::Program program = gf::parse(b.finish().str());
  expect(program.sizes() == std::vector<std::string>{"n"} &&
         program.inputs()[0].type == gf::parse_type("i32"));

  const gf::Executable executable(program);
  executable.prepare({3});
  expect(executable.output_shapes({3}) == std::vector<gf::Shape>{{3}});
  Ints values{1, 2, 3};
  const gf::Array input =
      gf::from_dlpack(gf::to_dlpack(gf::Array::borrow_host(gf::Primitive::I32, {3}, {values.data()})));
  gf::Execution execution = executable.bind({input});
  execution.launch();
  execution.wait();
  expect(static_cast<const int *>(execution.outputs()[0].to_host().data())[2] == 22);
  try {
    executable.run({gf::Array::zeros(gf::Primitive::I32, {3})}).wait();
    expect(false);
  } catch (const gf::Error &error) {
    expect(error.kind() == gf::ErrorKind::Fault);
  }
}

void devices() {
  expect(gf::version()[0] != '\0' && gf::cache_info().bytes >= gf::cache_info().entries);
  if (gf::Device::count() == 0)
    return;
  const gf::Device device = gf::Device::open(0);
  const gf::Stream stream = device.create_stream();
  const gf::Array own = gf::Array::allocate(gf::Primitive::F32, {8}, device.borrow_stream(stream.native()));
  expect(gf::Array::borrow_device(own.type(), own.shape(), {own.data()}, device).device().has_value());
  stream.synchronize();
  device.trim();
  expect(device.memory_usage().used >= 32);
}

void launches() {
  const gf::DeviceProfile profile = gf::DeviceProfile::load("profile-1.json");
  expect(gf::is_same_model(profile, gf::DeviceProfile::named("h100")));
  const gf::Policy mine = [](const gf::KernelModel &kernel, const gf::DeviceProfile &, std::int64_t n,
                             const gf::LaunchConstraints &limits) {
    const int items = kernel.traits().vector_width;
    const int block = std::min(limits.max_block, kernel.best_block(items).block);
    return gf::Launch{block, kernel.grid(n, block, items), items, "mine"};
  };
  const gf::Program sum = gf::parse("input xs: f32[n]\ntotal = fold(xs, 0, add)\noutput total");
  const gf::Plan plan =
      gf::Executable(sum, {.policy = mine, .constraints = {.max_block = 128}}).plan(profile, {1024});
  const gf::KernelPlan &kernel = plan.kernels.at(0);
  expect(kernel.block == 128 && kernel.grid == 2 && kernel.items_per_thread == 4 && kernel.reason == "mine");
  expect(kernel.resources.registers > 0 && kernel.occupancy.active_blocks > 0 && !gf::to_json(plan).empty());

  const gf::Sweep sweep = gf::Sweep::load("sweep-1.json");
  expect(gf::score(sweep, gf::tuned_policy(gf::Tuning::load("tuning-1.json"))).worst() == 1);
  expect(gf::score(sweep, gf::fixed_policy(992)).unmeasured() == sweep.kernels.size());

  const gf::CudaKernel foreign = gf::CudaKernel::from_resources({.registers = 64}, profile);
  expect(foreign.residency(256).occupancy.active_blocks == 4 && foreign.best_block().block == 1024);
  const gf::KernelLaunch launch = foreign.bounds({.smem = {.per_thread = 4}}).launch(1000, {.block = 128});
  expect(launch.grid == 8 && launch.dynamic_smem == 512);
}

} // namespace

int main() try {
  typed_pipelines();
  built_programs();
  devices();
  launches();
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
