// The emulator, made fit for sweeps.
#pragma once

#include "tests/emulator/emulator.h"

namespace gridfold::test {

/// It has an L2 cache small enough to displace, and runs the cubins of `emulable` source.
Device small_emulator(const emulator::Mutation &mutation = {});

Device device_to_sweep(const auto &target) { return target.is_emulator ? small_emulator() : target.device; }

/// The CUDA source of one kernel, with a copy of itself and of its macros ITEMS, ADDERS and BLOCK as data.
/// The emulator cannot run machine code, so it builds that copy for the host.
std::string emulable(const std::string &source);

} // namespace gridfold::test
