#include "tools/inputs.h"

#include "tools/csv_array.h"
#include "tools/elements.h"
#include "tools/input_file.h"
#include "tools/json_array.h"
#include "tools/npy.h"
#include "tools/npy_header.h"
#include "tools/npy_parts.h"
#include "tools/npz.h"

#include <iconv.h>

#include <filesystem>

namespace gridfold::tool {
namespace {

enum class InputFormat { Npy, Npz, Json, Csv };

constexpr std::size_t most_text_bytes = 1 << 30;

std::optional<InputFormat> format_named(const std::string &path) {
  using enum InputFormat;
  const std::string name = lower_case(path);
  for (const auto &[ending, format] :
       {std::pair{".npy", Npy}, {".npz", Npz}, {".json", Json}, {".csv", Csv}, {".tsv", Csv}})
    if (name.ends_with(ending))
      return format;
  return std::nullopt;
}

bool is_utf16(std::string_view bytes) {
  return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
}

/// With no byte order mark.
std::string to_utf8(std::string bytes) {
  if (!is_utf16(bytes))
    return std::move(bytes.erase(0, bytes.starts_with("\xef\xbb\xbf") ? 3 : 0));
  std::string text(bytes.size() / 2 * 3, '\0');
  char *from = bytes.data();
  char *to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    refuse("it is in UTF-16, which this system's iconv cannot convert; save it as UTF-8");
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  if (unread > 0)
    refuse("it starts as UTF-16, but is not at byte {}", bytes.size() - unread);
  text.resize(text.size() - room);
  return text;
}

Array read_text(InputFile &file, std::optional<InputFormat> format, const Port &port,
                const Selection &selection) {
  if (!is_utf16(file.start()) && file.start().find('\0') != std::string_view::npos)
    refuse("it is not a .npy file, an archive of them, or text in UTF-8 or in UTF-16 with a byte order mark");
  const std::string text = to_utf8(file.take(most_text_bytes));
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  const bool opens_as_json = first != std::string::npos && (text[first] == '[' || text[first] == '{');
  if (format ? format == InputFormat::Csv : !opens_as_json)
    return read_csv_array(text, port.type, port.rank, selection);
  return read_json_array(text, port.type, port.rank, selection);
}

/// Its first bytes say which binary format it is, whatever its name.
Source read_input_file(InputFile &file, const InputPath &path, const Port &port) {
  const Selection selection{path.part, port.name};
  const std::optional<InputFormat> format = format_named(path.file);
  if (file.start().starts_with(npy_magic)) {
    if (path.part)
      refuse("a .npy file is one array, so it has no part named {}", quote(*path.part));
    if (file.is_long() && port.rank > 0)
      return npy_reader(path.file, read_npy_header(file.start()));
    return read_npy(file.take());
  }
  if (file.start().starts_with("PK\3\4") || format == InputFormat::Npz) {
    if (!file.is_plain())
      refuse("a zip archive must be a plain file, and not a pipe");
    return read_npz(path.file, selection);
  }
  // The .npy reader says what is wrong with it.
  return format == InputFormat::Npy ? read_npy(file.start()) : read_text(file, format, port, selection);
}

} // namespace

std::optional<InputPath> find_input_path(const std::string &value) {
  // A stray file named "5" must not take the place of the number.
  if (is_number(value) || value == "true" || value == "false")
    return std::nullopt;
  std::optional<InputPath> missing;
  for (std::size_t end = value.size(); end != std::string::npos && end > 0; end = value.rfind(':', end - 1)) {
    InputPath path{value.substr(0, end), std::nullopt};
    if (end < value.size())
      path.part = value.substr(end + 1);
    std::error_code ignored;
    const std::filesystem::file_status status = std::filesystem::status(path.file, ignored);
    if (exists(status) && !(path.part && is_directory(status)))
      return path;
    if (!missing && format_named(path.file))
      missing = path;
  }
  return missing;
}

Array loaded(const Source &source) {
  const auto *reader = std::get_if<Reader>(&source);
  return reader ? reader->read(0, 0, reader->shape[0]) : std::get<Array>(source);
}

Array read_input(const Port &port, const std::string &value) { return loaded(open_input(port, value)); }

Source open_input(const Port &port, const std::string &value) {
  const std::optional<InputPath> path = find_input_path(value);
  std::string where;
  try {
    if (!path)
      return read_json_array(value, port.type, port.rank, {.input = port.name});
    InputFile file(path->file);
    where = value + ": ";
    Source source = read_input_file(file, *path, port);
    const auto *reader = std::get_if<Reader>(&source);
    const Type &type = reader ? reader->type : std::get<Array>(source).type();
    const Shape &shape = reader ? reader->shape : std::get<Array>(source).shape();
    if (type != port.type || std::ssize(shape) != port.rank)
      refuse("expected {} of rank {}, but found {} of rank {}", port.type.str(), port.rank,
             describe(type, shape), shape.size());
    return source;
  } catch (const NotJson &error) {
    refuse("input {}: {}it is {} valid JSON: {}", port.name, where, path ? "not" : "neither a file nor",
           error.what());
  } catch (const Error &error) {
    refuse("input {}: {}{}", port.name, where, error.what());
  }
}

} // namespace gridfold::tool
