// What the C API's handles are, and what all its functions share.
#pragma once

#include <gridfold/c_api.h>
#include <gridfold/gridfold.h>

#include <deque>
#include <functional>
#include <span>
#include <stdexcept>

struct gf_program {
  explicit gf_program(gridfold::Program built);

  gridfold::Program program;
  std::deque<std::string> strings;
  std::vector<gf_port> inputs;
  std::vector<gf_port> outputs;
  std::vector<gf_port> sizes;
};

struct gf_array {
  explicit gf_array(gridfold::Array made);

  gridfold::Array array;
  std::string type;
  std::vector<void *> leaves;
};

struct gf_device {
  gridfold::Device device;
};

struct gf_stream {
  gridfold::Stream stream;
};

struct gf_options {
  gridfold::Options options;
};

struct gf_executable {
  gridfold::Executable executable;
};

struct gf_sweep {
  gridfold::Sweep sweep;
};

namespace gridfold::capi {

/// Turns the exception in flight into a status and this thread's message.
gf_status report_failure() noexcept;

/// No exception gets past this.
template <class Action> gf_status guarded(const Action &action) noexcept {
  try {
    action();
    return GF_OK;
  } catch (...) {
    return report_failure();
  }
}

/// A status that a callback returned, on its way back to the caller.
struct CallbackFailed : std::runtime_error {
  /// The message is for a callback in which no call of gridfold's failed.
  CallbackFailed(gf_status returned, bool explained, const std::string &message)
      : std::runtime_error(message), status(returned), has_message(explained) {}
  gf_status status;
  bool has_message;
};

/// How many calls have failed on this thread.
std::uint64_t failure_count();

[[noreturn]] void null_argument(const char *name);

template <class T> T &require(T *pointer, const char *name) {
  if (!pointer)
    null_argument(name);
  return *pointer;
}

inline const char *text(const char *pointer, const char *name) { return &require(pointer, name); }

template <class T> std::span<T> items(T *first, std::size_t count, const char *name) {
  return {count == 0 ? nullptr : &require(first, name), count};
}

template <class T> std::vector<T> copy_of(const T *first, std::size_t count, const char *name) {
  const std::span<const T> all = items(first, count, name);
  return {all.begin(), all.end()};
}

inline std::vector<std::string> texts(const char *const *first, std::size_t count, const char *name) {
  std::vector<std::string> all;
  for (const char *each : items(first, count, name))
    all.emplace_back(text(each, name));
  return all;
}

inline KernelFile kernel_file_of(const gf_kernel_file *file) {
  const gf_kernel_file &given = require(file, "file");
  return {text(given.path, "path"), given.name ? given.name : "",
          texts(given.options, given.option_count, "options")};
}

/// Handles for a callback, which last as long as this.
struct LentArrays {
  explicit LentArrays(std::span<const Array> arrays) {
    for (const Array &array : arrays)
      pointers.push_back(&handles.emplace_back(array));
  }

  std::deque<gf_array> handles;
  std::vector<gf_array *> pointers;
};

Policy policy_of(gf_policy policy, void *user);

/// Makes a new handle from what `make` returns.
template <class Handle, class Make> gf_status create(Handle **out, const Make &make) noexcept {
  return guarded([&] {
    Handle *&result = require(out, "out");
    result = new Handle{make()}; // NOLINT(bugprone-unhandled-exception-at-new): `guarded` handles it.
  });
}

/// Hands out what `make` returns, for `gf_string_destroy`.
gf_status create_string(char **out, const std::function<std::string()> &make);

inline std::optional<Stream> optional_stream(const gf_stream *stream) {
  return stream ? std::optional(stream->stream) : std::nullopt;
}

} // namespace gridfold::capi
