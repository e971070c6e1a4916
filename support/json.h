// The stored JSON formats. Reading is strict, and a message names the file and the place in it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gridfold {

using Json = nlohmann::ordered_json;

/// What a stored file says that it is.
struct FileFormat {
  std::string_view name;
  /// The one that is written. Every earlier one can be read.
  int version;

  /// The text of a file with these members after its "format" and "version". Bytes that are not UTF-8 are
  /// replaced.
  std::string write(Json members, bool is_indented = true) const;
};

class JsonValue {
public:
  /// The top-level object of a file in that format.
  static JsonValue parse(std::string_view text, const std::string &file_name, const FileFormat &format);

  bool has(const char *key) const;
  JsonValue operator[](const char *key) const;
  std::vector<JsonValue> list() const;
  std::string text() const;
  bool flag() const;
  /// Finite, and above 0.
  double positive() const;

  template <class Integer>
  Integer integer(std::int64_t least, std::int64_t most = std::numeric_limits<int>::max()) const {
    return static_cast<Integer>(whole(least, most));
  }

  /// Throws, as in "f.json: kernels[2].block must be even".
  [[noreturn]] void refuse(std::string_view complaint) const;

private:
  struct Document;
  JsonValue(std::shared_ptr<const Document> document, const nlohmann::json &value, std::string place);
  std::int64_t whole(std::int64_t least, std::int64_t most) const;

  std::shared_ptr<const Document> document_;
  const nlohmann::json *value_;
  std::string place_;
};

Json or_null(std::optional<double> number);

/// A JSON string. Bytes that are not UTF-8 are replaced.
std::string json_string(std::string_view text);

} // namespace gridfold
