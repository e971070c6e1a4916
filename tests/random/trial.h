// Runs a random case on a device or on the CPU back end, against the interpreter's run of the program as
// written.
#pragma once

#include "tests/random/generator.h"

#include <gridfold/runtime/array.h>

#include <functional>
#include <optional>

namespace gridfold::test {

/// A third of the arrays have any bits at all. The others have small values, which collide, and a few edge
/// cases.
std::vector<Array> inputs_of(const RandomCase &random);

/// What went wrong, or "" if nothing did. With no device, it runs on the CPU.
std::string run_trial(const RandomCase &random, const std::optional<Device> &device);

/// Simpler decisions whose case still `fails`, after at most that many attempts.
Decisions shrink(Decisions decisions, std::int64_t most, int attempts,
                 const std::function<bool(const RandomCase &)> &fails);

/// As a file for tests/programs, with the inputs and the right outputs in its comments.
std::string as_test_program(const RandomCase &random, const std::string &failure);

} // namespace gridfold::test
