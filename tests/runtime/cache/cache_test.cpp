#include "runtime/cache/kernel_cache.h"
#include "support/memo.h"
#include "tests/emulator/emulator.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

namespace gridfold::test {

TEST_CASE("a memo drops the entry that was used longest ago, and forgets failures") {
  Memo<int, int> memo(2);
  int made = 0;
  const auto get = [&](int key) { return *memo.get(key, [&] { return std::make_shared<int>(++made); }); };
  CHECK(std::vector{get(1), get(2), get(1), get(3), get(1), get(2)} == std::vector{1, 2, 1, 3, 1, 4});
  CHECK_THROWS(memo.get(7, []() -> std::shared_ptr<int> { throw std::runtime_error("failed"); }));
  CHECK(get(7) == 5);
}

TEST_CASE("a binary is kept under all that shapes it") {
  const codegen::CompileRequest request{"k", "extern \"C\" __global__ void k() {}", 90, false};
  const auto binary = runtime::cached_binary(request);
  CHECK(runtime::cached_binary(request) == binary);
  CHECK(runtime::cached_binary({"k", request.source, 80, false}) != binary);
  CHECK(runtime::cached_binary({"k", request.source, 90, true}) != binary);
}

TEST_CASE("equal programs share a loaded kernel, and one constant or type tells them apart") {
  static int loads = 0;
  static runtime::Driver counting = emulator::driver();
  counting.cuModuleLoadData = [](CUmodule *module, const void *image) {
    ++loads;
    return emulator::driver().cuModuleLoadData(module, image);
  };
  const Target target{emulator::open({}, counting), true};
  const auto add = [&]<class T>(T k) {
    return compile([&](Vector<T> xs) { return map(xs, [&](auto x) { return x + k; }); },
                   target.options())(std::vector<T>{1})
        .get()[0];
  };
  CHECK(std::vector{add(1), add(2), add(1)} == std::vector{2, 3, 2});
  CHECK(loads == 2);
  CHECK(add(1U) == 2);
  CHECK(loads == 3);
}

} // namespace gridfold::test
