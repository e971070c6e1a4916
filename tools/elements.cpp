#include "tools/elements.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <utility>

namespace gridfold::tool {
namespace {

/// Of the whole text, which may have a plus sign.
template <class T> std::errc parse_number(std::string_view text, T &number) {
  if (text.starts_with('+') && !text.starts_with("+-"))
    text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return end == text.data() + text.size() ? error : std::errc::invalid_argument;
}

std::optional<double> parse_double(std::string_view text) {
  double number = 0;
  const std::errc error = parse_number(text, number);
  if (error != std::errc::result_out_of_range)
    return error == std::errc() ? std::optional(number) : std::nullopt;
  // from_chars does not tell too large from too small, which only rounds to zero.
  number = std::strtod(std::string(text).c_str(), nullptr);
  return std::isinf(number) ? std::nullopt : std::optional(number);
}

template <class T> std::optional<T> parse_primitive(std::string_view text) {
  if constexpr (std::is_same_v<T, bool>) {
    const std::string word = lower_case(text);
    const bool is_true = word == "true" || parse_double(text) == 1;
    return is_true || word == "false" || parse_double(text) == 0 ? std::optional(is_true) : std::nullopt;
  } else if constexpr (std::is_integral_v<T>) {
    if (T exact = 0; parse_number(text, exact) == std::errc())
      return exact;
    // 2.0 and 1e6 are whole numbers too, as long as reading them as a double lost nothing.
    const double number = parse_double(text).value_or(NAN);
    const bool fits = std::abs(number) < 0x1p53 && std::trunc(number) == number &&
                      std::in_range<T>(static_cast<std::int64_t>(number));
    return fits ? std::optional(static_cast<T>(number)) : std::nullopt;
  } else {
    const std::optional<double> number = parse_double(text);
    if (!number)
      return std::nullopt;
    const auto rounded = static_cast<T>(*number);
    return std::isinf(widen(rounded)) && !std::isinf(*number) ? std::nullopt : std::optional(rounded);
  }
}

} // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char &c : lower)
    if (c >= 'A' && c <= 'Z')
      c = static_cast<char>(c - 'A' + 'a');
  return lower;
}

bool is_number(std::string_view text) {
  double ignored = 0;
  return parse_number(text, ignored) != std::errc::invalid_argument;
}

bool ArrayBuilder::add(std::string_view text) {
  bool fits = false;
  with_host_type(next_type(), [&]<class T>(T) {
    const std::optional<T> value = parse_primitive<T>(text);
    fits = value.has_value();
    if (value)
      leaves_[next_leaf_].append(reinterpret_cast<const char *>(&*value), sizeof(T));
  });
  if (fits)
    next_leaf_ = (next_leaf_ + 1) % leaves_.size();
  return fits;
}

std::string ArrayBuilder::expected(std::string_view text) const {
  const std::string name = Type(next_type()).str();
  return is_number(text) && next_type() != Primitive::Bool ? "a number that " + name + " can hold"
                                                           : "a value of " + name;
}

Array ArrayBuilder::finish(const Shape &shape) const {
  Array array = Array::zeros(type_, shape);
  for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf)
    std::ranges::copy(leaves_[leaf], static_cast<char *>(array.data(leaf)));
  return array;
}

} // namespace gridfold::tool
