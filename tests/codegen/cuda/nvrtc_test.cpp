#include "analysis/fusion/fusion.h"
#include "analysis/skeletons/catalogue.h"
#include "codegen/cuda/emitter.h"
#include "codegen/cuda/headers.h"
#include "codegen/cuda/nvrtc.h"
#include "support/access.h"
#include "tests/support/catch.h"
#include "tests/support/programs.h"

#include <gridfold/ir/parse.h>

namespace gridfold::test {
namespace {

codegen::Binary build(const Program &program, int architecture) {
  analysis::KernelNames names;
  const analysis::Schedule schedule = analysis::fuse(*detail::Access::impl(program), names);
  const analysis::Kernel &kernel = schedule.kernels.at(0);
  const KernelTraits traits = analysis::layouts_of(kernel, analysis::uniform_shapes(1, schedule.kernels),
                                                   DeviceProfile::named("h100"))
                                  .front()
                                  .traits;
  return codegen::compile(
      {kernel.name, codegen::emit_source(kernel, traits, 8), architecture, schedule.program.fast_math});
}

/// An architecture that NVRTC does not know gets PTX, which a test can read.
bool ptx_has(const Program &program, std::string_view text) {
  return build(program, 91).image.find(text) != std::string::npos;
}

Program saxpy(bool fast) {
  return program_of([&](Vector<float> xs, Vector<float> ys) {
    if (fast)
      allow_fast_math();
    return map(xs, ys, [](auto x, auto y) { return 2.5 * x + y; });
  });
}

/// It is made before NVRTC is loaded, and so is destroyed after NVRTC has shut down.
struct CompilesAtExit {
  bool is_armed = false;

  ~CompilesAtExit() {
    const auto compile = [] { codegen::compile({"k", "extern \"C\" __global__ void k() {}", 90, false}); };
    if (is_armed && message_of(compile).find("the process is exiting") == std::string::npos)
      std::_Exit(1);
  }
} compiles_at_exit;

} // namespace

// The verdict is the process's exit status.
TEST_CASE("compiling after NVRTC has shut down is an error, and no crash") {
  CHECK(build(saxpy(false), 90).is_cubin);
  compiles_at_exit.is_armed = true;
}

TEST_CASE("resources come from the entry point's part of the log") {
  const std::string log =
      "ptxas info    : Function properties for helper\n    99 bytes stack frame, 0 bytes spill stores\n"
      "ptxas info    : Function properties for k\n    24 bytes stack frame, 8 bytes spill stores\n"
      "ptxas info    : Used 40 registers, used 3 barriers, 1000 bytes smem\n";
  CHECK(codegen::parse_resources(log, "k") == Resources{40, 1000, 24, 3});
  CHECK_ERROR(codegen::parse_resources(log, "other"), Compile, "other", "registers");
}

TEST_CASE("kernels use 16-byte accesses and shuffles, and fuse no multiply-add") {
  CHECK(ptx_has(saxpy(false), "ld.global.nc.v4"));
  CHECK(ptx_has(saxpy(false), "st.global.v4"));
  CHECK(!ptx_has(saxpy(false), "fma."));
  CHECK(!ptx_has(saxpy(true), "fma."));
  // The assembler may still contract a product that names no rounding.
  CHECK(ptx_has(saxpy(true), "mul.rn.f32"));
  CHECK(ptx_has(program_of([](Vector<float> xs) { return fold1(xs, plus); }), "shfl.sync.down"));
}

TEST_CASE("a square root has no branch, and is approximate only if asked") {
  const auto roots = [](bool fast) {
    return program_of([&](Vector<float> xs) {
      if (fast)
        allow_fast_math();
      return map(xs, [](auto x) { return sqrt(x); });
    });
  };
  CHECK(!ptx_has(roots(false), "sqrt.rn"));
  CHECK(ptx_has(roots(false), "fma.rn"));
  CHECK(!ptx_has(roots(true), "fma.rn"));
}

TEST_CASE("no asm operand is both read and written, which NVRTC miscompiles") {
  int with_asm = 0;
  for (const auto &[name, contents] : codegen::embedded_headers()) {
    const std::string_view text = contents;
    CAPTURE(name);
    CHECK(text.find("\"+") == std::string_view::npos);
    with_asm += text.find("asm(") == std::string_view::npos ? 0 : 1;
  }
  CHECK(with_asm > 0);
}

TEST_CASE("every skeleton compiles for every generation, with no static shared memory") {
  const Executable executable(parse_file(GRIDFOLD_SOURCE_DIR "/tests/codegen/cuda/every_skeleton.gf"),
                              {.backend = Backend::Interpreter, .policy = fixed_policy(64, 2)});
  const auto check_device = [&](const DeviceProfile &device, const std::vector<i64> &sizes) {
    for (const Plan plan = executable.plan(device, sizes); const KernelPlan &kernel : plan.kernels) {
      CAPTURE(device.architecture, kernel.name);
      CHECK(kernel.resources.registers > 0);
      CHECK(kernel.resources.static_smem == 0);
    }
  };
  for (const char *device : {"t4", "a100", "a10", "l4", "h100", "b200", "rtx5090"})
    check_device(DeviceProfile::named(device), {9000, 8, 99, 99});
  // These sizes choose the other layouts.
  for (const char *device : {"t4", "rtx5090"})
    check_device(DeviceProfile::named(device), {200, 9000, i64{1} << 33, 99});
}

TEST_CASE("a failed compilation says why") {
  CHECK_ERROR(build(saxpy(false), 35), Compile, "sm_35");
  CHECK_ERROR(codegen::compile({"broken", "not_a_type x;", 90, false}), Compile, "broken", "not_a_type");
}

} // namespace gridfold::test
