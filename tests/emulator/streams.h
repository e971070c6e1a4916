// CUDA's rules for streams, events and graph capture, laid over the emulated driver.
//
// Outside a capture work still runs at once, but it counts as unfinished until the host has waited for it.
// Until then, a copy has not reached pinned memory, and to change the pinned memory that one reads is an
// error.
#pragma once

#include "tests/emulator/graphs.h"

namespace gridfold::emulator {

/// Wraps the calls that the rules bear on, and fills in those that only they need. Call it once.
void add_stream_rules(runtime::Driver &table);

// What only the caller does.

/// In the global mode, which is the strictest.
void begin_capture(CUstream stream);
std::unique_ptr<Graph> end_capture(CUstream stream);
CUresult launch_graph(const Graph &graph, CUstream stream);
/// Whether the host has waited for all the work on a stream.
bool is_idle(CUstream stream);

} // namespace gridfold::emulator
