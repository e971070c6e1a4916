#include "runtime/measure/own_variants.h"

#include "runtime/storage.h"
#include "support/error.h"

#include <gridfold/ir/parse.h>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace gridfold::runtime {
namespace {

constexpr std::size_t most_variants = 4096;

void check_macro_name(const std::string &name, const NamedValues &sizes) {
  if (name.empty() || llvm::isDigit(name.front()) ||
      !llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; }))
    fail(ErrorKind::InvalidArgument, "sweep: '{}' is not a macro's name", name);
  // Expressions and exports put macros beside these.
  if (sizes.contains(name) || llvm::is_contained(std::array{"block", "items", "device", "program", "kernel",
                                                            "elements", "block_size_x", "items_per_thread",
                                                            "grid", "microseconds", "finalist", "correct"},
                                                 name))
    fail(ErrorKind::InvalidArgument, "sweep: the name {} is taken, so give that macro another", name);
}

void check_macro_values(const std::string &name, const std::vector<std::string> &values) {
  if (values.empty())
    fail(ErrorKind::InvalidArgument, "sweep: the macro {} has no values", name);
  for (const std::string &value : values)
    if (value.empty() || !llvm::all_of(value, llvm::isPrint))
      fail(ErrorKind::InvalidArgument, "sweep: each value of the macro {} must be some printable ASCII",
           name);
}

std::map<std::string, std::vector<std::string>> axes_of(const OwnKernel &kernel, const NamedValues &sizes,
                                                        const std::vector<int> &blocks) {
  std::map<std::string, std::vector<std::string>> axes = kernel.parameters;
  for (const std::string &name : {kernel.block_macro, kernel.items_macro})
    if (!name.empty() && !axes.try_emplace(name).second)
      fail(ErrorKind::InvalidArgument, "sweep: the macro {} is given twice", name);
  for (const auto &axis : axes)
    check_macro_name(axis.first, sizes);
  axes.erase(kernel.items_macro);
  if (!kernel.block_macro.empty())
    for (const int block : blocks.empty() ? std::vector{32, 64, 128, 256, 512, 1024} : blocks)
      axes[kernel.block_macro].push_back(std::to_string(block));
  return axes;
}

} // namespace

Expression::Expression(std::string role, std::string text, const NamedValues &names)
    : role_(std::move(role)), text_(std::move(text)), executable_(compiled(names)) {}

void Expression::refuse(std::string_view complaint) const {
  fail(ErrorKind::InvalidArgument, "the expression '{}' for {}: {}", text_, role_, complaint);
}

Executable Expression::compiled(const NamedValues &names) const {
  if (text_.find_first_of("\r\n#") != std::string::npos)
    refuse("it must be one line, with no comment");
  std::string source;
  for (const auto &named : names)
    if (text_.find(named.first) != std::string::npos)
      source += fmt::format("input {}: i64\n", named.first);
  source += fmt::format("the_expression = i64({})\noutput the_expression", text_);
  try {
    return Executable(parse(source, role_), {.backend = Backend::Interpreter});
  } catch (const Error &error) {
    // Its place is in a program that the user never saw.
    const llvm::StringRef line = llvm::StringRef(error.what()).split('\n').first;
    refuse(line.contains("error: ") ? line.split("error: ").second : line);
  }
}

std::int64_t Expression::at(const NamedValues &values) const {
  std::vector<Array> inputs;
  for (const Port &port : executable_.program().inputs())
    inputs.push_back(host_scalar(Primitive::I64, static_cast<std::uint64_t>(values.at(port.name))));
  std::optional<Array> value;
  try {
    value = executable_.run(inputs).outputs()[0];
  } catch (const Error &error) {
    refuse(error.what());
  }
  if (value->type() != Primitive::I64 || !value->shape().empty())
    refuse("it must be one number");
  return *static_cast<const std::int64_t *>(value->data());
}

NamedValues values_of(NamedValues sizes, const Macros &macros) {
  for (const auto &[name, text] : macros)
    if (std::int64_t value = 0; llvm::to_integer(text, value))
      sizes[name] = value;
  return sizes;
}

std::vector<Macros> variants_of(const OwnKernel &kernel, const NamedValues &sizes,
                                const std::vector<int> &blocks) {
  std::vector<Macros> variants(1);
  for (const auto &[name, values] : axes_of(kernel, sizes, blocks)) {
    check_macro_values(name, values);
    if (variants.size() * values.size() > most_variants)
      fail(ErrorKind::InvalidArgument, "sweep: the macros' values have more than {} combinations",
           most_variants);
    for (const Macros &earlier : std::exchange(variants, {}))
      for (const std::string &value : values)
        variants.emplace_back(earlier)[name] = value;
  }
  if (!kernel.where.empty())
    std::erase_if(variants, [&](const Macros &macros) {
      const NamedValues values = values_of(sizes, macros);
      return Expression("where", kernel.where, values).at(values) == 0;
    });
  if (variants.empty())
    fail(ErrorKind::InvalidArgument, "sweep: '{}' holds for no combination of the macros", kernel.where);
  return variants;
}

} // namespace gridfold::runtime
