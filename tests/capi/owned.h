#pragma once

#include "tests/support/catch.h"

#include <gridfold/c_api.h>

#define OK(call)                                                                                             \
  do {                                                                                                       \
    const gf_status status = (call);                                                                         \
    INFO(#call << ": " << gf_last_error());                                                                  \
    REQUIRE(status == GF_OK);                                                                                \
  } while (false)

namespace gridfold::test {

/// A handle that can be passed both as an argument and as a place for a result.
template <class T, void (*Destroy)(T *)> struct Owned {
  Owned() = default;
  Owned(const Owned &) = delete;
  Owned &operator=(const Owned &) = delete;
  ~Owned() { Destroy(handle); }
  operator T *() const { return handle; }
  T *handle = nullptr;
};

using OwnedString = Owned<char, gf_string_destroy>;

} // namespace gridfold::test
