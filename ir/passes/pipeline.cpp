#include "ir/passes/passes.h"

#include "ir/printer.h"
#include "ir/verifier.h"
#include "support/error.h"
#include "support/log.h"

namespace gridfold::ir {

Program optimize(const Program &program) {
  struct Pass {
    std::string_view name;
    Program (*run)(const Program &);
  };
  // Sharing exposes identities such as `max(a + b, b + a)`, so simplification runs on both sides of it.
  static constexpr Pass passes[] = {
      {"contract-products", contract_products},
      {"simplify", simplify},
      {"common-subexpressions", share_common_subexpressions},
      {"simplify", simplify},
      {"dead-code", remove_dead_code},
  };
  Program current = program;
  for (const Pass &pass : passes) {
    try {
      current = pass.run(current);
      verify(current);
    } catch (const Error &error) {
      internal_error(fmt::format("the pass {} broke the program ({})", pass.name, error.what()));
    }
    log_line(Topic::Passes, [&] { return fmt::format("after {}:\n{}", pass.name, print(current)); });
  }
  return current;
}

Program shorten_chains(const Program &program) { return derive_sizes(balance_concatenations(program)); }

} // namespace gridfold::ir
