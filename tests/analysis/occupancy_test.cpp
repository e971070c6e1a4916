#include "analysis/occupancy.h"
#include "tests/support/catch.h"
#include "tests/support/files.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <sstream>

namespace gridfold::test {
namespace {

const DeviceProfile h100 = DeviceProfile::named("h100");

std::vector<std::vector<int>> recorded(const std::string &name) {
  const char *folder = std::getenv("GRIDFOLD_OCCUPANCY_DATA");
  std::string text =
      read_file(std::filesystem::path(folder ? folder : GRIDFOLD_SOURCE_DIR "/tests/analysis/data") / name);
  std::ranges::replace(text, ',', ' ');
  std::istringstream lines(text.substr(text.find('\n') + 1));
  std::vector<std::vector<int>> rows;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream cells(line);
    rows.emplace_back(std::istream_iterator<int>(cells), std::istream_iterator<int>());
  }
  REQUIRE(rows.size() > 500);
  return rows;
}

analysis::OccupancyCalculator calculator_for(const std::vector<int> &row) {
  return {h100,
          {.registers = row[0], .static_smem = static_cast<std::size_t>(row[1])},
          static_cast<std::size_t>(row[2])};
}

} // namespace

TEST_CASE("active blocks match an H100's driver") {
  for (const std::vector<int> &row : recorded("h100_active_blocks.csv")) {
    CAPTURE(row);
    CHECK(calculator_for(row).occupancy(row[3], row[4]).active_blocks == row[5]);
  }
}

TEST_CASE("best block sizes match an H100's driver") {
  for (const std::vector<int> &row : recorded("h100_optimal_block_size.csv")) {
    CAPTURE(row);
    const auto smem = [&](int block) { return (static_cast<std::size_t>(row[3]) * block) + row[4]; };
    CHECK(calculator_for(row).best_block(smem, row[5]) == BestBlock{row[7], row[6]});
  }
}

TEST_CASE("every limiter that binds is named") {
  using enum Limiter;
  const auto occupancy = [](int registers, int block, std::size_t smem) {
    return analysis::OccupancyCalculator(h100, {.registers = registers}).occupancy(block, smem);
  };
  CHECK(occupancy(24, 256, 0) == Occupancy{8, 1, {Warps}});
  CHECK(occupancy(32, 256, 0) == Occupancy{8, 1, {Warps, Registers}});
  CHECK(occupancy(64, 256, 0) == Occupancy{4, 0.5, {Registers}});
  CHECK(occupancy(24, 32, 0) == Occupancy{32, 0.5, {Blocks}});
  CHECK(occupancy(24, 128, 100'000) == Occupancy{2, 0.125, {SharedMemory}});
  CHECK(occupancy(24, 128, (std::size_t{1} << 32) + 8).active_blocks == 0);
}

} // namespace gridfold::test
