// The stored form of a sweep. docs/sweeps.md gives the format.
#include <gridfold/analysis/sweep.h>

#include "analysis/device/device_profile.h"
#include "analysis/device/occupancy.h"
#include "analysis/skeletons/catalogue.h"
#include "analysis/skeletons/irregular.h"
#include "analysis/skeletons/parts.h"
#include "ir/host_array.h"
#include "support/error.h"
#include "support/file.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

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

/// Those of every skeleton, since a file may hold any of them for any kernel.
const std::map<std::string, analysis::Setting> &known_settings() {
  static const auto *const known = [] {
    auto *all = new std::map<std::string, analysis::Setting>();
    for (const analysis::Description *skeleton : analysis::all_skeletons())
      for (const analysis::Setting &setting : skeleton->settings())
        all->emplace(setting.name(), setting);
    for (const analysis::Setting &setting : analysis::irregular::settings)
      all->emplace(setting.name(), setting);
    all->emplace(analysis::broadcast_bytes.name(), analysis::broadcast_bytes);
    return all;
  }();
  return *known;
}

/// A file with no "algorithm" gives only the family, and tells segments by their marks.
const analysis::Description &read_skeleton(const JsonValue &object) {
  const JsonValue named = object[object.has("algorithm") ? "algorithm" : "skeleton"];
  const bool is_marked = !object.has("algorithm") && object["mark_bytes"].integer<int>(0, most_bytes) > 0;
  const analysis::Description *skeleton =
      analysis::skeleton_named((is_marked ? "segmented_" : "") + named.text());
  if (!skeleton)
    named.refuse("is not a skeleton that this gridfold knows");
  if (object["skeleton"].text() != name_of(skeleton->family()))
    object["skeleton"].refuse(fmt::format(R"(must be "{}" for that algorithm)", name_of(skeleton->family())));
  return *skeleton;
}

KernelTraits read_traits(const JsonValue &object) {
  const analysis::Description &skeleton = read_skeleton(object);
  const int most = read_items(object["max_items"]);
  if (read_items(object["vector_width"]) > most)
    object["vector_width"].refuse("must not exceed max_items");
  KernelTraits traits;
  traits.name = object["name"].text();
  traits.operations = object["operations"].text();
  traits.fingerprint = object["fingerprint"].text();
  traits.skeleton = skeleton.family();
  traits.algorithm = skeleton.name();
  traits.layout = object["layout"].text();
  traits.least_block = skeleton.least_block();
  traits.max_items = most;
  traits.vector_width = read_items(object["vector_width"]);
  traits.read_bytes = object["read_bytes"].integer<std::size_t>(0, most_bytes);
  traits.written_bytes = object["written_bytes"].integer<std::size_t>(0, most_bytes);
  traits.accumulator_bytes = object["accumulator_bytes"].integer<std::size_t>(0, most_bytes);
  traits.element_cost = object["element_cost"].integer<int>(0, most_bytes);
  traits.combine_cost = object["combine_cost"].integer<int>(0, most_bytes);
  traits.output_cost = object["output_cost"].integer<int>(0, most_bytes);
  traits.commutes = object["commutes"].flag();
  for (const auto &[key, setting] : known_settings())
    if (object.has(key.c_str()))
      setting.set(traits, setting.is_flag
                              ? std::int64_t{object[key.c_str()].flag()}
                              : object[key.c_str()].integer<std::int64_t>(setting.least, setting.most));
  return traits;
}

Json write_traits(const KernelTraits &traits) {
  Json object{{"name", traits.name},
              {"operations", traits.operations},
              {"fingerprint", traits.fingerprint},
              {"skeleton", name_of(traits.skeleton)},
              {"algorithm", analysis::skeleton_of(traits).name()},
              {"layout", traits.layout},
              {"max_items", traits.max_items},
              {"vector_width", traits.vector_width},
              {"read_bytes", traits.read_bytes},
              {"written_bytes", traits.written_bytes},
              {"accumulator_bytes", traits.accumulator_bytes},
              {"element_cost", traits.element_cost},
              {"combine_cost", traits.combine_cost},
              {"output_cost", traits.output_cost},
              {"commutes", traits.commutes}};
  for (const auto &[key, setting] : known_settings())
    if (traits.settings.contains(key))
      object[key] = setting.is_flag ? Json(setting.of<bool>(traits)) : Json(setting.of(traits));
  return object;
}

Timing read_timing(const JsonValue &row) {
  const std::vector<JsonValue> cells = row.list();
  const std::string mark = cells.size() == 5 ? cells[4].text() : "";
  if (cells.size() != 4 && mark != "finalist" && mark != "wrong")
    row.refuse(R"(must be [block, items, grid, microseconds], and then "finalist", "wrong" or nothing)");
  return {cells[0].integer<int>(1), read_items(cells[1]), cells[2].integer<std::int64_t>(1),
          cells[3].positive(),      mark == "finalist",   mark != "wrong"};
}

