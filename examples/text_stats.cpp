// text_stats FILE: prints the file's lines, its words, and the bytes in its longest line.
//
// Lines and words are what `LC_ALL=C wc -lw` counts (GNU coreutils 9.1 to 9.4): a line is a newline byte, and
// a word is a run of bytes between white space that has at least one printable ASCII character.
#include <gridfold/gridfold.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <iostream>
#include <memory>
#include <system_error>
#include <vector>

namespace gf = gridfold;

namespace {

using Byte = std::uint8_t;
using Count = std::int64_t;

/// What a byte does to the word that is being read. Other bytes, such as control codes, do nothing.
constexpr Byte no_effect = 0;
constexpr Byte ends_word = 1;
constexpr Byte in_word = 2;

gf::Expr<Byte> effect(const gf::Expr<Byte> &byte) {
  const auto is_space = byte == ' ' || (byte >= '\t' && byte <= '\r');
  return gf::select(is_space, ends_word, gf::select(byte > ' ' && byte <= '~', in_word, no_effect));
}

auto count_words(const gf::Vector<Byte> &text) {
  const auto latest = [](auto earlier, auto later) { return gf::select(later == no_effect, earlier, later); };
  const auto effects = gf::map(text, effect);
  const auto states = gf::prescanl(effects, ends_word, latest);
  const auto starts =
      gf::map(states, effects, [](auto state, auto now) { return state == ends_word && now == in_word; });
  return gf::fold(gf::map(starts, gf::cast<Count>), 0, gf::plus);
}

/// A stretch of text is its newlines, the bytes before the first and after the last of them, and its longest
/// line.
auto measure_lines(const gf::Vector<Byte> &text) {
  const auto stretches = gf::map(text, [](auto byte) {
    const auto newline = gf::cast<Count>(byte == '\n');
    return gf::tuple(newline, 1 - newline, 1 - newline, 1 - newline);
  });
  return gf::fold(stretches, std::tuple(0, 0, 0, 0), [](auto left, auto right) {
    const auto [left_lines, left_head, left_tail, left_longest] = left;
    const auto [right_lines, right_head, right_tail, right_longest] = right;
    const auto across = left_tail + right_head;
    return gf::tuple(left_lines + right_lines, gf::select(left_lines == 0, across, left_head),
                     gf::select(right_lines == 0, across, right_tail),
                     gf::max(gf::max(left_longest, right_longest), across));
  });
}

/// Reads to the end, so a pipe works as well as a file.
std::vector<Byte> read_all(const char *path) {
  const auto close = [](std::FILE *file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path, "rb"));
  std::vector<Byte> bytes;
  constexpr std::size_t piece = 1 << 20;
  while (file && !std::feof(file.get()) && !std::ferror(file.get())) {
    const std::size_t size = bytes.size();
    bytes.resize(size + piece);
    bytes.resize(size + std::fread(&bytes[size], 1, piece, file.get()));
  }
  if (!file || std::ferror(file.get()))
    throw std::system_error(errno, std::generic_category(), path);
  return bytes;
}

} // namespace

int main(int argc, char **argv) try {
  if (argc != 2) {
    std::cerr << "usage: text_stats FILE\n";
    return 2;
  }
  const auto stats = gf::compile([](gf::Vector<Byte> text) {
    const auto lines = measure_lines(text);
    return std::tuple(lines.get<0>(), count_words(text), lines.get<3>());
  });
  auto result = stats(read_all(argv[1]));
  const auto [lines, words, longest] = result.get();
  std::cout << "lines " << lines << "\nwords " << words << "\nlongest_line " << longest << "\nbackend "
            << gf::name_of(result.backend()) << '\n';
} catch (const std::exception &error) {
  std::cerr << "text_stats: " << error.what() << '\n';
  return 1;
}
