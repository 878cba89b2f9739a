#include "examples/expression/compiler.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>
#include <ranges>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <nir/expressions.hpp>
#include <nir/ops.hpp>

namespace expression {
namespace {

using nir::Value;

constexpr int deepest_nesting = 500;

const std::map<std::string_view, nir::Op>& functions() {
  namespace op = nir::op;
  static const std::map<std::string_view, nir::Op> table{
      {"relu", op::Relu{}}, {"sigmoid", op::Sigmoid{}}, {"tanh", op::Tanh{}},
      {"neg", op::Neg{}},   {"abs", op::Abs{}},         {"exp", op::Exp{}},
      {"log", op::Log{}},   {"sqrt", op::Sqrt{}},       {"identity", op::Identity{}}};
  return table;
}

bool is_in_word(unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; }

// Builds the graph as it parses. A token is a view into the source, which is how an error finds its place.
class Compiler {
 public:
  explicit Compiler(std::string_view source) : source_(source), rest_(source) {}

  nir::Graph function() {
    expect("fn");
    const std::string_view own_name = name();
    expect("(");
    do {
      const std::string_view parameter = name();
      if (parameter == own_name || find(parameter)) reject(parameter, quoted(parameter) + " is already defined");
      const nir::Type vector = nir::Type::tensor(nir::ElementType::float32, nir::Dims{nir::Dim::symbol("N")});
      bindings_.emplace_back(parameter, builder_.input(std::string(parameter), vector));
    } while (accept(","));
    expect(")");
    expect("=");
    Value result = sum();
    if (!next().empty()) reject(next(), "expected an operator, but found " + quoted(next()));
    // A function of numbers alone still has N elements.
    if (result.type().shape == nir::Dims{}) {
      result = nir::node(nir::op::Expand{}, {result, nir::node(nir::op::Shape{}, {bindings_.front().second})});
    }
    builder_.output(std::string(own_name), result);
    return builder_.finish();
  }

 private:
  Value sum() {
    Value value = product();
    while (next() == "+" || next() == "-") value = take() == "+" ? value + product() : value - product();
    return value;
  }

  Value product() {
    Value value = factor();
    while (next() == "*" || next() == "/") value = take() == "*" ? value * factor() : value / factor();
    return value;
  }

  Value factor() {
    if (++depth_ > deepest_nesting) reject(next(), "nested more than " + std::to_string(deepest_nesting) + " deep");
    const Value value = nested_factor();
    --depth_;
    return value;
  }

  Value nested_factor() {
    if (accept("-")) return -factor();
    if (accept("let")) return binding();
    if (accept("(")) {
      const Value value = sum();
      expect(")");
      return value;
    }
    if (next().find_first_of("0123456789.") == 0) return number();
    const std::string_view used = name();
    if (accept("(")) return call(used);
    const Value value = find(used);
    if (!value) reject(used, "unknown name " + quoted(used));
    return value;
  }

  // Every use of the name is the same node, so nothing is computed twice.
  Value binding() {
    const std::string_view bound = name();
    expect("=");
    const Value value = named(sum(), std::string(bound));
    expect("in");
    bindings_.emplace_back(bound, value);
    const Value result = sum();
    bindings_.pop_back();
    return result;
  }

  Value call(std::string_view called) {
    if (!functions().contains(called)) reject(called, "unknown function " + quoted(called));
    nir::Values arguments;
    while (!accept(")")) {
      if (!arguments.empty()) expect(",");
      arguments.push_back(sum());
    }
    if (arguments.size() != 1) {
      reject(called, quoted(called) + " takes 1 argument, but is given " + std::to_string(arguments.size()));
    }
    return builder_.add(functions().at(called), arguments);
  }

  Value number() {
    float value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc()) reject(next(), "this is no float32 number");
    rest_ = {end, rest_.end()};
    return builder_.constant(nir::Tensor::scalar(value));
  }

  std::string_view name() {
    const std::string_view word = take();
    const bool is_keyword = word == "fn" || word == "let" || word == "in";
    if (word.empty() || !is_in_word(word.front()) || word.find_first_of("0123456789") == 0 || is_keyword) {
      reject(word, "expected a name, but found " + quoted(word));
    }
    return word;
  }

  Value find(std::string_view wanted) const {
    for (const auto& [bound, value] : std::views::reverse(bindings_)) {
      if (bound == wanted) return value;
    }
    return {};
  }

  // A word, one other character, or nothing at the end.
  std::string_view next() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, is_in_word));
    return word.empty() ? rest_.substr(0, 1) : word;
  }

  std::string_view take() {
    const std::string_view token = next();
    rest_.remove_prefix(token.size());
    return token;
  }

  bool accept(std::string_view token) { return next() == token && !take().empty(); }

  void expect(std::string_view token) {
    if (!accept(token)) reject(next(), "expected " + quoted(token) + ", but found " + quoted(next()));
  }

  static std::string quoted(std::string_view token) {
    return token.empty() ? "the end" : '"' + nir::printable(token) + '"';
  }

  [[noreturn]] void reject(std::string_view token, const std::string& problem) const {
    const std::string_view before(source_.begin(), token.begin());
    const std::size_t column = before.size() - (before.rfind('\n') + 1) + 1;
    throw std::invalid_argument("line " + std::to_string(std::ranges::count(before, '\n') + 1) + ", column " +
                                std::to_string(column) + ": " + problem);
  }

  std::string_view source_;
  std::string_view rest_;
  int depth_ = 0;
  nir::Builder builder_;
  std::vector<std::pair<std::string_view, Value>> bindings_;
};

}  // namespace

nir::Graph compile(std::string_view source) { return Compiler(source).function(); }

}  // namespace expression
