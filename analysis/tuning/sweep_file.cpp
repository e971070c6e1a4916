// The stored form of a sweep. docs/sweeps.md gives the format.
#include <gridfold/analysis/sweep.h>

#include "analysis/device/device_profile.h"
#include "analysis/device/occupancy.h"
#include "analysis/skeletons/geometry.h"
#include "ir/host_array.h"
#include "support/error.h"
#include "support/file.h"
#include "support/text.h"

#include <fmt/format.h>

#include <bit>

namespace gridfold {
namespace {

constexpr FileFormat sweep_format{"gridfold-sweep", 1};
constexpr int most_items = 1 << 16;
constexpr int most_bytes = 1 << 24;

int read_items(const JsonValue &value) {
  const auto items = value.integer<unsigned>(1, most_items);
  if (!std::has_single_bit(items))
    value.refuse("must be a power of two");
  return static_cast<int>(items);
}

KernelTraits read_traits(const JsonValue &object) {
  const std::optional<Skeleton> skeleton = analysis::skeleton_named(object["skeleton"].text());
  if (!skeleton)
    object["skeleton"].refuse("is not a skeleton that this gridfold knows");
  const int most = read_items(object["max_items"]);
  if (read_items(object["vector_width"]) > most)
    object["vector_width"].refuse("must not exceed max_items");
  KernelTraits traits;
  traits.name = object["name"].text();
  traits.operations = object["operations"].text();
  traits.fingerprint = object["fingerprint"].text();
  traits.skeleton = *skeleton;
  traits.layout = object["layout"].text();
  traits.least_block = analysis::least_block(*skeleton);
  traits.max_items = most;
  traits.vector_width = read_items(object["vector_width"]);
  traits.read_bytes = object["read_bytes"].integer<std::size_t>(0, most_bytes);
  traits.written_bytes = object["written_bytes"].integer<std::size_t>(0, most_bytes);
  traits.accumulator_bytes =
      object["accumulator_bytes"].integer<std::size_t>(*skeleton == Skeleton::Map ? 0 : 1, most_bytes);
  traits.element_cost = object["element_cost"].integer<int>(0, most_bytes);
  traits.combine_cost = object["combine_cost"].integer<int>(0, most_bytes);
  traits.output_cost = object["output_cost"].integer<int>(0, most_bytes);
  traits.commutes = object["commutes"].flag();
  traits.reduction_bytes = object["reduction_bytes"].integer<std::size_t>(0, most_bytes);
  traits.counts = object["counts"].flag();
  traits.totals_ahead = object["totals_ahead"].flag();
  traits.has_sums = object.has("has_sums") && object["has_sums"].flag();
  traits.rounds = object.has("rounds") && object["rounds"].flag();
  traits.mark_bytes = object["mark_bytes"].integer<std::size_t>(0, most_bytes);
  traits.row_length = object["row_length"].integer<std::int64_t>(1, ir::max_elements);
  traits.row_threads = object["row_threads"].integer<int>(0, 32);
  traits.table_bytes = object["table_bytes"].integer<std::size_t>(0, most_bytes);
  traits.locks = object["locks"].flag();
  return traits;
}

std::string write_traits(const KernelTraits &traits) {
  return fmt::format(
      R"({{"name": {}, "operations": {}, "fingerprint": {}, "skeleton": "{}", "max_items": {}, )"
      R"("vector_width": {}, "read_bytes": {}, "written_bytes": {}, "accumulator_bytes": {}, )"
      R"("element_cost": {}, "combine_cost": {}, "commutes": {}, "output_cost": {}, "layout": {}, )"
      R"("reduction_bytes": {}, "counts": {}, "totals_ahead": {}, "has_sums": {}, "rounds": {}, "mark_bytes": {}, )"
      R"("row_length": {}, "row_threads": {}, "table_bytes": {}, "locks": {}}})",
      json_string(traits.name), json_string(traits.operations), json_string(traits.fingerprint),
      name_of(traits.skeleton), traits.max_items, traits.vector_width, traits.read_bytes,
      traits.written_bytes, traits.accumulator_bytes, traits.element_cost, traits.combine_cost,
      traits.commutes, traits.output_cost, json_string(traits.layout), traits.reduction_bytes, traits.counts,
      traits.totals_ahead, traits.has_sums, traits.rounds, traits.mark_bytes, traits.row_length,
      traits.row_threads, traits.table_bytes, traits.locks);
}

Timing read_timing(const JsonValue &row) {
  const std::vector<JsonValue> cells = row.list();
  const std::string mark = cells.size() == 5 ? cells[4].text() : "";
  if (cells.size() != 4 && mark != "finalist" && mark != "wrong")
    row.refuse(R"(must be [block, items, grid, microseconds], and then "finalist", "wrong" or nothing)");
  return {cells[0].integer<int>(1), read_items(cells[1]), cells[2].integer<std::int64_t>(1),
          cells[3].positive(),      mark == "finalist",   mark != "wrong"};
}

std::string write_timing(const Timing &timing) {
  const char *mark = timing.finalist ? R"(,"finalist")" : "";
  return fmt::format("[{},{},{},{}{}]", timing.block, timing.items_per_thread, timing.grid,
                     timing.microseconds, timing.correct ? mark : R"(,"wrong")");
}

KernelSweep read_kernel(const JsonValue &object) {
  KernelSweep kernel;
  kernel.program = object["program"].text();
  for (const JsonValue &size : object["sizes"].list())
    kernel.sizes.push_back(size.integer<std::int64_t>(std::numeric_limits<std::int64_t>::min(),
                                                      std::numeric_limits<std::int64_t>::max()));
  kernel.traits = read_traits(object["kernel"]);
  kernel.elements = object["elements"].integer<std::int64_t>(0, ir::max_elements);
  kernel.code = object["code"].text();
  kernel.complete = object["complete"].flag();
  for (const JsonValue &each : object["resources"].list())
    kernel.resources[read_items(each["items_per_thread"])] = {
        each["registers"].integer<int>(0, analysis::max_thread_registers),
        each["static_smem"].integer<std::size_t>(0), each["local_bytes"].integer<std::size_t>(0),
        each["barriers"].integer<int>(0, analysis::max_block_barriers)};
  for (const JsonValue &each : object["picks"].list())
    kernel.picks[each["policy"].text()] = {each["block"].integer<int>(1),
                                           each["grid"].integer<std::int64_t>(1),
                                           read_items(each["items_per_thread"]), ""};
  for (const JsonValue &row : object["timings"].list())
    kernel.timings.push_back(read_timing(row));
  return kernel;
}

std::string write_kernel(const KernelSweep &kernel) {
  const auto write_resources = [](const std::pair<const int, Resources> &each) {
    const auto &[items, used] = each;
    return fmt::format(
        R"({{"items_per_thread": {}, "registers": {}, "static_smem": {}, "local_bytes": {}, "barriers": {}}})",
        items, used.registers, used.static_smem, used.local_bytes, used.barriers);
  };
  const auto write_pick = [](const std::pair<const std::string, Launch> &each) {
    return fmt::format(R"({{"policy": {}, "block": {}, "items_per_thread": {}, "grid": {}}})",
                       json_string(each.first), each.second.block, each.second.items_per_thread,
                       each.second.grid);
  };
  return fmt::format(R"(
  {{"program": {}, "sizes": [{}], "elements": {}, "code": {}, "complete": {},
   "kernel": {},
   "resources": [{}],
   "picks": [{}],
   "timings": [{}]}})",
                     json_string(kernel.program), fmt::join(kernel.sizes, ", "), kernel.elements,
                     json_string(kernel.code), kernel.complete, write_traits(kernel.traits),
                     join(kernel.resources, write_resources), join(kernel.picks, write_pick),
                     join(kernel.timings, write_timing, ","));
}

} // namespace

Sweep Sweep::load(const std::string &path) {
  const JsonValue root = JsonValue::parse(read_whole_file(path), path, sweep_format);
  Sweep sweep{analysis::read_profile(root["device"]), {}};
  for (const JsonValue &kernel : root["kernels"].list())
    sweep.kernels.push_back(read_kernel(kernel));
  return sweep;
}

std::string to_json(const Sweep &sweep) {
  return fmt::format("{{{},\n \"device\": {{{}}},\n \"kernels\": [{}]}}", sweep_format.heading(),
                     analysis::profile_members(sweep.device), join(sweep.kernels, write_kernel, ","));
}

} // namespace gridfold
