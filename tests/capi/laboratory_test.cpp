#include "capi/handles.h"
#include "tests/capi/owned.h"
#include "tests/files/files.h"
#include "tests/support/laboratory.h"
#include "tests/support/targets.h"

#include <array>

namespace gridfold::test {
namespace {

using OwnedSweep = Owned<gf_sweep, gf_sweep_destroy>;
using OwnedScore = Owned<gf_score, gf_score_destroy>;
using OwnedTuning = Owned<gf_tuning, gf_tuning_destroy>;
using OwnedKernel = Owned<gf_cuda_kernel, gf_cuda_kernel_destroy>;

constexpr const char *stored_sweep = GRIDFOLD_SOURCE_DIR "/tests/compatibility/sweep-1.json";

/// `user` is the block.
gf_status with_block(const gf_kernel_model *kernel, const gf_kernel_traits *traits, int64_t n, void *user,
                     int *block, int *items_per_thread, int64_t *grid) {
  *block = std::min(*static_cast<int *>(user), traits->max_block);
  *items_per_thread = 1;
  return gf_kernel_tiles(kernel, n, *block, 1, grid);
}

gf_score_summary summary_of(const gf_sweep *sweep, int block, int estimate) {
  OwnedScore score;
  gf_score_summary summary{};
  OK(gf_sweep_score_function(sweep, with_block, &block, estimate, &score.handle));
  OK(gf_score_summarise(score, &summary));
  return summary;
}

/// A sum on a device, an empty sweep, and options for a few launches.
struct SumToSweep {
  explicit SumToSweep(const Target &target)
      : executable{Executable(parse_file(GRIDFOLD_SOURCE_DIR "/examples/own_sum.gf"),
                              {.device = device_to_sweep(target)})} {
    const std::array blocks{64, 128};
    const int one = 1;
    const int64_t tiles = 0;
    OK(gf_sweep_create(&sweep.handle));
    OK(gf_sweep_options_create(&options.handle));
    OK(gf_sweep_options_set_program(options, "sum"));
    OK(gf_sweep_options_set_blocks(options, blocks.data(), blocks.size()));
    OK(gf_sweep_options_set_items(options, &one, 1));
    OK(gf_sweep_options_set_grids(options, &tiles, 1));
    OK(gf_sweep_options_set_repeats(options, 1));
  }

