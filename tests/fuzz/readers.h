// What the fuzzers do with their bytes. Each returns whether it accepted them, and uses what it read. Any
// exception is a finding.
#pragma once

#include <string_view>

namespace gridfold::fuzz {

bool read_gf(std::string_view bytes);
bool read_npy(std::string_view bytes);
bool read_npz(std::string_view bytes);
/// As a file with no telling name, so in any encoding, and with several choices of columns.
bool read_csv(std::string_view bytes);
/// As a device profile, a sweep, a tuning file, and the values that the command takes.
bool read_json(std::string_view bytes);

} // namespace gridfold::fuzz
