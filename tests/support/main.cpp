#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#endif

#include "tests/support/catch.h"

std::string gridfold::test::message_of(const std::function<void()> &action) {
  try {
    action();
    return "";
  } catch (const Error &error) {
    return error.what();
  }
}

void gridfold::test::check_error(const std::function<void()> &action, ErrorKind kind,
                                 std::initializer_list<std::string_view> parts) {
  try {
    action();
    FAIL_CHECK("no error was thrown");
  } catch (const Error &error) {
    const std::string message = error.what();
    CAPTURE(message);
    CHECK(error.kind() == kind);
    for (const std::string_view part : parts) {
      CAPTURE(part);
      CHECK(message.find(part) != std::string::npos);
    }
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): Catch2 reports what it throws.
int main(int argc, char **argv) { return Catch::Session().run(argc, argv); }