  gf_executable executable;
  OwnedSweep sweep;
  Owned<gf_sweep_options, gf_sweep_options_destroy> options;
  int64_t n = 300;
  TemporaryFolder folder;
};

} // namespace

TARGET_TEST("the C API sweeps a program with progress, and resumes from a file") {
  SumToSweep with(target);
  int block = 160;
  std::size_t calls = 0;
  const gf_array zeros(Array::zeros(Primitive::U32, {with.n}));
  OK(gf_sweep_options_set_input(with.options, "xs", &zeros));
  OK(gf_sweep_options_add_policy(with.options, "fixed:block=224"));
  OK(gf_sweep_options_add_policy_function(with.options, "mine", with_block, &block));
  const gf_progress stop_at_second = [](const gf_swept_kernel *kernel, size_t done, size_t total,
                                        void *count) {
    CHECK((std::string(kernel->program) == "sum" && done <= total));
    return ++*static_cast<std::size_t *>(count) == 2 ? 0 : 1;
  };
  OK(gf_sweep_options_set_progress(with.options, stop_at_second, &calls));
  const std::string path = with.folder / "sweep.json";
  CHECK(gf_sweep_save(with.sweep, path.c_str()) == GF_INVALID_ARGUMENT);

  int finished = -1;
  OK(gf_sweep_measure(with.sweep, &with.executable, &with.n, 1, with.options, &finished));
  CHECK(finished == 0);
  OK(gf_sweep_save(with.sweep, path.c_str()));
  OwnedSweep resumed;
  OK(gf_sweep_load(path.c_str(), &resumed.handle));
  OK(gf_sweep_measure(resumed, &with.executable, &with.n, 1, with.options, &finished));
  gf_swept_kernel kernel{};
  OK(gf_sweep_kernel(resumed, 0, &kernel));
  CHECK((finished == 1 && kernel.complete == 1 && kernel.wrong == 0 && kernel.best.microseconds > 0));
  CHECK(kernel.launches + 1 == calls);
  CHECK(gf_sweep_kernel(resumed, 1, &kernel) == GF_INVALID_ARGUMENT);
  CHECK(summary_of(resumed, 160, 0).measured == 1);
  CHECK(summary_of(resumed, 224, 0).measured == 1);
  CHECK(summary_of(resumed, 192, 0).unmeasured == 1);
  CHECK(summary_of(resumed, 192, 1).estimated == 1);
}

TARGET_TEST("the C API sweeps a user's kernel, with a check of its own") {
  SumToSweep with(target);
  const std::string path = with.folder / "own.cu";
  write_file(path, emulable(read_file(GRIDFOLD_SOURCE_DIR "/examples/own_sum.cu")));
  const gf_kernel_file file{path.c_str(), "own_sum", nullptr, 0};
  const std::array arguments{"xs", "n", "total=0"};
  const std::array adders{"1", "3", "32"};
  Owned<gf_own_kernel, gf_own_kernel_destroy> own;
  OK(gf_own_kernel_create(&file, arguments.data(), arguments.size(), &own.handle));
  OK(gf_own_kernel_set_parameter(own, "ADDERS", adders.data(), adders.size()));
  OK(gf_own_kernel_set_items_macro(own, "ITEMS", 1));
  OK(gf_own_kernel_set_strides(own, 1));
  OK(gf_own_kernel_set_expression(own, GF_OWN_SMEM, "4 * block"));
  OK(gf_own_kernel_set_expression(own, GF_OWN_WHERE, "ADDERS < 32"));
  const gf_check is_equal = [](gf_array *const *outputs, gf_array *const *expected, size_t count,
                               void *checks) {
    *static_cast<std::size_t *>(checks) += count;
    return std::memcmp(outputs[0]->leaves[0], expected[0]->leaves[0], sizeof(unsigned)) == 0 ? 1 : 0;
  };
  std::size_t checks = 0;
  OK(gf_own_kernel_set_check(own, is_equal, &checks));
  OK(gf_sweep_measure_own(with.sweep, own, &with.executable, &with.n, 1, with.options, nullptr));

  std::size_t count = 0;
  gf_swept_kernel right{};
  gf_swept_kernel wrong{};
  OK(gf_sweep_kernel_count(with.sweep, &count));
  OK(gf_sweep_kernel(with.sweep, 0, &right));
  OK(gf_sweep_kernel(with.sweep, 1, &wrong));
  CHECK((count == 2 && checks == 4));
  CHECK((right.wrong == 0 && right.fastest_variant == 1));
  // A tree cannot stop at three.
  CHECK((wrong.wrong == 2 && wrong.best.block == 0 && std::string(wrong.name) == "own_sum [ADDERS=3]"));
  CHECK(summary_of(with.sweep, 64, 0).measured == 1);
}

TEST_CASE("the C API exports, scores and tunes a stored sweep, and replaces no other file") {
  const Sweep expected = Sweep::load(stored_sweep);
  OwnedSweep sweep;
  OK(gf_sweep_load(stored_sweep, &sweep.handle));
  for (const auto &[format, text] : {std::pair{GF_EXPORT_JSON, to_json(expected)},
                                     {GF_EXPORT_CSV, to_csv(expected)},
                                     {GF_EXPORT_T4, to_t4(expected)}}) {
    OwnedString exported;
    OK(gf_sweep_export(sweep, format, &exported.handle));
    CHECK(exported.handle == text);
  }

  const TemporaryFolder folder;
  const std::string path = folder / "tuning.json";
  OwnedTuning tuning;
  OwnedTuning loaded;
  OwnedString json;
  std::size_t added = 0;
  OK(gf_tuning_create(&tuning.handle));
  OK(gf_tuning_save(tuning, path.c_str()));
  OK(gf_tuning_add(tuning, sweep, &added));
  OK(gf_tuning_save(tuning, path.c_str()));
  CHECK(gf_sweep_save(sweep, path.c_str()) == GF_INVALID_ARGUMENT);
  CHECK(gf_sweep_save(sweep, folder.path().c_str()) == GF_INVALID_ARGUMENT);
  CHECK(gf_sweep_save(sweep, (folder / "none/sweep.json").c_str()) == GF_INVALID_ARGUMENT);
  OK(gf_tuning_load(path.c_str(), &loaded.handle));
  OK(gf_tuning_to_json(loaded, &json.handle));
  CHECK(json.handle + std::string("\n") == read_file(path));

  gf_options options;
  OK(gf_options_set_tuning(&options, loaded));
  OwnedScore scored;
  OwnedString cases;
  gf_score_summary summary{};
  OK(gf_sweep_score(sweep, ("tuned:" + path).c_str(), 0, &scored.handle));
  OK(gf_score_summarise(scored, &summary));
  OK(gf_score_to_json(scored, &cases.handle));
  CHECK((summary.worst == 1 && summary.measured == added && added == 3));
  CHECK(cases.handle == to_json(score(expected, options.options.policy)));
  CHECK(gf_sweep_score(sweep, "fastest", 0, &scored.handle) == GF_INVALID_ARGUMENT);
  CHECK(gf_sweep_score_function(sweep, nullptr, nullptr, 0, &scored.handle) == GF_INVALID_ARGUMENT);
}

TEST_CASE("the C API gives profiles, and any kernel's occupancy and launches") {
  OwnedString names;
  OwnedString profile;
  OK(gf_profile_names(&names.handle));
  OK(gf_profile_describe("t4", &profile.handle));
  CHECK(std::strstr(names, "h100\n") != nullptr);
  CHECK(profile.handle == to_json(DeviceProfile::named("t4")));

  const gf_resources resources{72, 0, 0, 1};
  OwnedKernel kernel;
  gf_residency at{};
  OK(gf_cuda_kernel_from_resources(&resources, "t4", &kernel.handle));
  OK(gf_cuda_kernel_residency(kernel, 128, 64, &at, nullptr));
  CHECK((at.device_blocks == 280 && at.limiters == 1U << GF_LIMIT_REGISTERS && at.next_step.registers == 8));
  CHECK((at.limits[GF_LIMIT_WARPS] == 8 && at.limits[GF_LIMIT_BARRIERS] == -1));
  OwnedString why_not;
  OK(gf_cuda_kernel_residency(kernel, 1024, 0, &at, &why_not.handle));
  CHECK(std::strstr(why_not, "72 registers") != nullptr);

  int block = 0;
  int grid = 0;
  OK(gf_cuda_kernel_set_max_dynamic_smem(kernel, 640));
  OK(gf_cuda_kernel_best_block(
      kernel, [](int threads, void *) { return size_t{20} * threads; }, nullptr, 0, &block, &grid));
  CHECK(block == 32);

  const gf_kernel_constraints needs{
      .min_block = 0, .max_block = 0, .smem_per_thread = 4, .smem_per_block = 0, .max_dynamic_smem = 0};
  const gf_launch_wishes wishes{.block = 0, .ratio = 1, .max_blocks = 7, .max_waves = 0};
  Owned<gf_bounds, gf_bounds_destroy> bounds;
  gf_kernel_launch launch{};
  int least = 0;
  const int *preferred = nullptr;
  std::size_t count = 0;
  OK(gf_cuda_kernel_bounds(kernel, &needs, &bounds.handle));
  OK(gf_bounds_range(bounds, &least, &block));
  OK(gf_bounds_preferred(bounds, &preferred, &count));
  OK(gf_bounds_launch(bounds, 10'000, &wishes, &launch));
  CHECK((least == 1 && block == 160 && count == 3 && preferred[2] == 128));
  CHECK(
      (launch.block == 128 && launch.grid == 7 && launch.dynamic_smem == 512 && launch.desired_blocks == 79));

  const char *const option = "-DSTAGED=256";
  const gf_kernel_file file{GRIDFOLD_SOURCE_DIR "/tests/runtime/cuda/data/foreign.cu", "bounded", &option, 1};
  OwnedKernel built;
  gf_kernel_attributes attributes{};
  OK(gf_cuda_kernel_from_file(&file, "a100", &built.handle));
  OK(gf_cuda_kernel_set_carve_out(built, 30));
  OK(gf_cuda_kernel_set_cache_preference(built, GF_PREFER_L1));
  OK(gf_cuda_kernel_attributes(built, &attributes));
  CHECK((attributes.resources.static_smem == 1024 && attributes.max_threads == 192));
  CHECK((attributes.carve_out == 30 && attributes.cache_preference == GF_PREFER_L1));
}

TARGET_TEST("the C API loads a kernel on a device, and borrows its function") {
  const gf_device device{device_to_sweep(target)};
  const TemporaryFolder folder;
  const std::string path = folder / "own.cu";
  write_file(path, emulable("extern \"C\" __global__ void clear(int *x) { *x = 0; }"));
  const gf_kernel_file file{path.c_str(), nullptr, nullptr, 0};
  OwnedKernel loaded;
  OwnedKernel borrowed;
  OwnedString profile;
  void *function = nullptr;
  gf_residency at{};
  OK(gf_cuda_kernel_load(&file, &device, &loaded.handle));
  OK(gf_cuda_kernel_native(loaded, &function));
  OK(gf_cuda_kernel_from_function(function, &device, &borrowed.handle));
  OK(gf_cuda_kernel_residency(borrowed, 256, 0, &at, nullptr));
  CHECK(at.occupancy == 1);
  OK(gf_device_describe(&device, &profile.handle));
  CHECK(profile.handle == to_json(device.device.profile()));
}

} // namespace gridfold::test
