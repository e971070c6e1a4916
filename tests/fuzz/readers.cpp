#include "tests/fuzz/readers.h"

#include "analysis/fusion/fusion.h"
#include "analysis/skeletons/catalogue.h"
#include "analysis/stages/stages.h"
#include "codegen/cuda/emitter.h"
#include "support/access.h"
#include "tools/inputs.h"
#include "tools/json_array.h"
#include "tools/npy.h"
#include "tools/npz.h"

#include <gridfold/gridfold.h>

#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>

namespace gridfold::fuzz {
namespace {

/// False if it throws an error that blames the input.
template <class Action> bool accepts(const Action &action) {
  try {
    action();
    return true;
  } catch (const Error &error) {
    if (error.kind() == ErrorKind::Internal)
      throw;
    return false;
  }
}

void require(bool holds, const char *promise) {
  if (!holds)
    throw std::logic_error(promise);
}

class MemoryFile {
public:
  explicit MemoryFile(std::string_view bytes) : descriptor_(memfd_create("fuzz", 0)) {
    require(write(descriptor_, bytes.data(), bytes.size()) == std::ssize(bytes), "a file can be made");
  }
  MemoryFile(const MemoryFile &) = delete;
  MemoryFile &operator=(const MemoryFile &) = delete;
  ~MemoryFile() { close(descriptor_); }

  std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

private:
  int descriptor_;
};

template <class Stored, class Use> bool read_stored(const MemoryFile &file, const Use &use) {
  std::optional<Stored> stored;
  if (!accepts([&] { stored = Stored::load(file.path()); }))
    return false;
  const std::string written = to_json(*stored);
  require(to_json(Stored::load(MemoryFile(written).path())) == written, "what is written reads back");
  accepts([&] { use(*stored); });
  return true;
}

/// All but NVRTC. Nothing is evaluated, since a loop need not end.
void generate_code(const ir::Program &program) {
  static const DeviceProfile device = DeviceProfile::named("h100");
  std::vector<ir::Program> stages;
  if (!analysis::needs_stages(program))
    stages.push_back(program);
  else
    for (const analysis::Staging staging = analysis::split_into_stages(program);
         const analysis::ProgramStage &stage : staging.stages)
      stages.push_back(stage.program);
  analysis::KernelNames names;
  for (const ir::Program &stage : stages) {
    const auto fused = std::make_shared<const analysis::Schedule>(analysis::fuse(stage, names));
    const analysis::ShapeOf shape_of = analysis::uniform_shapes(5000, fused->kernels);
    const std::shared_ptr<const analysis::Schedule> schedule =
        analysis::fit_schedule(fused, shape_of, device);
    for (const analysis::Kernel &kernel : schedule->kernels)
      codegen::emit_source(kernel, analysis::layouts_of(kernel, shape_of, device).front().traits, 1);
  }
}

} // namespace

bool read_gf(std::string_view bytes) {
  std::optional<Program> program;
  if (!accepts([&] { program = parse(bytes); }))
    return false;
  const std::string printed = program->str();
  require(parse(printed).str() == printed, "a printed program parses to itself");
  accepts([&] { generate_code(*detail::Access::impl(*program)); });
  return true;
}

bool read_npy(std::string_view bytes) {
  return accepts([&] { tool::write_json_array(tool::read_npy(bytes), 2); });
}

bool read_npz(std::string_view bytes) {
  const MemoryFile file(bytes);
  return accepts([&] { tool::write_json_array(tool::read_npz(file.path(), {.input = "x"}), 2); });
}

bool read_csv(std::string_view bytes) {
  const MemoryFile file(bytes);
  bool is_accepted = false;
  for (const auto &[type, rank] :
       {std::pair("f32", 1), std::pair("i64", 2), std::pair("(u8, bool)", 1), std::pair("f16", 0)}) {
    const Port port{"x", parse_type(type), rank};
    for (const char *part : {"", ":x", ":2", ":x,1"})
      is_accepted |= accepts([&] { tool::write_json_array(tool::read_input(port, file.path() + part)); });
  }
  return is_accepted;
}

bool read_json(std::string_view bytes) {
  const MemoryFile file(bytes);
  bool is_accepted = read_stored<DeviceProfile>(file, [](const DeviceProfile &device) {
    const CudaKernel kernel = CudaKernel::from_resources({.registers = 40, .static_smem = 100}, device);
    kernel.residency(100, 1000);
    kernel.bounds({.smem = {.per_thread = 4}}).launch(1'000'000);
  });
  is_accepted |= read_stored<Sweep>(file, [](const Sweep &sweep) {
    for (const std::string &policy : policy_names())
      score(sweep, parse_policy(policy)).geometric_mean();
    Tuning tuning;
    tuning.add(sweep);
    score(sweep, tuned_policy(tuning));
  });
  is_accepted |= read_stored<Tuning>(file, [](const Tuning &tuning) { tuned_policy(tuning); });
  static const Type nested = parse_type("(u64, (f16, bool))");
  for (const auto &[type, rank] :
       {std::pair(nested, 1), std::pair(Type(Primitive::I8), 2), std::pair(Type(Primitive::F64), 0)})
    is_accepted |=
        accepts([&] { tool::write_json_array(tool::read_json_array(bytes, type, rank, {.input = "x"})); });
  return is_accepted;
}

} // namespace gridfold::fuzz
