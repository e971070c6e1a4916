#include "tests/capi/owned.h"

#include <gridfold/c_api.h>
#include <gridfold/ir/parse.h>

#include <array>
#include <cstring>
#include <future>
#include <memory>

namespace gridfold::test {
namespace {

using OwnedBuilder = Owned<gf_builder, gf_builder_destroy>;
using OwnedProgram = Owned<gf_program, gf_program_destroy>;
using OwnedArray = Owned<gf_array, gf_array_destroy>;

bool last_error_has(const char *part) { return std::strstr(gf_last_error(), part) != nullptr; }

gf_status apply_named(gf_builder *builder, const gf_value *parameters, size_t count, void *name,
                      gf_value *result) {
  return gf_build_apply(builder, static_cast<const char *>(name), parameters, count, result);
}

struct WithInput {
  WithInput() {
    OK(gf_builder_create(&b.handle));
    OK(gf_build_size(b, "n", &n));
    OK(gf_build_input(b, "xs", "i32", &n, 1, &xs));
  }

  std::string text_with_output(gf_value value) const {
    OwnedProgram program;
    OwnedString text;
    OK(gf_build_output(b, "y", value));
    OK(gf_builder_finish(b, &program.handle));
    OK(gf_program_print(program, &text.handle));
    return text.handle;
  }

