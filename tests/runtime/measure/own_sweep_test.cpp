#include "tests/files/files.h"
#include "tests/support/arrays.h"
#include "tests/support/laboratory.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <set>

namespace gridfold::test {
namespace {

/// A kernel in a file, and its reference on a device.
struct OwnCase {
  OwnCase(const Device &device, const std::string &source, const std::string &program,
          std::vector<std::string> arguments)
      : reference(parse(program), {.device = device}), kernel{{folder / "own.cu"}, std::move(arguments)} {
    write_file(kernel.file.path, emulable(source));
  }

  Sweep swept(std::int64_t n) const {
    Sweep sweep;
    const bool is_finished = measure(sweep, kernel, reference, {n}, options);
    REQUIRE(is_finished);
    return sweep;
  }

  std::set<int> wrong_blocks(std::int64_t n) const {
    std::set<int> blocks;
    for (const KernelSweep &variant : swept(n).kernels)
      for (const Timing &timing : variant.timings)
        if (!timing.correct)
          blocks.insert(timing.block);
    return blocks;
  }

  TemporaryFolder folder;
  Executable reference;
  OwnKernel kernel;
  SweepOptions options{.program = "mine", .blocks = {32, 96}, .repeats = 1};
};

struct OwnSum : OwnCase {
  explicit OwnSum(const Device &device)
      : OwnCase(device, read_file(GRIDFOLD_SOURCE_DIR "/examples/own_sum.cu"),
                read_file(GRIDFOLD_SOURCE_DIR "/examples/own_sum.gf"), {"xs", "n", "total=0"}) {
    kernel.parameters = {{"ADDERS", {"1", "32"}}};
    kernel.items_macro = "ITEMS";
    kernel.max_items = 2;
    kernel.strides = true;
    kernel.smem = "4 * block";
  }
};

/// `body` sees a, xs, ys, n and its own index i.
OwnCase own_saxpy(const Device &device, std::string_view body, std::string_view bounds = "") {
  return {
      device,
      fmt::format("extern \"C\" __global__ void {} saxpy(float a, float *xs, float *ys, int n) {{\n"
                  "  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n  {}\n}}",
                  bounds, body),
      "input a: f32\ninput xs: f32[n]\ninput ys: f32[n]\nzs = map(xs, ys, (x, y) => a * x + y)\noutput zs",
      {"a", "xs", "zs=ys", "n"}};
}

constexpr std::string_view right_saxpy = "if (i < n) ys[i] += a * xs[i];";

} // namespace

TARGET_TEST("a user's kernel is swept over blocks, items, grids and macros, and policies are scored on it") {
  OwnSum own(device_to_sweep(target));
  own.options.blocks.clear();
  own.options.policies["own"] = fixed_policy(224, 2, 1);
  const Sweep sweep = own.swept(target.is_emulator ? 500 : 1'000'003);
  REQUIRE(sweep.kernels.size() == 2);
  CHECK(sweep.kernels[1].traits.name == "own_sum [ADDERS=32]");
  for (const KernelSweep &kernel : sweep.kernels) {
    CHECK(kernel.complete);
    CHECK(kernel.timings.size() >= 28);
    CHECK(kernel.resources.size() == 2);
    CHECK(kernel.find({224, 1, 2, ""})->finalist);
    for (const Timing &timing : kernel.timings) {
      CHECK(timing.correct);
      CHECK((target.is_emulator
                 ? timing.microseconds == emulator::launch_microseconds(timing.block, timing.grid)
                 : timing.microseconds > 0));
    }
  }

  write_file(own.folder / "sweep.json", to_json(sweep));
  const Sweep loaded = Sweep::load(own.folder / "sweep.json");
  CHECK(loaded == sweep);
  for (const std::string &name : policy_names())
    CHECK(score(loaded, parse_policy(name)).measured() == 2);
  Tuning tuning;
  CHECK(tuning.add(loaded) == 2);
  CHECK(score(loaded, tuned_policy(tuning)).worst() == 1);
  const Score asked = score(loaded, [](const KernelModel &kernel, const DeviceProfile &, i64, const auto &) {
    CHECK(kernel.dynamic_smem(160, 2) == 640);
    CHECK(kernel.traits().read_bytes == 4);
    return Launch{224, 1, 2, ""};
  });
  CHECK(asked.measured() == 2);

  const nlohmann::json last = nlohmann::json::parse(to_t4(sweep))["results"].back()["configuration"];
  CHECK((last["kernel"] == "own_sum" && last["ADDERS"] == 32));
  CHECK(to_csv(sweep).find("correct,layout,\"ADDERS\"\n") != std::string::npos);
  CHECK(to_csv(sweep).ends_with(",true,0,\"32\"\n"));
}

TARGET_TEST("a user's sweep resumes, takes more variants, and refuses other code") {
  OwnSum own(device_to_sweep(target));
  own.kernel.parameters["ADDERS"] = {"1"};
  own.options.progress = [](const KernelSweep &, std::size_t done, std::size_t) { return done < 2; };
  Sweep sweep;
  CHECK_FALSE(measure(sweep, own.kernel, own.reference, {200}, own.options));
  CHECK_FALSE(sweep.kernels.at(0).complete);
  own.options.progress = nullptr;
  CHECK(measure(sweep, own.kernel, own.reference, {200}, own.options));
  const KernelSweep first = sweep.kernels.at(0);
  CHECK(first.complete);

  own.kernel.parameters["ADDERS"] = {"1", "2", "4"};
  own.kernel.where = "ADDERS != 2 && n > 100";
  CHECK(measure(sweep, own.kernel, own.reference, {200}, own.options));
  REQUIRE(sweep.kernels.size() == 2);
  CHECK(sweep.kernels[0] == first);
  CHECK(sweep.kernels[1].parameters.at("ADDERS") == "4");

  own.kernel.smem = "8 * block";
  CHECK_ERROR(measure(sweep, own.kernel, own.reference, {200}, own.options), InvalidArgument,
              "start a new sweep");
}

TARGET_TEST("a user's launch is wrong if it differs from the reference, or writes beyond an array") {
  const Device device = device_to_sweep(target);
  const auto wrong_blocks = [&](std::string_view body) { return own_saxpy(device, body).wrong_blocks(128); };
  CHECK(wrong_blocks(right_saxpy).empty());
  CHECK(wrong_blocks("if (i < n) ys[i] += a * xs[i]; else ys[i] = 0;") == std::set{96});
  // It spoils its input too, which the next launch must not see.
  CHECK(wrong_blocks("if (i < n) { if (blockDim.x == 32) xs[i] = -1; ys[i] += a * xs[i]; }") == std::set{32});

  OwnCase near = own_saxpy(device, "if (i < n) ys[i] = (ys[i] + a * xs[i]) * 1.001f;");
  CHECK(near.wrong_blocks(128) == std::set{32, 96});
  near.options.absolute_tolerance = 0.01;
  CHECK(near.wrong_blocks(128).empty());
  near.options = {.blocks = {32}, .repeats = 1, .tolerance = 0.002};
  CHECK(near.wrong_blocks(128).empty());
  near.kernel.check = [](std::span<const Array> outputs, std::span<const Array> expected) {
    return floats_of(outputs[0])[127] < floats_of(expected[0])[127];
  };
  CHECK(near.wrong_blocks(128) == std::set{32});

  // An accumulator that does not start at 0 is nonsense.
  OwnSum uncleared(device);
  uncleared.kernel.arguments.back() = "total";
  CHECK(uncleared.wrong_blocks(100) == std::set{32, 96});
}

TARGET_TEST("a user's kernel runs only with the blocks that are listed and that its code allows") {
  const Device device = device_to_sweep(target);
  const auto shapes_of = [](const KernelSweep &kernel) {
    std::set<std::pair<int, i64>> shapes;
    for (const Timing &timing : kernel.timings)
      shapes.emplace(timing.block, timing.grid);
    return shapes;
  };
  using Shapes = std::set<std::pair<int, i64>>;
  const Sweep listed = own_saxpy(device, right_saxpy).swept(300);
  CHECK(shapes_of(listed.kernels.at(0)) == Shapes{{32, 10}, {96, 4}});
  CHECK(score(listed, max_occupancy_policy).unmeasured() == 1);
  CHECK(score(listed, fixed_policy(32, 1, 9)).cases.at(0).note.find("from 10 to 10") != std::string::npos);

  OwnCase bounded = own_saxpy(device, right_saxpy, "__launch_bounds__(64)");
  bounded.options.blocks.clear();
  const Sweep within = bounded.swept(300);
  CHECK(shapes_of(within.kernels.at(0)) == Shapes{{32, 10}, {64, 5}});
  CHECK(score(within, max_occupancy_policy).measured() == 1);
  bounded.options.blocks = {128};
  CHECK_ERROR(bounded.swept(300), InvalidLaunch, "none of the blocks");

  OwnCase fixed = own_saxpy(device, "if (i < n && blockDim.x == BLOCK) ys[i] += a * xs[i];");
  fixed.kernel.block_macro = "BLOCK";
  fixed.kernel.elements = "n + BLOCK";
  const Sweep variants = fixed.swept(300);
  REQUIRE(variants.kernels.size() == 2);
  CHECK(shapes_of(variants.kernels[0]) == Shapes{{32, 11}});
  CHECK(shapes_of(variants.kernels[1]) == Shapes{{96, 5}});
  REQUIRE(variants.fastest_variants().size() == 1);
  for (const KernelSweep &variant : variants.kernels)
    CHECK(variants.fastest_variants()[0]->best()->microseconds <= variant.best()->microseconds);
}

TEST_CASE("a user's kernel that is described wrongly is refused before it runs") {
  const Device device = small_emulator();
  const auto refused = [&](const std::function<void(OwnCase &)> &change, std::string_view saying) {
    OwnCase own = own_saxpy(device, right_saxpy);
    change(own);
    const std::string message = message_of([&] { own.swept(100); });
    CAPTURE(message, saying);
    CHECK(message.find(saying) != std::string::npos);
  };
  refused([](OwnCase &own) { own.kernel.arguments.pop_back(); }, "4 parameters, but the arguments make 3");
  refused([](OwnCase &own) { own.kernel.arguments[0] = "xs"; },
          "parameter 1 has 4 bytes, but its argument xs is a pointer");
  refused([](OwnCase &own) { own.kernel.arguments[1] = "a"; }, "argument a is of type f32");
  refused([](OwnCase &own) { own.kernel.arguments[1] = "x"; },
          "inputs (a, xs, ys), sizes (n) or outputs (zs)");
  refused([](OwnCase &own) { own.kernel.arguments[2] = "ys"; }, "output zs must be one of the arguments");
  refused([](OwnCase &own) { own.kernel.arguments[2] = "zs=a"; }, "its own type and shape");
  refused([](OwnCase &own) { own.kernel.parameters["A B"] = {"1"}; }, "not a macro's name");
  refused([](OwnCase &own) { own.kernel.parameters["n"] = {"1"}; }, "name n is taken");
  refused([](OwnCase &own) { own.kernel.parameters["A"] = {"1\n"}; }, "printable");
  refused([](OwnCase &own) { own.kernel.parameters["A"] = {}; }, "no values");
  refused([](OwnCase &own) { own.kernel.parameters["A"] = std::vector<std::string>(4097, "1"); }, "4096");
  refused([](OwnCase &own) { own.kernel.parameters["ys"] = {"+"}; }, "sweep with ys=+: compile");
  refused([](OwnCase &own) { own.kernel.block_macro = own.kernel.items_macro = "A"; }, "given twice");
  refused([](OwnCase &own) { own.kernel.smem = "4 * blocks"; }, "'4 * blocks' for smem");
  refused([](OwnCase &own) { own.kernel.smem = "64 - block"; }, "is -960 bytes");
  refused([](OwnCase &own) { own.kernel.smem = "1000000"; }, "shared memory");
  refused([](OwnCase &own) { own.kernel.elements = "1 / (n - 100)"; }, "division by zero");
  refused([](OwnCase &own) { own.kernel.where = "n < 0"; }, "no combination");
  refused([](OwnCase &own) { own.kernel.max_items = 3; }, "power of two");
  refused([](OwnCase &own) { own.options.items = {2}; }, "no macro takes them");
  refused([](OwnCase &own) { own.options.grids = {4}; }, "stride");
  refused([](OwnCase &own) { own.options.tolerance = -1; }, "tolerance");
  CHECK_ERROR(own_saxpy(device, right_saxpy).swept(i64{1} << 31), InvalidArgument,
              "do not hold n = 2147483648");
}

TEST_CASE("a user's launch that fails is named") {
  OwnSum own(small_emulator());
  own.kernel.smem = "128";
  own.options.blocks = {64};
  CHECK_ERROR(own.swept(100), Driver, "ADDERS=1", "block 64", "128 B shared");
}

} // namespace gridfold::test
