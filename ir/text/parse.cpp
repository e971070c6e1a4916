#include <gridfold/ir/parse.h>

#include "ir/text/elaborator.h"
#include "support/error.h"
#include "support/file.h"

namespace gridfold {

constexpr std::size_t max_bytes = 64 << 20;

Program parse(std::string_view text, std::string_view file_name) {
  if (text.size() > max_bytes)
    fail(ErrorKind::InvalidProgram, "{}: has {} bytes, and a program may have at most {}", file_name,
         text.size(), max_bytes);
  const ir::Source source(text, file_name);
  const ir::SyntaxTree tree = ir::parse_syntax(source);
  return ir::Elaborator(source, tree).run();
}

Program parse_file(const std::string &path) { return parse(read_whole_file(path, max_bytes), path); }

Type parse_type(std::string_view text) { return ir::parse_whole_type(ir::Source(text, "<type>")); }

Op parse_op(std::string_view name) {
  const ir::OpInfo *op = ir::op_named(name);
  if (!op)
    fail(ErrorKind::InvalidProgram, "apply: there is no scalar operation named '{}'", name);
  return op->op;
}

} // namespace gridfold
