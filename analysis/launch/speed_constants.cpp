#include "analysis/launch/speed_constants.h"

#include "support/json.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace gridfold::analysis {
namespace {

constexpr FileFormat constants_format{"gridfold-speed-constants", 1};

} // namespace

std::span<const NamedConstant> named_constants() {
  using C = SpeedConstants;
  static constexpr NamedConstant all[] = {
      {"launch", &C::launch, true},
      {"dispatch", &C::dispatch, true},
      {"start", &C::start, true},
      {"latency", &C::latency, true},
      {"meeting", &C::meeting, true},
      {"meeting_word", &C::meeting_word, true},
      {"serial", &C::serial, true},
      {"issue", &C::issue, true},
      {"efficiency", &C::efficiency, true},
      {"sm_bandwidth", &C::sm_bandwidth, true},
      {"line", &C::line, true},
      {"scatter", &C::scatter, true},
      {"atomic", &C::atomic, true},
      {"queue", &C::queue, true},
      {"piecemeal", &C::piecemeal, true},
      {"cached_code", &C::cached_code, false},
      {"fetch", &C::fetch, false},
      {"own_work", &C::own_work, false},
      {"loop_work", &C::loop_work, false},
      {"item_work", &C::item_work, false},
      {"access_work", &C::access_work, false},
      {"word_work", &C::word_work, false},
      {"barrier_work", &C::barrier_work, false},
      {"wait_work", &C::wait_work, false},
      {"tile_work", &C::tile_work, false},
      {"block_work", &C::block_work, false},
      {"local_work", &C::local_work, false},
      {"long_work", &C::long_work, false},
      {"barrier", &C::barrier, false},
      {"lone_item", &C::lone_item, false},
      {"partial_row", &C::partial_row, false},
      {"divergence", &C::divergence, false},
      {"striding", &C::striding, false},
      {"spacing", &C::spacing, false},
      {"unevenness", &C::unevenness, false},
      {"crowding", &C::crowding, false},
      {"short_runs", &C::short_runs, false},
      {"drain", &C::drain, false},
      {"imbalance", &C::imbalance, false},
      {"blend", &C::blend, false},
      {"stepping", &C::stepping, false},
      {"ramp", &C::ramp, false},
      {"registers", &C::registers, false},
      {"held_registers", &C::held_registers, false},
      {"accumulator_registers", &C::accumulator_registers, false},
      {"cost_registers", &C::cost_registers, false},
  };
  static_assert(std::size(all) * sizeof(double) == sizeof(SpeedConstants));
  return all;
}

const ConstantTable &shipped_constants() {
  static const auto *const shipped = [] {
    const EmbeddedFile &file = embedded_constants().front();
    auto *table = new ConstantTable();
    for (const JsonValue &each :
         JsonValue::parse(file.text, file.name, constants_format)["skeletons"].list()) {
      SpeedConstants &constants = (*table)[each["skeleton"].text()];
      for (const NamedConstant &constant : named_constants())
        if (each.has(constant.name))
          constants.*constant.member = each[constant.name].positive();
    }
    return table;
  }();
  return *shipped;
}

std::string to_json(const ConstantTable &table) {
  Json skeletons = Json::array();
  for (const auto &[skeleton, constants] : table) {
    Json object{{"skeleton", skeleton}};
    for (const NamedConstant &constant : named_constants())
      object[constant.name] = Json::parse(fmt::format("{:.3g}", constants.*constant.member));
    skeletons.push_back(std::move(object));
  }
  return constants_format.write({{"skeletons", skeletons}});
}

SpeedConstants constants_for(const ConstantTable &table, std::string_view skeleton,
                             const DeviceProfile &device) {
  const auto found = table.find(skeleton);
  SpeedConstants constants = found == table.end() ? SpeedConstants() : found->second;
  for (const auto &[name, factor] : device.calibration)
    for (const NamedConstant &constant : named_constants())
      if (name == constant.name)
        constants.*constant.member *= factor;
  return constants;
}

} // namespace gridfold::analysis
