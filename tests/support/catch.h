// Catch2 2 and 3 behind one header.
#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <gridfold/support/error.h>

#include <functional>
#include <initializer_list>
#include <string_view>

namespace gridfold::test {

/// The message of the error that `action` throws, or "" if it throws none.
std::string message_of(const std::function<void()> &action);

/// Checks that `action` throws an error of this kind whose message has each of these parts.
void check_error(const std::function<void()> &action, ErrorKind kind,
                 std::initializer_list<std::string_view> parts);

} // namespace gridfold::test

#define CHECK_ERROR(statement, kind, ...)                                                                    \
  do {                                                                                                       \
    INFO(#statement);                                                                                        \
    ::gridfold::test::check_error([&] { statement; }, ::gridfold::ErrorKind::kind, {__VA_ARGS__});           \
  } while (false)
