#include "tools/json_array.h"

#include "tools/common.h"
#include "tools/elements.h"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace gridfold::tool {
namespace {

bool is_special_float(std::string_view word) { return word == "nan" || word == "inf" || word == "-inf"; }

/// Checks lists and values against the type as they come, so that no tree is built.
class JsonArrayReader {
public:
  JsonArrayReader(const Type &type, int rank) : type_(type), shape_(rank, unknown), builder_(type) {}

  enum class Kind { Number, Bool, String, Other };

  void value(Kind kind, std::string_view text) {
    const auto found = [&] { return kind == Kind::String ? quote(text) : std::string(text.substr(0, 80)); };
    if (const Type *element = next_element(); !element || element->is_tuple())
      mismatch(expected_list(element), found());
    const bool is_right_kind = builder_.next_type() == Primitive::Bool
                                   ? kind == Kind::Bool
                                   : kind == Kind::Number || (kind == Kind::String && is_special_float(text));
    if (!is_right_kind || !builder_.add(text))
      mismatch(builder_.expected(kind == Kind::Number ? text : ""), found());
    count_entry();
  }

  void start_list() {
    const Type *element = next_element();
    if (element && !element->is_tuple())
      mismatch(builder_.expected(""), "a list");
    tuples_.push_back(element);
    path_.push_back(0);
  }

  void end_list() {
    const std::int64_t length = path_.back();
    const Type *tuple = leave_list();
    if (tuple && length != std::ssize(tuple->fields()))
      mismatch(expected_list(tuple), fmt::format("a list of {}", length));
    if (!tuple) {
      // The first list along each axis gives its extent, and all others must agree.
      std::int64_t &extent = shape_[path_.size()];
      if (extent != unknown && extent != length)
        mismatch(fmt::format("a list of {}, like the first", extent), fmt::format("a list of {}", length));
      extent = length;
    }
    count_entry();
  }

  Array finish() {
    std::ranges::replace(shape_, unknown, std::int64_t{0});
    return builder_.finish(shape_);
  }

private:
  static constexpr std::int64_t unknown = -1;

  /// Null where an axis comes next.
  const Type *next_element() {
    if (path_.size() <= shape_.size())
      return path_.size() == shape_.size() ? &type_ : nullptr;
    if (path_.back() == std::ssize(tuples_.back()->fields()))
      mismatch(expected_list(leave_list()), "a longer one");
    return &tuples_.back()->fields()[path_.back()];
  }

  const Type *leave_list() {
    const Type *tuple = tuples_.back();
    tuples_.pop_back();
    path_.pop_back();
    return tuple;
  }

  void count_entry() {
    if (!path_.empty())
      ++path_.back();
  }

  std::string expected_list(const Type *tuple) const {
    return tuple ? fmt::format("a list of {} for {}", tuple->fields().size(), tuple->str())
                 : fmt::format("a list, for an array of {} of rank {}", type_.str(), shape_.size());
  }

  [[noreturn]] void mismatch(std::string_view expected, std::string_view found) const {
    refuse("expected {}{}, but found {}", expected,
           path_.empty() ? "" : fmt::format(" at [{}]", fmt::join(path_, "][")), found);
  }

  const Type &type_;
  Shape shape_;
  ArrayBuilder builder_;
  /// For each open list: the entries so far, and the tuple that it is, or null for an axis.
  std::vector<std::int64_t> path_;
  std::vector<const Type *> tuples_;
};

/// Passes RapidJSON's events to the reader: all of them, or those of one member of an object at the top.
class JsonEvents : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonEvents> {
  using Kind = JsonArrayReader::Kind;
  using Size = rapidjson::SizeType;

public:
  JsonEvents(JsonArrayReader &reader, const Selection &selection) : reader_(reader), selection_(selection) {}

  // NOLINTBEGIN(readability-identifier-naming,bugprone-derived-*): RapidJSON names these.
  bool Null() { return value(Kind::Other, "null"); }
  bool Bool(bool truth) { return value(Kind::Bool, truth ? "true" : "false"); }
  bool RawNumber(const char *text, Size size, bool) { return value(Kind::Number, {text, size}); }
  bool String(const char *text, Size size, bool) { return value(Kind::String, {text, size}); }

  bool StartArray() {
    if (is_wanted())
      reader_.start_list();
    return descend();
  }

  bool EndArray(Size) {
    --depth_;
    if (is_wanted())
      reader_.end_list();
    return true;
  }

  bool StartObject() {
    is_object_ |= depth_ == 0;
    value(Kind::Other, "an object");
    return descend();
  }

