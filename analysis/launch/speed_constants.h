// The constants of the default policy's model. constants.json has each skeleton's, as `gridfold-fit` found
// them.
#pragma once

#include "support/embedded.h"

#include <gridfold/analysis/device_profile.h>

#include <span>

namespace gridfold::analysis {

/// Times are in µs, and work is in instructions. Each starts at what the hardware suggests.
struct SpeedConstants {
  // The device.

  /// The time of an empty kernel, which changes no choice.
  double launch = 3;
  /// For starting a block: at the device's one dispatcher, and until its first instruction.
  double dispatch = 0.0005;
  double start = 0.2;
  /// A trip to memory, and one to another block; and more for each word that the second carries.
  double latency = 0.6;
  double meeting = 0.7;
  double meeting_word = 0.05;
  /// An instruction's time when a warp runs alone, and its share of a busy SM's time.
  double serial = 0.0015;
  double issue = 0.00013;
  /// The share of the peak bandwidth that can be had, and the most that one SM moves, in bytes per µs.
  double efficiency = 0.93;
  double sm_bandwidth = 100'000;
  /// A cycle of the L1 cache, and an SM's time for a scattered access that misses it.
  double line = 0.0005;
  double scatter = 0.0009;
  /// An atomic in device memory: among others, and behind one on the same address.
  double atomic = 0.00001;
  double queue = 0.002;
  /// A store that fills only part of a sector, among others.
  double piecemeal = 0.00001;

  // The skeleton's code.

  /// What an instruction of the program's comes to, outside a loop and inside one.
  double own_work = 1;
  double loop_work = 1;
  /// The code that a long maths function adds.
  double long_work = 100;
  /// The work for each of a thread's items, accesses, shuffled words, barriers and waits.
  double item_work = 2;
  double access_work = 8;
  double word_work = 3;
  double barrier_work = 15;
  double wait_work = 15;
  /// The work that any tile takes, and any block.
  double tile_work = 20;
  double block_work = 80;
  /// For each item, if the compiler has put a thread's values in local memory.
  double local_work = 10;
  /// A barrier's wait, for each doubling of the block's warps.
  double barrier = 0.02;
  /// How much longer an instruction takes in a thread with one item, which has nothing to do meanwhile.
  double lone_item = 0.5;
  /// How many of a program's own instructions fit the instruction cache, and the time to fetch each at first.
  double cached_code = 2000;
  double fetch = 0.001;
  /// For each row of a chunk that is not full.
  double partial_row = 0.3;

  // Losses, as shares of a time.

  /// For each doubling of a thread's items: if its lanes leave loops apart, and if it reads at strides.
  double divergence = 0.4;
  double striding = 0.2;
  /// The same, if its reads have gaps of less than a sector.
  double spacing = 0.1;
  /// For such lanes' wait for the slowest, if each has one tile.
  double unevenness = 0.5;
  /// For each doubling of a thread's bytes, while memory is busy.
  double crowding = 0.01;
  /// For runs of 256 bytes, and twice that for half the length.
  double short_runs = 0.05;
  /// While an SM's only block starts or drains.
  double drain = 0.05;
  /// Of a wave's time, for which the SMs that are done wait for the slowest.
  double imbalance = 0.05;

  // How the bounds combine.

  /// The power of the norm that blends them, less 1. With 0 they add, and with more the greatest dominates.
  double blend = 1.3;
  /// The odds that a last wave of blocks takes as long as it would alone.
  double stepping = 1;
  /// The share of a tile's time that passes before memory is busy.
  double ramp = 0.3;

  // A thread's registers, before it is compiled.

  double registers = 24;
  double held_registers = 1;
  double accumulator_registers = 2;
  double cost_registers = 1;
};

struct NamedConstant {
  const char *name;
  double SpeedConstants::*member;
  /// Whether it depends on the GPU, so that a profile's calibration may scale it.
  bool is_calibrated;
};

std::span<const NamedConstant> named_constants();

/// For each skeleton that is fitted, by its name.
using ConstantTable = std::map<std::string, SpeedConstants, std::less<>>;

const ConstantTable &shipped_constants();
std::string to_json(const ConstantTable &table);

/// With the device's calibration.
SpeedConstants constants_for(const ConstantTable &table, std::string_view skeleton,
                             const DeviceProfile &device);

/// constants.json.
std::span<const EmbeddedFile> embedded_constants();

} // namespace gridfold::analysis
