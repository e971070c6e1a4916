#include <gridfold/analysis/policy.h>
#include <gridfold/analysis/tuning.h>

#include "support/error.h"
#include "support/text.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

#include <charconv>
#include <map>

namespace gridfold {
namespace {

/// What follows a policy's name, as in "block=256,items=4".
class Settings {
public:
  Settings(std::string_view policy, llvm::StringRef text, std::initializer_list<std::string_view> keys)
      : policy_(policy) {
    llvm::SmallVector<llvm::StringRef> parts;
    text.split(parts, ',', -1, false);
    for (const llvm::StringRef part : parts) {
      const auto [key, value] = part.split('=');
      if (!llvm::is_contained(keys, std::string_view(key)))
        fail(ErrorKind::InvalidArgument, "policy {}: takes {}, but got '{}'", policy,
             keys.size() == 0 ? "no settings"
                              : join(keys, [](auto name) { return fmt::format("{}=", name); }),
             part.str());
      if (!values_.emplace(key, value).second)
        fail(ErrorKind::InvalidArgument, "policy {}: {} is given twice", policy, key.str());
    }
  }

  bool has(std::string_view key) const { return values_.contains(key); }

  template <class Number> Number get(std::string_view key, Number otherwise) const {
    if (!has(key))
      return otherwise;
    const std::string_view text = values_.at(key);
    Number number{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || end != text.end())
      fail(ErrorKind::InvalidArgument, "policy {}: {} must be a {}number, but is '{}'", policy_, key,
           std::is_integral_v<Number> ? "whole " : "", text);
    return number;
  }

private:
  std::string_view policy_;
  std::map<std::string_view, std::string_view> values_;
};

} // namespace

std::vector<std::string> policy_names() { return {"throughput", "accelerate", "max-occupancy", "preferred"}; }

Policy parse_policy(std::string_view text) {
  const auto [head, rest] = llvm::StringRef(text).split(':');
  const std::string_view name = head;
  for (const auto &[known, policy] : {std::pair{"throughput", &throughput_policy},
                                      {"accelerate", accelerate_policy},
                                      {"max-occupancy", max_occupancy_policy}})
    if (name == known) {
      const Settings none(name, rest, {});
      return policy;
    }
  if (name == "autotune") {
    const Settings none(name, rest, {});
    return autotune_policy();
  }
  if (name == "preferred")
    return preferred_policy(Settings(name, rest, {"ratio"}).get("ratio", 0.5));
  if (name == "fixed") {
    const Settings settings(name, rest, {"block", "items", "grid", "layout"});
    if (!settings.has("block"))
      fail(ErrorKind::InvalidArgument, "policy fixed: needs a block, as in fixed:block=256,items=4,grid=528");
    return fixed_policy(settings.get("block", 0), settings.get("items", 1),
                        settings.get<std::int64_t>("grid", 0), settings.get("layout", 0));
  }
  if (name != "tuned")
    fail(ErrorKind::InvalidArgument,
         "policy: there is none named '{}'; the built-in ones are {}, autotune, fixed and tuned", name,
         join(policy_names()));
  if (rest.empty())
    fail(ErrorKind::InvalidArgument, "policy tuned: needs a tuning file, as in tuned:tuning.json");
  return tuned_policy(Tuning::load(rest.str()));
}

} // namespace gridfold