  bool Key(const char *text, Size size, bool) {
    if (depth_ != 1)
      return true;
    keys_.emplace_back(text, size);
    is_in_member_ = keys_.back() == selection_.name();
    if (is_in_member_ && std::exchange(has_member_, true))
      refuse("it has two keys named {}", quote(selection_.name()));
    return true;
  }

  bool EndObject(Size) {
    if (--depth_ == 0 && !has_member_)
      selection_.refuse_among("key", keys_);
    return true;
  }
  // NOLINTEND(readability-identifier-naming,bugprone-derived-*)

private:
  bool is_wanted() const {
    if (!is_object_ && selection_.part)
      refuse("it is not an object, so it has no key named {}", quote(*selection_.part));
    return !is_object_ || is_in_member_;
  }

  bool value(Kind kind, std::string_view text) {
    if (is_wanted())
      reader_.value(kind, text);
    return true;
  }

  /// The parser recurses, and no type bounds the members that are passed over.
  bool descend() {
    constexpr int deepest = 256;
    if (++depth_ > deepest)
      refuse("it is nested more than {} deep", deepest);
    return true;
  }

  JsonArrayReader &reader_;
  const Selection &selection_;
  std::vector<std::string> keys_;
  int depth_ = 0;
  bool is_object_ = false;
  bool is_in_member_ = false;
  bool has_member_ = false;
};

class Writer {
public:
  Writer(const Array &host, std::int64_t edge) : host_(host), edge_(edge) { write_axis(0, 0); }

  std::string text;

private:
  void write_axis(std::size_t axis, std::int64_t outer) {
    if (axis == host_.shape().size()) {
      next_leaf_ = 0;
      write_element(host_.type(), outer);
      return;
    }
    const std::int64_t extent = host_.shape()[axis];
    text += '[';
    for (std::int64_t i = 0; i < extent; ++i) {
      text += i == 0 ? "" : ", ";
      if (edge_ > 0 && i == edge_ && extent > 2 * edge_) {
        text += "..., ";
        i = extent - edge_;
      }
      write_axis(axis + 1, (outer * extent) + i);
    }
    text += ']';
  }

  void write_element(const Type &type, std::int64_t offset) {
    if (type.is_tuple()) {
      for (const Type &field : type.fields()) {
        text += &field == type.fields().data() ? "[" : ", ";
        write_element(field, offset);
      }
      text += ']';
      return;
    }
    with_host_type(type.primitive(), [&]<class T>(T) {
      const void *data = host_.data(next_leaf_++);
      if constexpr (std::is_same_v<T, bool>)
        text += static_cast<const char *>(data)[offset] != 0 ? "true" : "false";
      else if constexpr (std::is_integral_v<T>)
        text += std::to_string(static_cast<const T *>(data)[offset]);
      else
        write_float(widen(static_cast<const T *>(data)[offset]));
    });
  }

  template <class F> void write_float(F value) {
    const std::string digits = std::isnan(value) ? "nan" : fmt::format("{}", value);
    if (!std::isfinite(value))
      text += '"' + digits + '"';
    else
      text += digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
  }

  const Array &host_;
  std::int64_t edge_;
  std::size_t next_leaf_ = 0;
};

} // namespace

Array read_json_array(std::string_view text, const Type &type, int rank, const Selection &selection) {
  JsonArrayReader reader(type, rank);
  // A shell strips the quotes from a lone "inf".
  if (is_special_float(text)) {
    reader.value(JsonArrayReader::Kind::String, text);
    return reader.finish();
  }
  // Numbers come as text, since only the type says whether their digits must all be kept.
  constexpr unsigned flags = rapidjson::kParseNanAndInfFlag | rapidjson::kParseNumbersAsStringsFlag;
  JsonEvents events(reader, selection);
  rapidjson::MemoryStream stream(text.data(), text.size());
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<flags>(stream, events);
  if (!result.IsError() && stream.Tell() == text.size())
    return reader.finish();
  // The parser takes a zero byte for the end.
  const std::string_view before = text.substr(0, result.IsError() ? result.Offset() : stream.Tell());
  throw NotJson(ErrorKind::InvalidArgument,
                fmt::format("line {}, column {}: {}", std::ranges::count(before, '\n') + 1,
                            before.size() - before.rfind('\n'),
                            result.IsError() ? rapidjson::GetParseError_En(result.Code()) : "A zero byte."));
}

std::string write_json_array(const Array &host, std::int64_t edge) { return Writer(host, edge).text; }

} // namespace gridfold::tool
