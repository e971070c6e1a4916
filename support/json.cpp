#include "support/json.h"

#include "support/error.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace gridfold {

struct JsonValue::Document {
  explicit Document(std::string name) : file_name(std::move(name)) {}
  std::string file_name;
  nlohmann::json root;
};

std::string FileFormat::write(Json members, bool is_indented) const {
  Json root{{"format", name}, {"version", version}};
  for (const auto &member : members.items())
    root[member.key()] = std::move(member.value());
  return root.dump(is_indented ? 2 : -1, ' ', false, Json::error_handler_t::replace);
}

JsonValue::JsonValue(std::shared_ptr<const Document> document, const nlohmann::json &value, std::string place)
    : document_(std::move(document)), value_(&value), place_(std::move(place)) {}

JsonValue JsonValue::parse(std::string_view text, const std::string &file_name, const FileFormat &format) {
  const auto document = std::make_shared<Document>(file_name);
  // The parser would take a zero byte for the end, and drop the rest in silence.
  if (text.find('\0') != std::string_view::npos)
    fail(ErrorKind::InvalidArgument, "{}: is not JSON in UTF-8: it has a zero byte", file_name);
  try {
    document->root = nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception &error) {
    std::string_view message = error.what();
    message.remove_prefix(message.find("] ") + 2);
    fail(ErrorKind::InvalidArgument, "{}: is not JSON: {}", file_name,
         message.substr(0, message.find("; last read")));
  }
  const JsonValue root(document, document->root, "");
  if (!root.has("format"))
    fail(ErrorKind::InvalidArgument, R"({}: is not a {} file: it has no "format")", file_name, format.name);
  if (const std::string found = root["format"].text(); found != format.name)
    fail(ErrorKind::InvalidArgument, "{}: is not a {} file: its format is {}", file_name, format.name,
         json_string(found));
  if (const int version = root["version"].integer<int>(1); version > format.version)
    fail(ErrorKind::Unsupported,
         "{}: has version {}, and this gridfold reads up to version {}; use a later one", file_name, version,
         format.version);
  return root;
}

void JsonValue::refuse(std::string_view complaint) const {
  fail(ErrorKind::InvalidArgument, "{}: {}{}{}", document_->file_name, place_, place_.empty() ? "" : " ",
       complaint);
}

bool JsonValue::has(const char *key) const { return value_->contains(key); }

JsonValue JsonValue::operator[](const char *key) const {
  if (!value_->is_object())
    refuse("must be an object");
  if (!has(key))
    refuse(fmt::format(R"(has no "{}")", key));
  return {document_, value_->at(key), place_.empty() ? key : fmt::format("{}.{}", place_, key)};
}

std::vector<JsonValue> JsonValue::list() const {
  if (!value_->is_array())
    refuse("must be a list");
  std::vector<JsonValue> items;
  items.reserve(value_->size());
  for (const nlohmann::json &item : *value_)
    items.push_back({document_, item, fmt::format("{}[{}]", place_, items.size())});
  return items;
}

std::string JsonValue::text() const {
  if (!value_->is_string())
    refuse("must be a string");
  return value_->get<std::string>();
}

bool JsonValue::flag() const {
  if (!value_->is_boolean())
    refuse("must be true or false");
  return value_->get<bool>();
}

double JsonValue::positive() const {
  if (!value_->is_number() || !std::isnormal(value_->get<double>()) || value_->get<double>() < 0)
    refuse("must be a number above 0");
  return value_->get<double>();
}

std::int64_t JsonValue::whole(std::int64_t least, std::int64_t most) const {
  // Spreadsheets and scripts write 1.0 or 3.35e12. From 2^53 on, a double may have lost digits.
  const bool is_whole_float = value_->is_number_float() && std::abs(value_->get<double>()) < 0x1p53 &&
                              std::trunc(value_->get<double>()) == value_->get<double>();
  const bool fits = value_->is_number_unsigned() ? std::in_range<std::int64_t>(value_->get<std::uint64_t>())
                                                 : value_->is_number_integer() || is_whole_float;
  if (!fits || value_->get<std::int64_t>() < least || value_->get<std::int64_t>() > most)
    refuse(fmt::format("must be a whole number from {} to {}", least, most));
  return value_->get<std::int64_t>();
}

Json or_null(std::optional<double> number) { return number ? Json(*number) : Json(); }

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

} // namespace gridfold
