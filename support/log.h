#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gridfold {

enum class Topic : std::uint8_t { Passes, Compile, Launch };

/// Whether GRIDFOLD_LOG asks for a topic. The variable is read once.
bool is_logged(Topic topic);

/// Writes one entry to standard error, in one piece.
void write_log(Topic topic, std::string_view text);

/// `text` is called only if the topic is logged.
template <class Text> void log_line(Topic topic, const Text &text) {
  if (is_logged(topic))
    write_log(topic, text());
}

/// An environment variable, or "" if it is not set.
std::string environment(const char *name);

/// A named range for profilers, for as long as this lives.
class ProfilerRange {
public:
  explicit ProfilerRange(const char *name);
  ProfilerRange(const ProfilerRange &) = delete;
  ProfilerRange &operator=(const ProfilerRange &) = delete;
  ~ProfilerRange();
};

} // namespace gridfold
