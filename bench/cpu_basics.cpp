// The CPU back end's first call and its warm call; and a map, a sum and a running sum beside a copy.
#include <gridfold/gridfold.h>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <thread>

namespace gf = gridfold;

namespace {

template <class Work> double seconds_of(const Work &work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

gf::Executable compile_for(std::string_view value, int threads) {
  return gf::Executable(gf::parse(fmt::format("input x: f32[n]\ny = {}\noutput y", value)),
                        {.backend = gf::Backend::Cpu, .cpu = {.threads = threads}});
}

gf::Array filled(std::int64_t count, float value) {
  return gf::Executable(gf::parse(fmt::format("y = fill([{}], f32({}))\noutput y", count, value)),
                     {.backend = gf::Backend::Cpu})
          .run({})
          .outputs()[0];
}

void copy_on_threads(const gf::Array &from, const gf::Array &to, int threads) {
  std::vector<std::jthread> team(threads);
  for (int part = 0; part < threads; ++part) {
    const std::int64_t first = from.size() * part / threads;
    const std::int64_t count = (from.size() * (part + 1) / threads) - first;
    team[part] = std::jthread(std::memcpy, static_cast<float *>(to.data()) + first,
                              static_cast<float *>(from.data()) + first, count * sizeof(float));
  }
}

struct Case {
  const char *name;
  const char *value;
  /// How many times it moves the input's bytes.
  int passes;
  /// Its last element, for an input of n ones.
  float (*last)(float n);
};

constexpr std::array<Case, 3> cases{{{"map", "map(x, v => 2 * v + 1)", 2, [](float) { return 3.0F; }},
                                     {"sum", "sum(x)", 1, [](float n) { return n; }},
                                     {"running sum", "scanl1(x, add)", 2, [](float n) { return n; }}}};

void check_last(const Case &each, const gf::Array &x, const gf::Array &y) {
  if (static_cast<const float *>(y.data())[y.size() - 1] != each.last(static_cast<float>(x.size())))
    throw std::runtime_error(fmt::format("the {} is wrong", each.name));
}

/// The first of these loads LLVM too.
void time_calls(int threads) {
  constexpr int calls = 20'000;
  std::vector<float> ones(100, 1);
  const std::vector inputs{gf::Array::borrow_host(gf::Primitive::F32, {std::ssize(ones)}, {ones.data()})};
  fmt::print("{:14}{:>16}{:>16}\n", "100 elements", "first call ms", "warm call us");
  for (const Case &each : {cases[2], cases[1], cases[0]}) {
    std::optional<gf::Executable> executable;
    const double first = seconds_of([&] {
      check_last(each, inputs[0], executable.emplace(compile_for(each.value, threads)).run(inputs).outputs()[0]);
    });
    double warm = first * calls;
    for (int batch = 0; batch < 5; ++batch)
      warm = std::min(warm, seconds_of([&] {
                        for (int call = 0; call < calls; ++call)
                          executable->run(inputs).outputs();
                      }));
    fmt::print("{:14}{:16.1f}{:16.2f}\n", each.name, first * 1e3, warm / calls * 1e6);
  }
}

/// Each takes turns with the copy, and both write to memory that has been touched.
void time_streams(int threads, std::int64_t count) {
  const gf::Array x = filled(count, 1);
  const gf::Array y = filled(count, 0);
  fmt::print("\n{:14}{:>16}{:>16}{:>26}\n", count, "ms", "a copy's ms", "share of its bytes/s");
  for (const Case &each : cases) {
    const gf::Executable executable = compile_for(each.value, threads);
    const gf::Array output = each.passes == 2 ? y : gf::Array::zeros(gf::Primitive::F32, {});
    double ours = HUGE_VAL;
    double copy = HUGE_VAL;
    for (int turn = 0; turn < 7; ++turn) {
      copy = std::min(copy, seconds_of([&] { copy_on_threads(x, y, threads); }));
      ours = std::min(ours, seconds_of([&] { executable.run({x}, {output}).wait(); }));
      check_last(each, x, output);
    }
    fmt::print("{:14}{:16.1f}{:16.1f}{:25.0f}%\n", each.name, ours * 1e3, copy * 1e3,
               50 * each.passes * copy / ours);
  }
}

} // namespace

int main(int argc, char **argv) try {
  auto threads = static_cast<int>(std::thread::hardware_concurrency());
  int log2_size = 27;
  CLI::App app("Times the CPU back end's calls, and its basic kernels beside a copy; each is the best of several");
  app.add_option("--threads", threads, "For gridfold and for the copy")->check(CLI::Range(1, 256));
  app.add_option("--log2-size", log2_size, "Of the long vectors")->check(CLI::Range(0, 32));
  CLI11_PARSE(app, argc, argv);
  // A first call must compile.
  setenv("GRIDFOLD_CACHE_MAX_MB", "0", 1); // NOLINT(concurrency-mt-unsafe)
  time_calls(threads);
  time_streams(threads, std::int64_t{1} << log2_size);
} catch (const std::exception &error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
