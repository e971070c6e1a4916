#include "support/error.h"

namespace gridfold {

Error::Error(ErrorKind kind, const std::string &message) : std::runtime_error(message), kind_(kind) {}

void internal_error(const std::string &what) {
  fail(ErrorKind::Internal, "internal error: {}. This is a bug in gridfold; please report it", what);
}

} // namespace gridfold
