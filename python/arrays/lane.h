// The caller's streams.
#pragma once

#include "python/arrays/interpreter.h"

#include <gridfold/runtime/device.h>

namespace gridfold::python {

/// In place of a GPU's number.
constexpr int host = -1;

/// A stream as Python names it, before its device is known.
struct NamedStream {
  /// Null for the default stream.
  void *handle = nullptr;
  /// It keeps the stream alive. CuPy destroys a stream with its last reference.
  nb::object owner = {};
  /// If this is a framework's current stream: the function that gives that again, for a GPU's number.
  nb::handle source = {};

  /// From a number, or a stream of any framework's.
  static NamedStream from(nb::handle stream);
  static NamedStream current(nb::handle source, int ordinal);

  /// As DLPack and the CUDA array interface number it.
  std::uintptr_t number() const { return handle ? reinterpret_cast<std::uintptr_t>(handle) : 1; }
};

/// A stream on its device. Making, copying or dropping one needs the GIL.
struct Lane {
  Lane(int gpu, NamedStream stream_name);

  /// What its framework now calls the current stream, or else this again.
  Lane now() const { return name.source ? Lane(ordinal, NamedStream::current(name.source, ordinal)) : *this; }
  void wait_for(const Lane &other) const;

  int ordinal;
  NamedStream name;
  Stream stream;
};

} // namespace gridfold::python