Json write_timing(const Timing &timing) {
  Json row{timing.block, timing.items_per_thread, timing.grid, timing.microseconds};
  if (timing.finalist || !timing.correct)
    row.push_back(timing.correct ? "finalist" : "wrong");
  return row;
}

/// The first layout's members are the kernel's own. Its timings join `timings`.
KernelSweep::Layout read_layout(const JsonValue &object, int index, std::vector<Timing> &timings) {
  KernelSweep::Layout layout{read_traits(object["kernel"]), {}};
  for (const JsonValue &each : object["resources"].list())
    layout.resources[read_items(each["items_per_thread"])] = {
        each["registers"].integer<int>(0, analysis::max_thread_registers),
        each["static_smem"].integer<std::size_t>(0), each["local_bytes"].integer<std::size_t>(0),
        each["barriers"].integer<int>(0, analysis::max_block_barriers)};
  for (const JsonValue &row : object["timings"].list())
    timings.emplace_back(read_timing(row)).layout = index;
  return layout;
}

Json write_layout(const KernelSweep::Layout &layout, int index, const std::vector<Timing> &timings) {
  Json object{
      {"kernel", write_traits(layout.traits)}, {"resources", Json::array()}, {"timings", Json::array()}};
  for (const auto &[items, used] : layout.resources)
    object["resources"].push_back({{"items_per_thread", items},
                                   {"registers", used.registers},
                                   {"static_smem", used.static_smem},
                                   {"local_bytes", used.local_bytes},
                                   {"barriers", used.barriers}});
  for (const Timing &timing : timings)
    if (timing.layout == index)
      object["timings"].push_back(write_timing(timing));
  return object;
}

KernelSweep read_kernel(const JsonValue &object) {
  KernelSweep kernel;
  kernel.program = object["program"].text();
  for (const JsonValue &size : object["sizes"].list())
    kernel.sizes.push_back(size.integer<std::int64_t>(std::numeric_limits<std::int64_t>::min(),
                                                      std::numeric_limits<std::int64_t>::max()));
  auto [traits, resources] = read_layout(object, 0, kernel.timings);
  kernel.traits = std::move(traits);
  kernel.resources = std::move(resources);
  const auto others = [&] { return static_cast<int>(kernel.other_layouts.size()); };
  if (object.has("other_layouts"))
    for (const JsonValue &each : object["other_layouts"].list())
      kernel.other_layouts.push_back(read_layout(each, others() + 1, kernel.timings));
  kernel.elements = object["elements"].integer<std::int64_t>(0, ir::max_elements);
  kernel.code = object["code"].text();
  kernel.complete = object["complete"].flag();
  for (const JsonValue &each : object["picks"].list())
    kernel.picks[each["policy"].text()] = {each["block"].integer<int>(1),
                                           each["grid"].integer<std::int64_t>(1),
                                           read_items(each["items_per_thread"]), "",
                                           each.has("layout") ? each["layout"].integer<int>(0, others()) : 0};
  if (object.has("parameters"))
    for (const JsonValue &each : object["parameters"].list())
      kernel.parameters[each["name"].text()] = each["value"].text();
  return kernel;
}

Json write_kernel(const KernelSweep &kernel) {
  Json object{{"program", kernel.program}, {"sizes", kernel.sizes},       {"elements", kernel.elements},
              {"code", kernel.code},       {"complete", kernel.complete}, {"picks", Json::array()}};
  for (const auto &[policy, pick] : kernel.picks) {
    object["picks"].push_back({{"policy", policy},
                               {"block", pick.block},
                               {"items_per_thread", pick.items_per_thread},
                               {"grid", pick.grid}});
    if (pick.layout > 0)
      object["picks"].back()["layout"] = pick.layout;
  }
  for (const auto &[name, value] : kernel.parameters)
    object["parameters"].push_back({{"name", name}, {"value", value}});
  object.update(write_layout({kernel.traits, kernel.resources}, 0, kernel.timings));
  for (int index = 0; const KernelSweep::Layout &layout : kernel.other_layouts)
    object["other_layouts"].push_back(write_layout(layout, ++index, kernel.timings));
  return object;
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
  Json kernels = Json::array();
  llvm::transform(sweep.kernels, std::back_inserter(kernels), write_kernel);
  // Indented, its timings would take five times the room.
  return sweep_format.write(
      {{"device", analysis::profile_json(sweep.device)}, {"kernels", std::move(kernels)}}, false);
}

} // namespace gridfold
