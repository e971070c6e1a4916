// Each limit of docs/limits.md that no other test meets: what lies within it works, and what lies beyond is
// refused.
#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <fmt/core.h>

namespace gridfold::test {
namespace {

std::string repeated(std::string_view part, int times) {
  std::string text;
  for (int i = 0; i < times; ++i)
    text += fmt::format(fmt::runtime(part), i, i + 1);
  return text;
}

} // namespace

TEST_CASE("a program's rank, text and nodes have limits") {
  CHECK(parse("input x: u8[" + repeated("n{0}, ", 7) + "n]\noutput x").inputs()[0].rank == 8);
  CHECK_ERROR(parse("input x: u8[" + repeated("n{0}, ", 8) + "n]\noutput x"), InvalidProgram, "rank", "8");
  CHECK_ERROR(parse(std::string((64 << 20) + 1, ' '), "huge.gf"), InvalidProgram, "huge.gf",
              "at most 67108864");
  CHECK_ERROR(parse("y = " + std::string(1 << 23, '+'), "long.gf"), InvalidProgram, "long.gf:1:8388611",
              "at most 8388608 tokens");
  CHECK_ERROR(parse("y = 1" + repeated("+1", (1 << 20) + 1)), InvalidProgram, "at most 1048576 operators");
  CHECK(parse("y = 1" + std::string(1 << 24, '\n') + "output y").outputs().size() == 1);
  Builder builder;
  const auto grow = [&] {
    for (Value value = builder.input("k", Primitive::I32);;)
      value = builder.apply(Op::Neg, {value});
  };
  CHECK_ERROR(grow(), InvalidProgram, "at most 1048576 nodes");
}

TEST_CASE("loops and conditionals have limits on their depth") {
  const auto loops = [](int depth) {
    return parse("y = " + repeated("loop(0, a{0} => a{0} < 1, a{0} => a{0} + ", depth) + "1" +
                 std::string(depth, ')') + "\noutput y");
  };
  CHECK(Buffer<i64, 0>(interpreted(loops(16), {})[0]).to_vector()[0] == 1);
  CHECK_ERROR(loops(17), InvalidProgram, "at most 16 deep");
  const auto fused_conds = [](int depth) {
    const Program conds = parse("input a0: i32[n]\ninput k: i64\n" +
                                repeated("a{1} = cond(k > {0}, reverse(a{0}), a0)\n", depth) +
                                fmt::format("output a{}", depth));
    return Executable(conds, on_interpreter).emit(Stage::Fused, {});
  };
  CHECK(fused_conds(500).find("# stage 500 of") != std::string::npos);
  CHECK_ERROR(fused_conds(501), Unsupported, "at most 500");
}

TEST_CASE("loops that wait for one another have a limit") {
  const auto chain = [](int length) {
    return parse("w0 = 1\n" + repeated("w{1} = while([0], s => s < 1, s => [s + w{0}])\n", length) +
                 fmt::format("output w{}", length));
  };
  CHECK(Buffer<i64, 0>(interpreted(chain(500), {})[0]).to_vector()[0] == 1);
  CHECK(Executable(chain(500), on_interpreter).emit(Stage::Fused, {}).find("# stage 500 of") !=
        std::string::npos);
  CHECK_ERROR(interpreted(chain(501), {}), Unsupported, "while", "at most 500");
  CHECK_ERROR(Executable(chain(501), on_interpreter).emit(Stage::Fused, {}), Unsupported, "while",
              "at most 500");
}

TEST_CASE("stages have a limit, which outputs keep nested conds within") {
  const auto fused = [](const std::string &outputs) {
    const Program conds = parse("input a0: i32[n]\ninput k: i64\n" +
                                repeated("a{1} = cond(k > {0}, cond(k % 2 == {0}, reverse(a{0}), a0), cond(k "
                                         "% 3 == {0}, scanl1(a{0}, add), a0))\n",
                                         30) +
                                "output " + outputs);
    return Executable(conds, on_interpreter).emit(Stage::Fused, {});
  };
  CHECK_ERROR(fused("a30"), Unsupported, "at most 16384 stages");
  CHECK(fused(repeated("a{1}, ", 29) + "a30").find("# stage 100 of") != std::string::npos);
}

TEST_CASE("what follows a closing bracket counts as nesting") {
  for (const std::string_view suffix : {"[]", ".0"})
    CHECK_ERROR(parse("input x: i32\ny = " + std::string(250, '(') + "x" +
                      repeated(repeated(suffix, 240) + ")", 250)),
                InvalidProgram, "500 deep");
}

TEST_CASE("a file without end is refused") {
  CHECK_ERROR(parse_file("/dev/zero"), InvalidArgument, "/dev/zero", "at most 67108864");
  CHECK_ERROR(DeviceProfile::load("/dev/zero"), InvalidArgument, "/dev/zero", "at most 268435456");
}

TEST_CASE("a long chain of maps makes several kernels, and one huge function is refused") {
  const Executable chain(
      parse("input a0: i32[n]\n" + repeated("a{1} = map(a{0}, x => (x ^ {1}) * 3)\n", 1000) + "output a1000"),
      on_interpreter);
  CHECK(chain.emit(Stage::Fused, {}).find("\n# 9 kernels") != std::string::npos);
  const Executable huge(
      parse("input a: i32[n]\nb = map(a, x => x" + repeated(" * x + {1}", 30'000) + ")\noutput b"),
      on_interpreter);
  CHECK_ERROR(huge.plan(DeviceProfile::named("h100"), {9}), Unsupported, "at most 65536", "several maps");
}

TEST_CASE("fusion counts all the code that it gathers into one kernel") {
  const auto kernels = [](const std::string &text) {
    const std::string code = Executable(parse(text), on_interpreter).emit(Stage::Fused, {});
    return std::stoi(code.substr(code.rfind("\n# ", code.find(" kernel")) + 3));
  };
  std::string fan = "input a: i32[n]\n";
  for (int i = 0; i < 20; ++i)
    fan += fmt::format("b{0} = map(a, x => (x ^ {0}){1})\n", i, repeated(" * x + {1}", 100));
  CHECK(kernels(fan + "c = map(" + repeated("b{0}, ", 20) + "(" + repeated("x{0}, ", 20) + ") => " +
                repeated("x{0} + ", 20) + "1)\noutput c") > 4);
  const auto stencil = [&](int radius) {
    const int window = (2 * radius) + 1;
    return kernels(fmt::format(
        "input a: i32[n]\nb = stencil_clamp(map(a, x => (x * x + 1) * x), [{}], ({}) => {}1)\noutput b",
        radius, repeated("x{0}, ", window), repeated("x{0} + ", window)));
  };
  CHECK(stencil(1) == 1);
  CHECK(stencil(200) == 2);
}

TARGET_TEST("a chain that fusion splits gives the same results") {
  const Program program =
      parse("input a0: f32[n]\n" + repeated("a{1} = map(a{0}, x => (x + {1}) * 0.5)\n", 300) +
            "kept = filter(a300, x => x > 0)\npeak = maximum(a150)\noutput kept, peak");
  const Executable executable(program, target.options(force({64, 1})));
  CHECK(executable.plan({100}).kernels.size() > 1);
  check_against_interpreter(executable, {random_array(Primitive::F32, {100})});
}

TEST_CASE("no name of a user's reaches a kernel") {
  const std::string text =
      "input asm: f32[__device__]\ninput main: f32\nthreadIdx = map(asm, volatile_ => volatile_ * main)\n"
      "exit = fold(threadIdx, 0, add)\noutput threadIdx, exit";
  const std::string plain =
      "input a: f32[n]\ninput k: f32\nb = map(a, x => x * k)\nc = fold(b, 0, add)\noutput b, c";
  const auto code = [](const Program &program) {
    return Executable(program, on_interpreter).emit(Stage::Cuda, DeviceProfile::named("h100"), {9});
  };
  CHECK(code(parse(text, "\n#error file name")) == code(parse(plain)));
  for (const char *name : {"x; asm(\"trap;\")", "x*/", "x\n#error", "x\\"})
    CHECK_ERROR(Builder().input(name, Primitive::F32), InvalidProgram, "ASCII letters");
}

} // namespace gridfold::test
