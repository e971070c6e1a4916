#include "analysis/device/device_profile.h"

#include "support/error.h"
#include "support/file.h"
#include "support/text.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <nlohmann/json.hpp>

namespace gridfold {
namespace {

constexpr FileFormat profile_format{"gridfold-device-profile", 1};

/// Calls `visit(key, figure, least, most)` for each number in a profile. The upper limits are far above any
/// GPU's, and keep the calculator's `int` arithmetic from overflowing.
template <class Profile, class Visit> void for_each_figure(Profile &device, const Visit &visit) {
  constexpr std::int64_t mebi = 1 << 20;
  visit("architecture", device.architecture, 1, 9999);
  visit("sm_count", device.sm_count, 1, 65536);
  visit("max_threads_per_block", device.max_threads_per_block, 32, 4096);
  visit("max_threads_per_sm", device.max_threads_per_sm, 32, 65536);
  visit("max_blocks_per_sm", device.max_blocks_per_sm, 1, 1024);
  visit("registers_per_block", device.registers_per_block, 1, 16 * mebi);
  visit("registers_per_sm", device.registers_per_sm, 1, 16 * mebi);
  visit("smem_per_block", device.smem_per_block, 1, 16 * mebi);
  visit("smem_per_block_optin", device.smem_per_block_optin, 1, 16 * mebi);
  visit("smem_per_sm", device.smem_per_sm, 1, 16 * mebi);
  visit("reserved_smem_per_block", device.reserved_smem_per_block, 0, 16 * mebi);
  visit("l2_bytes", device.l2_bytes, 0, mebi * mebi);
  visit("max_grid", device.max_grid, 1, std::numeric_limits<int>::max());
  visit("bandwidth", device.bandwidth, 0, mebi * mebi * mebi);
}

constexpr double most_factor = 1000;

bool is_factor(double factor) { return factor >= 1 / most_factor && factor <= most_factor; }

DeviceProfile parse_profile(std::string_view text, const std::string &file_name) {
  return analysis::read_profile(JsonValue::parse(text, file_name, profile_format));
}

std::string_view stem_of(const EmbeddedFile &file) { return llvm::StringRef(file.name).split('.').first; }

} // namespace

std::vector<std::string> DeviceProfile::names() {
  std::vector<std::string> all;
  for (const EmbeddedFile &file : analysis::embedded_profiles())
    all.emplace_back(stem_of(file));
  return all;
}

DeviceProfile DeviceProfile::named(std::string_view name) {
  std::string plain = llvm::StringRef(name).lower();
  std::erase_if(plain, [](char c) { return c == ' ' || c == '-' || c == '_'; });
  for (const EmbeddedFile &file : analysis::embedded_profiles())
    if (stem_of(file) == plain)
      return parse_profile(file.text, file.name);
  fail(ErrorKind::InvalidArgument, "device profile: there is none named '{}'; the built-in ones are {}", name,
       join(names()));
}

DeviceProfile DeviceProfile::load(const std::string &path) {
  return parse_profile(read_whole_file(path), path);
}

DeviceProfile DeviceProfile::find(const std::string &name_or_path) {
  return name_or_path.find_first_of("./") == std::string::npos ? named(name_or_path) : load(name_or_path);
}

bool is_same_model(const DeviceProfile &a, const DeviceProfile &b) {
  // A datasheet rounds what a driver reports.
  const auto is_near = [](auto x, auto y) { return std::max(x, y) - std::min(x, y) <= std::max(x, y) / 50; };
  return a.architecture == b.architecture && a.sm_count == b.sm_count && is_near(a.l2_bytes, b.l2_bytes) &&
         is_near(a.bandwidth, b.bandwidth);
}

std::string to_json(const DeviceProfile &device) {
  return profile_format.write(analysis::profile_json(device));
}

namespace analysis {

void check_profile(const DeviceProfile &device) {
  for_each_figure(device, [&](const char *key, auto figure, std::int64_t least, std::int64_t most) {
    if (std::cmp_less(figure, least) || std::cmp_greater(figure, most))
      fail(ErrorKind::InvalidArgument, "device profile '{}': {} must be from {} to {}, but is {}",
           device.name, key, least, most, figure);
  });
  for (const auto &[constant, factor] : device.calibration)
    if (!is_factor(factor))
      fail(ErrorKind::InvalidArgument,
           "device profile '{}': the factor for {} must be from {} to {}, but is {}", device.name, constant,
           1 / most_factor, most_factor, factor);
}

DeviceProfile read_profile(const JsonValue &object) {
  const std::string source = object["source"].text();
  if (source != "measured" && source != "datasheet")
    object["source"].refuse(R"(must be "measured" or "datasheet")");
  DeviceProfile device{
      .name = object["name"].text(), .measured = source == "measured", .tcc = object["tcc"].flag()};
  for_each_figure(device,
                  [&]<class Figure>(const char *key, Figure &figure, std::int64_t least, std::int64_t most) {
                    figure = object[key].integer<Figure>(least, most);
                  });
  if (object.has("calibration"))
    for (const JsonValue &each : object["calibration"].list()) {
      if (!is_factor(each["factor"].positive()))
        each["factor"].refuse(fmt::format("must be from {} to {}", 1 / most_factor, most_factor));
      device.calibration[each["constant"].text()] = each["factor"].positive();
    }
  return device;
}

Json profile_json(const DeviceProfile &device) {
  Json object{{"name", device.name}, {"source", device.measured ? "measured" : "datasheet"}};
  for_each_figure(device, [&](const char *key, auto figure, auto...) { object[key] = figure; });
  object["tcc"] = device.tcc;
  for (const auto &[constant, factor] : device.calibration)
    object["calibration"].push_back({{"constant", constant}, {"factor", factor}});
  return object;
}

} // namespace analysis
} // namespace gridfold
