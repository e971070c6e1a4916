#include "tests/support/arrays.h"

#include "ir/printer.h"
#include "runtime/storage.h"
#include "tests/support/catch.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <random>

namespace gridfold::test {
namespace {

ir::Bits from_double(Primitive type, double value) {
  return ir::convert(Primitive::F64, type, std::bit_cast<ir::Bits>(value));
}

bool close(Primitive type, ir::Bits a, ir::Bits b, int ulps) {
  if (a == b || !ir::is_float(type))
    return a == b;
  const double x = ir::as_double(type, a);
  const double y = ir::as_double(type, b);
  if (std::isnan(x) || std::isnan(y))
    return std::isnan(x) && std::isnan(y);
  return std::max(a, b) - std::min(a, b) <= static_cast<ir::Bits>(ulps);
}

} // namespace

std::string first_difference(const Array &actual, const Array &expected, int ulps) {
  if (actual.type() != expected.type() || actual.shape() != expected.shape())
    return fmt::format("got {}{}, not {}{}", actual.type().str(), ir::spell_shape(actual.shape()),
                       expected.type().str(), ir::spell_shape(expected.shape()));
  const ir::HostArray got = runtime::storage_of(actual.to_host()).host_view();
  const ir::HostArray wanted = runtime::storage_of(expected.to_host()).host_view();
  for (std::size_t leaf = 0; leaf < got.leaves.size(); ++leaf) {
    const Primitive type = got.type.leaves()[leaf];
    for (std::int64_t i = 0; i < actual.size(); ++i)
      if (!close(type, got.get(leaf, i), wanted.get(leaf, i), ulps))
        return fmt::format("leaf {} of element {} of {} is {}, not {}", leaf, i, actual.size(),
                           ir::spell_literal(type, got.get(leaf, i)),
                           ir::spell_literal(type, wanted.get(leaf, i)));
  }
  return "";
}

Array make_array(const Type &type, const Shape &shape,
                 const std::function<ir::Bits(Primitive, std::int64_t)> &bits) {
  Array array = Array::zeros(type, shape);
  const ir::HostArray view = runtime::storage_of(array).host_view();
  for (std::size_t leaf = 0; leaf < view.leaves.size(); ++leaf)
    for (std::int64_t i = 0; i < array.size(); ++i)
      view.set(leaf, i, bits(type.leaves()[leaf], i));
  return array;
}

Array random_array(const Type &type, const Shape &shape, unsigned seed) {
  std::mt19937_64 random(seed);
  return make_array(type, shape, [&](Primitive leaf, std::int64_t) {
    return ir::is_float(leaf) ? from_double(leaf, static_cast<double>(random() % 17) - 8)
                              : ir::wrap(leaf, random());
  });
}

Array random_fractions(Primitive type, std::int64_t n) {
  std::mt19937_64 random(n);
  return make_array(type, {n}, [&](Primitive leaf, std::int64_t) {
    return from_double(leaf, std::uniform_real_distribution(-1.0, 1.0)(random));
  });
}

void check_same(const std::vector<Array> &actual, const std::vector<Array> &expected, int ulps) {
  REQUIRE(actual.size() == expected.size());
  for (std::size_t output = 0; output < actual.size(); ++output) {
    const std::string difference = first_difference(actual[output], expected[output], ulps);
    CAPTURE(output, difference);
    CHECK(difference.empty());
  }
}

std::vector<Array> interpreted(const Program &program, const std::vector<Array> &inputs) {
  return Executable(program, {.backend = Backend::Interpreter}).run(inputs).outputs();
}

std::vector<float> floats_of(const Array &array) {
  const Array host = array.to_host();
  const auto *values = static_cast<const float *>(host.data());
  return {values, values + host.size()};
}

void check_against_interpreter(const Executable &executable, const std::vector<Array> &inputs, int ulps) {
  Execution execution = executable.run(inputs);
  REQUIRE(execution.backend() != Backend::Interpreter);
  check_same(execution.outputs(), interpreted(executable.program(), inputs), ulps);
}

} // namespace gridfold::test
