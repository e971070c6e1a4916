#pragma once

#include "ir/module.h"

#include <llvm/Support/SaveAndRestore.h>

namespace gridfold::ir {

/// While it lives, new arrays go by an operation's name in plans and faults. The outermost name wins, since
/// it is the one that the user wrote. The name must outlive the module.
class LentName {
public:
  LentName(Module &module, std::string_view name)
      : origin_(module.origin, module.origin.empty() ? name : module.origin) {}

private:
  llvm::SaveAndRestore<std::string_view> origin_;
};

} // namespace gridfold::ir
