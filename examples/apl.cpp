// apl EXPRESSION...: a tiny APL, to show how a language lowers to the builder. Try `apl '+/ (⍳10) * 2'`.
//
// Values are f64 scalars and vectors, and evaluation goes from right to left.
//   numbers    1 2 3, with ¯ for a negative one
//   dyadic     + - × ÷ * ⌈ ⌊, with a scalar extended over a vector
//   monadic    - negates, ⍳ counts from 1, ⌽ reverses
//   operators  f/ folds and f\ scans, for the associative + × ⌈ ⌊
#include <gridfold/gridfold.h>

#include <charconv>
#include <iostream>
#include <string_view>

namespace gf = gridfold;

namespace {

struct Verb {
  std::string_view glyph;
  gf::Op op;
  bool is_associative;
};

constexpr Verb verbs[] = {{"+", gf::Op::Add, true},   {"-", gf::Op::Sub, false}, {"×", gf::Op::Mul, true},
                          {"÷", gf::Op::Quot, false}, {"*", gf::Op::Pow, false}, {"⌈", gf::Op::Max, true},
                          {"⌊", gf::Op::Min, true}};

constexpr auto f64 = gf::Primitive::F64;
constexpr auto i64 = gf::Primitive::I64;

/// Parses and lowers in one pass. Each vector in the text becomes an input of the program.
class Lowering {
public:
  explicit Lowering(std::string_view text) : rest_(text) {
    builder.output("result", expression());
    if (!at_end())
      unexpected();
  }

  gf::Builder builder;
  std::vector<gf::Array> inputs;

private:
  bool at_end() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    return rest_.empty();
  }

  bool accept(std::string_view glyph) {
    const bool found = !at_end() && rest_.starts_with(glyph);
    rest_.remove_prefix(found ? glyph.size() : 0);
    return found;
  }

  [[noreturn]] void unexpected() const {
    throw std::runtime_error("syntax error at " +
                             (rest_.empty() ? "the end" : "'" + std::string(rest_) + "'"));
  }

  const Verb *verb() {
    for (const Verb &each : verbs)
      if (accept(each.glyph))
        return &each;
    return nullptr;
  }

  gf::Value expression() {
    if (accept("⍳"))
      return builder.generate({builder.cast(i64, expression())},
                              [&](auto i) { return builder.cast(f64, plus(i[0], 1)); });
    if (accept("⌽"))
      return reverse(expression());
    if (const Verb *monadic = verb())
      return prefixed(*monadic);
    gf::Value left = operand();
    const Verb *dyadic = verb();
    return dyadic ? zip(dyadic->op, left, expression()) : left;
  }

  gf::Value prefixed(const Verb &verb) {
    const bool folds = accept("/");
    if (!folds && !accept("\\")) {
      if (verb.op != gf::Op::Sub)
        unexpected();
      return zip(gf::Op::Sub, builder.real(f64, 0), expression());
    }
    if (!verb.is_associative)
      throw std::runtime_error(std::string(verb.glyph) +
                               " is not associative, so it cannot fold or scan in parallel");
    const gf::Function f = [&](auto x) { return builder.apply(verb.op, {x[0], x[1]}); };
    gf::Value values = expression();
    if (values.rank() == 0)
      return values;
    return folds ? builder.fold1(values, f) : builder.scanl1(values, f);
  }

  gf::Value operand() {
    if (accept("(")) {
      gf::Value inner = expression();
      if (!accept(")"))
        unexpected();
      return inner;
    }
    std::vector<double> numbers;
    for (bool negative = accept("¯");
         negative || (!at_end() && std::isdigit(static_cast<unsigned char>(rest_[0])));
         negative = accept("¯")) {
      const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), numbers.emplace_back());
      if (error != std::errc())
        unexpected();
      rest_.remove_prefix(end - rest_.begin());
      numbers.back() *= negative ? -1 : 1;
    }
    if (numbers.empty())
      unexpected();
    if (numbers.size() == 1)
      return builder.real(f64, numbers[0]);
    inputs.push_back(gf::upload(numbers).array());
    return builder.input("v" + std::to_string(inputs.size()), f64,
                         {builder.integer(i64, std::ssize(numbers))});
  }

  gf::Value plus(const gf::Value &index, int amount) {
    return builder.apply(gf::Op::Add, {index, builder.integer(i64, amount)});
  }

  gf::Value reverse(const gf::Value &values) {
    if (values.rank() == 0)
      return values;
    const gf::Value n = builder.extent(values, 0);
    return builder.generate({n}, [&](auto i) {
      return builder.index(values, {builder.apply(gf::Op::Sub, {plus(n, -1), i[0]})});
    });
  }

  /// A scalar needs no broadcast: a function may simply use it.
  gf::Value zip(gf::Op op, const gf::Value &a, const gf::Value &b) {
    if (a.rank() == b.rank())
      return builder.map({a, b}, [&](auto x) { return builder.apply(op, {x[0], x[1]}); });
    return builder.map({a.rank() > 0 ? a : b}, [&](auto x) {
      return builder.apply(op, {a.rank() > 0 ? x[0] : a, a.rank() > 0 ? b : x[0]});
    });
  }

  std::string_view rest_;
};

} // namespace

int main(int argc, char **argv) try {
  if (argc < 2) {
    std::cerr << "usage: apl EXPRESSION...\n";
    return 2;
  }
  for (const char *text : std::span(argv + 1, argv + argc)) {
    const Lowering lowered(text);
    const gf::Array result =
        gf::Executable(lowered.builder.finish()).run(lowered.inputs).outputs()[0].to_host();
    for (std::int64_t i = 0; i < result.size(); ++i)
      std::cout << (i == 0 ? "" : " ") << static_cast<const double *>(result.data())[i];
    std::cout << '\n';
  }
} catch (const std::exception &error) {
  std::cerr << "apl: " << error.what() << '\n';
  return 1;
}
