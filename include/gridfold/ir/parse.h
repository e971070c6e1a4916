// Reading the text format, which docs/text-format.md describes. `Program::str` writes it.
#pragma once

#include <gridfold/ir/op.h>
#include <gridfold/ir/program.h>
#include <gridfold/ir/type.h>
#include <gridfold/support/export.h>

#include <string>
#include <string_view>

namespace gridfold {

/// An error's message has the file name, line and column, and then that line with a caret.
GRIDFOLD_API Program parse(std::string_view text, std::string_view file_name = "<text>");
GRIDFOLD_API Program parse_file(const std::string &path);

/// Reads what `Type::str` writes.
GRIDFOLD_API Type parse_type(std::string_view text);

/// A scalar operation by its name, such as "add" or "sqrt".
GRIDFOLD_API Op parse_op(std::string_view name);

} // namespace gridfold
