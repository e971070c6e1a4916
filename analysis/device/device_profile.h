#pragma once

#include "support/embedded.h"
#include "support/json.h"

#include <gridfold/analysis/device_profile.h>

#include <span>

namespace gridfold::analysis {

/// The files in analysis/device/profiles/.
std::span<const EmbeddedFile> embedded_profiles();

/// Throws if a profile's figures could not be a GPU's.
void check_profile(const DeviceProfile &device);

// A profile as the members of a JSON object, which sweeps and tuning files hold too.
DeviceProfile read_profile(const JsonValue &object);
/// What `read_profile` reads.
Json profile_json(const DeviceProfile &device);

} // namespace gridfold::analysis
