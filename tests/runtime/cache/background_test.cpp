#include "runtime/cache/background.h"

#include "runtime/cache/disk_cache.h"
#include "runtime/cache/kernel_cache.h"
#include "runtime/cuda/planning.h"
#include "tests/files/files.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <sys/wait.h>
#include <unistd.h>

#include <future>

namespace gridfold::test {
namespace {

/// It takes NVRTC about half a second.
codegen::CompileRequest slow_request() {
  runtime::Lowering lowering(parse("input x: f32[n]\ny = scanl1(map(x, sin), add)\noutput y"),
                             on_interpreter);
  const analysis::Schedule &schedule = *lowering.schedule();
  const analysis::Kernel &kernel = schedule.kernels[0];
  const analysis::Instance instance =
      analysis::layouts_of(kernel, analysis::uniform_shapes(1 << 20, schedule.kernels), h100).front();
  return runtime::request_for(schedule, kernel, instance.traits, 4, h100);
}

/// Returns once it has started.
void compile_in_background(const std::filesystem::path &result) {
  const auto started = std::make_shared<std::promise<void>>();
  runtime::run_in_background([started, result, request = slow_request()] {
    started->set_value();
    write_file(result, codegen::compile(request).image);
  });
  started->get_future().wait();
}

/// How a child process ends, as `waitpid` has it. `body` must end it.
int status_of_child(const std::function<void()> &body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    // A hang becomes a failure.
    alarm(120);
    body();
  }
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  return status;
}

} // namespace

TEST_CASE("a kernel needs no background if this process or an earlier one has compiled it") {
  const TemporaryFolder unique;
  const auto request = [&](const std::string &name) {
    return codegen::CompileRequest{
        name, "extern \"C\" __global__ void " + name + "() {} // " + unique.path().native() + "\n", 90};
  };
  CHECK(!runtime::is_cached(request("here")));
  runtime::cached_binary(request("here"));
  CHECK(runtime::is_cached(request("here")));
  const codegen::CompileRequest earlier = request("earlier");
  CHECK(!runtime::is_cached(earlier));
  REQUIRE(runtime::DiskCache::from_environment().store(runtime::DiskCache::key_of(earlier),
                                                       codegen::compile(earlier)));
  CHECK(runtime::is_cached(earlier));
}

TEST_CASE("exit waits for a compile that is under way, on whichever thread it is called") {
  const TemporaryFolder folder;
  CHECK(status_of_child([&] {
          compile_in_background(folder / "main");
          std::exit(0);
        }) == 0);
  CHECK(!read_file(folder / "main").empty());
  CHECK(status_of_child([&] {
          // As a stand-in's would have.
          codegen::compile(slow_request());
          compile_in_background(folder / "other");
          std::async(std::launch::async, [] { std::exit(0); }).wait();
        }) == 0);
  CHECK(!read_file(folder / "other").empty());
}

TEST_CASE("fork waits for a compile that is under way, and both processes can compile after it") {
  const TemporaryFolder folder;
  compile_in_background(folder / "before");
  std::vector<std::future<void>> queued;
  for (unsigned i = 0; i < 2 * runtime::background_threads(); ++i) {
    const auto job = std::make_shared<std::packaged_task<void()>>([] {});
    queued.push_back(job->get_future());
    runtime::run_in_background([job] { (*job)(); });
  }
  CHECK(status_of_child([&] {
          const bool has_ended = std::filesystem::exists(folder / "before");
          compile_in_background(folder / "child");
          std::exit(has_ended ? 0 : 1);
        }) == 0);
  CHECK(read_file(folder / "child") == read_file(folder / "before"));
  for (std::future<void> &job : queued)
    job.get();
}

} // namespace gridfold::test
