#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

#include <cstring>

namespace gridfold::test {
namespace {

Program float_sums() {
  return program_of([](Vector<float> xs) {
    return std::tuple(fold(xs, 0.25, plus), scanl(xs, 0.25, plus), scanr1(xs, plus));
  });
}

/// Device memory that starts one element past a 16-byte boundary, with `contents` in it if there are any.
Array misaligned(const Target &target, const Shape &shape, const Array *contents = nullptr) {
  const i64 count = shape.empty() ? 1 : shape[0];
  const Array host = Array::zeros(Primitive::F32, {count + 1});
  if (contents)
    std::memcpy(static_cast<float *>(host.data()) + 1, contents->data(), count * sizeof(float));
  const auto whole = std::make_shared<Array>(host.to_device(target.device.default_stream()));
  return Array::borrow_device(Primitive::F32, shape, {static_cast<float *>(whole->data()) + 1}, target.device,
                              whole);
}

} // namespace

TARGET_TEST("float folds and scans give the same bits on every run") {
  const i64 n = target.is_emulator ? 20'011 : 1'000'003;
  const Array xs = random_fractions(Primitive::F32, n).to_device(target.device.default_stream());
  for (const Policy &policy : {force({64, 4}), force({64, 4, 40}), Policy(throughput_policy)}) {
    const Executable executable(float_sums(), target.options(policy));
    const std::vector<Array> first = executable.run({xs}).outputs();
    for (int run = 0; run < (target.is_emulator ? 6 : 20); ++run)
      check_same(executable.run({xs}).outputs(), first);
  }
}

TARGET_TEST("alignment changes no bit") {
  const Executable executable(float_sums(), target.options(force({96, 8, 2})));
  for (const i64 n : {4096, 5003}) {
    const Array xs = random_fractions(Primitive::F32, n);
    const std::vector<Array> outputs{misaligned(target, {}), misaligned(target, {n + 1}),
                                     misaligned(target, {n})};
    check_same(executable.run({misaligned(target, {n}, &xs)}, outputs).outputs(),
               executable.run({xs}).outputs());
  }
}

} // namespace gridfold::test
