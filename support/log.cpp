#include "support/log.h"

#include <fmt/core.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

#include <array>
#include <bitset>
#include <cstdio>
#include <cstdlib>

namespace gridfold {
namespace {

constexpr std::array<std::string_view, 3> topic_names{"passes", "compile", "launch"};

std::bitset<topic_names.size()> read_topics() {
  const std::string setting = environment("GRIDFOLD_LOG");
  llvm::SmallVector<llvm::StringRef> words;
  llvm::StringRef(setting).split(words, ',', -1, false);
  std::bitset<topic_names.size()> topics;
  for (llvm::StringRef word : words) {
    word = word.trim();
    const auto *known = llvm::find(topic_names, word.str());
    if (known != topic_names.end())
      topics.set(known - topic_names.begin());
    else if (word == "1" || word == "all")
      topics.set();
    else if (word != "0")
      std::fprintf(stderr, "gridfold: GRIDFOLD_LOG has no topic '%s'; use passes, compile, launch or all\n",
                   word.str().c_str());
  }
  return topics;
}

} // namespace

bool is_logged(Topic topic) {
  static const auto topics = read_topics();
  return topics.test(static_cast<std::size_t>(topic));
}

void write_log(Topic topic, std::string_view text) {
  std::fputs(fmt::format("gridfold [{}] {}\n", topic_names.at(static_cast<std::size_t>(topic)), text).c_str(),
             stderr);
}

std::string environment(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

} // namespace gridfold
