#include "tools/npy_header.h"

#include "tools/common.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

namespace gridfold::tool {
namespace {

constexpr int max_nesting = 32;

constexpr auto type_codes = std::to_array<std::pair<std::string_view, Primitive>>({{"b1", Primitive::Bool},
                                                                                   {"i1", Primitive::I8},
                                                                                   {"i2", Primitive::I16},
                                                                                   {"i4", Primitive::I32},
                                                                                   {"i8", Primitive::I64},
                                                                                   {"u1", Primitive::U8},
                                                                                   {"u2", Primitive::U16},
                                                                                   {"u4", Primitive::U32},
                                                                                   {"u8", Primitive::U64},
                                                                                   {"f2", Primitive::F16},
                                                                                   {"V2", Primitive::BF16},
                                                                                   {"f4", Primitive::F32},
                                                                                   {"f8", Primitive::F64}});

class DictionaryReader {
public:
  explicit DictionaryReader(std::string_view text) : rest_(text) {}

  NpyHeader read() {
    std::vector<std::string_view> missing{"descr", "fortran_order", "shape"};
    expect("{");
    until("}", [&] {
      const std::string_view key = string();
      if (std::erase(missing, key) == 0)
        refuse("the header has an unknown or repeated key, '{}'", key);
      expect(":");
      if (key == "descr")
        header_.type = type(0);
      else if (key == "shape")
        shape();
      else if (header_.fortran_order = accept("True"); !header_.fortran_order)
        expect("False");
    });
    if (!missing.empty())
      refuse("the header has no '{}'", missing[0]);
    return header_;
  }

private:
  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view text) {
    skip_space();
    const bool found = rest_.starts_with(text);
    rest_.remove_prefix(found ? text.size() : 0);
    return found;
  }

  [[noreturn]] static void damaged(std::string_view expected) {
    refuse("the header is damaged: expected {}", expected);
  }

  void expect(std::string_view text) {
    if (!accept(text))
      damaged(fmt::format("'{}'", text));
  }

  template <class Item> void until(std::string_view close, const Item &item) {
    while (!accept(close)) {
      item();
      if (!accept(",")) {
        expect(close);
        return;
      }
    }
  }

  /// With its escapes left in. They occur only in names, which are not used.
  std::string_view string() {
    skip_space();
    const char quote = rest_.empty() ? '\0' : rest_[0];
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != quote)
      end += rest_[end] == '\\' ? 2 : 1;
    if ((quote != '\'' && quote != '"') || end >= rest_.size())
      damaged("a string");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void shape() {
    expect("(");
    until(")", [&] {
      std::int64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), extent);
      if (error != std::errc() || extent < 0)
        damaged("an extent");
      rest_.remove_prefix(end - rest_.begin());
      accept("L"); // Python 2 wrote this after a long.
      header_.shape.push_back(extent);
    });
  }

  Type primitive(std::string_view code) {
    const bool has_order = code.find_first_of("<>|=") == 0;
    const auto *found = std::ranges::find(type_codes, code.substr(has_order ? 1 : 0),
                                          [](const auto &row) { return row.first; });
    if (found == type_codes.end())
      refuse("it holds NumPy's '{}', and only bools, integers, floats of 16 to 64 bits and structures of "
             "those can be read",
             code);
    header_.leaves.push_back({header_.record_bytes, code[0] == '>'});
    header_.record_bytes += size_of(found->second);
    return found->second;
  }

  void padding(std::string_view code) {
    std::uint32_t bytes = 0;
    if (!code.starts_with("|V") || std::from_chars(code.begin() + 2, code.end(), bytes).ptr != code.end())
      damaged("padding, since the field has no name");
    header_.record_bytes += bytes;
  }

  /// Empty for the padding of an aligned structure.
  std::optional<Type> field(int depth) {
    expect("(");
    std::string_view name;
    if (accept("("))
      until(")", [&] { name = string(); }); // A title, then the name.
    else
      name = string();
    expect(",");
    std::optional<Type> result;
    if (name.empty())
      padding(string());
    else
      result = type(depth + 1);
    until_field_ends(name);
    return result;
  }

  void until_field_ends(std::string_view name) {
    accept(",");
    if (!accept(")"))
      refuse("the field '{}' is itself an array, which a tuple cannot hold", name);
  }

  Type type(int depth) {
    if (!accept("["))
      return primitive(string());
    if (depth >= max_nesting)
      refuse("its structures nest more than {} deep", max_nesting);
    std::vector<Type> fields;
    until("]", [&] {
      if (std::optional<Type> next = field(depth))
        fields.push_back(std::move(*next));
    });
    return fields.size() == 1 ? fields[0] : Type::tuple(std::move(fields));
  }

  std::string_view rest_;
  NpyHeader header_;
};

std::string descriptor(const Type &type) {
  if (!type.is_tuple()) {
    const auto *found =
        std::ranges::find(type_codes, type.primitive(), [](const auto &row) { return row.second; });
    return fmt::format("'{}{}'", size_of(found->second) == 1 ? '|' : '<', found->first);
  }
  std::vector<std::string> fields;
  for (const Type &field : type.fields())
    fields.push_back(fmt::format("('f{}', {})", fields.size(), descriptor(field)));
  return fmt::format("[{}]", fmt::join(fields, ", "));
}

} // namespace

NpyHeader read_npy_header(std::string_view file) {
  if (!file.starts_with(npy_magic.substr(0, file.size())))
    refuse("it is not a .npy file");
  const auto byte = [&](std::size_t offset) {
    if (offset >= file.size())
      refuse("it is truncated: it has {} bytes, and ends inside its header", file.size());
    return std::size_t{static_cast<unsigned char>(file[offset])};
  };
  const std::size_t version = byte(6);
  if (version < 1 || version > 3)
    refuse("it is version {} of the .npy format, and only 1 to 3 can be read", version);
  const std::size_t start = version == 1 ? 10 : 12;
  std::size_t length = 0;
  for (std::size_t offset = start; offset-- > 8;)
    length = length << 8 | byte(offset);
  byte(start + length - 1);
  NpyHeader header = DictionaryReader(file.substr(start, length)).read();
  header.data_offset = start + length;
  return header;
}

std::string make_npy_header(const Type &type, const Shape &shape, std::size_t least_bytes) {
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({}{}), }}",
                                 descriptor(type), fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  constexpr std::size_t alignment = 64;
  if (least_bytes > alignment)
    text.resize(std::max(text.size(), least_bytes - alignment), ' ');
  const bool is_long = text.size() + alignment > 0xffff;
  const std::size_t start = is_long ? 12 : 10;
  text.append(alignment - 1 - ((start + text.size()) % alignment), ' ').push_back('\n');
  std::string header(npy_magic);
  header += {is_long ? '\2' : '\1', '\0'};
  for (std::size_t length = text.size(); header.size() < start; length >>= 8)
    header += static_cast<char>(length & 0xff);
  return header + text;
}

} // namespace gridfold::tool
