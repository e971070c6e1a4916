#include "tools/json_array.h"

#include "tools/common.h"

#include <gridfold/ir/half.h>

#include <nlohmann/json.hpp>

#include <cmath>
#include <cstring>
#include <utility>

namespace gridfold::tool {
namespace {

using Json = nlohmann::json;

/// Calls `visit` with a zero of the C++ type that stores a primitive.
template <class Visit> void with_host_type(Primitive type, const Visit &visit) {
  switch (type) {
  case Primitive::Bool: return visit(false);
  case Primitive::I8: return visit(std::int8_t{});
  case Primitive::I16: return visit(std::int16_t{});
  case Primitive::I32: return visit(std::int32_t{});
  case Primitive::I64: return visit(std::int64_t{});
  case Primitive::U8: return visit(std::uint8_t{});
  case Primitive::U16: return visit(std::uint16_t{});
  case Primitive::U32: return visit(std::uint32_t{});
  case Primitive::U64: return visit(std::uint64_t{});
  case Primitive::F16: return visit(f16{});
  case Primitive::BF16: return visit(bf16{});
  case Primitive::F32: return visit(0.0F);
  case Primitive::F64: return visit(0.0);
  }
}

/// The narrowest C++ float that holds a `T`.
template <class T> auto widen(T value) {
  return static_cast<std::conditional_t<std::is_same_v<T, double>, double, float>>(value);
}

std::optional<double> special_float(std::string_view word) {
  if (word == "nan")
    return NAN;
  return word == "inf" || word == "-inf" ? std::optional<double>(word == "inf" ? INFINITY : -INFINITY)
                                         : std::nullopt;
}

template <class T> std::optional<T> convert(const Json &value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value.is_boolean() ? std::optional(value.get<bool>()) : std::nullopt;
  } else if constexpr (std::is_integral_v<T>) {
    const auto fitted = [](auto number) {
      return std::in_range<T>(number) ? std::optional(static_cast<T>(number)) : std::nullopt;
    };
    if (value.is_number_unsigned())
      return fitted(value.get<std::uint64_t>());
    // 2.0 and 1e6 are whole numbers too, as long as reading them as a double lost nothing.
    const bool is_whole = value.is_number_float() && std::abs(value.get<double>()) < 0x1p53 &&
                          std::trunc(value.get<double>()) == value.get<double>();
    return value.is_number_integer() || is_whole ? fitted(value.get<std::int64_t>()) : std::nullopt;
  } else {
    if (const std::optional<double> special =
            value.is_string() ? special_float(value.get<std::string>()) : std::nullopt)
      return static_cast<T>(*special);
    if (!value.is_number())
      return std::nullopt;
    // The reader makes "-0" a signed integer, and "0" an unsigned one.
    const bool is_minus_zero =
        value.type() == Json::value_t::number_integer && value.get<std::int64_t>() == 0;
    const auto rounded = static_cast<T>(is_minus_zero ? -0.0 : value.get<double>());
    return std::isinf(widen(rounded)) ? std::nullopt : std::optional(rounded);
  }
}

class Reader {
public:
  Reader(const Json &root, const Type &type, int rank) : type_(type), leaves_(type.leaves().size()) {
    // The first entry along each axis gives the shape, and all others must agree.
    const Json *first = &root;
    for (int axis = 0; axis < rank; ++axis) {
      const bool has_entries = first && first->is_array() && !first->empty();
      shape_.push_back(has_entries ? std::ssize(*first) : 0);
      first = has_entries ? &first->front() : nullptr;
    }
    read_axis(root, 0);
  }

  Array result() const {
    Array array = Array::zeros(type_, shape_);
    for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf)
      std::memcpy(array.data(leaf), leaves_[leaf].data(), leaves_[leaf].size());
    return array;
  }

private:
  [[noreturn]] void mismatch(const std::string &expected, const Json &found) const {
    refuse("expected {}{}, but found {}", expected,
           path_.empty() ? "" : fmt::format(" at [{}]", fmt::join(path_, "][")),
           found.is_array()    ? fmt::format("a list of {}", found.size())
           : found.is_object() ? "an object"
                               : found.dump());
  }

  template <class Visit> void each_entry(const Json &list, const Visit &visit) {
    for (path_.push_back(0); path_.back() < list.size(); ++path_.back())
      visit(list[path_.back()], path_.back());
    path_.pop_back();
  }

  void read_axis(const Json &value, std::size_t axis) {
    if (axis == shape_.size()) {
      next_leaf_ = 0;
      read_element(value, type_);
      return;
    }
    if (!value.is_array())
      mismatch(fmt::format("a list, for an array of {} of rank {}", type_.str(), shape_.size()), value);
    if (std::ssize(value) != shape_[axis])
      mismatch(fmt::format("a list of {}, like the first", shape_[axis]), value);
    each_entry(value, [&](const Json &entry, std::size_t) { read_axis(entry, axis + 1); });
  }

  void read_element(const Json &value, const Type &type) {
    if (type.is_tuple()) {
      if (!value.is_array() || value.size() != type.fields().size())
        mismatch(fmt::format("a list of {} for {}", type.fields().size(), type.str()), value);
      each_entry(value,
                 [&](const Json &entry, std::size_t field) { read_element(entry, type.fields()[field]); });
      return;
    }
    with_host_type(type.primitive(), [&]<class T>(T) {
      const std::optional<T> converted = convert<T>(value);
      if (!converted)
        mismatch(value.is_number() && !std::is_same_v<T, bool>
                     ? fmt::format("a number that {} can hold", type.str())
                     : "a value of " + type.str(),
                 value);
      leaves_[next_leaf_++].append(reinterpret_cast<const char *>(&*converted), sizeof(T));
    });
  }

  const Type &type_;
  Shape shape_;
  std::vector<std::string> leaves_;
  std::size_t next_leaf_ = 0;
  std::vector<std::size_t> path_;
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

Array read_json_array(std::string_view text, const Type &type, int rank) {
  try {
    // A shell strips the quotes from a lone "inf".
    return Reader(special_float(text) ? Json(text) : Json::parse(text), type, rank).result();
  } catch (const Json::exception &error) {
    const std::string_view reason = error.what();
    refuse("it is neither a file nor valid JSON ({})", reason.substr(reason.find(']') + 2));
  }
}

std::string write_json_array(const Array &host, std::int64_t edge) { return Writer(host, edge).text; }

} // namespace gridfold::tool