  OwnedBuilder b;
  gf_value n = GF_NO_VALUE;
  gf_value xs = GF_NO_VALUE;
  std::string add = "add";
};

} // namespace

TEST_CASE("the C API builds loops, conditionals and operations by name") {
  WithInput with;
  const gf_function is_small = [](gf_builder *b, const gf_value *x, size_t, void *n, gf_value *result) {
    const std::array operands{x[0], *static_cast<gf_value *>(n)};
    return gf_build_apply(b, "lt", operands.data(), 2, result);
  };
  const gf_function doubled = [](gf_builder *b, const gf_value *x, size_t, void *, gf_value *result) {
    const std::array operands{x[0], x[0]};
    return gf_build_apply(b, "add", operands.data(), 2, result);
  };
  gf_value best = GF_NO_VALUE;
  gf_value looped = GF_NO_VALUE;
  gf_value repeated = GF_NO_VALUE;
  gf_value small = GF_NO_VALUE;
  gf_value chosen = GF_NO_VALUE;
  OK(gf_build_call(with.b, "argmax", &with.xs, 1, nullptr, 0, nullptr, &best, 1));
  OK(gf_build_loop(with.b, best, is_small, doubled, &with.n, &looped));
  OK(gf_build_while(with.b, &looped, 1, is_small, doubled, &with.n, &repeated));
  OK(is_small(with.b, &best, 1, &with.n, &small));
  OK(gf_build_cond(with.b, small, repeated, best, &chosen));
  CHECK(gf_build_call(with.b, "filter", &with.xs, 1, nullptr, 0, nullptr, &best, 1) != GF_OK);
  CHECK(last_error_has("write filter(array, x => keep)"));
  CHECK(gf_build_call(with.b, "sum", &with.xs, 1, nullptr, 0, nullptr, &best, 2) != GF_OK);
  const std::string text = with.text_with_output(chosen);
  for (const char *part : {"fold1(", "loop(", "while(", "cond("})
    CHECK(text.find(part) != std::string::npos);
}

TEST_CASE("each scan of the C API is the one that it names") {
  constexpr std::array names{"scanl",     "scanr",  "prescanl", "prescanr",    "postscanl",
                             "postscanr", "scanl1", "scanr1",   "scanl_total", "scanr_total"};
  for (std::size_t i = 0; i < names.size(); ++i) {
    WithInput with;
    const auto scan = static_cast<gf_scan>(i);
    gf_value seed = GF_NO_VALUE;
    gf_value result = GF_NO_VALUE;
    gf_value total = GF_NO_VALUE;
    if (scan != GF_SCANL1 && scan != GF_SCANR1)
      OK(gf_build_integer(with.b, "i32", 7, &seed));
    OK(gf_build_scan(with.b, scan, with.xs, seed, apply_named, with.add.data(), &result, &total));
    CHECK(with.text_with_output(total == GF_NO_VALUE ? result : total)
              .find(std::string("y = ") + names[i] + "(xs") != std::string::npos);
  }
}

TEST_CASE_METHOD(WithInput, "the C API folds and scans along an axis of a literal") {
  std::array<gf_value, 2> items{n, n};
  gf_value array = GF_NO_VALUE;
  OK(gf_build_call(b, "literal", items.data(), items.size(), nullptr, 0, nullptr, &array, 1));
  OK(gf_build_call(b, "literal", &array, 1, nullptr, 0, nullptr, &array, 1));
  OK(gf_build_scan_axis(b, GF_SCANL, array, n, apply_named, add.data(), 0, &array, nullptr));
  CHECK(gf_build_fold_axis(b, array, n, apply_named, add.data(), 0, 2, &array) == GF_INVALID_PROGRAM);
  CHECK(last_error_has("fold: an array of rank 2 has no axis 2"));
  OK(gf_build_fold_axis(b, array, n, apply_named, add.data(), 0, 0, &array));
  const std::string text = "input xs: i32[n]\ny = fold(scanl([[n, n]], n, add, 0), n, add, 0)\noutput y";
  CHECK(text_with_output(array) == parse(text).str());
}

TEST_CASE_METHOD(WithInput, "the C API sorts by keys") {
  std::array<gf_value, 2> pair{xs, GF_NO_VALUE};
  OK(gf_build_call(b, "iota", &n, 1, nullptr, 0, nullptr, &pair[1], 1));
  std::array<gf_value, 2> sorted{};
  OK(gf_build_call(b, "sort_by", pair.data(), pair.size(), nullptr, 0, nullptr, sorted.data(),
                   sorted.size()));
  CHECK(text_with_output(sorted[1]) == parse("input xs: i32[n]\ny = argsort(xs)\noutput y").str());
}

TEST_CASE_METHOD(WithInput, "the C API builds every kind of node") {
  std::array<gf_value, 6> fields{};
  gf_value step = GF_NO_VALUE;
  std::string neg = "neg";
  OK(gf_build_fast_math(b));
  OK(gf_build_extent(b, xs, 0, &step));
  OK(gf_build_generate(b, &step, 1, apply_named, neg.data(), &step));
  OK(gf_build_map(b, &step, 1, apply_named, neg.data(), &step));
  OK(gf_build_fold(b, step, GF_NO_VALUE, apply_named, add.data(), 1, &step));
  OK(gf_build_index(b, xs, &step, 1, &step));
  OK(gf_build_cast(b, "u8", step, fields.data()));
  OK(gf_build_bitcast(b, "f32", step, &fields[1]));
  OK(gf_build_real(b, "f16", 0.5, &fields[2]));
  OK(gf_build_integer(b, "u64", -1, &fields[3]));
  OK(gf_build_integer(b, "bool", 1, &fields[4]));
  OK(gf_build_tuple(b, &fields[3], 2, &step));
  OK(gf_build_field(b, step, 1, &fields[5]));
  OK(gf_build_tuple(b, fields.data(), fields.size(), &step));
  CHECK(text_with_output(step) == R"(version 1
option fast_math
input xs: i32[n]
t0 = generate([n], (x0) => -x0)
t1 = map(t0, (x0) => -x0)
t2 = fold1(t1, commutative((x0, x1) => x0 + x1))
y = generate([], () => let v0 = xs[t2] in (u8(v0), bitcast_f32(v0), f16(0.5), u64(18446744073709551615), true, (u64(18446744073709551615), true).1))
output y
)");
}

TEST_CASE_METHOD(WithInput, "the C builder reports a value's type and shape") {
  const auto describe = [&](gf_value value) {
    gf_value_view view{};
    OK(gf_value_describe(b, value, &view));
    return view;
  };
  std::array<gf_value, 2> extents{n, GF_NO_VALUE};
  gf_value table = GF_NO_VALUE;
  OK(gf_build_integer(b, "i64", 3, &extents[1]));
  OK(gf_build_input(b, "table", "(bool, (bf16, u16))", extents.data(), 2, &table));
  const gf_value_view first = describe(table);

  const gf_value_view size = describe(n);
  CHECK((size.rank == 0 && size.field_count == 0 && size.leaf_count == 1 && size.leaves[0] == GF_I64));

  gf_value firsts = GF_NO_VALUE;
  const gf_function last_field = [](gf_builder *builder, const gf_value *x, size_t, void *,
                                    gf_value *result) {
    gf_value_view view{};
    OK(gf_value_describe(builder, x[0], &view));
    CHECK(view.rank == 0);
    return gf_build_field(builder, x[0], static_cast<int>(view.field_count) - 1, result);
  };
  OK(gf_build_map(b, &table, 1, last_field, nullptr, &firsts));
  CHECK(std::string(describe(firsts).type) == "(bf16, u16)");
  CHECK(describe(firsts).extents[0] == n);

  // A scan with a seed is one longer, and a filter's length is known only to the run.
  const gf_function keep_all = [](gf_builder *builder, const gf_value *, size_t, void *, gf_value *result) {
    return gf_build_integer(builder, "bool", 1, result);
  };
  gf_value three = GF_NO_VALUE;
  gf_value four = GF_NO_VALUE;
  gf_value kept = GF_NO_VALUE;
  OK(gf_build_call(b, "iota", &extents[1], 1, nullptr, 0, nullptr, &three, 1));
  OK(gf_build_scan(b, GF_SCANL, three, n, apply_named, add.data(), &four, nullptr));
  OK(gf_build_call(b, "filter", &three, 1, &keep_all, 1, nullptr, &kept, 1));
  CHECK(describe(four).shape[0] == 4);
  CHECK(describe(kept).shape[0] == -1);
  CHECK(std::string(describe(describe(kept).extents[0]).type) == "i64");

  CHECK(std::string(first.type) == "(bool, (bf16, u16))");
  CHECK(std::vector(first.leaves, first.leaves + first.leaf_count) == std::vector{GF_BOOL, GF_BF16, GF_U16});
  CHECK(std::vector(first.shape, first.shape + first.rank) == std::vector<int64_t>{-1, 3});
  CHECK((first.field_count == 2 && first.extents[0] == n && first.extents[1] == extents[1]));
  gf_value_view untouched{};
  CHECK(gf_value_describe(b, GF_NO_VALUE, &untouched) == GF_INVALID_ARGUMENT);
  CHECK(gf_value_describe(b, n, nullptr) == GF_INVALID_ARGUMENT);
}

TEST_CASE_METHOD(WithInput, "failures are statuses, with a message for the thread that failed") {
  gf_value out = 123;
  std::string bad = "sqrt";
  CHECK(gf_build_map(b, &xs, 1, apply_named, bad.data(), &out) == GF_INVALID_PROGRAM);
  CHECK(last_error_has("sqrt: works on floats"));
  CHECK(gf_build_map(b, &xs, 1, [](auto...) { return GF_UNSUPPORTED; }, nullptr, &out) == GF_UNSUPPORTED);
  CHECK(last_error_has("callback failed"));
  CHECK(gf_build_map(
            b, &xs, 1, [](auto...) -> gf_status { throw std::logic_error("thrown"); }, nullptr, &out) ==
        GF_INTERNAL);
  CHECK(gf_build_map(b, &xs, 1, nullptr, nullptr, &out) == GF_INVALID_ARGUMENT);
  CHECK(gf_build_cast(b, "f32", 99, &out) == GF_INVALID_ARGUMENT);
  CHECK(gf_build_cast(b, "float", n, &out) == GF_INVALID_PROGRAM);
  CHECK(gf_build_size(nullptr, "m", &out) == GF_INVALID_ARGUMENT);
  CHECK(last_error_has("'builder' is NULL"));
  CHECK(out == 123);
  CHECK(std::async(std::launch::async, [] { return std::string(gf_last_error()); }).get().empty());
}

TEST_CASE("the C API parses, plans, binds and runs") {
  const std::string text =
      "input xs: (i32, u8)[n]\nys = scanl(map(xs, x => x.0 / i32(x.1)), 0, add)\noutput ys";
  OwnedProgram program;
  CHECK(gf_program_parse(text.data(), 20, "short.gf", &program.handle) == GF_INVALID_PROGRAM);
  CHECK(last_error_has("short.gf:1:"));
  OK(gf_program_parse(text.data(), text.size(), nullptr, &program.handle));
  const gf_port *ports = nullptr;
  std::size_t count = 0;
  OK(gf_program_inputs(program, &ports, &count));
  CHECK((count == 1 && std::string(ports->name) + ports->type == "xs(i32, u8)" && ports->rank == 1));

  Owned<gf_executable, gf_executable_destroy> executable;
  OK(gf_compile(program, nullptr, &executable.handle));
  const std::int64_t n = 3;
  std::int64_t extent = 0;
  OK(gf_executable_output_shape(executable, &n, 1, 0, &extent));
  CHECK(extent == 4);
  OwnedString plan;
  OK(gf_executable_plan(executable, "h100", &n, 1, GF_FORMAT_JSON, &plan.handle));
  CHECK(std::strstr(plan, "\"items_per_thread\""));

  std::array<std::int32_t, 3> numerators{10, 20, 30};
  for (const std::uint8_t middle : std::array<std::uint8_t, 2>{0, 4}) {
    std::array<std::uint8_t, 3> denominators{1, middle, 3};
    const std::array<void *, 2> leaves{numerators.data(), denominators.data()};
    OwnedArray input;
    Owned<gf_execution, gf_execution_destroy> execution;
    OK(gf_array_borrow("(i32, u8)", &n, 1, leaves.data(), 2, nullptr, &input.handle));
    OK(gf_bind(executable, &input.handle, 1, nullptr, 0, nullptr, &execution.handle));
    OK(gf_launch(execution));
    REQUIRE(gf_wait(execution) == (middle == 0 ? GF_FAULT : GF_OK));
    if (middle == 0)
      continue;
    OwnedString profile;
    OK(gf_profile_run(executable, &input.handle, 1, nullptr, GF_FORMAT_JSON, &profile.handle));
    OwnedArray output;
    OwnedArray host;
    OwnedArray shared;
    DLManagedTensor *tensor = nullptr;
    gf_array_view view{};
    CHECK(gf_execution_output(execution, 1, &output.handle) == GF_INVALID_ARGUMENT);
    OK(gf_execution_output(execution, 0, &output.handle));
    OK(gf_array_to_dlpack(output, 0, nullptr, &tensor));
    OK(gf_array_from_dlpack(tensor, nullptr, &shared.handle));
    OK(gf_array_to_host(shared, nullptr, &host.handle));
    OK(gf_array_describe(host, &view));
    CHECK(static_cast<const std::int32_t *>(view.leaves[0])[view.shape[0] - 1] == 25);
  }
}

TEST_CASE("C makes a view with strides, and gets its elements in row-major order") {
  std::array<std::int32_t, 6> values{1, 2, 3, 4, 5, 6};
  void *const leaf = values.data();
  const std::int64_t count = 6;
  const std::array<std::int64_t, 2> shape{2, 2};
  const std::array<std::int64_t, 2> strides{-1, 3};
  OwnedArray all;
  OwnedArray view;
  OwnedArray host;
  OK(gf_array_borrow("i32", &count, 1, &leaf, 1, nullptr, &all.handle));
  CHECK(gf_array_strided(all, shape.data(), strides.data(), 2, 0, &view.handle) == GF_INVALID_ARGUMENT);
  OK(gf_array_strided(all, shape.data(), strides.data(), 2, 2, &view.handle));
  std::array<std::int64_t, 2> seen{};
  OK(gf_array_strides(view, seen.data()));
  CHECK(seen == strides);
  gf_array_view described{};
  OK(gf_array_to_host(view, nullptr, &host.handle));
  OK(gf_array_describe(host, &described));
  const auto *first = static_cast<const std::int32_t *>(described.leaves[0]);
  CHECK(std::vector(first, first + 4) == std::vector{3, 6, 2, 5});
}

TEST_CASE("C chooses policies by name or as a function, for a program or a kernel") {
  const std::string text = "input xs: i32[n]\ns = fold(xs, 0, add)\nys = map(xs, x => x - s)\noutput ys";
  OwnedProgram program;
  Owned<gf_options, gf_options_destroy> options;
  OK(gf_program_parse(text.data(), text.size(), nullptr, &program.handle));
  OK(gf_options_create(&options.handle));
  OK(gf_options_set_backend(options, GF_BACKEND_INTERPRETER));
  const auto plan = [&] {
    Owned<gf_executable, gf_executable_destroy> executable;
    OwnedString planned;
    const int64_t n = 1 << 24;
    OK(gf_compile(program, options, &executable.handle));
    const gf_status status = gf_executable_plan(executable, "a100", &n, 1, GF_FORMAT_TEXT, &planned.handle);
    return std::string(status == GF_OK ? planned.handle : gf_last_error());
  };
  const gf_policy one_wave = [](const gf_kernel_model *kernel, const gf_kernel_traits *traits, int64_t n,
                                void *wanted, int *block, int *items, int64_t *grid) {
    int active = 0;
    *items = *static_cast<int *>(wanted);
    if (gf_kernel_best_block(kernel, *items, block) ||
        gf_kernel_active_blocks(kernel, *block, *items, &active) ||
        gf_kernel_tiles(kernel, n, *block, *items, grid) || std::strcmp(traits->skeleton, "map") != 0)
      return GF_INVALID_LAUNCH;
    *grid = std::min<int64_t>(*grid, active * traits->sm_count);
    return GF_OK;
  };
  int items = 2;
  OK(gf_options_set_policy(options, nullptr, "fixed:block=96,items=8,grid=5"));
  OK(gf_options_set_policy_function(options, "gridfold_map", one_wave, &items));
  CHECK(plan().find("block 96, grid 5, 8 items") != std::string::npos);
  CHECK(plan().find("block 1024, grid 216, 2 items") != std::string::npos);
  const gf_policy one_layout = [](const gf_kernel_model *kernel, const gf_kernel_traits *, int64_t, void *,
                                  int *, int *, int64_t *) {
    int count = 0;
    return gf_kernel_layouts(kernel, &count) || gf_kernel_choose_layout(kernel, count - 1)
               ? GF_OK
               : gf_kernel_choose_layout(kernel, count);
  };
  OK(gf_options_set_policy_function(options, "gridfold_map", one_layout, nullptr));
  CHECK(plan().find("the layout must be from 0 to 0") != std::string::npos);
  OK(gf_options_set_policy_function(options, "gridfold_map", one_wave, &items));
  items = 3;
  CHECK(plan().find("callback failed: map: items per thread must be a power of two") != std::string::npos);
  CHECK(gf_options_set_policy(options, nullptr, "fastest") == GF_INVALID_ARGUMENT);
  CHECK(gf_options_set_policy_function(options, nullptr, nullptr, nullptr) == GF_INVALID_ARGUMENT);
}

} // namespace gridfold::test
